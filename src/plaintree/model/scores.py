"""The score and the ranking to expect on new rows, with their 95% confidence intervals."""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats

Z_95 = 1.959963984540054  # 95% of a normal distribution lies within this many deviations

# The questions that a score can answer.
SIMILAR_ROWS, LATER_ROWS, NEW_GROUPS = "similar rows", "later rows", "new groups"

_BIN_WIDTH, _LARGEST_LOGIT = 0.05, 12.0  # in log-odds; a probability of one half is a bin's edge
N_BINS = round(2 * _LARGEST_LOGIT / _BIN_WIDTH)


class Score(NamedTuple):
    """How well the model should do on new rows."""

    metric: str  # "accuracy", "R²", or the name of the user's scorer
    value: float
    low: float  # the 95% interval
    high: float
    baseline: float  # the score of always predicting the same
    method: str  # for people to read: "5-fold cross-validation", "out of bag"
    holds_for: str = SIMILAR_ROWS  # or "later rows", or "new groups"
    column: str = ""  # the one that gave the time or the groups, if it has a name

    @property
    def scope(self) -> str:
        """The rows that the score holds for, in words: "later rows", "new values of patient"."""
        is_named = self.holds_for == NEW_GROUPS and self.column
        return f"new values of {self.column}" if is_named else self.holds_for

    def moved_to(self, value: float, margin: float = 0.0) -> "Score":
        """Another value, with an interval as wide as before, and at least `margin` either way."""
        low = value - max(self.value - self.low, margin)
        high = value + max(self.high - self.value, margin)
        if self.metric == "accuracy":
            low = max(low, 0.0)
        if value <= 1:  # the usual metrics cannot exceed 1
            high = min(high, 1.0)
        return self._replace(value=value, low=low, high=high)


def wilson(shares: Floats, rows: Array) -> tuple[Floats, Floats]:
    """The 95% Wilson interval of each share, seen in that many rows."""
    prior = Z_95**2 / rows
    centre = (shares + prior / 2) / (1 + prior)
    margin = np.sqrt(prior * shares * (1 - shares) + prior**2 / 4) / (1 + prior)
    return np.where(shares > 0, centre - margin, 0), np.where(shares < 1, centre + margin, 1)


def interval_of_share(share: float, n_rows: float) -> tuple[float, float]:
    """`wilson` for one share. The interval always contains it."""
    low, high = wilson(np.array(min(share, 1)), np.array(n_rows))
    return min(max(float(low), 0), share), min(max(float(high), share), 1)


def design_effect(influences: Floats, groups: Array | None, repeats: float) -> float:
    """How many times larger a mean's variance is because rows repeat, or err together in groups."""
    if groups is None or not influences.any():
        return repeats
    by_group = np.bincount(groups, influences)
    return max(repeats, np.square(by_group).sum() / np.square(influences).sum())


class Ranking(NamedTuple):
    """A histogram of the predicted probability of the class of interest, in rising order.

    The two tuples have an entry for each bin. They are empty in a copy that `prune` made.
    """

    positive: int  # the index of the class of interest
    auc: Score
    base_rate: float  # the share of the rows that are of that class
    events: tuple[float, ...] = ()  # the weight of the rows that were of that class
    others: tuple[float, ...] = ()

    def captured(self, share: float = 0.1) -> float | None:
        """The share of all events that lie in this share of the rows, highest probability first."""
        rows = np.add(self.events, self.others)
        return float(gains_curve(np.array(self.events), rows, share)) if self.events else None

    def of_other_class(self) -> "Ranking":
        """With two classes, the same ranking for the other one."""
        counts = self.others[::-1], self.events[::-1]
        return Ranking(1 - self.positive, self.auc, 1 - self.base_rate, *counts)


def gains_curve(events: Array, rows: Array, shares: Floats | float) -> Floats:
    """The share of all events in each top share of the rows, from counts in rising bins.

    The rows of one bin are tied, and count pro rata.
    """
    found, seen = (np.append(0, counts[::-1].cumsum()) for counts in (events, rows))
    return np.asarray(np.interp(shares, seen / seen[-1], found / found[-1]))


def probability_bins(probabilities: Floats) -> Array:
    """The bin of each probability. Bins are equally wide in log-odds, to suit rare events."""
    with np.errstate(divide="ignore"):
        logits = np.log(probabilities.clip(0, 1)) - np.log1p(-probabilities.clip(0, 1))
    bins: Floats = np.ceil(logits / _BIN_WIDTH) + N_BINS // 2 - 1
    return bins.clip(0, N_BINS - 1).astype(int)


def auc_of(events: Array, others: Array) -> float:
    """The area under the ROC curve, from (folds, bins) weights.

    Only rows of the same fold are compared, since each fold's model has a scale of its own.
    """
    pairs = events.sum(axis=1) @ others.sum(axis=1)
    return float((events * (others.cumsum(axis=1) - others / 2)).sum() / pairs) if pairs else 0.5


def auc_score(auc: float, n_events: float, n_others: float, method: str) -> Score:
    """An AUC with the 95% interval of Hanley and McNeil."""
    above, below = auc / (2 - auc) - auc**2, 2 * auc**2 / (1 + auc) - auc**2
    spread = auc * (1 - auc) + max(n_events - 1, 0) * above + max(n_others - 1, 0) * below
    margin = Z_95 * float(np.sqrt(max(spread, 0) / (n_events * n_others)))
    return Score("AUC", auc, max(auc - margin, 0.0), min(auc + margin, 1.0), 0.5, method)
