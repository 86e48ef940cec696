"""Bagging: grow many trees, each on a bootstrap sample of one ranked table."""

from contextlib import nullcontext

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.growing import grow
from plaintree.engine.problem import GrowerParameters, Problem, Sample
from plaintree.engine.rng import uniform
from plaintree.errors import ParameterError, warn
from plaintree.jit import kernel, unsigned
from plaintree.learn.parameters import balances_draws
from plaintree.model.model import Bagging, Draws
from plaintree.model.parameters import Parameters, is_whole
from plaintree.model.tree import Tree
from plaintree.threads import run_all

_ROWS_PER_BATCH = 2**16
_FEWEST_DRAWS = 10


def make_bagging(parameters: Parameters, n_rows: int, weights: Floats | None) -> Bagging:
    """How `bootstrap`, `max_samples` and `class_weight` sample a table of these rows."""
    amount = parameters.max_samples
    if not parameters.bootstrap:
        for name in "max_samples", "oob_score", "oob_importance":
            if getattr(parameters, name):
                raise ParameterError(f"{name} is only available if bootstrap=True.")
        return Bagging(None, weights, False)
    if amount is None or is_whole(amount):
        n_draws = int(amount or n_rows)
    else:
        total = n_rows if weights is None else weights.sum()
        n_draws = max(1, int(min(amount * total, 2**62)))
        if n_draws < _FEWEST_DRAWS:
            warn(
                f"max_samples={amount} of a total weight of {total:g} draws only {n_draws} "
                "rows for each tree. Give it as a whole number of rows."
            )
    if n_draws >= 2**31:
        raise ParameterError(
            f"max_samples={amount} asks for {n_draws:,} draws a tree, and the limit is "
            f"{2**31 - 1:,}. A fraction counts the total weight: give a whole number of rows."
        )
    return Bagging(n_draws, weights, balances_draws(parameters))


@kernel
def _draw(seed: int, n_draws: int, cumulative_odds: Floats, counts: Array) -> None:
    """Add each draw to (rows,) `counts`. With (rows,) odds, a binary search finds its row."""
    stream = ~seed  # not the one that the tree's root draws its columns from
    for turn in range(n_draws):
        share = uniform(stream, turn)
        if not len(cumulative_odds):
            counts[unsigned(share * len(counts))] += 1
            continue
        wanted, row, span = share * cumulative_odds[-1], unsigned(0), unsigned(len(counts))
        while span > 1:
            half = span >> unsigned(1)
            row += half * unsigned(cumulative_odds[row + half - unsigned(1)] <= wanted)
            span -= half
        counts[row] += 1


@kernel
def _list_drawn(counts: Array, rows: Array, weights: Floats) -> int:
    """Write the rows with a count above 0, and those counts, and return how many there are."""
    n_drawn = unsigned(0)
    for row in range(len(counts)):
        rows[n_drawn], weights[n_drawn] = row, counts[row]
        n_drawn += unsigned(counts[row] > 0)
    return n_drawn


def draw(bagging: Bagging, n_rows: int, seed: int) -> Array:
    """How many times the tree with this seed draws each row."""
    if bagging.n_draws is None:
        return np.ones(n_rows, np.uint32)
    counts = np.zeros(n_rows, np.uint32)
    _draw(np.uint64(seed), int(bagging.n_draws), bagging.cumulative_odds, counts)  # type: ignore[arg-type]
    return counts


def drawn_rows(draws: Draws) -> list[Array]:
    """For each tree, the user's indices of the rows that it drew, in rising order, with repeats."""
    bagging, seeds, n_rows, kept = draws
    rows = np.arange(n_rows) if kept is None else kept
    rows = rows.astype(np.int32) if rows[-1] < 2**31 else rows  # as in scikit-learn
    return [np.repeat(rows, draw(bagging, n_rows, seed)) for seed in seeds]


def _sample(problem: Problem, bagging: Bagging, seed: int) -> Sample:
    n_rows = len(problem.targets)
    if bagging.n_draws is None:
        sample = Sample.of(n_rows, bagging.weights, seed)
    else:
        rows, weights = np.empty(n_rows, np.uint32), np.empty(n_rows)
        n_drawn = _list_drawn(draw(bagging, n_rows, seed), rows, weights)
        sample = Sample(rows[:n_drawn], weights[:n_drawn], seed)
    if problem.rate:
        return sample._replace(weights=sample.weights * problem.outcomes[sample.rows, 1])
    if not bagging.balance_classes:
        return sample
    balanced = np.array(sample.weights)
    for labels in problem.targets[sample.rows].T:
        totals = np.bincount(labels, sample.weights)
        balanced *= totals.sum() / np.count_nonzero(totals) / totals[labels]
    return sample._replace(weights=balanced)


def forest_parameters(grower_params: GrowerParameters) -> GrowerParameters:
    """A random forest's trees break ties at random, and discount columns of many levels."""
    return grower_params._replace(random_ties=True, discount_levels=True)


def grow_forest(
    problem: Problem, grower_params: GrowerParameters, bagging: Bagging, seeds: Array, threads: int
) -> list[Tree]:
    """A tree for each seed. Small ones are grown in batches, to share the overhead."""
    # Batches do not depend on the threads, since each chooses its own scale and narrow types.
    size = max(1, min(_ROWS_PER_BATCH // len(problem.targets), 25))
    batches = [seeds[start : start + size].tolist() for start in range(0, len(seeds), size)]
    finished: list[int] = []

    def grow_batch(batch: list[int]) -> list[Tree]:
        samples = [_sample(problem, bagging, seed) for seed in batch]
        with progress.listening(None) if finished else nullcontext():
            trees = grow(problem, samples, grower_params, max(1, threads // len(batches)))
        finished.extend(batch)
        progress.report("Growing trees", len(finished) / len(seeds))
        return trees

    return [tree for trees in run_all(grow_batch, batches, threads) for tree in trees]
