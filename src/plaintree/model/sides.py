"""Which side of a node a value goes to: the compiled reading of `conditions.Split`."""

from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.jit import inlined, signed, unsigned
from plaintree.model.nodes import BY_LEVELS, LEVELS_LEFT, MISSING_LEFT

_INFINITY, _MAGNITUDE = 0x7FF << 52, 2**63 - 1  # among a float's bits


@inlined
def is_listed(levels: Array, start: int, level: float) -> bool:
    low, count = unsigned(start + 1), unsigned(levels[start])
    if count == 0:
        return False
    while count > 1:
        half = count >> unsigned(1)
        low += half * unsigned(levels[low + half] <= level)
        count -= half
    return bool(levels[low] == level)


def level_masks(levels: Array) -> Array:
    """At the start of each counted list, a bit for each of its levels below 64. Never empty."""
    padded = np.append(levels, 0).astype(np.uint64)
    running = np.cumsum((padded < 64) * (np.uint64(1) << padded % 64))
    ends = running.take(np.arange(len(padded)) + padded.astype(np.intp), mode="clip")
    return np.asarray(ends - running)


@inlined
def _bits(value: float) -> int:
    return signed(np.float64(value).view(np.int64))


@inlined
def _index_or_zero(value: float, keep: int) -> int:
    return signed(np.int64(_bits(value) & keep).view(np.float64))


@inlined
def right_mask(node: Any, levels: Array, masks: Array | None, value: float, plain: bool) -> int:
    """-1 to go right, as at a leaf, or 0. `plain` promises no missing value and no category.

    It is made of bit masks, since the compiler would turn each comparison into a branch.
    """
    gap = _bits(node.threshold + 0.0 - value)  # adding 0 turns -0 to 0
    right = gap >> 63
    if plain:
        return right
    question = signed(node.question)
    missing, by_levels = _INFINITY - (gap & _MAGNITUDE) >> 63, -(question // BY_LEVELS & 1)
    start, level = (
        _index_or_zero(node.threshold, by_levels),
        _index_or_zero(value, by_levels & ~missing),
    )
    if masks is None:
        listed = signed(by_levels != 0 and is_listed(levels, start, level))
    elif unsigned(level) < 64:
        listed = signed(masks[unsigned(start)] >> unsigned(level)) & 1
    else:
        listed = signed(is_listed(levels, start, level))
    right = right & ~by_levels | by_levels & -(listed ^ question // LEVELS_LEFT & 1)
    return right & ~missing | missing & (question & MISSING_LEFT) - 1


@inlined
def goes_left(node: Any, levels: Array, value: float) -> bool:
    """False at a leaf."""
    return right_mask(node, levels, None, value, False) == 0
