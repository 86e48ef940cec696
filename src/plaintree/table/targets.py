"""Encode each row's targets and weight, for training or by a fitted model's schema.

The target of a rate comes with a column of exposures, and that of survival with one of events.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.errors import DataError, ParameterError, PlaintreeError, warn
from plaintree.phrases import some
from plaintree.table import sources
from plaintree.table.cells import CellError, Cells, as_level, in_row
from plaintree.table.levels import LevelFinder, as_category, levels_as_numbers, sort_levels
from plaintree.table.schema import Column, Kind, Level, Schema, Spelling, Target
from plaintree.table.sources import Source, is_a, open_source, read_column

_EVENT = re.compile(r"dead|died|death|deceased|event|fail(ed|ure)|churn(ed)?|left|cancell?ed")
_CENSORED = re.compile(r"alive|living|survived|cens(or(ed)?)?|active|stayed|retained|no event")
_YES, _NO = re.compile(r"y(es)?|t(rue)?"), re.compile(r"no?|f(alse)?")


def separate(data: Any, y: Any, schema: Schema | None = None) -> tuple[Source, Source]:
    """Open the features and the targets as two sources.

    `y` holds the targets or names their column. If it is None, `schema` names their columns.
    """
    if isinstance(y, str) or (y is None and schema):
        source = open_source(data, y, schema)
        if schema and y is None:
            try:
                found = [source.find(output.name) for output in schema.outputs]
            except DataError as error:
                raise DataError(f"The target is needed too, as `y` or a column. {error}") from None
        else:
            found = [source.find(str(y if schema else source.target or y))]
        others = [index for index in range(len(source.parts)) if index not in found]
        return source.pick(others), _as_in_training(source.pick(found), schema)
    if y is None:
        raise DataError(
            "Fitting requires y to be passed, but the target y is None. Give the target's values, "
            "or the name of its column."
        )
    source, targets = open_source(data, schema=schema), _open_targets(y)
    if targets.n_rows != source.n_rows:
        raise DataError(f"X has {source.n_rows:,} rows, but y has {targets.n_rows:,}.")
    _check_index(data, y)
    return source, _as_in_training(targets, schema)


def _check_index(data: Any, y: Any) -> None:
    """Warn if two pandas objects have the same index labels in different orders."""
    are_pandas = all(is_a(each, "pandas.core.generic", "NDFrame") for each in (data, y))
    if are_pandas and not data.index.equals(y.index) and Counter(data.index) == Counter(y.index):
        warn(
            "X and y have the same index labels in different orders, and their rows are paired by "
            "position. Pass `y.loc[X.index]` to pair them by label, or `y.to_numpy()` if this is "
            "intended."
        )


def _as_in_training(targets: Source, schema: Schema | None) -> Source:
    """For a model from `plaintree.fit`, parse a target of unknown texts as in a file."""
    if not (schema and schema.inferred and len(targets.parts) == 1):
        return targets
    (output,), (cells,) = schema.outputs, _map_targets(lambda _, cells: cells, targets)
    labels = () if output.classes is None else tuple(output.classes.tolist())
    if not set(cells.levels) <= {*labels, None}:
        from plaintree.table.text import parse_text

        kind = Kind.CATEGORY if labels else Kind.NUMBER
        cells = parse_text(cells, Column(output.name, kind, labels, spelling=output.spelling))
    return targets._replace(parts=[cells], read=read_column, matrix=None)


def encode_targets(source: Source, classify: bool) -> tuple[tuple[Target, ...], Array]:
    """A `Target` for each output, and a (rows, outputs) array of class indices or numbers."""
    names = _names(source)

    def encode(index: int, cells: Cells) -> tuple[Target, Array]:
        spelling = source.spellings.get(names[index], Spelling())
        if not classify:
            return Target(names[index], None, spelling), _as_numbers(cells)
        codes, classes = _as_classes(cells, source.parts[index])
        return Target(names[index], classes, spelling), codes.astype(np.uint32)

    outputs, columns = zip(*_map_targets(encode, source), strict=True)
    return outputs, np.column_stack(columns)


def conform_targets(source: Source, outputs: Sequence[Target], strict: bool = True) -> Array:
    """Encode targets by a fitted model. Unless `strict`, an unseen class is `len(classes)`."""
    if (count := len(source.parts)) != len(outputs):
        raise DataError(f"y has {count} columns, but the model predicts {len(outputs)}.")

    def conform(index: int, cells: Cells) -> Array:
        if (classes := outputs[index].classes) is None:
            return _as_numbers(cells)
        cells = as_category(cells)
        codes = LevelFinder(classes.tolist(), outputs[index].spelling).encode(cells, len(classes))
        _check_finite(codes)
        if (new := codes == len(classes)).any():
            label = cells.levels[cells.values[new.argmax()]]
            fault = f"is {label!r} {in_row(new.argmax())}, a class that the model never saw."
            if strict:
                raise CellError(fault)
            if new.all():
                warn(f"No row has a known class: y {fault} It knows {classes[:5].tolist()}.")
        return codes.astype(np.uint32)

    return np.column_stack(_map_targets(conform, source))


def drop_unanswered(source: Source, outputs: Sequence[Target]) -> tuple[Source, Array]:
    """Drop the rows with a missing target. Returns the other rows' targets and their indices."""
    columns, present = _map_targets(lambda _, cells: cells, source), np.ones(source.n_rows, bool)
    for cells, output in zip(columns, outputs, strict=False):
        finder = LevelFinder((), output.spelling)  # knows the training file's missing-value marks
        values = finder.encode(cells, 0) if cells.kind is Kind.CATEGORY else cells.values
        present &= ~np.isnan(values)
    return source.with_cells(columns, present), np.flatnonzero(present)


def _open_targets(y: Any) -> Source:
    if sources.is_sparse(y):
        raise DataError("A sparse y is not supported. Pass `y.toarray()`.")
    y = y if hasattr(y, "shape") or hasattr(y, "__len__") else np.asarray(y)
    if (shape := getattr(y, "shape", None)) == ():
        raise DataError(f"y must have a value for each row, or name a column. Got {y}.")
    has_rows = isinstance(y, list | tuple) and y and not sources.is_single_value(y[0])
    if has_rows or isinstance(y, Mapping) or (shape and len(shape) > 1):
        source = open_source(y)
        # In a matrix of text, numerals stay text, since they are labels.
        is_text = isinstance(y, np.ndarray) and y.dtype.kind in "UST"
        return source._replace(parts=y.T, read=read_column) if is_text else source
    name = y.name if is_a(y, "pandas", "Series") or is_a(y, "polars", "Series") else None
    return Source([name] if name and isinstance(name, str) else None, len(y), [y], read_column)


def _names(source: Source) -> Sequence[str]:
    count = len(source.parts)
    return source.names or (["y"] if count == 1 else [f"y{index}" for index in range(count)])


def _map_targets(work: Callable[[int, Cells], Any], source: Source) -> list[Any]:
    if not len(source.parts):
        raise DataError("y has no columns.")
    return source._replace(names=_names(source)).map(work, noun="The target")


def _check_finite(values: Array) -> None:
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        row = finite.argmin()
        fault = "missing (NaN)" if np.isnan(values[row]) else "infinite"
        raise CellError(f"is {fault} {in_row(row)}. Give it a value, or drop the row.")


def _check_not_times(cells: Cells) -> None:
    if cells.kind in (Kind.DATETIME, Kind.DURATION):
        raise CellError("holds dates or durations. Turn them into numbers, such as days, or text.")


def _as_numbers(cells: Cells, rows: Array | slice = slice(None)) -> Floats:
    """The column as float64. These rows must hold finite numbers, and the others become 0."""
    _check_not_times(cells)
    values, numbers = cells.values, np.zeros(len(cells.values))
    if cells.kind is Kind.CATEGORY:
        codes, advice = np.full(len(values), -1), "where a number is needed."
        codes[rows] = values[rows]
        values = levels_as_numbers(cells._replace(values=codes, all_used=False), advice)
    numbers[rows] = values[rows]
    _check_finite(numbers)
    return numbers


def _as_classes(cells: Cells, given: Any) -> tuple[Array, Array]:
    """Each row's class index, and the sorted labels in their own type."""
    _check_not_times(cells)
    _check_finite(cells.values)
    codes, labels = sort_levels(cells._replace(ordered=False))
    _check_finite(codes)
    texts = sum(isinstance(label, str) for label in labels)
    if 0 < texts < len(labels):
        raise CellError(f"mixes numbers and text, such as {labels[0]!r} and {labels[-1]!r}.")
    if fractions := [label for label in labels if isinstance(label, float)]:
        raise CellError(
            f"holds continuous values, such as {fractions[0]}. Unknown label type for a "
            "classifier: use a regressor, or turn the labels into text."
        )
    classes = _in_own_type(labels, codes, cells, given)
    is_rounded = not texts and classes.tolist() != list(labels)
    return codes, np.array(labels, object) if is_rounded else classes


def _in_own_type(labels: Sequence[Level], codes: Array, cells: Cells, given: Any) -> Array:
    """The labels as an array of the type in which the user gave them."""
    if cells.kind is not Kind.CATEGORY:
        # Missing values, in rows since dropped, make floats of booleans and integers.
        own = cells.values if cells.exact is None or cells.exact.dtype == object else cells.exact
        return np.array(labels, bool if cells.kind is Kind.BOOLEAN else own.dtype.newbyteorder("="))
    if isinstance(next(iter(given), None), bytes):  # bytes were decoded to make the levels
        return np.asarray(given)[np.unique(codes, return_index=True)[1]]
    if isinstance(given, np.ndarray) and given.dtype.kind in "TU":
        return np.array(labels, given.dtype)
    inferred = isinstance(given, list | tuple) or not any(isinstance(x, str) for x in labels)
    return np.array(labels, None if inferred else object)


def encode_weights(weights: Any, n_rows: int) -> Floats | None:
    """Check `sample_weight`, a column or a single number, and return one weight for each row."""
    if weights is None:
        return None
    shape = weights.shape if hasattr(weights, "shape") else np.asarray(weights).shape
    if not shape:
        weights, shape = np.full(n_rows, weights), (n_rows,)
    if shape != (n_rows,):
        raise DataError(f"sample_weight has the shape {shape}, but there are {n_rows:,} rows.")
    if not (amounts := _as_weights(read_column(weights), "sample_weight")).any():
        raise DataError("Every sample_weight is zero. At least one weight must be above zero.")
    return amounts


def column_weights(source: Source, name: str, rows: Array | None = None) -> Floats:
    """The weights in a column. Only those of these rows must be valid; the others are 0."""
    if (cells := source.cells(name)).kind is Kind.CATEGORY:
        from plaintree.table.text import infer_text

        cells = infer_text({name: cells})[0][name]
    return _as_weights(cells, f"The weights column {name!r}", rows)


def column_numbers(cells: Cells, subject: str, rows: Array | None = None) -> Floats:
    """The finite numbers in these rows, and 0 in the others. Errors start with `subject`."""
    try:
        return _as_numbers(cells, slice(None) if rows is None else rows)
    except CellError as error:
        raise error.of(subject) from None


def _as_weights(cells: Cells, subject: str, rows: Array | None = None) -> Floats:
    amounts = column_numbers(cells, subject, rows)
    if (negative := amounts < 0).any():
        raise DataError(f"{subject} is negative {in_row(negative.argmax())}. Use 0 or more.")
    _check_sum(amounts, "The weights")
    return amounts


def weigh_classes(
    class_weight: Any,
    outputs: Sequence[Target],
    targets: Array,
    weights: Floats | None,
    by_weight: bool = False,
) -> Floats | None:
    """Multiply each row's weight by the weight of its class.

    "balanced" equalizes the classes' row counts, as scikit-learn's trees do, or with `by_weight`
    their total weights, as its forests do.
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
            by_class = _given_weights(choice, output.classes.tolist(), output.spelling)
        with np.errstate(over="ignore"):
            product *= by_class[labels]
        _check_sum(product, "The rows' weights under class_weight")
    if not product.any():
        raise PlaintreeError("class_weight leaves every row a weight of zero.")
    return product


def _check_sum(weights: Floats, subject: str) -> None:
    with np.errstate(over="ignore"):
        if weights.sum() == np.inf:
            raise DataError(f"{subject} add up to more than 1.8e308. Scale them down.")


def _given_weights(given: Mapping[Any, Any], labels: list[Level], spelling: Spelling) -> Floats:
    finder, by_class = LevelFinder(labels, spelling), {}
    for label, weight in given.items():
        if not (isinstance(weight, int | float | np.number) and 0 <= weight < np.inf):
            raise PlaintreeError(f"class_weight takes weights of 0 or more, not {weight!r}.")
        by_class[finder.find(label)] = weight
    # As in scikit-learn, an unknown label is allowed if every class has a weight, because a
    # cross-validation fold may lack a class.
    if None in by_class and len(by_class) <= len(labels):
        stray = next(label for label in given if finder.find(label) is None)
        raise PlaintreeError(f"class_weight names {stray!r}, but the classes are {labels[:20]}.")
    return np.array([by_class.get(code, 1) for code in range(len(labels))], np.float64)


def describe_target(source: Source, exposure: str | None, event: str | None, label: Any) -> Target:
    """The target with one of these two columns. `label` names the value that is the event."""
    name, other = str(source.target), str(exposure or event)
    target = Target(name, None, source.spellings.get(name, Spelling()))
    column = Column(other, spelling=source.spellings.get(other, Spelling()))
    if exposure:
        return target._replace(exposure=column)
    codes, levels = sort_levels(source.cells(other)._replace(ordered=False))
    if len(levels) > 2:
        odd = np.bincount(codes[codes >= 0].astype(int)).argmin()
        raise DataError(
            f"The event column {other!r} is {levels[odd]!r} {in_row((codes == odd).argmax())}, one "
            f"of {len(levels):,} values. It needs two: one for the event, one for a censored row."
        )
    index = _usual_event(other, levels)
    if label is not None:
        index = LevelFinder(levels, column.spelling).find(as_level(label))
    if index not in range(len(levels)):
        raise ParameterError(
            f"The event column {other!r} holds {some(map(repr, levels)) or 'nothing'}. Name the "
            "value that means the event happened with positive (--positive)."
        )
    levels = levels[::-1] if index else levels
    kind = Kind.BOOLEAN if isinstance(levels[0], bool) else Kind.CATEGORY
    return target._replace(event=column._replace(kind=kind, levels=levels))


def _usual_event(name: str, levels: tuple[Level, ...]) -> float | None:
    """The index of the value that by custom is the event, if that is clear."""
    words = [str(level).lower() for level in levels]
    votes = [bool(_EVENT.fullmatch(each)) - bool(_CENSORED.fullmatch(each)) for each in words]
    # In a column named "censored" or "alive", 1 may stand for either.
    if not any(votes) and not any(map(_CENSORED.fullmatch, re.findall("[a-z]+", name.lower()))):
        votes = [bool(_YES.fullmatch(each)) - bool(_NO.fullmatch(each)) for each in words]
        if set(words) <= {"0", "1", "2"}:
            votes = list(map(int, words))
    votes += [0] * (2 - len(votes))
    return None if votes[0] == votes[1] else int(votes[1] > votes[0])


def read_events(
    source: Source, target: Target, values: Floats, rows: Array
) -> tuple[Floats, Floats]:
    """The events in these rows, whose targets are `values`, and their exposures or times.

    Both are NaN in a row whose exposure or event is missing.
    """
    column = target.exposure or target.event
    assert column is not None
    if (cells := source.cells(column.name)).kind is Kind.CATEGORY:
        from plaintree.table.text import parse_text

        cells = parse_text(cells, column)

    def refuse(name: str, is_faulty: Array, fault: str, remedy: str) -> None:
        if is_faulty.any():
            row = in_row(rows[is_faulty.argmax()])
            raise DataError(f"The column {name!r} is {fault} {row}. {remedy}")

    refuse(target.name, values < 0, "negative", "Use 0 or more.")
    if target.event:
        codes = LevelFinder(column.levels, column.spelling).encode(as_category(cells), 2)[rows]
        known = f"It takes {some(map(repr, column.levels))}, as in training."
        refuse(column.name, codes > 1 + (len(column.levels) == 1), "a third value", known)
        return np.where(np.isnan(codes), np.nan, codes == 0), values
    exposures = known_numbers(cells, column.name)[rows]
    refuse(column.name, exposures < 0, "negative", "Use 0 or more.")
    remedy = "That row has events, so its rate is infinite. Give it its exposure, or drop it."
    refuse(column.name, (exposures == 0) & (values > 0), "0", remedy)
    return np.where(exposures > 0, values, np.nan), exposures


def known_numbers(cells: Cells, name: str) -> Floats:
    """A column of numbers, with NaN where one is missing."""
    is_known = cells.answered()
    return np.where(is_known, column_numbers(cells, f"The column {name!r}", is_known), np.nan)
