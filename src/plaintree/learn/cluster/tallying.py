"""What a worker does with one block: add its rows into buckets, and part them by a split."""

from typing import NamedTuple, TypeAlias

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.learn.cluster import kernels
from plaintree.learn.cluster.census import Block
from plaintree.learn.cluster.keys import OUTER_BUCKETS, SPAN, Scale
from plaintree.learn.cluster.spread import Setting
from plaintree.learn.cluster.summaries import Summary, summarize
from plaintree.model.nodes import FLAG_BITS, NODE

_NO_EDGES = np.empty(0)


class Request(NamedTuple):
    """The buckets that the search of one node needs next."""

    summary: Summary
    spans: Array  # of SPAN, in the order that wins ties
    counted: bool  # whether a bucket ends with its number of rows
    opened: Array | None = None  # by bucket: its values are to have a bucket each

    @property
    def starts(self) -> Array:
        """Where each span's buckets start, and where the last end."""
        return np.append(0, np.cumsum(self.spans["count"] + OUTER_BUCKETS))


class Listing(NamedTuple):
    """The distinct values in one span's opened buckets, rising."""

    values: Floats
    buckets: Floats


class Tally(NamedTuple):
    buckets: Floats  # (every span's in turn, statistics)
    listings: dict[int, Listing]  # by the span's place in the request


class Cut(NamedTuple):
    """A node's best split. Its threshold waits for the values that lie on either side."""

    column: int
    flags: int
    levels: Array  # as in `Tree`
    gain: float
    highest: float = 0.0  # the highest value, or key, that goes left
    by_key: bool = False


class Share(NamedTuple):
    """What one block holds of a node."""

    summary: Summary
    nearest: float  # its value nearest to the parent's cut


class Runs(NamedTuple):
    """The rows that one block has in each node that is still open."""

    rows: dict[int, Array]
    news: dict[int, Share]  # of the nodes that were just made


Tallies: TypeAlias = dict[int, Tally]  # by node


def keyed(block: Block, setting: Setting) -> Block:
    """The block with keys for its cells."""
    keys = np.empty(block.cells.shape, setting.scale.key_type)
    for index, (values, column) in enumerate(zip(block.cells, setting.columns, strict=True)):
        if column.is_categorical:
            keys[index] = np.nan_to_num(values, nan=-1).astype(np.int32)  # wraps to the highest
        else:
            _fill_keys(setting.scale, index, values, keys[index])
    return block._replace(cells=keys)


def _fill_keys(scale: Scale, column: int, values: Array, keys: Array) -> None:
    missing = int(np.iinfo(keys.dtype).max)
    kernels.fill_keys(values, scale.edges[column], scale.slopes[column], missing, keys)


def buckets_of(scale: Scale, span: np.void, values: Array) -> Array:
    """The bucket of each of an ordered column's values."""
    buckets = np.empty(len(values), np.uint32)
    _fill_keys(scale, span["column"], values, buckets)
    kernels.find_buckets(buckets, int(np.iinfo(np.uint32).max), span, buckets)
    return buckets


def tally_block(
    keys: Block, runs: Runs, setting: Setting, block: Block | None, *, requests: dict[int, Request]
) -> Tallies:
    """The `block` itself is needed only where buckets are opened."""
    return {
        node: _tally(keys, runs.rows[node], setting, block, request)
        for node, request in requests.items()
        if node in runs.rows
    }


def _tally(
    keys: Block, rows: Array, setting: Setting, block: Block | None, request: Request
) -> Tally:
    criterion, _, _, width = request.summary.surveyed(setting.goal, len(rows))
    targets = np.subtract(keys.targets.take(rows), request.summary.origin, dtype=np.float64)
    weights, starts = keys.weights_at(rows), request.starts
    missing = int(np.iinfo(keys.cells.dtype).max)
    buckets = np.zeros((starts[-1], width + request.counted))
    kernels.tally_spans(
        criterion, keys.cells, missing, rows, targets, weights, request.spans, buckets
    )
    listings: dict[int, Listing] = {}
    if request.opened is None or block is None:
        return Tally(buckets, listings)
    homes = np.empty(len(rows), np.uint32)
    for place, span in enumerate(request.spans):
        if not (opened := request.opened[starts[place] : starts[place + 1]]).any():
            continue
        kernels.find_buckets(keys.cells[span["column"]].take(rows), missing, span, homes)
        inside = np.flatnonzero(opened.take(homes))
        values, ranks = np.unique(block.cells[span["column"]][rows[inside]], return_inverse=True)
        by_value = np.zeros((len(values) + OUTER_BUCKETS, buckets.shape[1]))
        kernels.tally_spans(
            criterion,
            ranks.astype(np.uint32)[None],
            -1,
            np.arange(len(inside), dtype=np.uint32),
            targets[inside],
            weights[inside],
            np.array([(0, 0, 0, len(values))], SPAN),
            by_value,
        )
        listings[place] = Listing(values, by_value[1:-2])
    return Tally(buckets, listings)


def merge_tallies(*parts: Tallies) -> Tallies:
    by_node: dict[int, list[Tally]] = {}
    for part in parts:
        for node, tally in part.items():
            by_node.setdefault(node, []).append(tally)
    return {node: _merge(tallies) for node, tallies in by_node.items()}


def _merge(tallies: list[Tally]) -> Tally:
    buckets, listings = tallies[0].buckets.copy(), {}
    for tally in tallies[1:]:
        buckets += tally.buckets
    for place in tallies[0].listings:
        values = np.concatenate([tally.listings[place].values for tally in tallies])
        order = np.argsort(values, kind="stable")  # which merges sorted runs
        values = values[order]
        by_value = np.concatenate([t.listings[place].buckets for t in tallies]).take(order, axis=0)
        if (repeats := values[1:] == values[:-1]).any():
            firsts = np.flatnonzero(np.append(True, ~repeats))
            values, by_value = values[firsts], np.add.reduceat(by_value, firsts)
        listings[place] = Listing(values, by_value)
    return Tally(buckets, listings)


def start_runs(block: Block, setting: Setting, rows: Array | None = None) -> Runs:
    """The root, node 0, with these rows or else all."""
    rows = np.arange(len(block.targets)) if rows is None else rows
    runs = Runs({}, {})
    _add_run(runs, 0, rows.astype(np.uint32), np.nan, block, setting)
    return runs


def part_block(
    block: Block,
    runs: Runs,
    setting: Setting,
    *,
    cuts: dict[int, tuple[Cut, int]],
    closed: set[int],
) -> Runs:
    """Split nodes, each by a cut into a child of the given number and the next, and drop others."""
    parted = Runs({}, {})
    for node, rows in runs.rows.items():
        if node not in cuts:
            if node not in closed:
                parted.rows[node] = rows
            continue
        (column, flags, levels, _, highest, by_key), child = cuts[node]
        question = np.array([(highest, column << FLAG_BITS | flags, 0)], NODE)
        edges = setting.scale.edges[column] if by_key else _NO_EDGES
        sides = np.empty((2, len(rows)), np.uint32)
        n_left, below, above = kernels.part_rows(
            question, levels, block.cells[column], edges, setting.scale.slopes[column], rows, sides
        )
        _add_run(parted, child, sides[0, :n_left].copy(), below, block, setting)
        _add_run(parted, child + 1, sides[1, : len(rows) - n_left].copy(), above, block, setting)
    return parted


def _add_run(
    runs: Runs, node: int, rows: Array, nearest: float, block: Block, setting: Setting
) -> None:
    if len(rows):
        summary = summarize(setting.goal, block.targets.take(rows), block.weights_at(rows))
        runs.rows[node], runs.news[node] = rows, Share(summary, nearest)


def news_of(runs: Runs) -> dict[int, Share]:
    return runs.news
