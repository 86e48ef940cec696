"""Rank dense columns: by counting if they hold integers in a small range, or else by sorting."""

from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.ranking.ranks import Ranks, store_rank
from plaintree.jit import inlined, kernel, signed, step, unsigned
from plaintree.table.schema import MICROSECONDS_PER_DAY


@inlined
def _ordered_bits(value: float) -> int:
    """An integer that sorts as the float does: its magnitude's bits, negated if it is negative."""
    magnitude = np.float64(abs(value)).view(np.int64)
    return signed(-magnitude if value < 0 else magnitude)


@step
def _describe(values: Array, facts: Any) -> None:
    """Fill in a FACTS record's flags from one column's values."""
    missing = fractional = False
    for row in range(len(values)):
        missing |= values[row] != values[row]
        fractional |= np.floor(values[row]) < values[row]
    facts.has_missing, facts.whole = missing, not fractional
    for row in range(len(values) if facts.midnights else 0):
        if values[row] % MICROSECONDS_PER_DAY > 0:
            facts.midnights = False
            break


@kernel
def rank_by_counting(block: Array, first_column: int, ranks: Ranks, scratch: Array) -> None:
    """Describe each column, and rank those that hold integers in a range that fits `scratch`.

    block: float (n_block_columns, n_rows), the table's columns from `first_column` on
    ranks: its `facts` have each column's `low` and `high` on entry
    scratch: uint32, a slot for each row followed by a lookup table from value to rank
    """
    slots, lookup = scratch[: block.shape[1]], scratch[block.shape[1] :]
    for index in range(len(block)):
        values, column = block[index], unsigned(first_column + index)
        facts = ranks.facts[column]
        _describe(values, facts)
        empty = np.isnan(facts.low)
        low = 0.0 if facts.categorical or empty else facts.low
        span = 0.0 if empty else facts.high - low + 1
        if not (facts.whole and span < len(lookup)):
            continue
        missing_slot = unsigned(span)
        for slot in range(missing_slot + unsigned(1)):
            lookup[slot] = 0
        for row in range(len(values)):
            slots[row] = np.int32(values[row] - low if values[row] == values[row] else span)
        for row in range(len(values)):  # apart, so that the loop above vectorises
            lookup[slots[row]] = 1
        distinct, rank = 0, signed(facts.has_missing)
        for slot in range(missing_slot):
            present = signed(lookup[slot])
            lookup[slot] = rank
            distinct += present
            rank += present | facts.categorical  # a level keeps its index even if absent
        lookup[missing_slot] = 0
        for row in range(len(values)):
            store_rank(ranks, column, rank - 1, row, lookup[slots[row]])
        facts.distinct, facts.max_rank, facts.ranked = distinct, rank - 1, True


@kernel
def pack_sort_keys(
    block: Array, facts: Array, indices: Array, row_bits: int, packed: Array
) -> None:
    """Pack each cell into one integer, so that NumPy's vectorised sort can replace an argsort.

    The row number takes the low `row_bits`, and the leading bits of the value take the rest. A
    column is marked `truncated` if that drops any set bits.

    block: float (n_block_columns, n_rows)
    facts: FACTS, by column of the block
    indices: int64 (n_packed,), the block's columns to pack
    packed: uint64 (n_packed, n_rows), the output
    """
    for i in range(len(indices)):
        values, known, keys = block[indices[i]], facts[indices[i]], packed[i]
        low = _ordered_bits(known.low)
        span, shift = unsigned(_ordered_bits(known.high) - low), unsigned(0)
        # The highest key that fits is kept for missing values. Shift until the rest are below it.
        last_key = ~unsigned(0) >> unsigned(row_bits)
        while span >> shift >= last_key:
            shift += unsigned(1)
        dropped = unsigned(0)
        for row in range(len(values)):
            present = values[row] == values[row]
            bits = unsigned(_ordered_bits(values[row]) - low) if present else last_key << shift
            dropped |= bits
            key = bits >> shift if present else last_key
            keys[row] = key << unsigned(row_bits) | unsigned(row)
        # `dropped` is the OR of all values, so this tests whether the shift lost a set bit.
        known.truncated = dropped >> shift << shift != dropped


@step
def _finish_sort(values: Array, keys: Array, row_bits: int) -> bool:
    """Insertion-sort by value the rows whose truncated keys tie. False if that turns quadratic."""
    row_mask, moves_left = (unsigned(1) << row_bits) - unsigned(1), 8 * len(keys)
    for start in range(1, len(keys)):
        pos, moving = start, keys[start]
        while (
            pos > 0
            and (keys[pos - 1] ^ moving) <= row_mask
            and values[keys[pos - 1] & row_mask] > values[moving & row_mask]
        ):
            keys[pos], keys[pos - 1] = keys[pos - 1], moving
            pos -= 1
        moves_left -= start - pos
        if moves_left < 0:
            return False
    return True


@kernel
def rank_sorted(
    block: Array, first_column: int, ranks: Ranks, indices: Array, row_bits: int, packed: Array
) -> None:
    """Rank columns from their sorted keys. The arrays are as in `pack_sort_keys`.

    `packed` is overwritten. A column that is left unranked has to be sorted by value.
    """
    row_mask = (unsigned(1) << unsigned(row_bits)) - unsigned(1)
    for i in range(len(indices)):
        values, keys = block[indices[i]], packed[i]
        column = unsigned(first_column + indices[i])
        facts = ranks.facts[column]
        truncated = facts.truncated
        if truncated and not _finish_sort(values, keys, unsigned(row_bits)):
            continue
        # Each key is rewritten in place as `row << 32 | rank`. Missing values sort last, and get
        # rank 0.
        n_present = len(keys)
        while np.isnan(values[keys[n_present - 1] & row_mask]):
            n_present -= 1
            keys[n_present] = (keys[n_present] & row_mask) << unsigned(32)
        rank, previous = unsigned(facts.has_missing), keys[0]
        for pos in range(n_present):
            key = keys[pos]
            differs = (key ^ previous) > row_mask  # in any bit above the row number
            if truncated and not differs:
                differs = values[key & row_mask] != values[previous & row_mask]
            rank += unsigned(differs)
            keys[pos], previous = (key & row_mask) << unsigned(32) | rank, key
        for pos in range(len(keys)):
            store_rank(ranks, column, signed(rank), keys[pos] >> unsigned(32), keys[pos])
        facts.distinct, facts.max_rank = signed(rank) + 1 - facts.has_missing, rank
        facts.ranked = True
