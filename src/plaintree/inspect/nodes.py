"""What each node of a tree predicts, and how precisely its training rows estimate that."""

from functools import cached_property
from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.model.model import Model
from plaintree.model.scores import wilson


class NodeStatistics:
    """Arrays over the nodes of a single tree, for one target.

    Attributes
    ----------
    predicted
        The model's decision: the index of a class, or a number.
    value
        The predicted number, or the probability of the predicted class.
    rated, rates
        Classes only: the class whose rate a view shows, and its share of the training rows. It is
        the class of interest (`positive`) if there is one, and else the node's predicted class.
    low, high
        The 95% interval of the predicted number, or of the rate. NaN where the rows give none.
    shares, probabilities
        Classes only, (nodes, classes): the training rows' weighted shares, and what the model
        predicts. They differ if `is_adjusted`, as after shrinkage.
    is_overruled
        Whether that adjustment changes a node's prediction, other than by breaking a tie.
    row_shares
        Classes only: `shares` with every row counted once. They differ if `is_weighted`. None for
        a weighted tree that has no such counts, as from a file of release 0.1.0.
    """

    def __init__(self, model: Model, output: int = 0) -> None:
        tree = self._tree = model.tree
        self._criterion, self._shrinkage = model.criterion, model.findings.shrinkage
        self.classes = model.schema.outputs[output].classes
        self.rows = tree.n_node_samples
        self.predicted: Array = model.output.decide(tree.node_values)[:, output]
        self.is_adjusted, self.is_weighted = False, model.is_weighted
        self.is_overruled = np.zeros(tree.node_count, bool)
        if self.classes is None:
            self.value: Floats = self.predicted
            margin = self._t_margins()
            self.low, self.high = self.value - margin, self.value + margin
            if model.criterion == "poisson":
                self.low = np.maximum(self.low, 0)
            return
        self.probabilities = model.output.by_target(tree.node_values)[output]
        weights = model.output.by_target(tree.class_weights)[output]
        self.shares = weights / weights.sum(axis=1, keepdims=True)
        self.row_shares = None if self.is_weighted else self.shares
        if model.leaf_class_rows is not None:
            counts = model.output.by_target(model.leaf_class_rows)[output]
            self.row_shares = tree.sum_over_leaves(counts) / self.rows[:, None]
        self.is_adjusted = not np.allclose(self.shares, self.probabilities)
        nodes, self.positive = np.arange(tree.node_count), model.positive
        by_shares = model.output.decide(tree.class_weights / tree.total_weights(tree.class_weights))
        is_top = np.isclose(self.shares[nodes, self.predicted], self.shares.max(axis=1))
        agrees = is_top if model.output.is_argmax else by_shares[:, output] == self.predicted
        self.is_overruled = ~agrees
        self.value = self.probabilities[nodes, self.predicted]
        self.rated = self.predicted if self.positive is None else np.full_like(nodes, self.positive)
        self.rates = self.shares[nodes, self.rated]
        self.low, self.high = wilson(self.rates, self.rows)

    def answer(self, node: int) -> Any:
        """What `predict` gives at this node, as a plain Python value."""
        decision = self.predicted.item(node)
        return decision if self.classes is None else self.classes.item(decision)

    @cached_property
    def means(self) -> Floats:
        """Regression only: the training rows' own mean, which is `value` before shrinkage."""
        value, weights = self.value, self._tree.weighted_n_node_samples
        shrinkage = self._shrinkage / self.rows[0] * weights[0] / weights
        means = value + shrinkage * (value - value[self._tree.parents.clip(0)])
        return np.where(np.abs(means) < 1e-12 * np.abs(value).max(), 0, means)  # but for rounding

    @cached_property
    def spreads(self) -> Floats:
        """Regression only: the rows' standard deviation, or their mean absolute error.

        It is 0 if there are several targets, since the impurity is then a mean over all of them.
        """
        impurity = self._tree.impurity * (self._tree.n_outputs == 1)
        if self._criterion == "absolute_error":
            return impurity
        # Half the Poisson deviance is about half the variance over the mean.
        return np.sqrt(2 * impurity * self.value if self._criterion == "poisson" else impurity)

    def _t_margins(self) -> Floats:
        """Half the width of each node's Student's t interval."""
        from scipy.special import stdtrit

        spreads = self.spreads
        if self._criterion == "absolute_error":  # the median's standard error, for normal errors
            spreads = np.pi / 2 * spreads
        known = (self.rows > 1) & (spreads > 0)
        freedoms, places = np.unique(self.rows[known] - 1, return_inverse=True)
        margins = np.full(len(spreads), np.nan)
        margins[known] = (stdtrit(freedoms, 0.975) / np.sqrt(freedoms))[places] * spreads[known]
        return margins


class EventStatistics(NodeStatistics):
    """Those of a rate or of survival.

    Attributes
    ----------
    events, exposures
        Weighted, if the rows were. `means` is their ratio, with an exact Poisson interval.
    medians, last_times, curves
        Survival only. `curves` is (nodes, times): Kaplan-Meier estimates at `times`.
    """

    def __init__(self, model: Model, output: int = 0) -> None:
        from scipy.special import gammaincinv

        super().__init__(model, output)
        counts, self.events, *survival = np.transpose(model.findings.node_summaries)
        self.exposures = self._tree.weighted_n_node_samples
        self.means = self.events / self.exposures
        mean_weights = np.divide(self.events, counts, out=np.ones(len(counts)), where=counts > 0)
        self.low = np.nan_to_num(gammaincinv(counts, 0.025)) * mean_weights / self.exposures
        self.high = gammaincinv(counts + 1, 0.975) * mean_weights / self.exposures
        if times := model.findings.baseline.times:
            self.medians, self.last_times, *chances = survival
            self.times, self.curves = np.array(times), np.transpose(chances)


def class_of_interest(model: Model, output: int = 0) -> int:
    """The model's positive class or, if it has none, the rarest class in training."""
    rarest = model.output.by_target(model.class_rows[None])[output].argmin()
    return int(rarest) if model.positive is None else model.positive
