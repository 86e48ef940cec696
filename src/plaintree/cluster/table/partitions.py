"""Cut files or a Dask collection into partitions, each beside its targets and weights."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from plaintree.arrays import Floats
from plaintree.cluster.workers import Lazy, Workers, constant, lazy, lazy_map
from plaintree.errors import DataError
from plaintree.table.files.formats import read_raw
from plaintree.table.files.formats.parquet import parquet_rows, parquet_shape
from plaintree.table.files.options import Options
from plaintree.table.files.paths import files_of
from plaintree.table.files.raw import RawTable, joined, with_partition_columns
from plaintree.table.sources import is_a, is_dask, is_single_value
from plaintree.table.targets import encode_weights

_CELLS_PER_PART = 2**23
_LARGEST_TEXT_PART = 2**24  # bytes


class Misaligned(DataError):
    """A partition of the targets or weights is not as long as that of the table."""


def file_parts(workers: Workers, path: Any, options: Options) -> Iterator[Lazy]:
    """Lazy `RawTable`s, in the order of their rows. Workers must see the files at these paths."""
    for file in files_of(path):
        if options.sheet is None and (shape := parquet_shape(file)):
            n_rows, schema = shape
            step = max(1, _CELLS_PER_PART // max(1, len(schema)))
            for start in range(0, n_rows, step):
                rows = range(start, start + step)
                yield lazy(_read_rows, file=os.path.abspath(file), options=options, rows=rows)
        elif os.path.isfile(file) and os.path.getsize(file) <= _LARGEST_TEXT_PART:
            yield lazy(_read_whole, file=os.path.abspath(file), options=options)
        else:  # only one reader can tell where rows start, so they pass through a batch at a time
            yield from map(workers.send, read_raw(file, options, whole=False))


def _read_rows(file: str, options: Options, rows: range) -> RawTable:
    return with_partition_columns(parquet_rows(file, file, options, rows), file)


def _read_whole(file: str, options: Options) -> RawTable | None:
    batches = list(read_raw(file, options, whole=True, may_be_empty=True))
    return joined(batches) if batches else None


def by_rows(collection: Any) -> Any:
    """A collection whose every partition holds whole rows."""
    is_cut = is_a(collection, "dask.array", "Array") and collection.numblocks[1:] > (1,)
    return collection.rechunk({1: -1}) if is_cut else collection


def parts_of(collection: Any, alone: bool = True) -> list[Lazy]:
    # Optimized one by one, a frame and its own column would no longer share their tasks, and so
    # might be cut or shuffled differently.
    parts = by_rows(collection).to_delayed(optimize_graph=alone)
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def with_rows(workers: Workers, job: Callable[..., Any], X: Any, **others: Any) -> Any:
    """Call `job` with the partitions of X and of each other. Realign if it raises `Misaligned`."""
    if getattr(X, "ndim", 2) != 2:
        raise DataError(f"Expected a table of rows and columns, but it has {X.ndim} dimension(s).")
    by_row = {name: other for name, other in others.items() if not _is_one_for_all(other)}
    spread = {name: parts_of(other, False) for name, other in by_row.items() if is_dask(other)}
    tables = X if isinstance(X, list) else parts_of(X, alone=not spread)
    columns = {name: [other] * len(tables) for name, other in others.items()} | spread
    if all(len(spread.get(name, ())) == len(tables) for name in by_row):
        with suppress(Misaligned):
            return job(tables, *columns.values())
    bounds = _bounds(workers, tables)
    for name, other in by_row.items():
        own = _bounds(workers, spread[name]) if name in spread else [0, len(other)]
        if own[-1] != bounds[-1]:
            raise DataError(f"X has {bounds[-1]:,} rows, but {name} has {own[-1]:,}.")
        if name in spread:
            columns[name] = [_stretch(spread[name], own, *ends) for ends in pairwise(bounds)]
        else:
            columns[name] = [constant(_sliced(other, *ends)) for ends in pairwise(bounds)]
    return job(tables, *columns.values())


@contextmanager
def reading_partition(index: int, table: Any, *others: Any) -> Iterator[None]:
    """Check that a partition's parts are aligned, and name it in any error that counts its rows."""
    if any(not _is_one_for_all(other) and len(other) != len(table) for other in others):
        raise Misaligned("The partitions of X, y and sample_weight changed while they were read.")
    try:
        yield
    except DataError as error:
        if "(counting from 0)" not in str(error):
            raise
        where = f"of partition {index} (both counting from 0)"
        raise DataError(str(error).replace("(counting from 0)", where, 1)) from None


def read_weights(weights: Any, n_rows: int) -> Floats | None:
    """As `encode_weights`, except that one partition's may all be zero."""
    given = np.asarray(weights)
    if given.ndim == 1 and given.dtype.kind in "biuf" and not given.any():
        return np.zeros(n_rows)
    return encode_weights(weights, n_rows)


def _is_one_for_all(other: Any) -> bool:
    """Whether it is None, a column's name or a single weight."""
    return not is_dask(other) and (is_single_value(other) or getattr(other, "ndim", 1) == 0)


def _bounds(workers: Workers, parts: Sequence[Lazy]) -> list[int]:
    return [0, *np.cumsum(workers.fetch(lazy_map(len, parts))).tolist()]


def _stretch(parts: Sequence[Lazy], bounds: list[int], start: int, stop: int) -> Lazy:
    first = min(int(np.searchsorted(bounds, start, "right")), len(parts)) - 1
    last = max(int(np.searchsorted(bounds, stop)), first + 1)
    return lazy(_joined, *parts[first:last], start=start - bounds[first], stop=stop - bounds[first])


def _joined(*parts: Any, start: int, stop: int) -> Any:
    join = np.concatenate if isinstance(parts[0], np.ndarray) else pd.concat
    return _sliced(join(parts), start, stop)


def _sliced(rows: Any, start: int, stop: int) -> Any:
    return getattr(rows, "iloc", rows)[start:stop]
