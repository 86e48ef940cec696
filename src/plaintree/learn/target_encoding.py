"""Target encoding: split a column of many levels in one order, that of the levels' mean targets.

A deep node has too few rows to sort the levels afresh, so a regression tree sorts them once, by
their means over all its rows. Its splits are then restated as lists of levels.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.problem import Problem, Sample
from plaintree.engine.ranking import rank
from plaintree.engine.splitter.workspace import MOST_LEVELS_TRIED_IN_FULL
from plaintree.table.schema import Column
from plaintree.table.table import Table

_MOST_LEVELS = 4096  # each split lists about half of them
_SIGNIFICANT = 3  # standard deviations of the F statistic
_RELIABLE = 7  # the F statistic from which a row hardly sways its own level's mean
_FOLDS = 5


def encodable_columns(problem: Problem) -> list[int]:
    if problem.criterion != "squared_error" or problem.targets.shape[1] > 1:
        return []
    return [
        index
        for index, column in enumerate(problem.ranked.columns)
        if column.is_nominal and MOST_LEVELS_TRIED_IN_FULL < len(column.levels) <= _MOST_LEVELS
    ]


def encode_levels(
    problem: Problem, sample: Sample, exempt: Sequence[int] = (), drops_absent: bool = False
) -> tuple[Problem, dict[int, Floats]]:
    """Put numbers in place of the levels, in columns whose levels clearly differ in the sample.

    Also returns, for each such column, the number of each level. A level that the sample lacks gets
    that of the overall mean or, with `drops_absent`, NaN.
    """
    if not (candidates := [index for index in encodable_columns(problem) if index not in exempt]):
        return problem, {}
    table, means = problem.ranked.table, {}
    columns, read = list(table.columns), table.column_reader()
    cells = list(table.cells if isinstance(table.cells, list) else map(read, range(len(columns))))
    for index in candidates:
        levels = read(index)[sample.rows]
        known = ~np.isnan(levels)
        rows, n_levels = sample.rows[known], len(columns[index].levels)
        given = problem.criterion_targets[rows, 0], sample.weights[known]
        if found := _level_means(levels[known].astype(np.intp), n_levels, *given):
            columns[index] = Column(columns[index].name)
            cells[index] = np.full(table.n_rows, np.nan)
            means[index], cells[index][rows] = found
            if drops_absent:
                means[index][~np.isin(np.arange(n_levels), levels)] = np.nan
    if means:
        problem = replace(problem, ranked=rank(Table(tuple(columns), cells, table.n_rows), 1))
    return problem, means


def _level_means(
    levels: Array, n_levels: int, targets: Floats, weights: Floats
) -> tuple[Floats, Floats] | None:
    """Each level's shrunk mean, and each row's encoding. None if the levels differ as by chance.

    A one-way analysis of variance gives the shrinkage, as in empirical Bayes. Where levels have few
    rows, a row is encoded without its own fold, so that the tree cannot learn its target back.
    """
    n_rows, n_present = len(levels), np.count_nonzero(np.bincount(levels))
    if not 1 < n_present < n_rows:
        return None
    weights = weights / weights.mean()
    deviations = targets - np.average(targets, weights=weights)
    folds = np.random.default_rng(0).integers(_FOLDS, size=n_rows)
    sums_by_fold, sizes_by_fold = (
        np.bincount(folds * n_levels + levels, each, _FOLDS * n_levels).reshape(_FOLDS, -1)
        for each in (weights * deviations, weights)
    )
    sums, sizes = sums_by_fold.sum(axis=0), sizes_by_fold.sum(axis=0)
    explained = float(np.square(sums[sizes > 0]) @ (1 / sizes[sizes > 0]))
    between = explained / (n_present - 1)
    within = max(float(weights @ np.square(deviations)) - explained, 0) / (n_rows - n_present)
    spread = np.sqrt(2 / (n_present - 1) + 2 / (n_rows - n_present))
    if between <= within * (1 + _SIGNIFICANT * spread):
        return None
    shrinkage = max(n_rows / n_present * within / (between - within), 1e-9)  # in pseudo-rows
    means = sums / (sizes + shrinkage)
    if between >= _RELIABLE * within:
        return means, means[levels]
    return means, ((sums - sums_by_fold) / (sizes - sizes_by_fold + shrinkage))[folds, levels]
