"""Build one block's histograms on a worker, and merge those of several blocks."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.cluster.table.blocks import Block, TableInfo, missing_key
from plaintree.cluster.tree.partition import Frontier, Totals
from plaintree.engine.criteria.base import Criterion
from plaintree.jit import kernel, signed, uint32, unsigned

# The bins of one column in one node: `count` of them, each of 2**shift keys, from `low` up.
# Before them stands one for all lower keys; after them, one for all higher and one for missing.
SPAN = np.dtype([("column", np.int64), ("low", np.int64), ("shift", np.int64), ("count", np.int64)])
OUTER_BINS = 3


class Request(NamedTuple):
    """The bins that one node's search needs next."""

    totals: Totals
    spans: Array  # of SPAN, in tie-breaking order
    counted: bool  # whether a bin ends with its number of rows
    refined: Mapping[int, Array] = {}  # by span: a mask of the bins whose values get a bin each

    @property
    def starts(self) -> Array:
        """Where each span's bins start, and where the last end."""
        return np.append(0, np.cumsum(self.spans["count"] + OUTER_BINS))


class Histogram(NamedTuple):
    """The bins that a `Request` asked for."""

    bins: Floats  # (every span's in turn, statistics)
    value_bins: dict[int, Floats]  # by span: (refined bins' distinct values, 1 + statistics)

    @staticmethod
    def merged(*parts: "Histogram") -> "Histogram":
        bins, value_bins = sum((part.bins for part in parts[1:]), parts[0].bins), {}
        for index in parts[0].value_bins:
            values, *statistics = np.concatenate([part.value_bins[index] for part in parts]).T
            values, places = np.unique(values, return_inverse=True)
            sums = (np.bincount(places, each) for each in statistics)
            value_bins[index] = np.column_stack([values, *sums])
        return Histogram(bins, value_bins)


def merge_histograms(*parts: dict[str, Histogram]) -> dict[str, Histogram]:
    nodes = {node for part in parts for node in part}
    return {n: Histogram.merged(*(part[n] for part in parts if n in part)) for n in nodes}


def with_keys(info: TableInfo, block: Block) -> Block:
    return block._replace(cells=info.scale.keys_of(block.cells, range(len(block.cells))))


def fill_histograms(
    info: TableInfo, block: Block, frontier: Frontier, *, requests: dict[str, Request]
) -> dict[str, Histogram]:
    """Build each node's histogram. The block holds values if bins are refined, or else keys."""
    histograms = {}
    for node in requests.keys() & frontier.rows.keys():
        rows, request = frontier.rows[node], requests[node]
        if request.refined:
            histograms[node] = _with_value_bins(info, block, rows, request)
        else:
            histograms[node] = Histogram(_accumulate(info, block, rows, request), {})
    return histograms


def _accumulate(info: TableInfo, keyed: Block, rows: Array, request: Request) -> Floats:
    criterion, _, width = request.totals.criterion(info, len(rows))
    targets = np.subtract(keyed.targets.take(rows), request.totals.origin, dtype=np.float64)
    weights = np.ones(len(rows)) if keyed.weights is None else keyed.weights.take(rows)
    keys, missing, bin_ids = keyed.cells, missing_key(keyed.cells), np.empty_like(rows)
    bins = np.zeros((request.starts[-1], width + request.counted))
    fill_bins(criterion, keys, missing, rows, targets, weights, request.spans, bins, bin_ids)
    return bins


def _with_value_bins(info: TableInfo, block: Block, rows: Array, request: Request) -> Histogram:
    # Few columns are left by now, and recomputing their keys is faster than reading them from disk.
    columns, positions = request.spans["column"], np.arange(len(rows), dtype=np.uint32)
    values = np.array([block.cells[column].take(rows) for column in columns])
    weights = None if block.weights is None else block.weights.take(rows)
    keyed = Block(info.scale.keys_of(values, columns), block.targets.take(rows), weights)
    spans, value_bins = request.spans.copy(), {}
    spans["column"] = np.arange(len(spans))
    for index, is_refined in request.refined.items():
        _, low, shift, _ = spans[index].tolist()
        # Keys are unsigned, so those below the span wrap round and are clipped with those above.
        inside = positions[is_refined[1:].take((keyed.cells[index] - low) >> shift, mode="clip")]
        places = np.empty_like(positions)
        distinct, places[inside] = np.unique(values[index, inside], return_inverse=True)
        by_value = request._replace(spans=np.array([(0, 0, 0, len(distinct))], SPAN))
        listed = _accumulate(info, keyed._replace(cells=places[None]), inside, by_value)
        value_bins[index] = np.column_stack([distinct, listed[1 : 1 + len(distinct)]])
    return Histogram(_accumulate(info, keyed, positions, request._replace(spans=spans)), value_bins)


@kernel
def fill_bins(
    criterion: Criterion,
    keys: Array,
    missing: int,
    rows: Array,
    targets: Floats,
    weights: Floats,
    spans: Array,
    bins: Floats,
    bin_ids: Array,
) -> None:
    """Accumulate some of the current node's rows in every span's bins.

    keys: uint16 or uint32 (n_columns, n_block_rows), with `missing` for a missing value
    rows, targets, weights: uint32, float64 and float64 (n_rows,)
    spans: SPAN (n_spans,)
    bins: float64 (n_bins, statistics), zeros on entry. An extra last statistic counts the rows.
    bin_ids: uint32 (n_rows,), scratch
    """
    for pos in range(len(rows)):
        criterion.load_row(pos, targets[pos], weights[pos])
    stride, first, n_rows = uint32(bins.shape[1]), uint32(0), unsigned(len(rows))
    cells, counted = bins.reshape(bins.size), bins.shape[1] > criterion.width()
    for span in spans:
        column, low, shift, count = keys[span.column], span.low, span.shift, span.count
        for pos in range(n_rows):
            bin_ids[pos] = column[rows[pos]]
        for pos in range(n_rows):  # apart, so that it vectorises
            key = signed(bin_ids[pos])
            bin_id = min(max((key - low) >> shift, -1), count) + 1 + (key == missing)
            bin_ids[pos] = uint32(unsigned(bin_id) + first)
        for pos in range(n_rows):
            criterion.accumulate(cells, unsigned(bin_ids[pos] * stride), pos, weights[pos])
        for pos in range(n_rows * unsigned(counted)):
            cells[unsigned(bin_ids[pos]) * stride + stride - unsigned(1)] += 1
        first = uint32(first + count + OUTER_BINS)
