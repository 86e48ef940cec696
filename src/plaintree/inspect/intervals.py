"""How uncertain each row's outcome is: a prediction interval, or its chances of survival."""

from typing import Any

import numpy as np

from plaintree.arrays import Floats
from plaintree.errors import ParameterError, PlaintreeError, warn
from plaintree.model.intervals import ErrorBands
from plaintree.model.model import Model
from plaintree.table.table import Table


def error_bands(model: Model) -> tuple[ErrorBands, ...]:
    """Those of each target, or an error that says why the model has none."""
    if model.task.has_classes:
        raise PlaintreeError("Intervals are for numeric targets. For classes, use probabilities.")
    if model.task.is_rate:
        raise PlaintreeError("Prediction intervals are not supported with exposure or event.")
    if not model.findings.error_bands:
        raise PlaintreeError(
            "Intervals come from errors on held-out rows, and this model has none. Fit 30 rows or "
            "more with plaintree.fit, the fit command, DecisionTreeRegressorCV or oob_score=True. "
            "For a smaller tree, set max_leaves when fitting, since edits discard those errors."
        )
    return model.findings.error_bands


def prediction_intervals(model: Model, predictions: Floats, coverage: float = 0.9) -> Floats:
    """The (rows, targets, 2) lows and highs of (rows, targets) predictions."""
    pairs = zip(error_bands(model), predictions.T, strict=True)
    return np.stack([bands.bounds(column, coverage) for bands, column in pairs], axis=1)


def survival_chances(model: Model, predictor: Any, table: Table, times: Any) -> Floats:
    """(rows, times), from the Kaplan-Meier curve of a row's leaf, or an ensemble's baseline."""
    grid, hazards, power = model.findings.baseline
    if not grid:
        raise PlaintreeError("Survival curves need a model that was fitted with event (--event).")
    at = np.atleast_1d(times)
    if at.ndim > 1 or at.dtype.kind not in "iuf" or not (at >= 0).all():
        raise ParameterError(f"times takes numbers of 0 or more, not {times!r}.")
    if (at > grid[-1]).any():
        warn(f"No training row was followed past {grid[-1]:g}, so later chances are too high.")
    if model.is_ensemble:
        risks = predictor.predict(table) ** power
        return np.asarray(np.exp(-risks * np.interp(at, grid, hazards)))
    curves = [np.interp(at, grid, node[-len(grid) :]) for node in model.findings.node_summaries]
    return np.asarray(np.take(curves, predictor.apply(table)[:, 0], axis=0))
