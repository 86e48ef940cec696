"""The score to expect on new rows, from answers for rows that were held out."""

from collections.abc import Sequence

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.problem import safe_scale
from plaintree.model.findings import Score
from plaintree.model.tree import Tree

_Z = 1.959963984540054


def score_answers(
    answers: Floats,
    targets: Array,
    class_counts: Sequence[int],
    method: str,
    weights: Floats | None = None,
    repeats: float = 1.0,
) -> Score | None:
    """Accuracy or R², with its 95% interval, of rows that each stand here `repeats` times.

    None for fewer than two rows.
    """
    if len(targets) < 2:
        return None
    weights = np.ones(len(targets)) if weights is None else weights / weights.max()
    total = weights.sum()
    if class_counts:
        value = weights[(likeliest(answers, class_counts) == targets).all(axis=1)].sum() / total
        commonest = [np.bincount(labels, weights).argmax() for labels in targets.T]
        baseline = weights[(targets == commonest).all(axis=1)].sum() / total
        pull = _Z**2 * repeats * np.square(weights / total).sum()  # Wilson's interval
        middle = (value + pull / 2) / (1 + pull)
        reach = np.sqrt(max(value * (1 - value), 0) * pull + pull**2 / 4) / (1 + pull)
        figures = value, np.clip(middle - reach, 0, value), np.clip(middle + reach, value, 1)
    else:
        scale, shares, baseline = safe_scale(np.abs(targets).max()), weights[:, None] / total, 0
        errors = np.square(answers / scale - targets / scale)
        deviations = targets / scale - targets[0] / scale
        spreads = np.square(deviations - (shares * deviations).sum(axis=0))
        variances = np.where(spreads.any(axis=0), (shares * spreads).sum(axis=0), np.inf)
        ratios = (shares * errors).sum(axis=0) / variances
        influences = (shares * (errors - ratios * spreads) / variances).mean(axis=1)  # delta method
        value, reach = 1 - ratios.mean(), _Z * np.sqrt(repeats * np.square(influences).sum())
        figures = value, value - reach, min(1, value + reach)
    value, low, high = map(float, figures)
    return Score("accuracy" if class_counts else "R²", value, low, high, float(baseline), method)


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


def likeliest(shares: Floats, class_counts: Sequence[int]) -> Array:
    """The class index of each output, as (rows, outputs)."""
    parts = np.split(shares, np.cumsum(class_counts)[:-1], axis=1)
    return np.stack([part.argmax(axis=1) for part in parts], axis=1)
