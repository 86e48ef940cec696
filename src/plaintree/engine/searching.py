"""Find the best cut of one column in one node.

Rows go into buckets, whose boundaries are scored. A bucket is opened, and its rows scored one by
one, only if a cut inside it could match the best so far. So the search is exact.
"""

import numpy as np

from plaintree.arrays import Floats
from plaintree.engine import levels as by_level
from plaintree.engine.chance import scramble
from plaintree.engine.criteria.contract import Criterion
from plaintree.engine.lining_up import Line, line_up_rows, rotate_missing
from plaintree.engine.opening import open_buckets
from plaintree.engine.ranks import MISSING
from plaintree.engine.scanning import scan
from plaintree.engine.workspace import (
    BUCKET,
    MOST_LEVELS_TRIED_IN_FULL,
    Workspace,
    entry,
    index_of,
    key_of,
)
from plaintree.jit import inlined, signed, step, unsigned


@inlined
def search_ordered(
    criterion: Criterion, weights: Floats, work: Workspace, column: int, layout: Line
) -> None:
    search, length = work.search[0], layout.length
    gaps = key_of(work.line[unsigned(length - 1)]) == MISSING
    coarse, missing_left = layout.shift > 0, False
    while True:  # one call of `scan`, so that it is compiled once
        scan(criterion, weights, work, length, column, missing_left, True, coarse)
        if gaps:
            rotate_missing(work.line, length, work.spare)
            missing_left = not missing_left
            if missing_left:
                continue
        if not coarse:
            break
        ceiling = search.cost + (search.tolerance if search.column == column else -search.tolerance)
        length, coarse = open_buckets(criterion, weights, work, layout, min(ceiling, 1e308)), False
        if not length:
            break
    if search.column == column:
        search.met_missing = gaps


@step
def search_levels(
    criterion: Criterion,
    weights: Floats,
    work: Workspace,
    column: int,
    layout: Line,
    column_levels: int,
    discount: bool,
    seed: int,
) -> None:
    """With `discount`, the gain that chance would give does not count, and in a column of many
    levels the small ones stay together. A `seed` other than 0 deals the levels out at random.
    """
    search, count, keys, line = work.search[0], len(weights), work.keys, work.line
    n_levels, low, _, missing_bucket = layout
    for level in range(n_levels):
        work.levels[level] = line[level]
    levels = work.levels[:n_levels]

    can_try_all = criterion.adds_buckets() and n_levels <= MOST_LEVELS_TRIED_IN_FULL and not seed
    discount = discount and not seed
    pools = discount and column_levels > MOST_LEVELS_TRIED_IN_FULL
    can_try_all &= not pools
    must_try_all = can_try_all and criterion.dimensions() > 1 and n_levels > 2
    n_groups, untrusted = n_levels, 0.0
    if not (must_try_all or seed) and (n_levels > 2 or pools):
        direction = work.vectors[0, : criterion.dimensions()]
        by_level.score_levels(criterion, work.buckets, levels, direction, work.after)
        if pools:
            untrusted = by_level.untrusted_weight(criterion, work.buckets, levels, work.vector)
            n_groups = by_level.pool_levels(work.after[:n_levels], untrusted)
            if n_groups == 1:
                return
            n_groups += signed(np.sqrt(2.0 * n_levels))  # a standard deviation of chance's gain
        node = criterion.node[0]
        least_span = 1e-3 * np.sqrt(node.cost / node.weight)
        by_level.order_levels(levels, work.after, least_span, line, work.spare, work.digit_starts)

    to_beat, rival = search.cost, search.column
    handicap = by_level.chance_gain(criterion, weights, n_groups) if discount else 0.0
    search.cost = (min(to_beat, criterion.node[0].uncut_cost) if pools else to_beat) - handicap
    search.blocked = False
    if not must_try_all:
        n_left, key, was_pooled = _deal_at_random(work, n_levels, seed) if seed else 0, 0, False
        for place in range(n_levels - 1, -1, -1):
            bucket = index_of(levels[place])
            at = bucket * unsigned(criterion.width())
            is_pooled = pools and criterion.bucket_weight(work.buckets, at) <= untrusted
            if not (is_pooled and was_pooled):  # no cut parts levels that share a key
                key = n_left - (place < n_left) if seed else place
            line[place], was_pooled = entry(key, BUCKET | signed(bucket)), is_pooled
        length = n_levels
        if not criterion.adds_buckets():
            for place in range(n_levels):
                work.level_places[min(index_of(line[place]), unsigned(missing_bucket))] = key_of(
                    line[place]
                )
            for place in range(count):
                bucket = min(unsigned(keys[place]) - unsigned(low), unsigned(missing_bucket))
                keys[place] = work.level_places[bucket]
            line_up_rows(work, count)
            length = count
        scan(criterion, weights, work, length, column, False, False, False)
    if must_try_all or (can_try_all and search.blocked and n_levels > 2):
        by_level.try_every_subset(criterion, work, n_levels, column)
    if search.column == rival:
        search.cost = to_beat
        return
    search.cost, search.n_levels = search.cost + handicap, n_levels
    for place in range(n_levels):
        work.chosen_levels[place] = key_of(levels[place])


@inlined
def _deal_at_random(work: Workspace, n_levels: int, seed: int) -> int:
    """Put first some of the levels, each with even odds, but not all or none. How many."""
    levels, n_left = work.levels, 0
    for place in range(n_levels):
        if scramble(seed, place) & unsigned(1):
            levels[n_left], levels[place] = levels[place], levels[n_left]
            n_left += 1
    return min(max(n_left, 1), n_levels - 1)
