"""The kernel that grows trees: it takes pending nodes, and splits each or makes it a leaf."""

from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.base import Criterion
from plaintree.engine.growing.partition import (
    partition,
    record_categorical_split,
    record_numeric_split,
)
from plaintree.engine.growing.records import Grown
from plaintree.engine.problem import KernelParameters
from plaintree.engine.ranking.ranks import KeyValues, Ranks
from plaintree.engine.rng import splitmix64
from plaintree.engine.splitter.node_split import find_node_split, gather
from plaintree.engine.splitter.sparse import Nonzeros
from plaintree.engine.splitter.workspace import TIE_TOLERANCE, Workspace
from plaintree.jit import inlined, kernel, unsigned
from plaintree.model.nodes import FLAG_BITS

# How far the kernel goes with the pending nodes.
DEPTH_FIRST, ONE_LEVEL, SEARCH_ONLY = range(3)


@kernel
def grow_nodes(
    criterion: Criterion,
    ranks: Ranks,
    sparse: Nonzeros | None,
    key_values: KeyValues | None,
    sample_rows: Array,
    sample_weights: Floats,
    params: KernelParameters,
    columns: Array,
    work: Workspace,
    pending: Array,
    n_pending: int,
    mode: int,
    budget: int,
    out: Grown,
) -> tuple[int, int, int]:
    """Grow nodes until `budget` cells have been read or `out` is full.

    sparse: the ranks of a sparse table, or None
    key_values: given only if cuts are to be drawn at random
    sample_rows, sample_weights: uint32 and float64 (n_sampled,). Each node owns a slice of them,
        which is partitioned in place.
    columns: int64 (3, n_candidates): the candidate columns in tie-breaking order, a copy to
        shuffle, and a log of the swaps for undoing the shuffle
    pending: PENDING, of which `n_pending` are in use. It is a stack in DEPTH_FIRST mode, and
        otherwise a queue whose finished nodes stay at the front. Children are appended.

    Returns the lengths written to `out.nodes` and `out.levels`, and the new `n_pending`.
    """
    search, stats = work.search[0], criterion.node[0]
    n_grown = n_listed = 0
    while (
        0 < n_pending <= len(pending) - 2
        and n_grown < len(out.nodes)
        and budget > 0
        and n_listed + len(work.levels) < len(out.levels)
    ):
        n_pending -= mode == DEPTH_FIRST
        node, grown = pending[n_pending if mode == DEPTH_FIRST else n_grown], out.nodes[n_grown]
        rows, weights = sample_rows[node.start : node.stop], sample_weights[node.start : node.stop]
        stats.n_rows = len(rows)
        criterion.init_node(rows, weights)
        _write_as_leaf(criterion, node, out, n_grown)
        n_grown += 1
        if not begin_search(search, node, stats, params):
            continue
        budget -= find_node_split(
            criterion, ranks, sparse, key_values, node, rows, weights, params, columns, work
        )
        if not accept_split(search, node, stats, params) or mode == SEARCH_ONLY:
            continue

        gather(ranks, sparse, unsigned(search.column), rows, work)
        if ranks.facts[search.column].categorical:
            flags, length = record_categorical_split(work, len(rows), out.levels[n_listed:])
            grown.threshold, n_listed = n_listed, n_listed + length
        else:
            flags = record_numeric_split(search, work.keys, rows, key_values is not None, grown)
        grown.split, grown.leaf_rows = search.column << FLAG_BITS | flags, 0
        middle = node.start + partition(work, rows, weights)
        search.constraint = params.monotonic_cst[search.column] if search.monotonic else 0
        _init_child(pending[n_pending + 1], node, search, middle, False)
        _init_child(pending[n_pending], node, search, middle, True)
        n_pending += 2
    return n_grown, n_listed, n_pending


@inlined
def _write_as_leaf(criterion: Criterion, node: Any, out: Grown, index: int) -> None:
    stats, grown = criterion.node[0], out.nodes[index]
    node.column, node.cost, node.gain = -1, stats.cost, 0.0
    grown.weight, grown.split, grown.leaf_rows = stats.weight, 0, stats.n_rows
    out.impurity[index] = stats.cost / stats.weight
    for output in range(out.values.shape[1]):
        value = criterion.node_value(output)
        out.values[index, output] = min(max(value, node.min_value), node.max_value)


@inlined
def begin_search(search: Any, node: Any, stats: Any, params: KernelParameters) -> bool:
    """Reset `search` for a new node. False if a stopping rule makes the node a leaf."""
    search.cost, search.column, search.tolerance = np.inf, -1, TIE_TOLERANCE * stats.cost
    search.min_rows, search.monotonic = params.min_rows, len(params.monotonic_cst) > 0
    min_weight = max(params.min_weight, params.min_weight_share * node.tree_weight)
    search.min_weight = min_weight * (1 - TIE_TOLERANCE)
    search.min_value, search.max_value = node.min_value, node.max_value
    return bool(
        (stats.cost > 0)
        & (not node.must_be_leaf)
        & (node.depth < params.max_depth)
        & (stats.n_rows >= params.min_samples_split)
        & (stats.weight >= 2 * search.min_weight)
    )


@inlined
def accept_split(search: Any, node: Any, stats: Any, params: KernelParameters) -> bool:
    """Record the search's result in `node`. False if no split gains enough."""
    node.gain = max(stats.uncut_cost - search.cost, 0.0)
    if node.gain + search.tolerance >= params.min_gain_share * node.tree_weight:
        node.column = search.column
    return bool(node.column >= 0)


@inlined
def _init_child(child: Any, parent: Any, search: Any, middle: int, is_right: bool) -> None:
    """Fill in a child's PENDING record, which may be the parent's own. Rows split at `middle`."""
    child.start, child.stop = (middle, parent.stop) if is_right else (parent.start, middle)
    child.depth, child.seed = parent.depth + 1, splitmix64(parent.seed, -2 - is_right)
    child.tree_weight, child.constant = parent.tree_weight, parent.constant
    child.must_be_leaf = False
    side = search.constraint if is_right else -search.constraint
    child.min_value = search.middle if side > 0 else parent.min_value
    child.max_value = search.middle if side < 0 else parent.max_value
