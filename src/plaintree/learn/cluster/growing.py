"""Grow one tree: large nodes a level at a time from summed buckets, small ones on one worker."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from plaintree import progress
from plaintree.engine.assembly import fill_midpoints
from plaintree.engine.growing import grow, keep_best_first
from plaintree.engine.job import rules_of
from plaintree.engine.problem import Limits, Problem, Sample
from plaintree.engine.pruning import node_costs, split_gains
from plaintree.engine.ranking import rank
from plaintree.learn.cluster.census import Block
from plaintree.learn.cluster.deciding import Terms, decide_all, first_request, may_split
from plaintree.learn.cluster.grafting import Stem, graft, in_true_units
from plaintree.learn.cluster.spread import Setting, Spread
from plaintree.learn.cluster.summaries import Summary, merge_summaries
from plaintree.learn.cluster.tallying import (
    Cut,
    Request,
    Runs,
    Share,
    keyed,
    merge_tallies,
    news_of,
    part_block,
    start_runs,
    tally_block,
)
from plaintree.learn.cluster.tasks import Lazy, item, lazy, merged
from plaintree.model.tree import Tree
from plaintree.table.table import Table

Item = TypeVar("Item")

_FEW_ROWS = 2**16  # are grown sooner than they are shared out
_FEW_ROWS_PER_BLOCK = 2**12  # weigh little more than their buckets
_LARGEST_SHARE = 0.6  # of the rows that fall to one thread
_MOST_LISTED = 2**20
_CELLS_PER_PASS = 2**21  # in the buckets of one block
_LEVELS_WORTH_A_MOVE = 3


class Node(NamedTuple):
    depth: int
    summary: Summary
    promise: float = np.inf  # the least gain on its path, which bounds its turn in best-first order


def grow_tree(table: Spread, limits: Limits, rows: Sequence[Lazy] | None = None) -> Tree:
    """The tree that `engine.growing.grow` gives, on all rows or on these of each block."""
    tree = _Growth(table, limits, rows).grow()
    if limits.max_leaf_nodes:
        tree = keep_best_first(tree, split_gains(tree, node_costs(tree)), limits.max_leaf_nodes)
    return in_true_units(tree, table.problem, table.units)


class _Growth:
    """The driver's side. It knows the nodes, and workers know the rows that are in each."""

    def __init__(self, table: Spread, limits: Limits, rows: Sequence[Lazy] | None) -> None:
        self.table, self.limits, self.workers = table, limits, table.workers
        self.keys: list[Lazy] = []
        self.runs: list[Lazy] = []
        self.stems: dict[int, Stem] = {}
        chosen = rows or [None] * len(table.blocks)
        shares = self._renew(self._each(start_runs, table.blocks, chosen))
        root = merge_summaries(table.goal, [share.summary for share in shares[0]])
        self.nodes = [Node(0, root)]
        rules, most_listed = rules_of(table.problem, limits), min(table.capacity, _MOST_LISTED)
        self.terms = Terms(rules, float(root.weights.sum()), len(table.blocks), most_listed)

    def grow(self) -> Tree:
        level, small = [0], []
        while level:
            splittable = [node for node in self._promising(level) if self._may_split(node)]
            small += [node for node in splittable if self._is_small(node)]
            large = [node for node in splittable if not self._is_small(node)]
            cuts = self._find_cuts(large) if large else {}
            level = self._part(cuts, set(level) - set(small)) if cuts else []
        self.keys = []
        summaries = [node.summary for node in self.nodes]
        return graft(summaries, self.stems, self._hand_over(self._promising(small)), self.table)

    def _each(
        self, work: Any, blocks: list[Lazy], runs: Sequence[Any], **constants: Any
    ) -> list[Lazy]:
        """`work(block, runs, setting)` for each block, where it lies."""
        setting = self.table.setting
        return self.workers.beside(
            blocks, lambda index: lazy(work, blocks[index], runs[index], setting, **constants)
        )

    def _promising(self, nodes: list[int]) -> list[int]:
        """Those whose turn may come before `max_leaf_nodes` is reached."""
        promises = sorted((node.promise for node in self.nodes[1::2]), reverse=True)
        n_splits = (self.limits.max_leaf_nodes or len(self.nodes) + 1) - 1
        needed = promises[n_splits - 1] * (1 - 1e-6) if len(promises) >= n_splits else -np.inf
        return [node for node in nodes if self.nodes[node].promise >= needed]

    def _may_split(self, node: int) -> bool:
        depth, summary, _ = self.nodes[node]
        return may_split(summary.surveyed(self.table.goal), self.terms, depth)

    def _is_small(self, node: int) -> bool:
        """Whether its rows fit one task, and moving them there is better than adding them up."""
        depth, (n_rows, *_), _ = self.nodes[node]
        few = max(_FEW_ROWS, _FEW_ROWS_PER_BLOCK * len(self.table.blocks))
        if n_rows > self.table.capacity or n_rows <= few:
            return n_rows <= self.table.capacity
        threads = self.workers.threads
        if self.terms.rules.max_depth - depth < _LEVELS_WORTH_A_MOVE:
            return False
        # Every thread should get a share, but lopsided splits might put that off for ever.
        is_a_share = n_rows * threads <= _LARGEST_SHARE * self.nodes[0].summary.n_rows
        return is_a_share or threads == 1 or depth > threads.bit_length() + 2

    def _find_cuts(self, nodes: list[int]) -> dict[int, Cut]:
        table, cuts = self.table, {}
        progress.report(f"Growing level {self.nodes[nodes[0]].depth + 1}")
        if not self.keys:
            self.keys = self.workers.keep(self._each(keyed, table.blocks, self.runs))
        layout = table.schema.columns, table.problem.tie_order, table.scale, self.terms
        requests = {node: first_request(self.nodes[node].summary, *layout) for node in nodes}
        while requests:
            # Opening buckets reads the values, so it waits until all nodes are ready for it.
            ready = [node for node, asked in requests.items() if asked.opened is None]
            width = max(3, *table.goal.class_counts, 0) + 1
            sizes = ((node, requests[node].starts[-1] * width) for node in ready or requests)
            batch = {node: requests.pop(node) for node in next(_batches(sizes, _CELLS_PER_PASS))}
            for node, answer in self._ask(batch, self.keys if ready else table.blocks).items():
                if isinstance(answer, Request):
                    requests[node] = answer
                elif answer is not None:
                    cuts[node] = answer
        return cuts

    def _ask(self, requests: dict[int, Request], blocks: list[Lazy]) -> Any:
        """One pass over the blocks, or over their keys."""
        table = self.table
        tallies = self._each(tally_block, blocks, self.runs, requests=requests)
        # Each worker sums its own first, so that little has to travel.
        sums = [
            merged(merge_tallies, [tallies[index] for index in indices])
            for indices in self.workers.by_holder(blocks).values()
        ]
        summed = merged(merge_tallies, sums)
        answers = lazy(decide_all, summed, table.setting, requests=requests, terms=self.terms)
        return self.workers.fetch([answers])[0]

    def _part(self, cuts: dict[int, Cut], closed: set[int]) -> list[int]:
        """Send the rows to the children, and return those."""
        table, first = self.table, len(self.nodes)
        numbered = {node: (cuts[node], first + 2 * turn) for turn, node in enumerate(sorted(cuts))}
        runs = self._each(part_block, table.blocks, self.runs, cuts=numbered, closed=closed)
        shares = self._renew(runs)
        for node, (cut, left) in numbered.items():
            depth, _, promise = self.nodes[node]
            for child in left, left + 1:
                summary = merge_summaries(table.goal, [share.summary for share in shares[child]])
                self.nodes.append(Node(depth + 1, summary, min(promise, cut.gain)))
            below = max(share.nearest for share in shares[left])
            above = min(share.nearest for share in shares[left + 1])
            threshold = np.array([above])  # stays infinite if only missing values go right
            if np.isfinite([below, above]).all():
                fill_midpoints(np.array([below]), np.array([above]), threshold)
            self.stems[node] = Stem(cut, float(threshold[0]), left)
        return list(range(first, len(self.nodes)))

    def _renew(self, runs: list[Lazy]) -> dict[int, list[Share]]:
        """Take these for the blocks' runs. What each block holds of each new node."""
        kept = self.workers.keep([*runs, *(lazy(news_of, each) for each in runs)])
        shares: dict[int, list[Share]] = {}
        for news in self.workers.fetch(kept[len(runs) :]):
            for node, share in news.items():
                shares.setdefault(node, []).append(share)
        self.runs = kept[: len(runs)]
        return shares

    def _hand_over(self, nodes: list[int]) -> dict[int, Tree]:
        """Bring each node's rows together, and let the ordinary grower finish it."""
        if not nodes:
            return {}
        progress.report("Growing the branches")
        table, sizes = self.table, {node: self.nodes[node].summary.n_rows for node in nodes}
        room = min(
            table.capacity, max(_FEW_ROWS, sum(sizes.values()) // (4 * self.workers.threads))
        )
        largest_first = sorted(sizes.items(), key=lambda pair: -pair[1])
        groups = list(_batches(largest_first, room))
        dealt = self._each(_deal, table.blocks, self.runs, groups=groups)
        tasks = [
            lazy(_grow_nodes, table.setting, *hand, limits=[self._limits_below(n) for n in group])
            for group, hand in zip(groups, transposed(table, dealt, len(groups)), strict=True)
        ]
        grown = zip(groups, self.workers.fetch(tasks), strict=True)
        return {n: tree for group, trees in grown for n, tree in zip(group, trees, strict=True)}

    def _limits_below(self, node: int) -> Limits:
        depth, summary, _ = self.nodes[node]
        rules, factor = self.terms.rules, self.terms.tree_weight / summary.weights.sum()
        return self.limits._replace(
            max_depth=rules.max_depth - depth,
            min_weight_fraction_leaf=rules.min_weight_share * factor,
            min_impurity_decrease=rules.min_gain_share * factor,
        )


def _batches(sized: Iterable[tuple[Item, int]], room: int) -> Iterator[list[Item]]:
    """Runs of items that fit the room together, or stand alone."""
    batch: list[Item] = []
    used = 0
    for each, size in sized:
        if batch and used + size > room:
            yield batch
            batch, used = [], 0
        batch.append(each)
        used += size
    yield batch


def transposed(table: Spread, dealt: list[Lazy], count: int) -> list[list[Lazy]]:
    """For each of the `count` items that every block has dealt, those of all blocks."""
    # Taken apart before any is used, or a spilled block would be read again for each of its items.
    items = table.workers.keep([item(whole, index) for whole in dealt for index in range(count)])
    table.workers.finish(items)
    return [items[index::count] for index in range(count)]


def _deal(block: Block, runs: Runs, _: Setting, *, groups: list[list[int]]) -> list[list[Block]]:
    none = np.empty(0, np.uint32)
    return [[block.take(runs.rows.get(node, none)) for node in group] for group in groups]


def _grow_nodes(setting: Setting, *hands: list[Block], limits: list[Limits]) -> list[Tree]:
    trees = []
    for parts, own_limits in zip(zip(*hands, strict=True), limits, strict=True):
        problem, weights = gathered(setting, parts)
        trees += grow(problem, [Sample.of(len(problem.targets), weights)], own_limits, threads=1)
    return trees


def gathered(setting: Setting, parts: Sequence[Block]) -> tuple[Problem, Any]:
    """These rows ranked, and their weights. Ties still go by the facts of the whole table."""
    cells = np.concatenate([part.cells for part in parts], axis=1)
    targets = np.concatenate([part.targets for part in parts])[:, None]
    weighted = [part.weights for part in parts if part.weights is not None]
    ranked = rank(Table(setting.columns, cells.T, len(targets)), threads=1)
    ranked.ranks.facts["distinct"] = [column.distinct for column in setting.columns]
    criterion, class_counts = setting.goal
    problem = Problem(ranked._replace(columns=setting.columns), criterion, targets, class_counts)
    return problem, np.concatenate(weighted) if weighted else None
