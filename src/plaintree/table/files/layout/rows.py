"""Pick the data rows, without blank lines, comments, repeated headers, totals and the footer."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown, some
from plaintree.table.files.layout.header import TableLayout, count_filled, find_layout, is_value
from plaintree.table.files.options import Options
from plaintree.table.files.raw import Batches, CellGrid, RawTable

TAIL_ROWS = 50
FEW_ROWS = 10

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totale|totaal|average|mean):?")
_PROSE = re.compile(r"^(#|//|```|sep=)|[^\W\d].*[\s:]|\s.*[^\W\d]")
_FOOTNOTE = re.compile(r"(?i)[#*©(`]|(source|note|copyright|exported|generated|printed)s?\b")
# The label of a line of export metadata, as in "Prepared by,Ann".
_METADATA_LABEL = re.compile(
    r"(?i).*:|(source|note|rows|records|row count)s?(:.*)?"
    r"|(exported|generated|printed|prepared|created)( (by|on|at)\b.*|:.*)?"
)

_TOTAL_WORD = r"(?i)\b(?:(?:sub-?)?totals?|(?:zwischen)?summe|gesamt)\b"
_LABELLED_COLUMNS = 3


def tables_in(grids: Iterable[CellGrid], width: int, format: str, options: Options) -> Batches:
    """Yield the table rows of each grid, with a note that lists the other non-blank lines."""
    layout = None
    for grid in grids:
        is_first, layout = not layout, layout or find_layout(grid, width, options)
        start, notes = layout.first_data_row if is_first else 0, tuple(layout.notes)
        rows, others = _data_rows(grid, start, layout, options)
        titles = [row for row in range(start) if row not in layout.header_rows]
        texts = ((row, next(filter(None, grid.row(row)), "")) for row in titles + others)
        if cited := [f"{grid.origin.place(row)} ({shown(text)})" for row, text in texts if text]:
            notes += (f"Skipped as not part of the table: {some(cited, most=3)}.",)
        columns = grid.frame[rows].get_columns()
        frame = pl.DataFrame({name: columns[index] for index, name in layout.names.items()})
        origin = grid.origin._replace(numbers=grid.origin.numbers[rows])
        yield RawTable(frame, (origin,), format, notes, has_header=bool(layout.header_rows))


def _data_rows(
    grid: CellGrid, start: int, layout: TableLayout, options: Options
) -> tuple[slice | pl.Series, list[int]]:
    """Split the rows from `start` on into the data rows and the other non-blank rows."""
    stop = _footer_start(grid, start, layout, options) if grid.is_last else grid.frame.height
    blank = _rows_like(grid, layout, [])
    # One last line of empty cells may be a row; several are what is left of a spreadsheet's range.
    stop += stop == grid.frame.height - 1 and stop in blank and grid.sizes[stop] > 0
    body = range(start, stop)
    not_data = _repeated_headers(grid, start, layout, blank)
    for row in (~grid.sizes.is_between(layout.min_width, layout.width)).arg_true():
        if row in body and row not in blank and row not in not_data:
            if not "".join(grid.row(row)).startswith(("#", "//")):
                raise grid.wrong_length(row, layout.width)
            not_data.add(row)
    # A line of empty cells gets a prediction but is not fitted on. In a sheet it is just blank.
    keep_empty = options.schema and grid.origin.unit == "line"
    kept = {row for row in blank if keep_empty and max(1, grid.sizes[row]) == layout.width}
    skipped = sorted(row for row in not_data | (blank - kept) if row in body)
    every = pl.int_range(start, stop, eager=True)
    rows = every.filter(~every.is_in(skipped)) if skipped else slice(start, stop)
    for index in layout.empty_columns:
        if index < grid.frame.width and count_filled(grid.frame[:, index][rows]):
            raise DataError(f"{grid.origin.file}: column {index + 1} has values; give it a name.")
    return rows, [*(row for row in skipped if row not in blank), *range(stop, grid.frame.height)]


def _repeated_headers(grid: CellGrid, start: int, layout: TableLayout, blank: set[int]) -> set[int]:
    """The rows that repeat the header, and the titles above them."""
    headers = {r for cells in layout.header_rows.values() for r in _rows_like(grid, layout, cells)}
    headings = {row for row in headers if row >= start}
    for header in sorted(headings):
        for row in reversed(range(start, header)):
            if row in headers or not (row in blank or _is_title(grid.row(row))):
                break
            headings.add(row)
    return headings


def _rows_like(grid: CellGrid, layout: TableLayout, cells: list[str]) -> set[int]:
    """The rows that have these cells in the table's columns."""
    padding = [""] * layout.width
    wanted = {index: cell for index, cell in enumerate([*cells, *padding]) if index in layout.names}
    rows = pl.int_range(grid.frame.height, eager=True)
    for index, cell in wanted.items():
        column = grid.frame.to_series(index)
        column = column if len(rows) == len(column) else column.gather(rows)
        rows = rows.filter((column.str.strip_chars() == cell).fill_null(not cell))
        if len(rows) < FEW_ROWS:  # in a wide table, a call for each column would take long
            found = ((row, grid.row(row) + padding) for row in rows)
            return {row for row, own in found if all(own[i] == wanted[i] for i in wanted)}
    return set(rows)


def _is_title(row: list[str]) -> bool:
    """Whether the row has a single cell, which looks like a title or a remark."""
    return sum(map(bool, row)) == 1 and bool(_PROSE.search("".join(row)))


def _footer_start(grid: CellGrid, start: int, layout: TableLayout, options: Options) -> int:
    """Where the totals and remarks at the end begin."""
    stop, min_width = grid.frame.height, layout.min_width
    for row in reversed(range(max(start, stop - TAIL_ROWS), stop)):
        cells = grid.row(row)
        filled = [cell for cell in cells[:min_width] if cell]
        is_short = len(cells) < min_width
        # To a model, a line such as "Average,95" is data unless it is plainly a footer.
        is_scored = options.schema and options.target is None and filled and not is_short
        if is_scored and (len(filled) == min_width or not _is_plainly_footer(grid, row, filled)):
            break
        if (layout.width == 1 and cells) or options.levels & {*filled[:1]}:
            break
        if not filled:
            stop = row  # doubtful lines after a blank row belong to the footer
        elif _is_footer(grid, row, start, filled, is_short):
            stop = row if stop == row + 1 else stop
        elif is_value(filled[0]) or not (is_short or _is_title(filled)):
            break
    return stop


def _is_plainly_footer(grid: CellGrid, row: int, filled: list[str]) -> bool:
    """Whether a line is a total that adds up, or a footnote with a colon or below an empty row."""
    if _TOTAL.fullmatch(filled[0]):
        return any(_adds_up(column, [row]) for column in grid.frame[: row + 1])
    is_set_off = not all(any(grid.row(above)) for above in range(max(0, row - 5), row))
    is_labelled = _FOOTNOTE.match(filled[0]) or _METADATA_LABEL.fullmatch(filled[0])
    return bool(is_labelled) and (is_set_off or ":" in filled[0])


def _is_footer(grid: CellGrid, row: int, start: int, filled: list[str], is_short: bool) -> bool:
    label = filled[0]
    column = grid.frame[:, grid.row(row).index(label)][start:]
    if row == start or (column.str.strip_chars() == label).sum() > 1:
        return False
    if _TOTAL.fullmatch(label):
        return not any(cell and not is_value(cell) and cell != "-" for cell in filled[1:])
    if len(filled) > 1:
        usual = list(filter(None, grid.row(start)))
        is_pair = len(filled) == 2 < len(usual) and not _METADATA_LABEL.fullmatch(usual[0])
        is_metadata = is_pair and _METADATA_LABEL.fullmatch(label)
        return bool(is_metadata or (is_short and _FOOTNOTE.match(label)))
    above = column.drop_nulls().head(5).to_list()[:-1]
    is_among_values = bool(above) and all(is_value(cell.strip()) for cell in above)
    # Two words may be what is left of a row that was cut short.
    is_sentence = is_short and label.count(" ") > 1
    return _is_title([label]) and bool(_FOOTNOTE.match(label) or is_among_values or is_sentence)


def without_totals(frame: pl.DataFrame, table: RawTable) -> tuple[pl.DataFrame, tuple[str, ...]]:
    """Drop the rows of totals from a table's typed `frame`, and return a note that names them."""
    numbers = [column for column in frame if column.dtype.is_numeric()]
    if not ((rows := _labelled_rows(frame)) and any(_adds_up(column, rows) for column in numbers)):
        rows = [frame.height - 1] if _ends_with_totals(frame, numbers) else []
    if not rows:
        return frame, ()
    places, verb = some(map(table.place, rows[:4]), len(rows)), "add" if rows[1:] else "adds"
    kept = frame.filter(~pl.int_range(frame.height, eager=True).is_in(rows))
    return kept, (f"Skipped {places}, which {verb} up other rows.",)


@np.errstate(over="ignore", invalid="ignore")
def _adds_up(column: pl.Series, rows: list[int]) -> bool:
    """Whether each of these rows is the sum of the group above it, or of all the other rows."""
    values = column.alias("").cast(pl.Float64, strict=False).fill_null(0).to_numpy(writable=True)
    totals, values[rows] = values[rows], 0
    running = values.cumsum()
    sums = np.diff(running[rows], prepend=0), np.full(len(rows), running[-1])
    is_sum = np.isclose(totals, sums, rtol=1e-6, atol=0).any(axis=0)
    # Small counts may add up by chance, but then other rows hold the same number.
    return bool(is_sum.all() and not np.isin(totals, values).all())


def _labelled_rows(frame: pl.DataFrame) -> list[int]:
    """The rows that are called totals, unless half of all rows are."""
    texts = [c.alias("") for c in frame.get_columns()[:_LABELLED_COLUMNS] if c.dtype == pl.String]
    rows = sorted({row for text in texts for row in text.str.contains(_TOTAL_WORD).arg_true()})
    return rows if len(rows) < frame.height / 2 else []


def _ends_with_totals(frame: pl.DataFrame, numbers: list[pl.Series]) -> bool:
    """Whether the last row holds only column sums, missing values and at most one label."""
    if frame.height < 5:
        return False
    n_filled = sum(column[-1] is not None for column in frame)
    sums = [column.alias("") for column in numbers if column[-1] is not None]
    if n_filled > len(sums) + 1 or len(sums) < 1 + (n_filled == frame.width):
        return False
    return all(_adds_up(c, [frame.height - 1]) and (c[:-1] != 0).sum() > 3 for c in sums)
