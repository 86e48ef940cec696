"""Scan a list of rows and bins, and score the cut between every two neighbours."""

from typing import Any

from plaintree.arrays import Floats
from plaintree.engine.criteria.base import Criterion, Side, cut_cost, may_reach
from plaintree.engine.ranking.ranks import MISSING
from plaintree.engine.splitter.workspace import Workspace, index_of, is_bin, key_of
from plaintree.jit import inlined, signed, unsigned


@inlined
def _add(
    criterion: Criterion, side: Side, packed: int, weights: Floats, vector: Floats, bins: Floats
) -> Side:
    index = index_of(packed)
    if is_bin(packed):
        return criterion.add_bin(side, vector, bins, index * unsigned(criterion.width()))
    return criterion.add_row(side, vector, index, weights[index])


@inlined
def _first_reaching(
    criterion: Criterion, weights: Floats, work: Workspace, start: int, stop: int
) -> int:
    """The entry that completes a leaf's least rows and weight, from `start` towards `stop`."""
    rows, weight = work.search[0].min_rows, work.search[0].min_weight
    for pos in range(start, stop, 1 if start < stop else -1):
        index = index_of(work.entries[pos])
        if is_bin(work.entries[pos]):
            rows -= signed(work.bin_rows[index]) if rows > 1 else 1  # counted only if needed
            weight -= criterion.bin_weight(work.bins, index * unsigned(criterion.width()))
        else:
            rows, weight = rows - 1, weight - weights[index]
        if rows <= 0 and weight <= 0:
            return pos
    return stop


@inlined
def is_allowed(
    criterion: Criterion, search: Any, left: Side, right: Side, on_left: float, on_right: float
) -> bool:
    """Whether a cut meets every limit but `min_rows`. Its sides predict `on_left`, `on_right`."""
    # As in scikit-learn, a free column's cut may pass the bounds, and its values are then clipped.
    low, high = min(on_left, on_right), max(on_left, on_right)
    within = (search.min_value <= low) & (high <= search.max_value)
    return bool(
        (min(criterion.weight(left), criterion.weight(right)) >= search.min_weight)
        & (criterion.is_possible(left) & criterion.is_possible(right))
        & (within | (search.constraint == 0))
        & ((on_right - on_left) * search.constraint >= 0)
    )


@inlined
def record_best(
    criterion: Criterion, search: Any, column: int, cut: int, left: Side, right: Side
) -> None:
    search.cost, search.column, search.cut = cut_cost(criterion, left, right), column, cut
    search.left_weight, search.right_weight = criterion.weight(left), criterion.weight(right)


@inlined
def scan(
    criterion: Criterion,
    weights: Floats,
    work: Workspace,
    length: int,
    column: int,
    missing_left: bool,
    may_tie: bool,
    coarse: bool,
) -> None:
    """Update `work.search` with the best cut among the first `length` entries, if it is better.

    A backward pass stores the right side of every cut, and a forward pass scores the cuts. With
    `may_tie`, a lower cut wins a tie with this column's own best. If bins are `coarse` (hold
    several keys), `work.lower_bounds` receives a bound on the cost of the cuts inside each.
    """
    search, entries, after, bounds = work.search[0], work.entries, work.after, work.lower_bounds
    vector, bins, monotonic = work.vector, work.bins, search.monotonic
    first, last = 0, length - 2
    if search.min_rows > 1 or search.min_weight > 0:
        first = _first_reaching(criterion, weights, work, signed(0), length)
        last = _first_reaching(criterion, weights, work, length - 1, signed(-1)) - 1

    # Each side is summed from its own end: a subtraction would lose light rows beside heavy ones.
    criterion.clear(vector)
    right = 0.0, 0.0
    after[unsigned(length - 1), 0] = after[unsigned(length - 1), 1] = 0.0
    for back in range(length - 1):
        pos = unsigned(length - 2 - back)
        right = _add(criterion, right, entries[pos + unsigned(1)], weights, vector, bins)
        after[pos, 0], after[pos, 1] = right
        if monotonic:
            work.predictions[pos] = criterion.prediction(right, vector)

    criterion.clear(vector)
    left = 0.0, 0.0
    reach = search.cost + search.tolerance
    best_cost = reach if may_tie and search.column == column else search.cost - search.tolerance
    for i in range(length):
        here, right = entries[i], (after[i, 0], after[i, 1])
        if coarse and is_bin(here) and first <= i <= last + 1:
            at = index_of(here) * unsigned(criterion.width())
            lower_bound = criterion.lower_bound(left, right, vector, bins, at, reach)
            bounds[index_of(here)] = min(bounds[index_of(here)], lower_bound)
        if i == length - 1:
            break
        left = _add(criterion, left, here, weights, vector, bins)
        following, cut = entries[i + 1], signed(key_of(here))
        if not (may_reach(criterion, left, right, best_cost) & (key_of(here) != key_of(following))):
            continue
        on_left = criterion.prediction(left, vector) if monotonic else 0.0
        on_right = work.predictions[i] if monotonic else 0.0
        cost = cut_cost(criterion, left, right)
        if not (first <= i <= last and cut != MISSING) or not is_allowed(
            criterion, search, left, right, on_left, on_right
        ):
            search.blocked = True
            for neighbour in here, following:  # a cut just inside either may be allowed
                if coarse and is_bin(neighbour) and first - 1 <= i <= last + 1:
                    bounds[index_of(neighbour)] = min(bounds[index_of(neighbour)], cost)
        elif cost < search.cost - search.tolerance or (
            may_tie
            and search.column == column
            and (cut, missing_left) < (search.cut, search.missing_left)
        ):
            record_best(criterion, search, column, cut, left, right)
            search.missing_left, search.middle = missing_left, on_left / 2 + on_right / 2
            reach, best_cost = cost + search.tolerance, cost - search.tolerance
