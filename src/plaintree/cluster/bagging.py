"""Draw for each tree of a forest a random sample of the whole table that fits on one worker."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.cluster.table.blocks import Block
from plaintree.cluster.table.spreading import ClusterTable
from plaintree.learn.forest import draw
from plaintree.model.model import Bagging, Draws


class Sampling(NamedTuple):
    """Enough for any worker to draw each tree's rows again."""

    seeds: Array
    counts: Array  # (trees, blocks): how many rows the tree draws from the block
    bootstrap: bool

    @staticmethod
    def of(table: ClusterTable, draws: Draws) -> "Sampling":
        """Without a number of draws, rows are sampled without replacement."""
        n_draws, block_weights, seeds = draws.bagging.n_draws, draws.bagging.weights, draws.seeds
        size = min(n_draws or table.n_rows, table.capacity)
        if not n_draws and size == table.n_rows:
            return Sampling(seeds, np.tile(table.sizes, (len(seeds), 1)), bootstrap=False)
        odds = np.asarray(block_weights if n_draws else table.sizes)
        randoms = map(np.random.default_rng, seeds.tolist())
        counts = np.array([random.multinomial(size, odds / odds.sum()) for random in randoms])
        return Sampling(seeds, counts if n_draws else counts.clip(max=table.sizes), bool(n_draws))

    def uses(self, tree: int, index: int, block: Block) -> Array:
        """How often a tree draws each row of the block of this index."""
        count, n_rows = int(self.counts[tree, index]), block.n_rows
        random = np.random.default_rng([int(self.seeds[tree]), index])
        if self.bootstrap:
            return draw(Bagging(count, block.weights), n_rows, int(random.integers(2**63)))
        return np.bincount(random.choice(n_rows, count, replace=False), minlength=n_rows)

    def sample(self, block: Block, index: int, groups: list[range]) -> list[list[Block]]:
        """The block's rows that each tree of each group draws."""

        def drawn_by(tree: int) -> Block:
            uses = self.uses(tree, index, block)
            drawn = block.take(rows := np.flatnonzero(uses))
            return drawn._replace(weights=uses[rows] * 1.0) if self.bootstrap else drawn

        return [list(map(drawn_by, group)) for group in groups]

    def is_drawn(self, block: Block, index: int, rows: Array) -> Array:
        """(trees, rows): whether the tree draws each of these rows of the block."""
        trees = range(len(self.seeds))
        return np.array([self.uses(tree, index, block)[rows] > 0 for tree in trees])
