"""The quadratic approximation of a loss in a linear model's coefficients, with a ridge penalty.

It holds no rows, so features can be tried and dropped at little cost. Each of a loss's scores has
coefficients of its own, and the first feature is the constant, which has no penalty.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from plaintree.arrays import Array, Floats

_TINY = 1e-7


class Ridge(NamedTuple):
    """The normal equations of iteratively reweighted least squares."""

    gram: Floats  # (width, features, features)
    moments: Floats  # (width, features)

    def take(self, features: list[int] | Array) -> "Ridge":
        return Ridge(self.gram[:, features][:, :, features], self.moments[:, features])

    def penalised(self, penalty: float) -> Floats:
        return np.asarray(self.gram + np.diag([0.0] + [penalty] * (self.gram.shape[1] - 1)))

    def solve(self, penalty: float, rises: Floats) -> Floats:
        """The best (width, features) coefficients, whose product with `rises` must be positive."""
        hessians = self.penalised(penalty)
        best = np.linalg.solve(hessians, self.moments[..., None])[..., 0]
        if len(rises):  # a least-distance problem, whose dual is non-negative least squares
            lower = np.linalg.cholesky(hessians[0])
            dual = np.vstack([np.linalg.solve(lower, rises.T), _TINY - rises @ best[0]])
            goal = np.eye(len(dual))[-1]
            residual = dual @ nnls(dual, goal)[0] - goal
            best[0] -= np.linalg.solve(lower.T, residual[:-1] / residual[-1])
        return np.asarray(best)

    def gains(self, kept: list[int], penalty: float) -> Floats:
        """What adding each feature to those `kept` gains, with all refitted (the score test).

        The kept ones are not shrunk here, so a feature that only repeats them gains nothing.
        """
        overlaps = self.gram[:, kept]
        explained = np.linalg.solve(self.take(kept).penalised(_TINY), overlaps)
        slopes = self.moments - (self.moments[:, kept, None] * explained).sum(axis=1)
        variances = self.gram.diagonal(axis1=1, axis2=2) - (overlaps * explained).sum(axis=1)
        return np.asarray((np.square(slopes) / (variances.clip(0) + penalty)).sum(axis=0))

    def costs(self, coefficients: Floats, penalty: float) -> Floats:
        """What dropping each feature loses, with the others refitted (the Wald test)."""
        variances = np.linalg.inv(self.penalised(penalty)).diagonal(axis1=1, axis2=2)
        return np.asarray((np.square(coefficients) / variances).sum(axis=0))
