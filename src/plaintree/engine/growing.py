"""Grow trees: which nodes go to which thread, and in what order."""

import heapq
from collections.abc import Sequence
from itertools import count
from operator import itemgetter

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.assembly import assemble
from plaintree.engine.grower import DEPTH_FIRST, ONE_LEVEL, SEARCH_ONLY, Output
from plaintree.engine.job import CELLS_PER_CALL, Job
from plaintree.engine.problem import Limits, Problem, Sample
from plaintree.engine.workspace import TIE_TOLERANCE
from plaintree.model.tree import Tree
from plaintree.threads import run_all, run_spreading

_CELLS_WORTH_A_THREAD = 2**17
_CELLS_WORTH_SHARING = 2**20  # of one node among threads


def grow(problem: Problem, samples: Sequence[Sample], limits: Limits, threads: int) -> list[Tree]:
    """A tree for each sample. The number of threads never changes the result."""
    if limits.max_leaf_nodes is not None:
        jobs = [Job(problem, [sample], limits) for sample in samples]
        share = max(1, threads // len(jobs))
        return run_all(
            lambda job: _grow_best_first(job, limits.max_leaf_nodes or 0, share), jobs, threads
        )
    job = Job(problem, samples, limits)
    cells = _cells(job, job.roots)
    threads = min(threads, 1 + cells.sum() // _CELLS_WORTH_A_THREAD)
    # Large nodes are split one at a time, until the subtrees can be dealt out evenly.
    largest_task = max(_CELLS_WORTH_A_THREAD, cells.sum() // (3 * threads))
    largest_task = largest_task if threads > 1 else 4 * CELLS_PER_CALL

    def advance(task: tuple[int, Array]) -> list[tuple[int, Array]]:
        size, nodes = task
        if size <= largest_task:
            _finish(job, nodes)
            return []
        share_of_rows = _rows(nodes)[0] / (len(job.rows) - job.rows_settled)
        columns = _shortlist(job, nodes, size, int(threads * share_of_rows + 0.3))
        grown, children = job.run(nodes, ONE_LEVEL, columns)
        job.grown.append(grown)
        progress.report("Growing", job.rows_settled / len(job.rows))
        return _tasks(job, children)

    if threads == 1 and cells.max() <= largest_task:
        _finish(job, job.roots[::-1])
    else:
        run_spreading(advance, _tasks(job, job.roots), itemgetter(0), threads)
    return assemble(job)[0]


def _tasks(job: Job, nodes: Array) -> list[tuple[int, Array]]:
    return [(size, nodes[at : at + 1]) for at, size in enumerate(_cells(job, nodes).tolist())]


def _finish(job: Job, stack: Array) -> None:
    """Grow these nodes' whole subtrees."""
    while len(stack):
        before = _rows(stack).sum()
        grown, stack = job.run(stack, DEPTH_FIRST)
        job.grown.append(grown)
        job.rows_settled += before - _rows(stack).sum()
        progress.report("Growing", job.rows_settled / len(job.rows))


def _rows(nodes: Array) -> Array:
    return np.asarray(nodes["stop"] - nodes["start"])


def _cells(job: Job, nodes: Array) -> Array:
    """About how much work searching each node is."""
    may_split = (nodes["depth"] < job.rules.max_depth) & ~nodes["must_be_leaf"]
    return np.asarray(_rows(nodes) * may_split * job.rules.columns_to_try * job.effort)


def _split_level(job: Job, nodes: Array, threads: int) -> tuple[Array, Array]:
    """Split each node once. Their GROWN records, and the children of those that split."""
    cells = _cells(job, nodes)
    threads = threads if cells.sum() > _CELLS_WORTH_A_THREAD else 1
    large = (cells > 4 * CELLS_PER_CALL) | (cells * threads > 1.3 * cells.sum())
    tasks = [
        (nodes[[node]], _shortlist(job, nodes[[node]], cells[node], threads))
        for node in np.flatnonzero(large)
    ]
    others = np.flatnonzero(~large)[np.argsort(-cells[~large])]
    n_runs = min(len(others), 2 * threads - 1)
    tasks += [(nodes[others[run::n_runs]], job.problem.tie_order) for run in range(n_runs)]

    def split(task: tuple[Array, Array]) -> list[tuple[Output, Array]]:
        (queue, columns), results = task, []
        while len(queue):
            grown, rest = job.run(queue, ONE_LEVEL, columns)
            untouched = len(queue) - len(grown.nodes)
            results.append((grown, rest[untouched:]))
            queue = rest[:untouched]
        return results

    results = [result for some in run_all(split, tasks, threads) for result in some]
    job.grown += [grown for grown, _ in results]
    progress.report("Growing")
    records = np.concatenate([grown.nodes for grown, _ in results])
    return records, np.concatenate([children for _, children in results])


def _shortlist(job: Job, node: Array, cells: int, threads: int) -> Array:
    """The columns that might win a node.

    One too large for a thread, or for a call, is searched by shares of its columns. The kernel then
    chooses among the shares' winners, so that the tie rule stays in one place.
    """
    order, threads = job.problem.tie_order, max(threads, 1)
    n_shares = min(len(order), threads * -(-cells // (4 * CELLS_PER_CALL * threads)))
    if job.rules.shuffle or len(order) < 4 or n_shares < 2 or cells < _CELLS_WORTH_SHARING:
        return order
    shares = [order[share::n_shares] for share in range(n_shares)]
    found = run_all(lambda columns: job.run(node, SEARCH_ONLY, columns)[0].nodes, shares, threads)
    winners = np.concatenate(found)
    margin = 100 * TIE_TOLERANCE * winners["impurity"] * winners["weight"]
    close = winners["column"][winners["gain"] >= winners["gain"].max() - margin]
    return np.asarray(order[(order[:, None] == close).any(axis=1)])


def _grow_best_first(job: Job, max_leaves: int, threads: int) -> Tree:
    """Grow whatever may be among the best splits, a level at a time, and then keep those.

    A split is made before another only if the least gain on its path, its promise, is no lower.
    """
    waiting, promise_at, promises = job.roots, {0: np.inf}, np.empty(0)
    while len(waiting):
        records, children = _split_level(job, waiting, threads)
        splits = records[records["column"] >= 0]
        inherited = [promise_at[start] for start in (splits["place"] >> 32).tolist()]
        promised = np.minimum(splits["gain"], inherited)
        promises = np.sort(np.concatenate([promises, promised]))[-(max_leaves - 1) :]
        needed = promises[0] * (1 - 1e-6) if len(promises) == max_leaves - 1 else 0
        children["must_be_leaf"] = np.repeat(promised < needed, 2)
        promise_at = dict(
            zip(children["start"].tolist(), np.repeat(promised, 2).tolist(), strict=True)
        )
        waiting = children
    (tree,), gains = assemble(job)
    return keep_best_first(tree, gains, max_leaves)


def keep_best_first(tree: Tree, gains: Floats, max_leaves: int) -> Tree:
    """The tree that comes of always making, of this one's splits, the open one of highest gain."""
    # Rounded, so that gains that differ by the order of their sums tie, and go to the first node.
    losses = (-gains / (gains.max() or 1)).astype(np.float32).tolist()
    rights, to_leaves = tree.children_right.tolist(), np.ones(tree.node_count, np.bool_)
    frontier = [(losses[0], 0)] if tree.node_count > 1 else []
    for leaves in count(1):
        if not frontier or leaves == max_leaves:
            break
        node = heapq.heappop(frontier)[1]
        to_leaves[node] = False
        for child in node + 1, rights[node]:
            if rights[child] >= 0:
                heapq.heappush(frontier, (losses[child], child))
    return tree.collapse(to_leaves)
