"""How a model turns its trees' leaf values into a prediction."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from plaintree.arrays import Array, Floats

Matrix: TypeAlias = tuple[tuple[float, ...], ...]
Link: TypeAlias = Literal["identity", "log", "logit", "softmax"]

MAX_COSTED_CLASSES = 100  # a cost matrix, and the query that applies it, grow with its square


def inverse_link(link: Link, scores: Floats) -> Floats:
    """The probabilities or amounts that (rows, classes or targets) scores stand for."""
    if link == "logit":  # each class's score is its own log-odds
        return np.asarray(1 / (1 + np.exp(-scores)))
    if link == "softmax":
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))
    return np.exp(scores) if link == "log" else scores


class Output(NamedTuple):
    """The one statement of this rule. The predictor, the views and the exports all read it."""

    class_counts: tuple[int, ...] = ()  # of each target; empty in regression
    combine: Literal["mean", "sum"] = "mean"
    positive: int | None = None  # the class of interest, if it was named or has a cutoff
    costs: Matrix | None = None  # [true class][predicted class]
    cutoff: float | None = None  # two classes only: as given, or as the costs imply
    base: tuple[float, ...] = ()  # of a sum: what the leaf values are added to
    link: Link = "identity"

    @property
    def is_argmax(self) -> bool:
        """Whether the prediction is the most probable class, with no costs or cutoff."""
        return self.costs is None and self.cutoff is None

    def divisor(self, n_trees: int) -> int:
        """What the sum of a row's leaf values is divided by."""
        return n_trees if self.combine == "mean" else 1

    def finish(self, combined: Floats) -> Floats:
        """Probabilities or amounts, from the leaf values' mean or sum: add the base, and unlink."""
        return inverse_link(self.link, combined + self.base) if self.base else combined

    def decide(self, values: Floats) -> Array:
        """The (rows, targets) predictions for combined values.

        For classes, that is an index: of the class of interest if its probability is at least the
        cutoff, or of the class with the lowest expected cost, or else of the most probable one.
        The first class wins a tie. Regression values are already the predictions.
        """
        if not self.class_counts:
            return values
        if self.cutoff is not None and (positive := self.positive) is not None:
            return np.where(values[:, [positive]] >= self.cutoff, positive, 1 - positive)
        if self.costs:  # summed class by class, as every export does, so that all round alike
            terms = (values[:, [true]] * row for true, row in enumerate(self.costs))
            values = -np.asarray(sum(terms))
        if len(self.class_counts) == 1:
            return np.asarray(values.argmax(axis=1, keepdims=True))
        return np.stack([part.argmax(axis=1) for part in self.by_target(values)], axis=1)

    def by_target(self, probabilities: Floats) -> list[Floats]:
        """Cut (rows, classes of every target in turn) into an array for each target."""
        return np.split(probabilities, np.cumsum(self.class_counts[:-1], dtype=int), axis=1)
