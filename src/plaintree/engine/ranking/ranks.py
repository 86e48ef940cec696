"""How ranks are stored: one, two or four bytes each, chosen for each column by its highest rank."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.jit import inlined, kernel, record_dtype, struct
from plaintree.table.table import Table

MISSING = 0xFFFFFFFF  # the key of a missing cell: last when unsigned, -1 when signed
NARROW, _MEDIUM = 2**8, 2**16  # the ranks that fit one byte, and two

FACTS = record_dtype(
    low=np.float64,
    high=np.float64,
    distinct=np.int64,
    max_rank=np.int64,  # the highest stored rank
    has_missing=np.uint8,  # if so, rank 0 is missing and the others start from 1
    categorical=np.bool_,  # if so, ranks are the levels' indices
    whole=np.bool_,  # every value is an integer
    midnights=np.bool_,  # every value is a date without a time of day
    ranked=np.bool_,  # its ranks have been stored
    truncated=np.bool_,  # its sort keys were too short to tell all values apart
)


@struct
class Ranks(NamedTuple):
    """Three views of one (n_columns, padded n_rows) block. Each column uses just one of them."""

    narrow: Array  # uint8
    medium: Array  # uint16
    wide: Array  # uint32
    facts: Array  # FACTS (n_columns,)

    @staticmethod
    def empty(n_rows: int, facts: Array, most_ranks: int) -> "Ranks":
        size = n_rows * np.min_scalar_type(most_ranks).itemsize
        # Each column is padded to a multiple of 64 bytes.
        block = np.empty((len(facts), (size // 64 + 1) * 64), np.uint8)
        return Ranks(block, block.view(np.uint16), block.view(np.uint32), facts)


@inlined
def _copy_keys(source: Array, rows: Array, has_missing: int, keys: Array) -> None:
    for pos in range(len(rows)):
        keys[pos] = source[rows[pos]] - has_missing


@inlined
def gather_keys(ranks: Ranks, column: int, rows: Array, keys: Array) -> None:
    """Write the keys of `rows` (uint32) in one column to `keys` (uint32).

    A column with missing values stores them as rank 0, so subtracting 1 wraps them to MISSING.
    """
    facts = ranks.facts[column]
    if facts.max_rank < NARROW:
        _copy_keys(ranks.narrow[column], rows, facts.has_missing, keys)
    elif facts.max_rank < _MEDIUM:
        _copy_keys(ranks.medium[column], rows, facts.has_missing, keys)
    else:
        _copy_keys(ranks.wide[column], rows, facts.has_missing, keys)


@inlined
def store_rank(ranks: Ranks, column: int, max_rank: int, row: int, rank: int) -> None:
    """Store one cell's rank, in the width that the column's `max_rank` needs."""
    if max_rank < NARROW:
        ranks.narrow[column, row] = rank
    elif max_rank < _MEDIUM:
        ranks.medium[column, row] = rank
    else:
        ranks.wide[column, row] = rank


@kernel
def copy_ranks(ranks: Ranks, rows: Array, copy: Ranks) -> None:
    """Copy the ranks of `rows` (uint32) into the first rows of `copy`, for every column."""
    for column in range(len(ranks.facts)):
        if ranks.facts[column].max_rank < NARROW:
            _copy_keys(ranks.narrow[column], rows, 0, copy.narrow[column])
        elif ranks.facts[column].max_rank < _MEDIUM:
            _copy_keys(ranks.medium[column], rows, 0, copy.medium[column])
        else:
            _copy_keys(ranks.wide[column], rows, 0, copy.wide[column])


class KeyValues(NamedTuple):
    """The value that each key stands for: `values[starts[column] + key]`. Random cuts use it."""

    values: Floats
    starts: Array

    @staticmethod
    def of(table: Table, ranks: Ranks) -> "KeyValues":
        counts = np.where(ranks.facts["categorical"], 0, ranks.facts["distinct"])
        starts, values = np.cumsum(counts) - counts, np.empty(counts.sum())
        for column in np.flatnonzero(counts).tolist():
            max_rank, count = ranks.facts["max_rank"][column], counts[column]
            stored = ranks.narrow[column].view(np.min_scalar_type(max_rank))[: table.n_rows]
            by_rank = np.empty(max_rank + 1)
            by_rank[stored] = table.column_block(column, column + 1)[0]
            values[starts[column] :][:count] = by_rank[-count:]  # rank 0 may be the missing values
        return KeyValues(values, starts)
