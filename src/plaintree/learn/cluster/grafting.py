"""Join the splits that the driver made and the branches that workers grew into one tree."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree.engine.problem import Problem
from plaintree.learn.cluster.spread import Spread, Units
from plaintree.learn.cluster.summaries import Summary
from plaintree.learn.cluster.tallying import Cut
from plaintree.model.nodes import BY_LEVELS, FLAG_BITS, NODE, pack_nodes
from plaintree.model.tree import Tree, narrowed


class Stem(NamedTuple):
    cut: Cut
    threshold: float
    left: int  # the right child has the next number


def graft(
    summaries: list[Summary], stems: dict[int, Stem], branches: dict[int, Tree], table: Spread
) -> Tree:
    """A node that has neither a stem nor a branch is a leaf."""
    pieces, stack = [], [0]
    while stack:
        node = stack.pop()
        pieces.append(branches.get(node) or _piece(summaries[node], stems.get(node), table))
        if stem := stems.get(node):
            stack += [stem.left + 1, stem.left]

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(piece, field) for piece in pieces])

    questions = np.concatenate([piece.nodes["question"] for piece in pieces])
    thresholds = np.concatenate([piece.nodes["threshold"] for piece in pieces])
    level_starts = np.cumsum([0, *(len(piece.levels) for piece in pieces[:-1])])
    offsets = np.repeat(level_starts, [piece.node_count for piece in pieces])
    thresholds += np.where(questions & BY_LEVELS, offsets, 0)
    nodes = pack_nodes(
        ~joined("is_leaf"), questions >> FLAG_BITS, questions % 2**FLAG_BITS, thresholds
    )
    return replace(
        pieces[0],
        nodes=nodes,
        levels=joined("levels"),
        impurity=joined("impurity"),
        leaf_rows=narrowed(joined("leaf_rows")),
        leaf_weights=joined("leaf_weights"),
        fitted=None if table.goal.class_counts else joined("fitted"),
    )


def _piece(summary: Summary, stem: Stem | None, table: Spread) -> Tree:
    """A leaf, or a split without its children."""
    criterion, _, answer, _ = summary.surveyed(table.goal)
    node, levels, n_leaves = np.array([(-np.inf, 0, 0)], NODE), np.empty(0, np.uint32), 1
    if stem:
        column, flags, levels, *_ = stem.cut
        threshold = 0 if flags & BY_LEVELS else stem.threshold
        node[0], n_leaves = (threshold, column << FLAG_BITS | flags, 1), 0
    return Tree(
        node,
        levels,
        criterion.node["cost"] / criterion.node["weight"],
        np.full(n_leaves, summary.n_rows),
        summary.weights[None][:n_leaves],
        np.array([[summary.origin + answer]]),
        table.goal.class_counts,
        len(table.schema.columns),
    )


def in_true_units(tree: Tree, problem: Problem, units: Units) -> Tree:
    """A tree that was grown on the blocks' targets and weights, as if on the user's."""
    return replace(
        tree,
        impurity=problem.true_impurity(tree.impurity),
        leaf_weights=narrowed(tree.leaf_weights * np.float64(units.weight)),
        fitted=None if tree.fitted is None else tree.fitted * units.target,
    )
