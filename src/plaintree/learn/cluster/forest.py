"""Grow each tree of a forest on one worker, from a random sample that fits there."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.problem import Limits
from plaintree.learn.cluster.census import Block
from plaintree.learn.cluster.grafting import in_true_units
from plaintree.learn.cluster.growing import gathered, transposed
from plaintree.learn.cluster.holding_out import Pick, rows_of
from plaintree.learn.cluster.spread import Setting, Spread
from plaintree.learn.cluster.tasks import Lazy, constant, lazy
from plaintree.learn.forest import Bagging, draw, grow_forest
from plaintree.learn.scores import score_answers
from plaintree.model.findings import Score
from plaintree.model.forest import Forest
from plaintree.model.tree import Tree
from plaintree.table.table import Table

_ROWS_WORTH_A_TASK = 2**17
_TASKS_PER_THREAD = 4  # in one pass over the table; their samples wait on disk


class Sampling(NamedTuple):
    """Each tree's rows, which can be drawn again from this alone."""

    seeds: Array
    counts: Array  # (trees, blocks): how many rows the tree draws from the block
    bootstrap: bool

    @staticmethod
    def of(table: Spread, n_draws: int | None, block_weights: Floats, seeds: Array) -> "Sampling":
        """Without `n_draws`, rows are not put back."""
        size = min(n_draws or table.n_rows, table.capacity)
        odds = (
            block_weights / block_weights.sum() if n_draws else np.divide(table.sizes, table.n_rows)
        )
        counts: Any = [
            np.random.default_rng(seed).multinomial(size, odds) for seed in seeds.tolist()
        ]
        if not n_draws:
            counts = np.minimum(counts, table.sizes).tolist()
            counts = counts if size < table.n_rows else [table.sizes] * len(seeds)
        return Sampling(seeds, np.array(counts), bool(n_draws))

    def uses(self, tree: int, index: int, block: Block) -> Array:
        """How often a tree draws each row of the block of this index."""
        count, n_rows = int(self.counts[tree, index]), len(block.targets)
        random = np.random.default_rng([int(self.seeds[tree]), index])
        if self.bootstrap:
            return draw(Bagging(count, block.weights), n_rows, int(random.integers(2**63)))
        return np.bincount(random.choice(n_rows, count, replace=False), minlength=n_rows)


def weigh_blocks(table: Spread) -> Floats:
    """Each block's total weight, in the user's units."""
    totals = table.workers.fetch([lazy(_total_weight, block) for block in table.blocks])
    return np.multiply(totals, table.units.weight, dtype=np.float64)


def _total_weight(block: Block) -> float:
    return float(len(block.targets) if block.weights is None else block.weights.sum())


def grow_sampled(table: Spread, limits: Limits, sampling: Sampling, balance: bool) -> list[Tree]:
    """With `balance`, each tree weighs the classes of its sample equally."""
    n_trees, size = len(sampling.seeds), int(sampling.counts[0].sum())
    per_task = min(max(1, _ROWS_WORTH_A_TASK // size), -(-n_trees // table.workers.threads))
    groups = [range(n_trees)[start : start + per_task] for start in range(0, n_trees, per_task)]
    per_pass = max(_TASKS_PER_THREAD * table.workers.threads, table.n_rows // (size * per_task))
    shared, trees = constant(sampling), []

    def deal(index: int, groups: list[range]) -> Lazy:
        return lazy(_deal, table.blocks[index], shared, index=index, groups=groups)

    for start in range(0, len(groups), per_pass):
        progress.report("Growing trees", start / len(groups))
        some = groups[start : start + per_pass]
        dealt = table.workers.beside(table.blocks, partial(deal, groups=some))
        tasks = [
            lazy(_grow, table.setting, shared, *hand, group=group, limits=limits, balance=balance)
            for group, hand in zip(some, transposed(table, dealt, len(some)), strict=True)
        ]
        trees += [tree for grown in table.workers.fetch(tasks) for tree in grown]
    units = table.units._replace(weight=1.0) if sampling.bootstrap else table.units
    return [in_true_units(tree, table.problem, units) for tree in trees]


def _deal(block: Block, sampling: Sampling, index: int, groups: list[range]) -> list[list[Block]]:
    def sample(tree: int) -> Block:
        uses = sampling.uses(tree, index, block)
        drawn = block.take(rows := np.flatnonzero(uses))
        return drawn._replace(weights=uses[rows] * 1.0) if sampling.bootstrap else drawn

    return [list(map(sample, group)) for group in groups]


def _grow(
    setting: Setting,
    sampling: Sampling,
    *hands: list[Block],
    group: range,
    limits: Limits,
    balance: bool,
) -> list[Tree]:
    trees = []
    for tree, parts in zip(group, zip(*hands, strict=True), strict=True):
        problem, weights = gathered(setting, parts)
        bagging = Bagging(None, weights, balance)
        trees += grow_forest(problem, limits, bagging, sampling.seeds[[tree]], threads=1)
    return trees


def score_out_of_bag(table: Spread, forest: Forest, sampling: Sampling) -> Score | None:
    """On all rows or a share of them, each answered by the trees that did not draw it."""
    progress.report("Scoring")
    shared = table.setting, constant(forest), constant(sampling)
    picked = zip(table.blocks, rows_of(table, Pick.of(table, 0, share=1), picked=True), strict=True)
    parts = [lazy(_answer, *pair, *shared, index=index) for index, pair in enumerate(picked)]
    score = lazy(_score, *parts, class_counts=table.goal.class_counts, unit=table.units.target)
    return table.workers.fetch([score])[0]  # type: ignore[no-any-return]


def _answer(
    block: Block, rows: Array, setting: Setting, forest: Forest, sampling: Sampling, index: int
) -> tuple[Floats, Array]:
    cells, targets, _ = block.take(rows)
    table = Table(setting.columns, cells.T, len(rows))
    sums, counts = np.zeros((len(rows), sum(setting.goal.class_counts) or 1)), np.zeros(len(rows))
    for number, tree in enumerate(forest.trees):
        unseen = np.flatnonzero(sampling.uses(number, index, block)[rows] == 0)
        sums[unseen] += Forest([tree]).predict(table.take(unseen), n_jobs=1)
        counts[unseen] += 1
    return sums[counts > 0] / counts[counts > 0, None], targets[counts > 0, None]


def _score(
    *parts: tuple[Floats, Array], class_counts: tuple[int, ...], unit: float
) -> Score | None:
    answers, targets = map(np.concatenate, zip(*parts, strict=True))
    targets = targets if class_counts else targets * unit
    return score_answers(answers, targets, class_counts, "out of bag")
