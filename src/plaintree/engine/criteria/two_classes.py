"""Two classes: a side is the weight of each, and so is a bucket."""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.contract import Criterion, Side, cut_cost, may_reach, side_cost
from plaintree.engine.criteria.many_classes import added_entropy
from plaintree.jit import unsigned


class TwoClassGini(Criterion):
    def survey(self, rows: Array, weights: Floats) -> None:
        side = 0.0, 0.0
        for place in range(len(rows)):
            self.slots[place] = self.targets[rows[place], 0]
            side = self.add_row(side, self.totals, place, weights[place])
        node = self.node[0]
        node.weight = self.weight(side)
        node.cost = node.uncut_cost = side_cost(self, side)
        self.totals[0] = side[1] / node.weight

    def add_row(self, side: Side, vector: Floats, place: int, weight: float) -> Side:
        second = weight * self.slots[place]
        return side[0] + (weight - second), side[1] + second

    def weight(self, side: Side) -> float:
        return side[0] + side[1]

    def mass(self, side: Side) -> float:
        return 2 * side[0] * side[1]

    def prediction(self, side: Side, vector: Floats) -> float:
        return side[1] / self.weight(side)

    def width(self) -> int:
        return 2

    def bucket_weight(self, buckets: Floats, at: int) -> float:
        return float(buckets[at] + buckets[at + unsigned(1)])

    def coordinate(self, buckets: Floats, at: int, dimension: int) -> float:
        return float(buckets[at + unsigned(1)])

    def adds_buckets(self) -> bool:
        return True

    def add_bucket(self, side: Side, vector: Floats, buckets: Floats, at: int) -> Side:
        return side[0] + buckets[at], side[1] + buckets[at + unsigned(1)]

    def floor(
        self, left: Side, right: Side, vector: Floats, buckets: Floats, at: int, ceiling: float
    ) -> float:
        # Cost is concave in the class weights, so it is least where the bucket parts by class.
        first, second = buckets[at], buckets[at + unsigned(1)]
        left_a, right_a = (left[0] + first, left[1]), (right[0], right[1] + second)
        left_b, right_b = (left[0], left[1] + second), (right[0] + first, right[1])
        if may_reach(self, left_a, right_a, ceiling) | may_reach(self, left_b, right_b, ceiling):
            return min(cut_cost(self, left_a, right_a), cut_cost(self, left_b, right_b))
        return np.inf


class TwoClassEntropy(TwoClassGini):
    def mass(self, side: Side) -> float:
        return added_entropy(self.extra, side[0], 0.0, side[1]) * self.weight(side)
