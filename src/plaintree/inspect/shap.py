"""Exact SHAP values, with absent columns averaged over the training rows that took each branch.

Take a leaf, and for each column on its path let `share` be the part of the weight that the
column's splits pass on, and `follows` be 1 if the row meets their conditions and 0 if not. The
leaf adds to column i its value times

    (follows_i - share_i) * integral over t from 0 to 1 of
        the product over the other columns of (share * (1 - t) + follows * t)

That is a polynomial, so Gauss-Legendre quadrature integrates it exactly. Every term is positive,
so nothing cancels at any depth, and all rows take the same steps, so they run side by side.
"""

from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.predictor.sides import goes_left
from plaintree.jit import inlined, kernel, unsigned
from plaintree.model.model import Model, once_per_model
from plaintree.model.nodes import FLAG_BITS
from plaintree.model.tree import Tree
from plaintree.table.table import Table
from plaintree.threads import run_all, stop_if_abandoned, thread_count

_LANES = 128  # rows that go down a tree together
_VISITS_PER_CALL = 2**20  # of a row to a node
_CELLS_PER_TASK = 2**19
_VISITS_WORTH_A_THREAD = 2**16
_FEW_ROWS = 16
_GROUPS = 4  # not the number of threads, so that the sums are the same on any


class _KernelTree(NamedTuple):
    """A tree with the arrays that the kernel needs."""

    nodes: Array
    levels: Array
    depths: Array
    weights: Floats
    leaf_values: Floats


class _Quadrature(NamedTuple):
    """Gauss-Legendre rules on 0 to 1, end to end. A path of n columns takes `spans[n]`."""

    points: Floats
    weights: Floats
    spans: Array


class _Path(NamedTuple):
    """The splits above a node, by depth. Each takes in those above it on the same column."""

    nodes: Array
    columns: Array
    shares: Floats
    follows: Floats  # (depth, lanes)
    last_on_column: Array  # at a leaf, the depth of each column's last split
    is_met: Array  # a mark for each column
    products: Floats  # (points, lanes)
    sums: Floats  # (2, lanes)
    quadrature: _Quadrature


def shap_values(model: Model, table: Table, n_jobs: int | None = None) -> Floats:
    """(rows, columns) for one numeric target, and otherwise (rows, columns, classes or targets)."""
    table.check_unpackable()
    trees, depth = _kernel_trees(model)
    n_rows, n_columns = table.n_rows, len(table.columns)
    quadrature = _quadrature(min(depth, n_columns))
    sizes = [len(tree.nodes) for tree in trees]
    visits = max(n_rows, _FEW_ROWS) * sum(sizes)
    is_brief = n_rows * max(sizes) < 2**8  # a call, beside the hand-over of the GIL after it
    threads = 1 if is_brief or visits <= _VISITS_WORTH_A_THREAD else thread_count(n_jobs)
    # Threads share out the rows or, if those are few, groups of trees with sums of their own.
    n_groups, length = min(len(trees), _GROUPS), _FEW_ROWS
    if n_rows > _FEW_ROWS:
        longest = max(_LANES, min(_VISITS_PER_CALL // max(sizes), _CELLS_PER_TASK // n_columns))
        n_groups, length = 1, -(-n_rows // (threads * -(-n_rows // (longest * threads))))
    sums = np.zeros((n_groups, trees[0].leaf_values.shape[1], n_columns, n_rows))

    def explain(task: tuple[int, int]) -> None:
        start, group = task
        cells = np.array(table.row_block(start, start + length).T, np.float64, order="C")
        if np.isinf(cells).any():
            table.refuse_infinity()
        path = _empty_path(depth, n_columns, quadrature)[:]
        for tree in trees[group::n_groups]:
            stop_if_abandoned()
            _add_tree(tree[:], path, cells, sums[group], start)
        progress.report("Computing SHAP values", min(1, (start + length) / n_rows))

    run_all(explain, list(product(range(0, n_rows, length), range(n_groups))), threads)
    values: Floats = sums[0] if n_groups == 1 else sums.sum(axis=0)
    if (divisor := model.output.divisor(len(trees))) > 1:
        values /= divisor
    return values[0].T if len(values) == 1 and not model.task.has_classes else values.T


def expected_value(model: Model) -> Floats | float:
    """The mean prediction over the training rows, to which a row's SHAP values are added.

    For a sum it is the mean score, before the inverse link.
    """
    means = [
        np.average(tree.leaf_values, 0, tree.weights[tree.nodes["skip"] == 0])
        for tree in _kernel_trees(model)[0]
    ]
    mean: Floats = np.sum(means, axis=0) / model.output.divisor(len(means))
    mean += model.output.base or 0
    return float(mean[0]) if len(mean) == 1 and not model.task.has_classes else mean


@once_per_model
def _kernel_trees(model: Model) -> tuple[list[_KernelTree], int]:
    """The model's trees, and the greatest depth among them."""
    trees = []
    for tree in map(Tree.scratch_copy, model.trees):
        weights, values = tree.weighted_n_node_samples, tree.node_values[tree.is_leaf]
        arrays = tree.nodes, tree.levels, tree.depths, weights, values
        trees.append(_KernelTree(*(np.require(each, None, ["C", "A", "W"]) for each in arrays)))
    return trees, max(int(tree.depths.max()) for tree in trees)


@cache
def _quadrature(most_columns: int) -> _Quadrature:
    needed = (max(1, (n_columns + 1) // 2) for n_columns in range(most_columns + 1))
    counts = [count if count <= 16 else 1 << (count - 1).bit_length() for count in needed]
    distinct, places = np.unique(counts, return_inverse=True)
    points, weights = np.hstack([np.polynomial.legendre.leggauss(count) for count in distinct])
    stops = np.cumsum(distinct)
    return _Quadrature(
        (points + 1) / 2, weights / 2, np.c_[stops - distinct, stops][places].astype(np.uint64)
    )


def _empty_path(depth: int, n_columns: int, quadrature: _Quadrature) -> _Path:
    return _Path(
        nodes=np.empty(depth + 1, np.intp),
        columns=np.empty(depth, np.uint64),
        shares=np.empty(depth),
        follows=np.empty((depth, _LANES)),
        last_on_column=np.empty(depth, np.uint64),
        is_met=np.zeros(n_columns, np.bool_),
        products=np.empty((len(quadrature.points), _LANES)),
        sums=np.empty((2, _LANES)),
        quadrature=quadrature,
    )


@kernel
def _add_tree(arrays: Any, scratch: Any, cells: Floats, values: Floats, start: int) -> None:
    """Add to `values` from row `start` on, for the rows of `cells`, shaped (columns, rows).

    The first two arguments are plain tuples, which are quicker to pass than named ones.
    """
    tree, path = _KernelTree(*arrays), _Path(*scratch)
    for first in range(0, cells.shape[1], _LANES):
        lanes = unsigned(min(_LANES, cells.shape[1] - first))
        if lanes == 1:  # spelled out, so that the compiler drops the loops over lanes
            _walk(tree, cells, first, unsigned(1), path, values, start + first)
        else:
            _walk(tree, cells, first, lanes, path, values, start + first)


@inlined
def _walk(
    tree: _KernelTree, cells: Floats, first: int, lanes: int, path: _Path, sums: Floats, start: int
) -> None:
    leaf = 0
    for node in range(len(tree.nodes)):
        depth = tree.depths[node]
        path.nodes[depth] = node
        if depth:
            _take_branch(tree, node, cells, first, lanes, path)
        if not tree.nodes[node].skip:
            _add_leaf(tree.leaf_values[leaf], depth, lanes, path, sums, start)
            leaf += 1


@inlined
def _take_branch(
    tree: _KernelTree, node: int, cells: Floats, first: int, lanes: int, path: _Path
) -> None:
    depth = tree.depths[node] - 1
    parent = path.nodes[depth]
    split, is_left = tree.nodes[parent], node == parent + 1
    column = path.columns[depth] = split.split >> FLAG_BITS
    path.shares[depth] = tree.weights[node] / tree.weights[parent]
    follows, asked = path.follows[depth], cells[column, first:]
    for lane in range(lanes):
        follows[lane] = goes_left(split, tree.levels, asked[lane]) == is_left
    for above in range(depth - 1, -1, -1):
        if path.columns[above] == column:
            path.shares[depth] *= path.shares[above]
            for lane in range(lanes):
                follows[lane] *= path.follows[above, lane]
            break


@inlined
def _add_leaf(
    value: Floats, depth: int, lanes: int, path: _Path, values: Floats, start: int
) -> None:
    n_columns = _find_last_splits(path, depth)
    splits = path.last_on_column[:n_columns]
    points = path.quadrature.spans[n_columns, 0], path.quadrature.spans[n_columns, 1]
    if_strays, effects = path.sums[0], path.sums[1]
    _multiply_out(splits, points, lanes, path)
    _integrate(0.0, False, points, lanes, path, if_strays)
    for split in splits:
        share, follows = path.shares[split], path.follows[split]
        _integrate(share, True, points, lanes, path, effects)
        for lane in range(lanes):
            effects[lane] = follows[lane] * effects[lane] + (1 - follows[lane]) * if_strays[lane]
        for part in range(len(value)):
            amount = value[part]
            if lanes == 1 or amount != 0:  # for one row the test costs more than the sum
                totals = values[part, path.columns[split], unsigned(start) :]
                for lane in range(lanes):
                    totals[lane] += amount * effects[lane]


@inlined
def _multiply_out(splits: Array, points: tuple[int, int], lanes: int, path: _Path) -> None:
    """Fill in `products`: at each point its weight, times the factor of every column."""
    for point in range(points[0], points[1]):
        t, products = path.quadrature.points[point], path.products[point]
        for lane in range(lanes):
            products[lane] = path.quadrature.weights[point]
        for split in splits:
            if_absent, follows = path.shares[split] * (1 - t), path.follows[split]
            for lane in range(lanes):
                products[lane] *= if_absent + follows[lane] * t


@inlined
def _integrate(
    share: float, follows: bool, points: tuple[int, int], lanes: int, path: _Path, sums: Floats
) -> None:
    """A column's effect, with its own factor divided out. If the row strays, the share cancels."""
    for lane in range(lanes):
        sums[lane] = 0
    for point in range(points[0], points[1]):
        t, products = path.quadrature.points[point], path.products[point]
        factor = (1 - share) / (share * (1 - t) + t) if follows else -1 / (1 - t)
        for lane in range(lanes):
            sums[lane] += products[lane] * factor


@inlined
def _find_last_splits(path: _Path, depth: int) -> int:
    """Fill in `last_on_column`, and count the path's columns."""
    count = 0
    for split in range(depth - 1, -1, -1):
        path.last_on_column[count] = split  # and kept only if counted, which takes no branch
        count += not path.is_met[path.columns[split]]
        path.is_met[path.columns[split]] = True
    for split in range(depth):
        path.is_met[path.columns[split]] = False
    return count
