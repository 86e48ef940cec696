"""Decide which child a value goes to: the compiled counterpart of `conditions.Split`."""

from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.jit import inlined, kernel, signed, unsigned
from plaintree.jit.intrinsics import opaque
from plaintree.model.nodes import BY_LEVELS, LEVELS_LEFT, MISSING_LEFT

NUMBERS, NUMBERS_OR_MISSING, ANYTHING = range(3)  # anything includes splits on levels


@inlined
def is_listed(levels: Array, start: int, level: float) -> bool:
    """Binary search for `level` in the list at `levels[start]`: a count, then sorted levels."""
    low, count = unsigned(start + 1), unsigned(levels[start])
    if count == 0:
        return False
    while count > 1:
        half = count >> unsigned(1)
        low += half * unsigned(levels[low + half] <= level)
        count -= half
    return bool(levels[low] == level)


@kernel
def fill_masks(levels: Array, masks: Array) -> None:
    """Build a bitset beside each list of levels, for constant-time lookup.

    `levels` (uint32) holds lists end to end, each a count and then its levels. `masks` (uint64,
    zeros, the same length) gives a list of n levels n + 1 words of 64 bits. Levels beyond those are
    left to `is_listed`.
    """
    start = 0
    while start < len(levels):
        count = signed(levels[start])
        for level in levels[start + 1 : start + 1 + count]:
            if level >> 6 <= count:
                masks[start + (level >> 6)] |= unsigned(1) << unsigned(level & 63)
        start += 1 + count


@inlined
def _index_if(condition: bool, value: float) -> int:
    """`int(value) if condition else 0`, without a branch, and without converting a NaN."""
    bits = np.float64(value).view(np.int64) & -opaque(condition)
    return signed(np.int64(bits).view(np.float64))


@inlined
def is_left(node: Any, levels: Array, masks: Array | None, value: float, expects: int) -> bool:
    """Whether `value` goes to the left child of a NODE record. False at a leaf.

    It uses `&` and `|`, since `and` and `or` would compile to unpredictable branches. The narrower
    `expects` is, the faster.
    """
    left, is_missing = value <= node.threshold, value != value
    if expects == ANYTHING:
        by_levels = node.split & BY_LEVELS != 0
        has_level = by_levels & (not is_missing)
        start, level = _index_if(by_levels, node.threshold), _index_if(has_level, value)
        word = unsigned(level) >> unsigned(6)  # a level is bit `level & 63` of this word
        if masks is None:
            listed = by_levels and is_listed(levels, start, level)
        elif word <= levels[unsigned(start)]:
            listed = masks[unsigned(start) + word] >> unsigned(level & 63) & 1 != 0
        else:
            listed = is_listed(levels, start, level)
        left = left & (not by_levels) | has_level & (listed == (node.split & LEVELS_LEFT != 0))
    return bool(left | (expects != NUMBERS) & is_missing & (node.split & MISSING_LEFT != 0))


@inlined
def stride(node: Any, left: bool) -> int:
    """How far a NODE record's child is: 1 on the left, and `skip` on the right. A leaf's is 0."""
    return 1 + (signed(node.skip) - 1 & opaque(left - 1))


@inlined
def goes_left(node: Any, levels: Array, value: float) -> bool:
    """`is_left` for any value, without the bitsets."""
    return is_left(node, levels, None, value, ANYTHING)
