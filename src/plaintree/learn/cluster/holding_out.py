"""Hold some rows out of a tree, and bring them together on one worker to judge it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.problem import Problem
from plaintree.learn.cluster.census import Block
from plaintree.learn.cluster.growing import gathered
from plaintree.learn.cluster.spread import Setting, Spread, Units
from plaintree.learn.cluster.tasks import Lazy, lazy

FEWEST_ROWS = 10

_SHARE = 0.2
_MOST_ROWS = 250_000  # which know an accuracy to a fifth of a point
_ROWS_THAT_ALWAYS_FIT = 10_000
_GOLDEN_STEP = 0x9E3779B97F4A7C15


class Pick(NamedTuple):
    """Rows picked by their place in the whole table, and so alike for any partitioning.

    Steps of the golden ratio pick every stretch of rows evenly, which stratifies a sorted table.
    """

    share: float
    seed: int

    @staticmethod
    def of(table: Spread, seed: int, share: float = _SHARE) -> "Pick":
        most = max(min(_MOST_ROWS, table.capacity), _ROWS_THAT_ALWAYS_FIT)
        return Pick(min(share, most / table.n_rows), seed)

    def picks(self, start: int, stop: int) -> Array:
        turns = np.arange(start, stop, dtype=np.uint64) * np.uint64(_GOLDEN_STEP)
        return np.asarray((turns + np.uint64(self.seed) >> 11) < self.share * 2**53)


class HeldOut(NamedTuple):
    """In the user's units. See `Validation` for the two weights."""

    problem: Problem
    weights: Floats | None
    sample_weights: Floats | None


def rows_of(table: Spread, share: Pick, picked: bool) -> list[Lazy]:
    """The indices, in each block, of the rows that are picked, or of the others."""
    stops = np.cumsum(table.sizes).tolist()
    return [
        lazy(_rows, share=share, start=start, stop=stop, picked=picked)
        for start, stop in zip([0, *stops], stops, strict=False)
    ]


def _rows(share: Pick, start: int, stop: int, picked: bool) -> Array:
    return np.flatnonzero(share.picks(start, stop) == picked)


def held_out(table: Spread, share: Pick) -> Lazy:
    rows = rows_of(table, share, picked=True)
    parts = [lazy(Block.take, *pair) for pair in zip(table.blocks, rows, strict=True)]
    return lazy(_held_out, table.setting, *parts, units=table.units)


def _held_out(setting: Setting, *parts: Block, units: Units) -> HeldOut:
    problem, weights = gathered(setting, parts)
    if not problem.class_counts:
        return HeldOut(replace(problem, targets=problem.targets * units.target), weights, weights)
    if weights is None or units.class_factors is None:
        return HeldOut(problem, weights, weights)
    return HeldOut(problem, weights, weights / units.class_factors[problem.targets[:, 0]])
