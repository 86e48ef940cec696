"""Gini impurity and entropy, with faster special cases for two classes."""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.base import Criterion, Side, cut_cost, may_reach, side_cost
from plaintree.jit import inlined, signed, struct, unsigned

_counts = np.arange(4096.0)
X_LOG2_X = _counts * np.log2(np.maximum(_counts, 1))


@inlined
def added_entropy(x_log2_x: Floats, total: float, same: float, weight: float) -> float:
    """The increase in entropy times weight when a class with `same` of `total` gains `weight`.

    Small whole weights are looked up in `x_log2_x`, a table of x log2(x).
    """
    if total + weight < len(x_log2_x):
        whole_total, whole_same, whole_weight = signed(total), signed(same), signed(weight)
        if (whole_total == total) & (whole_same == same) & (whole_weight == weight):
            all_grow = x_log2_x[unsigned(whole_total + whole_weight)] - x_log2_x[whole_total]
            class_grows = x_log2_x[unsigned(whole_same + whole_weight)] - x_log2_x[whole_same]
            return float(all_grow - class_grows)
    if weight == 0 or total == 0:
        return 0.0
    # This form keeps its digits when one weight dwarfs the others.
    nats = weight * np.log1p((total - same) / (same + weight)) + total * np.log1p(weight / total)
    return float((nats - (same * np.log1p(weight / same) if same else 0.0)) / np.log(2))


@struct
class ClassWeights(Criterion):
    """Any number of classes. The vector, like a bin, holds the weight of each class.

    A side is its weight and a term that is updated row by row. Only the classes present in the node
    get a slot, so small nodes are fast however many classes there are. Each output numbers its
    classes after the previous output's. `amounts` maps class to slot, and `totals` slot to weight.
    """

    def added_term(self, total: float, same: float, weight: float) -> float:
        """How the term grows when a class that has `same` of `total` gains `weight`."""
        raise NotImplementedError

    def init_node(self, rows: Array, weights: Floats) -> None:
        node, outputs = self.node[0], self.n_outputs()
        totals, slot_of_class = self.totals, self.amounts
        for label in range(len(totals)):
            totals[label] = 0.0
        for pos in range(len(rows)):
            for output in range(outputs):
                label = self.targets[rows[pos], output]
                self.slots[pos * outputs + output] = label
                totals[label] += weights[pos]
        width = 0
        for label in range(len(totals)):
            slot_of_class[label], totals[unsigned(width)] = width, totals[label]
            width += totals[unsigned(width)] > 0
        for entry in range(len(rows) * outputs if width < len(totals) else 0):
            self.slots[entry] = slot_of_class[self.slots[entry]]
        node.width = width
        whole = self.summary(rows, weights)
        node.weight = whole[0]
        node.cost = node.uncut_cost = side_cost(self, whole) if width > outputs else 0.0

    def load_row(self, pos: int, target: float, weight: float) -> None:
        self.slots[pos] = self.amounts[unsigned(target)]

    def summary(self, rows: Array, weights: Floats) -> Side:
        """The current node as one side."""
        total = term = 0.0
        for slot in range(self.width()):
            term += self.added_term(total, 0.0, self.totals[slot])
            total += self.totals[slot]
        return total, term

    def clear(self, vector: Floats) -> None:
        for slot in range(self.width()):
            vector[slot] = 0.0

    def add_row(self, side: Side, vector: Floats, pos: int, weight: float) -> Side:
        term, outputs = side[1], self.n_outputs()
        for output in range(outputs):
            slot = self.slots[unsigned(pos * outputs + output)]
            term += self.added_term(side[0], vector[slot], weight) / outputs
            vector[slot] += weight
        return side[0] + weight, term

    def bin_weight(self, bins: Floats, at: int) -> float:
        total = 0.0
        for slot in range(unsigned(self.width())):
            total += bins[at + slot]
        return total

    def dimensions(self) -> int:
        return 1 if self.width() == 2 else self.width()

    def coordinate(self, bins: Floats, at: int, dimension: int) -> float:
        return float(bins[at + unsigned(dimension)])

    def supports_bins(self) -> bool:
        return True

    def add_bin(self, side: Side, vector: Floats, bins: Floats, at: int) -> Side:
        total, term = side
        for slot in range(unsigned(self.width())):
            weight = bins[at + slot]
            term += self.added_term(total, vector[slot], weight)
            vector[slot] += weight
            total += weight
        return total, term

    def lower_bound(
        self, left: Side, right: Side, vector: Floats, bins: Floats, at: int, best_cost: float
    ) -> float:
        # Each of the bin's rows adds at least a known cost to whichever side it joins.
        if not may_reach(self, left, right, best_cost):
            return np.inf
        lower_bound, inside = cut_cost(self, left, right), self.bin_weight(bins, at)
        if right[0] < 1e-4 * self.node[0].weight:  # subtracting would leave too few digits
            return lower_bound
        left_cost, right_cost = side_cost(self, left), side_cost(self, right)
        for slot in range(unsigned(self.width())):
            weight = bins[at + slot]
            on_right = max(self.totals[slot] - vector[slot] - weight, 0.0)
            lower_bound += weight * min(
                self.least_added_cost(left[0], left_cost, vector[slot], inside, weight),
                self.least_added_cost(right[0], right_cost, on_right, inside, weight),
            )
        return lower_bound

    def least_added_cost(
        self, total: float, cost: float, same: float, joining: float, same_joining: float
    ) -> float:
        """A lower bound on the cost that each unit of weight of one class adds to a side.

        The class has `same` of the side's `total`. At most `joining` weight joins the side, and
        `same_joining` of that is of this class.
        """
        raise NotImplementedError


class Gini(ClassWeights):
    """The term is the weight of all ordered pairs of rows that differ in class."""

    def added_term(self, total: float, same: float, weight: float) -> float:
        return 2 * weight * (total - same)

    def chance_gain(self, n_levels: int) -> float:
        # The noise is spread over the classes, and one split captures only its largest principal
        # component, whose size is the upper edge of the Marchenko-Pastur distribution.
        impurity = self.node[0].cost / self.node[0].weight
        dimensions = max(1.0, impurity / max(1 - impurity, 1e-9))  # the effective classes, less 1
        return float(((np.sqrt(n_levels - 1) + np.sqrt(dimensions) - 1) ** 2 / dimensions) - 1)

    def least_added_cost(
        self, total: float, cost: float, same: float, joining: float, same_joining: float
    ) -> float:
        return (2 * (total - same) - cost) * (1 / (total + joining))


class Entropy(ClassWeights):
    """The term is the cost itself, in bits."""

    def added_term(self, total: float, same: float, weight: float) -> float:
        return added_entropy(self.extra, total, same, weight)

    def scaled_cost(self, side: Side) -> float:
        return side[1] * side[0]

    def least_added_cost(
        self, total: float, cost: float, same: float, joining: float, same_joining: float
    ) -> float:
        if same_joining == 0:
            return 0.0
        return float(np.log2((total + same_joining) / (same + same_joining)))


@struct
class ManyOutputGini(Gini):
    """After the classes' slots, `amounts` has where each output's slots end."""

    def n_outputs(self) -> int:
        return int(self.targets.shape[1])

    def slots_end(self, output: int) -> int:
        return unsigned(self.amounts[unsigned(len(self.totals) + output)])

    def summary(self, rows: Array, weights: Floats) -> Side:
        side, outputs = (0.0, 0.0), self.n_outputs()
        self.clear(self.totals)
        for pos in range(len(rows)):
            side = self.add_row(side, self.totals, pos, weights[pos])
        for output in range(outputs):
            last = np.uint32(0)
            for pos in range(len(rows)):
                last = max(last, self.slots[unsigned(pos * outputs + output)])
            self.amounts[len(self.totals) + output] = last + 1
        return side

    def row_stats(self, pos: int, weight: float) -> tuple[int, float, float]:
        return unsigned(pos * self.n_outputs()), weight, 0.0

    def add_stats(self, bins: Floats, at: int, stats: tuple[int, float, float]) -> None:
        for output in range(unsigned(self.n_outputs())):
            bins[at + self.slots[stats[0] + output]] += stats[1]

    def bin_weight(self, bins: Floats, at: int) -> float:
        total = 0.0
        for slot in range(self.slots_end(0)):
            total += bins[at + slot]
        return total

    def add_bin(self, side: Side, vector: Floats, bins: Floats, at: int) -> Side:
        total, added, first = side[0], 0.0, unsigned(0)
        for output in range(self.n_outputs()):
            total = side[0]
            for slot in range(first, self.slots_end(output)):
                added += self.added_term(total, vector[slot], bins[at + slot])
                vector[slot] += bins[at + slot]
                total += bins[at + slot]
            first = self.slots_end(output)
        return total, side[1] + added / self.n_outputs()

    def lower_bound(
        self, left: Side, right: Side, vector: Floats, bins: Floats, at: int, best_cost: float
    ) -> float:
        return cut_cost(self, left, right)


class ManyOutputEntropy(Entropy, ManyOutputGini):  # type: ignore[misc]
    chance_gain = Criterion.chance_gain


class TwoClassGini(Criterion):
    """Two classes: a side is the weight of each, and so is a bin."""

    def init_node(self, rows: Array, weights: Floats) -> None:
        side = 0.0, 0.0
        for pos in range(len(rows)):
            self.slots[pos] = self.targets[rows[pos], 0]
            side = self.add_row(side, self.totals, pos, weights[pos])
        node = self.node[0]
        node.weight = self.weight(side)
        node.cost = node.uncut_cost = side_cost(self, side)
        self.totals[0] = side[1] / node.weight

    def add_row(self, side: Side, vector: Floats, pos: int, weight: float) -> Side:
        second = weight * self.slots[pos]
        return side[0] + (weight - second), side[1] + second

    def weight(self, side: Side) -> float:
        return side[0] + side[1]

    def scaled_cost(self, side: Side) -> float:
        return 2 * side[0] * side[1]

    def prediction(self, side: Side, vector: Floats) -> float:
        return side[1] / self.weight(side)

    def width(self) -> int:
        return 2

    def bin_weight(self, bins: Floats, at: int) -> float:
        return float(bins[at] + bins[at + unsigned(1)])

    def coordinate(self, bins: Floats, at: int, dimension: int) -> float:
        return float(bins[at + unsigned(1)])

    def supports_bins(self) -> bool:
        return True

    def add_bin(self, side: Side, vector: Floats, bins: Floats, at: int) -> Side:
        return side[0] + bins[at], side[1] + bins[at + unsigned(1)]

    def lower_bound(
        self, left: Side, right: Side, vector: Floats, bins: Floats, at: int, best_cost: float
    ) -> float:
        # Cost is concave in the class weights, so it is least where the bin splits by class.
        first, second = bins[at], bins[at + unsigned(1)]
        left1, right1 = (left[0] + first, left[1]), (right[0], right[1] + second)
        left2, right2 = (left[0], left[1] + second), (right[0] + first, right[1])
        if may_reach(self, left1, right1, best_cost) | may_reach(self, left2, right2, best_cost):
            return min(cut_cost(self, left1, right1), cut_cost(self, left2, right2))
        return np.inf


class TwoClassEntropy(TwoClassGini):
    def scaled_cost(self, side: Side) -> float:
        return added_entropy(self.extra, side[0], 0.0, side[1]) * self.weight(side)
