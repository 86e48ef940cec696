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

_ROWS_IN_FLIGHT = 1024


@kernel
def fill_keys(values: Array, edges: Floats, slopes: Floats, missing: int, keys: Array) -> None:
    for start in range(0, len(values), _ROWS_IN_FLIGHT):
        some, found = values[start : start + _ROWS_IN_FLIGHT], keys[start : start + _ROWS_IN_FLIGHT]
        for row in range(unsigned(len(some))):
            found[row] = 0
        for bits in range(EDGE_BITS - 2, -1, -2):  # all rows take a step before any takes the next
            stride = unsigned(1 << bits)
            for row in range(unsigned(len(some))):
                edge, passed = unsigned(found[row]), unsigned(0)
                for turn in range(1, 4):
                    passed += unsigned(edges[edge + stride * unsigned(turn)] <= some[row])
                found[row] = edge + passed * stride
        for row in range(unsigned(len(some))):
            edge, value = unsigned(found[row]), some[row]
            along = (value / 2 - edges[edge] / 2) * slopes[edge] + 1
            along = along if along < N_SLOTS - 1 else N_SLOTS - 1
            key = signed(edge << unsigned(EDGE_BITS)) + signed(along) * (value > edges[edge])
            found[row] = key if value == value else missing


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
    homes: Array,
) -> None:
    """Add rows of the surveyed node to each span's buckets. A spare last statistic counts them.

    `homes` has room for a number a row.
    """
    for place in range(len(rows)):
        criterion.admit(place, targets[place], weights[place])
    stride, first, n_rows = np.uint32(buckets.shape[1]), np.uint32(0), unsigned(len(rows))
    cells, counted = buckets.reshape(buckets.size), buckets.shape[1] > criterion.width()
    for span in spans:
        column, low, shift, count = keys[span.column], span.low, span.shift, span.count
        for place in range(n_rows):
            homes[place] = column[rows[place]]
        for place in range(n_rows):  # apart, so that it vectorises
            homes[place] = np.uint32(_bucket(homes[place], missing, low, shift, count) + first)
        for place in range(n_rows):
            criterion.tally(cells, unsigned(homes[place] * stride), place, weights[place])
        for place in range(n_rows * unsigned(counted)):
            cells[unsigned(homes[place]) * stride + stride - unsigned(1)] += 1
        first = np.uint32(first + count + OUTER_BUCKETS)


@kernel
def part_rows(
    nodes: Array, levels: Array, values: Array, keys: Array, rows: Array, sides: Array
) -> tuple[int, float, float]:
    """Deal the rows to the two `sides` by the first node's question, about `keys` if there are any.

    Returns how many went left, the highest value there, and the lowest on the right.
    """
    node, n_left, n_right = nodes[0], unsigned(0), unsigned(0)
    neighbours = -np.inf, np.inf
    for place in range(len(rows)):
        value = np.float64(values[place])
        left = goes_left(node, levels, keys[place] if len(keys) and value == value else value)
        sides[0, n_left] = sides[1, n_right] = rows[place]
        n_left, n_right = n_left + unsigned(left), n_right + unsigned(not left)
        below, above = value if left else -np.inf, np.inf if left else value
        neighbours = (
            below if below > neighbours[0] else neighbours[0],
            above if above < neighbours[1] else neighbours[1],
        )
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
