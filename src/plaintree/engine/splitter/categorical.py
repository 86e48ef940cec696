"""Split a categorical column's levels into two sets. Missing counts as one more level.

For two classes or regression, the best split is a cut in the order of the levels' mean targets.
Otherwise every subset is tried if the levels are few. If they are many, they are sorted along the
first principal component of their class proportions, which is a heuristic.
"""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.base import Criterion, may_reach, side_cost
from plaintree.engine.rng import splitmix64
from plaintree.engine.sorting import sort
from plaintree.engine.splitter.histogram import BinLayout, bin_of, sort_rows
from plaintree.engine.splitter.scanning import is_allowed, record_best, scan
from plaintree.engine.splitter.workspace import (
    BIN_FLAG,
    MOST_LEVELS_TRIED_IN_FULL,
    Workspace,
    entry,
    index_of,
    key_of,
)
from plaintree.jit import inlined, signed, uint32, unsigned

_POWER_STEPS = 8
_LEVEL_BITS = 24


@inlined
def find_categorical_split(
    criterion: Criterion,
    weights: Floats,
    work: Workspace,
    column: int,
    layout: BinLayout,
    column_levels: int,
    discount: bool,
    seed: int,
) -> None:
    """Update `work.search` and `work.chosen_levels` from the levels' bins in `work.entries`.

    With `discount`, the gain expected from noise is subtracted, and rare levels are pooled if the
    column has many. A nonzero `seed` assigns the levels to sides at random.
    """
    search, n_levels = work.search[0], layout.length
    levels = work.levels[:n_levels]
    for level in range(n_levels):
        levels[level] = work.entries[level]
    discount = discount and not seed
    pools = discount and column_levels > MOST_LEVELS_TRIED_IN_FULL
    are_few = 2 < n_levels <= MOST_LEVELS_TRIED_IN_FULL
    can_try_all = are_few and criterion.supports_bins() and not (seed or pools)
    must_try_all = can_try_all and criterion.dimensions() > 1
    n_groups, pool_weight = n_levels, 0.0
    if not (must_try_all or seed) and (n_levels > 2 or pools):
        n_groups, pool_weight = _order_levels(criterion, work, levels, pools)
        if n_groups == 1:
            return

    to_beat, rival = search.cost, search.column
    penalty = _chance_gain(criterion, weights, n_groups) if discount else 0.0
    search.cost = (min(to_beat, criterion.node[0].uncut_cost) if pools else to_beat) - penalty
    search.blocked = False
    if not must_try_all:
        length = _list_in_order(criterion, work, layout, len(weights), pool_weight, seed)
        scan(criterion, weights, work, length, column, False, False, False)
    if must_try_all or (can_try_all and search.blocked):
        _try_every_subset(criterion, work, n_levels, column)
    if search.column == rival:
        search.cost = to_beat
        return
    search.cost, search.n_levels = search.cost + penalty, n_levels
    for pos in range(n_levels):
        work.chosen_levels[pos] = key_of(levels[pos])


@inlined
def _list_in_order(
    criterion: Criterion,
    work: Workspace,
    layout: BinLayout,
    n_rows: int,
    pool_weight: float,
    seed: int,
) -> int:
    """List `work.levels` (or their rows) as entries keyed by position, and return the length."""
    n_levels, _, _, missing_bin = layout
    n_left, key, was_pooled = _assign_at_random(work, n_levels, seed) if seed else 0, 0, False
    for pos in range(n_levels - 1, -1, -1):
        bin_id = index_of(work.levels[pos])
        at = bin_id * unsigned(criterion.width())
        is_pooled = pool_weight > 0 and criterion.bin_weight(work.bins, at) <= pool_weight
        if not (is_pooled and was_pooled):  # no cut separates levels that share a key
            key = n_left - (pos < n_left) if seed else pos
        work.entries[pos], was_pooled = entry(key, BIN_FLAG | signed(bin_id)), is_pooled
    if criterion.supports_bins():
        return n_levels
    for pos in range(n_levels):
        bin_id = min(index_of(work.entries[pos]), unsigned(missing_bin))
        work.level_positions[bin_id] = key_of(work.entries[pos])
    for pos in range(n_rows):
        work.keys[pos] = work.level_positions[bin_of(work.keys[pos], layout)]
    sort_rows(work, n_rows)
    return n_rows


@inlined
def _assign_at_random(work: Workspace, n_levels: int, seed: int) -> int:
    """Move a random subset of levels, neither empty nor full, to the front. Returns its size."""
    levels, n_left = work.levels, 0
    for pos in range(n_levels):
        if splitmix64(seed, pos) & unsigned(1):
            levels[n_left], levels[pos] = levels[pos], levels[n_left]
            n_left += 1
    return min(max(n_left, 1), n_levels - 1)


@inlined
def _chance_gain(criterion: Criterion, weights: Floats, n_levels: int) -> float:
    """The gain expected on pure noise from this many levels, beyond that from two."""
    node, squares = criterion.node[0], 0.0
    for pos in range(len(weights) if n_levels > 2 else 0):
        squares += weights[pos] * weights[pos]
    one_level = node.cost * squares / (node.weight * node.weight)
    return float(one_level * criterion.chance_gain(n_levels))


@inlined
def _order_levels(
    criterion: Criterion, work: Workspace, levels: Array, pools: bool
) -> tuple[int, float]:
    """Sort `levels` by score. With `pools`, rare levels share one score and stay together.

    Returns the effective number of groups, and the weight up to which levels are pooled.
    """
    n_groups, pool_weight, node = len(levels), 0.0, criterion.node[0]
    direction = work.vectors[0, : criterion.dimensions()]
    _score_levels(criterion, work.bins, levels, direction, work.after)
    if pools:
        pool_weight = _pooling_weight(criterion, work.bins, levels, work.vector)
        n_groups = _pool_levels(work.after[: len(levels)], pool_weight)
        if n_groups == 1:
            return n_groups, pool_weight
        n_groups += signed(np.sqrt(2.0 * len(levels)))  # one standard deviation of the noise
    least_span = 1e-3 * np.sqrt(node.cost / node.weight)
    _sort_by_score(work, levels, least_span)
    return n_groups, pool_weight


@inlined
def _project(
    criterion: Criterion, bins: Floats, levels: Array, direction: Floats, out: Floats
) -> None:
    """Write to `out` (n_levels, 2) each level's weight and its centred mean along `direction`."""
    total = along = 0.0
    for level in range(len(levels)):
        at = index_of(levels[level]) * unsigned(criterion.width())
        weight, summed = criterion.bin_weight(bins, at), 0.0
        for dimension in range(len(direction)):
            summed += direction[dimension] * criterion.coordinate(bins, at, dimension)
        out[level, 0], out[level, 1] = weight, summed / weight
        total, along = total + weight, along + summed
    for level in range(len(levels)):
        out[level, 1] -= along / total


@inlined
def _score_levels(
    criterion: Criterion, bins: Floats, levels: Array, direction: Floats, scores: Floats
) -> None:
    """Project the levels on their first principal component, found by power iteration.

    `scores` is as `out` in `_project`.
    """
    for dimension in range(len(direction)):
        # A fixed, pseudo-random starting vector.
        direction[dimension] = (
            0.5 + (splitmix64(0, dimension) >> unsigned(40)) / 2**23 if dimension else -1.0
        )
    for steps_left in range(_POWER_STEPS if len(direction) > 1 else 0, -1, -1):
        _project(criterion, bins, levels, direction, scores)
        if not steps_left:
            break
        largest = 1e-300
        for dimension in range(len(direction)):
            component = 0.0
            for level in range(len(levels)):
                at = index_of(levels[level]) * unsigned(criterion.width())
                component += scores[level, 1] * criterion.coordinate(bins, at, dimension)
            direction[dimension], largest = component, max(largest, abs(component))
        noise = largest < 1e-12 * criterion.node[0].cost  # the levels are all alike
        for dimension in range(len(direction)):
            direction[dimension] = 0.0 if noise else direction[dimension] / largest


@inlined
def _sort_by_score(work: Workspace, levels: Array, least_span: float) -> None:
    """Sort `levels` by the scores in `work.after`, rounded so that near ties keep their order."""
    scores, entries, scratch = work.after, work.entries, work.scratch
    low, high = np.inf, -np.inf
    for level in range(len(levels)):
        low, high = min(low, scores[level, 1]), max(high, scores[level, 1])
    # Pack a 38-bit score above the level's index. The odd rounding offset keeps simple fractions
    # away from the rounding boundaries.
    scale = (2.0**38 - 1) / max(high - low, least_span, 1e-290)
    for level in range(len(levels)):
        rounded = unsigned((scores[level, 1] - low) * scale + 0.382)
        entries[level] = rounded << unsigned(_LEVEL_BITS) | unsigned(level)
    sort(entries, len(levels), _LEVEL_BITS, scratch, work.digit_starts)
    for pos in range(len(levels)):
        entries[pos] = levels[scratch[pos] & unsigned(2**_LEVEL_BITS - 1)]
    for pos in range(len(levels)):
        levels[pos] = entries[pos]


@inlined
def _pooling_weight(criterion: Criterion, bins: Floats, levels: Array, vector: Floats) -> float:
    """The weight up to which a level's own mean is less reliable than the pooled mean.

    As in empirical Bayes shrinkage, it is the ratio of the variance within levels to the variance
    between them. One is added, and the result is in units of the mean row weight.
    """
    node, noise_per_signal = criterion.node[0], 1.0
    if criterion.supports_bins():
        between = node.uncut_cost
        for level in range(len(levels)):
            criterion.clear(vector)
            at = index_of(levels[level]) * unsigned(criterion.width())
            between -= side_cost(criterion, criterion.add_bin((0.0, 0.0), vector, bins, at))
        noise = (node.cost - between + node.cost / node.n_rows) / (node.n_rows - len(levels) + 1)
        signal = (between - (len(levels) - 1) * noise) / node.n_rows
        noise_per_signal = noise / max(signal, 1e-12 * noise)
    return float((1 + noise_per_signal) * node.weight / node.n_rows)


@inlined
def _pool_levels(scores: Floats, pool_weight: float) -> int:
    """Give the levels of at most this weight their joint score. How many groups that leaves."""
    weight = summed = 0.0
    n_trusted = 0
    for level in range(len(scores)):
        pooled = scores[level, 0] <= pool_weight
        weight += pooled * scores[level, 0]
        summed += pooled * scores[level, 0] * scores[level, 1]
        n_trusted += not pooled
    for level in range(len(scores)):
        if scores[level, 0] <= pool_weight:
            scores[level, 1] = summed / weight
    return n_trusted + (weight > 0)


@inlined
def _try_every_subset(criterion: Criterion, work: Workspace, n_levels: int, column: int) -> None:
    """Try every split of `work.levels`. If one is the best so far, its left levels move first."""
    search, sides, rows, everything = work.search[0], work.after, work.entries, (1 << n_levels) - 1
    _sum_subsets(criterion, work, everything, sides, rows)
    best = 0
    # Odd masks keep the first level on the left, so that mirror images are not tried.
    for subset in range(1, everything, 2):
        rest = everything - subset
        left, right = (sides[subset, 0], sides[subset, 1]), (sides[rest, 0], sides[rest, 1])
        if may_reach(criterion, left, right, search.cost - search.tolerance):
            on_left = criterion.prediction(left, work.vector) if search.monotonic else 0.0
            on_right = criterion.prediction(right, work.vector) if search.monotonic else 0.0
            enough = min(rows[subset], rows[rest]) >= search.min_rows
            if enough and is_allowed(criterion, search, left, right, on_left, on_right):
                best = subset
                record_best(criterion, search, column, 0, left, right)
    if best:
        search.cut = _move_to_front(work.levels[:n_levels], best, work.entries) - 1


@inlined
def _sum_subsets(
    criterion: Criterion, work: Workspace, everything: int, sides: Array, rows: Array
) -> None:
    """Fill in each subset's `Side` and row count, indexed by the subset's bit mask."""
    counts_rows = work.search[0].min_rows > 1
    criterion.clear(work.vectors[0])
    sides[0, 0] = sides[0, 1] = rows[0] = size = 0
    for subset in range(1, everything):
        # Add the lowest set bit's level to the subset without it, `subset & (subset - 1)`, whose
        # vector is the latest of its size. Counting up clears `level` bits and sets one.
        level = 0
        while not subset >> level & 1:
            level += 1
        size += 1 - level
        smaller, bin_id = subset & (subset - 1), index_of(work.levels[level])
        vector = work.vectors[size]
        for slot in range(criterion.width()):
            vector[slot] = work.vectors[size - 1, slot]
        side, at = (sides[smaller, 0], sides[smaller, 1]), bin_id * unsigned(criterion.width())
        sides[subset, 0], sides[subset, 1] = criterion.add_bin(side, vector, work.bins, at)
        rows[subset] = rows[smaller] + (work.bin_rows[bin_id] if counts_rows else uint32(1))


@inlined
def _move_to_front(levels: Array, subset: int, scratch: Array) -> int:
    """Move to the front the levels whose bits are set in `subset`, and return their number."""
    front = back = 0
    for level in range(len(levels)):
        chosen = subset >> level & 1
        scratch[back], levels[front] = levels[level], levels[level]
        front, back = front + chosen, back + 1 - chosen
    for pos in range(back):
        levels[front + pos] = scratch[pos]
    return front
