"""Read a file into a typed frame, whole or in batches, with notes on what was decided."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from statistics import multimode
from typing import Any, NamedTuple

import polars as pl

from plaintree import progress
from plaintree.errors import DataError
from plaintree.phrases import counted, shown, some
from plaintree.table.files.formats import read_raw
from plaintree.table.files.layout.rows import without_totals
from plaintree.table.files.meaning.by_schema import SchemaReader
from plaintree.table.files.meaning.dates import FORMS, SPELLED_OUT
from plaintree.table.files.meaning.inference import infer_columns, infer_plain
from plaintree.table.files.meaning.parsing import Parsed, Parses, RawColumn
from plaintree.table.files.memory import refuse_too_large
from plaintree.table.files.options import Options
from plaintree.table.files.paths import FilePath, files_of
from plaintree.table.files.raw import Batches, RawTable, find_column, joined
from plaintree.table.schema import Schema, Spelling

_MOST_SCALE_POINTS = 20
_FIRSTS = {"dmy": "day", "mdy": "month", "ymd": "year"}
_FORMS = {FORMS[order]: f"dates with the {part} first" for order, part in _FIRSTS.items()}
_FORMS |= {FORMS["hm"]: "hours and minutes", FORMS["ms"]: "minutes and seconds"}
_FORMS |= {FORMS[""]: "times", SPELLED_OUT: "dates"}


class Reading(NamedTuple):
    """A typed table, with a record of how it was read."""

    frame: pl.DataFrame
    spellings: dict[str, Spelling]  # by column; empty when read by a schema
    notes: tuple[str, ...]  # sentences for the user
    target: str | None  # the name in `frame` of the column that was asked for


def read_table(
    path: FilePath,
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
    header_row: int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    times: str | None = None,
    last_year: int | None = None,
) -> pl.DataFrame:
    """Read a file into a typed polars frame, however it was saved.

    Parameters
    ----------
    path : str or path
        A local file of delimited text, Parquet, Excel, JSON Lines or ARFF, compressed or not; a
        folder of Parquet files; a pattern such as ``"parts/*.csv"``; or ``"-"`` for standard input.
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
    header_row : int, optional
        The line, or the sheet's row, that holds the column names, counted from 1. Everything above
        it is skipped.
    decimal : {".", ","}, optional
        The decimal mark of numbers such as ``1,234``, where the file cannot tell.
    dates : {"dmy", "mdy", "ymd"}, optional
        The order of dates such as ``01/02/2024``, where the file cannot tell.
    times : {"hm", "ms"}, optional
        Whether ``45:30`` is hours and minutes or minutes and seconds, where its column cannot tell.
    last_year : int, optional
        Two-digit years fall in the hundred years that end with this one.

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


def read_file(path: FilePath, **settings: Any) -> Reading:
    """Like `read_table`, but also returns the columns' spellings and the notes for the user."""
    options = Options(**settings)
    progress.report("Reading")
    if options.schema:
        batches = [batch for _, batch in read_batches(path, whole=True, **settings)]
        frame = pl.concat([batch.frame for batch in batches], how="vertical_relaxed")
        notes = tuple(dict.fromkeys(note for batch in batches for note in batch.notes))
        return Reading(frame, {}, notes, batches[0].target)
    if options.target is not None:
        refuse_too_large(path)
    table, plain = _read_whole(path, options)
    return interpret(table, options, plain)


def interpret(table: RawTable, options: Options, plain: Parses, n_rows: int = 0) -> Reading:
    """Infer the columns' types and drop rows of totals. The `plain` columns are already typed.

    If `n_rows` is given, `table` is a sample from a table of that many rows.
    """
    target = None if options.target is None else find_column(options.target, table)
    parses = infer_columns(table, options, plain)
    if target is not None and target not in parses:
        raise DataError(f"The target {target!r} is among the ignored columns, or holds lists.")
    frame = pl.DataFrame({name: parsed.values for name, parsed in parses.items()})
    if not n_rows:
        frame, skipped = without_totals(frame, table)
        table, n_rows = table._replace(notes=table.notes + skipped), frame.height
    # The user's missing-value markers also apply to every column of a file to score.
    spellings = {
        name: parsed.spelling.with_missing(*options.missing)._replace(encoding=table.encoding)
        for name, parsed in parses.items()
    }
    notes = _shape(table, parses, n_rows), *table.notes, *_decisions(table, parses)
    return Reading(frame, spellings, notes, target)


def read_batches(
    path: FilePath, schema: Schema, whole: bool = False, **settings: Any
) -> Iterator[tuple[RawTable, Reading]]:
    """Read by a model's schema: yields each batch's unparsed cells and its typed rows.

    Memory use does not grow with the file, unless `whole` allows batches of any size.
    """
    options = Options(schema=schema, **settings)
    read = SchemaReader(schema, options)
    for table in read_raw(path, options, whole):
        typed = table._replace(frame=read(table))
        target = None if options.target is None else find_column(options.target, typed)
        yield table, Reading(typed.frame, {}, table.notes, target)


def _read_whole(path: FilePath, options: Options) -> tuple[RawTable, Parses]:
    """Read all rows. Plain columns are typed batch by batch, so their text is never all held."""
    batches = read_raw(path, options, whole=True)
    head = list(islice(batches, 2))
    if len(head) == 1 or not all(map(os.path.isfile, files_of(path))):  # a pipe reads only once
        return joined([*head, *batches]), {}
    typed = _typed_by_batch(_read_ahead(chain(head, batches)), options)
    return typed or (joined(list(read_raw(path, options, whole=True))), {})


def _read_ahead(batches: Batches) -> Batches:
    """Prefetch the next batch in a thread while the current one is in use."""
    with ThreadPoolExecutor(1) as reader:
        following = reader.submit(next, batches, None)
        while batch := following.result():
            following = reader.submit(next, batches, None)
            yield batch


def _typed_by_batch(batches: Batches, options: Options) -> tuple[RawTable, Parses] | None:
    """Type the plain columns. Returns None if one stops being plain, as its text is needed."""
    first = next(batches)
    special = {find_column(name, first) for name in (*options.ignore, *options.categorical)}
    columns = (RawColumn.of(first, n, options.missing) for n in {*first.frame.columns} - special)
    plain = {column.name: parsed for column in columns if (parsed := infer_plain(column))}
    parts: list[RawTable] = []
    for batch in chain([first], batches):
        for name, before in plain.items() if parts else ():  # the first batch is typed above
            column, dtype = RawColumn.of(batch, name, options.missing), before.values.dtype
            new = infer_plain(column) if column.cells.count() else Parsed(column.cells.cast(dtype))
            if not new or new.values.dtype.is_numeric() != dtype.is_numeric():
                return None
            spelling = before.spelling.with_missing(*new.spelling.missing)
            plain[name] = Parsed(new.values, spelling, before.convention or new.convention)
        typed = {name: parsed.values for name, parsed in plain.items()}
        parts.append(batch._replace(frame=pl.DataFrame(batch.frame.to_dict() | typed)))
    table = joined(parts)
    return table, {name: plain[name]._replace(values=table.frame[name].alias("")) for name in plain}


def _shape(table: RawTable, parses: Parses, n_rows: int) -> str:
    files = len({origin.file for origin in table.origins})
    # Without its folder, as these lines are saved with the model and shown to others.
    source = os.path.basename(table.file) if files == 1 else f"{files:,} files"
    shape = f"{counted(n_rows, 'row')} and {counted(len(parses), 'column')}"
    kinds = Counter(_kind(parsed.values.dtype) for parsed in parses.values())
    mix = ", ".join(f"{count:,} of {kind}" for kind, count in kinds.most_common())
    return f"Read {source} ({table.format}): {shape}, {mix}."


def _decisions(table: RawTable, parses: Parses) -> Iterator[str]:
    """A note on each decision that the user might want to check."""
    columns = defaultdict(list)
    for name, parsed in parses.items():
        if form := parsed.spelling.form:
            columns[_FORMS.get(form, f"numbers written like {form}")].append(name)
    for form, names in columns.items():
        yield f"Read {some(map(shown, names))} as {form}."
    marks = {name: {*map(str.strip, x.spelling.missing)} - {""} for name, x in parses.items()}
    if names := [name for name in marks if marks[name]]:
        every = sorted(set.union(*marks.values()))
        yield f"Took {some(map(shown, every))} for missing in {some(map(shown, names))}."
    yield from (parsed.remark for parsed in parses.values() if parsed.remark)
    codes = {name: code for name, each in parses.items() if (code := _sentinel(each.values))}
    for code in multimode(codes.values())[:1]:
        where = some(shown(name) for name in codes if codes[name] == code)
        advice = f"Add --missing {code} if it stands for a missing value."
        yield f"The only negative number in {where} is {code}. {advice}"
    if names := table.unsplittable:
        yield f"Left out {some(map(shown, names))}: a tree cannot split lists or bytes."


def _sentinel(values: pl.Series) -> int | None:
    """A likely missing-value code such as -999 or -200, which recurs as the only negative.

    Other numbers are data, which a note must not quote: it is saved with the model.
    """
    lowest = values.min() if values.dtype.is_numeric() else None
    if not (code := re.fullmatch(r"(-(?:9+|[1-9]0*))(\.0)?", str(lowest))):
        return None
    negatives = values.filter(values < 0)
    is_alone = len(negatives) > 1 and negatives.max() == lowest
    # Among few values, -1 may be a step of a scale.
    return int(code[1]) if is_alone and values.n_unique() > _MOST_SCALE_POINTS else None


def _kind(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "numbers"
    if dtype.is_temporal():
        return "times" if dtype == pl.Duration else "dates"
    return "true or false" if dtype == pl.Boolean else "text"
