"""Everything that fitting learned. Views and exports read this, and never an estimator."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, reduce, wraps
from itertools import compress
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.errors import NotATreeError
from plaintree.model.criteria import CRITERIA
from plaintree.model.intervals import ErrorBands
from plaintree.model.output import Matrix, Output
from plaintree.model.parameters import Parameters
from plaintree.model.scores import SIMILAR_ROWS, Ranking, Score
from plaintree.model.survival import Baseline
from plaintree.model.tasks import RARE_SHARE, Task, task_of_targets
from plaintree.model.tree import Tree, narrowed
from plaintree.table.schema import Column, Schema, merge_schemas

Result = TypeVar("Result")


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


@dataclass(frozen=True, eq=False)
class Model:
    """One tree or many, with all that is needed to use and to describe them. It is immutable."""

    schema: Schema
    trees: tuple[Tree, ...]
    output: Output
    parameters: Parameters  # as they were at the time of fitting
    provenance: Provenance = Provenance()  # noqa: RUF009
    findings: Findings = Findings()  # noqa: RUF009
    out_of_bag: OutOfBagResults = OutOfBagResults()  # noqa: RUF009
    draws: Draws | None = None
    leaf_class_rows: Array | None = None  # a weighted tree's `leaf_weights`, counted in rows

    @cached_property
    def task(self) -> Task:
        return task_of_targets(self.schema)

    @property
    def criterion(self) -> str:
        return CRITERIA[self.parameters.criterion].name

    @property
    def class_name(self) -> str:
        return self.provenance.recipe.class_name(self.task)

    @property
    def is_forest(self) -> bool:
        return self.provenance.recipe is Recipe.FOREST

    @property
    def is_sum(self) -> bool:
        return self.provenance.recipe is Recipe.SUM

    @property
    def is_ensemble(self) -> bool:
        """Whether it is a forest or a sum, even one that happens to have a single tree."""
        return self.is_forest or self.is_sum

    @property
    def n_splits(self) -> int:
        return sum(tree.n_leaves - 1 for tree in self.trees)

    @property
    def tree(self) -> Tree:
        if self.is_ensemble:
            raise NotATreeError(self.provenance.recipe)
        return self.trees[0]

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the training rows had unequal weights, so that class shares are by weight."""
        if self.task.is_rate:  # by their exposure
            return True
        if self.is_ensemble or self.provenance.weighted:
            return self.provenance.weighted or self.parameters.class_weight is not None
        # A forest's member, or a tree from a file of release 0.1.0, shows it only in its leaves.
        tree = self.tree
        each = tree.total_weights(tree.leaf_weights)[:, 0] / tree.leaf_rows
        as_rows = tree.leaf_weights / each.max()
        fractional = np.abs(as_rows - as_rows.round()).max() > 1e-4
        return bool(np.ptp(each) > 1e-9 * each.max() or fractional)

    @cached_property
    def class_rows(self) -> Floats:
        """The training rows in each class. By weight, if a weighted model has no count of them."""
        if self.provenance.class_rows:
            return np.array(self.provenance.class_rows, float)
        counted = self.leaf_class_rows
        leaves = [tree.leaf_weights for tree in self.trees] if counted is None else [counted]
        return np.asarray(np.mean([each.sum(axis=0) for each in leaves], axis=0))

    @property
    def positive(self) -> int | None:
        """The index of the class of interest: as named, or else the rarer of two classes."""
        if self.output.positive is not None or self.schema.class_counts != (2,):
            return self.output.positive
        return int(self.class_rows[1] <= self.class_rows[0])

    @cached_property
    def used_columns(self) -> dict[int, Column]:
        """The columns that some tree splits on, by index."""
        used = np.zeros(len(self.schema.columns), np.bool_)
        for tree in map(Tree.scratch_copy, self.trees):
            used[tree.feature[~tree.is_leaf]] = True
        return {index: self.schema.columns[index] for index in np.flatnonzero(used).tolist()}

    @cached_property
    def chosen_splits(self) -> tuple[int, ...]:
        """The nodes whose splits a person chose, without those that have since been pruned."""
        nodes, skips = set(), self.trees[0].nodes["skip"]
        for path in self.provenance.chosen:
            node = 0
            for turn in path:  # a path stays at the first leaf that it meets
                node += int(skips[node] if turn == "R" else skips[node] > 0)
            nodes.add(node)
        return tuple(sorted(node for node in nodes if skips[node]))

    def with_unused_marked(self) -> "Model":
        """If it is from `plaintree.fit`, the model that reads only the columns it splits on."""
        if not self.schema.inferred:
            return self
        columns = enumerate(self.schema.columns)
        marked = (each._replace(unused=index not in self.used_columns) for index, each in columns)
        return replace(self, schema=self.schema._replace(columns=tuple(marked)))

    def feature_importances(self) -> Floats:
        """Each column's share of the impurity that the splits remove, averaged over the trees.

        A sum has its own measure, since its trees overlap.
        """
        totals: Any = np.array(self.findings.importances)
        if len(totals) != len(self.schema.columns):
            totals = sum(tree.compute_feature_importances() for tree in self.trees)
        return totals / (totals.sum() or 1)  # type: ignore[no-any-return]

    def importance_shares(self) -> Floats:
        """Shares of a forest's permutation importance, if it was measured, or else of impurity."""
        if (measured := self.out_of_bag.importances) is None:
            return self.feature_importances()
        rises = np.fmax(measured, 0)
        return np.asarray(rises / (rises.sum() or 1))

    def members(self) -> list["Model"]:
        """Each tree of a forest as a model of its own. Class weights only steered their samples."""
        parameters = self.parameters._replace(class_weight=None)
        output = self.output._replace(positive=self.positive)
        return [Model(self.schema, (tree,), output, parameters) for tree in self.trees]

    def with_members(self, members: Sequence["Model"]) -> "Model":
        """The forest of these trees, without the results that held only for the fitted ones."""
        schemas = {id(member.schema): member.schema for member in members}.values()
        schema, trees = reduce(merge_schemas, schemas, self.schema), [each.tree for each in members]
        return Model(schema, tuple(trees), self.output, self.parameters, self.provenance)

    def with_pruned(self, tree: Tree, kept: Array) -> "Model":
        """The model with this tree, which is its own with only the nodes of the mask `kept`."""
        if (counts := self.leaf_class_rows) is not None:
            counts = narrowed(self.tree.sum_over_leaves(counts)[kept][tree.is_leaf])
        model = replace(self, trees=(tree,), leaf_class_rows=counts).with_unused_marked()
        summaries = tuple(compress(self.findings.node_summaries, kept))
        return model.with_findings(node_summaries=summaries)

    def with_provenance(self, **changes: Any) -> "Model":
        return replace(self, provenance=self.provenance._replace(**changes))

    def with_findings(self, **changes: Any) -> "Model":
        return replace(self, findings=self.findings._replace(**changes))

    def with_note(self, note: str) -> "Model":
        """The model with this note for the user, unless it has it already."""
        return self.with_findings(notes=tuple(dict.fromkeys([*self.findings.notes, note])))


def once_per_model(work: Callable[[Model], Result]) -> Callable[[Model], Result]:
    """Remember a function's result for as long as its model lives."""
    known: WeakKeyDictionary[Model, Result] = WeakKeyDictionary()

    @wraps(work)
    def recall(model: Model) -> Result:
        if (result := known.get(model)) is None:
            result = known[model] = work(model)
        return result

    return recall
