"""The one kernel that grows trees: it takes waiting nodes, and splits each or makes it a leaf."""

from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.chance import scramble, uniform
from plaintree.engine.criteria.contract import Criterion
from plaintree.engine.lining_up import Line, key_range, line_up_keys, line_up_ranks, tally_few_ranks
from plaintree.engine.parting import describe_levels, describe_ordered, partition
from plaintree.engine.ranks import MISSING, Ranks, gather_keys
from plaintree.engine.searching import search_levels, search_ordered
from plaintree.engine.workspace import BATCH, TIE_TOLERANCE, Workspace
from plaintree.jit import inlined, kernel, signed, step, unsigned

WAITING = np.dtype(
    [
        ("start", np.int64),  # of its run of the sample's rows
        ("stop", np.int64),
        ("depth", np.int64),
        ("seed", np.uint64),
        ("tree_weight", np.float64),
        ("lowest", np.float64),  # monotonic constraints keep its prediction between these two
        ("highest", np.float64),
        ("constant", np.uint64),  # a bit for each of the first 64 columns known not to vary in it
        ("must_be_leaf", np.bool_),
    ],
    align=True,
)

GROWN = np.dtype(
    [
        ("place", np.int64),  # start << 32 | depth, which sorts nodes into preorder
        ("column", np.int32),  # -1 for a leaf
        ("flags", np.uint32),
        ("row_below", np.uint32),
        ("row_above", np.uint32),
        ("threshold", np.float64),  # NaN if it lies midway between those rows
        ("gain", np.float64),
        ("impurity", np.float64),
        ("weight", np.float64),
    ],
    align=True,
)

# How far the kernel goes with the waiting nodes.
DEPTH_FIRST, ONE_LEVEL, SEARCH_ONLY = range(3)


class Rules(NamedTuple):
    """`problem.Limits` in the kernel's terms."""

    max_depth: int
    min_rows_to_split: int
    min_rows: int
    min_weight_share: float
    min_gain_share: float
    columns_to_try: int
    shuffle: bool
    discount_levels: bool
    trends: Array  # by column; empty without monotonic constraints


class Output(NamedTuple):
    nodes: Array  # of GROWN
    answers: Floats  # a row for each; no columns where the leaves' class weights are the answer
    levels: Array


@inlined
def _bit(column: int) -> int:
    return unsigned(column < 64) << unsigned(column & 63)


@inlined
def _draw_columns(columns: Array, drawn: int, node: Any, shuffle: bool, batch: Array) -> None:
    """The next candidates, with -1 for each that is known not to vary."""
    for turn in range(len(batch)):
        place = pick = unsigned(drawn + turn)
        if shuffle:
            pick += unsigned(signed(uniform(node.seed, place) * (columns.shape[1] - drawn - turn)))
        column = columns[1, pick]
        columns[1, pick], columns[2, place] = columns[1, place], pick
        batch[turn] = -1 if node.constant & _bit(column) else column


@step
def _draw_cut(values: Floats, rows: Array, keys: Array, seed: int) -> tuple[float, int]:
    """Draw a threshold, and leave only two keys: the highest that is not above it, and the next."""
    low, high, share = np.inf, -np.inf, uniform(seed, 0)
    for place in range(len(rows)):
        if keys[place] != MISSING:
            low, high = min(low, values[rows[place]]), max(high, values[rows[place]])
    threshold, cut = low * (1 - share) + high * share, 0
    threshold = threshold if low <= threshold < high else low
    for place in range(len(rows)):
        if values[rows[place]] <= threshold:
            cut = max(cut, signed(keys[place]))
    for place in range(len(rows)):
        if keys[place] != MISSING:
            keys[place] = cut + (keys[place] > cut)
    return threshold, cut


@inlined
def take_up(search: Any, node: Any, survey: Any, rules: Rules) -> bool:
    """Start the search of a node. False if it has to be a leaf."""
    search.cost, search.column, search.tolerance = np.inf, -1, TIE_TOLERANCE * survey.cost
    search.min_rows, search.monotonic = rules.min_rows, len(rules.trends) > 0
    search.min_weight = rules.min_weight_share * node.tree_weight * (1 - TIE_TOLERANCE)
    search.lowest, search.highest = node.lowest, node.highest
    return bool(
        (survey.cost > 0)
        & (not node.must_be_leaf)
        & (node.depth < rules.max_depth)
        & (survey.n_rows >= rules.min_rows_to_split)
        & (survey.weight >= 2 * search.min_weight)
    )


@inlined
def _bear(child: Any, parent: Any, search: Any, middle: int, is_right: bool) -> None:
    """Fill in a child of `parent`, which it may overwrite."""
    child.start, child.stop = (middle, parent.stop) if is_right else (parent.start, middle)
    child.depth, child.seed = parent.depth + 1, scramble(parent.seed, -2 - is_right)
    child.tree_weight, child.constant = parent.tree_weight, parent.constant
    child.must_be_leaf = False
    side = search.trend if is_right else -search.trend
    child.lowest = search.middle if side > 0 else parent.lowest
    child.highest = search.middle if side < 0 else parent.highest


@kernel
def grow_nodes(
    criterion: Criterion,
    ranks: Ranks,
    cut_values: Floats | None,
    sample_rows: Array,
    sample_weights: Floats,
    rules: Rules,
    columns: Array,
    work: Workspace,
    waiting: Array,
    n_waiting: int,
    mode: int,
    budget: int,
    out: Output,
) -> tuple[int, int, int]:
    """Work until `budget` cells have been read or `out` is full. Children join `waiting`.

    `columns` has three rows: the candidates in the order that wins ties, a copy to shuffle, and
    room. With `cut_values`, the table by column, cuts are drawn at random. Returns how many nodes
    and levels it wrote, and the length of `waiting`; a level's nodes stay at its start.
    """
    search, survey, n_columns = work.search[0], criterion.node[0], columns.shape[1]
    n_grown = n_listed = 0
    most = len(out.nodes) if mode == DEPTH_FIRST else min(n_waiting, len(out.nodes))
    while (
        0 < n_waiting <= len(waiting) - 2
        and n_grown < most
        and budget > 0
        and n_listed + len(work.levels) < len(out.levels)
    ):
        n_waiting -= mode == DEPTH_FIRST
        node, grown = waiting[n_waiting if mode == DEPTH_FIRST else n_grown], out.nodes[n_grown]
        rows, weights = sample_rows[node.start : node.stop], sample_weights[node.start : node.stop]
        count = survey.n_rows = len(rows)
        criterion.survey(rows, weights)
        grown.place, grown.column = node.start << 32 | node.depth, -1
        grown.flags, grown.threshold, grown.gain = 0, np.nan, 0.0
        grown.impurity, grown.weight = survey.cost / survey.weight, survey.weight
        for output in range(out.answers.shape[1]):
            out.answers[n_grown, output] = min(
                max(criterion.answer(output), node.lowest), node.highest
            )
        n_grown += 1
        if not take_up(search, node, survey, rules):
            continue

        tried, drawn, turn, any_varies = 0, 0, 0, False
        perfect = criterion.least_cost(weights) + search.tolerance / 2
        while search.cost > perfect:
            if tried == drawn:
                wanted = max(rules.columns_to_try - drawn, signed(not any_varies))
                size = min(wanted, BATCH, n_columns - drawn, count // 2)
                if size <= 0:
                    break
                _draw_columns(columns, drawn, node, rules.shuffle, work.batch[:size])
                tally_few_ranks(criterion, ranks, size, cut_values is None, rows, weights, work)
                drawn, turn = drawn + size, 0
            column, first_bucket = work.batch[turn], work.first_buckets[turn]
            tried, turn = tried + 1, turn + 1
            if column < 0:
                continue
            facts, threshold, seed = ranks.facts[unsigned(column)], np.nan, unsigned(0)
            if first_bucket >= 0:
                line = line_up_ranks(criterion, work, facts, first_bucket)
            else:
                gather_keys(ranks, unsigned(column), rows, work.keys)
                low, high, gaps = key_range(work.keys, count)
                if cut_values is not None:
                    seed = scramble(node.seed, n_columns + column) | unsigned(1)
                    if not facts.categorical and low < high:
                        threshold, low = _draw_cut(cut_values[column], rows, work.keys, seed)
                        high = low + 1
                line = Line(0, 0, 0, 0)
                if low < high + gaps:
                    line = line_up_keys(criterion, weights, work, low, high, facts.categorical)
            if line.length < 2 and not line.shift:
                node.constant |= _bit(column)
                continue
            any_varies, search.trend = True, rules.trends[column] if search.monotonic else 0
            if facts.categorical:
                distinct, discount = facts.distinct, rules.discount_levels
                search_levels(criterion, weights, work, column, line, distinct, discount, seed)
            else:
                search_ordered(criterion, weights, work, column, line)
            if search.column == column:
                search.threshold = threshold
                if not np.isnan(threshold) and search.cut > line.low:  # only the missing go right
                    search.cut, search.threshold = MISSING - 1, np.nan
        for turn in range(drawn if rules.shuffle else 0):
            columns[1, columns[2, turn]] = columns[0, columns[2, turn]]
        budget -= (count + 16) * (tried + 2)

        grown.gain = max(survey.uncut_cost - search.cost, 0.0)
        if (
            search.column < 0
            or grown.gain + search.tolerance < rules.min_gain_share * node.tree_weight
        ):
            continue
        grown.column = search.column
        if mode == SEARCH_ONLY:
            continue
        gather_keys(ranks, unsigned(search.column), rows, work.keys)
        if ranks.facts[search.column].categorical:
            grown.threshold = n_listed
            n_listed += describe_levels(work, count, grown, out.levels[n_listed:])
        else:
            describe_ordered(search, work.keys, rows, grown)
        middle = node.start + partition(work, rows, weights)
        search.trend = rules.trends[search.column] if search.monotonic else 0
        _bear(waiting[n_waiting + 1], node, search, middle, False)
        _bear(waiting[n_waiting], node, search, middle, True)
        n_waiting += 2
    return n_grown, n_listed, n_waiting
