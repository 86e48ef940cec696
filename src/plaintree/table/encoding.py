"""Encode training data: decide each column's kind and levels, and build the `Table`."""

from functools import lru_cache
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import DataError, PlaintreeError
from plaintree.table.cells import CellError, Cells, from_array
from plaintree.table.levels import levels_as_numbers, sort_levels
from plaintree.table.schema import Column, Kind, Spelling
from plaintree.table.sources import Source, is_sparse, open_source
from plaintree.table.table import Table

MAX_COLUMNS = 2**22  # each costs a Python object, even in a sparse matrix


def encode(data: Any, categorical_features: Any = "from_dtype", n_jobs: int | None = None) -> Table:
    """Encode any table for training. `conforming` encodes one by a fitted model's schema."""
    source = open_source(data)
    _check_size(source)
    names = source.names or positional_names(len(source.parts))
    source.check_names()
    wanted = _wanted_categories(categorical_features, source)
    if source.matrix is not None and not any(wanted or ()):
        return _from_matrix(source, booleans=wanted is None and not is_sparse(source.matrix))

    def encode_column(index: int, cells: Cells) -> tuple[Column, Array]:
        if wanted and not wanted[index]:
            cells = _as_numeric(cells, must=categorical_features is None)
        column = Column(names[index], spelling=source.spellings.get(names[index], Spelling()))
        return _encode_cells(cells, column, as_levels=bool(wanted and wanted[index]))

    columns, arrays = zip(*source.map(encode_column, n_jobs), strict=True)
    return Table(columns, list(arrays), source.n_rows)


def _encode_cells(cells: Cells, column: Column, as_levels: bool) -> tuple[Column, Array]:
    """The column with its kind and levels filled in, and its cells as numbers."""
    if cells.kind is Kind.BOOLEAN:
        return column._replace(kind=Kind.BOOLEAN, levels=(False, True)), cells.values
    if cells.kind is not Kind.CATEGORY and not as_levels:
        _check_precision(cells)
        return column._replace(kind=cells.kind, zoned=cells.zoned), cells.values
    codes, levels = sort_levels(cells)
    if levels and all(isinstance(level, bool) for level in levels):
        flags = abs(codes - bool(levels[0]))  # if True is the first level, it has the code 0
        return column._replace(kind=Kind.BOOLEAN, levels=(False, True)), flags
    return column._replace(kind=Kind.CATEGORY, levels=levels, ordered=cells.ordered), codes


def keep_rows(table: Table, rows: Array) -> Table:
    """The table of only these rows, without the levels that no longer occur."""
    table = table.take(rows)
    columns = list(table.columns)
    for index, column in enumerate(columns):
        if column.kind is Kind.CATEGORY and not column.ordered:
            codes = np.nan_to_num(table.cells[index], nan=-1).astype(np.intp)
            table.cells[index], levels = sort_levels(Cells(codes, column.kind, column.levels))
            columns[index] = column._replace(levels=levels)
    return Table(tuple(columns), table.cells, table.n_rows)


def positional_names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def _check_size(source: Source) -> None:
    shape = source.n_rows, len(source.parts)
    if not shape[0]:
        raise DataError(f"There are no rows in {source.origin} to learn from.")
    if not shape[1]:
        raise DataError(
            f"There are no columns in {source.origin} to learn from: it has 0 feature(s) "
            f"(shape={shape}) while a minimum of 1 is required."
        )
    if shape[1] > MAX_COLUMNS:
        raise DataError(
            f"There are {shape[1]:,} columns in {source.origin}, and the limit is "
            f"{MAX_COLUMNS:,}. Keep fewer, or pass categories as they are instead of one-hot."
        )


@lru_cache(maxsize=8)
def _positional_columns(count: int, kind: Kind) -> tuple[Column, ...]:
    levels = (False, True) if kind is Kind.BOOLEAN else ()
    return tuple(Column(name, kind, levels) for name in positional_names(count))


def _from_matrix(source: Source, booleans: bool) -> Table:
    matrix = source.matrix
    kind = from_array(np.empty(0, matrix.dtype)).kind
    kind = Kind.NUMBER if kind is Kind.BOOLEAN and not booleans else kind
    if _may_round(matrix if isinstance(matrix, np.ndarray) else matrix.data):
        source.map(lambda _, cells: _check_precision(cells))
    return Table(_positional_columns(matrix.shape[1], kind), matrix, source.n_rows)


def _wanted_categories(features: Any, source: Source) -> list[bool] | None:
    """`categorical_features` as a mask of columns; None if the columns' types decide."""
    if isinstance(features, str) and features == "from_dtype":
        return None
    count = len(source.parts)
    listed = [] if features is None else list(features)
    if len(listed) == count and all(isinstance(entry, bool | np.bool_) for entry in listed):
        return listed
    wanted = [False] * count
    for entry in listed:
        entry = source.find(entry) if isinstance(entry, str) else entry
        if not np.issubdtype(type(entry), np.integer) or not 0 <= entry < count:
            raise PlaintreeError(
                f"categorical_features takes a mask of {count} columns, their names, or indices "
                f"from 0 to {count - 1}, not {entry!r} in a list of {len(listed)}."
            )
        wanted[entry] = True
    return wanted


def _as_numeric(cells: Cells, must: bool) -> Cells:
    """A column left out of `categorical_features`, as numbers. Text stays, unless `must`."""
    if cells.kind is Kind.BOOLEAN and must:
        return cells._replace(kind=Kind.NUMBER)
    if cells.kind is Kind.CATEGORY and (must or not any(isinstance(v, str) for v in cells.levels)):
        advice = "but categorical_features=None asks for numbers alone. Leave that parameter out."
        return from_array(levels_as_numbers(cells, advice))
    return cells


def _may_round(values: Array) -> bool:
    """Whether converting these values to float64 could lose digits."""
    if values.dtype.kind in "iu" and values.itemsize == 8 and values.size:
        return bool(values.max() > 2**53 or values.min() < -(2**53))
    return values.itemsize > 8


def _check_precision(cells: Cells) -> None:
    """Raise if distinct values become equal in float64, the type in which splits compare."""
    if cells.exact is None and not _may_round(cells.values):
        return
    values = cells.values[cells.present()]
    exact = values if cells.exact is None else cells.exact
    kind = exact.dtype.kind
    is_fine = kind in "Mm" and not np.can_cast(exact.dtype, f"{kind}8[us]")
    has_nanoseconds = is_fine and (exact.view(np.int64) % 1000).any()
    if cells.exact is not None and np.abs(values).max(initial=0) < 2**53 and not has_nanoseconds:
        return
    if len(np.unique(exact)) > len(np.unique(values.astype(np.float64))):
        remedy = "Subtract a common offset, or name it in categorical_features."
        if kind in "Mm":
            remedy = "Round the times to microseconds or coarser, or give them as offsets."
        raise CellError(f"holds distinct values too close for a 64-bit float. {remedy}")
