"""Predict with one tree or many, in a single kernel call for each block of rows."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import routing
from plaintree.engine.predictor.packing import PinnedEnsemble, pack_trees
from plaintree.engine.predictor.routing import ROWS_IN_FLIGHT, FlatRows, Results
from plaintree.model.model import Model, once_per_model
from plaintree.model.nodes import FLAG_BITS
from plaintree.model.output import Output
from plaintree.model.tree import Tree
from plaintree.table.table import Table, float_type
from plaintree.threads import run_all, thread_count

_NO_LEAVES = np.empty((0, 0), np.intp)
_NO_MEANS = np.empty((0, 0))
_CELLS_PER_TASK = 2**19
_SPARSE_CELLS_LAID_OUT = 2**18
_VISITS_PER_TASK = 2**22  # of a row to a tree
_VISITS_WORTH_A_THREAD = 2**13
_FEW_VISITS = 2**9  # for which the simpler kernel takes microseconds, and it compiles sooner


class Predictor:
    """Routes rows down some trees, and combines their leaf values (by default, the mean)."""

    def __init__(self, trees: Sequence[Tree], output: Output | None = None) -> None:
        self.trees, self.output = tuple(trees), output or Output(trees[0].class_counts)
        self._divisor = self.output.divisor(len(trees))

    def __reduce__(self) -> tuple[Any, ...]:
        return Predictor, (self.trees, self.output)  # the packed addresses would not be valid

    @cached_property
    def _pinned(self) -> PinnedEnsemble:
        return pack_trees(self.trees)

    def predict(self, table: Table, n_jobs: int | None = None) -> Floats:
        """Each row's combined leaf values: (rows, classes of every target, or targets)."""
        means = np.zeros((table.n_rows, self._pinned.packed.values.shape[1]))
        self._route(table, n_jobs, _NO_LEAVES, means)
        return self.output.finish(means)

    def decide(self, table: Table, n_jobs: int | None = None) -> Array:
        """`Output.decide` for each row: (rows, targets) class indices or numbers."""
        if len(self.trees) == 1 and self.output.class_counts and not self.output.base:
            return self._class_of_node.take(self.apply(table, n_jobs).ravel(), 0)
        return self.output.decide(self.predict(table, n_jobs))

    @cached_property
    def _class_of_node(self) -> Array:
        packed = self._pinned.packed
        classes = self.output.decide(packed.values)
        return classes[packed.value_of_node] if len(packed.value_of_node) else classes

    def decision_paths(self, leaves: Array, tree: int = 0) -> tuple[Array, Array]:
        """The nodes from a tree's root down to each of these leaves, as CSR indices and bounds."""
        own = self.trees[tree].scratch_copy() if self.trees[1:] else self.trees[0]
        bounds = np.concatenate([[0], np.cumsum(own.depths[leaves] + 1)])
        visited = np.empty(bounds[-1], np.int32 if bounds[-1] < 2**31 else np.int64)
        routing.list_paths(own.parents, np.ascontiguousarray(leaves), bounds[1:], visited)
        return visited, bounds.astype(visited.dtype)

    def apply(self, table: Table, n_jobs: int | None = None) -> Array:
        """The leaf that each row reaches in each tree: (rows, trees)."""
        leaves = np.empty((table.n_rows, len(self.trees)), np.intp)
        self._route(table, n_jobs, leaves, _NO_MEANS)
        return leaves

    def _route(self, table: Table, n_jobs: int | None, leaves: Array, means: Floats) -> None:
        n_rows, n_trees, is_array = table.n_rows, len(self.trees), type(table.cells) is np.ndarray
        if (n_rows == 1 or n_rows * n_trees <= _FEW_VISITS) and (is_array or not table.is_sparse):
            rows = (table.cells if is_array else table.row_block(0, n_rows)).astype(float, "C")
            scratch, packed = np.empty((2, n_trees), np.intp), self._pinned.packed[:]
            if not routing.route_few(packed, rows, scratch, leaves, means, self._divisor):
                table.refuse_infinity()
            return
        width = table.cells.nnz // (n_rows + 1) + 1 if table.is_sparse else len(table.columns)
        visits = n_rows * (n_trees + width // 32)
        threads = thread_count(n_jobs) if visits > _VISITS_WORTH_A_THREAD else 1
        cells = width + 4 * means.shape[1]  # each tree rewrites the sums, so keep those in cache
        longest = max(1, min(_CELLS_PER_TASK // cells, _VISITS_PER_TASK // n_trees))
        n_tasks = threads * max(1, -(-n_rows // (longest * threads)))
        length = max(1, -(-n_rows // n_tasks))

        def route_from(start: int) -> None:
            stop = start + length
            results = Results(leaves[start:stop], means[start:stop], self._divisor)
            self._route_run(table, start, stop, results)

        run_all(route_from, range(0, n_rows, length), threads)

    def _route_run(self, table: Table, start: int, stop: int, results: Results) -> None:
        scratch = np.empty((4, min(stop - start, ROWS_IN_FLIGHT)), np.uint32)
        if table.is_sparse:
            finite = self._route_sparse(table.cells, start, stop, scratch, results)
        else:
            block = table.row_block(start, stop)
            if block.shape[1] < 2 * len(self.trees):  # the sweep repays this copy
                block = np.asfortranarray(block)
            rows = FlatRows.of(block)
            finite = routing.route(self._pinned.packed, rows, scratch, results)
        if not finite:
            table.refuse_infinity()

    def _route_sparse(
        self, matrix: Any, start: int, stop: int, scratch: Array, results: Results
    ) -> bool:
        (listed, slots, n_slots), row_starts = self._slotted, matrix.indptr[start : stop + 1]
        cells, kind = slice(row_starts[0], row_starts[-1]), float_type([matrix])
        at_once = min(max(_SPARSE_CELLS_LAID_OUT // n_slots, 4), 64, len(row_starts) - 1)
        return routing.route_sparse(
            listed.packed,
            np.subtract(row_starts, row_starts[0], dtype=np.int64),
            np.require(matrix.indices[cells], np.int32, ["C", "A", "W"]),
            np.require(matrix.data[cells], kind, ["C", "A", "W"]),
            slots,
            np.zeros((n_slots, at_once), kind),
            scratch,
            results,
        )

    @cached_property
    def _slotted(self) -> tuple[PinnedEnsemble, Array, int]:
        """The trees with their columns renumbered from 1, each column's slot, and the count."""
        is_used = np.zeros(self.trees[0].n_features, np.bool_)
        for tree in self.trees:
            is_used[tree.nodes["split"] >> FLAG_BITS] = True
        slots = (np.cumsum(is_used) * is_used).astype(np.uint32)
        copies, n_slots = [], int(is_used.sum()) + 1
        for tree in self.trees:
            nodes = tree.nodes.copy()
            columns, flags = np.divmod(nodes["split"], 2**FLAG_BITS)
            nodes["split"] = slots[columns] << FLAG_BITS | flags
            copies.append(replace(tree, nodes=nodes, n_features=n_slots))
        return pack_trees(copies), slots, n_slots


@once_per_model
def predictor_of(model: Model) -> Predictor:
    """The model's predictor, which is built on first use."""
    return Predictor(model.trees, model.output)
