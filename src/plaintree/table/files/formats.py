"""Each format's way to batches of cells."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from itertools import count as count_from
from pathlib import Path
from typing import IO

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown, some
from plaintree.table.files.cells import Cells, Origin, reason
from plaintree.table.files.delimited import grids
from plaintree.table.files.dialect import Dialect, find_dialect, lines_of
from plaintree.table.files.layout import Layout, tables
from plaintree.table.files.options import Options
from plaintree.table.files.text import Text

Blocks = Iterator[tuple[str, bool]]

BATCH_CELLS = 1 << 21

_ARFF_START = re.compile(r"(?i)(?:\s*%[^\n]*\n)*+\s*@relation\b")
_ARFF_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S)""")
_JSON_START = re.compile(r'(?:\s*(?:#|//|```)[^\n]*\n)*+\s*(\[\s*)?\{\s*"')
_JSON_TEXT_OR_NAN = re.compile(r'("(?:[^"\\]|\\.)*+")|NaN')
_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


def text_cells(stream: IO[bytes], file: str, options: Options) -> Iterator[Cells]:
    """Delimited text, JSON or ARFF, whichever the first lines show it to be."""
    text = Text(stream, file, options.encoding)
    blocks = iter(text)
    first = next(blocks)
    if first[0].isspace() or not first[0]:
        raise DataError(f"{file} is empty.")
    blocks = chain([first], blocks)
    if _ARFF_START.match(first[0]):
        batches = _arff(blocks, file, options)
    elif start := _JSON_START.match(first[0]):
        batches = _json_array(blocks, file) if start[1] else _json_lines(blocks, file, options)
    elif re.match(r"(?i)\s*<(\?xml|!doctype|html)", first[0]):
        raise DataError(f"{file} is a web page or XML, not a table. Save the table in it as CSV.")
    else:
        dialect, width = find_dialect(first[0], options)
        batches = (
            replace(cells, form=dialect.name, separator=dialect.separator)
            for cells in tables(grids(blocks, dialect, width, file), width, file, options)
        )
    for cells in batches:
        yield replace(cells, notes=text.notes + cells.notes)


def parquet_cells(source: Path | bytes, file: str, whole: bool) -> Iterator[Cells]:
    step = 1 << 31
    if not whole:
        step = max(1, BATCH_CELLS // max(1, parquet_rows(source, file, 0, 0).frame.width))
    for start in count_from(0, step):
        if (cells := parquet_rows(source, file, start, step)).frame.height:
            yield cells
        if cells.frame.height < step:
            return


def parquet_rows(source: Path | bytes, file: str, start: int, count: int) -> Cells:
    try:
        scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        scan = scan.drop(name for name in names if re.fullmatch(r"__index_level_\d+__", name))
        return _typed_cells(scan.slice(start, count).collect(), file, "Parquet", start)
    except _POLARS_ERRORS as error:
        raise DataError(
            f"{file} is a damaged or cut-short Parquet file: {reason(error)}."
        ) from None


def _typed_cells(frame: pl.DataFrame, file: str, form: str, start: int = 0) -> Cells:
    rows = pl.int_range(start + 1, start + frame.height + 1, eager=True)
    return Cells(frame, (Origin(file, rows, "row"),), form, is_typed=True, separator=",")


def _flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """An object within an object gives columns such as "address.city"."""
    while nested := [name for name, kind in frame.schema.items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def _strict_json(text: str) -> bytes:
    """Python writes a missing number as NaN, which JSON does not have."""
    if "NaN" in text:
        text = _JSON_TEXT_OR_NAN.sub(lambda match: match[1] or "null", text)
    return text.encode()


def _json_array(blocks: Blocks, file: str) -> Iterator[Cells]:
    data = _strict_json("".join(block for block, _ in blocks))
    try:
        frame = _flattened(pl.read_json(data, infer_schema_length=None))
    except _POLARS_ERRORS as error:
        raise DataError(f"{file} is not a whole JSON array of rows: {reason(error)}.") from None
    yield replace(_typed_cells(frame, file, "JSON"), is_typed=False)


def _json_lines(blocks: Blocks, file: str, options: Options) -> Iterator[Cells]:
    if not options.schema:  # a key may first turn up anywhere
        blocks = iter([("".join(block for block, _ in blocks), True)])
    start, earlier = 0, pl.DataFrame()
    for block, _ in blocks:
        lines = list(enumerate(lines_of(block), start + 1))
        start += len(lines)
        if not (lines := [(number, line.strip()) for number, line in lines if line.strip()]):
            continue
        try:
            data = _strict_json("\n".join(line for _, line in lines))
            frame = _flattened(pl.read_ndjson(data, infer_schema_length=None))
            if frame.height != len(lines):
                raise pl.exceptions.ComputeError("a line does not hold one object")
        except _POLARS_ERRORS as error:
            at_fault = (f"line {number}" for number, line in lines if not _is_object(line))
            raise DataError(
                f"{file} is not JSON Lines, with one whole object a line: "
                f"see {next(at_fault, reason(error))}."
            ) from None
        absent = (name for name in earlier.columns if name not in frame)
        earlier = frame = frame.with_columns(pl.lit(None).alias(name) for name in absent)
        origin = Origin(file, pl.Series([number for number, _ in lines]))
        yield Cells(frame, (origin,), "JSON Lines", separator=",")


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(_strict_json(line), parse_constant=int), dict)
    except (ValueError, RecursionError):
        return False


def _arff(blocks: Blocks, file: str, options: Options) -> Iterator[Cells]:
    first, is_last = next(blocks)
    if not (mark := re.search(r"(?im)^\s*@data\b.*\n?", first)):
        raise DataError(f"{file} has no @data line; the ARFF file may be cut short.")
    head, data = first[: mark.end()], first[mark.end() :]
    attributes = [("".join(name), kind) for *name, kind in _ARFF_ATTRIBUTE.findall(head)]
    names = [name for name, _ in attributes]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise DataError(f"{file} has a duplicate column name: {some(map(shown, twice))}.")
    if not names or re.search(r"(?m)^\s*\{", data):
        raise DataError(f"{file} is sparse ARFF, or has no attributes. Save it as CSV.")
    dialect = Dialect(",", "'" if data.count("'") > data.count('"') else '"', "\\", padded=True)
    uncommented = (
        (re.sub(r"(?m)^[ \t]*%.*", "", block), last)
        for block, last in chain([(data, is_last)], blocks)
    )
    width = len(names)
    rows = grids(uncommented, dialect, width, file, line=head.count("\n") + 1)
    nominal = frozenset(name for name, kind in attributes if kind == "{")
    layout = Layout(dict(enumerate(names)), width, width)
    for cells in tables(rows, width, file, options, layout=layout):
        yield replace(cells, form="ARFF", has_header=True, categorical=nominal, separator=",")
