"""The state of growing some trees, and calls of the kernel that can be stopped between."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.engine import excerpt
from plaintree.engine.criteria import DEGREES
from plaintree.engine.criteria.contract import Criterion
from plaintree.engine.grower import grow_nodes
from plaintree.engine.problem import Limits, Problem, Sample, safe_scale
from plaintree.engine.records import (
    DEPTH_FIRST,
    GROWN,
    ONE_LEVEL,
    SEARCH_ONLY,
    WAITING,
    Grown,
    Rules,
    preorder_places,
)
from plaintree.engine.stored import Stored
from plaintree.engine.workspace import Workspace
from plaintree.threads import stop_if_abandoned

CELLS_PER_CALL = 2**25  # about a tenth of a second
LIGHTEST_SHARE = 1e-70  # of the heaviest weight; products of three must not vanish
_NODES_PER_CALL = 2**17
_STACK_ROOM = 256
_ROWS_OF_A_SMALL_BENCH = 2**17


class Piece(NamedTuple):
    """What one call grew: nodes that each have a place in preorder, or one run from a place."""

    places: Array
    grown: Grown


class _Bench(NamedTuple):
    """One thread's tools."""

    criterion: Criterion
    stored: Stored | None
    work: Workspace


class Job:
    """The samples' rows lie end to end, and each node owns a run of them."""

    def __init__(self, problem: Problem, samples: Sequence[Sample], limits: Limits) -> None:
        self.problem, self.rules = problem, rules_of(problem, limits)
        self.key_values = problem.key_values if limits.random_cuts else None
        self.rows = np.concatenate([sample.rows for sample in samples], dtype=np.uint32)
        self.weights = np.concatenate([sample.weights for sample in samples], dtype=np.float64)
        lightest, heaviest = self.weights.min(), self.weights.max()
        self.weight_scale = weight_unit(lightest, heaviest)
        if self.weight_scale != 1 or lightest < heaviest * LIGHTEST_SHARE:
            self.weights /= self.weight_scale
            self.weights.clip(min=heaviest / self.weight_scale * LIGHTEST_SHARE, out=self.weights)
        sizes = np.array([len(sample.rows) for sample in samples])
        self.roots = np.zeros(len(samples), WAITING)
        self.roots["stop"] = stops = sizes.cumsum()
        self.roots["start"] = starts = stops - sizes
        self.roots["seed"] = [sample.seed for sample in samples]
        self.roots["tree_weight"] = np.add.reduceat(self.weights, starts)
        self.roots["lowest"], self.roots["highest"] = -np.inf, np.inf
        self.rows_settled = 0
        self._pieces: list[Piece] = []
        self._idle_benches = [self._new_bench(int(sizes.max()))]
        self._effort = 1 if self._idle_benches[0].criterion.adds_buckets() else 16  # for a cell
        self._may_copy = (
            problem.ranked.ranks.narrow.size > excerpt.FEWEST_TABLE_BYTES
            and 2 * self.rules.columns_to_try > len(problem.tie_order)
            and self._effort == 1
            and not (limits.random_cuts or problem.ranked.sparse)
        )

    def repays_copying(self, nodes: Array) -> bool:
        """Whether these nodes' subtrees, once they are small enough, grow best from an excerpt."""
        return self._may_copy and self._levels_left(nodes) >= excerpt.FEWEST_LEVELS

    def _levels_left(self, nodes: Array) -> int:
        return min(self.rules.max_depth - int(nodes["depth"].min()), 32)

    def cells(self, nodes: Array) -> Array:
        """About how much work searching each node is."""
        may_split = (nodes["depth"] < self.rules.max_depth) & ~nodes["must_be_leaf"]
        per_row = self.rules.columns_to_try * self._effort * self.problem.ranked.share_read
        return np.asarray(row_counts(nodes) * may_split * int(per_row + 1))

    def grow_subtrees(self, stack: Array) -> Array:
        """Grow depth first, from the last node, for a while. The stack that is left."""
        most_nodes = min(2 * row_counts(stack).sum(), len(stack) << self._levels_left(stack) + 1)
        room = min(most_nodes, _NODES_PER_CALL)
        grown, left = self._call(stack, DEPTH_FIRST, self.problem.tie_order, room)
        self._pieces.append(Piece(preorder_places(stack[-1:]), grown))
        return left

    def split_once(self, nodes: Array, columns: Array) -> tuple[Array, Array]:
        """Split each node, or make it a leaf. The nodes with their gains, and their children."""
        searched, children = [], []
        while len(nodes):
            grown, queue = self._call(nodes, ONE_LEVEL, columns, len(nodes))
            searched.append(queue[: len(grown.nodes)])
            children.append(queue[len(nodes) :])
            nodes = queue[len(grown.nodes) : len(nodes)]
            self._pieces.append(Piece(preorder_places(searched[-1]), grown))
        return joined(searched), joined(children)

    def search(self, node: Array, columns: Array) -> Array:
        """One node, with the best of these columns and its gain. Nothing is split."""
        return self._call(node, SEARCH_ONLY, columns, 1)[1]

    def finish(self) -> list[Piece]:
        """Hand over what was grown, and free the memory that growing needed."""
        pieces, self._pieces, self._idle_benches = self._pieces, [], []
        return pieces

    def _call(self, nodes: Array, mode: int, columns: Array, room: int) -> tuple[Grown, Array]:
        stop_if_abandoned()
        bench, out = self._take_bench(int(row_counts(nodes).max())), self._new_output(room)
        queue = np.empty(len(nodes) + (_STACK_ROOM if mode == DEPTH_FIRST else 2 * room), WAITING)
        queue[: len(nodes)] = nodes
        criterion, ranks, copy = bench.criterion, self.problem.ranked.ranks, None
        if mode == DEPTH_FIRST and self.repays_copying(nodes):
            rows = self.rows[nodes[-1]["start"] : nodes[0]["stop"]]
            if 4 * len(rows) < self.problem.ranked.table.n_rows:
                copy = excerpt.Excerpt(ranks, criterion, rows)
                criterion, ranks = copy.criterion, copy.ranks
        n_grown, n_listed, n_waiting = grow_nodes(
            criterion,
            ranks,
            bench.stored,
            self.key_values,
            self.rows,
            self.weights,
            self.rules,
            np.array([columns, columns, columns]),
            bench.work,
            queue,
            len(nodes),
            mode,
            CELLS_PER_CALL // self._effort,
            out,
        )
        self._idle_benches.append(bench)
        for array, length in zip(out, (n_grown, n_grown, n_grown, n_listed), strict=True):
            array.resize((length, *array.shape[1:]), refcheck=False)  # frees the rest, uncopied
        if copy:
            copy.restore(out.nodes)
        return out, queue[:n_waiting]

    def _take_bench(self, n_rows: int) -> _Bench:
        """An idle bench, unless it is too small or holds memory that the tree now needs."""
        try:
            bench = self._idle_benches.pop()
        except IndexError:
            return self._new_bench(n_rows)
        fits = n_rows <= len(bench.work.keys) <= max(4 * n_rows, _ROWS_OF_A_SMALL_BENCH)
        return bench if fits else self._new_bench(n_rows)

    def _new_bench(self, n_rows: int) -> _Bench:
        problem, sparse = self.problem, self.problem.ranked.sparse
        capacity = max(n_rows, min(int(row_counts(self.roots).max()), _ROWS_OF_A_SMALL_BENCH))
        criterion, vector, width = problem.equip(capacity)
        monotonic = len(self.rules.trends) > 0
        work = Workspace.of(capacity, problem.most_levels, vector, width, monotonic)
        return _Bench(criterion, sparse and Stored.of(sparse, width), work)

    def _new_output(self, n_nodes: int) -> Grown:
        problem = self.problem
        n_answers = len(self.rules.trends[:1]) if problem.class_counts else problem.targets.shape[1]
        n_listed = 4 * (n_nodes * (problem.most_levels > 0) + problem.most_levels + 1)
        return Grown(
            np.empty(n_nodes, GROWN),
            np.empty(n_nodes),
            np.empty((n_nodes, n_answers)),
            np.empty(n_listed, np.uint32),
        )


def row_counts(nodes: Array) -> Array:
    return np.asarray(nodes["stop"] - nodes["start"])


def joined(runs: list[Array]) -> Array:
    """WAITING nodes end to end, copied as bytes, which NumPy does much faster than fields."""
    return np.concatenate([run.view(np.uint8) for run in runs]).view(WAITING)


def weight_unit(lightest: float, heaviest: float) -> float:
    """What weights are divided by: equal ones become 1, and extreme ones come near it."""
    return heaviest if lightest == heaviest else safe_scale(heaviest)


def rules_of(problem: Problem, limits: Limits) -> Rules:
    n_columns = len(problem.ranked.columns)
    columns_to_try = min(limits.max_features or n_columns, n_columns)
    min_gain = float(limits.min_impurity_decrease)
    for _ in range(DEGREES.get(problem.criterion, 0)):
        min_gain /= problem.target_scale
    constrained = limits.monotonic is not None and np.any(limits.monotonic)
    depths = limits.max_depth, limits.max_leaf_nodes and limits.max_leaf_nodes - 1, 2**31
    return Rules(
        max_depth=int(min(depth for depth in depths if depth is not None)),
        min_rows_to_split=int(max(limits.min_samples_split, 2 * limits.min_samples_leaf)),
        min_rows=int(limits.min_samples_leaf),
        min_weight_share=float(limits.min_weight_fraction_leaf),
        min_gain_share=min_gain,
        columns_to_try=int(columns_to_try),
        shuffle=bool(limits.random_ties or limits.random_cuts or columns_to_try < n_columns),
        discount_levels=bool(limits.discount_levels),
        trends=np.array(limits.monotonic if constrained else [], np.int64),
    )
