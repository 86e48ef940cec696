"""One input row: its cells as the model reads them, and the leaves that it reaches."""

import math
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from plaintree.engine.predictor import predictor_of
from plaintree.errors import DataError
from plaintree.inspect.precision import is_of_type
from plaintree.learn.labelled import read_features
from plaintree.model.model import Model
from plaintree.table.levels import as_category
from plaintree.table.schema import Column, Kind
from plaintree.table.sources import open_source


class Case(NamedTuple):
    """A row's cells and leaves. `unseen` holds, by column, the levels that training never saw."""

    columns: tuple[Column, ...]
    cells: list[float]
    leaves: tuple[int, ...]  # one in each tree
    unseen: dict[int, object]

    @staticmethod
    def of(model: Model, row: Any) -> "Case":
        table = read_features(model, row)
        if table.n_rows != 1:
            raise DataError(
                f"This takes one row, and was given {table.n_rows:,}. "
                "Pick one, or call `shap_values` for many."
            )
        leaves = tuple(predictor_of(model).apply(table)[0].tolist())
        case = Case(model.schema.columns, table.row_block(0, 1)[0].tolist(), leaves, {})
        # A table has one code for all unseen levels, so their own words come from the row.
        for index in filter(case.is_unseen, range(len(case.columns))):
            source, name = open_source(row, schema=model.schema), case.columns[index].name
            place = source.find(name) if name in (source.names or ()) else index
            cells = as_category(source.read(source.parts[place]))
            case.unseen[index] = cells.levels[int(cells.values[0])]
        return case

    @property
    def leaf(self) -> int:
        return self.leaves[0]

    def is_unseen(self, index: int) -> bool:
        column = self.columns[index]
        return column.is_categorical and self.cells[index] >= len(column.levels)

    def value(self, index: int) -> Any:
        """A cell as a Python value."""
        if self.is_unseen(index):
            return self.unseen[index]
        return as_python(self.columns[index], self.cells[index])


def as_python(column: Column, cell: float) -> Any:
    """The value that a model reads as this cell."""
    if math.isnan(cell):
        return None
    if column.is_categorical:
        return column.levels[int(cell)]
    if column.kind is Kind.DURATION:
        return timedelta(microseconds=cell)
    if column.kind in (Kind.DATE, Kind.DATETIME):
        epoch = datetime(1970, 1, 1, tzinfo=UTC if column.zoned else None)
        moment = epoch + timedelta(microseconds=cell)
        return moment.date() if column.kind is Kind.DATE and is_of_type(column, cell) else moment
    is_whole = column.kind is Kind.INTEGER and cell.is_integer() and abs(cell) <= 2**53
    return int(cell) if is_whole else cell
