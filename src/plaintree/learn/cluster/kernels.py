"""The loops over a block's rows, and the doors from Python to the engine's own search."""

from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.contract import Criterion
from plaintree.engine.grower import Rules, take_up
from plaintree.engine.lining_up import Line, rotate_missing
from plaintree.engine.parting import describe_levels
from plaintree.engine.scanning import scan
from plaintree.engine.searching import search_levels
from plaintree.engine.workspace import Workspace
from plaintree.jit import inlined, kernel, signed, unsigned
from plaintree.learn.cluster.keys import EDGE_BITS, N_SLOTS, OUTER_BUCKETS
from plaintree.model.routing import goes_left


@inlined
def _key(value: float, edges: Floats, slopes: Floats) -> int:
    edge = unsigned(0)
    for bit in range(EDGE_BITS - 1, -1, -1):
        edge += unsigned(edges[edge + unsigned(1 << bit)] <= value) << unsigned(bit)
    along = (value / 2 - edges[edge] / 2) * slopes[edge] + 1
    along = along if along < N_SLOTS - 1 else N_SLOTS - 1
    return signed(edge << unsigned(EDGE_BITS)) + signed(along) * (value > edges[edge])


@kernel
def fill_keys(values: Array, edges: Floats, slopes: Floats, missing: int, keys: Array) -> None:
    for row in range(len(values)):
        key = _key(values[row], edges, slopes)
        keys[row] = key if values[row] == values[row] else missing


@inlined
def _bucket(key: int, missing: int, low: int, shift: int, count: int) -> int:
    bucket = min(max((signed(key) - low) >> shift, -1), count) + 1
    return unsigned(bucket + (signed(key) == missing))


@kernel
def find_buckets(keys: Array, missing: int, span: Any, buckets: Array) -> None:
    low, shift, count = span.low, span.shift, span.count
    for place in range(len(keys)):
        buckets[place] = _bucket(keys[place], missing, low, shift, count)


@kernel
def survey(criterion: Criterion, rows: Array, weights: Floats) -> tuple[float, int]:
    """Take up a node. Its answer, and the width of its buckets."""
    criterion.node[0].n_rows = len(rows)
    criterion.survey(rows, weights)
    return criterion.answer(0), signed(criterion.width())


@kernel
def tally_spans(
    criterion: Criterion,
    keys: Array,
    missing: int,
    rows: Array,
    targets: Floats,
    weights: Floats,
    spans: Array,
    buckets: Floats,
) -> None:
    """Add rows of the surveyed node to each span's buckets. A spare last statistic counts them."""
    for place in range(len(rows)):
        criterion.admit(place, targets[place], weights[place])
    stride, first = unsigned(buckets.shape[1]), unsigned(0)
    cells, counted = buckets.reshape(buckets.size), buckets.shape[1] > criterion.width()
    for span in spans:
        column, low, shift, count = keys[span.column], span.low, span.shift, span.count
        for place in range(len(rows)):
            at = (first + _bucket(column[rows[place]], missing, low, shift, count)) * stride
            criterion.tally(cells, at, place, weights[place])
            if counted:
                cells[at + stride - unsigned(1)] += 1
        first += unsigned(count + OUTER_BUCKETS)


@kernel
def part_rows(
    nodes: Array,
    levels: Array,
    values: Array,
    edges: Floats,
    slopes: Floats,
    rows: Array,
    sides: Array,
) -> tuple[int, float, float]:
    """Deal the rows to the two `sides` by the first node's question, about keys if given `edges`.

    Returns how many went left, the highest value there, and the lowest on the right.
    """
    node, n_left, n_right = nodes[0], unsigned(0), unsigned(0)
    neighbours = -np.inf, np.inf
    for place in range(len(rows)):
        value = asked = np.float64(values[rows[place]])
        if len(edges) and value == value:
            asked = _key(value, edges, slopes)
        left = goes_left(node, levels, asked)
        sides[0, n_left] = sides[1, n_right] = rows[place]
        n_left, n_right = n_left + unsigned(left), n_right + unsigned(not left)
        if left & (value > neighbours[0]):
            neighbours = value, neighbours[1]
        if (not left) & (value < neighbours[1]):
            neighbours = neighbours[0], value
    return signed(n_left), neighbours[0], neighbours[1]


@kernel
def begin_search(search: Array, nodes: Array, surveys: Array, rules: Rules) -> bool:
    """False if the first node has to be a leaf."""
    return take_up(search[0], nodes[0], surveys[0], rules)


@kernel
def scan_buckets(
    criterion: Criterion, work: Workspace, length: int, column: int, gaps: bool, coarse: bool
) -> None:
    """Score the line's cuts, with any missing values on the right and then on the left."""
    for turn in range(1 + gaps):
        if turn:
            rotate_missing(work.line, length, work.spare)
        scan(criterion, work.floors[:0], work, length, column, turn > 0, True, coarse)
    if work.search[0].column == column:
        work.search[0].met_missing = gaps


@kernel
def scan_levels(
    criterion: Criterion,
    weights: Floats,
    work: Workspace,
    column: int,
    n_levels: int,
    column_levels: int,
    discount: bool,
) -> None:
    """Split the levels whose buckets are lined up."""
    line = Line(n_levels, signed(0), signed(0), n_levels)
    search_levels(criterion, weights, work, column, line, column_levels, discount, unsigned(0))


@kernel
def list_levels(work: Workspace, grown: Array, listed: Array) -> int:
    return describe_levels(work, signed(0), grown[0], listed)
