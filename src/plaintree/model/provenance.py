"""How a model came about, and what fitting found out besides the trees."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.model.intervals import ErrorBands
from plaintree.model.output import Matrix
from plaintree.model.scores import SIMILAR_ROWS, Ranking, Score
from plaintree.model.survival import Baseline
from plaintree.model.tasks import RARE_SHARE, Task


class Recipe(StrEnum):
    """The kinds of model. `learn/recipes.py` has a function for each."""

    TREE = "tree"  # grown until its parameters stop it
    SIZED_TREE = "sized_tree"  # grown too large, then pruned by cross-validation
    FOREST = "forest"
    SUM = "sum"  # a few small trees that add up

    def class_name(self, task: type[Task] | Task) -> str:
        """The name of the estimator class that fits this kind of model."""
        patterns = {"tree": "DecisionTree{}", "sized_tree": "DecisionTree{}CV", "sum": "TreeSum{}"}
        return patterns.get(self, "RandomForest{}").format(task.estimator_word)


class Provenance(NamedTuple):
    """What made the splits and the leaves, beyond what the parameters say."""

    recipe: Recipe = Recipe.TREE
    lookahead: bool = False  # the thorough search chose the splits, and was not beaten by greedy
    cut_back: bool = False  # `prune` made the tree smaller after fitting
    weighted: bool = False  # the training rows had unequal weights
    weights: str = ""  # the name of the column that held them, if one did
    class_rows: tuple[int, ...] = ()  # an ensemble's training rows in each class
    chosen: tuple[str, ...] = ()  # the `Tree.path` of each split that a person chose
    edited: bool = False  # by `split`, `collapse` or `regrow`
    holdout: tuple[str, str] = (SIMILAR_ROWS, "")  # `holds_for` and `column` of a withdrawn score


class Size(NamedTuple):
    """A point of the size curve."""

    leaves: int
    score: float
    standard_error: float
    auc: float | None = None  # only of a tree that was sized for its probabilities


class Findings(NamedTuple):
    """Results of validation. Text, numbers and tuples only, so that it is saved as it stands."""

    score: Score | None = None
    size_curve: tuple[Size, ...] = ()
    notes: tuple[str, ...] = ()  # sentences for the user; no code reads their words
    error_bands: tuple[ErrorBands, ...] = ()  # of each numeric target, for prediction intervals
    shrinkage: float = 0.0  # strength of hierarchical shrinkage, in pseudo-rows, or a sum's penalty
    split_order: tuple[int, ...] = ()  # the tree of n leaves makes the first n - 1 of these splits
    ranking: Ranking | None = None  # if there is a class of interest
    confusion: Matrix = ()  # with costs or a cutoff, held-out shares by [true][predicted] class
    predictions: Matrix = ()  # held out, for scoring other decisions; see `HeldOut.summary`
    other_scores: tuple[Score, ...] = ()  # for other kinds of rows, where they clearly differ
    trend_column: str = ""  # a time column that the model leans on, and later rows will run past
    # By node: 10%, 25%, 75% and 90% of a numeric target. For a rate, the events and the weighted
    # events; for survival also the median and the longest time, and the Kaplan-Meier curve.
    node_summaries: Matrix = ()
    baseline: Baseline = Baseline()  # of survival
    importances: tuple[float, ...] = ()  # of a sum: the variance that each column adds

    @property
    def leads_with_ranking(self) -> bool:
        """Whether the class of interest is rare, so that accuracy says little."""
        return self.ranking is not None and self.ranking.base_rate <= RARE_SHARE


class OutOfBagResults(NamedTuple):
    """A forest's `oob_` attributes, in scikit-learn's shapes. None if they were not asked for."""

    score: Any = None  # whatever the user's metric returns
    predictions: Floats | None = None
    importances: Floats | None = None


@dataclass(frozen=True)
class Bagging:
    """How the rows of each tree in a forest are sampled."""

    n_draws: int | None  # with replacement; None gives every tree every row
    weights: Array | None = None  # the odds of being drawn or, without draws, the rows' weights
    balance_classes: bool = False  # weigh each tree's classes equally

    @cached_property
    def cumulative_odds(self) -> Floats:
        """Empty if all rows have the same odds."""
        if self.weights is None or self.weights.min() == self.weights.max():
            return np.empty(0)
        return np.cumsum(self.weights / self.weights.max(), dtype=np.float64)


class Draws(NamedTuple):
    """Enough to draw the bootstrap sample of each tree in a forest again. It is not saved."""

    bagging: Bagging
    seeds: Array
    n_rows: int
    kept: Array | None  # the user's indices of those rows, if rows of zero weight were dropped

    def has_same_rows(self, other: "Draws") -> bool:
        """Whether any seed would draw the same rows under both."""
        return (
            (self.n_rows, self.bagging.n_draws) == (other.n_rows, other.bagging.n_draws)
            and np.array_equal(self.bagging.cumulative_odds, other.bagging.cumulative_odds)
            and np.array_equal(np.asarray(self.kept), np.asarray(other.kept))
        )
