"""The numeric table that the engine trains on and the predictor reads."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.errors import DataError
from plaintree.table.schema import Column

MAX_DENSE_CELLS = 2**30  # the largest sparse matrix that may be made dense


@dataclass(slots=True)  # never changed, but freezing it would slow the prediction of one row
class Table:
    """One number for each cell, with the meaning that the column's `Kind` gives it.

    `cells` is a (rows, columns) array, a SciPy CSR matrix, or a list of one array for each column.
    It shares the user's memory where possible and may have any numeric type: blocks are converted
    to floats as they are read.
    """

    columns: tuple[Column, ...]
    cells: Any
    n_rows: int

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.cells, (list, np.ndarray))

    def column_block(self, start: int, stop: int) -> Array:
        """Columns `start` to `stop` as floats, shaped (columns, rows), with any strides."""
        is_list = isinstance(self.cells, list)
        return _as_floats(self.cells[start:stop] if is_list else self.cells[:, start:stop]).T

    def column_reader(self) -> Callable[[int], Array]:
        """A function from index to column, as floats. Sparse cells are converted to CSC once."""
        self.check_unpackable()
        table = Table(self.columns, self.cells.tocsc(), self.n_rows) if self.is_sparse else self
        return lambda index: table.column_block(index, index + 1)[0]

    def row_block(self, start: int, stop: int) -> Array:
        """Rows `start` to `stop` as floats, shaped (rows, columns), in C or Fortran order."""
        if isinstance(self.cells, list):
            return _as_floats([array[start:stop] for array in self.cells])
        return _as_floats(self.cells[start:stop])

    def values_at(self, rows: Array, columns: Array) -> Floats:
        """The cell at each (row, column) pair."""
        if not len(rows):
            return np.empty(0)
        if isinstance(self.cells, np.ndarray) and self.cells.flags.c_contiguous:  # twice as fast
            return self.cells.take(rows * np.intp(len(self.columns)) + columns).astype(np.float64)
        if not isinstance(self.cells, list):
            return np.asarray(self.cells[rows, columns], dtype=np.float64).reshape(len(rows))
        # Group the pairs by column, so that each column's array is indexed once.
        values = np.empty(len(rows))
        order = np.argsort(columns.astype(np.min_scalar_type(len(self.cells))), kind="stable")
        stops = np.cumsum(np.bincount(columns)).tolist()
        for array, start, stop in zip(self.cells, [0, *stops], stops, strict=False):
            if start < stop:
                values[order[start:stop]] = array[rows[order[start:stop]]]
        return values

    def take(self, rows: Array) -> "Table":
        """The table of the rows with these indices."""
        if isinstance(self.cells, list):
            return Table(self.columns, [array[rows] for array in self.cells], len(rows))
        return Table(self.columns, self.cells[rows], len(rows))

    def check_unpackable(self) -> None:
        if self.is_sparse:
            check_unpackable(self.cells)

    def refuse_infinity(self) -> NoReturn:
        """Raise the error that names the first infinite cell, after a kernel has found one."""
        self.check_finite()
        raise AssertionError("no cell is infinite")

    def check_finite(self) -> None:
        suspects: Iterable[int] = range(len(self.columns))
        if self.is_sparse:
            suspects = np.unique(self.cells.indices[np.isinf(self.cells.data)]).tolist()
        for index in suspects:
            if len(rows := np.flatnonzero(np.isinf(self.column_block(index, index + 1)))):
                raise DataError(
                    f"Column {self.columns[index].name!r} is infinite in row {rows[0]} (counting "
                    "from 0). Replace it with a number, or leave it missing."
                )


def check_unpackable(matrix: Any) -> None:
    """Raise if a sparse matrix is too large to be made dense."""
    n_rows, n_columns = matrix.shape
    if n_rows * n_columns > MAX_DENSE_CELLS:
        raise DataError(
            f"This needs every cell of a sparse matrix of {n_rows:,} rows and {n_columns:,} "
            f"columns, zeros too, and the limit is {MAX_DENSE_CELLS:,} cells. Pass fewer rows "
            "or columns. Fitting needs them only for categorical_features and the thorough search."
        )


def float_type(arrays: Sequence[Array]) -> np.dtype[Any]:
    """float32 if it holds all these arrays exactly, otherwise float64."""
    narrow = all(np.can_cast(dtype, np.float32) for dtype in {array.dtype for array in arrays})
    return np.dtype(np.float32 if narrow else np.float64)


def _as_floats(matrix: Any) -> Array:
    """Any form of `Table.cells`, shaped (rows, columns)."""
    if isinstance(matrix, list):
        return np.array(matrix, float_type(matrix)).T
    if not isinstance(matrix, np.ndarray):
        check_unpackable(matrix)
        matrix = matrix.toarray()
    return np.asarray(matrix, float_type([matrix]))
