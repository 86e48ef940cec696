"""What views show of a tree: the top of a large one, and the conditions along its paths."""

import heapq
from collections.abc import Iterator
from numbers import Integral

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import PlaintreeError
from plaintree.model.conditions import Condition, Interval
from plaintree.model.edits import collapse
from plaintree.model.tree import Tree


def check_limit(name: str, limit: object, least: int) -> None:
    if limit is not None and not (isinstance(limit, Integral) and int(limit) >= least):
        raise PlaintreeError(f"`{name}` takes None or a whole number from {least}, not {limit!r}.")


def top_splits(tree: Tree, max_depth: int | None = None, max_leaves: int | None = None) -> Array:
    """A mask of the splits to show. Those whose subtrees remove the most impurity come first."""
    check_limit("max_depth", max_depth, 0)
    check_limit("max_leaves", max_leaves, 1)
    allowed = ~tree.is_leaf if max_depth is None else ~tree.is_leaf & (tree.depths < max_depth)
    if max_leaves is None or allowed.sum() < max_leaves:
        return np.asarray(allowed)
    costs = tree.impurity * tree.weighted_n_node_samples
    removed = costs - tree.sum_over_leaves(costs[tree.is_leaf, None])[:, 0]
    opened = np.zeros_like(allowed)
    waiting = [(0.0, 0)]
    for _ in range(max_leaves - 1):
        _, node = heapq.heappop(waiting)
        opened[node] = True
        for child in node + 1, int(tree.children_right[node]):
            if allowed[child]:
                heapq.heappush(waiting, (-removed[child], child))
    return np.asarray(opened)


def fold(tree: Tree, opened: Array) -> tuple[Tree, Array]:
    """The tree with only the splits in this mask, and its nodes' numbers in the whole tree."""
    nodes = np.flatnonzero(opened[tree.parents] | (tree.depths == 0))
    return tree if len(nodes) == tree.node_count else collapse(tree, ~opened), nodes


def larger_branches(tree: Tree) -> Array:
    """A mask of the nodes with more training weight than their sibling. In a tie, the right one.

    Growing sends there whatever a split did not see, so a view can state that route only once.
    """
    splits = np.flatnonzero(~tree.is_leaf)
    lefts, rights, weights = splits + 1, tree.children_right[splits], tree.weighted_n_node_samples
    larger = np.where(weights[lefts] > weights[rights], lefts, rights)
    return np.isin(np.arange(tree.node_count), larger)


def path_to(tree: Tree, end: int) -> Iterator[tuple[int, Condition]]:
    """Each node below the root on the way to `end`, with its branch's condition."""
    node = 0
    while node != end:
        split, right = tree.split(node), int(tree.children_right[node])
        node, branch = (node + 1, split.left) if end < right else (right, split.right)
        yield node, branch


def merged_path(tree: Tree, end: int) -> dict[int, tuple[Condition, bool]]:
    """By column: the conditions on the way to `end` as one, and whether all are larger branches."""
    is_larger, merged = larger_branches(tree), dict[int, tuple[Condition, bool]]()
    for node, branch in path_to(tree, end):
        known, all_larger = merged.get(branch.column, (branch, True))
        merged[branch.column] = known & branch, all_larger and is_larger[node]
    return merged


def in_context(tree: Tree) -> Iterator[tuple[int, Condition]]:
    """Each node's branch, without the levels and missing values that never reach its split."""
    for node, branch, path in tree.walk():
        if isinstance(branch, Interval):
            yield node, branch._replace(missing=path[branch.column].missing)
        elif branch is not None:
            yield node, path[branch.column]
