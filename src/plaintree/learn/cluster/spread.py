"""A table that stays on the workers as blocks, and the little of it that the driver knows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.job import LIGHTEST_SHARE
from plaintree.engine.problem import Problem, safe_scale
from plaintree.engine.ranking import rank
from plaintree.errors import DataError
from plaintree.learn.cluster.census import (
    Block,
    Census,
    Piece,
    Reading,
    census_of,
    merge_censuses,
    read_piece,
)
from plaintree.learn.cluster.keys import Scale
from plaintree.learn.cluster.partitions import with_rows
from plaintree.learn.cluster.summaries import Goal
from plaintree.learn.cluster.tasks import Lazy, Workers, constant, lazy, merged
from plaintree.table.schema import DISTINCT_CAP, Column, Kind, Schema
from plaintree.table.table import Table
from plaintree.table.targets import weigh_classes

_GROWER_BYTES_PER_ROW = 96


class Setting(NamedTuple):
    """What every task needs to know of the table."""

    goal: Goal
    columns: tuple[Column, ...]
    scale: Scale


class Units(NamedTuple):
    """Blocks hold targets and weights in these units, in which their products stay finite."""

    target: float
    weight: float
    class_factors: Floats | None  # from `class_weight`
    lightest: float | None  # None if all rows weigh the same


@dataclass(frozen=True)
class Spread:
    """Rows of zero weight are gone from it."""

    workers: Workers
    schema: Schema
    problem: Problem  # of a few made-up rows, which have the table's columns and extremes
    scale: Scale
    setting: Lazy
    blocks: list[Lazy]  # none of them empty
    sizes: list[int]
    units: Units
    capacity: int  # the most rows that one task grows a tree on

    @property
    def n_rows(self) -> int:
        return sum(self.sizes)

    @property
    def goal(self) -> Goal:
        return Goal(self.problem.criterion, self.problem.class_counts)


def spread(
    workers: Workers,
    X: Any,
    y: Any,
    sample_weight: Any,
    reading: Reading,
    criterion: str,
    balance_weights: bool = False,
) -> Spread:
    """Read a Dask collection, or a list of lazy tables. See `weigh_classes` on balancing."""
    progress.report("Reading")

    def read(parts: list[Any]) -> tuple[list[Lazy], list[Any]]:
        tasks = [lazy(read_piece, *part, reading=reading, index=i) for i, part in enumerate(parts)]
        # One graph, so that each piece is counted before it is spilled.
        whole = merged(merge_censuses, [lazy(census_of, task) for task in tasks])
        kept = workers.keep([*tasks, whole, *(lazy(_size, task) for task in tasks)])
        return kept[: len(tasks)], workers.fetch(kept[len(tasks) :])

    pieces, (census, *sizes) = with_rows(workers, read, X, y=y, sample_weight=sample_weight)
    if census is None:
        raise DataError("There are no rows in the table to learn from.")
    if not any(sizes):
        raise DataError("Every row's weight is zero. At least one weight must be above zero.")
    ranked = rank(_stand_in(census), threads=1)
    columns = ranked.columns
    schema = Schema(columns, (census.output,), census.named)
    targets = census.extremes[:2, None]
    problem = Problem(ranked, criterion, targets, schema.class_counts)
    units = _units(census, problem, reading.class_weight, balance_weights)
    scale = Scale.of(columns, census.witnesses, census.sample)
    setting = constant(Setting(Goal(criterion, schema.class_counts), columns, scale))
    classes = constant(census.output.classes)
    pieces = [piece for piece, size in zip(pieces, sizes, strict=True) if size]
    blocks = workers.beside(
        pieces, lambda index: lazy(_as_block, pieces[index], setting, classes, units=units)
    )
    setting, *blocks = workers.keep([setting, *blocks])
    # A task holds its rows as they arrive, as one table, and as ranks.
    row_bytes = len(columns) * (2 * census.sample.itemsize + 4) + _GROWER_BYTES_PER_ROW
    sizes = [size for size in sizes if size]
    capacity = workers.capacity(row_bytes)
    return Spread(workers, schema, problem, scale, setting, blocks, sizes, units, capacity)


def _size(piece: Piece | None) -> int:
    return len(piece.block.targets) if piece else 0


def _stand_in(census: Census) -> Table:
    """A short table whose columns have the facts of the whole."""
    cells: list[Array] = []
    for column, values in zip(census.columns, census.witnesses, strict=True):
        if column.levels and column.kind is Kind.CATEGORY:
            values = np.append(values[np.isnan(values)], np.arange(len(column.levels)))
            values = np.append(values[: DISTINCT_CAP + 1], values[-1])
        cells.append(values)
    length = max(map(len, cells))
    return Table(census.columns, [np.resize(values, length) for values in cells], length)


def _units(census: Census, problem: Problem, class_weight: Any, balance_weights: bool) -> Units:
    factors, (lightest, heaviest) = None, census.extremes[2:].tolist()
    if class_weight is not None:
        totals = census.class_weights if balance_weights else census.class_rows * 1.0
        labels, balanced = np.arange(len(totals))[:, None], isinstance(class_weight, str)
        factors = weigh_classes(
            class_weight, [census.output], labels, totals if balanced else None, True
        )
        assert factors is not None
        factors /= np.where(totals, totals, 1) if balanced else 1
        lightest *= factors[totals > 0].min()
        heaviest *= factors[totals > 0].max()
    if lightest == heaviest:
        return Units(problem.target_scale, heaviest, None, None)
    unit = safe_scale(heaviest)
    return Units(problem.target_scale, unit, factors, heaviest / unit * LIGHTEST_SHARE)


def _as_block(piece: Piece, setting: Setting, classes: Array | None, *, units: Units) -> Block:
    """The piece with the whole table's numbers for its levels and classes."""
    cells, targets, weights = piece.block
    for index, (own, whole) in enumerate(zip(piece.census.columns, setting.columns, strict=True)):
        if own.levels != whole.levels[: len(own.levels)] and whole.is_categorical:
            cells = cells.copy() if cells is piece.block.cells else cells
            codes = np.append(_renumbered(own.levels, whole.levels), np.nan)
            cells[index] = codes[np.nan_to_num(cells[index], nan=-1).astype(np.intp)]
    if classes is None:
        targets = targets / units.target
    else:
        own_classes: Any = piece.census.output.classes
        targets = _renumbered(own_classes.tolist(), classes.tolist()).astype(np.uint32)[targets]
    if units.lightest is None:
        return Block(cells, targets, None)
    weights = np.ones(len(targets)) if weights is None else weights
    weights = (
        weights
        if units.class_factors is None
        else weights * units.class_factors.take(targets.astype(np.intp))
    )
    return Block(cells, targets, (weights / units.weight).clip(min=units.lightest))


def _renumbered(own: Any, whole: Any) -> Floats:
    code_of = {level: code for code, level in enumerate(whole)}
    return np.array([code_of.get(level, np.nan) for level in own], np.float64)
