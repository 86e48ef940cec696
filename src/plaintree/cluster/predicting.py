"""Predict and score on a Dask collection, one partition at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plaintree.cluster.table import partitions
from plaintree.cluster.tree.partition import Totals
from plaintree.cluster.workers import active_workers, constant, lazy, lazy_map
from plaintree.engine.predictor import predictor_of
from plaintree.errors import DataError, PlaintreeError, require
from plaintree.learn.labelled import read_labelled
from plaintree.model.model import Model
from plaintree.table.table import Table


def map_partitions(model: Model, method: Callable[[Any], Any], X: Any) -> Any:
    """A lazy Dask array of what `method`, which uses the model, gives for each partition."""
    _refuse_several_outputs(model)
    arrays, columns = require("dask.array", "dask"), model.schema.columns
    shared, X = constant(method), partitions.by_rows(X)
    example = method(Table(columns, np.zeros((1, len(columns))), 1))
    parts = partitions.parts_of(X)
    lengths = X.chunks[0] if isinstance(X, arrays.Array) else [np.nan] * len(parts)
    blocks = [
        arrays.from_delayed(
            lazy(_call, shared, part, index=index, empty=example[:0]),
            shape=(length, *example.shape[1:]),
            meta=example[:0],
        )
        for index, (part, length) in enumerate(zip(parts, lengths, strict=True))
    ]
    return arrays.concatenate(blocks, allow_unknown_chunksizes=True)


def _refuse_several_outputs(model: Model) -> None:
    if len(model.schema.outputs) > 1:
        raise PlaintreeError("Several outputs are not supported on a cluster.")


def _call(method: Callable[[Any], Any], part: Any, index: int, empty: Any) -> Any:
    with partitions.reading_partition(index, part):
        return method(part) if len(part) else empty


def score(model: Model, X: Any, y: Any, sample_weight: Any) -> float:
    """Accuracy or R²."""
    _refuse_several_outputs(model)
    with active_workers() as workers:

        def measure(*parts: list[Any]) -> list[Any]:
            count = len(parts[0])
            return workers.fetch(lazy_map(_errors, [constant(model)] * count, range(count), *parts))

        measured = partitions.with_rows(workers, measure, X, y=y, sample_weight=sample_weight)
        found = list(filter(None, measured))
    if not found:
        raise DataError("There are no rows to score.")
    errors, targets = sum(errors for errors, _ in found), Totals.merged(each for _, each in found)
    whole = targets.weights[0] if model.task.has_classes else targets.cost
    return float(1 - errors / whole if whole else not errors)


def _errors(model: Model, index: int, X: Any, y: Any, weights: Any) -> tuple[float, Totals] | None:
    """The weighted sum of a partition's `Task.errors`, and the totals of its targets."""
    with partitions.reading_partition(index, X, y, weights):
        if not len(X):
            return None
        weights = partitions.read_weights(1 if weights is None else weights, len(X))
        table, targets, _ = read_labelled(model, X, y, n_jobs=1, strict=False)
        errors = model.task.errors(predictor_of(model).decide(table, n_jobs=1), targets)
    if not len(kept := np.flatnonzero(weights)):
        return None
    return errors[kept] @ weights[kept], Totals.of(targets[kept, 0] * 1.0, weights[kept])
