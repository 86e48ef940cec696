"""Read the user's rows, with or without their targets, by a fitted model's schema."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.problem import Problem, Sample
from plaintree.engine.ranking import rank
from plaintree.errors import DataError
from plaintree.learn.rates import make_problem, read_outcomes
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table import targets
from plaintree.table.conforming import Reader, with_unused_columns
from plaintree.table.sources import Source, open_source
from plaintree.table.table import Table

Measure: TypeAlias = Callable[[Table, Array, int], Array]  # of rows, their targets and threads
RowReducer: TypeAlias = Callable[[Measure, np.ufunc], Array]  # as `Backend.reduce_rows`

# Kept off the model, which is plain data, and dropped with it.
_readers: WeakKeyDictionary[Model, Reader] = WeakKeyDictionary()


class Labelled(NamedTuple):
    """Rows with their (rows, outputs) targets and their weights."""

    table: Table
    targets: Array
    weights: Floats | None

    def take(self, rows: Array) -> "Labelled":
        weights = None if self.weights is None else self.weights[rows]
        return Labelled(self.table.take(rows), self.targets[rows], weights)

    def reduce_rows(self, measure: Measure, _: np.ufunc) -> Array:
        """As `Backend.reduce_rows`."""
        return measure(self.table, self.targets, 1)

    def at_most(self, n_rows: int) -> "Labelled":
        """A fixed random sample."""
        if len(self.targets) <= n_rows:
            return self
        return self.take(np.sort(np.random.default_rng(0).permutation(len(self.targets))[:n_rows]))

    def through(self, tree: Tree, leaves: Array, node: int) -> Sample:
        """The rows of some weight that pass through a node, given the leaf that each reaches."""
        inside = (node <= leaves) & (leaves < node + tree.subtree_sizes[node])
        sample = Sample.of(len(leaves), inside if self.weights is None else inside * self.weights)
        if not len(sample.rows):
            raise DataError(f"None of these rows reaches node {node}. Pass the training rows.")
        return sample

    def learnable(self, class_counts: tuple[int, ...]) -> "Labelled":
        """Without the rows of no weight, or of a class that the model never saw."""
        kept = np.ones(len(self.targets), bool) if self.weights is None else self.weights > 0
        if class_counts:
            kept &= (self.targets < class_counts).all(axis=1)
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def class_weighted(self, model: Model) -> "Labelled":
        """With the weights that fitting saw: these, times `class_weight` or the exposure."""
        class_weight, outputs = model.parameters.class_weight, model.schema.outputs
        weights = targets.weigh_classes(class_weight, outputs, *self[1:])
        return self._replace(weights=model.task.weights(self.targets, weights))


def read_features(model: Model, X: Any, n_jobs: int | None = None) -> Table:
    """A path, frame, array or single row."""
    if isinstance(X, Table):  # held-out rows, on their way through a scorer
        return X
    if (reader := _readers.get(model)) is None:
        reader = _readers[model] = Reader(model.schema, model.class_name)
    return reader.read(X, n_jobs)


def with_all_columns(model: Model, data: Any, y: Any = None) -> tuple[Model, Source]:
    """A model that also reads the unused columns of `data`, and the opened data to give it."""
    source = open_source(data, y if isinstance(y, str) else None, model.schema)
    if any(column.unused for column in model.schema.columns):
        model = replace(model, schema=with_unused_columns(source, model.schema))
    return model, source


def read_labelled(
    model: Model,
    data: Any,
    y: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    *,
    strict: bool = True,
    skip_missing: bool = False,
    finds_weights: bool = True,
) -> Labelled:
    """Rows and their targets. Without `y`, `data` holds the target.

    A class that the model never saw is an error or, unless `strict`, one past the last class.
    A missing target is an error or, with `skip_missing`, a row to leave out.
    With `finds_weights`, the column that weighted the training rows stands in for `sample_weight`.
    """
    outputs = model.schema.outputs
    columns, given = targets.separate(data, y, model.schema)
    table = read_features(model, columns, n_jobs)
    weights = targets.encode_weights(sample_weight, table.n_rows)
    given, rows = targets.drop_unanswered(given, outputs) if skip_missing else (given, None)
    name = model.provenance.weights
    if finds_weights and weights is None and name and name in (columns.names or ()):
        weights = targets.column_weights(columns, name, rows)
    if rows is not None and len(rows) < table.n_rows:
        table, weights = table.take(rows), None if weights is None else weights[rows]
    values = targets.conform_targets(given, outputs, strict)
    if model.task.is_rate:
        rows = np.arange(len(values)) if rows is None else rows
        values = read_outcomes(columns, outputs[0], values[:, 0], rows, weights)
    return Labelled(table, values, weights)


def read_answered(model: Model, data: Any, y: Any = None) -> Labelled:
    """New rows to judge a model by: those with a target of any class, each counted once."""
    return read_labelled(model, data, y, strict=False, skip_missing=True, finds_weights=False)


def problem_of(model: Model, rows: Labelled, criterion: str, threads: int) -> Problem:
    """These rows ranked, so that trees like the model's can be grown on them."""
    columns, read = list(rows.table.columns), rows.table.column_reader()
    for index, column in enumerate(columns):
        if column.levels and (read(index) == len(column.levels)).any():  # a level never seen
            columns[index] = column._replace(levels=(*column.levels, ""))
    ranked = rank(replace(rows.table, columns=tuple(columns)), threads)
    return make_problem(ranked, criterion, rows.targets, model.schema)
