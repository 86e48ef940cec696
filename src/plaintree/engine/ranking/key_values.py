"""The way back from ranks to values, for cuts that are drawn among values."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.ranking.ranks import MISSING, Ranks, gather_keys
from plaintree.jit import kernel
from plaintree.table.table import Table


class KeyValues(NamedTuple):
    """The value that each key stands for: `values[starts[column] + key]`."""

    values: Floats
    starts: Array

    @staticmethod
    def of(table: Table, ranks: Ranks) -> "KeyValues":
        counts = np.where(ranks.facts["categorical"], 0, ranks.facts["distinct"])
        starts, holders = np.cumsum(counts) - counts, np.empty(counts.sum(), np.uint32)
        rows = np.arange(table.n_rows, dtype=np.uint32)
        _find_holders(ranks, rows, np.empty_like(rows), starts, holders)
        return KeyValues(
            table.values_at(holders, np.repeat(np.arange(len(counts)), counts)), starts
        )


@kernel
def _find_holders(ranks: Ranks, rows: Array, keys: Array, starts: Array, holders: Array) -> None:
    """A row that holds each key."""
    for column in range(len(starts)):
        if not ranks.facts[column].categorical:
            gather_keys(ranks, column, rows, keys)
            for row in range(len(rows)):
                if keys[row] != MISSING:
                    holders[starts[column] + keys[row]] = row
