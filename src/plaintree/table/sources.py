"""Open any supported table (file, frame, array, rows) as a `Source` of columns."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import DataError
from plaintree.phrases import hint
from plaintree.table import cells
from plaintree.table.cells import CellError, Cells, from_array, from_objects
from plaintree.table.schema import PANDAS_INDEX, Kind, Schema, Spelling
from plaintree.table.table import check_unpackable
from plaintree.threads import run_all, thread_count

Result = TypeVar("Result")

_MIN_ROWS_FOR_THREADS = 20_000


class Source(NamedTuple):
    """A table in the user's own types. Each column is converted to `Cells` on demand."""

    names: Sequence[str] | None
    n_rows: int
    parts: Any  # one object for each column
    read: Callable[[Any], Cells]  # converts a part
    matrix: Any = None  # the whole table, if it is one dense or sparse matrix of numbers
    spellings: Mapping[str, Spelling] = {}
    origin: str = "the table"
    target: str | None = None  # the requested target, as the table spells its name
    notes: Sequence[str] = ()  # for the user, on how it was read

    def find(self, name: str) -> int:
        """The index of the column with this name, which must be unique."""
        if self.names is None:
            raise DataError(f"There is no column {name!r}: the columns have no names.")
        if name not in self.names:
            advice = hint(name, self.names)
            raise DataError(f"There is no column {name!r} in {self.origin}. {advice}")
        if self.names.count(name) > 1:
            raise DataError(f"Several columns of {self.origin} are named {name!r}. Rename them.")
        return self.names.index(name)

    def cells(self, column: str | int) -> Cells:
        """Convert the column with this name or index."""
        return self.read(self.parts[self.find(column) if isinstance(column, str) else column])

    def by_name(self) -> dict[str, Cells]:
        return {name: self.cells(at) for at, name in enumerate(self.names or ())}

    def check_names(self) -> None:
        """Raise if two columns have one name."""
        if self.names and len(set(self.names)) < len(self.names):
            self.find(Counter(self.names).most_common(1)[0][0])

    def pick(self, indices: Sequence[int]) -> "Source":
        names = self.names and [self.names[index] for index in indices]
        return self._replace(names=names, parts=[self.parts[i] for i in indices], matrix=None)

    def map(
        self, work: Callable[[int, Cells], Result], n_jobs: int | None = 1, noun: str = "Column"
    ) -> list[Result]:
        """`work(index, cells)` for each column, threaded if long. Errors get the column's name."""

        def attempt(index: int) -> Result:
            try:
                return work(index, self.read(self.parts[index]))
            except CellError as error:
                name = self.names[index] if self.names else f"x{index}"
                raise error.of(f"{noun} {name!r}") from None

        threads = thread_count(n_jobs) if self.n_rows >= _MIN_ROWS_FOR_THREADS else 1
        return run_all(attempt, range(len(self.parts)), threads)

    def with_cells(self, columns: list[Cells], mask: Array) -> "Source":
        """The source with these converted columns as its parts, in the rows of `mask` only."""
        parts = columns if mask.all() else [column.take(mask) for column in columns]
        return self._replace(n_rows=int(mask.sum()), parts=parts, read=read_column, matrix=None)


def is_a(data: Any, module: str, name: str) -> bool:
    """`isinstance` against a class of an optional library, without importing that library."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def is_sparse(data: Any) -> bool:
    return is_a(data, "scipy.sparse", "sparray") or is_a(data, "scipy.sparse", "spmatrix")


def is_dask(data: Any) -> bool:
    return type(data) is not np.ndarray and hasattr(type(data), "__dask_graph__")


def is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def is_single_value(value: Any) -> bool:
    return isinstance(value, str | bytes) or not hasattr(value, "__len__") or value is np.ma.masked


def open_source(data: Any, target: str | None = None, schema: Schema | None = None) -> Source:
    """Open any table. With a `schema` it is for prediction, and may be a single row."""
    if isinstance(data, Source):
        return data
    if isinstance(data, np.ndarray):
        return _from_array(data, schema)
    if is_a(data, "pandas", "DataFrame"):
        return _from_pandas(data, target, schema)
    if is_a(data, "polars", "DataFrame"):
        return Source(data.columns, data.height, data.get_columns(), cells.from_polars)
    if is_a(data, "polars", "LazyFrame"):
        return open_source(data.collect())
    if is_path(data):
        from plaintree.table.files import read_file

        return from_reading(read_file(data, target=target, schema=schema), data)
    if is_sparse(data):
        return _from_sparse(data)
    if isinstance(data, Mapping):
        return _from_mapping(data)
    if is_dask(data):
        raise DataError(
            "Of a Dask collection, only fit, predict, predict_proba, apply and score are "
            "supported. Give this some rows in memory, as from `X.head(1000)` or `X.compute()`."
        )
    if is_a(data, "pandas", "Series") and schema is not None:
        return Source(_names(data.index.tolist()), 1, [[v] for v in data.array], from_objects)
    if isinstance(data, list | tuple):
        return _from_rows(data, one_row=schema is not None)
    if is_a(data, "pyarrow", "Table") or is_a(data, "pyarrow", "RecordBatch"):
        names = data.column_names
        whole = Source(names, data.num_rows, data.columns, cells.from_arrow)
        return whole.pick([i for i, name in enumerate(names) if not re.match(PANDAS_INDEX, name)])
    if hasattr(data, "__arrow_c_stream__") and len(getattr(data, "shape", "rc")) == 2:
        import polars as pl

        return open_source(pl.DataFrame(data))
    if hasattr(data, "__array__"):
        return open_source(np.asarray(data), target, schema)
    raise DataError(
        f"Expected a table, not {type(data).__name__}: a path, a data frame, a two-dimensional "
        "array, or a list of rows."
    )


def single_row(data: Any) -> dict[Any, Any] | None:
    """The cells of a one-row frame, by column name. None for any other table."""
    if is_a(data, "polars", "DataFrame") and data.height == 1:
        return dict(data.row(0, named=True))
    if is_a(data, "pandas", "DataFrame") and len(data) == 1 and data.columns.is_unique:
        source = _from_pandas(data)
        return {name: part[0] for name, part in zip(source.names or (), source.parts, strict=False)}
    return None


def read_column(column: Any) -> Cells:
    """Convert one column of any supported library."""
    if isinstance(column, Cells):
        return column
    if isinstance(column, list | tuple | range):
        return from_objects(column)
    if is_a(column, "pandas", "Series") or is_a(column, "pandas", "Index"):
        return cells.from_pandas(column.array)
    if is_a(column, "pandas.api.extensions", "ExtensionArray"):
        return cells.from_pandas(column)
    if is_a(column, "polars", "Series"):
        return cells.from_polars(column)
    if hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
        return cells.from_arrow(column)
    return from_array(np.asanyarray(column))


def _names(labels: Sequence[Any]) -> list[str] | None:
    """Column labels as text. None for pandas' default labels 0, 1, 2, ..., which are positions."""
    if labels and type(labels[0]) is not str and list(labels) == list(range(len(labels))):
        return None
    return list(map(str, labels)) or None


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise DataError(
            f"Expected a table of rows and columns, but its shape is {shape}. Reshape your data: "
            "`X.reshape(-1, 1)` is one column, and `X.reshape(1, -1)` is one row."
        )


def _from_array(array: Any, schema: Schema | None) -> Source:
    if array.dtype.names and array.ndim == 1:
        return _from_mapping({name: array[name] for name in array.dtype.names})
    if not np.ma.is_masked(array):
        array = np.asarray(array)
    array = array[None] if array.ndim == 1 and schema is not None else array
    _check_shape(array.shape)
    if array.dtype.kind in "UST":
        return _from_matrix_of_text(array, schema)
    plain = array.dtype.kind in "biuf" and type(array) is np.ndarray
    return Source(None, len(array), array.T, from_array, array if plain else None)


def _from_matrix_of_text(matrix: Any, schema: Schema | None) -> Source:
    """NumPy makes a whole matrix text if one column is, so columns of numerals are parsed.

    A column that was text in training stays text, even if these rows are all numerals.
    """

    def read(index: int) -> Cells:
        column = from_array(matrix[:, index])
        was_text = schema and any(isinstance(x, str) for x in schema.columns[index].levels[-1:])
        if column.kind is Kind.CATEGORY and not was_text:
            with suppress(ValueError):
                numbers = [float(level or "nan") for level in column.levels]
                return from_array(np.array([*numbers, np.nan])[column.values])
        return column

    return Source(None, len(matrix), range(matrix.shape[1]), read)


def _from_sparse(matrix: Any) -> Source:
    _check_shape(matrix.shape)
    matrix = matrix.tocsr()
    by_column = cache(matrix.tocsc)
    from_array(matrix.data[:0])  # refuses complex numbers

    def read(index: int) -> Cells:
        check_unpackable(matrix)
        return from_array(by_column()[:, [index]].toarray()[:, 0])

    return Source(None, matrix.shape[0], range(matrix.shape[1]), read, matrix)


def _from_pandas(frame: Any, target: str | None = None, schema: Schema | None = None) -> Source:
    # The public `items` builds a Series for each column, which takes as long as a small fit.
    arrays = getattr(frame, "_iter_column_arrays", None)
    parts = list(arrays()) if arrays else [series.array for _, series in frame.items()]
    if (names := _names(labels := frame.columns.tolist())) is None:
        # The default labels serve as names where the target or all of a model's columns have them.
        wanted = {column.name for column in schema.columns} if schema else {target}
        names = numerals if wanted <= set(numerals := list(map(str, labels))) else None
    return Source(names, len(frame), parts, cells.from_pandas)


def _from_mapping(data: Mapping[Any, Any]) -> Source:
    """A dict of columns, or a dict of one row's cells."""
    names, parts = _names(list(data)), list(data.values())
    if any(map(is_single_value, parts)):
        return Source(names, 1, [[part] for part in parts], from_objects, origin="the row")
    for name, part in data.items():
        if len(part) != (first := len(parts[0])):
            raise DataError(f"Column {name!r} has {len(part):,} rows, but the first has {first:,}.")
    return Source(names, len(parts[0]) if parts else 0, parts, read_column)


def _from_rows(rows: Sequence[Any], one_row: bool) -> Source:
    if one_row and (hasattr(rows, "_fields") or (rows and is_single_value(rows[0]))):
        rows = [rows]
    if not rows or is_single_value(rows[0]):
        _check_shape((len(rows),))
    if hasattr(rows[0], "keys"):
        keys = list(dict.fromkeys(key for row in rows for key in row.keys()))  # noqa: SIM118
        parts: list[Any] = [[row.get(key) for row in rows] for key in keys]
        return Source(_names(keys), len(rows), parts, from_objects)
    for index, row in enumerate(rows):
        if is_single_value(row) or len(row) != len(rows[0]):
            raise DataError(f"Row {index} (from 0) lacks the first's {len(rows[0])} cells.")
    names = _names(getattr(rows[0], "_fields", ()))
    return Source(names, len(rows), list(zip(*rows, strict=True)), from_objects)


def from_reading(reading: Any, path: Any) -> Source:
    """The source of what `read_file` returned."""
    source = open_source(reading.frame)._replace(origin=str(path), notes=reading.notes)
    return source._replace(spellings=reading.spellings, target=reading.target)
