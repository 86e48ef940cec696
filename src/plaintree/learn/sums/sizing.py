"""Choose a sum's number of splits and its penalty by the loss on held-out rows."""

import math
from typing import NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Floats
from plaintree.engine.problem import GrowerParameters
from plaintree.learn.held_out import HeldOut
from plaintree.learn.size_selection import Choice, SizeSelector
from plaintree.learn.sums.assembly import assemble_sum
from plaintree.learn.sums.growing import SumGrower
from plaintree.learn.validation import Validation
from plaintree.model.output import Output, inverse_link
from plaintree.model.tree import Tree
from plaintree.threads import run_all

MAX_SPLITS = 32  # by default
_OVERGROWTH = 1.5  # times the most splits, so that pruning has some to choose from
_ROWS_WORTH_THREADS = 20_000
_PENALTIES = 4.0 ** np.arange(-2, 3)  # times the one that the sum is grown with


class SizedSum(NamedTuple):
    trees: list[Tree]
    output: Output
    penalty: float
    held_out: HeldOut | None


class _Trial(NamedTuple):
    """One fold's sums of every penalty and size, as coefficients of its largest sum's features."""

    coefficients: Floats  # (penalties, sizes, width, features)
    features: Floats  # (features, held-out rows)
    losses: Floats  # (penalties, sizes)


def size_sum(validation: Validation, params: GrowerParameters, max_splits: int) -> SizedSum:
    """Grow a sum without each fold and one on all rows, and prune that to the best size."""
    problem, folds, loss = validation.problem, validation.folds, validation.problem.task.loss
    targets, centre, scale = loss.encode(problem.outcomes, sum(problem.class_counts))
    weights = np.ones(validation.n_rows) if validation.weights is None else validation.weights
    weights = weights / weights.max()
    weights, penalties = weights / weights.mean(), loss.penalty * _PENALTIES

    def grown(weights: Floats) -> SumGrower:
        return grow_sum(SumGrower(problem, targets, weights, params), max_splits)

    def test_fold(index: int) -> _Trial:
        progress.report("Choosing the size", index / len(folds))
        grower, rows = grown(weights * folds[index].uses), folds[index].held_out
        features, shares = grower.features()[:, rows], weights[rows]
        coefficients = _prune_away(grower, penalties, max_splits)
        by_size, own = coefficients.transpose(1, 2, 0, 3), targets[:, None, rows]
        losses = [loss.by_row(each @ features, own) @ shares for each in by_size]
        return _Trial(coefficients, features, np.transpose(losses))

    threads = validation.threads if validation.n_rows >= _ROWS_WORTH_THREADS else 1
    choice, held_out = Choice(len(penalties) // 2, 0), None
    if paths := run_all(test_fold, range(len(folds)), threads):
        losses = np.array([path.losses for path in paths])
        selector = SizeSelector(np.arange(losses.shape[-1]) + 1, prefer_larger=True)
        choice, unbiased = selector.choose(losses), selector.choose_without_each(losses)
        scores = (p.coefficients[at] @ p.features for p, at in zip(paths, unbiased, strict=True))
        values = [inverse_link(loss.link, centre + scale * loss.as_values(s)) for s in scores]
        held_out = validation.collect(values)

    grower, penalty = grown(weights), float(penalties[choice.shrinkage])
    while len(grower.splits) > choice.size:
        grower.remove_split()
    grower.refit(penalty, steps=10)
    coefficients = scale * grower.coefficients
    base = centre + loss.as_values(coefficients[:, :1])[0]
    output = Output(problem.class_counts, "sum", base=tuple(base.tolist()), link=loss.link)
    trees = assemble_sum(grower, validation.samples[-1], coefficients)
    return SizedSum(trees, output, penalty, held_out)


def grow_sum(grower: SumGrower, max_splits: int) -> SumGrower:
    """Grow past `max_splits`, and prune back to it."""
    limit = math.ceil(_OVERGROWTH * max_splits)
    while len(grower.splits) < limit and grower.add_splits(limit):
        pass
    while len(grower.splits) > max_splits:
        grower.remove_split()
    return grower


def _prune_away(grower: SumGrower, penalties: Floats, max_splits: int) -> Floats:
    """Remove the splits one by one, and return `_Trial.coefficients`."""
    places = {split: place for place, split in enumerate(grower.splits, 1)}
    path = np.zeros((len(penalties), max_splits + 1, *grower.coefficients.shape))
    for size in range(max_splits, -1, -1):
        if len(grower.splits) > size:
            grower.remove_split()
        kept = [0, *map(places.__getitem__, grower.splits)]
        path[:, size][..., kept] = [grower.solve(penalty) for penalty in penalties]
    return path
