"""A model's errors on rows with known targets, beside those of a constant prediction.

The baseline is these very rows' most common class or mean, so it never favours the model.
"""

from functools import cached_property

import numpy as np
import polars as pl

from plaintree.arrays import Array, Floats, equal_cuts
from plaintree.engine.predictor import predictor_of
from plaintree.errors import DataError
from plaintree.inspect.nodes import class_of_interest
from plaintree.model.model import Model
from plaintree.model.output import Matrix
from plaintree.model.scores import Z_95, auc_of, gains_curve
from plaintree.table.table import Table

_MOST_GROUPS, _FEWEST_IN_A_GROUP = 10, 10  # so that no figure is a single row's


class TargetResults:
    """Each row's estimate and outcome.

    They are the predicted and the true number, or the probability of the class of interest and
    whether the row has that class. Rates count by their `exposures`.
    """

    def __init__(self, estimates: Floats, outcomes: Array, exposures: Floats | None = None) -> None:
        self.estimates, self.outcomes = estimates, outcomes
        self.weights = np.ones(len(outcomes)) if exposures is None else exposures
        self.mean = float(np.average(outcomes, weights=exposures))

    def totals(self, groups: Array, length: int = 0) -> list[Array]:
        """Each group's weight, and the weighted sums of its estimates and of its outcomes."""
        parts = 1.0, self.estimates, self.outcomes
        return [np.bincount(groups, self.weights * each, length) * 1.0 for each in parts]

    @cached_property
    def bands(self) -> Array:
        """Each row's group, of up to ten with similar estimates."""
        cuts = equal_cuts(self.estimates, _MOST_GROUPS, _FEWEST_IN_A_GROUP)
        return np.asarray(cuts.searchsorted(self.estimates))

    def captured(self, shares: Floats) -> Floats:
        """The share of all outcomes in each top share of the rows. Tied rows count pro rata."""
        return gains_curve(*_by_rank(self.estimates, self.outcomes, self.weights), shares)

    @cached_property
    def gains(self) -> pl.DataFrame | None:
        """None if the outcomes have no total to take shares of."""
        if self.outcomes.min() < 0 or not self.mean:
            return None
        captured = self.captured(top := np.arange(1, 11) / 10)
        return pl.DataFrame({"top": top, "captured": captured, "lift": captured / top})

    @cached_property
    def calibration(self) -> pl.DataFrame:
        """The mean estimate and outcome in groups of rows with similar estimates."""
        rows, (weights, *sums) = np.bincount(self.bands), self.totals(self.bands)
        predicted, actual = sums / np.where(weights, weights, np.nan)
        return pl.DataFrame({"rows": rows, "predicted": predicted, "actual": actual})


class ClassResults(TargetResults):
    """In the counts by class, the last entry stands for all classes that the model never saw."""

    def __init__(self, model: Model, output: int, truth: Array, values: Floats) -> None:
        probabilities = np.c_[model.output.by_target(values)[output], np.zeros(len(truth))]
        truth, said = truth.astype(np.intp), model.output.decide(values)[:, output]
        self._truth, self._said, positive = truth, said, class_of_interest(model, output)
        super().__init__(probabilities[:, positive], truth == positive)
        self.actual, self.predicted, self.right = (
            np.bincount(each, minlength=probabilities.shape[1])
            for each in (truth, said, said[truth == said])
        )
        self.seen = np.flatnonzero(self.actual + self.predicted)
        self.accuracy = float(np.mean(truth == said))
        own = probabilities[np.arange(len(truth)), truth]
        self.log_loss = float(-np.log(np.maximum(own, np.finfo(float).eps)).mean())
        ranked = np.flatnonzero(self.actual[:-1]) if model.positive is None else [positive]
        mixed = [index for index in ranked if 0 < self.actual[index] < len(truth)]
        areas = [_auc(probabilities[:, index], truth == index) for index in mixed]
        self.auc = float(np.mean(areas)) if areas else None
        costs = model.output.costs
        self.priced = cost_per_row(costs, self.confusion_matrix) if costs else None
        self.cost = self.priced[0] if self.priced else 1 - self.accuracy

    @property
    def confusion_matrix(self) -> Array:
        """Counts by (actual, predicted) class. A last row holds classes never seen, if any."""
        n_rows = len(self.actual) - (not self.actual[-1])
        return np.array([self.row(actual)[:-1] for actual in range(n_rows)])

    def row(self, actual: int) -> Array:
        """One row of the confusion matrix. With thousands of classes, the whole is too large."""
        return np.bincount(self._said[self._truth == actual], minlength=len(self.actual))

    def mistakes(self) -> Array:
        """Rows of (actual class, predicted class, count), the most common first."""
        pairs = self._truth * len(self.actual) + self._said
        pairs, counts = np.unique(pairs[self._truth != self._said], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return np.column_stack([*np.divmod(pairs, len(self.actual)), counts])[order]


class NumberResults(TargetResults):
    """`r2` is None if the target is constant. The typical error is `rmse`, as in the summary."""

    def __init__(self, model: Model, output: int, truth: Floats, values: Floats) -> None:
        super().__init__(values[:, output], truth)
        self._residuals = truth - self.estimates
        self.errors, self.baseline = _sizes(self._residuals), _sizes(self.mean - truth)
        self.rmse, self.mae = self.errors[:2]
        self.typical_error = self.rmse
        self.r2 = 1 - (self.rmse / self.baseline[0]) ** 2 if np.ptp(truth) else None

    def residual_histogram(self) -> tuple[Array, Floats]:
        """Counts and bin edges, centred on 0. The outer bins also hold the 1% beyond them."""
        low, high = np.quantile(self._residuals, [0.01, 0.99], method="nearest")
        reach = max(-low, high) or np.abs(self._residuals).max() or 1
        n_bins = int(np.clip(len(self._residuals) ** 0.5, 5, 41)) | 1
        return np.histogram(np.clip(self._residuals, -reach, reach), n_bins, (-reach, reach))

    def residuals_by_prediction(self) -> Floats:
        """For groups of rows: the mean estimate, and the residuals' 10th, 50th and 90th centile."""
        cuts = equal_cuts(self.estimates, 2 * _MOST_GROUPS, _FEWEST_IN_A_GROUP)
        groups = cuts.searchsorted(self.estimates)
        masks = [groups == group for group in range(groups.max() + 1)]
        ranges = [np.quantile(self._residuals[mask], [0.1, 0.5, 0.9]) for mask in masks]
        return np.column_stack([[self.estimates[mask].mean() for mask in masks], ranges])


class RateResults(TargetResults):
    """`score` is D² or the concordance, which is also `d2` or `concordance`; None for one row."""

    def __init__(self, model: Model, targets: Floats, values: Floats) -> None:
        if not targets[:, 1].any():
            raise DataError("There are no rows with a known outcome to evaluate on.")
        super().__init__(values[:, 0], targets[:, 0], targets[:, 1])
        self.score = model.task.score(values, targets, "")
        self.events, self.predicted_events = targets[:, 1] @ np.c_[self.outcomes, self.estimates]
        if model.schema.outputs[0].event:
            self.concordance, self.gains = self.score and self.score.value, None
        else:
            self.d2 = self.score and self.score.value


def evaluate(model: Model, table: Table, targets: Array) -> list[TargetResults]:
    """A result for each target. In `targets`, a class that was never seen is one past the last."""
    if not table.n_rows:
        raise DataError("There are no rows with a target to evaluate on.")
    kind = ClassResults if model.task.has_classes else NumberResults
    values = predictor_of(model).predict(table)
    if model.task.is_rate:
        return [RateResults(model, targets, values)]
    return [kind(model, output, truth, values) for output, truth in enumerate(targets.T)]


def expected_cost(model: Model) -> tuple[float, float, int] | None:
    """The held-out cost per row, that of the best constant prediction, and that class's index.

    None if the model has no costs, or no held-out rows to measure them on.
    """
    costs, confusion = model.output.costs, model.findings.confusion
    return cost_per_row(costs, np.array(confusion)) if costs and confusion else None


def saves_cost(model: Model) -> bool:
    """Whether the held-out saving over the best constant prediction is too large for chance."""
    if not (found := expected_cost(model)):
        return False
    costs, shares = np.array(model.output.costs), np.array(model.findings.confusion)
    saving, by_cell = found[1] - found[0], costs[:, [found[2]]] - costs
    variance = np.average(np.square(by_cell - saving), weights=shares)
    return bool(saving > Z_95 * np.sqrt(variance / model.class_rows.sum()))


def cost_per_row(costs: Matrix, confusion: Array) -> tuple[float, float, int]:
    """As `expected_cost`, from any confusion matrix. Missing a class beyond `costs` costs 1."""
    prices = np.pad(costs, [(0, len(confusion) - len(costs)), (0, 0)], constant_values=1)
    shares = confusion / confusion.sum()
    constant = shares.sum(axis=1) @ prices
    return float((shares * prices).sum()), float(constant.min()), int(constant.argmin())


def leads_with_auc(model: Model) -> bool:
    """Accuracy says little if the class of interest is rare, or if errors have prices."""
    return model.findings.leads_with_ranking or not model.output.is_argmax


def _by_rank(estimates: Floats, outcomes: Array, weights: Floats) -> tuple[Array, Array]:
    """The sum of the outcomes and of the weights at each distinct estimate, lowest first."""
    ranks = np.unique(estimates, return_inverse=True)[1]
    return np.bincount(ranks, outcomes * weights), np.bincount(ranks, weights)


def _auc(probabilities: Floats, is_event: Array) -> float:
    events, rows = _by_rank(probabilities, is_event, np.ones(len(is_event)))
    return auc_of(events[None], (rows - events)[None])


def _sizes(errors: Floats) -> list[float]:
    """The absolute errors' root mean square, mean, median, ninth decile and maximum."""
    sizes = np.abs(errors)
    figures = np.sqrt(np.mean(sizes**2)), sizes.mean(), *np.quantile(sizes, [0.5, 0.9, 1])
    return list(map(float, figures))
