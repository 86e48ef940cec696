"""Send rows down trees: the compiled reading of `conditions.Split`."""

from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.jit import inlined, kernel, signed, unsigned
from plaintree.model.nodes import BY_LEVELS, FLAG_BITS, LEVELS_LEFT, MISSING_LEFT

ROWS_IN_FLIGHT = 500
_INFINITY, _MAGNITUDE = 0x7FF << 52, 2**63 - 1  # among a float's bits


class Rows(NamedTuple):
    """A block of rows in either order, flat, so that one compiled kernel reads both."""

    cells: Array
    n_rows: int
    row_stride: int
    column_stride: int

    @staticmethod
    def of(block: Array) -> "Rows":
        n_rows, n_columns = block.shape
        by_column = not block.flags.c_contiguous and block.strides[0] < block.strides[1]
        cells = block.ravel("F" if by_column else "C")
        cells.setflags(write=False)  # as some frames' are; each flag would compile anew
        return Rows(cells, n_rows, 1, n_rows) if by_column else Rows(cells, n_rows, n_columns, 1)


@inlined
def is_listed(levels: Array, start: int, level: float) -> bool:
    low, count = unsigned(start + 1), unsigned(levels[start])
    if count == 0:
        return False
    while count > 1:
        half = count >> unsigned(1)
        low += half * unsigned(levels[low + half] <= level)
        count -= half
    return bool(levels[low] == level)


def level_masks(levels: Array) -> Array:
    """At the start of each counted list, a bit for each of its levels below 64. Never empty."""
    padded = np.append(levels, 0).astype(np.uint64)
    running = np.cumsum((padded < 64) * (np.uint64(1) << padded % 64))
    ends = running.take(np.arange(len(padded)) + padded.astype(np.intp), mode="clip")
    return np.asarray(ends - running)


@inlined
def _bits(value: float) -> int:
    return signed(np.float64(value).view(np.int64))


@inlined
def _index_or_zero(value: float, keep: int) -> int:
    return signed(np.int64(_bits(value) & keep).view(np.float64))


@inlined
def _right_mask(node: Any, levels: Array, masks: Array | None, value: float, plain: bool) -> int:
    """-1 to go right, as at a leaf, or 0. `plain` promises no missing value and no category.

    It is made of bit masks, since the compiler would turn each comparison into a branch.
    """
    gap = _bits(node.threshold + 0.0 - value)  # adding 0 turns -0 to 0
    right = gap >> 63
    if plain:
        return right
    question = signed(node.question)
    missing, by_levels = _INFINITY - (gap & _MAGNITUDE) >> 63, -(question // BY_LEVELS & 1)
    start, level = (
        _index_or_zero(node.threshold, by_levels),
        _index_or_zero(value, by_levels & ~missing),
    )
    if masks is None:
        listed = signed(by_levels != 0 and is_listed(levels, start, level))
    elif unsigned(level) < 64:
        listed = signed(masks[unsigned(start)] >> unsigned(level)) & 1
    else:
        listed = signed(is_listed(levels, start, level))
    right = right & ~by_levels | by_levels & -(listed ^ question // LEVELS_LEFT & 1)
    return right & ~missing | missing & (question & MISSING_LEFT) - 1


@inlined
def goes_left(node: Any, levels: Array, value: float) -> bool:
    """False at a leaf."""
    return _right_mask(node, levels, None, value, False) == 0


@inlined
def descend(
    nodes: Array,
    levels: Array,
    masks: Array,
    rows: Rows,
    first: int,
    count: int,
    plain: bool,
    scratch: Array,
) -> None:
    """Leave in `scratch[0]` the leaves of `count` rows from `first`.

    All rows take a step before any takes the next, so that their loads overlap. Every few steps,
    those that have arrived drop out.
    """
    leaves, moving, places = scratch[0], scratch[1], scratch[2]
    for row in range(unsigned(count)):
        moving[row], places[row] = row, 0
    cells = rows.cells[first * rows.row_stride :]
    row_stride, column_stride = unsigned(rows.row_stride), unsigned(rows.column_stride)
    n_moving = unsigned(count)
    while n_moving:
        for _ in range(3):
            for turn in range(n_moving):
                node = nodes[places[turn]]
                column = unsigned(node.question >> FLAG_BITS)
                value = cells[moving[turn] * row_stride + column * column_stride]
                right = _right_mask(node, levels, masks, value, plain)
                places[turn] += 1 + (signed(node.skip) - 1 & right)
        still_moving = unsigned(0)
        for turn in range(n_moving):
            row, place = moving[turn], places[turn]
            leaves[row], moving[still_moving], places[still_moving] = place, row, place
            still_moving += unsigned(nodes[place].skip != 0)
        n_moving = still_moving


@inlined
def descend_together(
    nodes: Array, levels: Array, masks: Array, starts: Array, cells: Array, places: Array
) -> None:
    """Leave in `places` a lone row's leaf in each tree. Here it is the trees that keep in step."""
    for tree in range(len(places)):
        places[tree] = 0
    skips = 1
    while skips:
        skips = 0
        for tree in range(len(places)):
            node, lists = nodes[unsigned(starts[tree, 0]) + places[tree]], starts[tree, 1]
            if node.skip:
                value = cells[unsigned(node.question >> FLAG_BITS)]
                right = _right_mask(node, levels[lists:], masks[lists:], value, False)
                places[tree] += 1 + (signed(node.skip) - 1 & right)
                skips += 1


@inlined
def count_unusual(rows: Rows, first: int, count: int) -> tuple[int, int]:
    """How many cells of these rows are missing, and how many infinite."""
    missing = infinite = 0
    length = count * rows.row_stride
    stride = len(rows.cells) if rows.column_stride == 1 else rows.column_stride
    for start in range(first * rows.row_stride, len(rows.cells), stride):
        run = rows.cells[start : start + length]
        unusual = False
        for cell in range(unsigned(len(run))):
            unusual |= run[cell] - run[cell] != 0
        if unusual:
            for cell in range(unsigned(len(run))):
                missing += np.isnan(run[cell])
                infinite += np.isinf(run[cell])
    return missing, infinite


@inlined
def _add_answers(
    leaves: Array, root: int, answer_of_node: Array, answers: Floats, sums: Floats
) -> None:
    width = unsigned(answers.shape[1])
    for row in range(unsigned(len(leaves))):
        answer = unsigned(root) + unsigned(leaves[row])
        if len(answer_of_node):
            answer = unsigned(answer_of_node[answer])
        if width <= 2:  # a loop would cost more than the sums
            sums[row, 0] += answers[answer, 0]
            if width == 2:
                sums[row, 1] += answers[answer, 1]
        else:
            for part in range(width):
                sums[row, part] += answers[answer, part]


@kernel
def route(
    nodes: Array,
    levels: Array,
    masks: Array,
    starts: Array,
    answer_of_node: Array,
    answers: Floats,
    rows: Rows,
    scratch: Array,
    leaves: Array,
    means: Floats,
) -> bool:
    """Fill in each row's `leaves` or, if that is empty, the `means` of its trees' answers.

    `starts` has a row for each tree and one more: where its nodes start, and its levels. Without
    `answer_of_node`, every node has its own row of `answers`. False if a cell is infinite.
    """
    n_trees, width, at_once = len(starts) - 1, unsigned(answers.shape[1]), scratch.shape[1]
    # A forest keeps each tree in the cache for all the rows; a single tree keeps the rows there.
    span = at_once if n_trees == 1 else rows.n_rows
    for start in range(0, rows.n_rows, span):
        stop = min(start + span, rows.n_rows)
        missing, infinite = count_unusual(rows, start, stop - start)
        if infinite:
            return False
        if rows.n_rows == 1:
            descend_together(nodes, levels, masks, starts, rows.cells, scratch[1, :n_trees])
        for tree in range(n_trees):
            root, lists = starts[tree, 0], starts[tree, 1]
            arrays = nodes[root:], levels[lists:], masks[lists:]
            for first in range(start, stop, at_once):
                count = min(at_once, stop - first)
                if rows.n_rows == 1:
                    scratch[0, 0] = scratch[1, tree]
                elif missing or lists < starts[tree + 1, 1]:
                    descend(*arrays, rows, first, count, False, scratch)
                else:
                    descend(*arrays, rows, first, count, True, scratch)
                if len(leaves):
                    for row in range(count):
                        leaves[first + row, tree] = scratch[0, row]
                else:
                    _add_answers(scratch[0, :count], root, answer_of_node, answers, means[first:])
    for row in range(unsigned(len(means) if n_trees > 1 else 0)):
        for part in range(width):
            means[row, part] /= n_trees
    return True
