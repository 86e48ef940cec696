"""Find one node's best split: choose the candidate columns, search each, and keep the best.

For random cuts (extremely randomised trees), all keys on each side of the drawn threshold are
merged into one, so that the ordinary search scores just that cut.
"""

from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.criteria.base import Criterion
from plaintree.engine.problem import KernelParameters
from plaintree.engine.ranking.ranks import MISSING, KeyValues, Ranks, gather_keys
from plaintree.engine.rng import splitmix64, uniform
from plaintree.engine.splitter.bin_refinement import find_numeric_split
from plaintree.engine.splitter.categorical import find_categorical_split
from plaintree.engine.splitter.histogram import (
    BinLayout,
    bin_or_sort,
    build_histograms,
    key_range,
    list_rank_bins,
)
from plaintree.engine.splitter.sparse import (
    Nonzeros,
    add_zeros,
    index_node,
    is_absent,
    list_cells,
    spread_keys,
)
from plaintree.engine.splitter.workspace import BATCH, Workspace, entry, key_of
from plaintree.jit import inlined, signed, unsigned

_CELLS_PER_SEARCH = 16  # what searching a column costs however few the rows


@inlined
def find_node_split(
    criterion: Criterion,
    ranks: Ranks,
    sparse: Nonzeros | None,
    key_values: KeyValues | None,
    node: Any,
    rows: Array,
    weights: Floats,
    params: KernelParameters,
    columns: Array,
    work: Workspace,
) -> int:
    """Leave the current node's best split in `work.search`, and estimate the cells read.

    As in scikit-learn, the search goes on past `max_features` until some column is not constant.
    `node` is a PENDING record, and the other arguments are as in `grow_nodes`.
    """
    search, n_columns = work.search[0], columns.shape[1]
    drawn, any_varies, cells = 0, False, 2 * len(rows)
    if sparse is not None:
        index_node(criterion, sparse, rows, weights, min(params.max_features, n_columns), work)
    perfect = criterion.least_cost(weights) + search.tolerance / 2
    while search.cost > perfect:
        wanted = max(params.max_features - drawn, signed(not any_varies))
        size = min(wanted, BATCH, n_columns - drawn, len(rows) // 2 if sparse is None else BATCH)
        if size <= 0:
            break
        _draw_columns(columns, drawn, node, params.shuffle, work.batch[:size])
        drawn += size
        if sparse is None:
            build_histograms(criterion, ranks, size, key_values is None, rows, weights, work)
        for i in range(size):
            column, seed = work.batch[i], unsigned(0)
            if search.cost <= perfect:
                break
            if column < 0 or (sparse is not None and is_absent(sparse, column)):
                continue
            if key_values is not None:
                seed = splitmix64(node.seed, n_columns + column) | unsigned(1)
            layout = _fill_entries(
                criterion, ranks, sparse, key_values, i, seed, rows, weights, work
            )
            cells += _CELLS_PER_SEARCH + (len(rows) if sparse is None else 4 * layout.length)
            if layout.length < 2 and not layout.shift:
                node.constant |= _bit(column)
                continue
            any_varies = True
            search.constraint = params.monotonic_cst[column] if search.monotonic else 0
            facts = ranks.facts[unsigned(column)]
            if sparse is None and facts.categorical:
                distinct, discount = facts.distinct, params.discount_levels
                find_categorical_split(
                    criterion, weights, work, column, layout, distinct, discount, seed
                )
            else:
                find_numeric_split(criterion, weights, work, column, layout)
                if key_values is not None and search.column == column:
                    _keep_drawn_cut(search)
    # Undo the shuffle, so that the next node's draw does not depend on this one.
    for i in range(drawn if params.shuffle else 0):
        columns[1, columns[2, i]] = columns[0, columns[2, i]]
    return cells + drawn


@inlined
def gather(
    ranks: Ranks, sparse: Nonzeros | None, column: int, rows: Array, work: Workspace
) -> None:
    """Fill `work.keys` with one column's keys for the current node."""
    if sparse is None:
        gather_keys(ranks, column, rows, work.keys)
    else:
        spread_keys(sparse, column, list_cells(sparse, column, work), len(rows), work)


@inlined
def _bit(column: int) -> int:
    """The column's bit in a node's `constant` mask, or 0 if it is beyond the first 64."""
    return unsigned(column < 64) << unsigned(column & 63)


@inlined
def _draw_columns(columns: Array, drawn: int, node: Any, shuffle: bool, batch: Array) -> None:
    """Fill `batch` with the next candidates (Fisher-Yates), and -1 for known constant columns."""
    for i in range(len(batch)):
        pos = pick = unsigned(drawn + i)
        if shuffle:
            pick += unsigned(signed(uniform(node.seed, pos) * (columns.shape[1] - drawn - i)))
        column = columns[1, pick]
        columns[1, pick], columns[2, pos] = columns[1, pos], pick
        batch[i] = -1 if node.constant & _bit(column) else column


@inlined
def _fill_entries(
    criterion: Criterion,
    ranks: Ranks,
    sparse: Nonzeros | None,
    key_values: KeyValues | None,
    i: int,
    seed: int,
    rows: Array,
    weights: Floats,
    work: Workspace,
) -> BinLayout:
    """Fill `work.entries` for column `i` of the batch, by the fastest method that applies."""
    search, column = work.search[0], unsigned(work.batch[i])
    facts = ranks.facts[column]
    if sparse is None:
        if work.first_bins[i] >= 0:
            return list_rank_bins(criterion, work, facts, work.first_bins[i])
        gather_keys(ranks, column, rows, work.keys)
    else:
        count = list_cells(sparse, column, work)
        if not count:
            return BinLayout(0, 0, 0, 0)
        if add_zeros(criterion, sparse, column, count, weights, work):
            if key_values is not None:
                _cut_entries(key_values, column, seed, work.entries[: count + 1], search)
            return BinLayout(count + 1, 0, 0, 0)
        spread_keys(sparse, column, count, len(rows), work)
    low, high, has_missing = key_range(work.keys, len(rows))
    if low >= high + has_missing:
        return BinLayout(0, 0, 0, 0)
    if key_values is not None and not facts.categorical:
        low = _draw_cut(key_values, column, seed, low, high, search)
        high = low + 1
        _cut_keys(work.keys[: len(rows)], low)
    return bin_or_sort(criterion, weights, work, low, high, facts.categorical)


@inlined
def _draw_cut(known: KeyValues, column: int, seed: int, low: int, high: int, search: Any) -> int:
    """Draw a threshold between the values of two keys. Returns the highest key not above it."""
    values, share = known.values[known.starts[column] :], uniform(seed, 0)
    threshold = values[low] * (1 - share) + values[high] * share
    threshold = threshold if values[low] <= threshold < values[high] else values[low]
    cut, span = unsigned(low), unsigned(high - low)
    while span > 1:
        half = span >> unsigned(1)
        cut += half * unsigned(values[cut + half] <= threshold)
        span -= half
    search.drawn_cut, search.drawn_threshold = cut, threshold if low < high else np.inf
    return signed(cut)


@inlined
def _key_of_side(key: int, cut: int) -> int:
    return MISSING if key == MISSING else cut + (signed(key) > cut)


@inlined
def _cut_keys(keys: Array, cut: int) -> None:
    for pos in range(len(keys)):
        keys[pos] = _key_of_side(keys[pos], cut)


@inlined
def _cut_entries(known: KeyValues, column: int, seed: int, entries: Array, search: Any) -> None:
    """`_draw_cut` and `_cut_keys` for sorted entries, of which at least one is not missing."""
    last = len(entries) - 1
    while key_of(entries[last]) == MISSING:
        last -= 1
    cut = _draw_cut(
        known, column, seed, signed(key_of(entries[0])), signed(key_of(entries[last])), search
    )
    for pos in range(last + 1):
        entries[pos] = entry(
            _key_of_side(key_of(entries[pos]), cut), entries[pos] & unsigned(MISSING)
        )


@inlined
def _keep_drawn_cut(search: Any) -> None:
    """Record that the current column won, by its drawn cut or by splitting off missing values."""
    search.threshold = search.drawn_threshold
    if search.cut > search.drawn_cut:
        search.cut, search.threshold = MISSING - 1, np.inf
