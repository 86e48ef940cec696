"""Grow one tree: large nodes a level at a time from histograms, and small ones on one worker."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import TypeAlias

import numpy as np

from plaintree import progress
from plaintree.cluster.table.blocks import Block, TableInfo
from plaintree.cluster.table.spreading import ClusterTable
from plaintree.cluster.tree import partition
from plaintree.cluster.tree.histogram import Request, fill_histograms, merge_histograms, with_keys
from plaintree.cluster.tree.partition import ROOT, SplitInfo, partition_block, start_frontier
from plaintree.cluster.tree.splitter import NodeSplitter, TreeParameters, decide
from plaintree.cluster.workers import Lazy, lazy, lazy_map, merged
from plaintree.engine.growing.scheduling import keep_best_first, min_priority
from plaintree.engine.midpoints import fill_midpoints
from plaintree.engine.problem import GrowerParameters, kernel_parameters
from plaintree.engine.pruning import node_costs, split_gains
from plaintree.learn.forced_splits import for_subtree
from plaintree.learn.forest import grow_forest
from plaintree.model.conditions import Interval, Split
from plaintree.model.edits import NodeArrays, from_arrays, graft
from plaintree.model.model import Bagging
from plaintree.model.tree import Tree, narrowed

TASKS_PER_THREAD = 4

_FEW_ROWS_PER_BLOCK = 2**12  # take little more space than their histogram
_LARGEST_SHARE = 0.6  # of the rows that fall to one thread
_MOST_LISTED = 2**20
_CELLS_PER_PASS = 2**21  # in the bins of one block
_LEVELS_WORTH_A_MOVE = 3
_FEW_ROWS = 2**16  # are grown faster on one worker than on many

Job: TypeAlias = tuple[GrowerParameters, int]  # for one tree, with its seed


class ClusterGrower:
    """The driver's side of growing. It holds the nodes, and workers hold each node's rows."""

    def __init__(
        self, table: ClusterTable, params: GrowerParameters, rows: Sequence[Lazy] | None = None
    ) -> None:
        """To grow on all rows, or on these of each block."""
        self.table, self.params, self.workers = table, params, table.workers
        self.keyed_blocks: list[Lazy] = []
        self.totals: dict[str, partition.Totals] = {}
        self.splits: dict[str, Split] = {}
        self.priorities: dict[str, float] = {}  # the least gain down to each split, inclusive
        self._advance(table.each(start_frontier, table.blocks, rows or [None] * len(table.blocks)))
        resolved, weight = kernel_parameters(table.problem, params), self.totals[ROOT].weights.sum()
        most_listed = min(table.capacity, _MOST_LISTED)
        self.tree = TreeParameters(resolved, weight, len(table.blocks), most_listed)

    def grow(self) -> Tree:
        """The tree that `engine.growing.grow` gives."""
        level, small = [ROOT], list[str]()
        while level:
            splittable = [node for node in self._promising(level) if self._splitter(node).may_split]
            small += filter(self._is_small, splittable)
            large = [node for node in splittable if not self._is_small(node)]
            cuts = self._find_cuts(large) if large else {}
            level = self._partition(cuts, closed=set(level) - set(small)) if cuts else []
        self.keyed_blocks = []  # makes room for the branches
        tree = self._assemble(self._grow_branches(self._promising(small)))
        if most_leaves := self.params.max_leaf_nodes:
            tree = keep_best_first(tree, split_gains(tree, node_costs(tree)), most_leaves)
        return self.table.info.units.restore(tree, self.table.problem)

    def _promising(self, nodes: list[str]) -> list[str]:
        """The nodes that best-first growth may still split before `max_leaf_nodes` is reached."""
        if not self.params.max_leaf_nodes:
            return nodes
        needed = min_priority(np.sort(list(self.priorities.values())), self.params.max_leaf_nodes)
        return [node for node in nodes if self.priorities.get(node[:-1], np.inf) >= needed]

    def _splitter(self, node: str) -> NodeSplitter:
        return NodeSplitter(self.table.info, self.tree, self.totals[node], len(node))

    def _is_small(self, node: str) -> bool:
        """Whether to move the node's rows to one worker, which is then faster than histograms."""
        depth, n_rows, threads = len(node), self.totals[node].n_rows, self.workers.threads
        if n_rows > self.table.capacity:
            return False
        if n_rows <= max(_FEW_ROWS, _FEW_ROWS_PER_BLOCK * len(self.table.blocks)):
            return True
        if self.tree.params.max_depth - depth < _LEVELS_WORTH_A_MOVE:
            return False
        # Every thread should get a share, but lopsided splits might put that off for ever.
        is_a_share = n_rows * threads <= _LARGEST_SHARE * self.totals[ROOT].n_rows
        return is_a_share or threads == 1 or depth > threads.bit_length() + 2

    def _find_cuts(self, nodes: list[str]) -> dict[str, SplitInfo]:
        """Pass over the blocks, or over their keys, until no node requests more bins."""
        table, workers, cuts = self.table, self.workers, dict[str, SplitInfo]()
        progress.report(f"Growing level {len(nodes[0]) + 1}")
        self.keyed_blocks = self.keyed_blocks or workers.keep(table.each(with_keys, table.blocks))
        order, width = table.problem.tie_order, max(3, *table.problem.class_counts, 0) + 1
        requests = {node: self._splitter(node).first_request(order) for node in nodes}
        while requests:
            # Refining bins reads the values, so it waits until all nodes are ready for it.
            by_keys = [node for node, request in requests.items() if not request.refined]
            sizes = ((node, requests[node].starts[-1] * width) for node in by_keys or requests)
            batch = {node: requests.pop(node) for node in next(_batches(sizes, _CELLS_PER_PASS))}
            blocks = self.keyed_blocks if by_keys else table.blocks
            parts = table.each(fill_histograms, blocks, self.frontiers, requests=batch)
            # Each worker sums its own first, so that little has to travel.
            held = ([parts[index] for index in own] for own in workers.by_holder(blocks).values())
            whole = merged(merge_histograms, [merged(merge_histograms, own) for own in held])
            found = workers.run(decide, table.shared_info, whole, requests=batch, tree=self.tree)
            requests |= {node: each for node, each in found.items() if isinstance(each, Request)}
            cuts |= {node: each for node, each in found.items() if isinstance(each, SplitInfo)}
        return cuts

    def _partition(self, cuts: dict[str, SplitInfo], closed: set[str]) -> list[str]:
        """Send the rows to the children, and return those."""
        table = self.table
        moved = table.each(partition_block, table.blocks, self.frontiers, cuts=cuts, closed=closed)
        nearest = self._advance(moved)
        for node, (split, _, gain) in cuts.items():
            if isinstance(split.left, Interval):
                threshold = np.array([min(nearest[node + "R"])])
                if np.isfinite(threshold):  # or else only missing values went right
                    fill_midpoints(np.array([max(nearest[node + "L"])]), threshold, threshold)
                split = Split.at_threshold(split.column, threshold.item(), split.left.missing)
            self.splits[node] = split
            self.priorities[node] = min(self.priorities.get(node[:-1], np.inf), gain)
        return sorted(nearest)

    def _advance(self, frontiers: list[Lazy]) -> dict[str, tuple[float, ...]]:
        """Adopt these frontiers and their new nodes. Returns each one's nearest values by block."""
        kept = self.workers.keep([*frontiers, *lazy_map(attrgetter("new_nodes"), frontiers)])
        by_block, nearest = self.workers.fetch(kept[len(frontiers) :]), {}
        self.frontiers = kept[: len(frontiers)]
        for node in set().union(*by_block):
            parts = (new_nodes[node] for new_nodes in by_block if node in new_nodes)
            totals, nearest[node] = zip(*parts, strict=True)
            self.totals[node] = partition.Totals.merged(totals)
        return nearest

    def _grow_branches(self, nodes: list[str]) -> dict[str, Tree]:
        """Gather each node's rows on one worker, where the in-memory grower builds its subtree."""
        if not nodes:
            return {}
        progress.report("Growing the branches")
        table, sizes = self.table, {node: self.totals[node].n_rows for node in nodes}
        capacity = max(_FEW_ROWS, sum(sizes.values()) // (TASKS_PER_THREAD * self.workers.threads))
        largest_first = sorted(sizes.items(), key=lambda pair: -pair[1])
        groups = list(_batches(largest_first, min(capacity, table.capacity)))
        taken = table.each(_take_rows, table.blocks, self.frontiers, groups=groups)
        shares = {node: self.totals[node].weights.sum() / self.tree.tree_weight for node in nodes}
        jobs = [[(for_subtree(self.params, len(n), shares[n]), 0) for n in each] for each in groups]
        trees = grow_groups(table, taken, jobs, balance=False)
        return {node: tree for (node, _), tree in zip(largest_first, trees, strict=True)}

    def _assemble(self, branches: dict[str, Tree]) -> Tree:
        """The tree of the driver's splits, with the workers' branches grafted on its leaves."""
        info, places = self.table.info, {node: at for at, node in enumerate(sorted(self.totals))}
        totals, class_counts = [self.totals[node] for node in places], info.schema.class_counts
        stats = np.concatenate([each.criterion(info)[0].node for each in totals])
        is_leaf = np.array([node not in self.splits for node in places])
        columns, flags = np.zeros((2, len(places)), int)
        rules = ~is_leaf, columns, flags, np.zeros(len(places)), np.empty(0, np.uint32)
        rows, weights = narrowed(stats["n_rows"][is_leaf]), np.array([t.weights for t in totals])
        means = None if class_counts else np.array([[t.origin + t.remainder] for t in totals])
        arrays = NodeArrays(*rules, stats["cost"] / stats["weight"], rows, weights[is_leaf], means)
        arrays = arrays.with_splits({places[node]: split for node, split in self.splits.items()})
        (top,) = from_arrays(arrays, class_counts, len(info.schema.columns))
        return graft(top, {places[node]: branch for node, branch in branches.items()})


def _batches(sized: Iterable[tuple[str, int]], capacity: int) -> Iterator[list[str]]:
    """Group (node, size) pairs into runs that fit `capacity`. A larger node is a run by itself."""
    batch: list[str] = []
    used = 0
    for node, size in sized:
        if batch and used + size > capacity:
            yield batch
            batch, used = [], 0
        batch.append(node)
        used += size
    yield batch


def _take_rows(
    _: TableInfo, block: Block, frontier: partition.Frontier, *, groups: list[list[str]]
) -> list[list[Block]]:
    none = np.empty(0, np.uint32)
    return [[block.take(frontier.rows.get(node, none)) for node in group] for group in groups]


def grow_groups(
    table: ClusterTable, pieces: list[Lazy], groups: list[list[Job]], balance: bool
) -> list[Tree]:
    """Grow each group of trees in memory, in one task.

    Each of `pieces` holds one block's rows, by group and tree. With `balance`, each tree weighs the
    classes of its rows equally.
    """
    by_group = zip(groups, table.workers.transposed(pieces, len(groups)), strict=True)
    info = table.shared_info
    tasks = [lazy(_grow_all, info, *own, jobs=jobs, balance=balance) for jobs, own in by_group]
    return [tree for grown in table.workers.fetch(tasks) for tree in grown]


def _grow_all(info: TableInfo, *pieces: list[Block], jobs: list[Job], balance: bool) -> list[Tree]:
    trees, unit = [], info.units.target
    for (params, seed), block in zip(jobs, map(Block.joined, *pieces), strict=True):
        params = params._replace(min_impurity_decrease=params.min_impurity_decrease / unit / unit)
        bagging = Bagging(None, block.weights, balance)
        trees += grow_forest(info.problem(block), params, bagging, np.array([seed]), threads=1)
    return trees
