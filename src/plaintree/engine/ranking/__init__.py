"""Rank a table's columns once, for any number of trees.

Ranks keep the order of the values exactly, so they act as lossless bins. The splitter reads only
ranks, and values are looked up again when thresholds are placed.
"""

from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.ranking.dense import pack_sort_keys, rank_by_counting, rank_sorted
from plaintree.engine.ranking.ranks import FACTS, KeyValues, Ranks
from plaintree.engine.ranking.sparse import SparseRanks, rank_sparse
from plaintree.errors import DataError
from plaintree.table.schema import DISTINCT_CAP, Column, Kind
from plaintree.table.table import Table
from plaintree.threads import run_all, stop_if_abandoned

MOST_ROWS = 2**31 - 1
MOST_LEVELS = 2**24 - 2

_CELLS_PER_BLOCK = 5 * 2**20
_CELLS_PER_SORT = 2**16
_CELLS_WORTH_A_THREAD = 2**15
_ROWS_PER_TILE = 2**13


class Ranked(NamedTuple):
    """A table together with its ranks."""

    table: Table
    ranks: Ranks
    columns: tuple[Column, ...]  # the table's, with the facts of its rows filled in
    sparse: SparseRanks | None = None  # if so, `ranks` holds only the facts
    key_values: KeyValues | None = None  # if ranking found them on its way

    @property
    def share_read(self) -> float:
        """The approximate cost of a split search, as a fraction of the cost on a dense table."""
        if self.sparse is None:
            return 1.0
        return min(1.0, 4 * len(self.sparse.rows) / (self.table.n_rows * len(self.columns)))


def rank(table: Table, threads: int) -> Ranked:
    """Rank every column, and refuse infinite cells."""
    n_rows, n_columns = table.n_rows, len(table.columns)
    most_levels = max([len(column.levels) for column in table.columns])
    if n_rows > MOST_ROWS or most_levels > MOST_LEVELS:
        raise DataError(
            f"A table can have {MOST_ROWS:,} rows, and a column {MOST_LEVELS:,} levels. "
            "Fit on a sample, or leave that column out."
        )
    facts = np.zeros(n_columns, FACTS)
    if table.is_sparse:
        return _ranked_sparse(table, facts)
    facts["categorical"] = [column.is_nominal for column in table.columns]
    facts["midnights"] = [column.kind in (Kind.DATE, Kind.DATETIME) for column in table.columns]
    ranks = Ranks.empty(n_rows, facts, max(n_rows, most_levels + 1))
    threads = min(threads, 1 + n_rows * n_columns // _CELLS_WORTH_A_THREAD)
    # Threads share one allowance, so that memory does not grow with the cores.
    n_blocks = threads * -(-n_rows * n_columns // (2 * _CELLS_PER_BLOCK))
    width = -(-n_columns // n_blocks)

    def rank_from(first: int) -> None:
        block = contiguous(table.column_block(first, first + width))
        block_facts = facts[first : first + width]
        _fill_ranges(block, block_facts)
        if np.isinf([block_facts["low"], block_facts["high"]]).any():
            table.refuse_infinity()
        n_slots = n_rows + max(3 * n_rows, most_levels) + 258
        rank_by_counting(block, first, ranks, np.empty(n_slots, np.uint32))
        _rank_by_sorting(block, first, ranks, np.flatnonzero(~block_facts["ranked"]))

    run_all(rank_from, range(0, n_columns, width), threads)
    return Ranked(table, ranks, tuple(map(_described, table.columns, facts.tolist())))


def _fill_ranges(block: Array, facts: Array) -> None:
    """Set each column's `low` and `high`, which are NaN if all its values are missing."""
    if np.isnan(block.min()):
        with np.errstate(invalid="ignore"):
            block = block + 0.0  # quiets a signalling NaN, such as R's NA, which would reset `fmin`
    facts["low"] = np.fmin.reduce(block, axis=1) + 0.0  # -0 + 0 is 0
    facts["high"] = np.fmax.reduce(block, axis=1) + 0.0


def _ranked_sparse(table: Table, facts: Array) -> Ranked:
    sparse, key_values = rank_sparse(table.cells, facts)
    if np.isinf(key_values.values).any():
        table.refuse_infinity()
    columns = tuple(map(_described, table.columns, facts.tolist()))
    return Ranked(table, Ranks.empty(0, facts, 0), columns, sparse, key_values)


def tie_order(columns: tuple[Column, ...]) -> Array:
    """Column indices in tie-breaking order: fewest distinct values first, then by position."""
    return np.argsort([column.distinct for column in columns], kind="stable")


def contiguous(block: Array) -> Array:
    """The (n_columns, n_rows) block in C order, copied tile by tile if necessary."""
    if block.flags.carray:
        return block
    copy = np.empty(block.shape, block.dtype)
    for start in range(0, block.shape[1], _ROWS_PER_TILE):  # so that each row is fetched once
        copy[:, start : start + _ROWS_PER_TILE] = block[:, start : start + _ROWS_PER_TILE]
    return copy


def _rank_by_sorting(block: Array, first: int, ranks: Ranks, indices: Array) -> None:
    n_rows, facts = block.shape[1], ranks.facts[first:]
    row_bits, at_once = n_rows.bit_length(), max(1, _CELLS_PER_SORT // n_rows)
    scratch = np.empty((min(at_once, len(indices)), n_rows), np.uint64)
    for start in range(0, len(indices), at_once):
        stop_if_abandoned()
        some = indices[start : start + at_once]
        packed = scratch[: len(some)]
        pack_sort_keys(block, facts, some, row_bits, packed)
        packed.sort()
        rank_sorted(block, first, ranks, some, row_bits, packed)
        if len(unfinished := some[~facts["ranked"][some]]):
            by_value = np.argsort(block[unfinished]).astype(np.uint64)
            rank_sorted(block, first, ranks, unfinished, row_bits, by_value)


def _described(column: Column, facts: Any) -> Column:
    """The column with the statistics that ranking found (one FACTS record) filled in."""
    low, high, distinct, _, has_missing, _, whole, midnights, *_ = facts
    name, kind, levels, zoned, spelling = column[:5]
    if kind in (Kind.NUMBER, Kind.FLOAT32) and whole and max(-low, high) <= 2**53:
        kind = Kind.INTEGER
    elif midnights and not zoned:
        kind = Kind.DATE
    distinct = min(distinct, DISTINCT_CAP)
    found = bool(has_missing), distinct, low, high
    return Column(name, kind, levels, zoned, spelling, *found, column.ordered)
