"""Choose a tree's size and shrinkage from trials on held-out rows.

The trials are of one tree for each fold, or of one tree on several parts of a held-out share.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.learn.ladder import Grid, Trial
from plaintree.model.findings import Size
from plaintree.model.tree import Tree

# With shrinkage, more leaves hardly ever harm, so the lowest loss lies far out on a plateau.
# Twice the leaves are worth reading if they take off this share of the loss that remains ...
_PRICE_OF_DOUBLING = 0.015
# ... or, where little can be learned but that little is real, this share of what can.
_PRICE_IN_GAIN = 0.2
_LIKELY, _SURE = 1.5, 3  # standard errors
_RARE = 0.2  # the share of the rows that lie outside the commonest class


class Choice(NamedTuple):
    """Indices into a `Grid`."""

    pull: int
    size: int


class Chooser(NamedTuple):
    """`losses` are (trials, pulls, sizes) throughout."""

    sizes: Array
    rule: str = "min"
    has_rare_class: bool = False
    literal: bool = False  # the losses are the user's own scores, and the best one is wanted

    def choose(self, losses: Floats) -> Choice:
        return self._choose(losses, losses.mean(axis=0), np.ones(len(losses), np.bool_))

    def choose_without_each(self, losses: Floats) -> list[Choice]:
        """For each trial the choice that the others make, which that trial can judge fairly."""
        count, total = len(losses), losses.sum(axis=0)
        if count == 1:
            return [self.choose(losses)]
        return [
            self._choose(losses, (total - losses[trial]) / (count - 1), np.arange(count) != trial)
            for trial in range(count)
        ]

    def _choose(self, losses: Floats, means: Floats, used: Array) -> Choice:
        rounding = 1e-11 * np.abs(means).max()
        pulls, curve = (means <= means.min(axis=0) + rounding).argmax(axis=0), means.min(axis=0)
        size = best = int((curve <= curve.min() + rounding).argmax())
        of_best, gain = losses[used, pulls[best], best], curve[0] - curve[best]
        if not self.literal:
            doubt = standard_error(losses[used, 0, 0] - of_best)
            price = _PRICE_OF_DOUBLING * curve[best]
            if self.has_rare_class or gain > _SURE * doubt:
                price = min(price, _PRICE_IN_GAIN * gain)
            priced = curve[: best + 1] + price * np.log2(self.sizes[: best + 1])
            size = (
                int(priced.argmin())
                if gain > (1 if self.has_rare_class else _LIKELY) * doubt
                else 0
            )
        if self.rule == "1se":
            slack = min(standard_error(of_best), np.inf if self.literal else gain / 2)
            size = min(size, int((curve <= curve[best] + slack + rounding).argmax()))
        # One leaf is the same under any pull. The size curve should show others at their best.
        return Choice(int(pulls[size or min(max(best, 3), len(pulls) - 1)]), size)


def has_rare_class(tree: Tree) -> bool:
    return bool(tree.class_counts) and bool(tree.answers[0].max() >= 1 - _RARE)


def standard_error(values: Floats) -> float:
    """Of their mean; 0 for a single value."""
    return float(np.sqrt(values.var() / max(1, len(values) - 1)))


def size_curve(trials: Sequence[Trial], grid: Grid, pull: int) -> tuple[Size, ...]:
    """Accuracy or R² over all the trials' rows, at each size."""
    wholes = np.array([trial.whole for trial in trials])
    misses = np.array([trial.misses[pull] for trial in trials])
    whole = wholes.mean() or 1.0
    rates = misses.mean(axis=0) / whole
    spreads = (misses - rates * wholes[:, None]).std(axis=0) / whole
    return curve_of(grid, 1 - rates, spreads / np.sqrt(max(1, len(trials) - 1)))


def curve_of(grid: Grid, scores: Floats, errors: Floats) -> tuple[Size, ...]:
    return tuple(map(Size, grid.sizes.tolist(), scores.tolist(), errors.tolist()))
