"""Find the best cut of one numeric column exactly, by branch and bound over histogram bins.

The cuts at the bins' edges are scored first. A bin is *refined*, that is, replaced by its sorted
rows, only if its lower bound shows that a cut inside it could match the best cost so far.
"""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.base import Criterion
from plaintree.engine.ranking.ranks import MISSING
from plaintree.engine.sorting import FEW, sort
from plaintree.engine.splitter.histogram import BinLayout, bin_of, rotate_missing
from plaintree.engine.splitter.scanning import scan
from plaintree.engine.splitter.workspace import BIN_FLAG, Workspace, entry, index_of, key_of
from plaintree.jit import inlined, signed, unsigned


@inlined
def find_numeric_split(
    criterion: Criterion, weights: Floats, work: Workspace, column: int, layout: BinLayout
) -> None:
    """Update `work.search` from one column, trying missing values on the right and on the left."""
    search, length = work.search[0], layout.length
    has_missing = key_of(work.entries[unsigned(length - 1)]) == MISSING
    coarse, missing_left = layout.shift > 0, False
    while True:  # one call of `scan`, so that it is compiled once
        scan(criterion, weights, work, length, column, missing_left, True, coarse)
        if has_missing:
            rotate_missing(work.entries, length, work.scratch)
            missing_left = not missing_left
            if missing_left:
                continue
        if not coarse:
            break
        best_cost = search.cost + search.tolerance * (1 if search.column == column else -1)
        length, coarse = refine_bins(criterion, weights, work, layout, min(best_cost, 1e308)), False
        if not length:
            break
    if search.column == column:
        search.met_missing = has_missing


@inlined
def _pick_rows(
    keys: Array, layout: BinLayout, bounds: Floats, best_cost: float, picked: Array
) -> int:
    """List in `picked` the rows of the bins to be refined, and return their number."""
    first, last, count = 0, layout.missing_bin - 1, unsigned(0)
    while bounds[first] > best_cost:
        first += 1
    while bounds[last] > best_cost:
        last -= 1
    lowest = unsigned(layout.low + (first << layout.shift))
    span = unsigned((last + 1 - first) << layout.shift)
    rare = 16 * (last + 1 - first) < layout.missing_bin  # so a branch will be predicted
    for pos in range(len(keys)):
        # A key below `lowest` wraps around, so one unsigned comparison tests both ends.
        if not rare or unsigned(keys[pos]) - lowest < span:
            picked[count] = entry(keys[pos], pos)
            count += unsigned(bounds[bin_of(keys[pos], layout)] <= best_cost)
    return signed(count)


@inlined
def _bin_common_key(
    criterion: Criterion, weights: Floats, work: Workspace, count: int, bin_id: int
) -> int:
    """Replace the picked rows of one key by a bin, since most may share a value such as 0.

    The middle row's key is taken as the likely common one. Returns the number of entries left.
    """
    picked, at = work.scratch, unsigned(bin_id * criterion.width())
    common, kept = key_of(picked[count // 2]), unsigned(0)
    for slot in range(unsigned(criterion.width())):
        work.bins[at + slot] = 0.0
    for i in range(count):
        row, is_common = picked[i], key_of(picked[i]) == common
        if is_common:
            criterion.accumulate(work.bins, at, index_of(row), weights[index_of(row)])
        picked[kept] = row
        kept += unsigned(not is_common)
    picked[kept], work.bin_rows[bin_id] = entry(common, BIN_FLAG | bin_id), count - signed(kept)
    return signed(kept) + 1


@inlined
def _merge(work: Workspace, layout: BinLayout, width: int, best_cost: float, count: int) -> int:
    """Sort the picked entries, merge them with the unrefined bins, and return the new length.

    The cuts between unrefined bins have been scored already, so each run of them becomes one bin.
    """
    entries, scratch, bounds, bins = work.entries, work.scratch, work.lower_bounds, work.bins
    picked, rows = scratch[: len(scratch) // 2], scratch[len(scratch) // 2 :]
    sort(picked, count, 32, rows, work.digit_starts)
    for pos in range(layout.length):
        scratch[pos] = entries[pos]
    merged = row = previous = unsigned(0)
    in_run = False
    for pos in range(layout.length):
        item, bin_id = scratch[pos], index_of(scratch[pos])
        if bounds[bin_id] <= best_cost:
            in_run = False
            while row < count and key_of(rows[row]) <= key_of(item):
                entries[merged] = rows[row]
                merged, row = merged + unsigned(1), row + unsigned(1)
            continue
        if in_run and key_of(item) != MISSING:
            merged -= unsigned(1)
            work.bin_rows[bin_id] += work.bin_rows[previous]
            for slot in range(width):
                bins[bin_id * width + slot] += bins[previous * width + slot]
        entries[merged], merged = item, merged + unsigned(1)
        in_run, previous = True, bin_id
    return signed(merged)


@inlined
def refine_bins(
    criterion: Criterion, weights: Floats, work: Workspace, layout: BinLayout, best_cost: float
) -> int:
    """Refine each bin whose lower bound is at most `best_cost`.

    Returns the new number of entries, or 0 if no bin was refined.
    """
    bounds, promising = work.lower_bounds, False
    bounds[0] = np.inf  # it holds one key
    for bin_id in range(layout.missing_bin):
        promising |= bounds[bin_id] <= best_cost
    if not promising:
        return 0
    bounds[layout.missing_bin] = np.nan  # compares false, so it is never refined
    count = _pick_rows(work.keys[: len(weights)], layout, bounds, best_cost, work.scratch)
    if count > FEW and 4 * count > len(weights):
        count = _bin_common_key(criterion, weights, work, count, layout.missing_bin + 1)
    return _merge(work, layout, unsigned(criterion.width()), best_cost, count)
