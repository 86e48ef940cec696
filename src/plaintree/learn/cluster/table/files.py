"""Files as parts that workers read, and a sample of any parts by which to tell what they hold."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from plaintree.learn.cluster.workers import Lazy, Workers, lazy
from plaintree.table.files.formats import read_raw
from plaintree.table.files.formats.parquet import parquet_rows, parquet_shape
from plaintree.table.files.options import Options
from plaintree.table.files.paths import files_of
from plaintree.table.files.raw import Origin, RawTable, joined

_CELLS_PER_PART = 2**23
_LARGEST_TEXT_PART = 2**24  # bytes
_SAMPLED_ROWS = 100_000
_DISTINCT_SAMPLED = 64  # of each column, in each part


def file_parts(workers: Workers, path: Any, options: Options) -> list[Lazy]:
    """Lazy `RawTable`, in the order of their rows. Workers must see the files at the same paths."""
    return [part for file in files_of(path) for part in _parts(workers, file, options)]


def _parts(workers: Workers, file: str, options: Options) -> Iterator[Lazy]:
    if options.sheet is None and (shape := parquet_shape(file)):
        n_rows, schema = shape
        step = max(1, _CELLS_PER_PART // max(1, len(schema)))
        for start in range(0, n_rows, step):
            yield lazy(
                parquet_rows, source=Path(file).absolute(), file=file, start=start, count=step
            )
    elif os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_TEXT_PART:
        yield lazy(_read_whole, file=os.path.abspath(file), options=options)
    else:  # only one reader can tell where its rows start, so it passes through, a batch at a time
        yield from map(workers.send, read_raw(file, options, whole=False))


def _read_whole(file: str, options: Options) -> RawTable | None:
    batches = list(read_raw(file, options, whole=True, may_be_empty=True))
    return joined(batches) if batches else None


def draw_sample(workers: Workers, parts: list[Lazy]) -> tuple[list[Any], int]:
    """Some rows of each part that has any, and the number of rows in all.

    They show a column's first few distinct values, so none looks empty or constant by chance.
    """
    count = -(-_SAMPLED_ROWS // max(1, len(parts)))
    drawn = workers.fetch([lazy(_sample, part, count=count) for part in parts])
    return [sample for sample, n_rows in drawn if n_rows], sum(n_rows for _, n_rows in drawn)


def _sample(part: Any, count: int) -> tuple[Any, int]:
    """Of `RawTable` or a pandas frame."""
    if part is None:
        return None, 0
    frame: Any = part.frame if isinstance(part, RawTable) else part
    columns = frame if isinstance(part, RawTable) else (column for _, column in frame.items())
    n_rows = len(frame)
    drawn = np.random.default_rng(0).choice(n_rows, min(count, n_rows), replace=False)
    rows = np.unique(np.concatenate([drawn, *map(_first_distinct, columns)]))
    if not isinstance(part, RawTable):
        return part.iloc[rows], n_rows
    numbers = pl.concat([origin.numbers for origin in part.origins]).gather(rows)
    origin = Origin(part.file, numbers, part.origins[0].unit)
    return replace(part, frame=frame[rows], origins=(origin,)), n_rows


def _first_distinct(column: Any) -> Any:
    for cells in column.head(4 * _DISTINCT_SAMPLED), column:
        if not isinstance(cells, pl.Series):
            is_first = ~cells.duplicated()
        else:
            is_first = cells.is_null() if cells.dtype.is_nested() else cells.is_first_distinct()
        if len(rows := np.flatnonzero(is_first.to_numpy())) >= _DISTINCT_SAMPLED:
            break
    return rows[:_DISTINCT_SAMPLED]
