"""Open local files, patterns and standard input, and tell each one's format by its content."""

import bz2
import glob
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeAlias

from plaintree.errors import DataError
from plaintree.phrases import nearest
from plaintree.table.files.cells import Cells, reason
from plaintree.table.files.formats import parquet_cells, text_cells
from plaintree.table.files.options import Options

Source: TypeAlias = str | os.PathLike[str]

STANDARD_INPUT = "-"

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def files_of(source: Source) -> list[str]:
    """The file itself, or those that a pattern matches, in order."""
    given = os.fspath(source)
    path = os.path.expanduser(given)
    if os.path.isdir(path):
        raise DataError(
            f"{given} is a folder. Name a file, or a pattern such as '{Path(given, '*.csv')}'."
        )
    if given == STANDARD_INPUT or os.path.exists(path):
        return [path]
    if re.match(r"\w\w+://", given):
        raise DataError(f"{given} is an address, and only local files are read. Download it first.")
    if matches := sorted(filter(os.path.isfile, glob.glob(path, recursive=True))):
        return matches
    if any(mark in given for mark in "*?"):
        raise DataError(f"No file matches {given}.")
    beside = glob.glob(os.path.join(glob.escape(os.path.dirname(path)), "*"))
    names = {os.path.basename(other): other for other in beside}
    close = nearest(os.path.basename(path), names, likeness=0.8)
    raise DataError(
        f"There is no file {given}." + (f" Did you mean {names[close]}?" if close else "")
    )


def read_cells(
    source: Source, options: Options, whole: bool, may_be_empty: bool = False
) -> Iterator[Cells]:
    """Batches of cells, none of them empty. With `whole`, they need not be small."""
    problem = None
    has_rows = False
    for path in files_of(source):
        file = "standard input" if path == STANDARD_INPUT else path
        problem = problem or DataError(f"{file} has a header but no rows of data.")
        try:
            for cells in _file_cells(path, file, options, whole):
                if cells.frame.height:
                    has_rows = True
                    yield cells
                elif not cells.has_header:
                    problem = DataError(f"{file} is empty.")
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
            raise DataError(f"{file} is damaged or cut short: {reason(error)}.") from None
        except OSError as error:
            raise DataError(f"{file} cannot be read: {error.strerror or reason(error)}.") from None
    if problem and not (has_rows or may_be_empty):
        raise problem


def _file_cells(path: str, file: str, options: Options, whole: bool) -> Iterator[Cells]:
    with ExitStack() as stack:
        stream: Any
        if path == STANDARD_INPUT:
            stream = sys.stdin.buffer
            if not hasattr(stream, "peek"):
                stream = io.BufferedReader(stream)
        else:
            stream = stack.enter_context(open(path, "rb"))
        is_plain_file = path != STANDARD_INPUT and os.path.isfile(path)
        for start, unpack in _UNPACKERS.items():
            if re.match(start, stream.peek(8)):
                stream, is_plain_file = stack.enter_context(unpack(stream)), False
        start = stream.peek(8)[:8]
        if start.startswith(_WORKBOOK_STARTS):
            from plaintree.table.files.workbook import workbook_cells

            yield workbook_cells(stream.read(), file, options)
        elif options.sheet is not None:
            raise DataError(f"{file} is not an Excel workbook, so it has no sheet to pick.")
        elif re.match(rb"PAR1(\x15|\x00|$)", start):
            yield from parquet_cells(
                Path(path).absolute() if is_plain_file else stream.read(), file, whole
            )
        else:
            yield from text_cells(stream, file, options)
