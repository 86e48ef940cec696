"""Track, on a worker, which of a block's rows are in which node, and what they add up to."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.cluster.table.blocks import Block, TableInfo
from plaintree.engine.criteria import make_criterion
from plaintree.engine.criteria.base import Criterion
from plaintree.jit import kernel, signed
from plaintree.model.conditions import Split

ROOT = ""


class Totals(NamedTuple):
    """Mergeable sums of the targets of one or more rows.

    In regression, the mean is `origin + remainder`: two floats, so that no digit is lost.
    """

    n_rows: int
    weights: Floats  # by class; just their total in regression
    squared_weights: float
    origin: float = 0.0
    remainder: float = 0.0
    low: float = 0.0
    high: float = 0.0
    cost: float = 0.0  # the weighted sum of squared deviations from the mean

    @staticmethod
    def of(targets: Array, weights: Floats | None, class_counts: tuple[int, ...] = ()) -> "Totals":
        squared = float(len(targets) if weights is None else np.einsum("i,i", weights, weights))
        if class_counts:
            by_class = np.bincount(targets, weights, class_counts[0])
            return Totals(len(targets), by_class.astype(np.float64), squared)
        weights = np.ones(len(targets)) if weights is None else weights
        total, low, high = weights.sum(), targets.min(), targets.max()
        origin = min(max(np.einsum("i,i", weights, targets) / total, low), high)
        deviations = targets - origin
        remainder = np.einsum("i,i", weights, deviations) / total
        cost = np.einsum("i,i,i", weights, deviations, deviations) - total * remainder**2
        return Totals(len(targets), np.array([total]), squared, origin, remainder, low, high, cost)

    @staticmethod
    def merged(parts: Iterable["Totals"]) -> "Totals":
        by_field = map(np.array, zip(*parts, strict=True))
        n_rows, weights, squared, origins, remainders, lows, highs, costs = by_field
        # The cost of the whole is that within the parts, and that of their means.
        heaviest = origins[weights.sum(axis=1).argmax()]
        means = Totals.of(origins - heaviest + remainders, weights.sum(axis=1))
        origin, low, high = heaviest + means.origin, lows.min(), highs.max()
        remainder = heaviest - origin + means.origin + means.remainder
        cost = max(costs.sum() + means.cost, 1e-300) if low < high else 0.0
        sums = int(n_rows.sum()), weights.sum(axis=0), squared.sum()
        return Totals(*sums, origin, remainder, low, high, cost)

    def criterion(self, info: TableInfo, capacity: int = 0) -> tuple[Criterion, Floats, int]:
        """The engine's criterion, as if it had seen every row, with its vector and bin width.

        It starts from a few weighted rows that have these totals. It has room to load `capacity`
        real ones, as targets less `origin`.
        """
        if class_counts := info.schema.class_counts:
            targets: Array = np.flatnonzero(self.weights).astype(np.uint32)
            weights = self.weights[targets]
        else:
            targets = np.array([self.remainder, self.low - self.origin, self.high - self.origin])
            weights = np.append(self.weights, [0.0, 0.0])
        criterion, vector, _ = make_criterion(
            info.criterion, targets.reshape(-1, 1), class_counts, max(capacity, len(targets)), None
        )
        width = _init_node(criterion, np.arange(len(targets), dtype=np.uint32), weights)
        criterion.node["n_rows"] = self.n_rows
        if not class_counts:
            criterion.node["cost"] = self.cost
        return criterion, vector, width


@kernel
def _init_node(criterion: Criterion, rows: Array, weights: Floats) -> int:
    """Initialise a node from `rows` (uint32) and `weights`. Returns the statistics in a bin."""
    criterion.node[0].n_rows = len(rows)
    criterion.init_node(rows, weights)
    return signed(criterion.width())


class SplitInfo(NamedTuple):
    """A node's best split. Until its rows are partitioned, a threshold is the last to go left."""

    split: Split
    by_key: bool  # whether it tests the column's keys, and not its values
    gain: float


class Frontier(NamedTuple):
    """One block's rows in each node that may still be split. Nodes without rows are left out."""

    rows: dict[str, Array]
    new_nodes: dict[str, tuple[Totals, float]]  # with the value nearest to the parent's cut

    def add(self, info: TableInfo, block: Block, node: str, rows: Array, nearest: float) -> None:
        if len(rows):
            weights = None if block.weights is None else block.weights.take(rows)
            totals = Totals.of(block.targets.take(rows), weights, info.schema.class_counts)
            self.rows[node], self.new_nodes[node] = rows, (totals, float(nearest))


def start_frontier(info: TableInfo, block: Block, rows: Array | None = None) -> Frontier:
    """The root, with these rows or else all."""
    rows = np.arange(block.n_rows) if rows is None else rows
    frontier = Frontier({}, {})
    frontier.add(info, block, ROOT, rows.astype(np.uint32), inf)
    return frontier


def partition_block(
    info: TableInfo, block: Block, frontier: Frontier, cuts: dict[str, SplitInfo], closed: set[str]
) -> Frontier:
    """Apply each node's cut. The `closed` nodes, which include those, leave the frontier."""
    result = Frontier({n: rows for n, rows in frontier.rows.items() if n not in closed}, {})
    for node in cuts.keys() & frontier.rows.keys():
        (split, by_key, _), rows = cuts[node], frontier.rows[node]
        values = block.cells[split.column].take(rows)
        cells = info.scale.keys_of(values[None], [split.column])[0] if by_key else values
        goes_left = split.goes_left(cells)
        goes_left[np.isnan(values)] = split.left.missing
        left, right = np.flatnonzero(goes_left), np.flatnonzero(~goes_left)
        result.add(info, block, node + "L", rows[left], np.fmax.reduce(values[left], initial=-inf))
        result.add(info, block, node + "R", rows[right], np.fmin.reduce(values[right], initial=inf))
    return result
