"""Squared error and Poisson deviance, whose leaves predict a mean.

Targets are centred on the node's own mean, which avoids cancellation when they are far from zero.
"""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.base import Criterion, Side, cut_cost
from plaintree.jit import inlined, struct, unsigned

_WEIGHT, _BELOW, _ABOVE = range(3)  # a bin: its weight, and its summed deviations by sign


@struct
class SquaredError(Criterion):
    """A side is its weight and its summed deviations."""

    def output_cost(self, centre: float, weight: float, deviation: float) -> float:
        """The scaled cost of one output."""
        return -deviation * deviation

    def row_cost(self, centre: float, deviation: float) -> float:
        return deviation * deviation

    def init_node(self, rows: Array, weights: Floats) -> None:
        node, amounts, outputs = self.node[0], self.amounts, self.n_outputs()
        cost = uncut_cost = 0.0
        if len(rows) == 1 and outputs == 1:  # as half the nodes of a full tree are
            self.totals[0], self.totals[1], amounts[0] = self.targets[rows[0], 0], 0.0, 0.0
            node.weight, node.cost, node.uncut_cost, self.slots[0] = weights[0], 0.0, 0.0, _BELOW
            return
        for output in range(outputs):
            total = weighted = 0.0
            low, high = np.inf, -np.inf
            for pos in range(len(rows)):
                target = amounts[pos * outputs + output] = self.targets[rows[pos], output]
                total += weights[pos]
                weighted += weights[pos] * target
                low, high = min(low, target), max(high, target)
            centre = min(max(weighted / total, low), high)
            own = deviations = 0.0
            for pos in range(len(rows)):
                deviation = amounts[pos * outputs + output] - centre
                amounts[pos * outputs + output] = weights[pos] * deviation
                self.slots[pos] = _BELOW + (deviation > 0)
                deviations += weights[pos] * deviation
                own += weights[pos] * self.row_cost(centre, deviation)
            uncut = self.output_cost(centre, total, deviations) / total
            uncut_cost += uncut
            cost += max(own + uncut, 1e-300) if low < high else 0.0
            self.totals[output], self.totals[outputs + output] = centre, deviations / total
            node.weight = total
            node.per_deviation_above = 1 / max(high - centre, 1e-300)
            node.per_deviation_below = 1 / min(low - centre, -1e-300)
        node.cost, node.uncut_cost = cost / outputs, uncut_cost / outputs

    def load_row(self, pos: int, target: float, weight: float) -> None:
        deviation = target - self.totals[0]
        self.amounts[pos], self.slots[pos] = weight * deviation, _BELOW + (deviation > 0)

    def node_value(self, output: int) -> float:
        return float(self.totals[output] + self.totals[self.n_outputs() + output])

    def least_cost(self, weights: Floats) -> float:
        # No column splits better than the target itself, and in a tiny node many do as well.
        node, amounts, count = self.node[0], self.amounts, len(weights)
        if not 2 < count <= 7 or self.n_outputs() > 1 or not self.supports_bins():
            return float(node.uncut_cost - node.cost)
        least = np.inf
        for pivot in range(count):
            left = right = 0.0, 0.0
            for pos in range(count):
                low = np.float64(amounts[pos] * weights[pivot] <= amounts[pivot] * weights[pos])
                left = left[0] + low * weights[pos], left[1] + low * amounts[pos]
                right = right[0] + (1 - low) * weights[pos], right[1] + (1 - low) * amounts[pos]
            least = min(least, cut_cost(self, left, right))
        return least

    def add_row(self, side: Side, vector: Floats, pos: int, weight: float) -> Side:
        return side[0] + weight, side[1] + self.amounts[pos]

    def scaled_cost(self, side: Side) -> float:
        return self.output_cost(self.totals[0], side[0], side[1])

    def own_cost(self, pos: int, weight: float) -> float:
        cost, outputs = 0.0, self.n_outputs()
        for output in range(outputs):
            deviation = self.amounts[pos * outputs + output] / weight
            cost += self.row_cost(self.totals[output], deviation)
        return cost * weight / outputs

    def prediction(self, side: Side, vector: Floats) -> float:
        return float(self.totals[0] + side[1] / side[0])

    def width(self) -> int:
        return 3

    def row_stats(self, pos: int, weight: float) -> tuple[int, float, float]:
        return self.slots[pos], weight, self.amounts[pos]

    def add_stats(self, bins: Floats, at: int, stats: tuple[int, float, float]) -> None:
        bins[at] += stats[1]
        bins[at + stats[0]] += stats[2]

    def coordinate(self, bins: Floats, at: int, dimension: int) -> float:
        return float(bins[at + unsigned(_BELOW)] + bins[at + unsigned(_ABOVE)])

    def supports_bins(self) -> bool:
        return True

    def add_bin(self, side: Side, vector: Floats, bins: Floats, at: int) -> Side:
        return side[0] + bins[at], side[1] + self.coordinate(bins, at, 0)

    def cannot_reach(
        self, left: Side, right: Side, below: float, above: float, best_cost: float
    ) -> bool:
        """A quick test: would a cut miss `best_cost` even if these deviations had no weight?"""
        on_left = max(left[1] + above, -left[1] - below)
        on_right = max(right[1] + above, -right[1] - below)
        gain = on_left * on_left * right[0] + on_right * on_right * left[0]
        return gain < -best_cost * (left[0] * right[0])

    def lower_bound(
        self, left: Side, right: Side, vector: Floats, bins: Floats, at: int, best_cost: float
    ) -> float:
        below, above = bins[at + unsigned(_BELOW)], bins[at + unsigned(_ABOVE)]
        if self.cannot_reach(left, right, below, above, best_cost):
            return np.inf
        # Cost is concave, so it is least where the bin splits by sign, with one part as light as
        # the node's extreme deviations allow.
        lightest_above = above * self.node[0].per_deviation_above
        lightest_below = below * self.node[0].per_deviation_below
        slack, lower_bound = max(bins[at] - lightest_above - lightest_below, 0.0), np.inf
        for to_above in slack, 0.0:
            up, down = lightest_above + to_above, lightest_below + (slack - to_above)
            rising = (left[0] + down, left[1] + below), (right[0] + up, right[1] + above)
            falling = (left[0] + up, left[1] + above), (right[0] + down, right[1] + below)
            lower_bound = min(lower_bound, cut_cost(self, *rising), cut_cost(self, *falling))
        return lower_bound


@struct
class Poisson(SquaredError):
    """Half the Poisson deviance. A side whose targets are all 0 is not allowed."""

    def output_cost(self, centre: float, weight: float, deviation: float) -> float:
        if deviation == 0:
            return 0.0
        return -weight * weight * self.row_cost(centre, deviation / weight)

    def row_cost(self, centre: float, deviation: float) -> float:
        target = centre + deviation
        return float(target * np.log1p(deviation / centre) - deviation if target > 0 else centre)

    def is_positive(self, centre: float, weight: float, deviation: float) -> bool:
        rounding = 1e-12 + self.node[0].n_rows * 2.0**-51  # sums of equal terms err all one way
        return bool(deviation > (rounding - 1) * weight * centre)

    def is_possible(self, side: Side) -> bool:
        return self.is_positive(self.totals[0], side[0], side[1])

    def cannot_reach(
        self, left: Side, right: Side, below: float, above: float, best_cost: float
    ) -> bool:
        return False


@struct
class ManyOutputSquaredError(SquaredError):
    """A side is its weight and its scaled cost. The vector has each output's summed deviations.

    A bin is its weight, those sums, and its rows' own cost.
    """

    def n_outputs(self) -> int:
        return int(self.targets.shape[1])

    def side_of(self, weight: float, vector: Floats) -> Side:
        scaled_cost = 0.0
        for output in range(self.n_outputs()):
            scaled_cost += self.output_cost(self.totals[output], weight, vector[output])
        return weight, scaled_cost / self.n_outputs()

    def clear(self, vector: Floats) -> None:
        for output in range(self.n_outputs()):
            vector[output] = 0.0

    def add_row(self, side: Side, vector: Floats, pos: int, weight: float) -> Side:
        for output in range(self.n_outputs()):
            vector[output] += self.amounts[unsigned(pos * self.n_outputs() + output)]
        return self.side_of(self.weight(side) + weight, vector)

    def scaled_cost(self, side: Side) -> float:
        return side[1]

    def width(self) -> int:
        return 2 + self.n_outputs()

    def row_stats(self, pos: int, weight: float) -> tuple[int, float, float]:
        return unsigned(pos * self.n_outputs()), weight, self.own_cost(pos, weight)

    def add_stats(self, bins: Floats, at: int, stats: tuple[int, float, float]) -> None:
        bins[at] += stats[1]
        for output in range(unsigned(self.n_outputs())):
            bins[at + unsigned(1) + output] += self.amounts[stats[0] + output]
        bins[at + unsigned(1 + self.n_outputs())] += stats[2]

    def dimensions(self) -> int:
        return self.n_outputs()

    def coordinate(self, bins: Floats, at: int, dimension: int) -> float:
        return float(bins[at + unsigned(1 + dimension)])

    def add_bin(self, side: Side, vector: Floats, bins: Floats, at: int) -> Side:
        for output in range(self.n_outputs()):
            vector[output] += self.coordinate(bins, at, output)
        return self.side_of(self.weight(side) + bins[at], vector)

    def lower_bound(
        self, left: Side, right: Side, vector: Floats, bins: Floats, at: int, best_cost: float
    ) -> float:
        # At best the bin's rows cost nothing, which saves what they cost about the centre.
        return float(cut_cost(self, left, right) - bins[at + unsigned(1 + self.n_outputs())])


class ManyOutputPoisson(ManyOutputSquaredError, Poisson):  # type: ignore[misc]
    """A side's weight is negated while any of its outputs has only zero targets."""

    def side_of(self, weight: float, vector: Floats) -> Side:
        scaled_cost, possible = _side_of_deviations(self, weight, vector)[1], True
        for output in range(self.n_outputs()):
            possible &= self.is_positive(self.totals[output], weight, vector[output])
        return weight if possible else -weight, scaled_cost

    def weight(self, side: Side) -> float:
        return abs(side[0])

    def is_possible(self, side: Side) -> bool:
        return side[0] > 0


_side_of_deviations = inlined(ManyOutputSquaredError.side_of)
