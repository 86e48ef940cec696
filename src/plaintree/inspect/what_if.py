"""Find the smallest change to a row that takes it to a wanted leaf (a counterfactual).

Each node covers a box of inputs, and the distance to a box is a sum over the columns. A child's box
is never nearer than its parent's, so best-first search reaches the nearest wanted leaf first. In
a sum it goes on from each leaf into the next tree, as long as the wanted total stays in reach.
"""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.inspect.case import Case
from plaintree.inspect.precision import first_above, last_at_most
from plaintree.model.conditions import Condition, Interval
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.schema import Column

Nodes: TypeAlias = tuple[int, ...]  # a leaf of each of the first trees, and a node of the next
Test: TypeAlias = Callable[[Nodes], bool]  # whether the wanted answer may lie below them
Wish: TypeAlias = tuple[float, float]  # a range of amounts, or a class's index twice


class Move(NamedTuple):
    """The nearest cell that meets a column's conditions."""

    branch: Condition
    cell: float
    distance: float  # 0 if the row meets them already


def nearest_leaves(
    trees: Sequence[Tree], case: Case, may_grant: Test, fixed: list[int]
) -> tuple[Nodes, dict[int, Move]]:
    """The nearest wanted leaves, or none, and the columns that must move.

    Erasing a value is a last resort.
    """
    waiting: list[tuple[int, float, int, Nodes, dict[int, Move]]] = [(0, 0.0, 0, (0,), {})]
    while waiting:
        *cost, nodes, moves = heapq.heappop(waiting)
        tree, node = trees[len(nodes) - 1], nodes[-1]
        if not may_grant(nodes):
            continue
        if tree.is_leaf[node] and len(nodes) == len(trees):
            return nodes, {index: move for index, move in moves.items() if move.distance}
        if tree.is_leaf[node]:
            heapq.heappush(waiting, (*cost, (*nodes, 0), moves))  # type: ignore[misc]
            continue
        split = tree.split(node)
        index, known = split.column, moves.get(split.column)
        for child, branch in (node + 1, split.left), (int(tree.children_right[node]), split.right):
            merged = branch if known is None else known.branch & branch
            move = _move(case.columns[index], case.cells[index], merged)
            if move is None or (move.distance and index in fixed):
                continue
            further = moves | {index: move}
            made = [move for move in further.values() if move.distance]
            erased = sum(math.isnan(move.cell) for move in made)
            size = erased, math.fsum(move.distance for move in made), len(made)
            heapq.heappush(waiting, (*size, (*nodes[:-1], child), further))
    return (), {}


def tree_test(tree: Tree, wanted: Array) -> Test:
    """Whether a node of a single tree has below it a leaf of this mask."""
    before = np.concatenate([[0], np.cumsum(wanted & tree.is_leaf)])
    return lambda nodes: bool(before[nodes[0]] < before[nodes[0] + tree.subtree_sizes[nodes[0]]])


def sum_test(model: Model, case: Case, wish: Wish | None, fixed: list[int]) -> Test:
    """Whether the lowest and highest totals that a sum can still reach leave room for the wish."""
    spans = [_spans(tree, case, fixed) for tree in model.trees]
    later = [sum(span[0] for span in spans[at + 1 :]) for at in range(len(spans))]
    output, is_own = model.output, np.eye(len(model.output.base), dtype=bool)

    def reachable(nodes: Nodes) -> Array:
        """The least and the greatest amount, or the classes that win at their own best."""
        reached = sum(span[node] for span, node in zip(spans, nodes, strict=False))
        ends = np.asarray(reached + later[len(nodes) - 1])
        if not output.class_counts:
            return output.finish(ends)[:, 0]
        winners = output.decide(output.finish(np.where(is_own, ends[1], ends[0])))[:, 0]
        return np.flatnonzero(winners == np.arange(len(winners)))

    def may_grant(nodes: Nodes) -> bool:
        answers = reachable(nodes)
        if wish is None:
            return bool((answers != now).any())
        if output.class_counts:
            return wish[0] in answers
        return bool(wish[0] <= answers[1] and answers[0] <= wish[1])

    now = reachable(case.leaves)[0]
    return may_grant


def _spans(tree: Tree, case: Case, fixed: list[int]) -> Floats:
    """(nodes, 2, values): the lowest and highest leaf under each node, given the fixed columns."""
    spans = np.repeat(tree.node_values[:, None], 2, axis=1)
    for node in np.flatnonzero(~tree.is_leaf)[::-1]:
        children, split = [node + 1, tree.children_right[node]], tree.split(node)
        if split.column in fixed:
            del children[split.left.admits(case.cells[split.column])]
        spans[node] = spans[children, 0].min(axis=0), spans[children, 1].max(axis=0)
    return spans


def _move(column: Column, cell: float, branch: Condition) -> Move | None:
    if branch.admits(cell):
        return Move(branch, cell, 0)
    if isinstance(branch, Interval):
        move = _move_into_range(column, cell, branch)
    else:
        levels = filter(branch.admits, range(len(column.levels)))
        nearest = sorted(levels, key=lambda level: abs(level - cell)) if column.ordered else levels
        level = next(iter(nearest), None)
        move = None if level is None else Move(branch, float(level), 1)
    return move or (Move(branch, math.nan, 1) if branch.missing else None)


def _move_into_range(column: Column, cell: float, branch: Interval) -> Move | None:
    """Move to the nearest value in the range. A missing value moves to a round one mid-range."""
    lowest = first_above(column, branch.low) if math.isfinite(branch.low) else -math.inf
    highest = last_at_most(column, branch.high) if math.isfinite(branch.high) else math.inf
    if branch.low >= branch.high or lowest > highest:
        return None
    if math.isnan(cell):
        middle = max(lowest, column.low) / 2 + min(highest, column.high) / 2
        tidy = last_at_most(column, float(f"{middle:.3g}"))
        return Move(branch, min(max(tidy, lowest), highest), 1)
    nearest = min(max(cell, lowest), highest)
    # Halved, so that a range from -1e308 to 1e308 does not overflow.
    share = abs(nearest / 2 - cell / 2) / (column.high / 2 - column.low / 2 or 0.5)
    return Move(branch, nearest, max(share, math.ulp(0)))
