"""Read a whole table, giving up the text of plain columns batch by batch to spare memory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from operator import call
from typing import Any

import polars as pl

from plaintree.table.files.cells import Cells, aligned, joined
from plaintree.table.files.columns import ColumnReader, Meaning
from plaintree.table.files.names import find_column
from plaintree.table.files.options import Options
from plaintree.table.files.sources import Source, files_of, read_cells
from plaintree.table.spelling import Spelling
from plaintree.threads import run_all, thread_count


class _NotPlainThroughout(Exception):
    """A column's text is needed after all."""


def gather(source: Source, options: Options) -> tuple[Cells, dict[str, Meaning]]:
    """The table's cells, and the meaning of the columns that are already typed."""
    batches = read_cells(source, options, whole=True)
    head = list(islice(batches, 2))
    if len(head) == 1 or not all(map(os.path.isfile, files_of(source))):  # a pipe reads only once
        return joined([*head, *batches]), {}
    with suppress(_NotPlainThroughout):
        return _typing_early(head[0], chain(head[1:], batches), options)
    return joined(list(read_cells(source, options, whole=True))), {}


def _typing_early(
    first: Cells, rest: Iterator[Cells], options: Options
) -> tuple[Cells, dict[str, Meaning]]:
    special = {find_column(name, first) for name in (*options.ignore, *options.categorical)}
    pieces = {
        name: [meaning]
        for name in set(first.frame.columns) - special - first.categorical
        if (meaning := ColumnReader(first, name, options).plainly())
    }

    def with_last_pieces(cells: Cells) -> Cells:
        typed = {name: meanings[-1].values for name, meanings in pieces.items()}
        return replace(cells, frame=pl.DataFrame(cells.frame.to_dict() | typed))

    def type_early(cells: Cells) -> Cells:
        for name, meanings in pieces.items():
            dtype, raw = meanings[0].values.dtype, cells.frame[name]
            meaning = ColumnReader(cells, name, options).plainly()
            meaning = meaning if raw.count() else Meaning(raw.alias("").cast(dtype))
            if not meaning or meaning.values.dtype.is_numeric() != dtype.is_numeric():
                raise _NotPlainThroughout
            meanings.append(meaning)
        return with_last_pieces(cells)

    parts, following = [with_last_pieces(first)], next(rest, None)
    while following:
        tasks: list[Any] = [
            partial(next, rest, None),
            partial(type_early, aligned(following, first)),
        ]
        following, part = run_all(call, tasks, thread_count(None))
        parts.append(part)
    cells = joined(parts)
    return cells, {name: _whole(cells.frame[name], meanings) for name, meanings in pieces.items()}


def _whole(values: pl.Series, pieces: list[Meaning]) -> Meaning:
    gaps = sorted({gap for piece in pieces for gap in piece.spelling.missing})
    return Meaning(
        values.alias(""), Spelling(missing=tuple(gaps)), max(piece.habit for piece in pieces)
    )
