"""One tree or many, laid end to end so that a single kernel call can ask them all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.model.nodes import FLAG_BITS
from plaintree.model.routing import ROWS_IN_FLIGHT, Results, Rows, Trees, route, route_sparse
from plaintree.model.sides import fill_masks
from plaintree.model.tree import Tree
from plaintree.table.table import Table, float_type
from plaintree.threads import run_all, thread_count

_NO_LEAVES = np.empty((0, 0), np.intp)
_NO_MEANS = np.empty((0, 0))
_CELLS_PER_TASK = 2**19
_SPARSE_CELLS_LAID_OUT = 2**18
_VISITS_PER_TASK = 2**22  # of a row to a tree
_VISITS_WORTH_A_THREAD = 2**13
_BYTES_WORTH_A_THREAD = 2**23


class Forest:
    """The trees' mean answer. Its `trees` are views of the joined arrays, not copies."""

    def __init__(self, trees: Sequence[Tree], threads: int = 1) -> None:
        sizes = [(0, 0), *((len(tree.nodes), len(tree.levels)) for tree in trees)]
        self._starts = np.cumsum(sizes, axis=0)
        self._nodes = _joined([tree.nodes for tree in trees], threads)
        self._levels = _joined([tree.levels for tree in trees], threads)
        self._fitted = None
        if any(tree.fitted is not None for tree in trees):  # not all, if their limits differed
            self._fitted = _joined([tree.answers for tree in trees], threads)
        self.trees = (
            tuple(trees) if len(trees) == 1 else tuple(map(self._view, trees, range(len(trees))))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Forest, (self.trees,)

    def _view(self, tree: Tree, index: int) -> Tree:
        (start, level_start), (stop, level_stop) = self._starts[index : index + 2].tolist()
        return replace(
            tree,
            nodes=self._nodes[start:stop],
            levels=self._levels[level_start:level_stop],
            fitted=None if self._fitted is None else self._fitted[start:stop],
        )

    @cached_property
    def _routed(self) -> Trees:
        levels = np.append(self._levels, np.uint32(0))  # a tree without lists still reads one
        masks = np.zeros(len(levels), np.uint64)
        if len(self._levels):
            fill_masks(levels, masks)
        return Trees(self._nodes, levels, masks, self._starts, *self._answers())

    def _answers(self) -> tuple[Array, Floats]:
        """Each node's row in a table of answers, and that table. Pure leaves share their rows."""
        if self._fitted is not None:
            return np.empty(0, np.uint32), self._fitted
        weights = np.concatenate([tree.leaf_weights for tree in self.trees])
        n_classes = weights.shape[1]
        pure = np.count_nonzero(weights, axis=1) == 1
        mixed = weights[~pure]
        answer_of_node = np.zeros(len(self._nodes), np.uint32)
        winners = weights.argmax(axis=1)
        wins = np.bincount(winners, minlength=n_classes) > 0  # never more rows than leaves
        answer_of_node[self._nodes["skip"] == 0] = np.where(
            pure, np.cumsum(wins)[winners] - 1, wins.sum() + np.cumsum(~pure) - 1
        )
        certain = np.flatnonzero(wins)[:, None] == np.arange(n_classes)
        shares = mixed / self.trees[0].total_weights(mixed)
        return answer_of_node, np.concatenate([certain, shares])

    def predict(self, table: Table, n_jobs: int | None = None) -> Floats:
        """The mean over the trees of `Tree.answers` at each row's leaf."""
        means = np.zeros((table.n_rows, self._routed.answers.shape[1]))
        self._route(table, n_jobs, _NO_LEAVES, means)
        return means

    def choose(self, table: Table, n_jobs: int | None = None) -> Array:
        """The index of each row's likeliest class: (rows, outputs)."""
        if len(self.trees) == 1:
            return self._class_of_node.take(self.apply(table, n_jobs)[:, 0], axis=0)
        return likeliest(self.predict(table, n_jobs), self.trees[0].class_counts)

    @cached_property
    def _class_of_node(self) -> Array:
        *_, answer_of_node, answers = self._routed
        classes = likeliest(answers, self.trees[0].class_counts)
        return classes[answer_of_node] if len(answer_of_node) else classes

    def apply(self, table: Table, n_jobs: int | None = None) -> Array:
        """The leaf that each row reaches in each tree: (rows, trees)."""
        leaves = np.empty((table.n_rows, len(self.trees)), np.intp)
        self._route(table, n_jobs, leaves, _NO_MEANS)
        return leaves

    def _route(self, table: Table, n_jobs: int | None, leaves: Array, means: Floats) -> None:
        n_trees = len(self.trees)
        width = (
            table.cells.nnz // max(table.n_rows, 1) + 1 if table.is_sparse else len(table.columns)
        )
        visits = table.n_rows * (n_trees + width // 32)
        threads = thread_count(n_jobs) if visits > _VISITS_WORTH_A_THREAD else 1
        longest = max(1, min(_CELLS_PER_TASK // width, _VISITS_PER_TASK // n_trees))
        n_tasks = threads * max(1, -(-table.n_rows // (longest * threads)))
        length = max(1, -(-table.n_rows // n_tasks))

        def route_from(start: int) -> None:
            stop = start + length
            scratch = np.empty((3, max(min(length, ROWS_IN_FLIGHT), n_trees)), np.uint32)
            results = Results(leaves[start:stop], means[start:stop])
            if table.is_sparse:
                finite = self._route_sparse(table.cells, start, stop, scratch, results)
            else:
                finite = route(
                    self._routed, Rows.of(table.row_block(start, stop)), scratch, results
                )
            if not finite:
                table.refuse_infinity()

        run_all(route_from, range(0, table.n_rows, length), threads)

    def _route_sparse(
        self, matrix: Any, start: int, stop: int, scratch: Array, results: Results
    ) -> bool:
        (trees, slots, n_slots), row_starts = self._slotted, matrix.indptr[start : stop + 1]
        cells, kind = slice(row_starts[0], row_starts[-1]), float_type([matrix])
        at_once = min(max(_SPARSE_CELLS_LAID_OUT // n_slots, 4), 64, len(row_starts) - 1)
        return route_sparse(
            trees,
            np.subtract(row_starts, row_starts[0], dtype=np.int64),
            np.require(matrix.indices[cells], np.int32, ["C", "A", "W"]),
            np.require(matrix.data[cells], kind, ["C", "A", "W"]),
            slots,
            np.zeros((n_slots, at_once), kind),
            scratch,
            results,
        )

    @cached_property
    def _slotted(self) -> tuple[Trees, Array, int]:
        """The trees with the columns that they ask for numbered from 1, and all others as 0."""
        nodes = self._nodes.copy()
        columns, flags = np.divmod(nodes["question"], 2**FLAG_BITS)
        is_asked = np.bincount(columns, minlength=self.trees[0].n_features) > 0
        slots = (np.cumsum(is_asked) * is_asked).astype(np.uint32)
        nodes["question"] = slots[columns] << FLAG_BITS | flags
        return self._routed._replace(nodes=nodes), slots, int(is_asked.sum()) + 1


def likeliest(shares: Floats, class_counts: tuple[int, ...]) -> Array:
    """For each row of answers, the index of each output's likeliest class; the first, in a tie."""
    if len(class_counts) == 1:
        return shares.argmax(axis=1)[:, None]
    parts = np.split(shares, np.cumsum(class_counts[:-1]), axis=1)
    return np.stack([part.argmax(axis=1) for part in parts], axis=1)


def _joined(arrays: Sequence[Array], threads: int) -> Array:
    if len(arrays) == 1:
        return np.require(arrays[0], requirements=["C", "A", "W"])
    ends = np.cumsum([len(array) for array in arrays]).tolist()
    joined = np.empty((ends[-1], *arrays[0].shape[1:]), arrays[0].dtype)

    def copy(index: int) -> None:
        # As bytes, since NumPy copies records field by field.
        place = joined[ends[index] - len(arrays[index]) : ends[index]]
        place.view(np.uint8)[...] = np.ascontiguousarray(arrays[index], joined.dtype).view(np.uint8)

    run_all(copy, range(len(arrays)), threads if joined.nbytes > _BYTES_WORTH_A_THREAD else 1)
    return joined
