"""Read a table onto the workers, where it stays as blocks. The driver keeps a summary.

A partition is encoded as if it were the whole table. Once the statistics of all are merged, its
levels and classes are renumbered. `plaintree.fit` first infers the columns' types from a sample.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.cluster.table import partitions
from plaintree.cluster.table.blocks import Block, KeyScale, TableInfo, Units
from plaintree.cluster.table.stats import TableStats, merge_stats
from plaintree.cluster.workers import Lazy, Workers, active_workers, constant, lazy_map, merged
from plaintree.engine.growing.grower import LIGHTEST_SHARE, weight_unit
from plaintree.engine.problem import Problem
from plaintree.engine.ranking import contiguous, rank
from plaintree.errors import DataError, ParameterError, PlaintreeError
from plaintree.learn.backend import Plan
from plaintree.learn.detection import entity_keys, row_times
from plaintree.learn.parameters import fixed_class_weight
from plaintree.learn.validation import Holdout
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Recipe
from plaintree.model.scores import LATER_ROWS
from plaintree.table.cells import Cells
from plaintree.table.encoding import encode, keep_rows
from plaintree.table.files import interpret
from plaintree.table.files.layout.rows import without_totals
from plaintree.table.files.meaning.by_schema import SchemaReader
from plaintree.table.files.meaning.text import MISSING_AMONG_VALUES
from plaintree.table.files.options import Options
from plaintree.table.files.raw import Origin, RawTable, joined
from plaintree.table.levels import LevelFinder
from plaintree.table.schema import Kind, Schema, Target
from plaintree.table.screening import Screened, with_known_target, without
from plaintree.table.sources import Source, is_a, is_path, open_source, read_column
from plaintree.table.table import Table
from plaintree.table.targets import column_weights, encode_targets, separate, weigh_classes
from plaintree.table.text import parse_text

_SAMPLED_ROWS = 100_000
_DISTINCT_SAMPLED = 64  # of each column, in each part

_GROWER_BYTES_PER_ROW = 96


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
        found = partitions.file_parts(workers, data, options) if options else None
        parts = partitions.parts_of(data) if found is None else list(found)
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


class ClusterTable(NamedTuple):
    """The driver's handle on a table that workers hold, without its rows of zero weight."""

    workers: Workers
    problem: Problem  # of a few made-up rows, which have the table's columns and extremes
    info: TableInfo
    shared_info: Lazy  # the same, on the workers
    blocks: list[Lazy]  # none of them empty
    sizes: list[int]
    capacity: int  # the most rows that one task grows a tree on
    set_aside: Counter[str]  # rows that the `Opener` left out, by the reason
    holdout: Holdout  # its keys are a lazy array for each block, if time or groups hold rows out

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    def each(self, work: Callable[..., Any], *by_block: Any, **constants: Any) -> list[Lazy]:
        """`work(info, *the block's items)` for each block, on the worker that holds the first."""
        return self.workers.beside(work, self.shared_info, *by_block, **constants)


class _Partition(NamedTuple):
    """An encoded partition, without its rows of zero weight."""

    block: Block
    stats: TableStats | None  # None if it had no rows
    set_aside: Counter[str]
    keys: Floats | None = None


def spread_table(
    workers: Workers, plan: Plan, opener: Opener | None, X: Any, y: Any, weights: Any = None
) -> ClusterTable:
    """`X` is a Dask collection, or a list of lazy partitions."""
    progress.report("Reading")
    plan = plan._replace(as_estimator=None)  # or every worker would import scikit-learn

    def read(*parts: list[Any]) -> tuple[list[Lazy], list[Any]]:
        tasks = lazy_map(_read_one, range(len(parts[0])), *parts, plan=plan, opener=opener)
        # One graph, so that each partition is summarized before it is spilled.
        whole = merged(merge_stats, lazy_map(attrgetter("stats"), tasks))
        counts = lazy_map(attrgetter("block.n_rows", "set_aside"), tasks)
        kept = workers.keep([*tasks, whole, *counts])
        return kept[: len(tasks)], workers.fetch(kept[len(tasks) :])

    encoded, (stats, *counts) = partitions.with_rows(workers, read, X, y=y, sample_weight=weights)
    if stats is None:
        raise DataError("There are no rows in the table to learn from.")
    if not (sizes := [size for size, _ in counts if size]):
        raise DataError("Every row's weight is zero. At least one weight must be above zero.")
    ranked, criterion = rank(stats.proxy_table(), 1), CRITERIA[plan.parameters.criterion].name
    schema = stats.schema._replace(columns=ranked.columns)
    problem = Problem(ranked, criterion, stats.target_range[:, None], schema.class_counts)
    scale = KeyScale.of(schema.columns, stats.representatives, stats.sample)
    info = TableInfo(schema, criterion, scale, _units(stats, problem.target_scale, plan))
    encoded = [part for part, (size, _) in zip(encoded, counts, strict=True) if size]
    blocks = workers.beside(_as_block, shared := constant(info), encoded)
    holdout = opener.holdout if opener else Holdout()
    keys = lazy_map(attrgetter("keys"), encoded) if holdout.columns else []
    shared, *kept = workers.keep([shared, *blocks, *keys])
    blocks, holdout = kept[: len(blocks)], holdout._replace(keys=kept[len(blocks) :])
    # A task holds its rows as they arrive, as one table, and as ranks.
    row_bytes = len(schema.columns) * (2 * stats.sample.itemsize + 4) + _GROWER_BYTES_PER_ROW
    capacity, set_aside = workers.capacity(row_bytes), sum((c for _, c in counts), Counter[str]())
    return ClusterTable(workers, problem, info, shared, blocks, sizes, capacity, set_aside, holdout)


def _read_one(
    index: int, X: Any, y: Any, weights: Any, plan: Plan, opener: Opener | None
) -> _Partition:
    with partitions.reading_partition(index, X, y, weights):
        X, set_aside = opener.open(X) if opener else (X if len(X) else None, Counter())
        if X is None:
            return _Partition(Block(np.empty((0, 0)), np.empty(0), None), None, set_aside)
        X, weights, keys = opener.split(X) if opener else (X, weights, None)
        source, labels = separate(X, y)
        if len(labels.parts) > 1:
            raise PlaintreeError("Several outputs are not supported on a cluster. Fit one a time.")
        table = given = encode(source, plan.parameters.categorical_features, n_jobs=1)
        outputs, targets = encode_targets(labels, plan.task.has_classes)
        targets, weights = targets[:, 0], partitions.read_weights(weights, table.n_rows)
        present = _has_weight(outputs[0], targets, weights, plan.parameters.class_weight)
        if len(kept := np.flatnonzero(present)) < table.n_rows:
            table, targets = keep_rows(table, kept), targets[kept]
            weights, keys = (None if each is None else each[kept] for each in (weights, keys))
        block = Block(contiguous(table.column_block(0, len(table.columns))), targets, weights)
        stats = TableStats.of(block, Schema(table.columns, outputs, bool(source.names)), index)
        if any(np.isinf(values).any() for values in stats.representatives):
            given.check_finite()
        _refuse_rounding(given, stats.representatives)
    return _Partition(block, stats, set_aside, keys)


def _has_weight(output: Target, targets: Array, weights: Floats | None, class_weight: Any) -> Array:
    present = np.ones(len(targets), np.bool_) if weights is None else weights > 0
    given = class_weight[0] if isinstance(class_weight, list) and class_weight else class_weight
    if isinstance(given, Mapping) and output.classes is not None:
        finder = LevelFinder(output.classes.tolist(), output.spelling)
        for label in (label for label, weight in given.items() if weight == 0):
            present &= targets != finder.find(label)
    return present


def _refuse_rounding(table: Table, representatives: Sequence[Floats]) -> None:
    """A partition cannot tell whether rounding merges one of its values with another's."""
    for index, (column, values) in enumerate(zip(table.columns, representatives, strict=True)):
        if column.kind is not Kind.NUMBER or not (np.abs(values) >= 2**53).any():
            continue
        given = table.cells[index] if isinstance(table.cells, list) else table.cells[:, index]
        if given.dtype.kind in "iu" and (given.astype(float).astype(given.dtype) != given).any():
            raise DataError(
                f"Column {column.name!r} holds whole numbers too large for a 64-bit float, "
                "which are not supported on a cluster. Subtract an offset, or leave it out."
            )


def _units(stats: TableStats, target_scale: float, plan: Plan) -> Units:
    factors, (lightest, heaviest) = None, stats.weight_range.tolist()
    if (class_weight := fixed_class_weight(plan.parameters)) is not None:
        # One row stands for each class. As in memory, only a forest balances by weight.
        totals = stats.class_weights if plan.recipe is Recipe.FOREST else stats.class_rows * 1.0
        weights = totals if isinstance(class_weight, str) else np.ones(len(totals))
        labels = np.arange(len(totals))[:, None]
        weighed = weigh_classes(class_weight, stats.schema.outputs, labels, weights, by_weight=True)
        factors = weighed / np.where(weights, weights, 1)
        lightest *= factors[stats.class_rows > 0].min()
        heaviest *= factors[stats.class_rows > 0].max()
    unit = weight_unit(lightest, heaviest)
    if lightest == heaviest:
        return Units(target_scale, unit, None, None)
    return Units(target_scale, unit, factors, heaviest / unit * LIGHTEST_SHARE)


def _as_block(info: TableInfo, partition: _Partition) -> Block:
    """The partition in the whole table's units, and with its numbers for levels and classes."""
    (cells, targets, weights), stats, units = partition.block, partition.stats, info.units
    assert stats is not None
    for index, whole in enumerate(info.schema.columns):
        own = stats.schema.columns[index]
        if whole.is_categorical and own.levels != whole.levels[: len(own.levels)]:
            cells = cells.copy() if cells is partition.block.cells else cells
            codes = np.append(_renumbered(own.levels, whole.levels), np.nan)
            cells[index] = codes[np.nan_to_num(cells[index], nan=-1).astype(np.intp)]
    own_classes, classes = stats.schema.outputs[0].classes, info.schema.outputs[0].classes
    if own_classes is None or classes is None:
        targets = targets / units.target
    else:
        targets = _renumbered(own_classes.tolist(), classes.tolist()).astype(np.uint32)[targets]
    if units.lightest is None:
        return Block(cells, targets, None)
    weights = np.ones(len(targets)) if weights is None else weights
    if units.class_factors is not None:
        weights = weights * units.class_factors.take(targets.astype(np.intp))
    return Block(cells, targets, (weights / units.weight).clip(min=units.lightest))


def _renumbered(own: Sequence[Any], whole: Sequence[Any]) -> Floats:
    code_of = {level: code for code, level in enumerate(whole)}
    return np.array([code_of.get(level, np.nan) for level in own], np.float64)
