"""What a worker does with one block: add its rows into buckets, and part them by a split."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.learn.cluster import kernels
from plaintree.learn.cluster.census import Block
from plaintree.learn.cluster.keys import OUTER_BUCKETS, SPAN, Scale
from plaintree.learn.cluster.spread import Setting
from plaintree.learn.cluster.summaries import Summary, summarize
from plaintree.model.nodes import FLAG_BITS, NODE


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


def keyed(block: Block, _: Runs, setting: Setting) -> Block:
    """The block with keys for its cells."""
    return block._replace(cells=_keys_of(block.cells, range(len(block.cells)), setting))


def _keys_of(cells: Array, columns: Iterable[int], setting: Setting) -> Array:
    keys = np.empty(cells.shape, setting.scale.key_type)
    for values, index, out in zip(cells, columns, keys, strict=True):
        if setting.columns[index].is_categorical:
            out[:] = np.nan_to_num(values, nan=-1).astype(np.int32)  # -1 wraps to the highest
        else:
            _fill_keys(setting.scale, index, values, out)
    return keys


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
    block: Block, runs: Runs, setting: Setting, *, requests: dict[int, Request]
) -> Tallies:
    """The block holds values if the requests open buckets, and otherwise keys."""
    return {
        node: (_tally if request.opened is None else _tally_opened)(
            block, runs.rows[node], setting, request
        )
        for node, request in requests.items()
        if node in runs.rows
    }


def _tally(keys: Block, rows: Array, setting: Setting, request: Request) -> Tally:
    criterion, _, _, width = request.summary.surveyed(setting.goal, len(rows))
    targets = np.subtract(keys.targets.take(rows), request.summary.origin, dtype=np.float64)
    buckets, weights = (
        np.zeros((request.starts[-1], width + request.counted)),
        keys.weights_at(rows),
    )
    missing = int(np.iinfo(keys.cells.dtype).max)
    kernels.tally_spans(
        criterion, keys.cells, missing, rows, targets, weights, request.spans, buckets, rows.copy()
    )
    return Tally(buckets, {})


def _tally_opened(block: Block, rows: Array, setting: Setting, request: Request) -> Tally:
    # Few columns are left by now, and their keys are made anew sooner than they are read from disk.
    spans, columns, starts = request.spans.copy(), request.spans["column"], request.starts
    spans["column"], places = np.arange(len(spans)), np.arange(len(rows), dtype=np.uint32)
    values = np.array([block.cells[column].take(rows) for column in columns])
    keys = block._replace(cells=block.cells[:0]).take(rows)
    keys = keys._replace(cells=_keys_of(values, columns, setting))
    buckets, listings = _tally(keys, places, setting, request._replace(spans=spans))
    homes, missing = np.empty(len(rows), np.uint32), int(np.iinfo(keys.cells.dtype).max)
    assert request.opened is not None
    for place, opened in enumerate(np.split(request.opened, starts[1:-1])):
        if opened.any():
            kernels.find_buckets(keys.cells[place], missing, spans[place], homes)
            inside = places[opened.take(homes)]
            distinct, homes[inside] = np.unique(values[place, inside], return_inverse=True)
            by_value = request._replace(spans=np.array([(0, 0, 0, len(distinct))], SPAN))
            listed, _ = _tally(keys._replace(cells=homes[None]), inside, setting, by_value)
            listings[place] = Listing(distinct, listed[1:-2])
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


def start_runs(block: Block, rows: Array | None, setting: Setting) -> Runs:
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
        values = block.cells[column].take(rows)
        keys = _keys_of(values[None, : len(rows) * by_key], [column], setting)[0]
        sides = np.empty((2, len(rows)), np.uint32)
        n_left, below, above = kernels.part_rows(question, levels, values, keys, rows, sides)
        _add_run(parted, child, sides[0, :n_left].copy(), below, block, setting)
        _add_run(parted, child + 1, sides[1, : len(rows) - n_left].copy(), above, block, setting)
    return parted


def _add_run(
    runs: Runs, node: int, rows: Array, nearest: float, block: Block, setting: Setting
) -> None:
    if len(rows):
        weights = None if block.weights is None else block.weights.take(rows)
        summary = summarize(setting.goal, block.targets.take(rows), weights)
        runs.rows[node], runs.news[node] = rows, Share(summary, nearest)


def news_of(runs: Runs) -> dict[int, Share]:
    return runs.news
