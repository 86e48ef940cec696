"""Put a node's rows in a column's order: one by one if they are few, or else in buckets."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.contract import Criterion
from plaintree.engine.ranks import MISSING, Ranks
from plaintree.engine.sorting import sort
from plaintree.engine.workspace import (
    BUCKET,
    COPIES,
    MOST_BUCKETS,
    MOST_CELLS_COPIED,
    Workspace,
    entry,
    index_of,
    key_of,
)
from plaintree.jit import inlined, signed, step, unsigned

_FEW_ROWS = 24


class Line(NamedTuple):
    """How `work.line` is laid out: `bucket_of` takes the last three."""

    length: int
    low: int
    shift: int
    missing_bucket: int


@inlined
def key_range(keys: Array, count: int) -> tuple[int, int, bool]:
    """The lowest and highest keys that are not MISSING (-1 if none is), and whether any is."""
    low, high, highest = np.uint32(MISSING), np.int32(-1), np.uint32(0)
    for place in range(count):
        low, highest = min(low, keys[place]), max(highest, keys[place])
        high = max(high, np.int32(keys[place]))
    return signed(low), signed(high), bool(highest == MISSING)


@inlined
def _bucket_shift(count: int, span: int, width: int) -> int:
    """How many low bits of a key to drop. Buckets are fewer than rows, and fit in the cache."""
    fit = min(max(256, 2 * MOST_BUCKETS // width), MOST_BUCKETS)
    most = min(count // 3, signed(6 * np.sqrt(count)), fit)
    if span < min(max(2 * most, count // (2 * width)), fit):  # a bucket a key needs no opening
        return 0
    shift = 0
    while span >> shift >= most:
        shift += 1
    return shift


@inlined
def bucket_of(key: int, low: int, shift: int, missing_bucket: int) -> int:
    return min((unsigned(key) - unsigned(low)) >> unsigned(shift), unsigned(missing_bucket))


@inlined
def line_up_rows(work: Workspace, count: int) -> None:
    for place in range(count):
        work.spare[place] = entry(work.keys[place], place)
    sort(work.spare, count, 32, work.line, work.digit_starts)


@inlined
def _tally(
    criterion: Criterion,
    weights: Floats,
    buckets: Floats,
    keys: Array,
    rows: Array | None,
    low: int,
    shift: int,
    missing_bucket: int,
) -> None:
    """Add each row to the bucket of its key. `keys` are by place, or by row if `rows` are given."""
    width = unsigned(criterion.width())
    size = unsigned(missing_bucket + 1) * width
    # Rows take turns among copies of the buckets, or each would wait for the last one's sum.
    copies = unsigned(COPIES if 4 * size < len(weights) and size <= MOST_CELLS_COPIED else 1)
    for cell in range(size * copies):
        buckets[cell] = 0.0
    for place in range(unsigned(len(weights))):
        key = keys[place if rows is None else rows[place]]
        at = bucket_of(key, low, shift, missing_bucket) * width
        criterion.tally(buckets, at + (place & copies - unsigned(1)) * size, place, weights[place])
    for copy in range(unsigned(1), copies):
        for cell in range(size):
            buckets[cell] += buckets[copy * size + cell]


@step
def _count_rows(keys: Array, low: int, shift: int, bucket_rows: Array) -> None:
    for bucket in range(len(bucket_rows)):
        bucket_rows[bucket] = 0
    for place in range(len(keys)):
        bucket_rows[bucket_of(keys[place], low, shift, len(bucket_rows) - 1)] += 1


@inlined
def line_up_buckets(
    criterion: Criterion, work: Workspace, low: int, shift: int, missing_bucket: int
) -> int:
    """Line up the buckets that hold rows, each keyed by the highest key that it could hold."""
    length = unsigned(0)
    for bucket in range(missing_bucket + 1):
        key = low + ((bucket + 1) << shift) - 1 if bucket < missing_bucket else MISSING
        work.line[length], work.floors[bucket] = entry(key, BUCKET | bucket), np.inf
        length += unsigned(
            criterion.bucket_weight(work.buckets, unsigned(bucket * criterion.width())) > 0
        )
    return signed(length)


@step
def _renumber_levels(keys: Array, line: Array, levels: Array) -> int:
    """Given the rows in `line`, key them by 0, 1, ... and list their levels. How many there are."""
    count, previous = 0, -1
    for place in range(len(keys)):
        level = signed(key_of(line[place]))
        count += level != previous
        levels[count - 1], previous = entry(level, BUCKET | count - 1), level
        keys[index_of(line[place])] = count - 1
    return count


@inlined
def needs_no_keys(criterion: Criterion, work: Workspace, top: int, count: int) -> bool:
    """Whether a column has so few ranks that rows can go straight to a bucket for each."""
    plain = criterion.adds_buckets() and work.search[0].min_rows == 1
    return bool(plain and top < 2**8 and (top + 2) * max(criterion.width(), 3) <= count)


@inlined
def line_up(
    criterion: Criterion,
    ranks: Ranks,
    column: int,
    rows: Array,
    weights: Floats,
    work: Workspace,
    low: int,
    high: int,
    keyless: bool,
) -> Line:
    """Fill `work.line`, from `work.keys` between `low` and `high` unless it is `keyless`.

    A category's line is a bucket for each level.
    """
    facts, count, keys, span = ranks.facts[column], len(rows), work.keys, high - low
    few = count <= _FEW_ROWS and (span + 2) * criterion.width() > 2 * count
    by_row = span > 2 * count + 16 if facts.categorical else few or not criterion.adds_buckets()
    shift, missing_bucket = 0, span + 1
    if keyless:
        stored, first = ranks.narrow[column], signed(facts.has_missing)
        _tally(criterion, weights, work.buckets, stored, rows, first, 0, missing_bucket)
    else:
        if by_row:
            line_up_rows(work, count)
            if not facts.categorical:
                return Line(count, low, 0, 0)
            low, missing_bucket = 0, _renumber_levels(keys[:count], work.line, work.levels)
        elif not facts.categorical:
            shift = _bucket_shift(count, span, criterion.width())
            missing_bucket = (span >> shift) + 1
        _tally(criterion, weights, work.buckets, keys, None, low, shift, missing_bucket)
        if work.search[0].min_rows > 1:
            _count_rows(keys[:count], low, shift, work.bucket_rows[: missing_bucket + 1])
    length = line_up_buckets(criterion, work, low, shift, missing_bucket)
    for level in range(length if by_row and not keyless else 0):
        work.line[level] = work.levels[level]
    return Line(length, low, shift, missing_bucket)


@step
def open_buckets(
    keys: Array,
    line: Array,
    length: int,
    floors: Floats,
    ceiling: float,
    low: int,
    shift: int,
    spare: Array,
    digit_starts: Array,
) -> int:
    """Replace each bucket whose floor is within `ceiling` by its rows. The line's new length."""
    missing_bucket, opened = len(floors) - 1, unsigned(0)
    unsorted, rows = spare[: len(spare) // 2], spare[len(spare) // 2 :]
    first, last = 0, missing_bucket - 1
    while floors[first] > ceiling:
        first += 1
    while floors[last] > ceiling:
        last -= 1
    floors[missing_bucket] = np.nan  # never within a ceiling
    lowest, span = unsigned(low + (first << shift)), unsigned((last + 1 - first) << shift)
    if 16 * (last + 1 - first) < missing_bucket:  # few enough for a branch to be predicted
        for place in range(len(keys)):
            if unsigned(keys[place]) - lowest < span:
                unsorted[opened] = entry(keys[place], place)
                opened += unsigned(
                    floors[bucket_of(keys[place], low, shift, missing_bucket)] <= ceiling
                )
    else:
        for place in range(len(keys)):
            unsorted[opened] = entry(keys[place], place)
            opened += unsigned(
                floors[bucket_of(keys[place], low, shift, missing_bucket)] <= ceiling
            )
    sort(unsorted, signed(opened), 32, rows, digit_starts)
    for place in range(length):
        unsorted[place] = line[place]
    merged = row = unsigned(0)
    for place in range(length):
        bucket = unsorted[place]
        line[merged] = bucket
        merged += unsigned(
            not floors[bucket_of(key_of(bucket), low, shift, missing_bucket)] <= ceiling
        )
        while row < opened and key_of(rows[row]) <= key_of(bucket):
            line[merged] = rows[row]
            merged, row = merged + unsigned(1), row + unsigned(1)
    return signed(merged)


@step
def rotate_missing(line: Array, length: int, spare: Array) -> None:
    """Move the missing entries from the end of the line to its start, or back."""
    at_start = key_of(line[0]) == MISSING
    turn = 0
    while (key_of(line[turn]) == MISSING) == at_start:
        spare[turn] = line[turn]
        turn += 1
    for place in range(length):
        line[place] = line[place + turn] if place + turn < length else spare[place + turn - length]
