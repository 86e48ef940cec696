"""What a model keeps of its training targets: quantiles or events by node, and survival curves."""

import math
from functools import partial

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import predictor_of
from plaintree.learn.backend import RowReducer
from plaintree.learn.held_out import HeldOut
from plaintree.learn.labelled import Labelled
from plaintree.learn.refitting import rows_by_node
from plaintree.learn.thresholds import rounded
from plaintree.model.model import Model
from plaintree.model.survival import Baseline, Hazard, time_grid
from plaintree.model.tree import Tree
from plaintree.table.table import Table

_LEVELS = np.array([0.1, 0.25, 0.75, 0.9])
_MAX_NODES = 20_000  # past which they would slow the fit and swell the model file
_POWERS = 0.0, 3.0


def with_quantiles(model: Model, reduce_rows: RowReducer) -> Model:
    """A single tree with each node's quantiles, if it has one numeric target.

    They are rounded to between 1% and 0.1% of the range of the predictions, which is finer than a
    picture shows. On a cluster they are the mean of the blocks' quantiles.
    """
    tree = model.tree
    is_plain = not (model.task.has_classes or model.task.is_rate)
    if not is_plain or tree.n_outputs > 1 or tree.node_count > _MAX_NODES:
        return model
    totals = reduce_rows(partial(_quantiles_times_rows, tree), np.add)
    found = totals / tree.n_node_samples[:, None]
    digits = 2 - math.floor(math.log10(np.ptp(tree.node_values) or np.ptp(found) or 1))
    return model.with_findings(node_summaries=tuple(map(tuple, found.round(digits).tolist())))


def _quantiles_times_rows(tree: Tree, table: Table, targets: Array, threads: int) -> Floats:
    order, starts, stops = rows_by_node(tree, table, threads)
    totals, targets = np.zeros((tree.node_count, len(_LEVELS))), targets[order, 0]
    for node in np.flatnonzero(stops > starts):
        own = np.sort(targets[starts[node] : stops[node]])
        totals[node] = own[(_LEVELS * len(own)).astype(int)] * len(own)
    return totals


def with_events(model: Model, rows: Labelled, held_out: HeldOut | None = None) -> Model:
    """The model with its nodes' events and its baseline. The rows' weights include exposure."""
    assert rows.weights is not None
    rates, exposures, times = rows.targets.T
    weights, has_curves = rows.weights / exposures, bool(model.schema.outputs[0].event)
    grid = time_grid(times, rates > 0) if has_curves else np.empty(0)
    baseline, by_node = Baseline(tuple(grid.tolist())), []
    if not model.is_ensemble:
        order, starts, stops = rows_by_node(model.tree, rows.table, 1)
        for own in map(order.__getitem__, map(slice, starts, stops)):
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
