"""What a worker holds of a table: blocks of values or of keys, and a description of the whole."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.problem import Problem
from plaintree.engine.ranking import rank
from plaintree.jit import kernel, signed, unsigned
from plaintree.model.tree import Tree, narrowed
from plaintree.table.schema import Column, Schema
from plaintree.table.table import Table

EDGE_BITS = 8
KEYS_PER_EDGE = 2**EDGE_BITS

_MOST_EDGES = KEYS_PER_EDGE - 1  # so that 16 bits leave a key for "missing"


class Block(NamedTuple):
    """Some rows, as the kernels read them."""

    cells: Array  # (columns, rows)
    targets: Array  # class indices or numbers
    weights: Floats | None

    @staticmethod
    def joined(*blocks: "Block") -> "Block":
        cells, targets, weights = zip(*blocks, strict=True)
        all_weights = None if weights[0] is None else np.concatenate(weights)
        return Block(np.concatenate(cells, axis=1), np.concatenate(targets), all_weights)

    @property
    def n_rows(self) -> int:
        return len(self.targets)

    def take(self, rows: Array) -> "Block":
        weights = None if self.weights is None else self.weights.take(rows)
        return Block(self.cells.take(rows, axis=1), self.targets.take(rows), weights)


class KeyScale(NamedTuple):
    """How each column's values become keys. Exact ranks would need a sort of the whole table.

    Keys are monotone in the value, though several values may share one. The high byte is the last
    of a column's sampled edges that is not above the value. The low byte is 0 on that edge, and
    otherwise says how far the value lies towards the next. A category's keys are its levels'
    indices. The highest key of its type means "missing".
    """

    edges: Floats  # (columns, KEYS_PER_EDGE): rising, and filled up with infinity
    slopes: Floats  # keys for each half unit of value, from each edge on
    n_keys: Array
    is_exact: Array  # by column: every value is an edge
    is_categorical: Array

    @staticmethod
    def of(columns: tuple[Column, ...], representatives: list[Floats], sample: Array) -> "KeyScale":
        edges = np.full((len(columns), KEYS_PER_EDGE), np.inf)
        is_exact = np.array([column.distinct <= _MOST_EDGES for column in columns])
        is_categorical = np.array([column.is_nominal for column in columns])
        n_keys = np.array([len(column.levels) for column in columns])
        for index in np.flatnonzero(~is_categorical):
            found = representatives[index][~np.isnan(representatives[index])]
            found = found if is_exact[index] else _quantiles(sample[index], found)
            edges[index, : len(found)], n_keys[index] = found, len(found) * KEYS_PER_EDGE
        with np.errstate(all="ignore"):  # halves, since a difference could overflow
            slopes = (KEYS_PER_EDGE - 1) / np.diff(edges / 2, append=np.inf)
        return KeyScale(edges, np.nan_to_num(slopes), n_keys, is_exact, is_categorical)

    def keys_of(self, cells: Array, columns: Iterable[int]) -> Array:
        """`cells` has a row of values for each of these columns."""
        keys = np.zeros(cells.shape, np.uint16 if self.n_keys.max() < 2**16 else np.uint32)
        for values, index, out in zip(cells, columns, keys, strict=True):
            if self.is_categorical[index]:
                out[:] = np.nan_to_num(values, nan=-1).astype(np.int32)  # -1 wraps to the highest
            else:
                _fill_keys(values, self.edges[index], self.slopes[index], missing_key(keys), out)
        return keys


def missing_key(keys: Array) -> int:
    return int(np.iinfo(keys.dtype).max)


def _quantiles(sample: Array, representatives: Floats) -> Floats:
    ordered = np.sort(sample[~np.isnan(sample)])
    if len(ordered) < _MOST_EDGES:
        ordered = np.sort(np.append(ordered, representatives))
    inner = ordered[np.arange(1, _MOST_EDGES - 1) * len(ordered) // (_MOST_EDGES - 1)]
    return np.unique(np.concatenate([inner, representatives[[0, -1]]]))


@kernel
def _fill_keys(values: Array, edges: Floats, slopes: Floats, missing: int, keys: Array) -> None:
    """Write the key of each of one column's `values` to `keys` (unsigned, zeros on entry)."""
    # A binary search of the edges. Each step is taken for all rows, so none waits for its last.
    for bit in range(EDGE_BITS - 1, -1, -1):
        for row in range(unsigned(len(values))):
            keys[row] += (edges[keys[row] + unsigned(1 << bit)] <= values[row]) << bit
    for row in range(unsigned(len(values))):
        edge, value = unsigned(keys[row]), values[row]
        along = (value / 2 - edges[edge] / 2) * slopes[edge] + 1
        along = along if along < KEYS_PER_EDGE - 1 else KEYS_PER_EDGE - 1
        key = signed(edge << unsigned(EDGE_BITS)) + signed(along) * (value > edges[edge])
        keys[row] = key if value == value else missing


class Units(NamedTuple):
    """Blocks hold targets and weights in these units, in which their products stay finite."""

    target: float
    weight: float
    class_factors: Floats | None  # from `class_weight`
    lightest: float | None  # None if all rows weigh the same

    def restore(self, tree: Tree, problem: Problem) -> Tree:
        """A tree that was grown on the blocks' targets and weights, as if on the user's."""
        return replace(
            tree,
            impurity=problem.true_impurity(tree.impurity),
            leaf_weights=narrowed(tree.leaf_weights * np.float64(self.weight)),
            fitted=None if tree.fitted is None else tree.fitted * self.target,
        )


class TableInfo(NamedTuple):
    """What every task needs to know of the whole table."""

    schema: Schema
    criterion: str
    scale: KeyScale
    units: Units

    def table(self, block: Block) -> Table:
        return Table(self.schema.columns, block.cells.T, block.n_rows)

    def targets(self, block: Block) -> Array:
        """(rows, 1), in the user's units."""
        targets = block.targets[:, None]
        return targets if self.schema.class_counts else targets * self.units.target

    def problem(self, block: Block) -> Problem:
        """The ranked rows. Ties break by the whole table's distinct counts."""
        ranked = rank(self.table(block), threads=1)._replace(columns=self.schema.columns)
        ranked.ranks.facts["distinct"] = [column.distinct for column in self.schema.columns]
        return Problem(ranked, self.criterion, block.targets[:, None], self.schema.class_counts)
