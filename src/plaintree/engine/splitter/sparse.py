"""List a sparse column's entries in time proportional to its nonzeros. Its zeros form one bin."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.base import Criterion
from plaintree.engine.ranking.sparse import SparseRanks
from plaintree.engine.sorting import sort
from plaintree.engine.splitter.histogram import BinLayout, build_histogram
from plaintree.engine.splitter.workspace import BIN_FLAG, Workspace, entry, index_of, key_of
from plaintree.jit import inlined, signed, struct, unsigned

_COST_OF_LINKING = 6  # per cell, relative to skipping a cell in its column
_COST_OF_LISTING = 6  # per cell, relative to adding a row to a bin

# Each node's row and link numbers continue from the last node's, so nothing needs clearing.
_NODE = np.dtype([("linked", np.bool_), ("first", np.int64), ("next", np.int64)], align=True)


@struct
class Nonzeros(NamedTuple):
    """One thread's index of the current node's nonzero cells.

    A large node marks its rows, and picks its cells out of each column (CSC). A small node goes
    through its rows once (CSR), and builds a linked list of cells for each column.
    """

    ranks: SparseRanks
    node: Array  # one _NODE record
    row_numbers: Array  # int64 (n_table_rows,): `node.first` + position, for the node's rows
    last_links: Array  # int64 (n_columns,): the head of each column's list
    links: Array  # int64 (n_links, 2): an entry, and the number of the previous link
    node_bin: Floats  # the whole node as one bin, and room to sum it

    @staticmethod
    def of(ranks: SparseRanks, width: int) -> "Nonzeros":
        return Nonzeros(
            ranks,
            np.zeros(1, _NODE),
            np.full(len(ranks.row_starts) - 1, -1),
            np.full(len(ranks.zero_keys), -1),
            np.empty((len(ranks.rows) // _COST_OF_LINKING + 1, 2), np.int64),
            np.empty(4 * width),
        )


@inlined
def index_node(
    criterion: Criterion,
    sparse: Nonzeros,
    rows: Array,
    weights: Floats,
    max_features: int,
    work: Workspace,
) -> None:
    """Index a new node's nonzero cells by the cheaper method, and sum the node into one bin."""
    ranks, node, n_cells = sparse.ranks, sparse.node[0], 0
    one_bin = BinLayout(0, 0, 0, 0)  # every key falls in the last bin
    build_histogram(criterion, weights, work, one_bin, sparse.node_bin)
    for pos in range(len(rows)):
        n_cells += ranks.row_starts[rows[pos] + unsigned(1)] - ranks.row_starts[rows[pos]]
    cells_to_pass = len(ranks.rows) * (max_features / len(ranks.zero_keys))
    node.linked, node.first = _COST_OF_LINKING * n_cells < cells_to_pass, node.next
    node.next += n_cells if node.linked else len(rows)
    first, link = node.first, unsigned(0)
    for pos in range(len(rows)):
        row = rows[pos]
        if not node.linked:
            sparse.row_numbers[row] = first + pos
            continue
        for cell in range(ranks.row_starts[row], ranks.row_starts[row + unsigned(1)]):
            column = ranks.columns[unsigned(cell)]
            sparse.links[link, 0] = entry(ranks.keys_by_row[unsigned(cell)], pos)
            sparse.links[link, 1] = sparse.last_links[column]
            sparse.last_links[column], link = first + signed(link), link + unsigned(1)


@inlined
def is_absent(sparse: Nonzeros, column: int) -> bool:
    """Whether the index shows, without a search, that the node has only zeros in this column."""
    node = sparse.node[0]
    return bool(node.linked and sparse.last_links[unsigned(column)] < node.first)


@inlined
def list_cells(sparse: Nonzeros, column: int, work: Workspace) -> int:
    """List the node's nonzero rows in `work.entries`, sorted by key, and return their number."""
    ranks, first, count = sparse.ranks, sparse.node[0].first, unsigned(0)
    if sparse.node[0].linked:
        link = sparse.last_links[column] - first
        while link >= 0:
            work.scratch[count], count = sparse.links[unsigned(link), 0], count + unsigned(1)
            link = sparse.links[unsigned(link), 1] - first
        sort(work.scratch, signed(count), 32, work.entries, work.digit_starts)
        return signed(count)
    for cell in range(ranks.column_starts[column], ranks.column_starts[column + unsigned(1)]):
        pos = sparse.row_numbers[ranks.rows[unsigned(cell)]] - first
        work.entries[count] = entry(ranks.keys_by_column[unsigned(cell)], pos)
        count += unsigned(pos >= 0)
    return signed(count)


@inlined
def add_zeros(
    criterion: Criterion,
    sparse: Nonzeros,
    column: int,
    count: int,
    weights: Floats,
    work: Workspace,
) -> bool:
    """Insert a bin for the zeros among the `count` listed rows, by histogram subtraction.

    Returns False, and inserts nothing, if that would be slow or inaccurate.
    """
    entries, zeros, start = work.entries, work.bins, unsigned(0)
    if _COST_OF_LISTING * count > len(weights) or not criterion.supports_bins():
        return False
    for slot in range(criterion.width()):
        zeros[slot] = 0.0
    for i in range(count):
        criterion.accumulate(zeros, start, index_of(entries[i]), weights[index_of(entries[i])])
    for slot in range(criterion.width()):
        node_bin = sparse.node_bin[slot]
        rest = node_bin - zeros[slot]
        passed_zero = -1e-6 * node_bin * node_bin < rest * node_bin < 0  # by rounding alone
        zeros[slot] = 0.0 if passed_zero else rest
    if criterion.bin_weight(zeros, start) < 1e-3 * criterion.node[0].weight:
        return False  # subtracting has left too few digits
    key, pos = sparse.ranks.zero_keys[column], unsigned(count)
    while pos and key_of(entries[pos - unsigned(1)]) > key:
        entries[pos] = entries[pos - unsigned(1)]
        pos -= unsigned(1)
    entries[pos], work.bin_rows[0] = entry(key, BIN_FLAG), len(weights) - count
    return True


@inlined
def spread_keys(sparse: Nonzeros, column: int, count: int, n_rows: int, work: Workspace) -> None:
    """Fill `work.keys` from the `count` listed rows, as for a dense column."""
    zero_key = sparse.ranks.zero_keys[column]
    for pos in range(n_rows):
        work.keys[pos] = zero_key
    for i in range(count):
        work.keys[index_of(work.entries[i])] = key_of(work.entries[i])
