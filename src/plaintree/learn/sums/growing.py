"""Grow and prune a sum of trees, by forward selection and backward elimination of splits.

The sum is a generalised linear model of the splits' contrasts, so a ridge penalty shrinks each node
toward its parent.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from plaintree.arrays import Floats
from plaintree.engine.problem import GrowerParameters, Problem
from plaintree.engine.ranking import rank
from plaintree.learn.sums.nodes import SumNode, find_splits
from plaintree.learn.sums.ridge import Ridge
from plaintree.model.losses import Loss
from plaintree.table.table import Table

_OVERGROWTH = 1.5  # times the most splits, so that pruning has some to choose from
_SHORTLIST = 16  # candidate splits, whose gains are then worked out with all the values refitted
_BATCH_SHARE = 0.25  # of the splits, which are added or removed between two passes over the rows
_BATCH_GAIN = 0.5  # a batch ends when the gains fall to this share of its first
_LEAST_GAIN = 1e-9  # for each row
_DAMPING_IN_SEARCH, _DAMPING_IN_FIT = 0.02, 1e-4  # added to the Hessian, which can vanish
_SKETCH_WIDTH, _CELLS_WORTH_A_SKETCH = 4, 2**13  # of the gradient


class SumGrower:
    """A sum that is fitted to some rows. Passes over them are in the precision of `weights`.

    `coefficients` is (width, 1 + splits): for each of the loss's scores, the base and the splits.
    """

    def __init__(
        self, loss: Loss, table: Table, targets: Floats, weights: Floats, params: GrowerParameters
    ) -> None:
        self.loss, self.targets, self.weights, self.params = loss, targets, weights, params
        self.splits, self.coefficients = list[SumNode](), np.zeros((len(targets), 1))
        self._ranked, self._rng = rank(table, 1), np.random.default_rng(0)
        self.refit(loss.penalty, steps=5)

    def features(self, more: Sequence[SumNode] = ()) -> Floats:
        """(1 + splits, rows): ones, and then the contrasts."""
        contrasts = (node.contrast for node in [*self.splits, *more])
        return np.array([np.ones_like(self.weights), *contrasts])

    def grow(self, max_splits: int, pace: int) -> "SumGrower":
        """Grow past `max_splits`, and prune back to it. A higher `pace` adds larger batches."""
        limit = int(np.ceil(_OVERGROWTH * max_splits))
        while len(self.splits) < limit and self._add_splits(limit, pace):
            pass
        return self.prune(max_splits)

    def prune(self, max_splits: int) -> "SumGrower":
        """Of the splits into two leaves, undo the one that is missed least, and so on."""
        while len(splits := self.splits) > max_splits:
            costs = self._ridge.costs(self.coefficients, self.loss.penalty)[1:]
            costs *= [split.credit for split in splits]
            costs[[any(child.children for child in split.children) for split in splits]] = np.inf
            splits.pop(weakest := int(costs.argmin())).children = ()
            self._ridge: Ridge = self._ridge.take(np.delete(range(len(costs) + 1), weakest + 1))
            self.coefficients = self.solve(self.loss.penalty)
            if len(splits) <= (1 - _BATCH_SHARE) * self._n_refitted:
                self.refit(self.loss.penalty, steps=1)
        return self

    def prune_away(self, penalties: Floats, max_splits: int) -> Floats:
        """Remove every split. Returns (penalties, sizes, width, 1 + splits) coefficients."""
        path = np.zeros((len(penalties), max_splits + 1, *self.coefficients.shape))
        grown = self.splits.copy()
        for size in range(max_splits, -1, -1):
            kept = [0, *(1 + grown.index(node) for node in self.prune(size).splits)]
            path[:, size][..., kept] = [self.solve(penalty) for penalty in penalties]
        return path

    def refit(self, penalty: float, steps: int) -> None:
        """Take Newton steps toward the coefficients of the least penalised loss, while it falls."""
        features, self._n_refitted, loss = self.features(), len(self.splits), np.inf
        for _ in range(1 if self.loss.link == "identity" else steps):
            derivatives = self.loss.derivatives(_scores(self.coefficients, features), self.targets)
            self._ridge = self._approximate(features, *derivatives)
            if (1 - 1e-6) * loss < (loss := self._descend(features, penalty)):
                return

    def solve(self, penalty: float) -> Floats:
        """The best coefficients by the last approximation, within the monotonic constraints."""
        directions, rises = self.params.monotonic_cst, []
        for node in self.splits:
            if directions is not None and (direction := directions[node.split.column]):
                sides = ([n for n in side.preorder() if not n.children] for side in node.children)
                pairs = product(*map(self.features_at, sides))
                rises += [direction * (right - left) for left, right in pairs]
        return self._ridge.solve(penalty, np.array(rises))

    def features_at(self, nodes: list[SumNode]) -> Floats:
        """(nodes, 1 + splits): each node's value, as a multiple of each coefficient."""
        paths = ({each: left - each.share for each, left in node.path.items()} for node in nodes)
        return np.array([[0, *(path.get(each, 0) for each in self.splits)] for path in paths])

    def _add_splits(self, limit: int, pace: int) -> bool:
        """Split the best leaves of any trees, or start a new tree. False if no split helps."""
        scores, penalty = _scores(self.coefficients, self.features()), self.loss.penalty
        derivatives, before = self.loss.derivatives(scores, self.targets), len(self.splits)
        candidates = self._candidates(*derivatives)
        ridge = self._approximate(self.features(candidates), *derivatives)
        credits = [0] * (1 + before) + [node.credit for node in candidates]
        kept, least = list(range(1 + before)), _LEAST_GAIN * self.weights.sum()
        for _ in range(min(limit - before, 1 + int(pace * _BATCH_SHARE * before))):
            gains = ridge.gains(kept, penalty) * credits
            if gains[best := int(gains.argmax())] <= least:
                break
            kept.append(best)
            least = max(least, _BATCH_GAIN**pace * gains[best])
            self.splits.append(node := candidates[best - 1 - before])
            node.children = tuple(SumNode(node.path | {node: left}) for left in (True, False))
        self._ridge, self._n_refitted = ridge.take(kept), len(self.splits)
        self.coefficients = np.pad(self.coefficients, [(0, 0), (0, len(self.splits) - before)])
        self._descend(self.features(), penalty)
        return len(self.splits) > before

    def _candidates(self, gradient: Floats, hessian: Floats) -> list[SumNode]:
        """The most promising leaves, and perhaps a new root, each with its best split."""
        nodes = [child for split in self.splits for child in split.children if not child.children]
        nodes = [n for n in (SumNode(), *nodes) if len(n.path) < (self.params.max_depth or np.inf)]
        if len(gradient) > _SKETCH_WIDTH and gradient.size > _CELLS_WORTH_A_SKETCH:
            # A random projection of the classes keeps each split's gain on average.
            directions = self._rng.normal(size=(len(gradient), _SKETCH_WIDTH))
            gradient = np.linalg.qr(directions).Q.T @ gradient
        # Least squares on these targets and weights is a Newton step.
        curvature = hessian.sum(axis=0, dtype=float) + _DAMPING_IN_SEARCH
        residuals = Problem(self._ranked, "squared_error", (-gradient / curvature).T)
        nodes = find_splits(nodes, residuals, curvature * self.weights, self.params)[:_SHORTLIST]
        for node in nodes:
            node.route(self._ranked.table, self.weights)
        return nodes

    def _approximate(self, features: Floats, gradient: Floats, hessian: Floats) -> Ridge:
        """The moments come from the rounded Gram matrix, so that rounding cancels in a step."""
        weights = (hessian + _DAMPING_IN_FIT * (self.loss.link != "identity")) * self.weights
        roots = (features * each for each in np.sqrt(weights))
        gram, known = np.array([root @ root.T for root in roots], float), self.coefficients
        moments = (gram[..., : known.shape[1]] * known[:, None]).sum(axis=2)
        return Ridge(gram, moments - (self.weights * gradient) @ features.T)

    def _descend(self, features: Floats, penalty: float) -> float:
        """Take the Newton step, halved for as long as that lowers the penalised loss returned."""
        start, lowest = self.coefficients, np.inf
        step = self.solve(penalty) - start
        for share in 0.5 ** np.arange(12):
            tried = start + share * step
            loss = self.loss.by_row(_scores(tried, features), self.targets) @ self.weights
            if (loss := loss + penalty / 2 * np.square(tried[:, 1:]).sum()) >= lowest:
                break
            self.coefficients, lowest = tried, loss
        return lowest


def _scores(coefficients: Floats, features: Floats) -> Floats:
    return coefficients.astype(features.dtype) @ features
