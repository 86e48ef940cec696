"""Open files, detect each one's format from its content, and read it as raw tables."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from contextlib import ExitStack
from itertools import chain
from typing import Any

from plaintree.errors import DataError
from plaintree.table.files.formats import arff, delimited, json_rows, parquet
from plaintree.table.files.formats.decoding import Decoder, TextBlocks
from plaintree.table.files.memory import within_memory
from plaintree.table.files.options import Options
from plaintree.table.files.paths import STANDARD_INPUT, FilePath, files_of
from plaintree.table.files.raw import Batches, aligned, reason, with_partition_columns

_DECOMPRESSORS = {rb"\x1f\x8b": gzip, rb"BZh\d1AY": bz2, rb"\xfd7zXZ": lzma}
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_MARKUP_START = re.compile(r"(?i)\s*<(\?xml|!doctype|html)")


def read_raw(path: FilePath, options: Options, whole: bool, may_be_empty: bool = False) -> Batches:
    """Yield the rows of all matching files in non-empty batches, with the same columns.

    `whole` allows batches of any size.
    """
    first = None
    for each in files_of(path):
        file = "standard input" if each == STANDARD_INPUT else each
        try:
            with ExitStack() as stack:
                for table in _read_file(stack, each, file, options, whole):
                    if table.frame.height:
                        table = with_partition_columns(table, each)
                        yield aligned(table, first) if first else (first := table)
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise DataError(f"{file} is damaged or cut short: {reason(error)}.") from None
        except OSError as error:
            raise DataError(f"{file} cannot be read: {error.strerror or reason(error)}.") from None
    if not (first or may_be_empty):
        raise DataError(f"{file} has no rows of data.")


def _read_file(stack: ExitStack, path: str, file: str, options: Options, whole: bool) -> Batches:
    is_stdin = path == STANDARD_INPUT
    stream: Any = sys.stdin.buffer if is_stdin else stack.enter_context(open(path, "rb"))  # noqa: SIM115
    stream = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    is_plain_file = not is_stdin and os.path.isfile(path)
    for signature, module in _DECOMPRESSORS.items():
        if re.match(signature, stream.peek(8)):
            stream, is_plain_file = stack.enter_context(module.open(stream)), False
    if (start := stream.peek(8)[:8]).startswith(_WORKBOOK_SIGNATURES):
        from plaintree.table.files.formats import workbook

        return iter([workbook.read(stream.read(), file, options)])
    if options.sheet is not None:
        raise DataError(f"{file} is not an Excel workbook, so it has no sheet to pick.")
    if parquet.START.match(start):
        return parquet.read(path if is_plain_file else stream.read(), file, options, whole)
    blocks = (decoder := Decoder(file, options)).blocks(stream)
    blocks = within_memory(blocks, file) if whole and not is_plain_file else blocks
    return map(decoder.with_encoding, _read_text(blocks, file, options))


def _read_text(blocks: TextBlocks, file: str, options: Options) -> Batches:
    text, _ = first = next(blocks)
    blocks = chain([first], blocks)
    if not text or text.isspace():
        raise DataError(f"{file} is empty.")
    if _MARKUP_START.match(text):
        raise DataError(f"{file} is a web page or XML, not a table. Save the table in it as CSV.")
    if start := json_rows.START.match(text):
        return json_rows.read(blocks, file, options, is_array=bool(start["array"]))
    return (arff.read if arff.START.match(text) else delimited.read)(blocks, file, options)
