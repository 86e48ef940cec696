"""Compare given rows with what a model remembers of its training rows.

A difference is drift only if it is both large enough to matter and too large for sampling noise.
The leaves' counts also show whether the rows overlap the training rows.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtrc, chdtrc, ndtri, pdtr, pdtrc, xlogy

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import Predictor, predictor_of
from plaintree.inspect.evaluation import ClassResults, leads_with_auc
from plaintree.learn.labelled import Labelled, problem_of
from plaintree.model.conditions import Condition
from plaintree.model.model import Model
from plaintree.model.scores import LATER_ROWS, Z_95, auc_score
from plaintree.model.tree import Tree
from plaintree.table.table import Table

PSI_LIMIT = 0.1  # the customary line between a stable population and one that has moved
_FALSE_ALARMS = 0.001  # the chance of one, for each kind of test over all its columns or splits
_LEAST_SHARE, _LEAST_FALL = 0.01, 0.02  # of the rows that have an odd value, and of the score
_FAR = 30  # times the training range; one value that far outside it is drift
_MOST_TREES = 20
# A split on few rows, or on few for each level, fits its own rows too well to be a reference.
_LEAST_NODE_SHARE, _ROWS_PER_LEVEL = 0.02, 20
_TREES_CHECKED = 10  # for overlap
_COINCIDENCE = 1e-3  # the largest p-value that counts as a sign of overlap

Overlap = Literal["same", "some", "all and more", "no sign"]


class DriftTest(NamedTuple):
    """One figure of the new rows: a share of them, the stability index or the score."""

    kind: str  # "missing", "unseen", "range", "branch", "leaves", or the name of a metric
    is_drift: bool
    now: float
    before: float = 0.0
    column: int | None = None
    branch: Condition | None = None  # the shares are of the rows that reach its split


def odd_values(model: Model, table: Table) -> Iterator[DriftTest]:
    """Values of a kind that training never had, in the columns that the model splits on."""
    read, newness = table.column_reader(), table.n_rows / (table.n_rows + _training_rows(model))
    for index, column in model.used_columns.items():
        cells, alarm = read(index).astype(float), _FALSE_ALARMS / len(model.used_columns)
        kind = "unseen" if column.is_categorical else "range"
        low, high = (0, len(column.levels) - 1) if kind == "unseen" else (column.low, column.high)
        beyond = np.fmax(low - cells, cells - high)
        is_far = (beyond > _FAR * (high - low)).any()
        # The last item is the most training rows that could be as odd among the other ones.
        kinds = [(kind, (beyond > 0).sum(), len(column.levels) or 1)]
        kinds.append(("missing", np.isnan(cells).sum() * (not column.has_missing), 0))
        for kind, rows, alike in kinds:
            if share := rows / table.n_rows:
                is_clear = bdtrc(rows - 1, rows + alike, newness) < alarm
                is_drift = (is_far and kind == "range") or (is_clear and share >= _LEAST_SHARE)
                is_due = kind == "range" and not is_far and index in _time_columns(model)
                yield DriftTest(kind, is_drift and not is_due, share, column=index)


def spread(model: Model, table: Table) -> Iterator[DriftTest]:
    """The splits that divide the rows differently, clearest first; then the stability index.

    The index is summed over the branches by the chain rule, which leaves small nodes pooled. Noise
    is judged by G-tests. A forest's figures are means over some of its trees.
    """
    if model.is_forest and model.is_weighted:  # its trees' rows were sampled by weight
        return
    trees = [tree.scratch_copy() for tree in model.trees[:_MOST_TREES]]
    totals, shifts = np.zeros(3), {}
    for tree, leaves in zip(trees, Predictor(trees).apply(table).T, strict=True):
        nodes, new, old = _branch_counts(model, tree, leaves)
        n_new, n_old = new.sum(axis=1, keepdims=True), old.sum(axis=1, keepdims=True)
        now, before, pooled = new / n_new.clip(1), old / n_old, (new + old) / (n_new + n_old)
        ratios = np.log((new / before + 1) / (n_new + 1))  # one pseudo-row keeps them finite
        g = 2 * (xlogy(new, now / pooled) + xlogy(old, before / pooled)).sum(axis=1).clip(0)
        psi = ((new / table.n_rows - old / tree.n_node_samples[0]) * ratios).sum()
        totals += np.array([psi, g.sum(), len(nodes)]) / len(trees)
        is_clear, end = chdtrc(1, g) * len(nodes) * len(trees) < _FALSE_ALARMS, 0
        for at in np.flatnonzero(is_clear & (((now - before) * ratios).sum(axis=1) > PSI_LIMIT)):
            if (node := nodes[at]) >= end:  # below a shift, other columns only seem to move too
                side, end = ratios[at].argmax(), node + tree.subtree_sizes[node]
                shares, branch = (now[at, side], before[at, side]), tree.split(node)[side]
                shifts[DriftTest("branch", True, *shares, branch.column, branch)] = g[at]
    yield from sorted(shifts, key=lambda shift: -shifts[shift])
    psi, g, freedom = totals
    noise = freedom * (1 / table.n_rows + 1 / _training_rows(model))
    is_drift = psi - noise > PSI_LIMIT and chdtrc(max(freedom, 1), g) < _FALSE_ALARMS
    yield DriftTest("leaves", bool(is_drift), max(float(psi), 0.0))


def _branch_counts(model: Model, tree: Tree, leaves: Array) -> tuple[Array, Floats, Array]:
    """The splits to compare, and the (splits, 2) new and training rows in their branches."""
    old, levels = tree.n_node_samples, np.array([len(c.levels) or 1 for c in model.schema.columns])
    least = np.maximum(_ROWS_PER_LEVEL * levels[tree.feature.clip(0)], _LEAST_NODE_SHARE * old[0])
    is_on_time = np.isin(tree.feature, _time_columns(model))
    nodes = np.flatnonzero(~tree.is_leaf & (old >= least) & ~is_on_time)
    new = tree.sum_over_leaves(np.bincount(leaves, minlength=tree.node_count)[tree.is_leaf, None])
    children = np.c_[nodes + 1, tree.children_right[nodes]]
    return nodes, new[children, 0], old[children]


def score_change(model: Model, table: Table, targets: Array) -> Iterator[DriftTest]:
    """The score on these rows against the expected one, if the two can be compared.

    It is the AUC for a rare event or under costs, where accuracy says little.
    """
    ranking, old = model.findings.ranking, model.findings.score
    new = model.task.score(values := predictor_of(model).predict(table), targets, "")
    if ranking and leads_with_auc(model):
        old, result = ranking.auc, ClassResults(model, 0, targets[:, 0], values)
        n_others, n_events = np.bincount(result.outcomes, minlength=2).tolist()
        new = None if result.auc is None else auc_score(result.auc, n_events, n_others, "")
    if old and new and old.metric == new.metric and not model.provenance.weighted:
        old_error, new_error = ((each.value - each.low) / Z_95 for each in (old, new))
        # A few rows may miss the largest errors, and so understate their own uncertainty.
        new_error = max(new_error, old_error * np.sqrt(_training_rows(model) / table.n_rows))
        allowed = _LEAST_FALL - ndtri(_FALSE_ALARMS) * np.hypot(old_error, new_error)
        yield DriftTest(old.metric, old.value - new.value > allowed, new.value, old.value)


def _time_columns(model: Model) -> list[int]:
    """The columns in which later rows must differ, if the model was tested on later rows."""
    score, trend = model.findings.score, model.findings.trend_column
    names = (score.column, trend) if score and score.holds_for == LATER_ROWS else ()
    return [index for index, column in enumerate(model.schema.columns) if column.name in names]


def _training_rows(model: Model) -> int:
    """For a forest, the distinct rows in one tree's sample, which errs toward fewer alarms."""
    return int(model.trees[0].leaf_rows.sum())


def overlap(model: Model, rows: Labelled, threads: int) -> Overlap:
    """Compare the rows that reach each leaf with its count from training.

    The training set matches every count, a subset exceeds none, and a superset reaches all.
    """
    if not rows.table.n_rows:
        return "no sign"
    if model.is_ensemble:
        return "same" if _fills_forest(model, rows, threads) else "no sign"
    # The rows are counted by leaf and, where the tree counted that, by class.
    tree, reached = model.tree, predictor_of(model).apply(rows.table, threads)[:, 0]
    trained = tree.leaf_rows[:, None].astype(np.float64)
    given: Array = np.bincount(reached, minlength=tree.node_count)[tree.is_leaf, None]
    if len(tree.class_counts) == 1 and (tree.leaf_weights.sum(axis=1) == tree.leaf_rows).all():
        trained = tree.leaf_weights.astype(np.float64)
        given = model.task.leaf_totals(tree, reached, rows.targets, None)[2]
    if (given == trained).all():
        return "same"
    expected = (trained + 0.5 / trained.shape[1]) * given.sum() / trained.sum()
    if (given <= trained).all() and pdtr(trained, expected).prod() < _COINCIDENCE:
        return "some"
    held = trained > 0
    if (given >= trained).all() and pdtrc(trained[held] - 1, expected[held]).prod() < _COINCIDENCE:
        return "all and more"
    return "no sign"


def _fills_forest(model: Model, rows: Labelled, threads: int) -> bool:
    """Each tree saw a sample, so leaves may get more rows. The columns' ranges must match."""
    trees = model.trees[:_TREES_CHECKED]
    for tree, leaves in zip(trees, Predictor(trees).apply(rows.table, threads).T, strict=True):
        if (np.bincount(leaves, minlength=tree.node_count)[tree.is_leaf] < tree.leaf_rows).any():
            return False
    found = problem_of(model, rows, model.criterion, threads).ranked.columns
    return all(
        np.allclose((ours.low, ours.high), (theirs.low, theirs.high), 1e-6, 0, equal_nan=True)
        for ours, theirs in zip(model.schema.columns, found, strict=True)
        if not (ours.is_categorical or np.isnan(ours.low) or ours.unused)
    )
