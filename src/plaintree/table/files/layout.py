"""Find the table in a grid of text: below any title, above any footer, beside any remarks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown, some
from plaintree.table.files.cells import Cells, Origin
from plaintree.table.files.header import Header, cell_at, find_header, is_prose, is_value
from plaintree.table.files.names import match_names, positional
from plaintree.table.files.options import Options

HEAD_ROWS = 100
TAIL_ROWS = 50
FEW_ROWS = 10

_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totale|totaal|average|mean):?")
_REMARK = re.compile(r"(?i)[#*©(`]|(source|note|copyright|exported|generated|printed)s?\b")


class Grid(NamedTuple):
    """Rows of text, padded with nulls to one width."""

    frame: pl.DataFrame
    lines: pl.Series
    sizes: pl.Series  # how many cells each row had
    is_last: bool = True

    def row(self, index: int) -> list[str]:
        return [(cell or "").strip() for cell in self.frame.row(index)[: self.sizes[index]]]


class Layout(NamedTuple):
    """Where the columns are. A row must have from `least` to `width` cells."""

    names: dict[int, str]
    least: int
    width: int
    header: list[str] | None = None
    unused: tuple[int, ...] = ()  # nameless, and empty as far as was seen
    first_data_row: int = 0
    notes: tuple[str, ...] = ()


def tables(
    grids: Iterable[Grid],
    width: int,
    file: str,
    options: Options,
    unit: str = "line",
    layout: Layout | None = None,
) -> Iterator[Cells]:
    """The table's part of each grid. Every other line that holds anything is told in a note."""
    grids = iter(grids)
    first = next(grids)
    layout = layout or _find_layout(first, width, file, options)
    for grid in chain([first], grids):
        start = layout.first_data_row if grid is first else 0
        above = [row for row in range(start) if grid.row(row) != layout.header]
        keep_empty = bool(options.schema) and unit == "line"  # in a sheet it is a blank row
        rows, skipped = _data_rows(grid, start, layout, file, unit, keep_empty)
        columns = grid.frame[rows].get_columns()
        skipped = [row for row in above + skipped if any(grid.row(row))]
        yield Cells(
            pl.DataFrame({name: columns[index] for index, name in layout.names.items()}),
            (Origin(file, grid.lines[rows], unit),),
            form="",
            notes=layout.notes + _skipped_note(grid, skipped, unit),
            has_header=layout.header is not None,
        )


def _skipped_note(grid: Grid, rows: list[int], unit: str) -> tuple[str, ...]:
    cited = (f"{unit} {grid.lines[r]} ({shown(next(filter(None, grid.row(r))))})" for r in rows[:3])
    return (f"Skipped as not part of the table: {some(cited, len(rows))}.",) if rows else ()


def _find_layout(grid: Grid, width: int, file: str, options: Options) -> Layout:
    rows = [grid.row(index) for index in range(min(HEAD_ROWS, grid.frame.height))]
    header = find_header(rows, width, options)
    body = grid.frame[header.first_data_row :]
    titles = [] if header.row is None else rows[header.row]
    names = [" ".join(title.split()) if "\n" in title else title for title in titles]
    notes = []
    if _omits_row_names(names, body, width):
        names = ["", *names]
        notes.append("The header is one name short, so the first column is taken for row names.")
    elif header.row is not None and any(map(_count_filled, body[:, len(names) : width])):
        raise _wrong_length(grid, header.row, width, file, "line")
    names += [""] * (grid.frame.width - len(names))
    last_named = max((index for index, name in enumerate(names) if name), default=-1)
    width = max(width, last_named + 1)
    if header.row is not None and grid.sizes[header.row] > grid.frame.width:
        raise _wrong_length(grid, header.row, width, file, "line")
    nameless = [index for index in range(width) if not names[index]]
    unused = [index for index in nameless if not _count_filled(body[:, index])]
    if header.row is None:  # positions matter, so only the margins go
        used = [index for index in nameless if index not in unused] or [0]
        unused = [index for index in unused if index > used[-1]]
    aside = _remarks(names[:width], unused, body, header, options)
    kept = {
        index: names[index] or positional(index)
        for index in range(width)
        if index not in unused and index not in aside
    }
    if twice := [name for name, count in Counter(kept.values()).items() if count > 1]:
        raise DataError(
            f"{file} has a duplicate column name: {some(map(shown, twice))} stands more than "
            f"once in the header, line {grid.lines[header.row or 0]}. Rename one, or if that "
            "line is data, add --no-header."
        )
    if header.row is None:
        notes.append(f"Found no header, so the columns are column_1 to {positional(max(kept))}.")
    if aside:
        places = some(str(index + 1) for index in aside)
        notes.append(f"Skipped the remarks beside the table, in column {places}.")
    heading = None if header.row is None else titles
    least = max(kept, default=0) + 1
    return Layout(kept, least, width, heading, tuple(unused), header.first_data_row, tuple(notes))


def _omits_row_names(names: list[str], body: pl.DataFrame, width: int) -> bool:
    """R writes a header that is one short, with no name for its column of row names."""
    if len(names) != width - 1 or body.height < 3 or not _count_filled(body[:, width - 1]):
        return False
    return width > 2 and body[:, 0].n_unique() == body.height


def _count_filled(column: pl.Series) -> int:
    if column.null_count() == len(column):
        return 0
    return int((column.str.strip_chars() != "").sum())


def _remarks(
    names: list[str], unused: list[int], body: pl.DataFrame, header: Header, options: Options
) -> list[int]:
    """The last columns, if they are mostly empty and either nameless or set off by a gap."""
    expected = match_names(options.expected_names, names).values()
    first = next((index for index, name in enumerate(names) if name), len(names))
    gap = next((index for index in unused if index > first), len(names))
    aside = []
    for index in reversed(range(len(names) if header.row is not None else 0)):
        if index in unused:
            continue
        is_apart = index > gap or not names[index]
        if not is_apart or names[index] in expected:
            break
        if _count_filled(body[:, index]) >= body.height / 2:
            break
        aside.append(index)
    return aside[::-1]


def _data_rows(
    grid: Grid, start: int, layout: Layout, file: str, unit: str, keep_empty: bool
) -> tuple[slice | pl.Series, list[int]]:
    """The rows of the table, and the others. A row of empty cells is one to score, not to fit."""
    stop = _footer_start(grid, start, layout) if grid.is_last else grid.frame.height
    blank = _rows_like(grid, layout, None)
    repeated = _rows_like(grid, layout, layout.header) if layout.header else set()
    ragged = ~grid.sizes.is_between(layout.least, layout.width)
    skipped = {row for row in repeated if row >= start}
    for row in sorted(skipped):  # the title of a second table with the same header
        while (row := row - 1) >= start and row not in repeated and _is_title(grid, row, blank):
            skipped.add(row)
    kept = {row for row in blank if keep_empty and max(1, grid.sizes[row]) == layout.width}
    skipped |= blank - kept
    for row in ragged.arg_true():
        if start <= row < stop and row not in skipped and row not in kept:
            if not "".join(grid.row(row)).startswith(("#", "//")):
                raise _wrong_length(grid, row, layout.width, file, unit)
            skipped.add(row)
    others = sorted(row for row in skipped if start <= row < stop)
    rows: slice | pl.Series = slice(start, stop)
    if others:
        every = pl.int_range(start, stop, eager=True)
        rows = every.filter(~every.is_in(others))
    for index in layout.unused:
        if index < grid.frame.width and _count_filled(grid.frame[:, index][rows]):
            raise DataError(
                f"{file} has values in column {index + 1}, but no name for it. Add one."
            )
    told = [row for row in others if row not in blank]
    return rows, told + list(range(stop, grid.frame.height))


def _rows_like(grid: Grid, layout: Layout, cells: list[str] | None) -> set[int]:
    """The rows whose cells in the table's columns are these, or are all empty."""
    wanted = {index: cell_at(cells or [], index) for index in layout.names}
    rows = pl.int_range(grid.frame.height, eager=True)
    for index, cell in wanted.items():
        column = grid.frame.to_series(index)
        column = column if len(rows) == len(column) else column.gather(rows)
        rows = rows.filter((column.str.strip_chars() == cell).fill_null(not cell))
        if len(rows) < FEW_ROWS:
            found = ((row, grid.row(row)) for row in rows)
            return {row for row, own in found if all(cell_at(own, i) == wanted[i] for i in wanted)}
    return set(rows)


def _is_title(grid: Grid, row: int, blank: set[int]) -> bool:
    cells = [cell for cell in grid.row(row) if cell]
    return row in blank or (len(cells) == 1 and is_prose(cells[0]))


def _footer_start(grid: Grid, start: int, layout: Layout) -> int:
    """Where the totals and remarks at the end begin."""
    stop = grid.frame.height
    for row in reversed(range(max(start, stop - TAIL_ROWS), stop)):
        cells = grid.row(row)
        filled = [cell for cell in cells[: layout.least] if cell]
        is_short = len(cells) < layout.least
        if layout.width == 1 and cells:
            break
        if not filled:
            stop = row  # a blank row sets off whatever doubtful lines follow it
        elif _is_footer(grid, row, start, filled, is_short):
            stop = row if stop == row + 1 else stop
        elif is_value(filled[0]) or not (is_short or (len(filled) == 1 and is_prose(filled[0]))):
            break
    return stop


def _is_footer(grid: Grid, row: int, start: int, filled: list[str], is_short: bool) -> bool:
    label = filled[0]
    column = grid.frame[:, grid.row(row).index(label)][start:]
    if row == start or (column.str.strip_chars() == label).sum() > 1:
        return False
    if _TOTAL.fullmatch(label):
        return not any(cell and not is_value(cell) and cell != "-" for cell in filled[1:])
    if len(filled) > 1:
        return is_short and bool(_REMARK.match(label))
    above = column.drop_nulls().head(5).to_list()[:-1]
    is_among_values = bool(above) and all(is_value(cell.strip()) for cell in above)
    if _REMARK.match(label):
        return is_prose(label)
    # Two words may be what is left of a row that was cut short.
    return is_prose(label) and (is_among_values or (is_short and label.count(" ") > 1))


def _wrong_length(grid: Grid, row: int, width: int, file: str, unit: str) -> DataError:
    size = grid.sizes[row]
    if size > width:
        remedy = "Put quotes around a cell that holds the separator, or remove the extra one."
    elif grid.is_last and row == grid.frame.height - 1:
        remedy = "The file may be cut short: complete the line or remove it."
    else:
        remedy = "Add the separator that is missing, or remove the line."
    return DataError(
        f"{file}: {unit} {grid.lines[row]} has {size} cell{'s' * (size != 1)} where the table has "
        f"{width}. {remedy}"
    )
