"""Refit a tree to other rows than it was grown on: real ones after synthetic or encoded ones."""

from dataclasses import replace

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.audit import running_impurities
from plaintree.engine.growing.partition import is_heavier
from plaintree.engine.predictor import Predictor
from plaintree.engine.problem import Problem, Sample
from plaintree.errors import DataError
from plaintree.learn.forced_splits import as_leaves
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.model.conditions import Interval, Split
from plaintree.model.edits import NodeArrays, from_arrays, remove_branches
from plaintree.model.tree import Tree, narrowed
from plaintree.table.table import Table


def refit_leaves(
    sequence: PruningSequence, problem: Problem, sample: Sample, min_rows: int
) -> PruningSequence:
    """Recount the leaves with the sample's rows, and remove splits that leave too few on a side.

    Probabilities then come from these rows. Regression values stay as grown: they vary less.
    """
    tree = _counted(sequence.tree, problem, sample)
    splits, rows = np.flatnonzero(~tree.is_leaf), tree.n_node_samples
    rights = tree.children_right[splits]
    lesser = np.where(rows[splits + 1] < rows[rights], splits + 1, rights)
    tops = lesser[rows[lesser] < min_rows]
    tree, kept = remove_branches(tree, tops)
    if rows[tops].any():
        tree = _counted(tree, problem, sample)
    order = (np.cumsum(kept) - 1)[sequence.order[kept[sequence.order]]]
    return sequence._replace(tree=tree, order=order)


def refit_impurities(tree: Tree, problem: Problem, sample: Sample) -> Tree:
    """The tree with the impurity of the sample's rows at every node.

    Missing values and levels that none of a node's rows has are sent to its heavier side.
    """
    table, weights = problem.ranked.table.take(sample.rows), tree.weighted_n_node_samples
    arrays, splits = NodeArrays.of([tree]), {}
    for node, own in enumerate(rows_by_node(tree, table, 1)):
        running = running_impurities(problem, sample.rows[own], sample.weights[own])
        arrays.impurity[node] = running[-1]
        if not tree.is_leaf[node]:
            cells = table.values_at(own, np.full(len(own), tree.feature[node]))
            left = is_heavier(weights[node + 1], weights[tree.children_right[node]])
            splits[node] = with_default_side(tree.split(node), cells, left)
    return from_arrays(arrays.with_splits(splits), tree.class_counts, tree.n_features)[0]


def recount(tree: Tree, problem: Problem, weights: Floats | None) -> Tree:
    """The same splits, with each node's rows, weights, impurity and value from all these rows.

    Unlike the functions above it asks the grower, since only a criterion knows a node's value.
    """
    everything, samples = Sample.of(len(problem.targets), weights), []
    for node, own in enumerate(map(np.sort, rows_by_node(tree, problem.ranked.table, 1))):
        if not len(own):
            raise DataError(f"None of these rows reaches node {node}. Pass the training rows.")
        samples.append(Sample(everything.rows[own], everything.weights[own]))
    *_, impurity, rows, totals, fitted = NodeArrays.of(as_leaves(problem, samples))
    rows, totals = rows[tree.is_leaf], totals[tree.is_leaf]
    return replace(tree, impurity=impurity, leaf_rows=rows, leaf_weights=totals, fitted=fitted)


def rows_by_node(tree: Tree, table: Table, threads: int) -> list[Array]:
    """The indices of the rows that pass through each node, in the order of their leaves."""
    leaves = Predictor([tree]).apply(table, threads)[:, 0]
    order = np.argsort(leaves.astype(np.min_scalar_type(tree.node_count)), kind="stable")
    edges = np.append(0, np.bincount(leaves, minlength=tree.node_count).cumsum())
    return [order[edges[node] : edges[node + size]] for node, size in enumerate(tree.subtree_sizes)]


def with_default_side(split: Split, cells: Floats, left: bool) -> Split:
    """The same split of these cells, which sends any other level or missing value to one side."""
    missing_left = split.left.missing if np.isnan(cells).any() else left
    if isinstance(split.left, Interval):
        return Split.at_threshold(split.column, split.left.high, missing_left)
    present = np.unique(cells[~np.isnan(cells)]).astype(int).tolist()
    listed = frozenset(filter((split.right if left else split.left).admits, present))
    return Split.by_levels(split.column, listed, not left, missing_left)


def _counted(tree: Tree, problem: Problem, sample: Sample) -> Tree:
    table, targets = problem.ranked.table.take(sample.rows), problem.targets[sample.rows]
    reached = Predictor([tree]).apply(table, 1)[:, 0]
    totals = problem.task.leaf_totals(tree, reached, targets, sample.weights, problem.target_scale)
    if problem.criterion == "squared_error":
        weight, squares, *sums = tree.sum_over_leaves(np.column_stack(totals)).T
        weight = np.where(weight, weight, 1)
        variances = (squares / weight - np.square(sums / weight).sum(axis=0)) / len(sums)
        tree = replace(tree, impurity=problem.true_impurity(np.maximum(variances, 0)))
    return replace(
        tree,
        leaf_rows=narrowed(np.bincount(reached, minlength=tree.node_count)[tree.is_leaf]),
        leaf_weights=narrowed(np.column_stack(totals[2:] if tree.class_counts else totals[:1])),
    )
