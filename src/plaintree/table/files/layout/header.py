"""Find the header among the first rows of a grid, and name the table's columns from it.

A header has one to three rows. The rows that are searched are trimmed and padded to the table's
width. A value is a number, a date or a time.
"""

import re
from collections import Counter
from itertools import takewhile
from typing import NamedTuple, TypeAlias

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import distinct_names, loosely, shown, some
from plaintree.table.files.meaning.text import MISSING_AMONG_VALUES
from plaintree.table.files.options import Options
from plaintree.table.files.raw import CellGrid, match_names, position, positional

Row: TypeAlias = list[str]
Rows: TypeAlias = list[Row]

# A rough test for a number, an amount, a date or a time. Letters only in a currency or exponent.
_VALUE = re.compile(r"[-+−(]*(?:[A-Z]{0,2}[$€£¥₹] ?)?[-−]?[.,]?\d[-+\d\s.,:/'()%$€£TZeE]*")

_HEAD_ROWS = 100

_COMMENT_STARTS = ("#", "//", "```", "sep=")

_PLACEHOLDERS = {"Response", "Open-Ended Response"}  # SurveyMonkey's, under a one-part question
_IMPORT_ID = '{"ImportId"'  # starts each cell in the last header row of Qualtrics

_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_UNIT = re.compile(
    r"(?i)[(\[].*|.*[%°²³µ$€£].*|[kmcg]?([gmlstv]|wh?|hz|pa|b)(/\w+|[23])?|percent|ppm|mph|usd|eur"
    r"|(year|yr|month|week|day|hour|hr|h|minute|min|second|sec|lb|oz|ft|mile|unit|count)s?"
)


class TableLayout(NamedTuple):
    """The table's columns within a grid. A valid row has `min_width` to `width` cells."""

    names: dict[int, str]  # by position in the grid
    min_width: int
    width: int
    header_rows: dict[int, Row]  # those that the names came from, by position
    empty_columns: list[int]  # unnamed, and empty in the first grid
    first_data_row: int
    notes: list[str]


def find_layout(grid: CellGrid, width: int, options: Options) -> TableLayout:
    """Work out the layout from a file's first grid, in which a usual row has `width` cells."""
    rows = [grid.row(index) for index in range(min(_HEAD_ROWS, grid.frame.height))]
    padded = [(row + [""] * width)[:width] for row in rows]
    if options.header_row and not (rows and any(rows[0])):
        raise DataError(f"{grid.origin.file} has no names at --header-row {options.header_row}.")
    full = _full_rows(rows, padded) if rows else []
    header, start = _find_header(padded, full, options) if full else (range(0), len(rows))
    if header:
        return _named_columns(grid, width, {row: rows[row] for row in header}, start, options)
    is_data = (len(r) == width and (_filled(r) > 1 or any(map(is_value, r))) for r in rows)
    start = min([start, *(index for index, flag in enumerate(is_data) if flag)])
    # Columns go by position, so only the trailing empty ones can be dropped.
    count = 1 + max((i for i in range(width) if count_filled(grid.frame[start:, i])), default=0)
    names = {index: positional(index) for index in range(count)}
    note = f"Found no header, so the columns are column_1 to {names[count - 1]}."
    return TableLayout(names, count, width, {}, list(range(count, width)), start, [note])


def _full_rows(rows: Rows, padded: Rows) -> list[int]:
    """The rows with enough cells to be a header or data, or else all rows that are not blank."""
    used = sum(map(any, zip(*(padded[1:] or padded), strict=True)))
    width, needed = len(padded[0]), max(used / 2, used > 1)
    is_full = (_filled(row) > needed and len(row) >= min(used, width - 1) for row in rows)
    is_comment = [len(row) < width and "".join(row).startswith(_COMMENT_STARTS) for row in rows]
    full = [index for index, flag in enumerate(is_full) if flag and not is_comment[index]]
    return full or [index for index, row in enumerate(rows) if any(row)]


def _named_columns(
    grid: CellGrid, width: int, header: dict[int, Row], start: int, options: Options
) -> TableLayout:
    names, header = _names(header, options)
    body, notes, last = grid.frame[start:], [], max(header)
    # R writes a header that is one name short, as its first column holds row names.
    is_short = len(names) == width - 1 > 1 and body.height > 2 and count_filled(body[:, width - 1])
    if is_short and body[:, 0].n_unique() == body.height:
        names = ["", *names]
        notes.append("The header is one name short, so the first column is taken for row names.")
    if any(map(count_filled, body[:, len(names) : width])) or grid.sizes[last] > body.width:
        raise grid.wrong_length(last, width)
    width = max([width, *(index + 1 for index, name in enumerate(names) if name)])
    names = (names + [""] * width)[:width]
    given = [name or positional(index) for index, name in enumerate(names)]
    unique = distinct_names(given)
    expected = set(match_names(options.expected_names, unique).values())
    spare = [index for index, name in enumerate(unique) if name not in expected]
    empty = [index for index in spare if not names[index] and not count_filled(body[:, index])]
    if margin := _margin_notes(names, set(spare), empty, body):
        places = some(str(index + 1) for index in margin)
        notes.append(f"Skipped the remarks beside the table, in column {places}.")
    if len(header) > 1:
        notes.append(f"Took the names from {some(map(grid.origin.place, header))}.")
    if renamed := [new for old, new in zip(given, unique, strict=True) if old != new]:
        notes.append(f"Numbered the names that repeat: {some(map(shown, renamed))}.")
    kept = {index: unique[index] for index in sorted(set(range(width)) - {*empty, *margin})}
    return TableLayout(kept, max(kept, default=0) + 1, width, header, empty, start, notes)


def _names(header: dict[int, Row], options: Options) -> tuple[list[str], dict[int, Row]]:
    """The columns' names, and the header rows that they come from.

    A row that names every column differently is used alone. Otherwise a column takes its lowest
    label. If that label is not unique, the group names above it are put in front; or, if the column
    is alone in its group, as a survey's one-part question is, it takes the group's name.
    """
    width, rows = max(map(len, header.values())), dict[int, Row]()
    for index, row in header.items():
        if not (rows and row[0].startswith(_IMPORT_ID)):
            labels = [" ".join(label.split()) if "\n" in label else label for label in row]
            rows[index] = labels + [""] * (width - len(row))
    lowest = [next(filter(None, cells[::-1]), "") for cells in zip(*rows.values(), strict=True)]
    named = [column for column, label in enumerate(lowest) if column and label]
    usable = {i: row for i, row in rows.items() if row[0] or _PLACEHOLDERS.isdisjoint(row)}
    unique = [index for index, row in usable.items() if not _has_repeats(row)]
    if complete := [index for index in unique if all(rows[index][c] for c in named)]:
        best = max(complete, key=lambda i: len(match_names(options.expected_names, rows[i])))
        return [rows[best][0] or lowest[0], *rows[best][1:]], {best: header[best]}
    groups = [pl.Series(row).replace("", None).forward_fill() for row in rows.values()][:-1]
    for column, label in enumerate(names := lowest.copy()):
        if label and (lowest.count(label) > 1 or label in _PLACEHOLDERS):
            above = [row[column] or "" for row in groups]
            is_alone = any(above[-1:]) and (groups[-1] == above[-1]).sum() == 1
            names[column] = " ".join(dict.fromkeys(above if is_alone else [*above, label])).strip()
    return names, header


def _margin_notes(names: Row, spare: set[int], empty: list[int], body: pl.DataFrame) -> list[int]:
    """Trailing columns of remarks: mostly empty, and beyond an empty column or unnamed prose."""
    first = next((index for index, name in enumerate(names) if name), len(names))
    gap = next((index for index in empty if index > first), len(names))
    margin: list[int] = []
    for index in sorted(set(range(len(names))) - set(empty), reverse=True):
        cells = body[:, index]
        is_apart = index > gap or (not names[index] and cells.str.contains(r"\S \S").any())
        if index not in spare or not is_apart or count_filled(cells) >= body.height / 2:
            break
        margin.insert(0, index)
    return margin


def _find_header(rows: Rows, full: list[int], options: Options) -> tuple[range, int]:
    """The rows that hold names (none if there is no header), and the row that follows the header.

    `full` lists the rows that have enough cells to be a header or data.
    """
    body = [rows[index] for index in full[1:]]
    numeric = [column for column in range(len(rows[0])) if _holds_values(body, column)]
    if (top := 0 if options.header_row else _top_row(rows, full, numeric, options)) is None:
        return range(0), full[0]
    stop = top + 1
    while stop < min(top + 3, len(rows) - 1):
        is_named = not (_has_repeats(rows[stop - 1]) or _fills_gaps(rows, top, stop))
        if is_named and _is_annotation(rows[stop], numeric, options):
            return range(top, stop), stop + 1
        if not _continues_header(rows, top, stop, options):
            break
        stop += 1
    while top and stop - top < 3 and any(rows[top - 1][1:]) and _has_repeats(rows[stop - 1]):
        top -= 1
    return range(top, stop), stop


def _has_repeats(row: Row) -> bool:
    return len(set(row) - {""}) < _filled(row)


def _top_row(rows: Rows, full: list[int], numeric: list[int], options: Options) -> int | None:
    """The row that starts the header, or None if there is no header."""
    if options.header is False:
        return None
    named = _named_row(rows, full, numeric, options)
    schema = options.schema
    known = [each.name for each in schema.columns + schema.outputs] if schema else []
    if known and None not in map(position, known):  # the model was fitted with no header
        return full[0] if options.header and named is None else named
    for top in range(min(full[0] + 1, len(rows) - 2)):  # both rows of a survey's may be sparse
        has_parts = any(rows[top][1:]) and _fills_gaps(rows, top, top + 1)
        if has_parts and _continues_header(rows, top, top + 1, options):
            return top
    if named is not None:
        return named
    # Take the fullest of the rows of words above the first values. An index may be unnamed.
    words = takewhile(lambda i: numeric and all(_is_word(rows[i][c]) for c in numeric), full[1:5])
    top = max([full[0], *words], key=lambda index: _filled(rows[index][1:]))
    below = [rows[index] for index in full if index > top and rows[index] != rows[top]]
    return top if options.header or _looks_like_header(rows[top], below, numeric) else None


def _named_row(rows: Rows, full: list[int], numeric: list[int], options: Options) -> int | None:
    """The row that holds the most of the expected names, if any does before the data starts."""
    # A target that is a number may be a position.
    expected = {loosely(n) for n in options.expected_names if options.schema or _is_word(n)}
    counts = Counter[int]()
    for index in full if expected else []:
        counts[index] = len(expected.intersection(map(loosely, rows[index])))
        is_data = numeric and all(is_value(rows[index][column]) for column in numeric)
        if (is_data or len(counts) >= 20) and (any(counts.values()) or not options.schema):
            break
    best = max(counts, key=lambda index: (counts[index], _filled(rows[index])), default=full[0])
    is_among_values = best != full[0] and any(is_value(rows[best][c]) for c in numeric)
    return best if counts[best] > is_among_values else None


def _looks_like_header(row: Row, below: Rows, numeric: list[int]) -> bool:
    if not below:
        return not any(map(is_value, row))
    tops = [row[column] for column in numeric]
    recurring = sum(_is_word(x) and any(x == r[c] for r in below) for c, x in enumerate(row))
    if not numeric:
        return recurring < max(1, _filled(row) / 2)
    if words := sum(map(_is_word, tops)):
        return words > recurring or words == len(tops)  # or else a stray word in the first row
    # Values are names only if they are years, or pandas' default labels 0, 1, 2.
    are_years = [all(_YEAR.fullmatch(each[c]) for c in numeric) for each in (row, below[0])]
    is_numbered = len(tops) > 1 and tops == [str(number) for number in range(len(tops))]
    is_numbered &= not all(other[column].isdigit() for other in below for column in numeric)
    return not recurring and (are_years == [True, False] or is_numbered)


def _continues_header(rows: Rows, top: int, index: int, options: Options) -> bool:
    """Whether row `index` belongs to the header that starts at `top`.

    None of its cells may be like the data below. As a first row of data may hold a stray word or
    a rare category, that is not enough: it takes three points, one for each cell that is unlike
    the data, and more for other signs of a header.
    """
    if any(cell.startswith(_IMPORT_ID) for row in rows[index : top + 3] for cell in row):
        return True
    row, above, below = rows[index], rows[index - 1], list(filter(any, rows[index + 1 :]))
    fills_gaps, unlike = _fills_gaps(rows, top, index), set()
    signs = 2 * fills_gaps + 3 * any(cell in _PLACEHOLDERS for cell in row)
    for column, cell in enumerate(row):
        counts = Counter(other[column] for other in below if other[column])
        is_grouped = fills_gaps and not all(above[column : column + 2])
        has_blanks = counts.total() < len(below)
        if cell and set(counts) <= {cell} and (is_grouped or (signs and has_blanks)):
            continue  # a survey's tick-box column repeats its own name
        is_numeric = _holds_values(below, column)
        is_year = _YEAR.fullmatch(cell) and not all(map(_YEAR.fullmatch, counts))
        is_year = is_year and (is_grouped or above.count(above[column]) > 1)
        is_usual = cell in counts or cell in options.levels or (is_numeric and is_value(cell))
        if is_usual and not is_year:
            return False
        # Where few categories occur only once, a new one is unlikely (the Good-Turing estimate).
        is_settled = counts.total() >= 10 * max(1, [*counts.values()].count(1))
        is_odd_blank = fills_gaps and not cell and not has_blanks
        if is_year or is_odd_blank or (_is_word(cell) and (is_numeric or is_settled)):
            unlike.add(cell)
    hints = _has_repeats(above) + any(cell.endswith("?") for cell in unlike)
    return len(unlike) + signs + hints >= 3 and bool(signs or not options.header_row)


def _fills_gaps(rows: Rows, top: int, index: int) -> bool:
    """Whether row `index` names all the columns that the rows from `top` on leave unnamed."""
    header, below = rows[top:index], rows[index:]
    first = 1 if len(header) == 1 else 0  # only pandas' third row names the first column alone
    unnamed = (c for c in range(first, len(below[0])) if not any(row[c] for row in header))
    return {bool(below[0][c]) for c in unnamed if any(row[c] for row in below)} == {True}


def _is_annotation(row: Row, numeric: list[int], options: Options) -> bool:
    """Whether the row is a Markdown rule, or has units above the numbers and nothing else."""
    if re.fullmatch(r"[-=:+]*---[-=:+]*", "".join(row)) and "-" not in row:
        return True
    units = [row[column] for column in numeric]
    others = (cell for column, cell in enumerate(row) if column not in numeric)
    if any(is_value(cell) or len(cell) > 16 for cell in units):
        return False
    if not all(cell in ("", "-") or cell[0] in "([" for cell in others):
        return False
    if options.schema:  # a row to score must not be lost, so any short word will not do
        return any(map(_UNIT.fullmatch, units))
    return any(map(_is_word, units)) or set(row) - {""} == {"-"}


def count_filled(column: pl.Series) -> int:
    return column.count() and int((column.str.strip_chars() != "").sum())


def is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_word(cell: str) -> bool:
    return cell == "*" or (cell.lower() not in MISSING_AMONG_VALUES and not is_value(cell))


def _holds_values(rows: Rows, column: int) -> bool:
    cells = [row[column] for row in rows[-30:]]
    return sum(map(is_value, cells)) >= max(1, sum(map(_is_word, cells)))
