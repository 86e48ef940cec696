"""Encode new rows by a fitted model's schema, matching columns by name and levels by value."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import DataError, warn
from plaintree.phrases import hint, nearest, some
from plaintree.table.cells import CellError, Cells, from_pandas
from plaintree.table.levels import LevelFinder, as_category, sort_levels
from plaintree.table.schema import Column, Kind, Level, Schema, numbers_among
from plaintree.table.sources import Source, open_source, single_row
from plaintree.table.table import Table

_UNSEEN_SHOWN = 3
_MAX_LEVELS_SEARCHED = 20_000
_PLAIN_NUMBERS = frozenset({float, int, bool, np.float64, np.float32, np.int64})
_MISSING_IN_PANDAS = frozenset({"None", "NA"})  # levels in our files, but NaN in `pd.read_csv`
_TIMES = {Kind.DATE: "dates", Kind.DATETIME: "dates", Kind.DURATION: "durations"}


def conform(data: Any, schema: Schema, n_jobs: int | None = None) -> Table:
    """Encode any table, or a single row, by `schema`."""
    return Reader(schema).read(data, n_jobs)


def with_unused_columns(source: Source, schema: Schema) -> Schema:
    """The schema by which the unused columns that `source` holds are read too.

    Views that compare all columns need them. A saved model has no levels for such a column, so
    they are taken from `source`.
    """
    columns, by_name = list(schema.columns), schema.named and source.names is not None
    for index, column in enumerate(columns):
        name, marks = column.name, column.spelling.missing
        if not column.unused or (by_name and name not in (source.names or ())):
            continue
        if column.kind is Kind.CATEGORY and not column.levels:
            cells = as_category(source.cells(name if by_name else index))
            if schema.inferred or marks:
                from plaintree.table.text import infer_text

                parsed, spellings, _ = infer_text({name: cells}, categorical=name, missing=marks)
                cells, column = parsed[name], column._replace(spelling=spellings[name])
            column = column._replace(levels=sort_levels(cells)[1], ordered=cells.ordered)
        columns[index] = column._replace(unused=False)
    return schema._replace(columns=tuple(columns))


class Reader:
    """Encodes tables by one schema. It caches its lookups, so that one row takes microseconds."""

    def __init__(self, schema: Schema, owner: str = "the model") -> None:
        self._schema, self._owner = schema, owner
        self._columns = columns = schema.columns
        self._names = [column.name for column in columns]
        self._used = [index for index, column in enumerate(columns) if not column.unused]
        self._all_numbers = all(_takes_any_number(columns[index]) for index in self._used)

    @cached_property
    def _finders(self) -> list[LevelFinder | None]:
        columns = self._columns
        return [LevelFinder(c.levels, c.spelling) if c.is_categorical else None for c in columns]

    @cached_property
    def _cell_readers(self) -> list[tuple[int, str, dict[Any, float] | None]]:
        """Each used column's index, name and codes by value. A numeric column has no codes."""
        readers = []
        for index in self._used:
            column, finder = self._columns[index], self._finders[index]
            codes = finder.codes if finder else None if _takes_any_number(column) else {}
            readers.append((index, column.name, codes))
        return readers

    @cached_property
    def _takes_frame_rows(self) -> bool:
        """Whether a frame of one row can be read as a dict, with no warning to give."""
        has_marks = any(_MISSING_IN_PANDAS.intersection(each.levels) for each in self._columns)
        return self._schema.named and not has_marks

    def read(self, data: Any, n_jobs: int | None = None) -> Table:
        is_matrix = type(data) is np.ndarray and data.shape[1:] == (len(self._columns),)
        if is_matrix and self._all_numbers and data.dtype.kind in "biuf":
            return Table(self._columns, data, len(data))
        row = data if type(data) is dict else single_row(data) if self._takes_frame_rows else None
        if row is not None and (cells := self._read_plain_row(row)) is not None:
            return Table(self._columns, cells, 1)
        source = open_source(data, schema=self._schema)
        places = self._match_columns(source, type(data) is dict)
        if source.matrix is not None and self._all_numbers:
            return Table(self._columns, source.matrix, source.n_rows)
        return Table(self._columns, self._read_columns(source.pick(places), n_jobs), source.n_rows)

    def _read_columns(self, source: Source, n_jobs: int | None) -> list[Array]:
        """An array for each of the model's columns, from a source of the used ones."""
        source = source._replace(names=[self._names[index] for index in self._used])
        results = source.map(lambda place, cells: self._convert(self._used[place], cells), n_jobs)
        if unseen := " ".join(sentence for _, sentence in results if sentence):
            warn(f"Levels not seen in training follow the heavier branch. {unseen}")
        arrays: list[Array] = [np.full(source.n_rows, np.nan, np.float32)] * len(self._columns)
        for index, (values, _) in zip(self._used, results, strict=True):
            _warn_of_missing(values, self._columns[index], source.read is from_pandas)
            arrays[index] = values
        return arrays

    def _convert(self, index: int, cells: Cells) -> tuple[Array, str]:
        """A column's numbers, and a sentence that lists any levels not seen in training."""
        column, finder, inferred = self._columns[index], self._finders[index], self._schema.inferred
        if column.has_missing and math.isnan(column.low) and not (column.distinct or column.levels):
            return np.full(len(cells.values), np.nan, np.float32), ""  # it was empty in training
        if finder is None:
            return _as_ordered(cells, column, inferred), ""
        if cells.kind is column.kind is Kind.BOOLEAN:
            return cells.values, ""
        cells, unseen = as_category(cells), len(column.levels)
        codes = finder.encode(cells, unseen)
        if inferred and (codes == unseen).any():
            cells = as_category(_parse_text(cells, column))
            codes = np.where(codes == unseen, finder.encode(cells, unseen), codes)
        levels = [cells.levels[code] for code in np.unique(cells.values[codes == unseen])]
        return codes, _describe_unseen(column, levels) if levels else ""

    def _read_plain_row(self, row: dict[Any, Any]) -> Array | None:
        """The fast path for one row. None unless every cell is a plain number or a known level."""
        cells = [np.nan] * len(self._columns)
        try:
            for index, name, codes in self._cell_readers:
                cell = row[name]
                if codes is not None:
                    cell = np.nan if cell is None or cell != cell else codes[cell]
                elif type(cell) not in _PLAIN_NUMBERS and cell is not None:
                    return None
                cells[index] = cell
            return np.array([cells], np.float64)
        except (KeyError, TypeError, ValueError, OverflowError):
            return None

    def _match_columns(self, source: Source, keyed: bool) -> list[int]:
        """The position in the source of each used column."""
        names, fits = source.names, len(source.parts) == len(self._names)
        # A model fitted without names matches by position. It uses its names x0, x1, ... only for
        # a dict, or for a table of another width.
        by_name = self._schema.named or (self._names[0] in (names or ()) and (keyed or not fits))
        if names is None or not by_name:
            if not fits:
                raise DataError(
                    f"X has {len(source.parts)} features, but {self._owner} is expecting "
                    f"{len(self._names)} features as input. Columns without names go by position."
                )
            numerals = list(map(str, range(len(names or ()))))
            if names and names != numerals and set(names) == set(numerals):
                warn(
                    "The columns are matched by position, but their labels 0, 1, ... are in "
                    "another order than in training. Pass `X.sort_index(axis=1)`."
                )
            return self._used
        index_of = {name: index for index, name in enumerate(names)}
        used = [self._names[index] for index in self._used]
        if absent := [name for name in used if name not in index_of]:
            spare = sorted(set(names) - set(self._names), key=index_of.__getitem__)
            others = f" (and {len(absent) - 1:,} more of its columns)" if absent[1:] else ""
            raise DataError(
                f"The model needs the column {absent[0]!r}{others}, which is not in "
                f"{source.origin}. {hint(absent[0], names, spare)}"
            )
        return list(map(source.find if len(index_of) < len(names) else index_of.__getitem__, used))


def _takes_any_number(column: Column) -> bool:
    needs_care = missing_numbers(column) or "%" in column.spelling.form
    return not (column.kind in _TIMES or column.is_categorical or needs_care)


def missing_numbers(column: Column) -> list[float]:
    """The numbers, such as -999, that marked a missing value in the training file."""
    return [] if column.kind in (*_TIMES, Kind.CATEGORY) else numbers_among(column.spelling.missing)


def _warn_of_missing(values: Array, column: Column, from_pandas: bool) -> None:
    """Warn of missing values that are probably a fault of the data, or of how it was loaded."""
    starts_empty = len(values) > 1 and np.isnan(values[0])
    if starts_empty and not column.has_missing and np.isnan(values).all():
        warn(
            f"Column {column.name!r} had no missing values in training, but is empty in all "
            f"{len(values):,} of these rows. Check where they come from."
        )
    for level in _MISSING_IN_PANDAS.intersection(column.levels if from_pandas else ()):
        if np.isnan(values).any() and column.levels.index(level) not in values:
            warn(
                f"Column {column.name!r} has missing values but not the level {level!r}, which "
                "`pd.read_csv` reads as missing. Pass the file's path, or keep_default_na=False."
            )


def _describe_unseen(column: Column, levels: list[Level | None]) -> str:
    known = [level for level in column.levels[:_MAX_LEVELS_SEARCHED] if isinstance(level, str)]
    shown = []
    for level in levels[:_UNSEEN_SHOWN]:
        meant = nearest(level, known) if isinstance(level, str) else None
        shown.append(repr(level) if meant is None else f"{level!r} (did you mean {meant!r}?)")
    return f"Column {column.name!r}: {some(shown, len(levels), _UNSEEN_SHOWN)}."


def _as_ordered(cells: Cells, column: Column, inferred: bool) -> Array:
    """The values for a column of numbers, dates or durations. Text is parsed."""
    # In a column of percentages, parsing also refuses a number such as 0.6 that may mean 60%.
    is_percentage = "%" in column.spelling.form and cells.kind not in _TIMES
    if cells.kind is Kind.CATEGORY or is_percentage:
        cells = _parse_text(cells, column)
    found, wanted = (_TIMES.get(each.kind, "numbers") for each in (cells, column))
    if inferred and found == wanted == "dates" and cells.zoned != column.zoned:
        sides = "times with a zone", "times without a zone"
        found, wanted = sides if cells.zoned else sides[::-1]
    if found != wanted and cells.present().any():
        raise CellError(f"holds {found}, but the model was fitted on {wanted} there. Convert it.")
    marks = missing_numbers(column)
    return np.where(np.isin(cells.values, marks), np.nan, cells.values) if marks else cells.values


def _parse_text(cells: Cells, column: Column) -> Cells:
    from plaintree.table.text import parse_text

    return parse_text(cells, column)
