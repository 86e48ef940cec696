"""Keys stand in for ranks, which would take a sort of the whole table.

A key never falls as the value rises, though several values may share one. Its high byte is the last
of a column's sampled edges that is not above the value. Its low byte is 0 on that edge, and
otherwise says how far the value lies towards the next.
"""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.table.schema import Column

EDGE_BITS = 8
N_SLOTS = 2**EDGE_BITS
MOST_EDGES = N_SLOTS - 1  # so that the highest key of 16 bits is left to mean "missing"

# The buckets of one column in one node: `count` of them, each of 2**shift keys, from `low` up.
# Before them stands one for all lower keys; after them, one for all higher and one for missing.
SPAN = np.dtype([("column", np.int64), ("low", np.int64), ("shift", np.int64), ("count", np.int64)])
OUTER_BUCKETS = 3


class Scale(NamedTuple):
    """How each column's values become keys. A category's keys are its levels' indices."""

    edges: Floats  # (columns, N_SLOTS): rising, and filled up with infinity
    slopes: Floats  # keys for each half unit of value, from each edge on
    n_keys: Array
    is_exact: Array  # by column: every value is an edge

    @staticmethod
    def of(columns: tuple[Column, ...], witnesses: list[Floats], sample: Array) -> "Scale":
        edges = np.full((len(columns), N_SLOTS), np.inf)
        is_exact = np.array([column.distinct <= MOST_EDGES for column in columns])
        n_keys = np.array([len(column.levels) for column in columns])
        for index, column in enumerate(columns):
            if not column.is_categorical:
                found = witnesses[index][~np.isnan(witnesses[index])]
                found = found if is_exact[index] else _quantiles(sample[index], found)
                edges[index, : len(found)], n_keys[index] = found, len(found) * N_SLOTS
        with np.errstate(all="ignore"):  # halves, since a difference could overflow
            slopes = (N_SLOTS - 1) / np.diff(edges / 2, append=np.inf)
        return Scale(edges, np.nan_to_num(slopes), n_keys, is_exact)

    @property
    def key_type(self) -> type[np.unsignedinteger]:
        return np.uint16 if self.n_keys.max() < 2**16 else np.uint32


def _quantiles(sample: Array, witnesses: Floats) -> Floats:
    ordered = np.sort(sample[~np.isnan(sample)])
    ordered = ordered if len(ordered) >= MOST_EDGES else np.sort(np.append(ordered, witnesses))
    inner = ordered[np.arange(1, MOST_EDGES - 1) * len(ordered) // (MOST_EDGES - 1)]
    return np.unique(np.concatenate([inner, witnesses[[0, -1]]]))
