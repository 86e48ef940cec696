"""From a node's merged histogram, decide its best split or which bins to refine first.

The engine scores the bins, and decides ties, limits and the side for missing values. As in memory,
a bin is refined only if its lower bound reaches the best cost so far. While such bins hold many
rows they are subdivided, and finally each of their distinct values gets its own bin.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.cluster.table.blocks import EDGE_BITS, KEYS_PER_EDGE, TableInfo
from plaintree.cluster.tree.histogram import OUTER_BINS, SPAN, Histogram, Request
from plaintree.cluster.tree.partition import SplitInfo, Totals
from plaintree.engine.criteria.base import Criterion
from plaintree.engine.growing.node_loop import accept_split, begin_search
from plaintree.engine.growing.partition import choose_missing_side, record_categorical_split
from plaintree.engine.growing.records import PENDING
from plaintree.engine.problem import KernelParameters
from plaintree.engine.ranking.ranks import MISSING
from plaintree.engine.splitter.categorical import find_categorical_split
from plaintree.engine.splitter.histogram import BinLayout, rotate_missing
from plaintree.engine.splitter.scanning import scan
from plaintree.engine.splitter.workspace import BIN_FLAG, Workspace
from plaintree.jit import kernel, unsigned
from plaintree.model.conditions import Split
from plaintree.model.nodes import LEVELS_LEFT, MISSING_LEFT

_MOST_BINS = 4096
_ROWS_PER_BIN = 16  # in one block, so that its histogram is much smaller than its rows
_FEW_VALUES = 2**15  # up to this many, listing values beats subdividing bins

Decided: TypeAlias = Request | SplitInfo | None  # a node's next request, its split, or no split


class TreeParameters(NamedTuple):
    """The parameters that apply to every node of one tree."""

    params: KernelParameters
    tree_weight: float
    n_blocks: int
    most_listed: int  # values that get a bin each, in one node's histogram


class _SpanBins(NamedTuple):
    """One span's non-empty bins, in order. A refined bin is replaced by its values' bins."""

    bin_ids: Array  # each bin's number within the span
    values: Floats  # NaN unless the bin holds one listed value
    lower_bounds: Floats  # infinite unless the bin may hold several values


class NodeSplitter:
    """One round of one node's search. `n_bins` is the most bins that a column will have."""

    def __init__(
        self, info: TableInfo, tree: TreeParameters, totals: Totals, depth: int, n_bins: int = 0
    ) -> None:
        self.columns, self.scale = info.schema.columns, info.scale
        self.tree, self.totals = tree, totals
        self.criterion, vector, self.width = totals.criterion(info)
        self.work = Workspace.of(1, n_bins, vector, len(vector), monotonic=False)
        records = self.work.search, np.zeros(1, PENDING), self.criterion.node
        self.search, self.node, self.stats = (each.view(np.recarray)[0] for each in records)
        self.node.depth, self.node.tree_weight, self.node.column = depth, tree.tree_weight, -1
        self.node.min_value, self.node.max_value = -np.inf, np.inf
        self.may_split = begin_search(self.search, self.node, self.stats, tree.params)
        per_block = totals.n_rows // (tree.n_blocks * _ROWS_PER_BIN)
        self.most_bins = min(max(per_block, KEYS_PER_EDGE), _MOST_BINS)  # to request of a column
        self.scored: dict[int, _SpanBins] = {}  # the spans that can be split, by their index

    def first_request(self, order: Array) -> Request:
        """Request bins over the whole range of every column, in tie-breaking `order`."""
        scale, spans = self.scale, np.zeros(len(order), SPAN)
        shift = max(0, 2 * EDGE_BITS + 1 - self.most_bins.bit_length())
        shifts = np.where(scale.is_categorical, 0, np.where(scale.is_exact, EDGE_BITS, shift))
        spans["column"], spans["shift"] = order, shifts[order]
        spans["count"] = (scale.n_keys >> shifts)[order]
        return Request(self.totals, spans, counted=self.tree.params.min_rows > 1)

    def decide(self, request: Request, histogram: Histogram) -> Decided:
        by_span = np.split(histogram.bins, request.starts[1:-1])
        for index, (column, low, shift, count) in enumerate(request.spans.tolist()):
            is_filled = by_span[index].any(axis=1) & ~request.refined.get(index, np.False_)
            bin_ids = np.flatnonzero(is_filled)
            bins, values = by_span[index][bin_ids], np.full(len(bin_ids), np.nan)
            if (listed := histogram.value_bins.get(index)) is not None:
                keys = self.scale.keys_of(listed[None, :, 0].copy(), [column])[0]
                bin_ids = np.append(bin_ids, ((keys - low) >> shift) + 1)
                order = np.argsort(bin_ids, kind="stable")
                bin_ids, values = bin_ids[order], np.append(values, listed[:, 0])[order]
                bins = np.concatenate([bins, listed[:, 1:]]).take(order, axis=0)
            has_missing = bool(bin_ids[-1] == count + OUTER_BINS - 1)
            if len(bin_ids) <= (1 if self.scale.is_categorical[column] else has_missing):
                continue
            coarse = not (request.refined or self.scale.is_exact[column])
            bounds = self._score(column, bin_ids - 1, bins, has_missing, coarse)
            self.scored[index] = _SpanBins(bin_ids, values, bounds)
        return self._next_request(request, by_span) or self._best_split(request)

    def _score(
        self, column: int, levels: Array, bins: Floats, has_missing: bool, coarse: bool
    ) -> Floats:
        """Look for a better split among `bins` (n_bins, statistics), and return their lower bounds.

        With `has_missing`, the last bin is the missing values'. A `coarse` one holds many values.
        """
        work, length, is_nominal = self.work, len(bins), self.columns[column].is_nominal
        positions = np.arange(length, dtype=np.uint64)
        keys = (levels if is_nominal else positions).astype(np.uint64)
        keys[length - has_missing :] = MISSING
        work.entries[:length] = keys << 32 | BIN_FLAG | positions
        work.bins[: length * self.width] = bins[:, : self.width].ravel()
        if bins.shape[1] > self.width:
            work.bin_rows[:length] = bins[:, self.width].clip(max=MISSING)
        if not is_nominal:
            work.lower_bounds[:length] = np.inf
            _scan_bins(self.criterion, work, length, column, has_missing, coarse)
            return work.lower_bounds[:length].copy()
        # Of the rows' weights, the search reads only the sum of their squares.
        weights, layout = np.sqrt([self.totals.squared_weights]), BinLayout(length, 0, 0, length)
        distinct, discount = self.columns[column].distinct, self.tree.params.discount_levels
        _find_categorical_split(
            self.criterion, weights, work, column, layout, distinct, discount, unsigned(0)
        )
        return np.full(length, np.inf)

    def _next_request(self, request: Request, by_span: list[Floats]) -> Request | None:
        """Narrow each span to the bins that hold the best cut so far or might match it.

        None if no bin might. Otherwise those bins are to be refined: into a bin for each value if
        they hold few rows, or else into finer bins.
        """
        narrowed: list[tuple[int, ...]] = []
        refined, weight, best, totals = {}, 0.0, self.search, self.totals
        for index, (bin_ids, _, bounds) in self.scored.items():
            column, low, shift, count = request.spans[index].tolist()
            might_match = bounds <= min(best.cost + best.tolerance, 1e308)
            kept = promising = bin_ids[might_match & (bin_ids > 0) & (bin_ids <= count)]
            if not shift:  # a key on an edge has but one value
                kept = promising = promising[(low + promising - 1) % KEYS_PER_EDGE > 0]
            if column == best.column and self.scale.is_categorical[column]:
                kept = np.array([1, count])
            elif column == best.column:
                kept = np.append(promising, bin_ids[best.cut].clip(1, count))
            if not len(kept):
                continue
            first, last = kept.min(), kept.max()
            if len(promising):
                refined[len(narrowed)] = np.isin(np.arange(first - 1, last + OUTER_BINS), promising)
            narrowed.append((column, low + ((first - 1) << shift), shift, last + 1 - first))
            # A bin starts with the weights that `Totals` has.
            weight += by_span[index][promising, : len(totals.weights)].sum()
        if not refined:
            return None
        spans = np.array(narrowed, SPAN)
        divisible = np.isin(np.arange(len(spans)), list(refined)) & (spans["shift"] > 0)
        most_listed = min(max(totals.n_rows / 16, _FEW_VALUES), self.tree.most_listed)
        if totals.n_rows * weight / totals.weights.sum() <= most_listed or not divisible.any():
            return request._replace(spans=spans, refined=refined)
        capacity = np.log2(self.most_bins / spans["count"]).astype(np.int64)
        halvings = np.minimum(np.maximum(capacity, 2), spans["shift"]) * divisible
        spans["shift"] -= halvings
        spans["count"] <<= halvings
        return request._replace(spans=spans)

    def _best_split(self, request: Request) -> SplitInfo | None:
        if not accept_split(self.search, self.node, self.stats, self.tree.params):
            return None
        column, gain = int(self.search.column), float(self.node.gain)
        if self.scale.is_categorical[column]:
            listed = np.empty(len(self.work.levels) + 1, np.uint32)
            flags, length = _record_categorical_split(self.work, 0, listed)
            sides = bool(flags & LEVELS_LEFT), bool(flags & MISSING_LEFT)
            split = Split.by_levels(column, frozenset(listed[1:length].tolist()), *sides)
            return SplitInfo(split, True, gain)
        index = request.spans["column"].tolist().index(column)
        _, low, shift, count = request.spans[index].tolist()
        bin_id, highest, _ = (array[self.search.cut] for array in self.scored[index])
        if by_key := bool(np.isnan(highest)):
            highest = low + (bin_id << shift) - 1 if bin_id <= count else np.inf
        missing_left = bool(choose_missing_side(self.search))
        return SplitInfo(Split.at_threshold(column, float(highest), missing_left), by_key, gain)


def decide(
    info: TableInfo, found: dict[str, Histogram], requests: dict[str, Request], tree: TreeParameters
) -> dict[str, Decided]:
    decisions = {}
    for node, request in requests.items():
        n_listed = max(map(len, found[node].value_bins.values()), default=0)
        n_bins = int(np.diff(request.starts).max()) + n_listed
        splitter = NodeSplitter(info, tree, request.totals, len(node), n_bins)
        decisions[node] = splitter.decide(request, found[node])
    return decisions


@kernel
def _scan_bins(
    criterion: Criterion, work: Workspace, length: int, column: int, has_missing: bool, coarse: bool
) -> None:
    """Scan the first `length` entries, with any missing values on the right and then the left."""
    for i in range(1 + has_missing):
        if i:
            rotate_missing(work.entries, length, work.scratch)
        scan(criterion, work.lower_bounds[:0], work, length, column, i > 0, True, coarse)
    if work.search[0].column == column:
        work.search[0].met_missing = has_missing


# The engine's steps, compiled for Python to call.
_find_categorical_split = kernel(find_categorical_split)
_record_categorical_split = kernel(record_categorical_split)
