"""Turn the grower's records into trees."""

from itertools import pairwise

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.grower import GROWN, Output
from plaintree.engine.job import Job
from plaintree.engine.parting import NO_ROW
from plaintree.jit import kernel
from plaintree.model.nodes import BY_LEVELS, FLAG_BITS, NODE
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


@kernel
def _unpack(
    records: Array,
    order: Array,
    nodes: Array,
    impurity: Floats,
    figures: Floats,
    leaves: Array,
    cuts: Array,
) -> int:
    """Copy out what the trees keep. List the leaves, and the cuts that still need a threshold."""
    n_leaves = n_cuts = 0
    for node in range(len(records) - 1, -1, -1):
        record, packed = records[order[node]], nodes[node]
        impurity[node], figures[0, node], figures[1, node] = (
            record.impurity,
            record.weight,
            record.gain,
        )
        if record.column < 0:
            packed.threshold, packed.question, packed.skip = -np.inf, 0, 0
            n_leaves += 1
            leaves[0, -n_leaves], leaves[1, -n_leaves] = node, record.place >> 32
            continue
        packed.question, packed.threshold = (
            record.column << FLAG_BITS | record.flags,
            record.threshold,
        )
        if np.isnan(record.threshold):
            packed.threshold = np.inf  # stays where only the missing values go right
            cuts[0, n_cuts], cuts[1, n_cuts] = node, record.column
            cuts[2, n_cuts], cuts[3, n_cuts] = record.row_below, record.row_above
            n_cuts += record.row_above != NO_ROW
        last = node + 1
        while nodes[last].skip:  # down the left child's right edge, which no other node walks
            last += nodes[last].skip
        packed.skip = last + 1 - node
    return n_cuts


def assemble(job: Job) -> tuple[list[Tree], Floats]:
    """The job's trees, and the gain of each of their nodes."""
    problem = job.problem
    records, answers, levels = _joined(job.finish())
    order = np.argsort(records["place"], kind="stable")
    n_leaves = (len(records) + len(job.roots)) // 2
    nodes, impurity = np.empty(len(records), NODE), np.empty(len(records))
    leaves_and_starts, cuts = np.empty((2, n_leaves), np.uint32), np.empty((4, n_leaves), np.uint32)
    weights, gains = figures = np.empty((2, len(records)))
    cuts = cuts[:, : _unpack(records, order, nodes, impurity, figures, leaves_and_starts, cuts)]
    del records
    below, above = (problem.ranked.table.values_at(rows, cuts[1]) for rows in cuts[2:])
    fill_midpoints(below, above, below)
    nodes["threshold"][cuts[0]] = below

    leaves, starts = leaves_and_starts
    first_leaves = np.append(np.searchsorted(starts, job.roots["start"]), n_leaves)
    first_nodes = 2 * first_leaves - np.arange(len(first_leaves))
    first_levels = np.zeros_like(first_nodes)
    if len(levels):
        listed = np.flatnonzero(nodes["question"] & BY_LEVELS)
        levels, offsets = gather_lists(levels, nodes["threshold"][listed].astype(np.intp))
        first_levels = np.append(offsets, len(levels))[np.searchsorted(listed, first_nodes)]
        tree_of_list = np.searchsorted(first_nodes, listed, "right") - 1
        nodes["threshold"][listed] = offsets - first_levels[tree_of_list]

    bounds = np.append(starts, len(job.rows)).astype(np.intp, copy=False)
    leaf_rows = narrowed(bounds[1:] - bounds[:-1])
    answers = answers.take(order, axis=0) if answers.size else answers
    fitted: Floats | None = answers if problem.target_scale == 1 else answers * problem.target_scale
    if problem.class_counts:
        leaf_weights = np.zeros((len(leaves), sum(problem.class_counts)))
        _weigh_classes(problem.criterion_targets, job.rows, job.weights, bounds[1:], leaf_weights)
        constrained = answers.size and problem.class_counts == (2,)
        fitted = np.hstack([1 - answers, answers]) if constrained else None
    else:
        leaf_weights = weights[leaves, None]
    leaf_weights = narrowed(
        leaf_weights if job.weight_scale == 1 else leaf_weights * job.weight_scale
    )
    impurity = problem.true_impurity(impurity)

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
    return trees, gains


def _joined(pieces: list[Output]) -> Output:
    if len(pieces) == 1:
        return pieces[0]
    offset = 0
    for nodes, _, levels in pieces:
        if len(levels):
            nodes["threshold"] += offset * (nodes["flags"] & BY_LEVELS > 0)
            offset += len(levels)
    # As bytes, since NumPy copies records field by field.
    records = np.concatenate([piece.nodes.view(np.uint8) for piece in pieces]).view(GROWN)
    answers = np.concatenate([piece.answers for piece in pieces])
    return Output(records, answers, np.concatenate([piece.levels for piece in pieces]))
