"""Cross-validate: grow a tree for each fold and one on all rows, and size the last by the rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.growing import grow
from plaintree.engine.problem import Limits, Problem, Sample
from plaintree.errors import PlaintreeError
from plaintree.learn.folds import Fold
from plaintree.learn.ladder import Grid, Ladder, Trial, tally
from plaintree.learn.scores import luck_of_one_leaf, score_answers
from plaintree.learn.sizing import Choice, Chooser, curve_of, has_rare_class, size_curve
from plaintree.model.findings import Findings, Score
from plaintree.model.forest import Forest
from plaintree.model.tree import Tree
from plaintree.table.sources import is_sparse
from plaintree.table.table import Table
from plaintree.threads import run_all

Scorer = Callable[[Tree, Table, Array], float]  # of a tree, on a table of the rows of these indices

_FINEST_SHARE = 2**14  # a node with less of the rows is not split: no one reads so large a tree
_SPARE_LEAVES = 64  # for each that is wanted, so that pruning has enough to choose from
_ROWS_PER_TWIG, _LARGEST_TWIG = 500, 8
_ROWS_WORTH_THREADS = 5000


@dataclass(frozen=True)
class Validation:
    """Trees learn by `weights`. Scores are by `sample_weights`, which leave out class weights."""

    problem: Problem
    folds: Sequence[Fold]
    weights: Floats | None
    sample_weights: Floats | None
    method: str
    threads: int
    n_grown: int = 0  # the rows that the last tree grew on, if `problem` has only the held-out ones
    groups: Array | None = None  # by row, numbered from 0

    @property
    def n_rows(self) -> int:
        return self.n_grown or len(self.problem.targets)

    @cached_property
    def samples(self) -> list[Sample]:
        """The rows of each fold's tree, and then all rows."""
        n_rows, weights = len(self.problem.targets), self.weights
        uses = [fold.uses if weights is None else fold.uses * weights for fold in self.folds]
        return [Sample.of(n_rows, each) for each in [*uses, weights]]

    def grow_ladders(self, limits: Limits) -> list[Ladder]:
        """A greedy tree for each sample, grown well past any size that may be chosen."""
        if not self.problem.class_counts:  # numbers are never pure, so twigs would be most nodes
            twig = min(self.n_rows // _ROWS_PER_TWIG, _LARGEST_TWIG)
            limits = limits._replace(min_samples_split=max(limits.min_samples_split, twig))
        trees = grow(self.problem, self.samples, overgrown(limits, self.n_rows), self.threads)
        return run_all(Ladder.of, trees, self._scoring_threads)

    def score_as_grown(self, limits: Limits) -> Score | None:
        """The expected score of a tree that is not pruned."""
        trees = grow(self.problem, self.samples[:-1], limits, self.threads)
        reached = self._route(trees)
        return self._score([tree.answers[ends] for tree, ends in zip(trees, reached, strict=True)])

    def size(
        self, ladders: Sequence[Ladder], most_leaves: int, rule: str
    ) -> tuple[Ladder, Findings]:
        """The chosen rung of the last ladder, by the loss that all sizes get in one pass a fold."""
        grid, chooser = self._choices(ladders[-1], most_leaves, rule)
        reached = self._route([ladder.tree for ladder in ladders[:-1]])
        trials = self._trials(ladders, reached, grid, self.weights)
        losses = np.array([trial.losses for trial in trials])
        choice = chooser.choose(losses)
        fair = zip(ladders, reached, chooser.choose_without_each(losses), strict=False)
        answers = [
            ladder.answers_at(ends, grid.pulls[pull], grid.sizes[size])
            for ladder, ends, (pull, size) in fair
        ]
        if self.sample_weights is not self.weights:
            trials = self._trials(ladders, reached, grid, self.sample_weights)
        score = self._score(answers)
        if score and not choice.size:
            luck = luck_of_one_leaf(ladders[-1].tree)
            score = score.moved_to(min(score.value, score.baseline - luck))
        findings = Findings(score, size_curve(trials, grid, choice.pull))
        return self._settle(ladders[-1], grid, choice, findings)

    def size_by_scorer(
        self, ladders: Sequence[Ladder], most_leaves: int, rule: str, scorer: Scorer, metric: str
    ) -> tuple[Ladder, Findings]:
        """As `size`, for any measure. It is asked about fewer sizes, at the loss's shrinkage."""
        from scipy.special import stdtrit

        grid, chooser = self._choices(ladders[-1], most_leaves, rule, size_step=1.15)
        reached = self._route([ladder.tree for ladder in ladders[:-1]])
        trials = self._trials(ladders, reached, grid, self.weights)
        pull = chooser._replace(rule="min").choose(np.array([each.losses for each in trials])).pull
        by_fold: list[list[float]] = []
        for ladder, fold in zip(ladders, self.folds, strict=False):
            progress.report("Choosing the size", len(by_fold) / len(self.folds))
            table, whole = self._table.take(fold.held_out), ladder.shrunk(grid.pulls[pull])
            trees = (whole.cut(size).tree for size in grid.sizes)
            by_fold.append([scorer(tree, table, fold.held_out) for tree in trees])
        scores = np.array(by_fold, np.float64)
        scores = scores[np.isfinite(scores).all(axis=1)]  # a fold may lack the class to be ranked
        if not (count := len(scores)):
            raise PlaintreeError(
                f"scoring={metric!r} gave no finite score on any fold. Use fewer folds, so that "
                "each holds every class, or another scoring."
            )
        chooser, freedom = chooser._replace(literal=True), max(1, count - 1)
        choices = chooser.choose_without_each(-scores[:, None])
        fair = scores[np.arange(count), [choice.size for choice in choices]]
        value = float(fair.mean())
        reach = float(stdtrit(freedom, 0.975) * fair.std() / np.sqrt(freedom))
        means = scores.mean(axis=0)
        score = Score(metric, value, value - reach, value + reach, float(means[0]), self.method)
        findings = Findings(score, curve_of(grid, means, scores.std(axis=0) / np.sqrt(freedom)))
        choice = Choice(pull, chooser.choose(-scores[:, None]).size)
        return self._settle(ladders[-1], grid, choice, findings)

    @property
    def _scoring_threads(self) -> int:
        return self.threads if len(self.problem.targets) >= _ROWS_WORTH_THREADS else 1

    @cached_property
    def _table(self) -> Table:
        table = self.problem.ranked.table
        return replace(table, cells=table.cells.tocsr()) if is_sparse(table.cells) else table

    def _choices(
        self, ladder: Ladder, most_leaves: int, rule: str, size_step: float = 1.06
    ) -> tuple[Grid, Chooser]:
        progress.report("Choosing the size")
        most_leaves = min(most_leaves, ladder.tree.n_leaves)
        if len(self.problem.class_counts) == 1 and not self.n_grown:
            odd_rows = self.n_rows - np.bincount(self.problem.targets[:, 0]).max()
            most_leaves = most_leaves if odd_rows > 1 else 1  # no fold can both learn and test one
        grid = Grid.of(most_leaves, self.n_rows, size_step)
        return grid, Chooser(grid.sizes, rule, has_rare_class(ladder.tree))

    def _route(self, trees: Sequence[Tree]) -> list[Array]:
        """The leaf of its tree that each held-out row of each fold reaches."""
        table = self._table

        def route(index: int) -> Array:
            return Forest([trees[index]]).apply(table.take(self.folds[index].held_out), 1)[:, 0]

        return run_all(route, range(len(trees)), self._scoring_threads)

    def _trials(
        self, ladders: Sequence[Ladder], reached: list[Array], grid: Grid, weights: Floats | None
    ) -> list[Trial]:
        targets, scale = self.problem.targets, self.problem.target_scale
        shares = None if weights is None else weights / weights.max()

        def try_out(index: int) -> Trial:
            ladder, rows = ladders[index], self.folds[index].held_out
            held_shares = None if shares is None else shares[rows]
            tallies = tally(ladder.tree, reached[index], targets[rows], held_shares, scale)
            return ladder.trial(tallies, grid, scale)

        return run_all(try_out, range(len(self.folds)), self._scoring_threads)

    def _score(self, answers: Sequence[Floats]) -> Score | None:
        rows = np.concatenate([fold.held_out for fold in self.folds])
        return score_answers(
            np.concatenate(answers),
            self.problem.targets[rows],
            self.problem.class_counts,
            self.method,
            None if self.sample_weights is None else self.sample_weights[rows],
            len(rows) / np.count_nonzero(np.bincount(rows)),
            None if self.groups is None else self.groups[rows],
        )

    def _settle(
        self, ladder: Ladder, grid: Grid, choice: Choice, findings: Findings
    ) -> tuple[Ladder, Findings]:
        pull = float(grid.pulls[choice.pull])
        chosen = ladder.cut(grid.sizes[choice.size]).shrunk(pull)
        return chosen, findings._replace(shrinkage=pull * self.n_rows)


def overgrown(limits: Limits, n_rows: int) -> Limits:
    """The limits to grow by, when `max_leaf_nodes` will be kept by pruning."""
    leaves = limits.max_leaf_nodes or _FINEST_SHARE
    fewest = n_rows // min(_FINEST_SHARE, _SPARE_LEAVES * leaves)
    return limits._replace(
        max_depth=min(limits.max_depth or leaves, leaves - 1),
        min_samples_split=max(limits.min_samples_split, fewest),
        max_leaf_nodes=None,
        discount_levels=True,
    )
