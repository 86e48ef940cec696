"""Weka's ARFF: attribute declarations, then one row of values on each line."""

import re
from contextlib import suppress
from datetime import date

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import counted, distinct_names, shown
from plaintree.table.files.formats.decoding import TextBlocks
from plaintree.table.files.meaning.numerals import to_numbers
from plaintree.table.files.options import Options, option
from plaintree.table.files.raw import Batches, Origin, RawTable

START = re.compile(r"(?i)(?:\s*%[^\r\n]*)*+\s*@relation\b")

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*["]"""
_ATTRIBUTE = rf"(?im)^\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)[ \t]*({_QUOTED}|[^\s%]*)"
_ESCAPES = {"\\" + mark: mark for mark in "\\'\"%"} | {r"\n": "\n", r"\r": "\r", r"\t": "\t"}
# The fields of Java's date patterns, as strftime writes them.
_DATE_FIELDS = {"y": "%Y", "yy": "%y", "M": "%m", "MMM": "%b", "MMMM": "%B", "d": "%d", "E": "%a"}
_DATE_FIELDS |= {"H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%3f", "a": "%p", "Z": "%z"}


def read(blocks: TextBlocks, file: str, options: Options) -> Batches:
    attributes: list[tuple[str, str, str]] = []
    for block, _ in blocks:
        text = block.replace("\r\n", "\n").replace("\r", "\n")
        if not attributes:
            head, *data = re.split(r"(?im)^[ \t]*@data\b", text, maxsplit=1)
            if not data or not (attributes := re.findall(_ATTRIBUTE, head)):
                raise DataError(f"{file} lacks @attribute or @data lines; it may be cut short.")
            text, skipped = data[0], head.count("\n")
        rows, origin = _split(text, len(attributes), file, skipped)
        skipped += text.count("\n")
        names, kinds, patterns = (_unquoted(pl.Series(x)) for x in zip(*attributes, strict=True))
        table, columns = RawTable(pl.DataFrame(), (origin,), "ARFF"), {}
        for index, name in enumerate(distinct_names(list(names))):
            cells = _unquoted(rows.list.get(index)).replace(["?", *options.missing], None)
            columns[name] = _as_declared(cells, kinds[index].lower(), patterns[index])
            if (is_invalid := columns[name].is_null() & cells.is_not_null()).any():
                raise DataError(
                    f"{file}: column {shown(name)} is declared as {shown(patterns[index])}, but "
                    f"has {table.cite(cells, is_invalid)}. Correct the file, or read such cells "
                    f"as missing with {option('missing', cells.filter(is_invalid)[0])}."
                )
        yield RawTable(pl.DataFrame(columns), (origin,), "ARFF")


def _split(text: str, width: int, file: str, skipped: int) -> tuple[pl.Series, Origin]:
    """Split each data line into a list of values. `skipped` lines precede the text."""
    if re.search(r"(?m)^\s*\{", text):
        raise DataError(f"{file} is sparse ARFF, which is not supported. Save it as CSV.")
    lines = pl.Series(text.split("\n"))
    lines = lines.str.extract(rf"^((?:{_QUOTED}|[^%])*)") if "%" in text else lines  # no comments
    # Blanks separate values too, unless commas do: some files leave `New York` unquoted.
    bare = r"[^\s,](?:[^,\t]*[^\s,])?" if lines.str.contains(",").any() or width == 1 else r"\S+"
    rows = lines.str.extract_all(f"{_QUOTED}|{bare}")
    origin = Origin(file, (is_data := rows.list.len() > 0).arg_true() + skipped + 1)
    sizes = (rows := rows.filter(is_data)).list.len()
    for row in (sizes != width).arg_true():
        found = f"{origin.place(row)} has {counted(sizes[row], 'cell')}"
        raise DataError(f"{file}: {found} for {width} attributes. Correct or remove the line.")
    return rows, origin


def _unquoted(cells: pl.Series) -> pl.Series:
    return cells.str.replace(r"""^'(.*)'$|^"(.*)"$""", "$1$2").str.replace_many(_ESCAPES)


def _as_declared(cells: pl.Series, kind: str, pattern: str) -> pl.Series:
    """Cells that are not plain numbers, and rare date patterns, are left to type inference."""
    if kind in ("{", "string"):
        return cells.cast(pl.Categorical)
    if kind != "date":
        return numbers if (numbers := to_numbers(cells)).count() == cells.count() else cells
    if "d" in pattern or "y" in pattern:
        with suppress(KeyError, pl.exceptions.ComputeError):
            form = re.sub(r"'(.*?)'|([a-zA-Z])\2*", _date_field, pattern)
            dates = cells.str.to_datetime(form, time_unit="us", strict=False)
            # Java puts a two-digit year at most 20 years ahead.
            is_late = (dates.dt.year() > date.today().year + 20) & ("%y" in form)
            return dates.dt.offset_by("-100y").zip_with(is_late, dates)
    return cells


def _date_field(match: re.Match[str]) -> str:
    return match[1] or _DATE_FIELDS.get(match[0]) or _DATE_FIELDS[match[2]]
