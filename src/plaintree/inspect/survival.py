"""The chance of lasting past given times."""

from typing import Any

import numpy as np

from plaintree.arrays import Floats
from plaintree.errors import ParameterError, PlaintreeError, warn
from plaintree.model.model import Model
from plaintree.table.table import Table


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
