"""Cut a tree that was grown too large back to the size that does best on held-out rows.

`ladders` are a tree for each fold, and then the one to be cut.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.errors import PlaintreeError
from plaintree.learn.choosing import Choice, Chooser, standard_error
from plaintree.learn.ladder import Grid, Ladder, Trial
from plaintree.learn.scores import luck_of_one_leaf, score_folds
from plaintree.learn.validation import Validation
from plaintree.model.findings import CUT_BACK, Findings, Score, Size
from plaintree.model.forest import Forest
from plaintree.model.intervals import Z_95
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.table import Table

_RARE = 0.2  # the share of the rows that lie outside the commonest class
_STEP_FOR_LOSS, _STEP_FOR_SCORER = 1.06, 1.15  # from one size to the next; a scorer is slow


class Scorer(NamedTuple):
    """The user's own measure, in which higher is better."""

    name: str
    score: Callable[[Tree, Table, Array], float]  # on a table of the rows with these indices


class Sized(NamedTuple):
    tree: Tree
    findings: Findings


def choose_size(
    validation: Validation,
    ladders: Sequence[Ladder],
    most_leaves: int | None = None,
    rule: str = "min",
    scorer: Scorer | None = None,
    frugal: bool = True,
) -> Sized:
    if not validation.folds:
        return _sized(ladders[-1], Findings())
    progress.report("Choosing the size")
    whole = ladders[-1].tree
    most_leaves = min(most_leaves or whole.n_leaves, whole.n_leaves)
    if validation.has_one_odd_row:  # no fold can both learn it and be tried on it
        most_leaves = 1
    grid = Grid.of(most_leaves, validation.n_rows, _STEP_FOR_SCORER if scorer else _STEP_FOR_LOSS)
    has_rare_class = bool(whole.class_counts) and whole.answers[0].max() >= 1 - _RARE
    chooser = Chooser(grid.sizes, rule, has_rare_class, frugal=frugal)
    score: Score | None
    if scorer is None:
        choice, score, curve = _by_loss(validation, ladders, grid, chooser)
    else:
        choice, score, curve = _by_scorer(validation, ladders, grid, chooser, scorer)
    pull = float(grid.pulls[choice.pull])
    chosen = ladders[-1].cut(grid.sizes[choice.size]).shrunk(pull)
    return _sized(chosen, Findings(score, curve, shrinkage=pull * validation.n_rows))


def cut_back(model: Model, leaves: int) -> Model:
    """A model with fewer leaves, whose expected score is read off its size curve, if it has one."""
    tree, findings = model.tree, model.findings
    if (score := findings.score) and findings.size_curve:
        sizes, *curves = zip(*findings.size_curve, strict=True)
        value, error = (float(np.interp(leaves, sizes, curve)) for curve in curves)
        if score.metric == "accuracy":  # stratified folds hide the luck of the class shares
            error = max(error, (max(value * (1 - value), 0) / tree.n_node_samples[0]) ** 0.5)
        findings = findings._replace(score=score.moved_to(value, float(Z_95 * error)))
    else:
        notes = tuple(dict.fromkeys([*findings.notes, CUT_BACK]))
        findings = findings._replace(score=None, notes=notes)
    tree, findings = _sized(Ladder.recalled(tree, findings.split_order).cut(leaves), findings)
    return replace(model, forest=Forest([tree]), findings=findings)


def _sized(ladder: Ladder, findings: Findings) -> Sized:
    return Sized(ladder.tree, findings._replace(split_order=tuple(ladder.order.tolist())))


def _by_loss(
    validation: Validation, ladders: Sequence[Ladder], grid: Grid, chooser: Chooser
) -> tuple[Choice, Score | None, tuple[Size, ...]]:
    """Every size and pull gets its loss in one pass a fold."""
    whole, reached = ladders[-1].tree, validation.route(ladders)
    trials = validation.trials(ladders, reached, grid)
    losses = np.array([trial.losses for trial in trials])
    choice = chooser.choose(losses)
    if not validation.scores_as_it_learns:
        trials = validation.trials(ladders, reached, grid, as_scored=True)
    fair = zip(ladders, reached, chooser.choose_without_each(losses), strict=False)
    answers = [
        ladder.answers_at(ends, grid.pulls[pull], grid.sizes[size])
        for ladder, ends, (pull, size) in fair
    ]
    if not choice.size and validation.weighs_classes:
        # Where they are balanced, rounding picks each root's class, and not alike in every fold.
        answers = [np.tile(whole.answers[0], (len(ends), 1)) for ends in reached]
    score = validation.score(answers)
    if score and not choice.size:
        score = score.moved_to(min(score.value, score.baseline - luck_of_one_leaf(whole)))
    return choice, score, _pooled_curve(trials, grid, choice.pull)


def _by_scorer(
    validation: Validation, ladders: Sequence[Ladder], grid: Grid, chooser: Chooser, scorer: Scorer
) -> tuple[Choice, Score, tuple[Size, ...]]:
    """The loss picks the pull, and the scorer is asked about each size at that one."""
    trials = validation.trials(ladders, validation.route(ladders), grid)
    pull = chooser._replace(rule="min").choose(np.array([each.losses for each in trials])).pull
    by_fold: list[list[float]] = []
    for ladder, fold in zip(ladders, validation.folds, strict=False):
        progress.report("Choosing the size", len(by_fold) / len(validation.folds))
        table, shrunk = validation.held_out(fold), ladder.shrunk(grid.pulls[pull])
        trees = (shrunk.cut(size).tree for size in grid.sizes)
        by_fold.append([scorer.score(tree, table, fold.held_out) for tree in trees])
    scores = np.array(by_fold, np.float64)
    scores = scores[np.isfinite(scores).all(axis=1)]  # a fold may lack the class to be ranked
    if not len(scores):
        raise PlaintreeError(
            f"scoring={scorer.name!r} gave no finite score on any fold. Use fewer folds, so that "
            "each holds every class, or another scoring."
        )
    chooser, losses, means = chooser._replace(literal=True), -scores[:, None], scores.mean(axis=0)
    fair = scores[np.arange(len(scores)), [size for _, size in chooser.choose_without_each(losses)]]
    design = validation.method, *validation.times_tried, validation.folds_trade_rows
    score = score_folds(scorer.name, fair, means[0], *design)
    curve = _curve(grid, means, standard_error(scores))
    return Choice(pull, chooser.choose(losses).size), score, curve


def _pooled_curve(trials: Sequence[Trial], grid: Grid, pull: int) -> tuple[Size, ...]:
    """Accuracy or R² over all the folds' rows, at each size."""
    wholes = np.array([trial.whole for trial in trials])
    misses = np.array([trial.misses[pull] for trial in trials])
    whole = wholes.mean() or 1.0
    rates = misses.mean(axis=0) / whole
    return _curve(grid, 1 - rates, standard_error((misses - rates * wholes[:, None]) / whole))


def _curve(grid: Grid, scores: Floats, errors: Floats) -> tuple[Size, ...]:
    return tuple(map(Size, grid.sizes.tolist(), scores.tolist(), errors.tolist()))
