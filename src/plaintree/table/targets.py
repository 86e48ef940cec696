"""Targets and weights as the engine takes them, at fit and by a model's schema."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.errors import DataError, PlaintreeError
from plaintree.table.cells import CellError, Cells, in_row
from plaintree.table.encoding import parse_levels
from plaintree.table.levels import LevelFinder, as_category, recode, sort_levels
from plaintree.table.schema import Kind, Output, Schema
from plaintree.table.sources import (
    Source,
    is_a,
    is_single_value,
    is_sparse,
    open_source,
    read_column,
)
from plaintree.table.spelling import Spelling

Result = TypeVar("Result")

_TIMES = (Kind.DATETIME, Kind.DURATION)


def separate(data: Any, y: Any, schema: Schema | None = None) -> tuple[Source, Source]:
    """The columns and the targets, which `y` gives or names. If it is None, `schema` names them."""
    if isinstance(y, str):
        source = open_source(data, y, schema)
        return _parted(source, [source.find(y if schema else source.target or y)])
    if y is None and schema is not None:
        source = open_source(data, schema=schema)
        try:
            found = [source.find(output.name) for output in schema.outputs]
        except DataError as error:
            raise DataError(f"The target is needed too, as `y` or as a column. {error}") from None
        return _parted(source, found)
    if y is None:
        raise DataError(
            "Fitting requires y to be passed, but the target y is None. Give the target's values, "
            "or the name of its column."
        )
    source, targets = open_source(data, schema=schema), _open_targets(y)
    if targets.n_rows != source.n_rows:
        raise DataError(f"X has {source.n_rows:,} rows, but y has {targets.n_rows:,}.")
    return source, targets


def encode_targets(source: Source, classify: bool) -> tuple[tuple[Output, ...], Array]:
    """The outputs, and (rows, outputs) of class indices or numbers."""
    names = _names(source)

    def encode(index: int, cells: Cells) -> tuple[Output, Array]:
        spelling = source.spellings.get(names[index], Spelling())
        if not classify:
            return Output(names[index], None, spelling), _as_amounts(cells)
        codes, classes = _as_classes(cells, source.parts[index])
        return Output(names[index], classes, spelling), codes

    outputs, columns = zip(*_for_each_target(encode, source), strict=True)
    return outputs, _side_by_side(columns, classify)


def conform_targets(source: Source, outputs: Sequence[Output], strict: bool = True) -> Array:
    """Targets in a fitted model's terms. Unless `strict`, a new class is one past the last."""
    if len(source.parts) != len(outputs):
        raise DataError(
            f"y has {len(source.parts)} columns, but the model predicts {len(outputs)}."
        )

    def conform(index: int, cells: Cells) -> Array:
        if (classes := outputs[index].classes) is None:
            return _as_amounts(cells)
        cells = as_category(cells)
        finder = LevelFinder(classes.tolist(), outputs[index].spelling)
        found = map(finder.find, cells.levels)
        codes = recode(cells, [len(classes) if code is None else code for code in found])
        _refuse_gaps(codes)
        if strict and (new := codes == len(classes)).any():
            label = cells.levels[cells.values[new.argmax()]]
            raise CellError(
                f"is {label!r} {in_row(new.argmax())}, a class that the model never saw."
            )
        return codes

    return _side_by_side(_for_each_target(conform, source), outputs[0].classes is not None)


def drop_unanswered(source: Source, outputs: Sequence[Output]) -> tuple[Source, Array]:
    """The targets of the rows that have every one, and the indices of those rows."""
    columns, answered = [], np.ones(source.n_rows, np.bool_)
    for part, output in zip(source.parts, outputs, strict=False):
        cells = source.read(part)
        columns.append(cells := cells if cells.exact is None else as_category(cells))
        values = cells.values
        if cells.kind is Kind.CATEGORY:
            found = map(LevelFinder((), output.spelling).find, cells.levels)
            values = recode(cells, [0 if code is None else code for code in found])
        answered &= ~np.isnan(values)
    rows = np.flatnonzero(answered)
    if answered.all() or len(source.parts) != len(outputs):
        return source, rows
    parts = [cells._replace(values=cells.values[rows], all_used=False) for cells in columns]
    return source._replace(
        n_rows=len(rows), parts=parts, read=lambda cells: cells, matrix=None
    ), rows


def encode_weights(weights: Any, n_rows: int) -> Floats | None:
    if weights is None:
        return None
    shape = weights.shape if hasattr(weights, "shape") else np.asarray(weights).shape
    if not shape:
        weights, shape = np.full(n_rows, weights), (n_rows,)
    if shape != (n_rows,):
        raise DataError(f"sample_weight has the shape {shape}, but there are {n_rows:,} rows.")
    try:
        amounts = _as_amounts(read_column(weights))
    except CellError as error:
        raise error.of("sample_weight") from None
    if (negative := amounts < 0).any():
        raise DataError(f"sample_weight is negative {in_row(negative.argmax())}. Use 0 or more.")
    _refuse_overflow(amounts, "The values of sample_weight")
    if not amounts.any():
        raise DataError("Every sample_weight is zero. At least one weight must be above zero.")
    return amounts


def weigh_classes(
    class_weight: Any,
    outputs: Sequence[Output],
    targets: Array,
    weights: Floats | None,
    by_weight: bool = False,
) -> Floats | None:
    """The rows' weights times those of their classes.

    "balanced" evens out the classes' rows or, if `by_weight`, their weights: as scikit-learn's
    trees and its forests do.
    """
    if class_weight is None:
        return weights
    choices = class_weight if isinstance(class_weight, list) else [class_weight] * len(outputs)
    if len(choices) != len(outputs) or (isinstance(class_weight, Mapping) and outputs[1:]):
        raise PlaintreeError(f"class_weight takes a list of {len(outputs)} dicts, one an output.")
    product = np.ones(len(targets)) if weights is None else weights.copy()
    for choice, output, labels in zip(choices, outputs, targets.T, strict=True):
        assert output.classes is not None
        if isinstance(choice, str):
            amounts = weights if weights is None or by_weight else weights > 0
            totals = np.bincount(labels, amounts, len(output.classes))
            by_class = totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, np.inf)
        else:
            by_class = _given_class_weights(choice, output)
        with np.errstate(over="ignore"):
            product *= by_class[labels]
        _refuse_overflow(product, "The rows' weights under class_weight")
    if not product.any():
        raise PlaintreeError("class_weight leaves every row a weight of zero.")
    return product


def _refuse_overflow(weights: Floats, subject: str) -> None:
    with np.errstate(over="ignore"):
        if weights.sum() == np.inf:
            raise DataError(f"{subject} add up to more than 1.8e308. Scale them down.")


def _given_class_weights(given: Mapping[Any, Any], output: Output) -> Floats:
    assert output.classes is not None
    finder, by_class = LevelFinder(output.classes.tolist(), output.spelling), {}
    for label, weight in given.items():
        if not (isinstance(weight, int | float | np.number) and 0 <= weight < np.inf):
            raise PlaintreeError(f"class_weight takes weights of 0 or more, not {weight!r}.")
        by_class[finder.find(label)] = weight
    # As in scikit-learn, a spare label is no fault while every class has its weight: a fold of
    # cross-validation may lack a class.
    if None in by_class and len(by_class) <= len(output.classes):
        stray = next(label for label in given if finder.find(label) is None)
        raise PlaintreeError(
            f"class_weight names {stray!r}, but the classes are {output.classes[:20].tolist()}."
        )
    return np.array([by_class.get(code, 1) for code in range(len(output.classes))], np.float64)


def _parted(source: Source, targets: list[int]) -> tuple[Source, Source]:
    others = [index for index in range(len(source.parts)) if index not in targets]
    return source.pick(others), source.pick(targets)


def _open_targets(y: Any) -> Source:
    if is_sparse(y):
        raise DataError("A sparse y is not supported. Pass `y.toarray()`.")
    if isinstance(y, list | tuple):
        flat = not y or is_single_value(y[0])
    else:
        y = y if hasattr(y, "shape") or hasattr(y, "__len__") else np.asarray(y)
        if getattr(y, "shape", None) == ():
            raise DataError(f"y must have a value for each row, or name a column. Got {y}.")
        flat = not isinstance(y, Mapping) and len(getattr(y, "shape", "r")) == 1
    if not flat:
        return (
            open_source(y)._replace(read=read_column)
            if isinstance(y, np.ndarray)
            else open_source(y)
        )
    name = y.name if is_a(y, "pandas", "Series") or is_a(y, "polars", "Series") else None
    return Source([name] if name and isinstance(name, str) else None, len(y), [y], read_column)


def _names(source: Source) -> Sequence[str]:
    count = len(source.parts)
    return source.names or (["y"] if count == 1 else [f"y{index}" for index in range(count)])


def _for_each_target(work: Callable[[int, Cells], Result], source: Source) -> list[Result]:
    if not len(source.parts):
        raise DataError("y has no columns.")
    results = []
    for index, name in enumerate(_names(source)):
        try:
            results.append(work(index, source.read(source.parts[index])))
        except CellError as error:
            raise error.of(f"The target {name!r}") from None
    return results


def _side_by_side(columns: Sequence[Array], classify: bool) -> Array:
    targets = np.empty((len(columns[0]), len(columns)), np.uint32 if classify else np.float64)
    for index, column in enumerate(columns):
        targets[:, index] = column
    return targets


def _refuse_gaps(values: Array) -> None:
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        row = finite.argmin()
        fault = "missing (NaN)" if np.isnan(values[row]) else "infinite"
        raise CellError(f"is {fault} {in_row(row)}. Give it a value, or drop the row.")


def _refuse_times(cells: Cells) -> None:
    if cells.kind in _TIMES:
        raise CellError("holds dates or durations. Turn them into numbers, such as days, or text.")


def _as_amounts(cells: Cells) -> Floats:
    _refuse_times(cells)
    values = cells.values
    if cells.kind is Kind.CATEGORY:
        values = parse_levels(cells, float, np.nan, "where a number is needed.")
    _refuse_gaps(values)
    return np.array(values, np.float64)


def _as_classes(cells: Cells, given: Any) -> tuple[Array, Array]:
    """Each row's class index, and the sorted labels in their own type."""
    _refuse_times(cells)
    _refuse_gaps(cells.values)
    codes, labels = sort_levels(cells)
    _refuse_gaps(codes)
    texts = sum(isinstance(label, str) for label in labels)
    if 0 < texts < len(labels):
        raise CellError(f"mixes numbers and text, such as {labels[0]!r} and {labels[-1]!r}.")
    if fractions := [label for label in labels if isinstance(label, float)]:
        raise CellError(
            f"holds continuous values, such as {fractions[0]}. Unknown label type for a "
            "classifier: use a regressor, or turn the labels into text."
        )
    if cells.kind is not Kind.CATEGORY:
        return codes, np.array(labels, cells.values.dtype.newbyteorder("="))
    if isinstance(given, np.ndarray) and given.dtype.kind in "STU":
        return codes, np.array(labels, given.dtype)
    inferred = not texts or isinstance(given, list | tuple)
    return codes, np.array(labels, None if inferred else object)
