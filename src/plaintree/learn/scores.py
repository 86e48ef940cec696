"""The score to expect on new rows, from answers for rows that were held out."""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.problem import safe_scale
from plaintree.model.findings import Score
from plaintree.model.forest import likeliest
from plaintree.model.intervals import Z_95, wilson
from plaintree.model.tree import Tree


def score_answers(
    answers: Floats,
    targets: Array,
    class_counts: tuple[int, ...],
    method: str,
    weights: Floats | None = None,
    repeats: float = 1.0,
    groups: Array | None = None,
) -> Score | None:
    """Accuracy or R², with its 95% interval, of rows that each stand here `repeats` times.

    None for fewer than two rows.
    """
    if len(targets) < 2:
        return None
    weights = np.ones(len(targets)) if weights is None else weights / weights.max()
    total = weights.sum()
    if class_counts:
        right = (likeliest(answers, class_counts) == targets).all(axis=1)
        value = weights[right].sum() / total
        repeats = max(repeats, _as_repeats(weights * (right - value), groups))
        commonest = [np.bincount(labels, weights).argmax() for labels in targets.T]
        baseline = weights[(targets == commonest).all(axis=1)].sum() / total
        n_rows = 1 / (repeats * np.square(weights / total).sum())  # as many as would weigh alike
        low, high = wilson(np.array(min(value, 1)), n_rows)
        figures = value, np.clip(float(low), 0, value), np.clip(float(high), value, 1)
    else:
        scale, shares, baseline = safe_scale(np.abs(targets).max()), weights[:, None] / total, 0
        errors = np.square(answers / scale - targets / scale)
        deviations = targets / scale - targets[0] / scale
        spreads = np.square(deviations - (shares * deviations).sum(axis=0))
        variances = np.where(spreads.any(axis=0), (shares * spreads).sum(axis=0), np.inf)
        ratios = (shares * errors).sum(axis=0) / variances
        influences = (shares * (errors - ratios * spreads) / variances).mean(axis=1)  # delta method
        repeats = max(repeats, _as_repeats(influences, groups))
        value, reach = 1 - ratios.mean(), Z_95 * np.sqrt(repeats * np.square(influences).sum())
        figures = value, value - reach, np.minimum(1, value + reach)
    value, least, most = map(float, figures)
    return Score("accuracy" if class_counts else "R²", value, least, most, float(baseline), method)


def _as_repeats(influences: Floats, groups: Array | None) -> float:
    """Rows of a group that err together prove as little as one row that is repeated this often."""
    if groups is None or not influences.any():
        return 1.0
    return float(np.square(np.bincount(groups, influences)).sum() / np.square(influences).sum())


def luck_of_one_leaf(tree: Tree) -> float:
    """How far the root's score on its own rows overstates that on new ones.

    Stratified folds cannot show this, since they all share the table's mean or its class shares.
    """
    n_rows = tree.n_node_samples[0]
    if not tree.class_counts:
        return float(2 / n_rows) if tree.impurity[0] else 0.0
    second, first = np.sort(np.append(0, tree.answers[0, : tree.class_counts[0]]))[-2:]
    spread = np.sqrt(max(first + second - (first - second) ** 2, 0) / n_rows)  # of their gap
    if not spread:
        return 0.0
    return float(spread * np.exp(-(((first - second) / spread) ** 2) / 2) / np.sqrt(2 * np.pi))
