"""The state of growing some trees. Kernel calls are kept short, so that Ctrl-C is prompt."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, safe_scale
from plaintree.engine.criteria.base import Criterion
from plaintree.engine.growing.node_loop import DEPTH_FIRST, ONE_LEVEL, SEARCH_ONLY, grow_nodes
from plaintree.engine.growing.records import GROWN, NO_ROW, PENDING, Grown, is_cut, preorder_keys
from plaintree.engine.problem import GrowerParameters, Problem, Sample, kernel_parameters
from plaintree.engine.ranking.ranks import Ranks, copy_ranks
from plaintree.engine.splitter.sparse import Nonzeros
from plaintree.engine.splitter.workspace import Workspace
from plaintree.threads import stop_if_abandoned

CELLS_PER_CALL = 2**25  # about a tenth of a second
LIGHTEST_SHARE = 1e-70  # of the heaviest weight; products of three must not vanish
_NODES_PER_CALL = 2**17
_EFFORT_BY_ROW = 16  # the cost of sorting and scanning a cell, relative to binning it
_STACK_ROOM = 256
_SMALL_WORKSPACE_ROWS = 2**17
MOST_COMPACTED_CELLS = 2**22
# What it takes for the copying to pay:
FEWEST_LEVELS = 2  # of the subtree
FEWEST_TABLE_BYTES = 2**21
LEAST_SHARE_TRIED = 1 / 8  # of the columns, at each node


class Piece(NamedTuple):
    """The output of one kernel call.

    `positions` has a preorder key for each node, or just one if the nodes are consecutive.
    """

    positions: Array
    grown: Grown


class TreeGrower:
    """Grows a tree for each sample. Their rows are concatenated, and each node owns a slice."""

    def __init__(
        self, problem: Problem, samples: Sequence[Sample], params: GrowerParameters
    ) -> None:
        self.key_values = problem.key_values if params.random_cuts else None
        self.rows = np.concatenate([sample.rows for sample in samples], dtype=np.uint32)
        self.weights = np.concatenate([sample.weights for sample in samples], dtype=np.float64)
        lightest, heaviest = self.weights.min(), self.weights.max()
        self.problem = problem
        self.params = kernel_parameters(problem, params, unit_weights=lightest == heaviest)
        self.weight_scale = weight_unit(lightest, heaviest)
        if self.weight_scale != 1 or lightest < heaviest * LIGHTEST_SHARE:
            self.weights /= self.weight_scale
            self.weights.clip(min=heaviest / self.weight_scale * LIGHTEST_SHARE, out=self.weights)
        sizes = np.array([len(sample.rows) for sample in samples])
        self.roots = np.zeros(len(samples), PENDING)
        self.roots["stop"] = stops = sizes.cumsum()
        self.roots["start"] = starts = stops - sizes
        self.roots["seed"] = [sample.seed for sample in samples]
        self.roots["tree_weight"] = np.add.reduceat(self.weights, starts)
        self.roots["min_value"], self.roots["max_value"] = -np.inf, np.inf
        self.rows_settled = 0
        self._pieces: list[Piece] = []
        self._monotonic = len(self.params.monotonic_cst) > 0
        self._workspaces = _WorkspacePool(problem, int(sizes.max()), self._monotonic)
        in_bins = self._workspaces.idle[0][0].supports_bins()
        self._effort = 1 if in_bins else _EFFORT_BY_ROW
        self._may_compact = (
            in_bins
            and problem.ranked.ranks.narrow.size > FEWEST_TABLE_BYTES
            and self.params.max_features > LEAST_SHARE_TRIED * len(problem.tie_order)
            and not (params.random_cuts or problem.ranked.sparse)
        )

    def is_worth_compacting(self, nodes: Array) -> bool:
        """Whether these nodes' subtrees, once small enough, grow faster on `CompactedRows`."""
        return self._may_compact and self._levels_left(nodes) >= FEWEST_LEVELS

    def cells(self, nodes: Array) -> Array:
        """The approximate work of searching each node, in cells read."""
        may_split = (nodes["depth"] < self.params.max_depth) & ~nodes["must_be_leaf"]
        per_row = self.params.max_features * self._effort * self.problem.ranked.share_read
        return np.asarray(row_counts(nodes) * may_split * int(per_row + 1))

    def grow_subtrees(self, stack: Array) -> Array:
        """Grow depth first from the top of the stack for one kernel call. Returns what is left."""
        most_nodes = min(2 * row_counts(stack).sum(), len(stack) << self._levels_left(stack) + 1)
        capacity = min(most_nodes, _NODES_PER_CALL)
        grown, left = self._call(stack, DEPTH_FIRST, self.problem.tie_order, capacity)
        self._pieces.append(Piece(preorder_keys(stack[-1:]), grown))
        return left

    def split_once(self, nodes: Array, columns: Array) -> tuple[Array, Array]:
        """Split each node if possible. Returns the nodes with their gains, and the children."""
        searched, children = [], []
        while len(nodes):
            grown, queue = self._call(nodes, ONE_LEVEL, columns, len(nodes))
            searched.append(queue[: len(grown.nodes)])
            children.append(queue[len(nodes) :])
            nodes = queue[len(grown.nodes) : len(nodes)]
            self._pieces.append(Piece(preorder_keys(searched[-1]), grown))
        return joined(searched), joined(children)

    def search(self, node: Array, columns: Array) -> Array:
        """Return one node with the best of these columns and its gain, without splitting it."""
        return self._call(node, SEARCH_ONLY, columns, 1)[1]

    def finish(self) -> list[Piece]:
        """Hand over what was grown, and free the memory that growing needed."""
        pieces, self._pieces, self._workspaces.idle = self._pieces, [], []
        return pieces

    def _levels_left(self, nodes: Array) -> int:
        return min(self.params.max_depth - int(nodes["depth"].min()), 32)

    def _call(self, nodes: Array, mode: int, columns: Array, capacity: int) -> tuple[Grown, Array]:
        stop_if_abandoned()
        borrowed = self._workspaces.take(int(row_counts(nodes).max()))
        n_children = _STACK_ROOM if mode == DEPTH_FIRST else 2 * capacity
        out, queue = self._new_output(capacity), np.empty(len(nodes) + n_children, PENDING)
        queue[: len(nodes)] = nodes
        (criterion, sparse, work), ranks, copy = borrowed, self.problem.ranked.ranks, None
        if mode == DEPTH_FIRST and self.is_worth_compacting(nodes):
            rows = self.rows[nodes[-1]["start"] : nodes[0]["stop"]]
            if 4 * len(rows) < self.problem.ranked.table.n_rows:
                copy = CompactedRows(ranks, criterion, rows)
                criterion, ranks = copy.criterion, copy.ranks
        n_grown, n_listed, n_pending = grow_nodes(
            criterion,
            ranks,
            sparse,
            self.key_values,
            self.rows,
            self.weights,
            self.params,
            np.array([columns, columns, columns]),
            work,
            queue,
            len(nodes),
            mode,
            CELLS_PER_CALL // self._effort,
            out,
        )
        self._workspaces.idle.append(borrowed)
        for array, length in zip(out, (n_grown, n_grown, n_grown, n_listed), strict=True):
            array.resize((length, *array.shape[1:]), refcheck=False)  # frees the rest, uncopied
        if copy:
            copy.restore(out.nodes)
        return out, queue[:n_pending]

    def _new_output(self, n_nodes: int) -> Grown:
        problem = self.problem
        n_values = int(self._monotonic) if problem.class_counts else problem.targets.shape[1]
        n_listed = 4 * (n_nodes * (problem.most_levels > 0) + problem.most_levels + 1)
        return Grown(
            np.empty(n_nodes, GROWN),
            np.empty(n_nodes),
            np.empty((n_nodes, n_values)),
            np.empty(n_listed, np.uint32),
        )


def row_counts(nodes: Array) -> Array:
    return np.asarray(nodes["stop"] - nodes["start"])


def joined(runs: list[Array]) -> Array:
    """Concatenate PENDING arrays as bytes, which NumPy copies much faster than fields."""
    return np.concatenate([run.view(np.uint8) for run in runs]).view(PENDING)


def weight_unit(lightest: float, heaviest: float) -> float:
    """The divisor that makes equal weights 1, and brings extreme weights near 1."""
    return heaviest if lightest == heaviest else safe_scale(heaviest)


class _WorkspacePool:
    """Lends each thread its working memory, and drops large workspaces as nodes get smaller."""

    def __init__(self, problem: Problem, most_rows: int, monotonic: bool) -> None:
        self._problem, self._monotonic = problem, monotonic
        self._least_rows = min(most_rows, _SMALL_WORKSPACE_ROWS)
        self.idle = [self._new(most_rows)]

    def take(self, n_rows: int) -> tuple[Criterion, Nonzeros | None, Workspace]:
        """Memory for nodes of this many rows. The caller returns it to `idle`."""
        try:
            borrowed = self.idle.pop()
        except IndexError:
            return self._new(n_rows)
        fits = n_rows <= len(borrowed[-1].keys) <= max(4 * n_rows, self._least_rows)
        return borrowed if fits else self._new(n_rows)

    def _new(self, n_rows: int) -> tuple[Criterion, Nonzeros | None, Workspace]:
        problem, capacity = self._problem, max(n_rows, self._least_rows)
        criterion, vector, width = problem.make_criterion(capacity)
        work = Workspace.of(capacity, problem.most_levels, vector, width, self._monotonic)
        sparse = problem.ranked.sparse
        return criterion, sparse and Nonzeros.of(sparse, width), work


class CompactedRows:
    """A contiguous copy of one subtree's ranks and targets, which fits in the CPU cache.

    Deep in a large table a node's rows lie far apart, and nearly every read is a cache miss. The
    rows are renumbered from 0 until `restore`.
    """

    def __init__(self, ranks: Ranks, criterion: Criterion, rows: Array) -> None:
        self._rows, self._originals = rows, rows.copy()
        self.ranks = Ranks.empty(len(rows), ranks.facts, ranks.facts["max_rank"].max())
        copy_ranks(ranks, rows, self.ranks)
        self.criterion = criterion._replace(targets=criterion.targets.take(rows, axis=0))
        rows[:] = np.arange(len(rows), dtype=np.uint32)

    def restore(self, grown: Array) -> None:
        """Restore the table's row numbers, in the rows and in these GROWN nodes."""
        self._rows[:] = self._originals.take(self._rows)
        cuts = np.flatnonzero(is_cut(grown) & (grown["row_above"] != NO_ROW))
        for side in "row_below", "row_above":
            grown[side][cuts] = self._originals.take(grown[side][cuts])
