"""Delimited text: detect the dialect, then split the text into a grid of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from statistics import multimode
from typing import Any

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import loosely
from plaintree.table.files.formats.decoding import TextBlocks, lines_of
from plaintree.table.files.layout.rows import tables_in
from plaintree.table.files.options import Options
from plaintree.table.files.raw import Batches, CellGrid, Origin

SAMPLE_LINES = 200
BLANKS = " "  # stands for any run of blanks and tabs
NO_SEPARATOR = "\x1f"  # for a single column

# On a tie the earlier one wins, as commas are the likeliest to occur inside cells.
_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma", BLANKS: "blank"}
_SENTINEL = "\x1e"  # appended as a last line: an unclosed quote swallows it


class CsvDialect:
    """A separator, the quoting that the first lines show with it, and how evenly it splits them."""

    def __init__(self, separator: str, lines: list[str]) -> None:
        mark, sample = re.escape(separator), "".join(lines)
        quoted_cells = (rf"(?m)(?:^|{mark}) ?{q}[^{q}\n]*{q}(?={mark}|\r?$)" for q in "'\"")
        single, double = (len(re.findall(pattern, sample)) for pattern in quoted_cells)
        quote = "'" if single > max(double, sample.count("\n") / 4) else '"'
        self.separator, self.quote = separator, quote
        self.escape = "\\" if re.search(rf"\\{quote}[^{mark}{quote}\r\n]", sample) else None
        padding = re.search(rf"{mark} +{quote}(?!{quote}|{mark}|[\r\n])", sample)
        self.is_padded = bool(padding) or separator == BLANKS

        rows: list[list[str]] = []
        with suppress(csv.Error):  # reported later, with its line, when the text is split
            rows.extend(row for row in self.reader(lines) if "".join(row).strip())
        self.lengths = [len(row) for row in rows if row[0][:1] != "#"] or list(map(len, rows))
        # The commonest length of a row of several cells, and the share of the rows that have it.
        self.width = max(multimode(length for length in self.lengths if length > 1), default=1)
        self.share = self.lengths.count(self.width) / len(self.lengths) if self.width > 1 else 0

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        if self.separator == BLANKS:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        marks: Any = {"quotechar": self.quote, "escapechar": self.escape, "strict": strict}
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.is_padded, **marks)


def read(blocks: TextBlocks, file: str, options: Options) -> Batches:
    text, is_last = next(blocks)
    if (line := options.header_row or 1) > 1:
        text = "".join(islice(lines_of(text), line - 1, None))
    lines = list(islice(lines_of(text[: 1 << 20]), SAMPLE_LINES)) or [""]
    dialect = _detect_dialect(lines, options)
    separator, width = dialect.separator, dialect.width
    name = f"{_NAMES.get(separator, repr(separator))}-separated" if width > 1 else "text"
    grids = _split(chain([(text, is_last)], blocks), dialect, file, line)
    return (table._replace(separator=separator) for table in tables_in(grids, width, name, options))


def _detect_dialect(lines: list[str], options: Options) -> CsvDialect:
    """Pick the separator that gives most of the first rows the same length."""
    declared = re.match(r'"?sep=([^"\r\n])"?\s', lines[0])  # as Excel does
    if separator := options.separator or (declared and declared[1]):
        return CsvDialect(separator, lines)
    # If the first line is the model's only column name, a line such as "1,5" is one cell.
    names = [loosely(name) for name in options.expected_names if options.schema]
    if names == [loosely(lines[0].replace('"', ""))]:
        return CsvDialect(NO_SEPARATOR, lines)
    *delimited, blanks = (CsvDialect(separator, lines) for separator in _NAMES)
    best = max(delimited, key=lambda each: each.share)
    is_aligned = sum(bool(re.search(r"\d  +-?\d", line)) for line in lines) > len(lines) / 2
    is_doubtful = best.share < 0.5 or (is_aligned and best.separator == "\t")
    # Two blank-separated cells under a one-word header are one column of two-word cells.
    if is_doubtful and blanks.share > 0.6 and (blanks.width > 2 or blanks.lengths[0] == 2):
        return blanks
    is_single = best.share < 0.5 and best.lengths[:1] == [1] and best.lengths.count(best.width) < 2
    return CsvDialect(NO_SEPARATOR, lines) if is_single or best.width == 1 else best


def _split(blocks: TextBlocks, dialect: CsvDialect, file: str, line: int) -> Iterator[CellGrid]:
    """Split each block into a grid. The text starts at `line`."""
    unfinished, width = "", dialect.width
    for text, is_last in blocks:
        text, unfinished = unfinished + text, ""
        if regular := _split_with_polars(text, dialect):
            frame, offsets = regular
            sizes = pl.repeat(width, frame.height, eager=True)
        else:
            rows, offsets, unfinished = _split_with_csv(text, is_last, dialect, file, line)
            frame, sizes = _padded(rows, width), pl.Series(list(map(len, rows)), dtype=pl.Int64)
        yield CellGrid(frame, sizes, Origin(file, line + offsets[:-1]), is_last)
        line += offsets[-1]


def _split_with_polars(text: str, dialect: CsvDialect) -> tuple[pl.DataFrame, pl.Series] | None:
    """The fast path. Returns None unless every row has the usual number of cells.

    The series holds the line offset of each row, followed by the number of lines.
    """
    separator, width, is_quoted = dialect.separator, dialect.width, dialect.quote in text
    if dialect.escape or dialect.is_padded or width == 1 or not separator.isascii():
        return None
    has_lone_returns = "\r" in text and text.count("\r") != text.count("\r\n")
    if has_lone_returns or (is_quoted and text.count(dialect.quote) % 2):
        return None
    marks: Any = {"separator": separator, "quote_char": dialect.quote if is_quoted else None}
    schema = {str(index): pl.String for index in range(width)}
    try:
        frame = pl.read_csv(text.encode(), has_header=False, schema=schema, **marks)
    except (pl.exceptions.PolarsError, OSError):
        return None

    def within_cells(mark: str) -> pl.Series:
        counts = pl.all().str.count_matches(mark, literal=True)
        return frame.select(pl.sum_horizontal(counts)).to_series().cast(pl.Int64)

    if frame[:, -1].has_nulls():  # polars pads a short row without saying so
        between_cells = text.count(separator) - (within_cells(separator).sum() if is_quoted else 0)
        if between_cells != frame.height * (width - 1):
            return None
    offsets = pl.int_range(frame.height + 1, eager=True)
    if is_quoted and text.count("\n", 0, -1) >= frame.height:
        offsets += pl.Series([0]).append(within_cells("\n").cum_sum())
    return frame, offsets


def _split_with_csv(
    text: str, is_last: bool, dialect: CsvDialect, file: str, line: int
) -> tuple[list[list[str]], pl.Series, str]:
    """The general path: the rows, their line offsets, and the text of an unfinished last row."""
    lines = list(lines_of(text))
    reader = dialect.reader(chain(lines, [_SENTINEL]))
    rows, offsets = [], [0]
    try:
        for row in reader:
            if reader.line_num > len(lines):
                break
            if reader.line_num > offsets[-1] + 1:  # tell a stray quote from a multi-line cell
                list(dialect.reader(lines[offsets[-1] : reader.line_num], strict=True))
            rows.append(row)
            offsets.append(reader.line_num)
        if is_last and offsets[-1] < len(lines):
            raise csv.Error
    except csv.Error:
        raise DataError(
            f"{file}: line {line + offsets[-1]} opens a quote that is not closed, or has a cell of "
            f"over {csv.field_size_limit():,} characters. Mend the line; the file may be cut short."
        ) from None
    return rows, pl.Series(offsets), "".join(lines[offsets[-1] :])


def _padded(rows: list[list[str]], width: int) -> pl.DataFrame:
    """Rows of any length as a frame, with nulls for empty cells."""
    longest = max([width, *map(len, rows[:100])])  # a header may be longer than its rows
    kept = min(longest, 2 * width + 10)
    padded = (row if len(row) == kept else (row + [""] * kept)[:kept] for row in rows)
    columns = list(zip(*padded, strict=True)) or [()] * kept
    frame = pl.DataFrame(pl.Series(str(i), column, pl.String) for i, column in enumerate(columns))
    return frame.select(pl.when(pl.all() != "").then(pl.all()))
