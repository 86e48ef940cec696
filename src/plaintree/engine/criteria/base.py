"""The interface between the splitter and an impurity criterion.

A criterion summarises the rows on one side of a cut in two numbers, a `Side`, plus a `vector` of
statistics if it needs more. A side's *cost* is its impurity times its weight, leaving out any term
that is a sum over single rows and so is the same for every cut. Its *scaled cost* is the cost times
the weight, which lets cuts be compared without a division.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.jit import inlined, record_dtype, struct

Side: TypeAlias = tuple[float, float]

NODE_STATS = record_dtype(
    n_rows=np.int64,
    weight=np.float64,
    cost=np.float64,  # impurity times weight; exactly 0 if the node is pure
    uncut_cost=np.float64,  # the node's cost as one side; a gain is measured from it
    width=np.int64,
    per_deviation_above=np.float64,  # 1 / the greatest deviation from the centre
    per_deviation_below=np.float64,
)


@struct
class Criterion(NamedTuple):
    """One thread's view of the targets. Subclasses add methods but never fields.

    In the methods, `pos` is a row's position in the current node, and a histogram bin is the
    `width()` float64 statistics that start at offset `at` in `bins`.
    """

    targets: Array  # (n_table_rows, n_outputs): uint32 classes, or float64 numbers
    node: Array  # one NODE_STATS record
    slots: Array  # uint32 by position and output: which statistic of a bin the row adds to
    amounts: Floats  # by position and output: what it adds, if not its weight
    totals: Floats  # the node's weight by class, or its centre by output
    extra: Any  # whatever else the criterion needs

    def init_node(self, rows: Array, weights: Floats) -> None:
        """Make these rows the current node: fill in `node`, `slots`, `amounts` and `totals`."""
        raise NotImplementedError

    def load_row(self, pos: int, target: float, weight: float) -> None:
        """Load one row at `pos`, as `init_node` would have.

        Only the cluster uses it, where `init_node` sees a few weighted rows in place of the node.
        """
        self.slots[pos] = target

    def node_value(self, output: int) -> float:
        """The current node's value: a number, or the proportion of the second of two classes."""
        return float(self.totals[output])

    def least_cost(self, weights: Floats) -> float:
        """A lower bound on the cost of any cut of the node. Reaching it ends the search."""
        return float(self.node[0].uncut_cost - self.node[0].cost)

    def n_outputs(self) -> int:
        return 1

    # Scoring a side

    def clear(self, vector: Floats) -> None:
        """Reset `vector` to that of an empty side. The empty `Side` is always (0, 0)."""

    def add_row(self, side: Side, vector: Floats, pos: int, weight: float) -> Side:
        """The side with one more row. `vector` is updated in place."""
        raise NotImplementedError

    def weight(self, side: Side) -> float:
        return side[0]

    def scaled_cost(self, side: Side) -> float:
        return side[1]

    def own_cost(self, pos: int, weight: float) -> float:
        """The part of the cost that this row contributes on either side."""
        return 0.0

    def is_possible(self, side: Side) -> bool:
        return True

    def prediction(self, side: Side, vector: Floats) -> float:
        """As `node_value`, for a side. Only monotonic constraints need it."""
        return 0.0

    # Bins of rows

    def width(self) -> int:
        """The number of statistics in a bin."""
        return int(self.node[0].width)

    def row_stats(self, pos: int, weight: float) -> tuple[int, float, float]:
        """What `add_stats` needs of a row. It is fetched once for many columns' histograms."""
        return self.slots[pos], weight, 0.0

    def add_stats(self, bins: Floats, at: int, stats: tuple[int, float, float]) -> None:
        bins[at + stats[0]] += stats[1]

    def accumulate(self, bins: Floats, at: int, pos: int, weight: float) -> None:
        """Add a row to a bin."""
        self.add_stats(bins, at, self.row_stats(pos, weight))

    def bin_weight(self, bins: Floats, at: int) -> float:
        return float(bins[at])

    def dimensions(self) -> int:
        """How many numbers describe a categorical level, for sorting the levels."""
        return 1

    def coordinate(self, bins: Floats, at: int, dimension: int) -> float:
        """One of those numbers, times the bin's weight."""
        raise NotImplementedError

    def chance_gain(self, n_levels: int) -> float:
        """What this many levels gain on pure noise, beyond what two do, in one row's costs."""
        return float((n_levels - 2) / np.sqrt(max(1, self.dimensions() - 1)))

    def supports_bins(self) -> bool:
        """Whether the next two methods are implemented. If not, rows are sorted and scanned."""
        return False

    def add_bin(self, side: Side, vector: Floats, bins: Floats, at: int) -> Side:
        return side

    def lower_bound(
        self, left: Side, right: Side, vector: Floats, bins: Floats, at: int, best_cost: float
    ) -> float:
        """A lower bound on the cost of any cut inside a bin that beats the cuts at its edges.

        `left` (with `vector`) and `right` are the rows before and after the bin. If the bound is
        above `best_cost`, any number above `best_cost` may be returned.
        """
        return -np.inf


@inlined
def side_cost(criterion: Criterion, side: Side) -> float:
    return criterion.scaled_cost(side) / max(criterion.weight(side), 1e-300)


@inlined
def may_reach(criterion: Criterion, left: Side, right: Side, best_cost: float) -> bool:
    """Whether a cut costs at most `best_cost`. True as well if a side is empty."""
    left_weight, right_weight = criterion.weight(left), criterion.weight(right)
    cost = criterion.scaled_cost(left) * right_weight + criterion.scaled_cost(right) * left_weight
    return not cost > best_cost * (left_weight * right_weight)


@inlined
def cut_cost(criterion: Criterion, left: Side, right: Side) -> float:
    return side_cost(criterion, left) + side_cost(criterion, right)
