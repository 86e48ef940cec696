"""Rows as JSON objects: one a line, or all in one array."""

import json
import re
from contextlib import suppress

import polars as pl

from plaintree.errors import DataError
from plaintree.table.files.formats.decoding import TextBlocks, lines_of
from plaintree.table.files.options import Options
from plaintree.table.files.raw import POLARS_ERRORS, Batches, Origin, RawTable, match_names, reason

START = re.compile(r'(?:\s*(?:#|//|```)[^\n]*\n)*+\s*((?P<array>\[)\s*(\{\s*"|\[)|\{\s*")')

_ADVICE = "Write one object for each row, as pandas' to_json(orient='records') does."
_TEXT_OR_NAN = re.compile(r'("(?:[^"\\]|\\.)*+")|NaN')


def read(blocks: TextBlocks, file: str, options: Options, is_array: bool) -> Batches:
    """A key that a row lacks is a missing value there, even if every row to score lacks it."""
    texts = (text for text, _ in blocks)
    columns = options.schema.columns if options.schema and options.schema.named else ()
    needed = [column.name for column in columns]
    start, keys = 1, list[str]()
    # Without a schema there is one batch, as a key may first appear on any line.
    for text in texts if options.schema and not is_array else ["".join(texts)]:
        lines = [text] if is_array else [line.strip() for line in lines_of(text)]
        filled = {number: line for number, line in enumerate(lines, start) if line}
        start += len(lines)
        if not filled:
            continue
        if not (keys or is_array) and len(filled) == 1 and _is_whole_table(text, needed):
            raise DataError(f"{file} is a single JSON object, not a table of rows. {_ADVICE}")
        frame = _parse(filled, file, is_array)
        found = match_names(needed, frame.columns)
        # A file with none of the model's keys is the wrong file, unless they were optional.
        absent = [c.name for c in columns if c.name not in found and (found or c.has_missing)]
        keys = keys or frame.columns + absent
        frame = frame.with_columns(pl.lit(None).alias(key) for key in keys if key not in frame)
        by_line = Origin(file, pl.Series(list(filled)))
        origin = Origin.of_rows(file, frame.height) if is_array else by_line
        yield RawTable(frame[:, keys], (origin,), "JSON" if is_array else "JSON Lines")


def _parse(lines: dict[int, str], file: str, is_array: bool) -> pl.DataFrame:
    """Parse an array, or one row from each line. The keys of `lines` are line numbers."""
    parse, cause = pl.read_json if is_array else pl.read_ndjson, "a line is not one object"
    try:
        frame = parse(_strict_json("\n".join(lines.values())), infer_schema_length=None)
        # Nested objects become columns such as "address.city".
        while nested := [name for name, kind in frame.schema.items() if kind == pl.Struct]:
            frame = frame.unnest(nested, separator=".")
        if is_array or frame.height == len(lines):
            return frame
    except POLARS_ERRORS as error:
        cause = reason(error)
    at_fault = (f"see line {n}" for n in lines if not is_array and _as_object(lines[n]) is None)
    raise DataError(f"{file} is not rows of JSON: {next(at_fault, cause)}. {_ADVICE}")


def _is_whole_table(line: str, needed: list[str]) -> bool:
    """A lone object with nested values is a table in another layout, unless a model can read it."""
    row = _as_object(line) or {}
    nested = tuple(f"{key}." for key, value in row.items() if isinstance(value, dict | list))
    plain = [key for key, value in row.items() if not isinstance(value, dict | list)]
    is_a_row = match_names(needed, plain) or any(name.startswith(nested) for name in needed)
    return bool(nested) and not is_a_row


def _as_object(line: str) -> dict[str, object] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(_strict_json(line), parse_constant=int), dict):
            return value
    return None


def _strict_json(text: str) -> bytes:
    """Replace NaN, which Python writes but JSON does not allow, with null."""
    if "NaN" in text:
        text = _TEXT_OR_NAN.sub(lambda match: match[1] or "null", text)
    return text.encode()
