"""What a recipe is given: a plan, and a backend that holds the data and grows trees on it.

`local` has the backend for data in memory, and `cluster/` the other.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.problem import GrowerParameters
from plaintree.learn.decision import Decision
from plaintree.learn.held_out import HeldOut
from plaintree.learn.labelled import Measure
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.learn.sizing import Sized
from plaintree.learn.validation import Validation
from plaintree.model.model import Draws, Model, OutOfBagResults, Recipe
from plaintree.model.parameters import Parameters
from plaintree.model.tasks import Task
from plaintree.model.tree import Tree
from plaintree.table.schema import Schema, Target

# Picks a subtree, given a pruning sequence for each fold and then the one to be pruned.
SizeChooser: TypeAlias = Callable[[Validation, Sequence[PruningSequence], GrowerParameters], Sized]


class Plan(NamedTuple):
    """What to fit. The parameters have been checked."""

    recipe: Recipe
    task: type[Task]
    parameters: Parameters
    as_estimator: Callable[[Model], Any] | None = None  # the user's scorer expects an estimator
    previous: Model | None = None  # the forest that a warm start adds to
    validate: bool = False  # get an expected score, even where the recipe needs none
    short_thresholds: bool = False  # of a single tree, which then also gets its nodes' quantiles
    decision: Decision = Decision()
    first: Sequence[str] = ()  # the columns of a single tree's top splits, level by level
    rate: Target | None = None  # the target, if it has an exposure or an event


class Backend(Protocol):
    """Training data, in memory or on a cluster. Rows of zero weight have been dropped."""

    plan: Plan
    schema: Schema
    is_weighted: bool  # whether the rows' weights differ

    @property
    def seed(self) -> int:
        """For the folds and the search. It is drawn from `random_state` once, on first use."""

    def grow_tree(self) -> Tree:
        """One unpruned tree on all the rows."""

    def cross_validate(self, choose: SizeChooser) -> Sized:
        """Grow oversized trees with and without held-out rows, and call `choose` on them."""

    def score_held_out(self, fit: Callable[["Backend"], Model]) -> HeldOut | None:
        """What the model that `fit` makes of the other rows predicts for held-out ones.

        None if there are too few rows, or if the out-of-bag score of a forest is just as valid.
        """

    def reduce_rows(self, measure: Measure, combine: np.ufunc) -> Array:
        """`measure` of all the rows. Where they come in blocks, `combine` joins two results."""

    def draws(self, seeds: Array) -> Draws:
        """How the trees with these seeds would sample their rows."""

    def grow_forest(self, draws: Draws) -> "GrownForest":
        """An unpruned tree for each seed."""

    def out_of_bag(
        self, trees: Sequence[Tree], draws: Draws
    ) -> tuple[OutOfBagResults, HeldOut | None]:
        """The results that the parameters ask for, and the out-of-bag predictions."""


class GrownForest(NamedTuple):
    trees: list[Tree]
    can_redraw: bool  # whether `Draws` alone gives each tree's rows again
    notes: tuple[str, ...] = ()
