"""Each cell's place in its column's order, in the narrowest type that holds it."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.jit import inlined

MISSING = 0xFFFFFFFF  # the key of a missing cell: last when unsigned, -1 when signed

FACTS = np.dtype(
    [
        ("low", np.float64),
        ("high", np.float64),
        ("distinct", np.int64),
        ("top", np.int64),  # the highest stored rank
        ("has_missing", np.uint8),  # if so, rank 0 is missing and the others start from 1
        ("categorical", np.bool_),  # if so, ranks are the levels' indices
        ("whole", np.bool_),
        ("midnights", np.bool_),
        ("ranked", np.bool_),
        ("blurred", np.bool_),  # its sort keys were too short to tell all values apart
    ],
    align=True,
)


class Ranks(NamedTuple):
    """Three views of one block, a row for each column; a column uses the narrowest that fits."""

    narrow: Array
    medium: Array
    wide: Array
    facts: Array

    @staticmethod
    def empty(n_rows: int, facts: Array, most_ranks: int) -> "Ranks":
        size = n_rows * np.min_scalar_type(most_ranks).itemsize
        block = np.empty((len(facts), (size // 64 + 1) * 64), np.uint8)
        return Ranks(block, block.view(np.uint16), block.view(np.uint32), facts)


@inlined
def _copy_keys(stored: Array, rows: Array, has_missing: int, keys: Array) -> None:
    for place in range(len(rows)):
        keys[place] = stored[rows[place]] - has_missing


@inlined
def gather_keys(ranks: Ranks, column: int, rows: Array, keys: Array) -> None:
    """Put these rows' ranks, counted from 0, or MISSING, in `keys`."""
    facts = ranks.facts[column]
    if facts.top < 2**8:
        _copy_keys(ranks.narrow[column], rows, facts.has_missing, keys)
    elif facts.top < 2**16:
        _copy_keys(ranks.medium[column], rows, facts.has_missing, keys)
    else:
        _copy_keys(ranks.wide[column], rows, facts.has_missing, keys)
