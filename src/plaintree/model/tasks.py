"""What differs between kinds of target: encoding, validation loss, metric and words.

Arguments have the same meaning in every method:

values   (rows, classes of every target in turn) probabilities, or (rows, targets) numbers
targets  (rows, targets) class indices or numbers
scale    what regression targets are divided by, so that their squares stay finite
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from plaintree.arrays import Array, Floats, safe_scale
from plaintree.model.criteria import criteria_for
from plaintree.model.losses import BinomialLoss, Loss, MultinomialLoss, PoissonLoss, half_deviance
from plaintree.model.output import Output
from plaintree.model.scores import Z_95, Score, design_effect, interval_of_share
from plaintree.model.survival import concordant_pairs
from plaintree.model.tree import Tree
from plaintree.table.schema import Schema, Target

Scale = Floats | float
_Figures = tuple[float, float, float, float]  # a value, its interval and the baseline
_Effect = Callable[[Floats], float]  # `design_effect`, from each row's influence on the score

RARE_SHARE = 0.2  # a class is rare if it has at most this share of the rows
_N_STRATA = 10  # quantiles of a numeric target


@dataclass(frozen=True)
class Task(ABC):
    """The class names a kind of target. An instance also knows the targets' classes."""

    name: ClassVar[str]
    metric: ClassVar[str]
    estimator_word: ClassVar[str]  # in the names of the estimator classes
    criteria: ClassVar[Sequence[str]]  # those that a tree takes, with the default first
    sum_criterion: ClassVar[str]  # the name of `loss`
    has_classes: ClassVar[bool] = False  # targets are class indices
    has_amounts: ClassVar[bool] = False  # targets are plain numbers, with quantiles and intervals
    is_rate: ClassVar[bool] = False  # targets come with an exposure
    weight_name: ClassVar[str] = "weight"

    class_counts: tuple[int, ...] = ()

    @classmethod
    def default_criterion(cls) -> str:
        return cls.criteria[0]

    @property
    def loss(self) -> Loss:
        """What a sum of trees minimises."""
        return Loss()

    def decide(self, values: Floats) -> Array:
        """The predictions under the default `Output`."""
        return Output(self.class_counts).decide(values)

    def score(
        self,
        values: Floats,
        targets: Array,
        method: str,
        weights: Floats | None = None,
        repeats: float = 1.0,
        groups: Array | None = None,
    ) -> Score | None:
        """The metric and its 95% interval, where each row was held out `repeats` times.

        Rows whose values are NaN are left out. None if fewer than two remain.
        """
        if not (known := ~np.isnan(values[:, 0])).all():
            return self.score(values[known], targets[known], method)
        if len(targets) < 2:
            return None
        weights = np.ones(len(targets)) if weights is None else weights / weights.max()
        effect = partial(design_effect, groups=groups, repeats=repeats)
        figures = self._figures(self.decide(values), targets, weights, effect)
        return Score(self.metric, *figures, method)

    @abstractmethod
    def _figures(
        self, predictions: Array, targets: Array, weights: Floats, effect: _Effect
    ) -> _Figures: ...

    @abstractmethod
    def decode(self, predictions: Array, outputs: Sequence[Target]) -> Array:
        """Predictions or targets as the user's own labels or numbers: (rows,) for one target."""

    @abstractmethod
    def errors(self, predictions: Array, targets: Array) -> Array:
        """For each row, 1 if it is misclassified, or its squared error."""

    @abstractmethod
    def strata(self, target: Array) -> Array:
        """A small whole number for each row, which stratified folds spread evenly."""

    def leaf_totals(
        self, tree: Tree, reached: Array, targets: Array, weights: Floats | None, scale: Scale = 1
    ) -> list[Floats]:
        """For each leaf, the weight of the rows that reach it, and then their `_sums`."""
        leaves = (np.cumsum(tree.is_leaf) - 1)[reached]
        weights = np.ones(len(leaves)) if weights is None else weights
        sums = self._sums(leaves, tree.n_leaves, self.centred(targets, tree, scale), weights)
        return [np.asarray(np.bincount(leaves, weights, tree.n_leaves), np.float64), *sums]

    @abstractmethod
    def _sums(self, leaves: Array, count: int, targets: Array, weights: Floats) -> list[Floats]:
        """For each of `count` leaves, the weighted sum of the squared targets, then of each target.

        A class is a one-hot vector.
        """

    @abstractmethod
    def one_leaf_optimism(self, tree: Tree) -> float:
        """How far the root's score on its own rows overstates its score on new ones.

        Stratified folds cannot show this, since they all share the table's mean or class shares.
        """

    @abstractmethod
    def forest_features(self, n_columns: int) -> int:
        """How many columns a random forest usually tries at each split (Breiman's defaults)."""

    def centred(self, values: Floats, tree: Tree, scale: Scale) -> Floats:
        """The values as the validation loss measures them."""
        return values

    def weights(self, targets: Array, given: Floats | None) -> Floats | None:
        """The weights that trees learn by, of rows with these weights of their own."""
        return given

    def misclassified(self, tree: Tree) -> Floats | float:
        """The share of the training weight that each node would misclassify as a leaf."""
        return 0.0


class Classification(Task):
    name, metric, has_classes = "classification", "accuracy", True
    estimator_word, criteria, sum_criterion = "Classifier", criteria_for(name), "log_loss"

    @property
    def loss(self) -> Loss:
        return BinomialLoss() if self.class_counts == (2,) else MultinomialLoss()

    def _figures(
        self, predictions: Array, targets: Array, weights: Floats, effect: _Effect
    ) -> _Figures:
        right, total = ~self.errors(predictions, targets), weights.sum()
        value = float(weights[right].sum() / total)
        commonest = [np.bincount(labels, weights).argmax() for labels in targets.T]
        baseline = float(weights[(targets == commonest).all(axis=1)].sum() / total)
        effective_rows = 1 / (effect(weights * (right - value)) * np.square(weights / total).sum())
        return value, *interval_of_share(value, effective_rows), baseline

    def decode(self, predictions: Array, outputs: Sequence[Target]) -> Array:
        if len(outputs) == 1 and (only := outputs[0].classes) is not None:
            return only[predictions.ravel()]
        classes = [output.classes for output in outputs if output.classes is not None]
        labels = [each.take(indices) for each, indices in zip(classes, predictions.T, strict=True)]
        alike = len({each.dtype.kind for each in classes}) == 1
        return np.stack(labels, axis=1, dtype=None if alike else object)

    def errors(self, predictions: Array, targets: Array) -> Array:
        return np.asarray((predictions != targets).any(axis=1))

    def strata(self, target: Array) -> Array:
        return target

    def _sums(self, leaves: Array, count: int, targets: Array, weights: Floats) -> list[Floats]:
        sums: list[Array] = [
            np.bincount(leaves * n_classes + labels, weights, count * n_classes).reshape(count, -1)
            for labels, n_classes in zip(targets.T, self.class_counts, strict=True)
        ]
        return [np.bincount(leaves, weights, count) * float(len(sums)), *sums]

    def one_leaf_optimism(self, tree: Tree) -> float:
        """The expected loss from picking the wrong one of the two commonest classes."""
        second, first = np.sort(np.append(0, tree.root_value[: self.class_counts[0]]))[-2:]
        gap = first - second
        spread = np.sqrt(max(first + second - gap**2, 0) / tree.n_node_samples[0])
        if not spread:
            return 0.0
        return float(spread * np.exp(-((gap / spread) ** 2) / 2) / np.sqrt(2 * np.pi))

    def forest_features(self, n_columns: int) -> int:
        return math.isqrt(n_columns)

    def misclassified(self, tree: Tree) -> Floats:
        weights, counts = tree.weighted_n_node_samples, self.class_counts
        largest = np.zeros((tree.node_count, len(counts)))
        for output, _, block in tree.class_weight_blocks():
            # `reduceat` is faster than `max` along short rows.
            in_block = np.maximum.reduceat(block, [0], axis=1)[:, 0]
            largest[:, output] = np.maximum(largest[:, output], in_block)
        return np.asarray((weights - largest.sum(axis=1) / len(counts)) / weights[0])


class Regression(Task):
    name, metric, has_amounts = "regression", "R²", True
    estimator_word, criteria, sum_criterion = "Regressor", criteria_for(name), "squared_error"

    def _figures(
        self, predictions: Array, targets: Array, weights: Floats, effect: _Effect
    ) -> _Figures:
        """The mean over the targets. One that is constant scores 1, and so does its baseline."""
        shares = weights[:, None] / weights.sum()
        errors, spreads = self._losses(predictions, targets, shares)
        varies = spreads.any(axis=0)
        variances = np.where(varies, (shares * spreads).sum(axis=0), np.inf)
        ratios = (shares * errors).sum(axis=0) / variances
        influences = (shares * (errors - ratios * spreads) / variances).mean(axis=1)  # delta method
        value = float(1 - ratios.mean())
        margin = float(Z_95 * np.sqrt(effect(influences) * np.square(influences).sum()))
        return value, value - margin, min(1.0, value + margin), float(1 - varies.mean())

    def _losses(
        self, predictions: Floats, targets: Floats, shares: Floats
    ) -> tuple[Floats, Floats]:
        """Each row's loss under the predictions, and under the best constant."""
        scale = safe_scale(np.abs(targets).max())
        deviations = targets / scale - targets[0] / scale
        spreads = np.square(deviations - (shares * deviations).sum(axis=0))
        return np.square(predictions / scale - targets / scale), spreads

    def decode(self, predictions: Array, outputs: Sequence[Target]) -> Array:
        return predictions if len(outputs) > 1 else predictions[:, 0]

    def errors(self, predictions: Array, targets: Array) -> Array:
        return np.asarray(np.square(predictions - targets).mean(axis=1))

    def strata(self, target: Array) -> Array:
        cuts = np.sort(target)[np.arange(1, _N_STRATA) * len(target) // _N_STRATA]
        return np.asarray(np.searchsorted(cuts, target))

    def _sums(self, leaves: Array, count: int, targets: Array, weights: Floats) -> list[Floats]:
        parts = self._terms(targets)
        return [np.asarray(np.bincount(leaves, weights * part, count)) for part in parts]

    def _terms(self, targets: Floats) -> tuple[Floats, ...]:
        """The part of each row's loss that no prediction changes, and then each target."""
        return np.square(targets).sum(axis=1), *targets.T

    def one_leaf_optimism(self, tree: Tree) -> float:
        return float(2 / tree.n_node_samples[0]) if tree.impurity[0] else 0.0

    def forest_features(self, n_columns: int) -> int:
        return -(-n_columns // 3)

    def centred(self, values: Floats, tree: Tree, scale: Scale) -> Floats:
        """Measured from the root's value, in units of `scale`."""
        return np.asarray(values / scale - tree.root_value / scale)


class Rate(Regression):
    """Events for each unit of exposure. `targets` are (rows, 3): rate, exposure and time.

    The metric is the share of the Poisson deviance that is explained.
    """

    metric, is_rate, has_amounts, weight_name = "D²", True, False, "time at risk"
    criteria, sum_criterion = ("poisson",), "poisson"

    @property
    def loss(self) -> Loss:
        return PoissonLoss()

    def weights(self, targets: Array, given: Floats | None) -> Floats:
        return np.asarray(targets[:, 1] * (1.0 if given is None else given))

    def _losses(
        self, predictions: Floats, targets: Floats, shares: Floats
    ) -> tuple[Floats, Floats]:
        rates, exposures = targets[:, :1], targets[:, 1:2]
        overall = np.average(rates, 0, shares * exposures)
        errors = exposures * half_deviance(rates, predictions)
        return errors, exposures * half_deviance(rates, overall)

    def _terms(self, targets: Floats) -> tuple[Floats, ...]:
        return targets[:, 0] * (np.log(targets[:, 0]) - 1), targets[:, 0]

    def centred(self, values: Floats, tree: Tree, scale: Scale) -> Floats:
        return values


class Survival(Rate):
    """A rate whose exposure is the cumulative hazard at each row's time: a relative risk."""

    metric = "concordance"

    def _figures(
        self, predictions: Array, targets: Array, weights: Floats, effect: _Effect
    ) -> _Figures:
        """Harrell's C, with the interval of the infinitesimal jackknife."""
        rates, exposures, times = targets.T
        weights = weights * (exposures > 0)
        net, pairs = concordant_pairs(times, rates > 0, weights, predictions[:, 0])
        total = pairs.sum() or 1
        influences = (net - net.sum() / total * pairs) / total
        value = float(1 + net.sum() / total) / 2
        margin = float(Z_95 * np.sqrt(effect(influences) * np.square(influences).sum()))
        return value, max(0.0, value - margin), min(1.0, value + margin), 0.5

    def one_leaf_optimism(self, tree: Tree) -> float:
        return 0.0


def task_of_targets(schema: Schema) -> Task:
    if schema.outputs[0].event:
        return Survival()
    return Rate() if schema.outputs[0].exposure else task_of(schema.class_counts)


def task_of(class_counts: tuple[int, ...]) -> Task:
    return Classification(class_counts) if class_counts else Regression()
