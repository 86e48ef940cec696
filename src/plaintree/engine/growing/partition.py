"""Apply a node's best split: record it, and partition the node's rows."""

from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.growing.records import NO_ROW
from plaintree.engine.ranking.ranks import MISSING
from plaintree.engine.sorting import sort
from plaintree.engine.splitter.workspace import TIE_TOLERANCE, Workspace, entry, key_of
from plaintree.jit import inlined, signed, uint32, unsigned
from plaintree.model.nodes import BY_LEVELS, LEVELS_LEFT, MISSING_LEFT


@inlined
def is_heavier(weight: float, other: float) -> bool:
    """Whether `weight` exceeds `other` by more than rounding error."""
    return weight > other * (1 + TIE_TOLERANCE)


@inlined
def record_numeric_split(search: Any, keys: Array, rows: Array, is_drawn: bool, grown: Any) -> int:
    """Record a random threshold, or else the two rows next to the cut. Returns the node's flags."""
    if is_drawn:
        grown.threshold = search.threshold
    else:
        # Pack each row under its distance from the cut, so that `min` finds the nearest. On the
        # wrong side the distance wraps to a huge one. Storing to uint32 keeps just the row.
        below = above = ~unsigned(0)
        for pos in range(len(rows)):
            below = min(below, entry(search.cut - keys[pos], rows[pos]))
            above = min(above, entry(keys[pos] - search.cut - 1, rows[pos]))
        only_missing_above = signed(key_of(above)) + search.cut + 1 >= MISSING
        grown.row_below, grown.row_above = below, unsigned(NO_ROW) if only_missing_above else above
    return choose_missing_side(search)


@inlined
def choose_missing_side(search: Any) -> int:
    """A numeric split's flags. If the node had no missing values, they go to the heavier side."""
    if not search.met_missing:
        search.missing_left = is_heavier(search.left_weight, search.right_weight)
    return int(MISSING_LEFT * search.missing_left)


@inlined
def _level_slot(key: int) -> int:
    """A level's index in `level_positions`. Adding 1 wraps MISSING to 0."""
    return (unsigned(key) + unsigned(1)) & unsigned(MISSING)


@inlined
def record_categorical_split(work: Workspace, count: int, listed: Array) -> tuple[int, int]:
    """Write the lighter side's levels to `listed` (uint32: their count, then the sorted levels).

    The node's `count` keys become 0 for left and 1 for right, ready for `partition`. Returns the
    node's flags and the length written.
    """
    search, levels = work.search[0], work.chosen_levels
    lowest = 0
    for pos in range(search.n_levels):
        lowest = pos if levels[pos] < levels[lowest] else lowest
    first_go_left = lowest <= search.cut  # the left side is the one with the first level
    weights = search.left_weight, search.right_weight
    heavier_left = is_heavier(weights[1 - first_go_left], weights[signed(first_go_left)])
    missing_left, n_listed = heavier_left, 0
    for pos in range(search.n_levels):
        left = (pos <= search.cut) == first_go_left
        work.level_positions[_level_slot(levels[pos])] = not left
        if levels[pos] == MISSING:
            missing_left = left
        elif left != heavier_left:
            work.scratch[n_listed] = levels[pos]
            n_listed += 1
    sort(work.scratch, n_listed, 0, work.entries, work.digit_starts)
    listed[0] = n_listed
    for pos in range(n_listed):
        listed[1 + pos] = work.entries[pos]
    for pos in range(count):
        work.keys[pos] = work.level_positions[_level_slot(work.keys[pos])]
    search.cut = 0
    flags = BY_LEVELS | LEVELS_LEFT * (not heavier_left) | MISSING_LEFT * missing_left
    return flags, 1 + n_listed


@inlined
def partition(work: Workspace, rows: Array, weights: Floats) -> int:
    """Stably move the left rows and their weights to the front, and return their number."""
    search, keys, scratch = work.search[0], work.keys, work.entries.view(np.float64)
    shift = uint32(search.missing_left)  # adding 1 wraps MISSING to 0, which goes left
    cut = uint32(search.cut + shift)
    n_left = n_right = unsigned(0)
    for pos in range(len(rows)):
        row, weight, left = rows[pos], weights[pos], uint32(keys[pos] + shift) <= cut
        # Write to both sides and advance only one, which avoids a branch.
        rows[n_left], weights[n_left] = row, weight
        keys[n_right], scratch[n_right] = row, weight
        n_left, n_right = n_left + unsigned(left), n_right + unsigned(not left)
    for back in range(n_right):
        rows[n_left + back], weights[n_left + back] = keys[back], scratch[back]
    return signed(n_left)
