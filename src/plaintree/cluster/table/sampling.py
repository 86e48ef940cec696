"""For `plaintree.fit`: infer the columns' types from a sample, and read all parts by them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.cluster.table.partitions import file_parts, parts_of
from plaintree.cluster.workers import Lazy, Workers, active_workers, lazy_map
from plaintree.engine.ranking import rank
from plaintree.errors import DataError, ParameterError
from plaintree.learn.detection import entity_keys, row_times
from plaintree.learn.validation import Holdout
from plaintree.model.scores import LATER_ROWS
from plaintree.table.cells import Cells
from plaintree.table.encoding import encode
from plaintree.table.files import interpret
from plaintree.table.files.layout.rows import without_totals
from plaintree.table.files.meaning.by_schema import SchemaReader
from plaintree.table.files.meaning.text import MISSING_AMONG_VALUES
from plaintree.table.files.options import Options
from plaintree.table.files.raw import Origin, RawTable, joined
from plaintree.table.schema import Schema
from plaintree.table.screening import Screened, with_known_target, without
from plaintree.table.sources import Source, is_a, is_path, open_source, read_column
from plaintree.table.targets import column_weights
from plaintree.table.text import parse_text

_SAMPLED_ROWS = 100_000
_DISTINCT_SAMPLED = 64  # of each column, in each part


class SampledTable(NamedTuple):
    """Files or a Dask frame, of which only a sample comes to the driver.

    The sample includes each column's first few distinct values, so that none looks empty or
    constant by chance, and a file's variant spellings, which the exports need.
    """

    workers: Workers
    parts: list[Lazy]
    sample: Any  # a `Reading` of the files, or a pandas frame
    n_rows: int
    options: Options | None  # for files


@contextmanager
def sampled_table(data: Any, cluster: str | None, **reading: Any) -> Iterator[SampledTable]:
    """Sample files or a Dask frame on this cluster or, without one, on the active client's."""
    if not (is_path(data) or is_a(data, "dask.dataframe", "DataFrame")):
        raise ParameterError(
            f"A cluster takes a path or a Dask DataFrame here, not {type(data).__name__}."
        )
    options = Options(**reading) if is_path(data) else None
    with active_workers(cluster) as workers:
        progress.report("Sampling")
        parts = list(file_parts(workers, data, options)) if options else parts_of(data)
        count = -(-_SAMPLED_ROWS // max(1, len(parts)))
        drawn = workers.fetch(lazy_map(_sample, parts, count=count))
        if not (n_rows := sum(size for _, size in drawn)):
            origin = data if options else "the table"
            raise DataError(f"There are no rows in {origin} to learn from.")
        samples = [sample for sample, size in drawn if size]
        sample = interpret(joined(samples), options, {}, n_rows) if options else pd.concat(samples)
        yield SampledTable(workers, parts, sample, n_rows, options)


def _sample(part: Any, count: int) -> tuple[Any, int]:
    """Some rows of a `RawTable` or a pandas frame, and how many it has."""
    if part is None:
        return None, 0
    if not isinstance(part, RawTable):
        informative = [_first_distinct(column) for _, column in part.items()]
        return part.iloc[_with_random_rows(informative, count, len(part))], len(part)
    frame = part.frame
    informative = list(map(_first_distinct, frame))
    informative += [_oddly_spelled(column, count) for column in frame if column.dtype == pl.String]
    rows = _with_random_rows(informative, count, frame.height)
    numbers = pl.concat([origin.numbers for origin in part.origins]).gather(rows)
    origin = Origin(part.file, numbers, part.origins[0].unit)
    return part._replace(frame=frame[rows], origins=(origin,)), frame.height


def _with_random_rows(chosen: list[Array], count: int, n_rows: int) -> Array:
    drawn = np.random.default_rng(0).choice(n_rows, min(count, n_rows), replace=False)
    return np.unique(np.concatenate([drawn, *chosen]))


def _first_distinct(column: Any) -> Array:
    for cells in column.head(4 * _DISTINCT_SAMPLED), column:
        if not isinstance(cells, pl.Series):
            is_first = ~cells.duplicated()
        else:
            is_first = cells.is_null() if cells.dtype.is_nested() else cells.is_first_distinct()
        if len(rows := np.flatnonzero(is_first.to_numpy())) >= _DISTINCT_SAMPLED:
            break
    return rows[:_DISTINCT_SAMPLED]


def _oddly_spelled(column: pl.Series, most: int) -> Array:
    """A row for each missing-value marker, and for texts that are padded or differ only in case."""
    firsts = column.arg_unique()
    texts = column.gather(firsts)
    trimmed = texts.str.strip_chars()
    folded = trimmed.str.to_lowercase()
    missing = firsts.filter(folded.is_in(list(MISSING_AMONG_VALUES)))
    variants = firsts.filter((trimmed != texts) | folded.is_duplicated())
    return pl.concat([missing, variants.head(max(most, _DISTINCT_SAMPLED))]).to_numpy()


class Opener(NamedTuple):
    """Reads every part as the sample was read."""

    schema: Schema  # its columns are the `unread` ones, the predictors, and then the target
    options: Options | None  # for files
    holdout: Holdout
    weights_column: str | None
    unread: list[str]  # columns that are not fitted on

    @staticmethod
    def of(sample: Screened, options: Options | None, holdout: Holdout) -> "Opener":
        names, everything = sample.columns.names or (), sample.everything
        wanted = dict.fromkeys([*holdout.columns, sample.weights_column])
        unread = [name for name in wanted if name and name not in names]
        inputs = everything.pick([everything.find(name) for name in (*unread, *names)])
        columns = [c for each in (inputs, sample.target) for c in rank(encode(each), 1).columns]
        schema = Schema(tuple(columns), (), named=True)
        return Opener(schema, options, holdout._replace(keys=None), sample.weights_column, unread)

    def open(self, part: Any) -> tuple[Source | None, Counter[str]]:
        """The part's rows that have the target, if any, and a count of the others by reason."""
        columns, options, set_aside = self.schema.columns, self.options, Counter[str]()

        def parsed(index: int, cells: Cells) -> Cells:
            return parse_text(cells, columns[index]) if cells.is_text and not options else cells

        if part is None:
            return None, set_aside
        if options:
            read = SchemaReader(self.schema, replace(options, target=None))
            frame, _ = without_totals(read(part), part)
            set_aside["of totals"], part = part.frame.height - frame.height, frame
        source = open_source(part)._replace(spellings={c.name: c.spelling for c in columns})
        source = source.pick([source.find(column.name) for column in columns])
        source = source._replace(parts=source.map(parsed), read=read_column)
        known = with_known_target(source, len(columns) - 1)
        set_aside[f"without {columns[-1].name}"] = source.n_rows - known.n_rows
        return known if known.n_rows else None, set_aside

    def split(self, part: Source) -> tuple[Source, Floats | None, Floats | None]:
        """The columns to fit, the weights, and the time or group that holds each row out."""
        weights = column_weights(part, self.weights_column) if self.weights_column else None
        cells = {name: part.parts[part.find(name)] for name in self.holdout.columns}
        keys = row_times(cells) if cells and self.holdout.holds_for == LATER_ROWS else None
        if cells and keys is None:
            keys = entity_keys(cells[self.holdout.column])
        return without(part, self.unread), weights, keys
