"""Turn the grower's records into trees."""

from itertools import pairwise

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.grower import GROWN, Output
from plaintree.engine.job import Job
from plaintree.engine.parting import NO_ROW
from plaintree.jit import kernel
from plaintree.model.nodes import BY_LEVELS, pack_nodes
from plaintree.model.tree import Tree, gather_lists, narrowed

_POWERS_OF_TEN = 10.0 ** np.arange(23)  # those that a float holds exactly


@kernel
def fill_midpoints(below: Floats, above: Floats, thresholds: Floats) -> None:
    """Thresholds midway between neighbours, with `below <= threshold < above`.

    Where rounding alone keeps a midpoint from being a short decimal, it becomes that decimal, so
    that the 0.15 that a user reads or types is the very threshold between 0.1 and 0.2.
    """
    for index in range(len(thresholds)):
        low, high = below[index], above[index]
        middle, size = low / 2 + high / 2, max(abs(low), abs(high))
        places = 10 - ((np.float64(size).view(np.int64) >> 52) - 1023) * 77 // 256
        if 0 <= places < len(_POWERS_OF_TEN):
            short = np.rint(middle * _POWERS_OF_TEN[places]) / _POWERS_OF_TEN[places]
            if abs(short - middle) <= size * 2.0**-52 and low < short < high:
                middle = short
        thresholds[index] = middle if low <= middle < high else low


@kernel
def _weigh_classes(
    labels: Array, rows: Array, weights: Floats, stops: Array, totals: Floats
) -> None:
    start = 0
    for leaf in range(len(stops)):
        for place in range(start, stops[leaf]):
            for output in range(labels.shape[1]):
                totals[leaf, labels[rows[place], output]] += weights[place]
        start = stops[leaf]


def assemble(job: Job) -> tuple[list[Tree], Floats]:
    """The job's trees, and the gain of each of their nodes."""
    problem = job.problem
    records, answers, levels = _in_preorder(job.grown)
    columns, flags, starts = records["column"], records["flags"], records["start"]
    is_split = columns >= 0
    leaves = np.flatnonzero(~is_split)
    thresholds = _thresholds(job, records, is_split)
    first_nodes = np.append(np.flatnonzero(records["depth"] == 0), len(records))
    first_leaves = np.searchsorted(leaves, first_nodes)

    first_levels = np.zeros_like(first_nodes)
    if len(levels):
        listed = np.flatnonzero(flags & BY_LEVELS)
        levels, offsets = gather_lists(levels, thresholds[listed].astype(np.intp))
        first_levels = np.append(offsets, len(levels))[np.searchsorted(listed, first_nodes)]
        thresholds[listed] = (
            offsets - first_levels[np.searchsorted(first_nodes, listed, "right") - 1]
        )
    nodes = pack_nodes(is_split, columns, flags, thresholds)

    bounds = np.append(starts[leaves], len(job.rows)).astype(np.intp)
    leaf_rows = narrowed(bounds[1:] - bounds[:-1])
    fitted: Floats | None = answers * problem.target_scale
    if problem.class_counts:
        leaf_weights = np.zeros((len(leaves), sum(problem.class_counts)))
        _weigh_classes(problem.criterion_targets, job.rows, job.weights, bounds[1:], leaf_weights)
        constrained = answers.size and problem.class_counts == (2,)
        fitted = np.hstack([1 - answers, answers]) if constrained else None
    else:
        leaf_weights = records["weight"][leaves, None]
    leaf_weights = narrowed(
        leaf_weights if job.weight_scale == 1 else leaf_weights * job.weight_scale
    )
    impurity = problem.true_impurity(records["impurity"].copy())

    edges = np.array([first_nodes, first_leaves, first_levels]).T.tolist()
    trees = [
        Tree(
            nodes[node:next_node],
            levels[level:next_level],
            impurity[node:next_node],
            leaf_rows[leaf:next_leaf],
            leaf_weights[leaf:next_leaf],
            None if fitted is None else fitted[node:next_node],
            problem.class_counts,
            len(problem.ranked.columns),
        )
        for (node, leaf, level), (next_node, next_leaf, next_level) in pairwise(edges)
    ]
    return trees, records["gain"]


def _in_preorder(pieces: list[Output]) -> Output:
    if len(pieces) == 1 and (np.diff(pieces[0].nodes["start"].astype(np.intp)) >= 0).all():
        return pieces[0]
    offset = 0
    for nodes, _, levels in pieces:
        if len(levels):
            nodes["threshold"] += offset * (nodes["flags"] & BY_LEVELS > 0)
            offset += len(levels)
    # As bytes, since NumPy copies records field by field.
    records = np.concatenate([piece.nodes.view(np.uint8) for piece in pieces]).view(GROWN)
    order = np.argsort(records["start"].astype(np.int64) << 32 | records["depth"], kind="stable")
    answers = np.concatenate([piece.answers for piece in pieces]).take(order, axis=0)
    return Output(records.take(order), answers, np.concatenate([piece.levels for piece in pieces]))


def _thresholds(job: Job, records: Array, is_split: Array) -> Floats:
    thresholds: Floats = records["threshold"].copy()
    cuts = np.flatnonzero(is_split & np.isnan(thresholds))
    thresholds[cuts] = np.inf  # stays where only the missing values go right
    cuts = cuts[records["row_above"][cuts] != NO_ROW]
    rows = np.concatenate([records["row_below"][cuts], records["row_above"][cuts]])
    columns = records["column"][cuts]
    values = job.problem.ranked.table.values_at(rows, np.concatenate([columns, columns]))
    midpoints = np.empty(len(cuts))
    fill_midpoints(values[: len(cuts)], values[len(cuts) :], midpoints)
    thresholds[cuts] = midpoints
    return thresholds
