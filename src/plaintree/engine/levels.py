"""Split a category's levels, with "missing" as one more, into two sets.

Where one number describes a level (two classes, or regression), the best split is a cut in that
number's order. Otherwise every split is tried if the levels are few, and else they are ordered
along the direction in which they differ most.
"""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.chance import scramble
from plaintree.engine.criteria.contract import Criterion, may_reach, side_cost
from plaintree.engine.ranks import MISSING
from plaintree.engine.scanning import accept, is_allowed
from plaintree.engine.sorting import sort
from plaintree.engine.workspace import Workspace, index_of
from plaintree.jit import inlined, step, unsigned

_POWER_STEPS = 8
_LEVEL_BITS = 24


@inlined
def _project(
    criterion: Criterion, buckets: Floats, levels: Array, direction: Floats, out: Floats
) -> None:
    """Each level's weight and its mean along `direction`, less the node's."""
    total = along = 0.0
    for level in range(len(levels)):
        at = index_of(levels[level]) * unsigned(criterion.width())
        weight, summed = criterion.bucket_weight(buckets, at), 0.0
        for dimension in range(len(direction)):
            summed += direction[dimension] * criterion.coordinate(buckets, at, dimension)
        out[level, 0], out[level, 1] = weight, summed / weight
        total, along = total + weight, along + summed
    for level in range(len(levels)):
        out[level, 1] -= along / total


@step
def score_levels(
    criterion: Criterion, buckets: Floats, levels: Array, direction: Floats, scores: Floats
) -> None:
    """Put in `scores[:, 1]` each level's place along the levels' first principal component."""
    for dimension in range(len(direction)):
        direction[dimension] = (
            0.5 + (scramble(0, dimension) >> unsigned(40)) / 2**23 if dimension else -1.0
        )
    for steps_left in range(_POWER_STEPS if len(direction) > 1 else 0, -1, -1):
        _project(criterion, buckets, levels, direction, scores)
        if not steps_left:
            break
        largest = 1e-300
        for dimension in range(len(direction)):
            pull = 0.0
            for level in range(len(levels)):
                at = index_of(levels[level]) * unsigned(criterion.width())
                pull += scores[level, 1] * criterion.coordinate(buckets, at, dimension)
            direction[dimension], largest = pull, max(largest, abs(pull))
        noise = largest < 1e-12 * criterion.node[0].cost  # the levels are all alike
        for dimension in range(len(direction)):
            direction[dimension] = 0.0 if noise else direction[dimension] / largest


@step
def order_levels(
    levels: Array, scores: Floats, least_span: float, line: Array, spare: Array, digit_starts: Array
) -> None:
    """Reorder `levels` by score. Scores are rounded, so that equal ones keep the levels' order."""
    low, high = np.inf, -np.inf
    for level in range(len(levels)):
        low, high = min(low, scores[level, 1]), max(high, scores[level, 1])
    scale = (2.0**38 - 1) / max(high - low, least_span, 1e-290)
    for level in range(len(levels)):
        rounded = unsigned((scores[level, 1] - low) * scale + 0.382)
        line[level] = rounded << unsigned(_LEVEL_BITS) | unsigned(level)
    sort(line, len(levels), _LEVEL_BITS, spare, digit_starts)
    for place in range(len(levels)):
        line[place] = levels[spare[place] & unsigned(2**_LEVEL_BITS - 1)]
    for place in range(len(levels)):
        levels[place] = line[place]


@step
def move_to_front(levels: Array, subset: int, spare: Array) -> int:
    """Put first the levels whose bits are set in `subset`. How many they are."""
    front = back = 0
    for level in range(len(levels)):
        chosen = subset >> level & 1
        spare[back], levels[front] = levels[level], levels[level]
        front, back = front + chosen, back + 1 - chosen
    for place in range(back):
        levels[front + place] = spare[place]
    return front


@step
def try_every_subset(criterion: Criterion, work: Workspace, n_levels: int, column: int) -> bool:
    """Improve on `work.search` by any split of `work.levels`, and if so put its left side first."""
    search, sides, rows, everything = work.search[0], work.after, work.line, (1 << n_levels) - 1
    criterion.clear(work.vectors[0])
    sides[0, 0] = sides[0, 1] = rows[0] = size = 0
    for subset in range(1, everything):
        # It is an earlier subset and one more level. That one's vector is the latest of its size.
        level = 0
        while not subset >> level & 1:
            level += 1
        size += 1 - level
        smaller, bucket, vector = (
            subset & (subset - 1),
            index_of(work.levels[level]),
            work.vectors[size],
        )
        for slot in range(criterion.width()):
            vector[slot] = work.vectors[size - 1, slot]
        side = sides[smaller, 0], sides[smaller, 1]
        at = bucket * unsigned(criterion.width())
        sides[subset, 0], sides[subset, 1] = criterion.add_bucket(side, vector, work.buckets, at)
        rows[subset] = rows[smaller] + (
            work.bucket_rows[bucket] if search.min_rows > 1 else np.uint32(1)
        )
    best = 0
    for subset in range(1, everything, 2):
        rest = everything - subset
        left, right = (sides[subset, 0], sides[subset, 1]), (sides[rest, 0], sides[rest, 1])
        if may_reach(criterion, left, right, search.cost - search.tolerance):
            on_left = criterion.prediction(left, work.vector) if search.monotonic else 0.0
            on_right = criterion.prediction(right, work.vector) if search.monotonic else 0.0
            enough = min(rows[subset], rows[rest]) >= search.min_rows
            if enough and is_allowed(criterion, search, left, right, on_left, on_right):
                best = subset
                accept(criterion, search, column, 0, left, right)
    if best:
        search.cut = move_to_front(work.levels[:n_levels], best, work.line) - 1
    return best > 0


@inlined
def level_slot(key: int) -> int:
    """Where a level stands in `level_places`: missing comes first."""
    return (unsigned(key) + unsigned(1)) & unsigned(MISSING)


@inlined
def chance_gain(criterion: Criterion, weights: Floats, n_levels: int) -> float:
    """What the freedom to arrange this many levels gains on noise, beyond what two levels do."""
    node, squares = criterion.node[0], 0.0
    for place in range(len(weights) if n_levels > 2 else 0):
        squares += weights[place] * weights[place]
    one_level = node.cost * squares / (node.weight * node.weight)
    return float((n_levels - 2) * one_level / np.sqrt(max(1, criterion.dimensions() - 1)))


@step
def untrusted_weight(criterion: Criterion, buckets: Floats, levels: Array, vector: Floats) -> float:
    """The weight up to which a level's own rows say less about it than the other levels do.

    That is one row, and as many more as the variance within levels is times that between them.
    """
    node, noise_per_signal = criterion.node[0], 1.0
    if criterion.adds_buckets():
        between = node.uncut_cost
        for level in range(len(levels)):
            criterion.clear(vector)
            at = index_of(levels[level]) * unsigned(criterion.width())
            between -= side_cost(criterion, criterion.add_bucket((0.0, 0.0), vector, buckets, at))
        noise = (node.cost - between + node.cost / node.n_rows) / (node.n_rows - len(levels) + 1)
        signal = (between - (len(levels) - 1) * noise) / node.n_rows
        noise_per_signal = noise / max(signal, 1e-12 * noise)
    return float((1 + noise_per_signal) * node.weight / node.n_rows)


@inlined
def pool_levels(scores: Floats, untrusted: float) -> int:
    """Give the levels of at most this weight their joint score. How many groups that leaves."""
    weight = summed = 0.0
    n_trusted = 0
    for level in range(len(scores)):
        pooled = scores[level, 0] <= untrusted
        weight += pooled * scores[level, 0]
        summed += pooled * scores[level, 0] * scores[level, 1]
        n_trusted += not pooled
    for level in range(len(scores)):
        if scores[level, 0] <= untrusted:
            scores[level, 1] = summed / weight
    return n_trusted + (weight > 0)
