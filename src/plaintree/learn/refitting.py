"""Pass rows through a grown tree, to refit or to finish it.

A tree that was grown on synthetic or encoded rows is refitted to the real ones. Finishing rounds
long thresholds, and records what views need of the targets: each leaf's rows by class, each node's
quantiles or events, and survival curves.
"""

import math
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.audit import running_impurities
from plaintree.engine.growing.partition import is_heavier
from plaintree.engine.predictor import Predictor, predictor_of
from plaintree.engine.problem import Problem, Sample
from plaintree.errors import DataError
from plaintree.learn.forced_splits import as_leaves
from plaintree.learn.held_out import HeldOut
from plaintree.learn.labelled import Labelled, RowReducer
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.model.conditions import Interval, Split
from plaintree.model.edits import NodeArrays, collapse, from_arrays, remove_branches
from plaintree.model.model import Model
from plaintree.model.survival import Baseline, Hazard, time_grid
from plaintree.model.tasks import task_of
from plaintree.model.tree import Tree, narrowed
from plaintree.table.schema import Kind, Schema
from plaintree.table.table import Table

_LEVELS = np.array([0.1, 0.25, 0.75, 0.9])
_MAX_NODES = 20_000  # past which they would slow the fit and swell the model file
_POWERS = 0.0, 3.0

_SHORT_DIGITS = 5  # a threshold with no more is left as it is
_TYPES = {Kind.NUMBER: np.float64, Kind.FLOAT32: np.float32}  # views round the other kinds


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


def for_reading(model: Model, reduce_rows: RowReducer) -> Model:
    """With short thresholds and, if it is a single tree, with its nodes' quantiles."""
    trees = (shorten_thresholds(tree, model.schema, reduce_rows) for tree in model.trees)
    model = replace(model, trees=tuple(trees))
    return model if model.is_ensemble else with_quantiles(model, reduce_rows)


def summarised_again(model: Model, rows: Labelled) -> Model:
    """An edited tree, with the counts and summaries that the fitted one had."""
    model = with_class_rows(model, rows.reduce_rows)
    if not model.findings.node_summaries:
        return model
    if model.task.is_rate:
        return with_events(model, rows)
    return with_quantiles(model.with_findings(node_summaries=()), rows.reduce_rows)


def with_class_rows(model: Model, reduce_rows: RowReducer) -> Model:
    """Count the rows of each class, where weights or bootstrap samples hide that in the leaves."""
    if model.task.has_classes and model.is_ensemble:
        root = collapse(first := model.trees[0].scratch_copy(), np.arange(first.node_count) == 0)
        (totals,) = reduce_rows(partial(_leaf_class_rows, root), np.add)
        return model.with_provenance(class_rows=tuple(map(int, totals)))
    if model.task.has_classes and model.provenance.weighted:
        counts = reduce_rows(partial(_leaf_class_rows, model.tree), np.add)
        return replace(model, leaf_class_rows=narrowed(counts))
    return model


def _leaf_class_rows(tree: Tree, table: Table, targets: Array, threads: int) -> Array:
    reached = Predictor([tree]).apply(table, threads)[:, 0]
    return np.hstack(task_of(tree.class_counts).leaf_totals(tree, reached, targets, None)[2:])


def with_quantiles(model: Model, reduce_rows: RowReducer) -> Model:
    """A single tree with each node's quantiles, if it has one numeric target.

    They are rounded to between 1% and 0.1% of the range of the predictions, which is finer than a
    picture shows. On a cluster they are the mean of the blocks' quantiles.
    """
    tree = model.tree
    if not model.task.has_amounts or tree.n_outputs > 1 or tree.node_count > _MAX_NODES:
        return model
    totals = reduce_rows(partial(_quantiles_times_rows, tree), np.add)
    found = totals / tree.n_node_samples[:, None]
    digits = 2 - math.floor(math.log10(np.ptp(tree.node_values) or np.ptp(found) or 1))
    return model.with_findings(node_summaries=tuple(map(tuple, found.round(digits).tolist())))


def _quantiles_times_rows(tree: Tree, table: Table, targets: Array, threads: int) -> Floats:
    totals = np.zeros((tree.node_count, len(_LEVELS)))
    for node, rows in enumerate(rows_by_node(tree, table, threads)):
        if len(rows):
            totals[node] = np.sort(targets[rows, 0])[(_LEVELS * len(rows)).astype(int)] * len(rows)
    return totals


def with_events(model: Model, rows: Labelled, held_out: HeldOut | None = None) -> Model:
    """The model with its nodes' events and its baseline. The rows' weights include exposure."""
    assert rows.weights is not None
    rates, exposures, times = rows.targets.T
    weights, has_curves = rows.weights / exposures, bool(model.schema.outputs[0].event)
    grid = time_grid(times, rates > 0) if has_curves else np.empty(0)
    baseline, by_node = Baseline(tuple(grid.tolist())), []
    if not model.is_ensemble:
        for own in rows_by_node(model.tree, rows.table, 1):
            events = rates[own] @ exposures[own], rates[own] @ rows.weights[own]
            figures = [rounded(each, 12) for each in events]
            if has_curves:
                hazard = Hazard.of(times[own], rates[own] > 0, weights[own])
                longest = float(grid[grid <= times[own].max()][-1])
                curve = hazard.survival(grid).round(4).tolist()
                figures += [rounded(hazard.median(), 4), longest, *curve]
            by_node.append(tuple(figures))
    elif has_curves:
        power = _power(held_out.known()) if held_out else 1.0
        risks = predictor_of(model).predict(rows.table)[:, 0] ** power
        hazards = Hazard.of(times, rates > 0, weights, risks).cumulative(grid)
        baseline = Baseline(baseline.times, tuple(hazards.round(6).tolist()), power)
    return model.with_findings(node_summaries=tuple(by_node), baseline=baseline)


def _power(rows: HeldOut) -> float:
    """Cox's coefficient for the log of the held-out risks, which lie too close to 1 by design."""
    from scipy.optimize import minimize_scalar

    is_event, times = rows.targets[:, 0] > 0, rows.targets[:, 2]
    weights: Floats = np.ones(len(times)) if rows.weights is None else rows.weights

    def loss(power: float) -> float:
        risks = rows.values[:, 0] ** power
        hazard = Hazard.of(times, is_event, weights, risks)
        chances = (risks * hazard.steps[hazard.times.searchsorted(times)])[is_event]
        return float((power - 1) ** 2 - weights[is_event] @ np.log(chances) / weights.mean())

    return float(minimize_scalar(loss, bounds=_POWERS).x)


def shorten_thresholds(tree: Tree, schema: Schema, reduce_rows: RowReducer) -> Tree:
    """Move each long threshold to the shortest number in the middle half of its empty range."""
    types = [_TYPES.get(column.kind) for column in schema.columns]
    thresholds, features = tree.threshold.tolist(), tree.feature.tolist()
    long = [
        node
        for node in np.flatnonzero(~tree.is_leaf & np.isfinite(tree.threshold)).tolist()
        if types[features[node]] and rounded(thresholds[node], _SHORT_DIGITS) != thresholds[node]
    ]
    if not long:
        return tree
    nodes, margins = tree.nodes.copy(), reduce_rows(partial(_margins, tree, long), np.fmin)
    for node, margin in zip(long, margins.tolist(), strict=True):
        threshold, as_cell = thresholds[node], types[features[node]] or np.float64
        candidates = (float(as_cell(rounded(threshold, digits))) for digits in range(1, 18))
        near = (each for each in candidates if abs(each - threshold) <= margin / 2)
        nodes["threshold"][node] = next(near, threshold)
    return replace(tree, nodes=nodes)


def _margins(tree: Tree, nodes: list[int], table: Table, _: Array, threads: int) -> Floats:
    """For each of these nodes, the distance from its threshold to the nearest value of its rows."""
    by_node, margins = rows_by_node(tree, table, threads), {}
    for column, own in groupby(sorted(nodes, key=tree.feature.item), tree.feature.item):
        cells = table.column_block(column, column + 1)[0].astype(np.float64)
        for node in own:
            gaps = np.abs(cells[by_node[node]] - tree.threshold[node])
            margins[node] = np.fmin.reduce(gaps, initial=np.inf)
    return np.array([margins[node] for node in nodes])


def rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
