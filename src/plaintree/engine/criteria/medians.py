"""Absolute error, whose prediction is a weighted median, in log n time for each row."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.contract import Side
from plaintree.engine.criteria.means import ManyOutputSquaredError
from plaintree.engine.sorting import DIGIT_BITS, sort
from plaintree.jit import inlined, signed, unsigned

_HALF = 0.5 * (1 - 1e-12)  # a running weight that should be half may round to just under


class SortedTargets(NamedTuple):
    """The targets' ranks in the table, and room to sort a node's."""

    ranks: Array
    deviations: Floats  # by output: from the node's median, rising
    packed: Array
    starts: Array

    @staticmethod
    def of(target_ranks: Array, capacity: int) -> "SortedTargets":
        deviations = np.empty((target_ranks.shape[1], capacity))
        packed, starts = np.empty((2, capacity), np.uint64), np.empty(2**DIGIT_BITS, np.uint32)
        return SortedTargets(target_ranks, deviations, packed, starts)


@inlined
def _climb(sums: Floats, n_rows: int, wanted: float) -> tuple[int, float, float]:
    """The first rank at which the running weight reaches `wanted`, and the sums before it."""
    rank, stride, weight, deviation = 0, 1, 0.0, 0.0
    while 2 * stride <= n_rows:
        stride *= 2
    while stride:
        cell = unsigned(2 * (min(rank + stride, n_rows) - 1))
        below = (rank + stride < n_rows) & (weight + sums[cell] < wanted)
        rank += stride * below
        weight += sums[cell] * below
        deviation += sums[cell + unsigned(1)] * below
        stride >>= 1
    return rank, weight, deviation


class AbsoluteError(ManyOutputSquaredError):
    """A side is its weight and its mass. For each output the vector has a Fenwick tree of weights
    and deviations by rank in the node, and then their sum. Levels are ordered by mean deviation.
    """

    def survey(self, rows: Array, weights: Floats) -> None:
        node, room, outputs, count = self.node[0], self.extra, self.n_outputs(), len(rows)
        total = cost = 0.0
        for place in range(count):
            total += weights[place]
        for output in range(outputs):
            packed, ordered, targets = room.packed[0], room.packed[1], room.deviations[output]
            for place in range(count):
                packed[place] = room.ranks[rows[place], output] << unsigned(32) | unsigned(place)
            sort(packed, count, 32, ordered, room.starts)
            running, low, high = 0.0, np.nan, np.nan
            for rank in range(count):
                place = signed(ordered[rank] & unsigned(0xFFFFFFFF))
                self.slots[place * outputs + output] = rank
                targets[rank] = self.targets[rows[place], output]
                low = targets[rank] if running < _HALF * total else low
                high = targets[rank] if running <= (1 - _HALF) * total else high
                running += weights[place]
            median = self.totals[output] = low / 2 + high / 2
            for place in range(count):
                rank = self.slots[place * outputs + output]
                targets[rank] -= median
                self.amounts[place * outputs + output] = weights[place] * targets[rank]
                cost += weights[place] * abs(targets[rank])
        node.weight = total
        node.cost = node.uncut_cost = cost / outputs

    def answer(self, output: int) -> float:
        return float(self.totals[output])

    def own_cost(self, place: int, weight: float) -> float:
        return 0.0

    def clear(self, vector: Floats) -> None:
        for cell in range(self.n_outputs() * (2 * self.node[0].n_rows + 1)):
            vector[cell] = 0.0

    def add_row(self, side: Side, vector: Floats, place: int, weight: float) -> Side:
        total, cost = side[0] + weight, 0.0
        outputs, n_rows = self.n_outputs(), self.node[0].n_rows
        for output in range(outputs):
            sums = vector[output * (2 * n_rows + 1) :]
            amount = self.amounts[place * outputs + output]
            rank = signed(self.slots[place * outputs + output])
            while rank < n_rows:
                sums[unsigned(2 * rank)] += weight
                sums[unsigned(2 * rank + 1)] += amount
                rank |= rank + 1
            sums[2 * n_rows] += amount
            rank, weight_below, sum_below = _climb(sums, n_rows, _HALF * total)
            median = self.extra.deviations[output, rank]
            cost += median * (2 * weight_below - total) + sums[2 * n_rows] - 2 * sum_below
        return total, cost * total / outputs

    def prediction(self, side: Side, vector: Floats) -> float:
        n_rows, deviations = self.node[0].n_rows, self.extra.deviations[0]
        low = _climb(vector, n_rows, _HALF * side[0])[0]
        high = _climb(vector, n_rows, (1 - _HALF) * side[0])[0]
        return float(self.totals[0] + deviations[low] / 2 + deviations[high] / 2)
