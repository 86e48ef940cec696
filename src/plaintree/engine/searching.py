"""Find the best cut of one column in one node.

Rows go into buckets, whose boundaries are scored. A bucket is opened, and its rows scored one by
one, only if a cut inside it could match the best so far. So the search is exact.
"""

import numpy as np

from plaintree.arrays import Floats
from plaintree.engine import levels as by_level
from plaintree.engine.chance import scramble
from plaintree.engine.criteria.contract import Criterion
from plaintree.engine.lining_up import (
    bucket_shift,
    line_up_buckets,
    line_up_rows,
    open_buckets,
    rotate_missing,
    tally,
)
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

_FEW_ROWS = 24


@inlined
def search_ordered(
    criterion: Criterion,
    weights: Floats,
    work: Workspace,
    column: int,
    low: int,
    high: int,
    gaps: bool,
) -> None:
    """`work.keys` run from `low` to `high`, with MISSING among them if there are `gaps`."""
    search, count, span = work.search[0], len(weights), high - low
    length, shift, missing_bucket = count, 0, 0
    if criterion.adds_buckets() and (
        count > _FEW_ROWS or (span + 2) * criterion.width() <= 2 * count
    ):
        shift = bucket_shift(count, span, criterion.width())
        missing_bucket = (span >> shift) + 1
        tally(criterion, weights, work, low, shift, missing_bucket)
        length = line_up_buckets(criterion, work, low, shift, missing_bucket)
    else:
        line_up_rows(work, count)
    coarse, missing_left = shift > 0, False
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
        ceiling, promising = min(ceiling, 1e308), False
        for bucket in range(missing_bucket):
            promising |= work.floors[bucket] <= ceiling
        if not promising:
            break
        floors, keys, coarse = work.floors[: missing_bucket + 1], work.keys[:count], False
        length = open_buckets(
            keys, work.line, length, floors, ceiling, low, shift, work.spare, work.digit_starts
        )
    if search.column == column:
        search.met_missing = gaps


@step
def search_levels(
    criterion: Criterion,
    weights: Floats,
    work: Workspace,
    column: int,
    low: int,
    high: int,
    discount: bool,
    seed: int,
) -> None:
    """With `discount`, the gain that chance would give does not count. A `seed` other than 0 deals
    the levels to the two sides at random.
    """
    search, count, keys, line = work.search[0], len(weights), work.keys, work.line
    scattered = high - low > 2 * count + 16
    missing_bucket = n_levels = high - low + 1
    if scattered:
        line_up_rows(work, count)
        low, missing_bucket = 0, by_level.renumber_levels(keys[:count], line, work.levels)
    tally(criterion, weights, work, low, 0, missing_bucket)
    n_levels = line_up_buckets(criterion, work, low, 0, missing_bucket)
    for level in range(0 if scattered else n_levels):
        work.levels[level] = line[level]
    levels = work.levels[:n_levels]

    to_beat, rival = search.cost, search.column
    handicap = by_level.chance_gain(criterion, weights, n_levels) if discount and not seed else 0.0
    search.cost, search.blocked = to_beat - handicap, False
    can_try_all = criterion.adds_buckets() and n_levels <= MOST_LEVELS_TRIED_IN_FULL and not seed
    must_try_all = can_try_all and criterion.dimensions() > 1 and n_levels > 2
    if not must_try_all:
        if n_levels > 2 and not seed:
            direction = work.vectors[0, : criterion.dimensions()]
            by_level.score_levels(criterion, work.buckets, levels, direction, work.after)
            node = criterion.node[0]
            least_span = 1e-3 * np.sqrt(node.cost / node.weight)
            by_level.order_levels(
                levels, work.after, least_span, line, work.spare, work.digit_starts
            )
        n_left = _deal_at_random(work, n_levels, seed) if seed else 0
        for place in range(n_levels):
            key = n_left - (place < n_left) if seed else place
            line[place] = entry(key, BUCKET | signed(index_of(levels[place])))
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
