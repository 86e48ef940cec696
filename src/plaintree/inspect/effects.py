"""How the outcome changes with one column: in the model (partial dependence), and in given rows."""

from collections import Counter
from itertools import chain

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import predictor_of
from plaintree.errors import DataError, PlaintreeError
from plaintree.model.conditions import Interval, LevelSet
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.schema import Column
from plaintree.table.table import Table

_MOST_STEPS, _MOST_LEVELS, _MOST_ROWS = 60, 15, 2000


def effect_grid(model: Model, index: int) -> Floats:
    """The levels that the splits name most often, or the edges of the steps between thresholds."""
    column, trees = with_range(model, index), map(Tree.scratch_copy, model.trees)
    splits = [t.split(int(node)).left for t in trees for node in np.flatnonzero(t.feature == index)]
    if not splits:
        raise PlaintreeError(f"The model never splits on {column.name!r}, so it has no effect.")
    if column.is_categorical:
        named = Counter(range(len(column.levels)))
        named.update(chain(*(each.levels for each in splits if isinstance(each, LevelSet))))
        return np.array([level for level, _ in named.most_common(_MOST_LEVELS)], float)
    cuts = [each.high for each in splits if isinstance(each, Interval) and each.high < np.inf]
    if len(set(cuts)) > _MOST_STEPS:
        shares = np.linspace(0, 1, _MOST_STEPS + 2)[1:-1]
        cuts = np.quantile(cuts, shares, method="nearest").tolist()
    return np.array([column.low, *sorted(set(cuts)), column.high])


def with_range(model: Model, index: int) -> Column:
    """The column. If its training range is unknown, a little more than that of its thresholds."""
    column = model.schema.columns[index]
    if column.is_categorical or column.unused or not np.isnan(column.low):
        return column
    trees = map(Tree.scratch_copy, model.trees)
    found = np.concatenate([tree.threshold[tree.feature == index] for tree in trees])
    cuts = found[np.isfinite(found)].tolist() or [0]
    margin = (max(cuts) - min(cuts) or abs(cuts[0]) or 1) / 10
    return column._replace(low=min(cuts) - margin, high=max(cuts) + margin)


def partial_dependence(
    model: Model, index: int, grid: Floats, table: Table | None = None
) -> Floats:
    """The mean prediction if every row had each value of `grid`: (grid, classes or targets).

    The mean is over a sample of the rows, or else by the training weights.
    """
    if table is None:
        totals = sum(_by_weights(tree.scratch_copy(), index, grid) for tree in model.trees)
        return model.output.finish(np.asarray(totals / model.output.divisor(len(model.trees))))
    if not table.n_rows:
        raise DataError("There are no rows to average over.")
    table = table.take(np.random.default_rng(0).permutation(table.n_rows)[:_MOST_ROWS])
    cells, means = np.array(table.row_block(0, table.n_rows), float, order="C"), []
    for value in grid:
        cells[:, index] = value
        means.append(predictor_of(model).predict(Table(table.columns, cells, len(cells))).mean(0))
    return np.array(means)


def _by_weights(tree: Tree, index: int, grid: Floats) -> Floats:
    """Friedman's traversal: a split on another column divides a row as it did the training rows."""
    weights = tree.weighted_n_node_samples
    reach = np.repeat((weights / weights[tree.parents])[:, None], len(grid), axis=1)
    reach[0] = 1
    for node in np.flatnonzero(tree.feature == index).tolist():
        reach[node + 1] = list(map(tree.split(node).left.admits, grid.tolist()))
        reach[tree.children_right[node]] = 1 - reach[node + 1]
    by_depth = np.split(tree.depths.argsort(), np.bincount(tree.depths).cumsum()[:-1])
    for nodes in by_depth[1:]:
        reach[nodes] *= reach[tree.parents[nodes]]
    return np.asarray(reach[tree.is_leaf].T @ tree.node_values[tree.is_leaf])


def profile(
    cells: Floats, outcomes: Array, weights: Floats, column: Column, most: int | None
) -> list[tuple[float, float, int, float]]:
    """The lowest and highest cell, the rows and the mean outcome in ranges of a column.

    Missing cells come last. A nominal column has its `most` largest levels, in order of outcome.
    """
    values, codes = np.unique(cells.astype(float), return_inverse=True)
    rows, firsts = np.bincount(codes), np.arange(len(values))
    if most and not column.is_nominal and len(values) > most:
        bins = np.where(np.isnan(values), most, (rows.cumsum() - rows) * most // len(cells))
        firsts = np.unique(bins, return_index=True)[1]
    totals = rows, np.bincount(codes, weights * outcomes), np.bincount(codes, weights)
    rows, sums, weight = (np.add.reduceat(each, firsts) for each in totals)
    parts = values[firsts], np.maximum.reduceat(values, firsts), rows, sums / weight
    found = list(zip(*(each.tolist() for each in parts), strict=True))
    if column.is_nominal:
        found = sorted(sorted(found, key=lambda bar: -bar[2])[:most], key=lambda bar: bar[3])
    return found
