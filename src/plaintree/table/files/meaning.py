"""Give every column of a table one meaning, using what the other columns and the model know."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown
from plaintree.table.files import dates, numerals
from plaintree.table.files.cells import Cells
from plaintree.table.files.columns import ColumnReader, Meaning
from plaintree.table.files.names import (
    find_column,
    match_names,
    no_such_column,
    position,
    positional,
)
from plaintree.table.files.options import DECIMAL_MARKS, Options, option
from plaintree.table.schema import Column, Kind, Output, Schema
from plaintree.threads import run_all, thread_count

PARALLEL_ROWS = 50_000


def guess_meanings(cells: Cells, options: Options, plain: dict[str, Meaning]) -> dict[str, Meaning]:
    """The meaning of each column that is not ignored, from the file alone."""
    ignored = {find_column(name, cells) for name in options.ignore}
    categorical = cells.categorical | {find_column(name, cells) for name in options.categorical}
    names = [
        name
        for name, kind in cells.frame.schema.items()
        if name not in ignored and not kind.is_nested() and kind != pl.Binary
    ]

    def guess(name: str) -> list[Meaning]:
        if name in plain:
            return [plain[name]]
        return ColumnReader(cells, name, options).guess(name in categorical)

    readings = run_all(
        guess,
        names,
        thread_count(None) if cells.frame.height >= PARALLEL_ROWS else 1,
    )
    return _settled(dict(zip(names, readings, strict=True)), {}, cells, options)


class SchemaReader:
    """Reads batch after batch as a model expects it. A file may not change its habits midway."""

    def __init__(self, schema: Schema, options: Options) -> None:
        self._schema, self._options = schema, options
        self._habits: dict[tuple[str, str], str] = {}

    def __call__(self, cells: Cells) -> pl.DataFrame:
        """The frame with the model's columns typed and under its names, and the rest as it is."""
        cells = _named_by_position(cells, self._schema)
        options = self._options
        known = self._find_inputs(cells)
        readings = {
            name: ColumnReader(cells, name, options, column).as_known()
            for name, column in known.items()
        }
        for name, column in self._find_targets(cells, known).items():
            # Rows to score may hold anything in place of their answers.
            with suppress(DataError if options.target is None else ()):  # type: ignore[arg-type]
                readings[name] = ColumnReader(cells, name, options, column).as_known()
                known[name] = column
        for name, meanings in readings.items():
            readings[name] = self._as_before(name, meanings, cells)
        meanings_of = _settled(readings, known, cells, options)
        for name, meaning in meanings_of.items():
            _refuse_shares(meaning.values, name, known[name], cells)
        self._habits |= {(cells.file, n): m.habit for n, m in meanings_of.items() if m.habit}
        typed = {known[name].name: meaning.values for name, meaning in meanings_of.items()}
        columns = {
            known[name].name if name in known else name: cells.frame[name]
            for name in cells.frame.columns
        }
        return pl.DataFrame(columns | typed)

    def _find_inputs(self, cells: Cells) -> dict[str, Column]:
        columns, names = self._schema.columns, cells.frame.columns
        found = match_names([column.name for column in columns], names)
        if absent := [column.name for column in columns if column.name not in found]:
            raise no_such_column(absent, cells, sorted(set(names) - set(found.values())))
        return {found[column.name]: column for column in columns}

    def _find_targets(self, cells: Cells, inputs: dict[str, Column]) -> dict[str, Column]:
        outputs = self._schema.outputs
        spare = [name for name in cells.frame.columns if name not in inputs]
        found = match_names([output.name for output in outputs], spare)
        if (target := self._options.target) is not None and target not in found:
            name = find_column(target, cells)
            return {} if name in inputs else {name: _as_column(outputs[0])._replace(name=name)}
        return {found[out.name]: _as_column(out) for out in outputs if out.name in found}

    def _as_before(self, name: str, meanings: list[Meaning], cells: Cells) -> list[Meaning]:
        if not (habit := self._habits.get((cells.file, name))):
            return meanings
        if same := [meaning for meaning in meanings if meaning.habit in ("", habit)]:
            return same
        raise DataError(
            f"{cells.file}: column {shown(name)} cannot be read from {cells.place(0)} on as it was "
            "above. Say how the file is written with --dates or --decimal, or mend it."
        )


def _refuse_shares(values: pl.Series, name: str, known: Column, cells: Cells) -> None:
    """A spreadsheet shows 0.6 as 60%, and may save it as either."""
    if numerals.unit_of(known.spelling.form) != "%" or not values.dtype.is_float():
        return
    raw, is_share = cells.frame[name].alias(""), values.abs().is_between(0, 1, "none")
    is_unlike = (
        known.kind is Kind.INTEGER or known.low >= 1 or (values.count() >= 30 and known.high > 5)
    )
    if not (is_unlike and is_share.any() and (values.abs() <= 1).all()):
        return
    if not raw.cast(pl.String).str.contains("%").any():
        raise DataError(
            f"{cells.file}: the model knows column {shown(name)} in %, but it has "
            f"{cells.cite(raw, is_share.fill_null(False))}. Write it with the sign: 60% for 0.6."
        )


def _as_column(output: Output) -> Column:
    if output.classes is None:
        return Column(output.name, spelling=output.spelling)
    levels = tuple(output.classes.tolist())
    if all(isinstance(level, bool) for level in levels):
        kind = Kind.BOOLEAN
    elif all(isinstance(level, int | float) for level in levels):
        kind = Kind.NUMBER
    else:
        kind = Kind.DATE if output.classes.dtype.kind == "M" else Kind.CATEGORY
    return Column(output.name, kind, levels, spelling=output.spelling)


def _named_by_position(cells: Cells, schema: Schema) -> Cells:
    """Name the columns for a model that was fitted on an array, or on a file with no header."""
    inputs = [column.name for column in schema.columns]
    outputs = [output.name for output in schema.outputs]
    width, names = cells.frame.width, None
    places = [position(name) for name in inputs]
    if not schema.named and not set(inputs) <= set(cells.frame.columns):
        if width not in (len(inputs), len(inputs) + len(outputs)):
            raise DataError(
                f"{cells.file} has {width} columns, and the model reads {len(inputs)} by position."
            )
        names = [*inputs, *outputs][:width]
    elif not cells.has_header and None not in places and width <= max(p or 0 for p in places):
        # The target's column is left out, so those after it have moved up.
        names = [name for name in map(positional, range(width + 1)) if name not in outputs][:width]
    if names is None:
        return cells
    return replace(
        cells, frame=cells.frame.rename(dict(zip(cells.frame.columns, names, strict=True)))
    )


def _settled(
    readings: dict[str, list[Meaning]], known: dict[str, Column], cells: Cells, options: Options
) -> dict[str, Meaning]:
    clear = {name: meanings[0] for name, meanings in readings.items() if len(meanings) == 1}
    habits = {meaning.habit for meaning in clear.values()}
    return {
        name: clear.get(name)
        or _choose(name, meanings, habits, clear, known.get(name), cells, options)
        for name, meanings in readings.items()
    }


def _choose(
    name: str,
    meanings: list[Meaning],
    habits: set[str],
    clear: dict[str, Meaning],
    known: Column | None,
    cells: Cells,
    options: Options,
) -> Meaning:
    """Ask each witness in turn. One that speaks for two readings ends the inquiry."""
    is_number = meanings[0].habit in DECIMAL_MARKS
    is_plain = is_number and not meanings[0].spelling.form
    # Where commas part the cells, a point is the decimal mark unless the file is of two minds.
    format_habit = {"."} if cells.separator == "," else set()
    witnesses: list[Iterable[str | None]] = [
        [options.decimal, options.dates],
        habits | format_habit if "," in habits and is_plain and not known else habits,
        _model_habits(known, is_plain),
        [] if is_number else _agreeing_with_months(meanings, clear),
        format_habit | ({"."} if is_plain and cells.separator != ";" else set()),
    ]
    for witness in witnesses:
        chosen = [meaning for meaning in meanings if meaning.habit in witness]
        if len(chosen) == 1:
            return chosen[0]
        if chosen and not known:
            break
    first, second = (
        meanings[0],
        next(m for m in meanings if not m.values.equals(meanings[0].values)),
    )
    row = (first.values != second.values).arg_true()[0]
    setting = "decimal" if is_number else "dates"
    question = "its decimal mark" if is_number else "which is the day and which the month"
    raise DataError(
        f"{cells.file}: column {shown(name)} is ambiguous, as nothing tells {question}. "
        f"{shown(cells.frame[name][row])} in {cells.place(row)} is {first.values[row]} with "
        f"{option(setting, first.habit)} and {second.values[row]} with "
        f"{option(setting, second.habit)}."
    )


def _model_habits(known: Column | None, is_plain: bool) -> list[str]:
    """How the file that the model learnt from wrote this column."""
    if not known:
        return []
    if form := known.spelling.form:
        return [numerals.decimal_of(form), *(o for o, f in dates.FORMS.items() if f == form)]
    is_whole = known.kind is Kind.INTEGER
    return ["."] if is_plain != is_whole else []


def _agreeing_with_months(meanings: list[Meaning], clear: dict[str, Meaning]) -> list[str]:
    """The orders under which the dates have the months that another column spells out."""
    months = [
        other.values
        for name, other in clear.items()
        if "month" in name.lower() and other.values.dtype.is_integer() and other.values.count()
    ]
    return [
        meaning.habit
        for meaning in meanings
        if any((meaning.values.dt.month() == month).all() for month in months)
    ]
