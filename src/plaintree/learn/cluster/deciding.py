"""Search a node's summed buckets: its best cut, or the buckets to look into before that is sure.

As in memory, a bucket is looked into only if its floor reaches the best cut so far. While such
buckets hold many rows they are cut finer, and then each of their values gets a bucket of its own.
"""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.grower import GROWN, WAITING, Rules
from plaintree.engine.parting import is_heavier
from plaintree.engine.ranks import MISSING
from plaintree.engine.workspace import BUCKET, MOST_BUCKETS, SEARCH, Workspace
from plaintree.learn.cluster import kernels
from plaintree.learn.cluster.keys import EDGE_BITS, N_SLOTS, OUTER_BUCKETS, SPAN, Scale
from plaintree.learn.cluster.spread import Setting
from plaintree.learn.cluster.summaries import Summary, Surveyed
from plaintree.learn.cluster.tallying import Cut, Request, Tallies, Tally, buckets_of
from plaintree.model.nodes import MISSING_LEFT
from plaintree.table.schema import Column

_NO_LEVELS = np.empty(0, np.uint32)
_ROWS_PER_BUCKET = 16  # of one block, so that its buckets weigh far less than its rows


class Terms(NamedTuple):
    """What the search of every node of one tree obeys."""

    rules: Rules
    tree_weight: float
    n_blocks: int
    most_listed: int  # values, in one node


class _Line(NamedTuple):
    """One column's buckets that hold rows, in order."""

    homes: Array  # each one's place in its span
    values: Floats  # NaN unless it is that of a listed value
    floors: Floats


def may_split(surveyed: Surveyed, terms: Terms, depth: int, search: Array | None = None) -> bool:
    """Whether a node may be split at all. It readies `search` for the node."""
    node = np.zeros(1, WAITING)
    node[["depth", "tree_weight", "lowest", "highest"]] = depth, terms.tree_weight, -np.inf, np.inf
    search = np.zeros(1, SEARCH) if search is None else search
    return kernels.begin_search(search, node, surveyed.criterion.node, terms.rules)


def first_request(
    summary: Summary, columns: tuple[Column, ...], order: Array, scale: Scale, terms: Terms
) -> Request:
    """Buckets over the whole range of every column, in the `order` that wins ties."""
    spans = np.zeros(len(order), SPAN)
    shift = max(0, 17 - _bucket_allowance(summary, terms).bit_length())
    categorical = np.array([column.is_categorical for column in columns])
    shifts = np.where(categorical, 0, np.where(scale.is_exact, EDGE_BITS, shift))
    spans["column"], spans["shift"] = order, shifts[order]
    spans["count"] = (scale.n_keys >> shifts)[order]
    return Request(summary, spans, counted=terms.rules.min_rows > 1)


def _bucket_allowance(summary: Summary, terms: Terms) -> int:
    return min(max(summary.n_rows // (terms.n_blocks * _ROWS_PER_BUCKET), N_SLOTS), MOST_BUCKETS)


def decide_all(
    tallies: Tallies, setting: Setting, *, requests: dict[int, Request], terms: Terms
) -> dict[int, Request | Cut | None]:
    return {node: _decide(asked, tallies[node], setting, terms) for node, asked in requests.items()}


def _decide(request: Request, tally: Tally, setting: Setting, terms: Terms) -> Request | Cut | None:
    """None if the node is to be a leaf."""
    surveyed, starts = request.summary.surveyed(setting.goal), request.starts
    criterion, vector, _, width = surveyed
    longest = int(np.diff(starts).max())
    longest += max((len(listing.values) for listing in tally.listings.values()), default=0)
    work = Workspace.of(1, longest, vector, len(vector), monotonic=False)
    may_split(surveyed, terms, 0, work.search)
    lines: dict[int, _Line] = {}
    for place, span in enumerate(request.spans):
        index, here = int(span["column"]), slice(starts[place], starts[place + 1])
        column, buckets = setting.columns[index], tally.buckets[here]
        held = buckets.any(axis=1)
        homes = np.flatnonzero(held if request.opened is None else held & ~request.opened[here])
        buckets, values = buckets[homes], np.full(len(homes), np.nan)
        if listing := tally.listings.get(place):
            homes = np.append(homes, buckets_of(setting.scale, span, listing.values))
            order = np.argsort(homes, kind="stable")
            homes, values = homes[order], np.append(values, listing.values)[order]
            buckets = np.concatenate([buckets, listing.buckets]).take(order, axis=0)
        length, gaps = len(homes), bool(homes[-1] == span["count"] + OUTER_BUCKETS - 1)
        if length == 1 and (gaps or column.is_categorical):
            continue
        keys = (homes - 1 if column.is_categorical else np.arange(length)).astype(np.uint64)
        keys[length - gaps :] = MISSING
        work.line[:length] = keys << 32 | BUCKET | np.arange(length, dtype=np.uint64)
        work.buckets[: length * width] = buckets[:, :width].ravel()
        work.floors[:length] = np.inf
        if request.counted:
            work.bucket_rows[:length] = buckets[:, width].clip(max=MISSING)
        if column.is_categorical:
            # Of the rows' weights, the search reads only the sum of their squares.
            weights = np.sqrt([request.summary.squared_weights])
            discount = terms.rules.discount_levels
            kernels.scan_levels(criterion, weights, work, index, length, column.distinct, discount)
        else:
            coarse = request.opened is None and not setting.scale.is_exact[index]
            kernels.scan_buckets(criterion, work, length, index, gaps, coarse)
        lines[place] = _Line(homes, values, work.floors[:length].copy())
    return _next_request(request, tally, lines, work, surveyed, setting, terms) or _best_cut(
        request, lines, work, surveyed, setting, terms
    )


def _next_request(
    request: Request,
    tally: Tally,
    lines: dict[int, _Line],
    work: Workspace,
    surveyed: Surveyed,
    setting: Setting,
    terms: Terms,
) -> Request | None:
    """The stretch of each column that holds the best cut so far, or might hide its match."""
    search, starts = work.search[0], request.starts
    ceiling = min(search["cost"] + search["tolerance"], 1e308)
    spans, opened, weight = [], [], 0.0
    for place, (homes, _, floors) in lines.items():
        column, low, shift, count = request.spans[place].tolist()
        promising = homes[(floors <= ceiling) & (homes > 0) & (homes <= count)]
        if not shift:  # a key on an edge has but one value
            promising = promising[(low + promising - 1) % N_SLOTS > 0]
        kept = promising
        if column == search["column"]:
            if setting.columns[column].is_categorical:
                kept = np.array([1, count])
            else:
                kept = np.append(kept, homes[search["cut"]].clip(1, count))
        if not len(kept):
            continue
        first, last = kept.min(), kept.max()
        spans.append((column, low + (first - 1 << shift), shift, last + 1 - first))
        opened.append(np.zeros(last + 1 - first + OUTER_BUCKETS, np.bool_))
        opened[-1][promising + 1 - first] = True
        inside = tally.buckets[starts[place] + promising, : surveyed.width]
        weight += inside.sum() if setting.goal.class_counts else inside[:, 0].sum()
    if not any(some.any() for some in opened):
        return None
    narrowed, summary = np.array(spans, SPAN), request.summary
    divisible = np.array([some.any() for some in opened]) & (narrowed["shift"] > 0)
    n_listed = summary.n_rows * weight / summary.weights.sum()
    if n_listed <= min(max(summary.n_rows / 16, 2**15), terms.most_listed) or not divisible.any():
        return request._replace(spans=narrowed, opened=np.concatenate(opened))
    room = np.log2(_bucket_allowance(summary, terms) / narrowed["count"]).astype(np.int64)
    finer = np.minimum(np.maximum(room, 2), narrowed["shift"]) * divisible
    narrowed["shift"] -= finer
    narrowed["count"] <<= finer
    return request._replace(spans=narrowed)


def _best_cut(
    request: Request,
    lines: dict[int, _Line],
    work: Workspace,
    surveyed: Surveyed,
    setting: Setting,
    terms: Terms,
) -> Cut | None:
    search = work.search[0]
    column = int(search["column"])
    gain = max(surveyed.criterion.node[0]["uncut_cost"] - search["cost"], 0.0)
    if column < 0 or gain + search["tolerance"] < terms.rules.min_gain_share * terms.tree_weight:
        return None
    if setting.columns[column].is_categorical:
        grown, listed = np.zeros(1, GROWN), np.empty(len(work.levels) + 1, np.uint32)
        n_listed = kernels.list_levels(work, grown, listed)
        return Cut(column, int(grown["flags"][0]), listed[:n_listed].copy(), gain)
    missing_left = search["missing_left"]
    if not search["met_missing"]:
        missing_left = is_heavier(search["left_weight"], search["right_weight"])
    place = request.spans["column"].tolist().index(column)
    _, low, shift, count = request.spans[place].tolist()
    home, value = lines[place].homes[search["cut"]], lines[place].values[search["cut"]]
    flags = MISSING_LEFT * bool(missing_left)
    if not np.isnan(value):
        return Cut(column, flags, _NO_LEVELS, gain, float(value))
    highest = low + (home << shift) - 1 if home <= count else np.inf
    return Cut(column, flags, _NO_LEVELS, gain, float(highest), by_key=True)
