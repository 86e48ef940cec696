"""Find the table in an Excel workbook."""

from collections.abc import Iterator
from dataclasses import replace

import fastexcel
import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown, some
from plaintree.table.files.cells import Cells, reason
from plaintree.table.files.layout import Grid, tables
from plaintree.table.files.names import match_names
from plaintree.table.files.options import Options


def workbook_cells(data: bytes, file: str, options: Options) -> Cells:
    """The sheet that was asked for, or else the largest of those with the expected names."""
    try:
        book = fastexcel.read_excel(data)
        sheets = [_named(book, file, options.sheet)] if options.sheet is not None else None
        found = list(_candidates(book, sheets or book.sheet_names, file, options))
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        raise DataError(
            f"{file} is not a workbook that can be read ({reason(error)}). If it is an archive, "
            "unpack it; if it is damaged or has a password, save it again."
        ) from None
    if not found:
        raise DataError(f"{file} is empty." if not sheets else f"{file}: that sheet is empty.")
    _, sheet, cells = max(found, key=lambda candidate: candidate[0])
    if isinstance(cells, DataError):
        raise cells
    notes = cells.notes
    if others := [name for _, name, _ in found if name != sheet]:
        notes += (f"Did not read sheet {some(map(shown, others))}; --sheet picks another.",)
    return replace(cells, form=f"sheet {shown(sheet)}", notes=notes, separator=",")


def _named(book: fastexcel.ExcelReader, file: str, sheet: str | int) -> str:
    names = book.sheet_names
    if isinstance(sheet, str) and (found := match_names([sheet], names)):
        return found[sheet]
    if str(sheet).isdecimal() and 0 < int(sheet) <= len(names):
        return names[int(sheet) - 1]
    sheets = some(map(shown, names), most=12)
    raise DataError(f"{file} has no sheet {shown(sheet)}. Its sheets are {sheets}.")


def _candidates(
    book: fastexcel.ExcelReader, sheets: list[str], file: str, options: Options
) -> Iterator[tuple[tuple[bool, int, int], str, Cells | DataError]]:
    """Each sheet that holds anything, with its rank."""
    for name in sheets:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if not sheet.height or not sheet.width:
            continue
        frame = _exact_text(book, name, sheet.to_polars())
        rows = pl.int_range(1, frame.height + 1, eager=True)
        grid = Grid(frame, rows, pl.repeat(frame.width, frame.height, eager=True))
        cells: Cells | DataError
        try:
            cells = next(tables([grid], frame.width, file, options, unit="row"))
            names = cells.frame.columns
        except DataError as error:
            cells, names = error, [cell for row in frame.head(20).rows() for cell in row if cell]
        matches = len(match_names(options.expected_names, names))
        filled = frame.height * frame.width - sum(frame.null_count().row(0))
        yield (sheet.visible == "visible", matches, filled), name, cells


def _exact_text(book: fastexcel.ExcelReader, sheet: str, text: pl.DataFrame) -> pl.DataFrame:
    """Read as text, numbers are rounded to nine decimals, and dates and times are padded."""
    numbers = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for cells, exact in zip(text, numbers, strict=True):
        is_rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        if is_rounded.any():
            cells = exact.cast(pl.String).zip_with(is_rounded, cells)
        columns.append(cells)
    unpadded = pl.all().str.replace(r"^1899-12-31 (\d\d:)", "$1")
    return pl.DataFrame(columns).select(unpadded.str.replace(r"^([\d-]{10}) 00:00:00$", "$1"))
