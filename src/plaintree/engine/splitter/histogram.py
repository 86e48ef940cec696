"""Build histograms, and list a node's rows in key order: as bins, or singly if they are few.

Bins are chosen for each node. A bin covers 2**shift consecutive keys, and a last one takes the
missing values.
"""

from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.base import Criterion
from plaintree.engine.ranking.ranks import MISSING, NARROW, Ranks
from plaintree.engine.sorting import sort
from plaintree.engine.splitter.workspace import (
    BIN_FLAG,
    MOST_BINS,
    Workspace,
    entry,
    index_of,
    key_of,
)
from plaintree.jit import inlined, int32, signed, step, uint32, unsigned

_FEW_ROWS = 10  # for each statistic of a bin, up to four


class BinLayout(NamedTuple):
    """The number of entries in `work.entries`, and how keys map to bins (see `bin_of`)."""

    length: int
    low: int
    shift: int
    missing_bin: int


@inlined
def key_range(keys: Array, count: int) -> tuple[int, int, bool]:
    """The lowest and highest keys that are not MISSING (-1 if none is), and whether any is."""
    # MISSING is the largest uint32 but -1 as an int32, so `low` and `high` both ignore it.
    low, high, highest = uint32(MISSING), int32(-1), uint32(0)
    for pos in range(count):
        low, highest = min(low, keys[pos]), max(highest, keys[pos])
        high = max(high, int32(keys[pos]))
    return signed(low), signed(high), bool(highest == MISSING)


@inlined
def _rows_to_spread(keys: Array, count: int, low: int) -> int:
    """The row count to size the histogram for: less if a sample is mostly missing or `low`."""
    n_apart = 0
    for i in range(16 if count > 1024 else 0):
        key = keys[i * (count // 16)]
        n_apart += (key == MISSING) | (key == low)
    return count // 16 if n_apart > 12 else count


@inlined
def _bin_shift(count: int, span: int, width: int) -> int:
    """How many low bits of a key to drop, so that bins are fewer than rows and fit the cache."""
    fit = min(max(256, 2 * MOST_BINS // width), MOST_BINS)
    balanced = signed(5 * np.sqrt(count / width) + 128 / width)  # scanning against refining
    most = min(count // min(width, 4) + 1, balanced + 1, fit)
    if span < min(max(2 * most, count // (2 * width)), fit):  # one bin per key needs no refining
        return 0
    shift = 0
    while span >> shift >= most:
        shift += 1
    return shift


@inlined
def bin_of(key: int, layout: BinLayout) -> int:
    """A key's bin. MISSING is the largest key, so `min` sends it to the missing values' bin."""
    offset = unsigned(key) - unsigned(layout.low)
    return min(offset >> unsigned(layout.shift), unsigned(layout.missing_bin))


@inlined
def sort_rows(work: Workspace, count: int) -> None:
    """Fill `work.entries` with the node's `count` rows, sorted by `work.keys`."""
    for pos in range(count):
        work.scratch[pos] = entry(work.keys[pos], pos)
    sort(work.scratch, count, 32, work.entries, work.digit_starts)


@inlined
def build_histogram(
    criterion: Criterion, weights: Floats, work: Workspace, layout: BinLayout, bins: Floats
) -> None:
    """Accumulate each row's statistics in the bin of its key in `work.keys`.

    weights: float64, by position in the node
    bins: float64, flat (n_bins * criterion.width()), the output
    """
    width, n_bins = unsigned(criterion.width()), unsigned(layout.missing_bin + 1)
    size, bin_ids = n_bins * width, work.bin_ids
    # With few bins, rows rotate among four copies of the histogram (by `pos & 3`), so that an
    # addition need not wait for the previous row's.
    copies = unsigned(4 if 4 * size < min(len(weights), MOST_BINS) else 1)
    # This is `bin_of` in a loop of its own, and in 32 bits, so that it vectorises.
    first_missing = uint32(layout.low + (layout.missing_bin << layout.shift))
    for pos in range(unsigned(len(weights))):
        offset = uint32(min(work.keys[pos], first_missing) - layout.low)
        copy = pos & copies - unsigned(1)
        bin_ids[pos] = (offset >> uint32(layout.shift & 31)) + copy * n_bins
    for cell in range(size * copies):
        bins[cell] = 0.0
    for pos in range(unsigned(len(weights))):
        criterion.accumulate(bins, bin_ids[pos] * width, pos, weights[pos])
    for copy in range(unsigned(1), copies):
        for cell in range(size):
            bins[cell] += bins[copy * size + cell]


@inlined
def _count_rows(keys: Array, layout: BinLayout, bin_rows: Array) -> None:
    for bin_id in range(layout.missing_bin + 1):
        bin_rows[bin_id] = 0
    for pos in range(len(keys)):
        bin_rows[bin_of(keys[pos], layout)] += 1


@inlined
def _list_bins(
    criterion: Criterion, work: Workspace, first: int, size: int, low: int, shift: int, missing: int
) -> int:
    """List the non-empty bins among `size` from `first`, then bin `missing` unless it is -1.

    A bin's key is the highest that it could hold. Returns the number of entries.
    """
    length, width = unsigned(0), unsigned(criterion.width())
    # Adding one packed entry to another steps both the key and the bin's number. Each is written,
    # but kept only if its bin is not empty, which avoids a branch.
    packed = entry(low + (1 << shift) - 1, BIN_FLAG | first)
    for bin_id in range(unsigned(first), unsigned(first + size)):
        work.entries[length] = packed
        length += unsigned(criterion.bin_weight(work.bins, bin_id * width) > 0)
        packed += entry(1 << shift, 1)
    work.entries[length] = entry(MISSING, BIN_FLAG | missing)
    has_missing = missing >= 0 and criterion.bin_weight(work.bins, unsigned(missing) * width) > 0
    return signed(length) + has_missing


@inlined
def _renumber_levels(keys: Array, entries: Array, levels: Array) -> int:
    """Given the sorted rows in `entries`, renumber their keys 0, 1, ... and list their `levels`.

    Returns the number of levels.
    """
    count, previous = 0, -1
    for pos in range(len(keys)):
        level = signed(key_of(entries[pos]))
        count += level != previous
        levels[count - 1], previous = entry(level, BIN_FLAG | count - 1), level
        keys[index_of(entries[pos])] = count - 1
    return count


@inlined
def build_histograms(
    criterion: Criterion,
    ranks: Ranks,
    size: int,
    allowed: bool,
    rows: Array,
    weights: Floats,
    work: Workspace,
) -> None:
    """Build, in one pass over the rows, the histograms of the batch's low-cardinality columns.

    Each rank gets its own bin. For each of the first `size` columns of `work.batch`,
    `work.first_bins` receives the number of its first bin, or -1 if it was left out.
    """
    plain = allowed and criterion.supports_bins() and work.search[0].min_rows == 1
    width, n_chosen, bin_id = criterion.width(), 0, len(work.lower_bounds)
    for i in range(size):
        work.first_bins[i], column = -1, work.batch[i]
        top = ranks.facts[unsigned(max(column, 0))].max_rank
        if plain and column >= 0 and top < NARROW and (top + 2) * max(width, 3) <= len(rows):
            work.first_bins[i], work.chosen[n_chosen] = bin_id, i
            n_chosen, bin_id = n_chosen + 1, bin_id + top + 1
    for cell in range(unsigned(len(work.lower_bounds) * width), unsigned(bin_id * width)):
        work.bins[cell] = 0.0
    for first in range(0, n_chosen, 4):
        _accumulate_columns(criterion, ranks, first, min(n_chosen - first, 4), rows, weights, work)


@inlined
def _ranks_and_bins(ranks: Ranks, work: Workspace, index: int, width: int) -> tuple[Array, Floats]:
    i = unsigned(work.chosen[unsigned(index)])
    return ranks.narrow[unsigned(work.batch[i])], work.bins[unsigned(work.first_bins[i]) * width :]


@step
def _accumulate_columns(
    criterion: Criterion,
    ranks: Ranks,
    first: int,
    count: int,
    rows: Array,
    weights: Floats,
    work: Workspace,
) -> None:
    """Add each row to the histograms of `count` chosen columns. The registers hold up to four."""
    width, last = unsigned(criterion.width()), first + count - 1
    a, bins_a = _ranks_and_bins(ranks, work, first, width)
    b, bins_b = _ranks_and_bins(ranks, work, min(first + 1, last), width)
    c, bins_c = _ranks_and_bins(ranks, work, min(first + 2, last), width)
    d, bins_d = _ranks_and_bins(ranks, work, last, width)
    for pos in range(unsigned(len(rows))):
        row, stats = rows[pos], criterion.row_stats(pos, weights[pos])
        criterion.add_stats(bins_a, a[row] * width, stats)
        if count > 1:
            criterion.add_stats(bins_b, b[row] * width, stats)
        if count > 2:
            criterion.add_stats(bins_c, c[row] * width, stats)
        if count > 3:
            criterion.add_stats(bins_d, d[row] * width, stats)


@inlined
def list_rank_bins(criterion: Criterion, work: Workspace, facts: Any, first: int) -> BinLayout:
    """List the bins that `build_histograms` filled for one column."""
    missing, lowest = first if facts.has_missing else -1, signed(facts.has_missing)
    length = _list_bins(criterion, work, first + lowest, facts.max_rank + 1 - lowest, 0, 0, missing)
    return BinLayout(length, 0, 0, 0)


@inlined
def bin_or_sort(
    criterion: Criterion, weights: Floats, work: Workspace, low: int, high: int, categorical: bool
) -> BinLayout:
    """Fill `work.entries` from `work.keys`, which span `low` to `high`. Each level gets a bin."""
    count, keys, span = len(weights), work.keys, high - low
    width = criterion.width()
    few = count <= _FEW_ROWS * min(width, 4) and (span + 2) * width > 2 * count
    by_row = span > 2 * count + 16 if categorical else few or not criterion.supports_bins()
    shift, missing_bin = 0, span + 1
    if by_row:
        sort_rows(work, count)
        if not categorical:
            return BinLayout(count, low, 0, 0)
        low, missing_bin = 0, _renumber_levels(keys[:count], work.entries, work.levels)
    elif not categorical:
        shift = _bin_shift(_rows_to_spread(keys, count, low), span, width)
        low -= (1 << shift) - 1  # the lowest key, often a very common 0, gets a bin to itself
        missing_bin = (high - low >> shift) + 1
    layout = BinLayout(0, low, shift, missing_bin)
    build_histogram(criterion, weights, work, layout, work.bins)
    if work.search[0].min_rows > 1:
        _count_rows(keys[:count], layout, work.bin_rows)
    for bin_id in range(missing_bin + 1 if shift else 0):
        work.lower_bounds[bin_id] = np.inf
    length = _list_bins(criterion, work, 0, missing_bin, low, shift, missing_bin)
    for level in range(length if by_row else 0):
        work.entries[level] = work.levels[level]
    return BinLayout(length, low, shift, missing_bin)


@inlined
def rotate_missing(entries: Array, length: int, scratch: Array) -> None:
    """Move the missing entries from the end of the list to its start, or back."""
    at_start = key_of(entries[0]) == MISSING
    i = 0
    while (key_of(entries[i]) == MISSING) == at_start:
        scratch[i] = entries[i]
        i += 1
    for pos in range(length):
        entries[pos] = entries[pos + i] if pos + i < length else scratch[pos + i - length]
