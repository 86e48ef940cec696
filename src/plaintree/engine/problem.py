"""The engine's inputs: the ranked table with its targets, the rows to use, and the parameters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from plaintree.arrays import Array, Floats, safe_scale
from plaintree.engine import criteria
from plaintree.engine.criteria.base import Criterion
from plaintree.engine.ranking import Ranked, tie_order
from plaintree.engine.ranking.ranks import KeyValues
from plaintree.jit import struct
from plaintree.model.criteria import CRITERIA
from plaintree.model.tasks import Rate, Task, task_of


class GrowerParameters(NamedTuple):
    """scikit-learn's tree parameters, with fractions of rows and columns turned into counts."""

    max_depth: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_fraction_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    max_leaf_nodes: int | None = None
    max_features: int | None = None
    random_cuts: bool = False
    random_ties: bool = False
    discount_levels: bool = False  # subtract the gain that many levels get from noise alone
    monotonic_cst: Array | None = None  # by column: 1 increasing, -1 decreasing, 0 free


class Sample(NamedTuple):
    """The rows that one tree is grown on (uint32, ascending) and their positive weights."""

    rows: Array
    weights: Floats
    seed: int = 0

    @staticmethod
    def of(n_rows: int, weights: Array | None = None, seed: int = 0) -> "Sample":
        if weights is None:
            return Sample(np.arange(n_rows, dtype=np.uint32), np.broadcast_to(1.0, n_rows), seed)
        rows = np.flatnonzero(weights > 0)
        return Sample(rows.astype(np.uint32), weights[rows].astype(np.float64, copy=False), seed)


@dataclass
class Problem:
    """A ranked table, its targets and a criterion. Any number of trees can be grown from it.

    `targets` is (n_rows, n_outputs): class indices, or numbers if there are no `class_counts`.
    """

    ranked: Ranked
    criterion: str
    targets: Array
    class_counts: tuple[int, ...] = ()
    single_use: bool = False  # only one call of `grow` will need its ranks
    rate: Rate | None = None  # the task, if it is a rate or survival; `targets` are then the rates
    rate_outcomes: Floats | None = None

    @property
    def task(self) -> Task:
        return self.rate or task_of(self.class_counts)

    @property
    def outcomes(self) -> Array:
        """The targets as the task scores them."""
        return self.targets if self.rate_outcomes is None else self.rate_outcomes

    @cached_property
    def target_scale(self) -> float:
        """What the criterion's targets were divided by, so that their squares stay finite."""
        return (
            1.0 if self.class_counts else safe_scale(max(self.targets.max(), -self.targets.min()))
        )

    def true_impurity(self, scaled: Floats) -> Floats:
        """Undo the effect of `target_scale` on impurities."""
        with np.errstate(over="ignore"):
            for _ in range(CRITERIA[self.criterion].degree if self.target_scale != 1 else 0):
                scaled = np.minimum(scaled * self.target_scale, np.finfo(float).max)
        return scaled

    @cached_property
    def criterion_targets(self) -> Array:
        """The targets as criteria read them: scaled, or with classes numbered across outputs."""
        if not self.class_counts:
            scaled = self.targets if self.target_scale == 1 else self.targets / self.target_scale
            return np.require(scaled, np.float64, ["C", "A", "W"])
        several = len(self.class_counts) > 1
        labels = self.targets + np.cumsum((0, *self.class_counts[:-1])) if several else self.targets
        return np.require(labels, np.uint32, ["C", "A", "W"])

    @cached_property
    def _target_ranks(self) -> Array | None:
        if self.criterion != "absolute_error":
            return None
        ranks = [np.unique(output, return_inverse=True)[1] for output in self.targets.T]
        return np.column_stack(ranks).astype(np.uint32)

    @cached_property
    def tie_order(self) -> Array:
        return tie_order(self.ranked.columns)

    @cached_property
    def most_levels(self) -> int:
        return max([len(column.levels) for column in self.ranked.columns])

    @cached_property
    def key_values(self) -> KeyValues:
        """The value of each key. Only random cuts need them."""
        return self.ranked.key_values or KeyValues.of(self.ranked.table, self.ranked.ranks)

    def release_ranks(self) -> None:
        """Free the ranks if nothing else needs them, since the tree may be as large as they are."""
        if self.single_use:
            self.ranked = self.ranked._replace(ranks=cast(Any, None))

    def make_criterion(self, capacity: int) -> tuple[Criterion, Floats, int]:
        """`criteria.make_criterion` for these targets."""
        targets, ranks = self.criterion_targets, self._target_ranks
        return criteria.make_criterion(self.criterion, targets, self.class_counts, capacity, ranks)


@struct
class KernelParameters(NamedTuple):
    """`GrowerParameters` resolved for one problem, in fixed types so that kernels compile once."""

    max_depth: int
    min_samples_split: int
    min_rows: int
    min_weight: float
    min_weight_share: float
    min_gain_share: float
    max_features: int
    shuffle: bool  # whether columns are searched in random order
    discount_levels: bool
    monotonic_cst: Array  # int64 (n_columns,) of 1, -1 or 0; empty without constraints


def kernel_parameters(
    problem: Problem, given: GrowerParameters, unit_weights: bool = False
) -> KernelParameters:
    """If every weight is 1, `min_samples_leaf` becomes a limit on weight, which is faster."""
    n_columns, by_weight = len(problem.ranked.columns), unit_weights and given.min_samples_leaf > 1
    max_features = min(given.max_features or n_columns, n_columns)
    min_gain = float(given.min_impurity_decrease)
    for _ in range(CRITERIA[problem.criterion].degree):
        min_gain /= problem.target_scale
    constrained = given.monotonic_cst is not None and np.any(given.monotonic_cst)
    depths = given.max_depth, given.max_leaf_nodes and given.max_leaf_nodes - 1, 2**31
    return KernelParameters(
        max_depth=int(min(depth for depth in depths if depth is not None)),
        min_samples_split=int(max(given.min_samples_split, 2 * given.min_samples_leaf)),
        min_rows=1 if by_weight else int(given.min_samples_leaf),
        min_weight=float(given.min_samples_leaf if by_weight else 0),
        min_weight_share=float(given.min_weight_fraction_leaf),
        min_gain_share=min_gain,
        max_features=int(max_features),
        shuffle=bool(given.random_ties or given.random_cuts or max_features < n_columns),
        discount_levels=bool(given.discount_levels),
        monotonic_cst=np.array(given.monotonic_cst if constrained else [], np.int64),
    )
