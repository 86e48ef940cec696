"""Find the table in an Excel workbook."""

from collections.abc import Callable
from functools import cache, partial

import fastexcel
import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown, some
from plaintree.table.files.layout.rows import tables_in
from plaintree.table.files.options import Options
from plaintree.table.files.raw import CellGrid, Origin, RawTable, match_names, reason


def read(data: bytes, file: str, options: Options) -> RawTable:
    """Read the requested sheet, or else the largest of those with the most expected names."""
    try:
        book = fastexcel.read_excel(data)
        load = cache(partial(book.load_sheet, header_row=None, skip_rows=0))
        sheets = [load(name, dtypes="string") for name in _candidates(book, file, options.sheet)]
        if not (sheets := [sheet for sheet in sheets if sheet.height and sheet.width]):
            raise DataError(f"{file} is empty, or the sheet that was asked for is.")
        chosen = max(sheets, key=lambda sheet: _rank(sheet, options) if sheets[1:] else ()).name
        cells = cache(lambda **settings: load(chosen, **settings).to_polars())
        frame = pl.DataFrame([_exact_text(cells, i) for i in range(cells(dtypes="string").width)])
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        raise DataError(
            f"{file} is not a workbook that can be read ({reason(error)}). If it is an archive, "
            "unpack it; if it is damaged or has a password, save it again."
        ) from None
    frame = frame[(skipped := (options.header_row or 1) - 1) :]
    sizes = pl.repeat(frame.width, frame.height, eager=True)
    grid = CellGrid(frame, sizes, Origin.of_rows(file, frame.height, skipped))
    table = next(tables_in([grid], frame.width, f"sheet {shown(chosen)}", options))
    others = some(shown(sheet.name) for sheet in sheets if sheet.name != chosen)
    note = f"Did not read sheet {others}; --sheet picks another."
    return table._replace(notes=(*table.notes, note)) if others else table


def _candidates(book: fastexcel.ExcelReader, file: str, sheet: str | int | None) -> list[str]:
    """The sheet of this name or position, or all of them."""
    names = book.sheet_names
    by_key = {str(number): name for number, name in enumerate(names, 1)}
    by_key |= match_names([sheet], names) if isinstance(sheet, str) else {}
    if sheet is not None and str(sheet) not in by_key:
        sheets = some(map(shown, names), most=12)
        raise DataError(f"{file} has no sheet {shown(sheet)}. Its sheets are {sheets}.")
    return names if sheet is None else [by_key[str(sheet)]]


def _rank(sheet: fastexcel.ExcelSheet, options: Options) -> tuple[int, ...]:
    """Prefer a visible sheet, then more expected names in one row, then more filled cells."""
    frame = sheet.to_polars()
    rows = [list(filter(None, row)) for row in frame.head(20).rows()]
    matches = max(len(match_names(options.expected_names, row)) for row in rows)
    return sheet.visible == "visible", matches, sum(frame.count().row(0))


def _exact_text(load: Callable[..., pl.DataFrame], index: int) -> pl.Series:
    """Undo fastexcel's text conversion, which rounds numbers and writes durations as dates."""
    cells, exact = load(dtypes="string")[:, index], load(dtypes="float")[:, index]
    if (is_rounded := (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)).any():
        cells = exact.cast(pl.String).zip_with(is_rounded, cells)
    cells = cells.str.replace(r"^1899-12-31 (\d\d:)", "$1")
    # A duration comes as that long after the epoch, 1900 or 1904. The cell's format tells it
    # from a real date, and a column that never goes far past a day is one of times.
    for row in cells.str.contains(r"^(1899|190\d)-[\d-]{5} \d\d:").arg_true().head(1):
        spans = load(dtypes="duration")[:, index]
        days = spans.dt.total_milliseconds() // 86_400_000
        is_declared = load(skip_rows=row, n_rows=1).dtypes[index] == pl.Duration
        if is_declared or ((days == 0).any() and (days < 31).all()):
            clock = (pl.Series([0], dtype=pl.Datetime("ms")) + spans).dt.to_string("%T%.f")
            text = (days.cast(pl.String) + " days " + clock).str.strip_prefix("0 days ")
            cells = text.fill_null(cells)
    return cells.str.replace(r"^([\d-]{10}) 00:00:00$", "$1").alias(str(index))
