"""The losses that a sum of trees minimises. Each owns its link.

scores   (width, rows): the base value plus the leaf values, before the inverse link
targets  (width, rows), from `encode`
"""

from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats, safe_scale
from plaintree.model.output import Link, inverse_link

_LARGEST_LOG = 50.0  # keeps the loss of a step that overshoots finite, in float32 too


class Encoded(NamedTuple):
    """Targets in the shape of the scores. A model's score is `centre + scale * score`."""

    targets: Floats
    centre: float = 0.0
    scale: float = 1.0


class Loss:
    """Half the squared error. A subclass gives another negative log-likelihood."""

    link: Link = "identity"
    penalty = 8.0  # the ridge penalty that a sum is grown with

    def encode(self, targets: Array, n_classes: int) -> Encoded:
        """Encode the task's targets. Numbers are standardised."""
        scaled = targets[:, 0] / (unit := safe_scale(np.abs(targets).max()))
        centre, spread = float(np.median(scaled)), float(scaled.std()) or 1.0
        return Encoded((scaled[None] - centre) / spread, centre * unit, spread * unit)

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        return np.asarray(np.square(scores - targets)[0] / 2)

    def derivatives(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        """The gradient, and the diagonal of the Hessian."""
        return scores - targets, np.ones_like(scores)

    def as_values(self, scores: Floats) -> Floats:
        """Scores as a model stores them: (rows, classes), or (rows, 1) for a number."""
        return scores.T


class PoissonLoss(Loss):
    """The Poisson deviance of a rate, whose score is its logarithm."""

    link: Link = "log"

    def encode(self, targets: Array, n_classes: int) -> Encoded:
        """As events in the mean exposure, but at most 1 on average: large counts are noisier."""
        rates, exposures = targets.T[:2]
        unit = max(1, rates @ exposures / len(rates)) / exposures.mean()
        return Encoded(rates[None] / unit, float(np.log(unit)))

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        return np.asarray(half_deviance(targets, np.exp(scores.clip(max=_LARGEST_LOG)))[0])

    def derivatives(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        return np.exp(scores) - targets, np.exp(scores)


def half_deviance(rates: Floats, predictions: Floats) -> Floats:
    """The Poisson loss for each unit of exposure. It is finite even for a prediction of 0."""
    ratios = np.where(rates > 0, rates / predictions.clip(1e-12 * rates.max() or 1), 1)
    return np.asarray(rates * np.log(ratios) - rates + predictions)


class MultinomialLoss(Loss):
    """The log loss of a score for each class."""

    link: Link = "softmax"
    penalty = 2.0

    def encode(self, targets: Array, n_classes: int) -> Encoded:
        return Encoded(np.equal.outer(np.arange(n_classes), targets[:, 0]).astype(np.float64))

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        shifted = scores - scores.max(axis=0)
        return np.asarray(np.log(np.exp(shifted).sum(axis=0)) - (shifted * targets).sum(axis=0))

    def derivatives(self, scores: Floats, targets: Floats) -> tuple[Floats, Floats]:
        probabilities = inverse_link(self.link, scores.T).T
        return probabilities - targets, probabilities * (1 - probabilities)


class BinomialLoss(MultinomialLoss):
    """The log loss of two classes, whose one score is the log-odds of the second."""

    link: Link = "logit"

    def encode(self, targets: Array, n_classes: int) -> Encoded:
        return Encoded(targets.T.astype(np.float64))

    def by_row(self, scores: Floats, targets: Floats) -> Floats:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return np.asarray((softplus - scores * targets)[0])

    def as_values(self, scores: Floats) -> Floats:
        return np.column_stack([-scores[0], scores[0]])
