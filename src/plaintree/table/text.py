"""Read the text in a frame's columns as the same text would be read in a file.

The parsers are those of `files/meaning`. This module loads polars, so it is imported on demand.
"""

from typing import Any

import numpy as np
import polars as pl

from plaintree.arrays import Array
from plaintree.phrases import shown, some
from plaintree.table.cells import Cells, from_polars
from plaintree.table.files import interpret
from plaintree.table.files.meaning.by_schema import SchemaReader
from plaintree.table.files.options import Options
from plaintree.table.files.raw import Origin, RawTable
from plaintree.table.schema import Column, Kind, Schema, Spelling


def infer_text(
    columns: dict[str, Cells], **options: Any
) -> tuple[dict[str, Cells], dict[str, Spelling], list[str]]:
    """Infer the types of these columns. Returns them, their spellings, and notes for the user."""
    series = {name: _as_series(cells) for name, cells in columns.items()}
    rows = np.arange(len(next(iter(series.values()))))
    reading = interpret(_as_raw(series, rows), Options(**options), {}, len(rows))
    typed = {name: values for name in series if (values := reading.frame[name]).dtype != pl.String}
    parsed = {n: _merged(columns[n], reading.spellings[n]) for n in columns if n not in typed}
    parsed |= {name: from_polars(values) for name, values in typed.items()}
    changed = [shown(name) for name in typed if series[name].dtype == pl.String]
    note = f"Converted the text in {some(changed)}. To keep it as text, name it in categorical."
    # The first note of a reading is the shape of its file.
    return parsed, reading.spellings, [note] * bool(changed) + list(reading.notes[1:])


def parse_text(cells: Cells, column: Column) -> Cells:
    """Parse a column by a fitted model's description of it. Each level is parsed once."""
    if cells.kind is not Kind.CATEGORY:
        return _parse(_as_series(cells), np.arange(len(cells.values)), column)
    # The first row of each level, for error messages. The last entry is for missing cells.
    rows = np.full(len(cells.levels) + 1, -1)
    rows[cells.values[::-1]] = np.arange(len(cells.values))[::-1]
    levels = [x if row >= 0 else None for x, row in zip([*cells.levels, None], rows, strict=True)]
    # A number among texts is not written in the training file's format.
    numeric = [] if column.is_categorical else [type(x) in (int, float) for x in levels]
    texts = _texts(levels).scatter(np.flatnonzero(numeric), None)
    parsed = _parse(texts, rows, column)
    if any(numeric):
        values = np.where(numeric, np.array(levels, object), parsed.values)
        parsed = parsed._replace(values=values.astype(float))
    return parsed._replace(values=parsed.values[cells.values], exact=None, all_used=False)


def _parse(cells: pl.Series, rows: Array, column: Column) -> Cells:
    read = SchemaReader(Schema((column,), (), named=True), Options())
    return from_polars(read(_as_raw({column.name: cells}, rows, separator="")).to_series())


def _as_raw(columns: dict[str, pl.Series], rows: Array, separator: str = ",") -> RawTable:
    origin = Origin("The table", pl.Series(rows), "row")
    return RawTable(pl.DataFrame(columns), (origin,), "frame", separator=separator)


def _as_series(cells: Cells) -> pl.Series:
    if cells.kind is not Kind.CATEGORY:
        return pl.Series(cells.values, nan_to_null=True)
    return _texts([*cells.levels, None])[cells.values]


def _texts(levels: list[Any]) -> pl.Series:
    return pl.Series([None if level is None else str(level) for level in levels], dtype=pl.String)


def _merged(cells: Cells, spelling: Spelling) -> Cells:
    """Apply the aliases and missing-value marks. The levels keep their types and their order."""
    meant: dict[Any, Any] = dict(spelling.aliases) | dict.fromkeys(spelling.missing)
    levels = [None if x is None else meant.get(str(x), x) for x in cells.levels]
    return cells._replace(levels=levels)
