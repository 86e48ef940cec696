"""Route rows down trees, many at a time, and collect their leaves or leaf values."""

from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor.packing import PackedEnsemble
from plaintree.engine.predictor.sides import ANYTHING, NUMBERS, NUMBERS_OR_MISSING, is_left, stride
from plaintree.engine.predictor.sweeping import SAMPLED_ROWS, sweep
from plaintree.jit import inlined, kernel, signed, step, unsigned
from plaintree.jit.intrinsics import array_at
from plaintree.model.nodes import FLAG_BITS, NODE

ROWS_IN_FLIGHT = 2048
_NODE_BYTES = NODE.itemsize


class Results(NamedTuple):
    """The kernels' output. If `leaves` is empty, leaf values are summed and divided in `means`."""

    leaves: Array  # intp (n_rows, n_trees)
    means: Floats  # (n_rows, width), zeros on entry
    divisor: int  # of the summed leaf values


class FlatRows(NamedTuple):
    """A block of rows in C or Fortran order, flattened so that one compiled kernel reads both."""

    cells: Array
    n_rows: int
    row_stride: int
    column_stride: int

    @staticmethod
    def of(block: Array) -> "FlatRows":
        n_rows, n_columns = block.shape
        by_column = not block.flags.c_contiguous and block.strides[0] < block.strides[1]
        cells = block.ravel("F" if by_column else "C")
        cells.setflags(write=False)  # as some frames' are; each flag would compile anew
        return FlatRows(cells, n_rows, *((1, n_rows) if by_column else (n_columns, 1)))


@inlined
def _descend(
    tree: tuple[Array, ...], rows: FlatRows, first: int, count: int, expects: int, scratch: Array
) -> None:
    """Leave in `scratch[0]` the leaves of `count` rows from `first`.

    Rows in Fortran order start where `sweep` leaves them. All take one step before any takes the
    next, so that their memory loads overlap. Every three steps, those at a leaf drop out.
    """
    leaves, moving, positions, starts = scratch[0], scratch[1], scratch[2], scratch[3]
    (nodes, levels, masks), cells = tree, rows.cells[first * rows.row_stride :]
    row_stride, column_stride = unsigned(rows.row_stride), unsigned(rows.column_stride)
    n_moving = unsigned(count)
    if row_stride == 1 and count >= SAMPLED_ROWS:
        sweep(nodes, cells, column_stride, leaves[:count], expects, moving)
        n_moving = unsigned(0)
        for row in range(unsigned(count)):
            moving[n_moving] = row
            n_moving += unsigned(nodes[leaves[row]].skip != 0)
        for i in range(n_moving):
            positions[i], starts[i] = leaves[moving[i]], moving[i]
    else:
        for row in range(n_moving):
            moving[row], positions[row], starts[row] = row, 0, row * row_stride
    while n_moving:
        for _ in range(3):
            for i in range(n_moving):
                node = nodes[positions[i]]
                column = unsigned(node.split >> FLAG_BITS)
                value = cells[starts[i] + column * column_stride]
                left = is_left(node, levels, masks, value, expects)
                positions[i] += stride(node, left)
        still_moving = unsigned(0)
        for i in range(n_moving):
            row, pos = moving[i], positions[i]
            leaves[row], moving[still_moving], positions[still_moving] = pos, row, pos
            starts[still_moving] = row * row_stride
            still_moving += unsigned(nodes[pos].skip != 0)
        n_moving = still_moving


@inlined
def _descend_together(trees: PackedEnsemble, cells: Array, expects: int, scratch: Array) -> None:
    """Leave in `scratch[0]` a single row's leaf in each tree. Here the trees move in lockstep."""
    addresses, moving, n_moving = scratch[0], scratch[1], unsigned(len(trees.entries))
    for tree in range(n_moving):
        addresses[tree], moving[tree] = trees.entries[tree].nodes, tree
    while n_moving:
        still_moving = unsigned(0)
        for i in range(n_moving):
            tree = moving[still_moving] = unsigned(moving[i])
            node = array_at(addresses[tree], 1, trees.nodes)[0]
            lists = trees.entries[tree].first_level
            value = cells[unsigned(node.split >> FLAG_BITS)]
            left = is_left(node, trees.levels[lists:], trees.masks[lists:], value, expects)
            addresses[tree] += stride(node, left) * _NODE_BYTES
            still_moving += unsigned(node.skip != 0)
        n_moving = still_moving
    for tree in range(len(trees.entries)):
        addresses[tree] = (addresses[tree] - trees.entries[tree].nodes) // _NODE_BYTES


@inlined
def _count_unusual(cells: Array) -> tuple[int, int]:
    """How many cells are missing, and how many infinite."""
    missing = infinite = 0
    unusual = False
    for cell in range(unsigned(len(cells))):
        unusual |= cells[cell] - cells[cell] != 0  # x - x is NaN unless x is finite
    for cell in range(unsigned(len(cells) if unusual else 0)):
        missing += np.isnan(cells[cell])
        infinite += np.isinf(cells[cell])
    return missing, infinite


@inlined
def _count_unusual_in_rows(rows: FlatRows, first: int, count: int) -> tuple[int, int]:
    missing = infinite = 0
    spacing = len(rows.cells) if rows.column_stride == 1 else rows.column_stride
    for start in range(first * rows.row_stride, len(rows.cells), spacing):
        found = _count_unusual(rows.cells[start : start + count * rows.row_stride])
        missing, infinite = missing + found[0], infinite + found[1]
    return missing, infinite


@step
def _record(trees: PackedEnsemble, tree: int, leaves: Array, first: int, results: Results) -> None:
    """Store the `leaves` that the rows from `first` reach in one tree, or add their values.

    `leaves` is overwritten.
    """
    if len(results.leaves):
        for row in range(unsigned(len(leaves))):
            results.leaves[unsigned(first) + row, tree] = leaves[row]
        return
    entry, sums = trees.entries[tree], results.means[first:]
    values, width = array_at(entry.values, entry.n_values, trees.values), unsigned(sums.shape[1])
    places, pure = trees.value_of_node[entry.first_node :], trees.pure
    for row in range(unsigned(len(leaves) if len(places) else 0)):
        leaves[row] = places[leaves[row]]
    if width == 1:  # each branch compiles to a loop of its own
        _add_values(sums, unsigned(1), values, pure[:0], leaves)
    elif width == 2:
        _add_values(sums, unsigned(2), values, pure[:0], leaves)
    else:
        _add_values(sums, width, values, pure, leaves)


@inlined
def _add_values(sums: Floats, width: int, values: Floats, pure: Array, places: Array) -> None:
    """Add to each row's sums the values at its place. A pure leaf adds only to its own class."""
    for row in range(unsigned(len(places))):
        place = unsigned(places[row])
        if place < unsigned(len(pure)):
            sums.flat[row * width + pure[place]] += 1
            continue
        for part in range(width):
            sums.flat[row * width + part] += values.flat[place * width + part]


@inlined
def _average(sums: Floats, divisor: int) -> None:
    for row in range(unsigned(len(sums) if divisor > 1 else 0)):
        for part in range(unsigned(sums.shape[1])):
            sums[row, part] /= divisor


@inlined
def _route_run(
    trees: PackedEnsemble,
    rows: FlatRows,
    start: int,
    stop: int,
    has_missing: bool,
    scratch: Array,
    results: Results,
) -> None:
    """Route rows `start` to `stop` down each tree in turn."""
    for tree in range(len(trees.entries)):
        entry = trees.entries[tree]
        nodes, lists = array_at(entry.nodes, entry.n_nodes, trees.nodes), entry.first_level
        arrays = nodes, trees.levels[lists:], trees.masks[lists:]
        for first in range(start, stop, scratch.shape[1]):
            count = min(scratch.shape[1], stop - first)
            if entry.n_levels:  # each branch compiles to a loop of its own
                _descend(arrays, rows, first, count, ANYTHING, scratch)
            elif has_missing:
                _descend(arrays, rows, first, count, NUMBERS_OR_MISSING, scratch)
            else:
                _descend(arrays, rows, first, count, NUMBERS, scratch)
            _record(trees, tree, scratch[0, :count], first, results)


@kernel
def route(trees: PackedEnsemble, rows: FlatRows, scratch: Array, results: Results) -> bool:
    """Fill in `results` for dense rows. False if a cell is infinite.

    `scratch` is uint32 (4, n), where n is the number of rows routed at once.
    """
    # A forest keeps each tree in the cache for all the rows; a single tree keeps the rows there.
    span = scratch.shape[1] if len(trees.entries) == 1 else rows.n_rows
    for start in range(0, rows.n_rows, span):
        stop = min(start + span, rows.n_rows)
        missing, infinite = _count_unusual_in_rows(rows, start, stop - start)
        if infinite:
            return False
        _route_run(trees, rows, start, stop, missing > 0, scratch, results)
    _average(results.means, results.divisor)
    return True


@kernel
def route_few(
    packed: tuple[Any, ...],
    rows: Floats,
    scratch: Array,
    leaves: Array,
    means: Floats,
    divisor: int,
) -> bool:
    """As `route`, one row at a time. `scratch` is intp (2, n_trees).

    The arguments are the fields of named tuples, which would each add a microsecond to the call.
    """
    trees, results = PackedEnsemble(*packed), Results(leaves, means, divisor)
    for row in range(len(rows)):
        missing, infinite = _count_unusual(rows[row])
        if infinite:
            return False
        if missing or len(trees.levels) > 1:  # each branch compiles to a loop of its own
            _descend_together(trees, rows[row], ANYTHING, scratch)
        else:
            _descend_together(trees, rows[row], NUMBERS, scratch)
        for tree in range(len(trees.entries)):
            _record(trees, tree, scratch[0, tree : tree + 1], row, results)
    _average(means, divisor)
    return True


@kernel
def route_sparse(
    trees: PackedEnsemble,
    row_starts: Array,
    columns: Array,
    values: Floats,
    slots: Array,
    zeros: Floats,
    scratch: Array,
    results: Results,
) -> bool:
    """As `route`, for a CSR matrix. A few rows at a time are expanded into `zeros`.

    row_starts, columns, values: int64, int32 and float, the CSR arrays
    slots: uint32 (n_columns,), each column's row in `zeros`; 0 for columns that no tree uses. The
        trees' nodes must name slots in place of columns.
    zeros: float (n_slots, rows at once), all zero on entry and on return
    """
    n_rows, at_once = len(row_starts) - 1, zeros.shape[1]
    rows = FlatRows(zeros.reshape(zeros.size), at_once, 1, at_once)
    for start in range(0, n_rows, at_once):
        count = min(at_once, n_rows - start)
        bounds = row_starts[start : start + count + 1]
        missing, infinite = _count_unusual(values[bounds[0] : bounds[count]])
        if infinite:
            return False
        for row in range(unsigned(count)):
            for cell in range(unsigned(bounds[row]), unsigned(bounds[row + unsigned(1)])):
                zeros[slots[unsigned(columns[cell])], row] += values[cell]
        rest = Results(results.leaves[start:], results.means[start:], results.divisor)
        _route_run(trees, rows, signed(0), count, missing > 0, scratch, rest)
        _wipe(zeros, slots, columns[bounds[0] : bounds[count]])
    _average(results.means, results.divisor)
    return True


@inlined
def _wipe(zeros: Floats, slots: Array, columns: Array) -> None:
    """Zero the slots of these columns again, or all slots if that is less work."""
    whole = len(zeros) < len(columns)
    for i in range(unsigned(len(zeros) if whole else len(columns))):
        slot = i if whole else unsigned(slots[unsigned(columns[i])])
        for row in range(unsigned(zeros.shape[1])):
            zeros[slot, row] = 0.0


@kernel
def list_paths(parents: Array, leaves: Array, stops: Array, visited: Array) -> None:
    """Write the nodes from the root down to each leaf.

    parents: int (n_nodes,), -1 for the root
    leaves, stops: int (n_rows,), each row's leaf, and where its path ends in `visited`
    visited: int (sum of the paths' lengths,), the output
    """
    for row in range(len(leaves)):
        node, pos = leaves[row], stops[row]
        while node >= 0:
            pos -= 1
            visited[unsigned(pos)], node = node, parents[unsigned(node)]
