"""A user's rows in the forms that the exports take."""

import datetime as dt
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.export.inputs import TIME_KINDS, holds_text
from plaintree.table.conforming import conform
from plaintree.table.levels import as_category
from plaintree.table.schema import Column, Kind, Level, Schema
from plaintree.table.sources import open_source
from plaintree.table.table import Table

NOT_A_TIME = np.iinfo(np.int64).min  # NumPy's NaT


def read_rows(data: Any, schema: Schema) -> tuple[Table, list[Array]]:
    """The rows as the model reads them, and as typed columns: floats, NumPy's times or objects.

    In those, the cells of a column of text stay as the user gave them.
    """
    source = open_source(data, schema=schema)
    table = conform(source, schema)
    by_name = source.names is not None and (schema.named or len(source.parts) != len(table.columns))
    arrays, read = [], table.column_reader()
    for index, column in enumerate(table.columns):
        values = read(index)
        if holds_text(column):
            cells = as_category(
                source.read(source.parts[source.find(column.name) if by_name else index])
            )
            values = np.array([*cells.levels, None], object)[cells.values]
        elif column.is_categorical:
            codes = np.nan_to_num(values, nan=-1).astype(np.intp)
            values = np.array([*column.levels, _unseen(column), None], object)[codes]
        elif column.kind in TIME_KINDS:
            microseconds = np.nan_to_num(values.astype(float), nan=NOT_A_TIME).astype(np.int64)
            values = microseconds.view("m8[us]" if column.kind is Kind.DURATION else "M8[us]")
        arrays.append(values)
    return table, arrays


def _unseen(column: Column) -> Level:
    return min(set(range(len(column.levels) + 1)).difference(column.levels))


def python_cells(column: Column, array: Array) -> list[Any]:
    cells: list[Any] = array.tolist()
    if column.zoned:
        return [cell and cell.replace(tzinfo=dt.UTC) for cell in cells]
    return cells
