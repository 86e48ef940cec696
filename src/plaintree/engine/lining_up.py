"""Put a node's rows in a column's order: one by one if they are few, or else in buckets."""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.contract import Criterion
from plaintree.engine.ranks import MISSING
from plaintree.engine.sorting import sort
from plaintree.engine.workspace import BUCKET, MOST_BUCKETS, Workspace, entry, key_of
from plaintree.jit import inlined, signed, step, unsigned


@inlined
def key_range(keys: Array, count: int) -> tuple[int, int, bool]:
    """The lowest and highest keys that are not MISSING (-1 if none is), and whether any is."""
    low, high, highest = np.uint32(MISSING), np.int32(-1), np.uint32(0)
    for place in range(count):
        low, highest = min(low, keys[place]), max(highest, keys[place])
        high = max(high, np.int32(keys[place]))
    return signed(low), signed(high), bool(highest == MISSING)


@inlined
def bucket_shift(count: int, span: int, width: int) -> int:
    """How many low bits of a key to drop. Buckets are fewer than rows, and fit in the cache."""
    most = min(
        count // 3, signed(6 * np.sqrt(count)), max(256, 2 * MOST_BUCKETS // width), MOST_BUCKETS
    )
    if span < min(max(2 * most, count // width), 256):  # a bucket for each key needs no refining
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
def tally(
    criterion: Criterion,
    weights: Floats,
    work: Workspace,
    low: int,
    shift: int,
    missing_bucket: int,
) -> None:
    """Add each row to the bucket of its key."""
    keys, buckets, width = work.keys, work.buckets, unsigned(criterion.width())
    for cell in range(unsigned(missing_bucket + 1) * width):
        buckets[cell] = 0.0
    for place in range(len(weights)):
        at = bucket_of(keys[place], low, shift, missing_bucket) * width
        criterion.tally(buckets, at, place, weights[place])
    if work.search[0].min_rows > 1:
        _count_rows(keys[: len(weights)], low, shift, work.bucket_rows[: missing_bucket + 1])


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
