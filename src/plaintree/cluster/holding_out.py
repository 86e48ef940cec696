"""Hold some rows out of a tree, and bring them together on one worker to test it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, compress
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.cluster.table.blocks import Block, TableInfo
from plaintree.cluster.table.spreading import ClusterTable
from plaintree.cluster.workers import Lazy, lazy, lazy_map
from plaintree.errors import DataError
from plaintree.learn.validation import PARTS_OF_ONE_SPLIT, Fold, Holdout, Validation, forward_folds
from plaintree.model.scores import LATER_ROWS, NEW_GROUPS
from plaintree.table.copies import as_bits, bookkeeping_column, find_originals, row_hashes

FEWEST_ROWS = 10

_SHARE = 0.2
_MOST_ROWS = 250_000  # which measure an accuracy to a fifth of a point
_ROWS_THAT_ALWAYS_FIT = 10_000
_TIMES_SAMPLED = 100_000
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)


class Pick(NamedTuple):
    """Rows picked by their place in the whole table or by a key, and so alike for any partitioning.

    Steps of the golden ratio pick every stretch of rows evenly, which stratifies a sorted table.
    """

    table: ClusterTable
    share: float
    seed: int
    keys: Sequence[Lazy] = ()  # by block: times, groups, or hashes that a row's copies share
    start: float | None = None  # if the keys are times, the first that is held out

    @staticmethod
    def of(table: ClusterTable, seed: int, share: float = _SHARE) -> "Pick":
        most = max(min(_MOST_ROWS, table.capacity), _ROWS_THAT_ALWAYS_FIT)
        return Pick(table, min(share, most / table.n_rows), seed)

    @staticmethod
    def to_validate(table: ClusterTable, seed: int) -> "Pick":
        """The latest fifth, whole groups, or else any rows together with their copies."""
        plain, workers, info = Pick.of(table, seed), table.workers, table.shared_info
        pick = plain._replace(keys=table.holdout.keys)
        if table.holdout.holds_for == NEW_GROUPS:
            return pick
        if table.holdout.holds_for == LATER_ROWS:
            every = slice(None, None, -(-table.n_rows // _TIMES_SAMPLED))
            times = np.concatenate(workers.fetch(lazy_map(itemgetter(every), pick.keys)))
            start = forward_folds(times, 1, 1 - _SHARE)[0].held_out
            share = plain.share * len(times) / len(start)
            return pick._replace(share=min(share, 1), start=float(times[start].min()))
        ignored = workers.run(bookkeeping_column, lazy(TableInfo.table, info, plain.gathered()))
        pick = pick._replace(keys=workers.keep(table.each(_hashes, table.blocks, ignored=ignored)))
        return pick if workers.run(_has_copies, info, pick.gathered()) else plain

    def rows(self, picked: bool) -> list[Lazy]:
        """The indices, in each block, of the rows that are picked, or of those to train on."""
        sizes, share, seed, start = self.table.sizes, self.share, np.uint64(self.seed), self.start

        def select(stop: int, size: int, keys: Floats | None) -> Array:
            numbers = np.arange(stop - size, stop, dtype=np.uint64)
            if keys is not None and start is None:
                numbers = np.where(np.isnan(keys), numbers, as_bits(keys))
            is_picked = (numbers * _GOLDEN_STEP + seed) >> 11 < share * 2**53
            if keys is None or start is None:
                return np.flatnonzero(is_picked == picked)
            return np.flatnonzero(is_picked & (keys >= start) if picked else ~(keys >= start))

        return lazy_map(select, list(accumulate(sizes)), sizes, self.keys or [None] * len(sizes))

    def gathered(self) -> Lazy:
        """The picked rows as one block."""
        return lazy(Block.joined, *lazy_map(Block.take, self.table.blocks, self.rows(picked=True)))

    def rest(self) -> ClusterTable:
        """The table of the rows to train on."""
        table, workers = self.table, self.table.workers
        blocks = workers.keep(lazy_map(Block.take, table.blocks, self.rows(picked=False)))
        sizes = workers.fetch(lazy_map(attrgetter("n_rows"), blocks))
        return table._replace(blocks=list(compress(blocks, sizes)), sizes=list(filter(None, sizes)))

    def held_out(self) -> Lazy:
        """The picked rows, on one worker, as a `Validation`."""
        keys = lazy_map(np.take, self.keys, self.rows(picked=True)) if self.keys else []
        inputs = self.table.shared_info, self.gathered(), *keys
        holdout = self.table.holdout._replace(keys=None)
        return lazy(_held_out, *inputs, n_rows=self.table.n_rows, holdout=holdout)


def _hashes(info: TableInfo, block: Block, ignored: int | None) -> Floats:
    return (row_hashes(info.table(block), ignored) >> 11) * 1.0


def _has_copies(info: TableInfo, block: Block) -> bool:
    return block.n_rows > 1 and find_originals(info.table(block), block.targets) is not None


def _held_out(
    info: TableInfo, block: Block, *keys: Floats, n_rows: int, holdout: Holdout
) -> Validation:
    """These rows in the user's units, cut into folds that nothing is grown on."""
    if not block.n_rows:
        raise DataError("There are too few groups to hold out a fifth of them on a cluster.")
    problem = replace(info.problem(block), targets=info.targets(block))
    sample_weights, factors = block.weights, info.units.class_factors
    if block.weights is not None and factors is not None:
        sample_weights = block.weights / factors[block.targets]
    groups = None
    if keys:  # rows of one group or period err together: they share a fold and widen the interval
        groups = np.unique(np.concatenate(keys), return_inverse=True, equal_nan=False)[1]
        if holdout.holds_for == LATER_ROWS:
            groups = groups * PARTS_OF_ONE_SPLIT // (groups.max() + 1)
    shuffled = np.argsort(np.random.default_rng(0).permutation(block.n_rows))
    parts = (shuffled if groups is None else groups) % PARTS_OF_ONE_SPLIT
    unused = np.zeros(block.n_rows, np.bool_)
    folds = [Fold(unused, np.flatnonzero(parts == part)) for part in np.unique(parts)]
    method = f"a held-out share of {block.n_rows:,} rows, in place of folds"
    weights = block.weights, sample_weights
    return Validation(problem, folds, *weights, method, 1, n_rows, groups, holdout)
