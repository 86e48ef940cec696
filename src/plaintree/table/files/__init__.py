"""Read tables as people save them.

sources, formats: a file becomes batches of cells (text, dialect, delimited, workbook);
layout, header: the table is found among titles and footers;
columns, meaning: each column gets its type (numerals, dates, levels, gaps);
totals: rows that add up others are left out.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from plaintree import progress
from plaintree.errors import DataError
from plaintree.phrases import some
from plaintree.table.files.account import account
from plaintree.table.files.cells import Cells, aligned
from plaintree.table.files.columns import Meaning
from plaintree.table.files.gathering import gather
from plaintree.table.files.meaning import SchemaReader, guess_meanings
from plaintree.table.files.names import find_column
from plaintree.table.files.options import Options
from plaintree.table.files.sources import Source, files_of, read_cells
from plaintree.table.files.totals import rows_of_totals
from plaintree.table.files.weighing import refuse_too_large
from plaintree.table.schema import Schema
from plaintree.table.spelling import Spelling

__all__ = ["Batch", "Reading", "files_of", "read_batches", "read_file", "read_table"]


class Reading(NamedTuple):
    """A table, and how it was read."""

    frame: pl.DataFrame
    spellings: dict[str, Spelling]  # by column; empty when read by a schema
    notes: tuple[str, ...]  # sentences for the user
    target: str | None  # the name in `frame` of the column that was asked for


class Batch(NamedTuple):
    """Some rows of a file to score."""

    cells: pl.DataFrame  # as they stand in the file
    frame: pl.DataFrame  # as the model reads them
    notes: tuple[str, ...]
    target: str | None


def read_table(
    path: Source,
    *,
    target: str | int | None = None,
    schema: Schema | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    missing: Iterable[str] = (),
    sheet: str | int | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> pl.DataFrame:
    """Read a file into a typed polars frame, however it was saved.

    Parameters
    ----------
    path : str or path
        A local file of delimited text, Parquet, Excel, JSON Lines or ARFF, compressed or not; a
        pattern such as ``"parts/*.csv"``; or ``"-"`` for standard input.
    target : str or int, optional
        The column to predict, by name or by position from 1. It must be there, and its name helps
        to find the header and the sheet.
    schema : Schema, optional
        A fitted model's ``model_.schema``. The columns that it knows get its names and types, and
        the others stay as they are in the file.
    ignore : names, optional
        Columns to leave out, unread.
    categorical : names, optional
        Columns to read as categories, whatever they look like.
    missing : values, optional
        Further texts or numbers that stand for a missing value, in any column.
    sheet : str or int, optional
        A workbook's sheet, by name or by position from 1.
    encoding, separator, header : optional
        Found from the file unless given.
    decimal : {".", ","}, optional
        The decimal mark of numbers such as ``1,234``, where the file cannot tell.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order of dates such as ``01/02/2024``, where the file cannot tell.

    Raises
    ------
    DataError
        If the file is damaged or ambiguous. The message names the line and the remedy.

    Examples
    --------
    >>> read_table("examples/penguins.csv").shape
    (344, 8)
    """
    return read_file(**locals()).frame


def read_file(path: Source, **settings: Any) -> Reading:
    """`read_table`, with what a model should remember and what its user should be told."""
    options = Options(**settings)
    progress.report("Reading")
    if schema := options.schema:
        batches = list(_batches(path, options, schema, whole=True))
        frame = pl.concat([batch.frame for batch in batches], how="vertical_relaxed")
        notes = tuple(dict.fromkeys(note for batch in batches for note in batch.notes))
        return Reading(frame, {}, notes, batches[0].target)
    if options.target is not None:
        refuse_too_large(path)
    cells, plain = gather(path, options)
    return interpret(cells, options, plain)


def interpret(
    cells: Cells, options: Options, plain: dict[str, Meaning], n_rows: int | None = None
) -> Reading:
    """Give the cells their meanings. They may be a sample of a table of `n_rows`."""
    target = None if options.target is None else find_column(options.target, cells)
    meanings = guess_meanings(cells, options, plain)
    if target is not None and target not in meanings:
        raise DataError(f"The target {target!r} is among the ignored columns, or holds lists.")
    frame = pl.DataFrame({name: meaning.values for name, meaning in meanings.items()})
    if n_rows is None and (totals := rows_of_totals(frame)):
        places = some(map(cells.place, totals[:4]), len(totals))
        note = f"Skipped {places}, which add{'s' * (len(totals) == 1)} up other rows."
        frame = frame.filter(~pl.int_range(frame.height, eager=True).is_in(totals))
        cells = replace(cells, frame=frame, notes=(*cells.notes, note))
    spellings = {
        # What the user calls missing is so in later files too, whichever column it turns up in.
        name: spelling._replace(missing=tuple(sorted({*spelling.missing, *options.missing})))
        for name, (_, spelling, *_) in meanings.items()
    }
    return Reading(frame, spellings, account(cells, meanings, n_rows), target)


def read_batches(path: Source, schema: Schema, **settings: Any) -> Iterator[Batch]:
    """Read by a model's schema, in memory that does not grow with the file."""
    return _batches(path, Options(schema=schema, **settings), schema, whole=False)


def _batches(path: Source, options: Options, schema: Schema, whole: bool) -> Iterator[Batch]:
    read, first = SchemaReader(schema, options), None
    for cells in read_cells(path, options, whole):
        first = first or cells
        cells = aligned(cells, first)
        frame = read(cells)
        target = options.target
        target = None if target is None else find_column(target, replace(cells, frame=frame))
        yield Batch(cells.frame, frame, cells.notes, target)
