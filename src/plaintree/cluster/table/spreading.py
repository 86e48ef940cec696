"""Read a table onto the workers, where it stays as blocks. The driver keeps a summary.

A partition is encoded as if it were the whole table. Once the statistics of all are merged, its
levels and classes are renumbered.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.cluster.table.blocks import Block, KeyScale, TableInfo, Units
from plaintree.cluster.table.partitions import read_weights, reading_partition, with_rows
from plaintree.cluster.table.sampling import Opener
from plaintree.cluster.table.stats import TableStats, merge_stats
from plaintree.cluster.workers import Lazy, Workers, constant, lazy_map, merged
from plaintree.engine.growing.grower import LIGHTEST_SHARE, weight_unit
from plaintree.engine.problem import Problem
from plaintree.engine.ranking import contiguous, rank
from plaintree.errors import DataError, PlaintreeError
from plaintree.learn.backend import Plan
from plaintree.learn.parameters import fixed_class_weight
from plaintree.learn.validation import Holdout
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Recipe
from plaintree.table.encoding import encode, keep_rows
from plaintree.table.levels import LevelFinder
from plaintree.table.schema import Kind, Schema, Target
from plaintree.table.table import Table
from plaintree.table.targets import encode_targets, separate, weigh_classes

_GROWER_BYTES_PER_ROW = 96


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

    partitions, (stats, *counts) = with_rows(workers, read, X, y=y, sample_weight=weights)
    if stats is None:
        raise DataError("There are no rows in the table to learn from.")
    if not (sizes := [size for size, _ in counts if size]):
        raise DataError("Every row's weight is zero. At least one weight must be above zero.")
    ranked, criterion = rank(stats.proxy_table(), 1), CRITERIA[plan.parameters.criterion].name
    schema = stats.schema._replace(columns=ranked.columns)
    problem = Problem(ranked, criterion, stats.target_range[:, None], schema.class_counts)
    scale = KeyScale.of(schema.columns, stats.representatives, stats.sample)
    info = TableInfo(schema, criterion, scale, _units(stats, problem.target_scale, plan))
    partitions = [part for part, (size, _) in zip(partitions, counts, strict=True) if size]
    blocks = workers.beside(_as_block, shared := constant(info), partitions)
    holdout = opener.holdout if opener else Holdout()
    keys = lazy_map(attrgetter("keys"), partitions) if holdout.columns else []
    shared, *kept = workers.keep([shared, *blocks, *keys])
    blocks, holdout = kept[: len(blocks)], holdout._replace(keys=kept[len(blocks) :])
    # A task holds its rows as they arrive, as one table, and as ranks.
    row_bytes = len(schema.columns) * (2 * stats.sample.itemsize + 4) + _GROWER_BYTES_PER_ROW
    capacity, set_aside = workers.capacity(row_bytes), sum((c for _, c in counts), Counter[str]())
    return ClusterTable(workers, problem, info, shared, blocks, sizes, capacity, set_aside, holdout)


def _read_one(
    index: int, X: Any, y: Any, weights: Any, plan: Plan, opener: Opener | None
) -> _Partition:
    with reading_partition(index, X, y, weights):
        X, set_aside = opener.open(X) if opener else (X if len(X) else None, Counter())
        if X is None:
            return _Partition(Block(np.empty((0, 0)), np.empty(0), None), None, set_aside)
        X, weights, keys = opener.split(X) if opener else (X, weights, None)
        source, labels = separate(X, y)
        if len(labels.parts) > 1:
            raise PlaintreeError("Several outputs are not supported on a cluster. Fit one a time.")
        table = given = encode(source, plan.parameters.categorical_features, n_jobs=1)
        outputs, targets = encode_targets(labels, plan.task.has_classes)
        targets, weights = targets[:, 0], read_weights(weights, table.n_rows)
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
