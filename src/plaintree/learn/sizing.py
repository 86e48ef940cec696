"""Prune an oversized tree to the size that does best on held-out rows.

`sequences` holds a pruning sequence for each fold, and then the one of the tree to be pruned.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.errors import ParameterError, PlaintreeError
from plaintree.learn.held_out import HeldOut, after_pruning, rescored
from plaintree.learn.pruning_sequence import FoldLosses, PruningSequence, SearchGrid
from plaintree.learn.validation import Validation
from plaintree.model.model import Findings, Model, Size
from plaintree.model.parameters import is_whole
from plaintree.model.scores import N_BINS, Z_95, auc_of, probability_bins
from plaintree.model.tasks import RARE_SHARE
from plaintree.model.tree import Tree
from plaintree.table.table import Table
from plaintree.threads import run_all

# With shrinkage, extra leaves hardly raise the loss, so its minimum can be at a very large size.
_PENALTY = 0.007  # of a single leaf's error: what doubling the leaves must remove
_NEGLIGIBLE = 0.02  # of one leaf's loss; added to every loss, so that near-perfect trees stay small
_SIGNIFICANT = 1.5  # standard errors, by which a tree must beat a single leaf
_LEAST_EVIDENCE = 4  # the held-out log-likelihood that a tree for probabilities must gain
_ROUNDING = 1e-11  # losses that differ by less than this share tie

Curve: TypeAlias = tuple[Size, ...]

_STEP_FOR_LOSS, _STEP_FOR_SCORER = 1.06, 1.15  # from one size to the next; a scorer is slow
_ROWS_FOR_A_CURVE = 20_000


class Choice(NamedTuple):
    """Indices into a `SearchGrid`."""

    shrinkage: int
    size: int


class SizeSelector(NamedTuple):
    """`losses` are (folds, shrinkages, sizes). The gain is one leaf's loss minus the lowest."""

    sizes: Array
    rule: str = "min"
    penalised: bool = True  # false for the user's own scores, of which the best is wanted
    prefer_larger: bool = False  # for probabilities: more leaves rank the rows more finely
    most_growth: float = np.inf  # but at most this many times the leaves of the lowest loss

    def choose(self, losses: Floats) -> Choice:
        return self._choose(losses, losses.mean(axis=0), np.arange(len(losses)))

    def choose_without_each(self, losses: Floats) -> list[Choice]:
        """For each fold, the other folds' choice, which it can score without selection bias."""
        folds, total = np.arange(len(losses)), losses.sum(axis=0)
        if len(folds) == 1:
            return [self.choose(losses)]
        return [
            self._choose(losses, (total - losses[fold]) / (len(folds) - 1), folds[folds != fold])
            for fold in folds
        ]

    def _choose(self, losses: Floats, means: Floats, folds: Array) -> Choice:
        rounding, curve = _ROUNDING * np.abs(means).max(), means.min(axis=0)
        shrinkages = (means <= curve + rounding).argmax(axis=0)
        size = best = int((curve <= curve.min() + rounding).argmax())
        by_fold = losses[folds[:, None], shrinkages[: best + 1], np.arange(best + 1)]
        gain = curve[0] - curve[best]
        if self.penalised and not self._beats_one_leaf(by_fold):
            size = 0
        elif self.penalised and self.prefer_larger:
            excess = losses[folds[:, None], shrinkages, np.arange(len(curve))] - by_fold[:, [best]]
            is_close = curve - curve[best] < standard_error(excess)
            is_close &= self.sizes <= self.most_growth * self.sizes[best]
            size = int(np.flatnonzero(is_close).max(initial=best))
        elif self.penalised:
            size = self._penalised_size(curve[: best + 1])
        if self.rule == "1se":
            slack = min(standard_error(by_fold[:, best]), gain / 2 if self.penalised else np.inf)
            size = min(size, int((curve <= curve[best] + slack + rounding).argmax()))
        # One leaf is the same under any shrinkage. The size curve should show others at their best.
        return Choice(int(shrinkages[size or min(max(best, 3), len(shrinkages) - 1)]), size)

    def _beats_one_leaf(self, by_fold: Floats) -> bool:
        """`by_fold` is (folds, sizes), and ends at the best size."""
        gains = by_fold[:, 0] - by_fold[:, -1]
        if self.prefer_larger and gains.sum() < _LEAST_EVIDENCE:
            return False
        return bool(gains.mean() > _SIGNIFICANT * standard_error(gains))

    def _penalised_size(self, curve: Floats) -> int:
        """`curve` ends at the best size. The penalty never uses up all that this size gains."""
        errors = np.sqrt(curve / curve[0] + _NEGLIGIBLE)  # in regression, the relative RMSE
        doublings = np.log2(self.sizes[: len(curve)])
        penalty = min(_PENALTY, (errors[0] - errors[-1]) / (doublings[-1] + 1))
        return int((errors + penalty * doublings).argmin())


def standard_error(by_fold: Floats) -> Floats:
    """Of the mean over the first axis; 0 for a single fold."""
    deviations, count = by_fold - by_fold.sum(axis=0) / len(by_fold), len(by_fold)
    return np.asarray(np.sqrt(np.square(deviations).sum(axis=0) / (count * max(1, count - 1))))


class Scorer(NamedTuple):
    """The user's own measure, in which higher is better."""

    name: str
    score: Callable[[Tree, Table, Array], float]  # on a table of the rows with these indices


class SizingGoal(NamedTuple):
    """What makes one size better than another."""

    rule: str = "min"
    scorer: Scorer | None = None
    probabilities: bool = False  # minimise the log loss, in place of Brier score plus error rate


class Sized(NamedTuple):
    tree: Tree
    findings: Findings
    held_out: HeldOut | None = None
    lookahead: bool = False  # as in `Provenance`


def choose_size(
    validation: Validation,
    sequences: Sequence[PruningSequence],
    most_leaves: int | None = None,
    goal: SizingGoal = SizingGoal(),  # noqa: B008
) -> Sized:
    if not validation.folds:
        return _sized(sequences[-1], Findings())
    progress.report("Choosing the size")
    whole = sequences[-1].tree
    most_leaves = min(most_leaves or whole.n_leaves, whole.n_leaves)
    if validation.has_one_odd_row:  # it cannot be in both the training and the test rows
        most_leaves = 1
    step = _STEP_FOR_SCORER if goal.scorer else _STEP_FOR_LOSS
    grid = SearchGrid.of(most_leaves, validation.n_rows, step, sequences[-1].fewest_leaves)
    grid = grid._replace(log_loss=goal.probabilities)
    selector = SizeSelector(grid.sizes, goal.rule, prefer_larger=goal.probabilities)
    if validation.problem.task.is_rate:  # always shrunk, so that no leaf has a rate of 0
        grid = grid._replace(shrinkages=grid.shrinkages[1:])
        selector = selector._replace(prefer_larger=True, most_growth=2)
    elif goal.probabilities and whole.root_value.min() > RARE_SHARE:  # fine ranks matter less
        selector = selector._replace(most_growth=2)
    trials = _Trials(validation, sequences, validation.route(sequences), grid)
    if goal.scorer:
        choice, held_out, curve = trials.by_scorer(selector, goal.scorer)
    else:
        choice, held_out, curve = trials.by_loss(selector)
    shrinkage = float(grid.shrinkages[choice.shrinkage])
    if goal.probabilities and whole.class_counts == (2,):
        curve = trials.with_auc(curve, shrinkage)
    chosen = sequences[-1].cut(grid.sizes[choice.size]).shrunk(shrinkage)
    findings = Findings(held_out.score, curve, shrinkage=shrinkage * validation.n_rows)
    return _sized(chosen, findings)._replace(held_out=held_out)


def cut_back(model: Model, leaves: int) -> Model:
    """A model with fewer leaves, whose expected score is read off its size curve, if it has one."""
    tree, findings = model.tree, model.findings
    if not (is_whole(leaves) and leaves >= 1):
        raise ParameterError(f"`leaves` takes a whole number from 1, not {leaves!r}.")
    if leaves >= tree.n_leaves:
        return model
    if (score := findings.score) and findings.size_curve and leaves >= findings.size_curve[0][0]:
        sizes, *curves = zip(*(size[:3] for size in findings.size_curve), strict=True)
        value, error = (float(np.interp(leaves, sizes, curve)) for curve in curves)
        if score.metric == "accuracy":  # stratified folds hide the variance of the class shares
            error = max(error, (max(value * (1 - value), 0) / tree.n_node_samples[0]) ** 0.5)
        model = model.with_findings(score=score.moved_to(value, float(Z_95 * error)))
    else:
        model = model.with_note("This tree was cut back by `prune`.")
        model = model.with_findings(score=None, size_curve=())
    sequence = PruningSequence.from_order(tree, findings.split_order)
    tree, findings, *_ = _sized(sequence.cut(leaves), after_pruning(model.findings, leaves))
    model = replace(model, findings=findings).with_pruned(tree, sequence.kept(leaves))
    model = model.with_provenance(cut_back=True)
    # The size curve was measured for the most probable class.
    return model if model.output.is_argmax else rescored(model, None, model.output)


def _sized(sequence: PruningSequence, findings: Findings) -> Sized:
    return Sized(sequence.tree, findings._replace(split_order=tuple(sequence.order.tolist())))


class _Trials(NamedTuple):
    """Each fold's subtrees over a grid of sizes and shrinkages, tested on its held-out rows."""

    validation: Validation
    sequences: Sequence[PruningSequence]
    reached: list[Array]  # as `Validation.route` gives
    grid: SearchGrid

    def by_loss(self, selector: SizeSelector) -> tuple[Choice, HeldOut, Curve]:
        """Choose by the built-in loss, which one pass over a fold gives for the whole grid."""
        validation, sequences, reached, grid = self
        whole, by_fold = sequences[-1].tree, self._fold_losses()
        losses = np.array([fold.losses for fold in by_fold])
        choice = selector.choose(losses)
        is_one_leaf = grid.sizes[choice.size] == 1
        values = self._predict(selector.choose_without_each(losses))
        if is_one_leaf and validation.weighs_classes:
            # With balanced classes, rounding would pick a different root class in each fold.
            values = (np.tile(whole.root_value, (len(ends), 1)) for ends in reached)
        held_out = validation.collect(values)
        if (score := held_out.score) and is_one_leaf:
            highest = score.baseline - validation.problem.task.one_leaf_optimism(whole)
            held_out = held_out._replace(score=score.moved_to(min(score.value, highest)))
        if validation.problem.task.is_rate:
            return choice, held_out, self._scored_curve(choice.shrinkage)
        if validation.weighs_classes or whole.n_outputs > 1:  # the score weighs rows differently
            by_fold = self._fold_losses(as_scored=True)
        return choice, held_out, self._pooled_curve(by_fold, choice.shrinkage)

    def by_scorer(self, selector: SizeSelector, scorer: Scorer) -> tuple[Choice, HeldOut, Curve]:
        """Choose the shrinkage by the built-in loss, and then the size by the user's scorer."""
        validation, sequences, reached, grid = self
        losses = np.array([fold.losses for fold in self._fold_losses()])
        shrinkage = selector._replace(rule="min").choose(losses).shrinkage
        by_fold: list[list[float]] = []
        for sequence, fold in zip(sequences, validation.folds, strict=False):
            progress.report("Choosing the size", len(by_fold) / len(validation.folds))
            table, shrunk = validation.held_out(fold), sequence.shrunk(grid.shrinkages[shrinkage])
            trees = (shrunk.cut(size).tree for size in grid.sizes)
            by_fold.append([scorer.score(tree, table, fold.held_out) for tree in trees])
        scores = np.array(by_fold, np.float64)
        scores = scores[np.isfinite(scores).all(axis=1)]  # a fold may lack the class to be ranked
        if not len(scores):
            raise PlaintreeError(
                f"scoring={scorer.name!r} gave no finite score on any fold. Use fewer folds, so "
                "that each holds every class, or another scoring."
            )
        selector, losses = selector._replace(penalised=False), -scores[:, None]
        unbiased = [size for _, size in selector.choose_without_each(losses)]
        choice, means = Choice(shrinkage, selector.choose(losses).size), scores.mean(axis=0)
        score = validation.score_folds(scorer.name, scores[range(len(scores)), unbiased], means[0])
        held_out = validation.collect(self._predict([choice] * len(reached)))
        return choice, held_out._replace(score=score), self._curve(means, standard_error(scores))

    def with_auc(self, curve: Curve, shrinkage: float) -> Curve:
        """Add each size's AUC, for two classes. The rows of a leaf are counted together."""
        validation, sequences, reached, _ = self
        counts, weights = np.zeros((len(curve), 2, len(reached), N_BINS)), validation.sample_weights
        for index, (sequence, fold) in enumerate(zip(sequences, validation.folds, strict=False)):
            tree, rows = sequence.tree, fold.held_out
            own = validation.problem.targets[rows], None if weights is None else weights[rows]
            by_class = validation.problem.task.leaf_totals(tree, reached[index], *own)[2].T
            leaves = np.flatnonzero(tree.is_leaf)
            bins = probability_bins(sequence.shrunk(shrinkage).tree.node_values[:, 1])
            for size, by_size in zip(curve, counts, strict=True):
                ends = bins[sequence.ancestors(leaves, size.leaves)]
                by_size[:, index] = [np.bincount(ends, each, N_BINS) for each in by_class]
        aucs = (auc_of(events, others) for others, events in counts)
        return tuple(size._replace(auc=auc) for size, auc in zip(curve, aucs, strict=True))

    def _fold_losses(self, as_scored: bool = False) -> list[FoldLosses]:
        """Each fold's losses over the whole grid, weighed as in learning or as in `score`."""
        validation, sequences, reached, grid = self
        problem = validation.problem
        targets, task = problem.targets, problem.task
        weights = validation.sample_weights if as_scored or task.is_rate else validation.weights
        scale = np.full(targets.shape[1], problem.target_scale)
        if as_scored and not problem.class_counts:
            spreads = (targets / scale).std(axis=0)
            scale *= np.where(spreads, spreads, 1)
        shares = None if weights is None else weights / weights.max()
        if shares is not None and (grid.log_loss or task.is_rate):
            shares *= shares.sum() / np.square(shares).sum()  # to the effective number of rows
        shares = task.weights(problem.outcomes, shares)

        def test_fold(index: int) -> FoldLosses:
            sequence, rows = sequences[index], validation.folds[index].held_out
            held_shares = None if shares is None else shares[rows]
            held_out = reached[index], targets[rows], held_shares
            totals = task.leaf_totals(sequence.tree, *held_out, scale)
            losses = sequence.fold_losses(totals, grid, scale, task)
            if task.is_rate or not validation.averages_folds:
                return losses
            whole = losses.whole
            if not problem.class_counts:  # R² measures from the fold's own mean
                weight, _, *sums = (each.sum(axis=0) for each in totals)
                whole -= float(np.square(sums).sum() / weight)
            return FoldLosses(losses.losses, losses.misses / whole, 1.0)

        return run_all(test_fold, range(len(validation.folds)), validation.scoring_threads)

    def _predict(self, choices: list[Choice]) -> Iterator[Floats]:
        """What each fold's subtree predicts for its held-out rows."""
        _, sequences, reached, grid = self
        for sequence, ends, (shrinkage, size) in zip(sequences, reached, choices, strict=False):
            yield sequence.predict(ends, grid.shrinkages[shrinkage], grid.sizes[size])

    def _pooled_curve(self, fold_losses: Sequence[FoldLosses], shrinkage: int) -> Curve:
        """Accuracy or R² over all the folds' rows, at each size."""
        wholes = np.array([fold.whole for fold in fold_losses])
        misses = np.array([fold.misses[shrinkage] for fold in fold_losses])
        whole = wholes.mean() or 1.0
        rates = misses.mean(axis=0) / whole
        return self._curve(1 - rates, standard_error((misses - rates * wholes[:, None]) / whole))

    def _scored_curve(self, index: int) -> Curve:
        """The task's own metric at each size and this shrinkage, on a sample of each fold."""
        validation, sequences, reached, grid = self
        scores, shrinkage = [], grid.shrinkages[index]
        for sequence, ends, fold in zip(sequences, reached, validation.folds, strict=False):
            step = len(ends) // _ROWS_FOR_A_CURVE + 1
            by_size = (sequence.predict(ends[::step], shrinkage, size) for size in grid.sizes)
            scores.append([validation.score_part(values, fold, step) for values in by_size])
        known = np.array([each for each in scores if not np.isnan(each[0])])
        return self._curve(known.mean(axis=0), standard_error(known)) if len(known) else ()

    def _curve(self, scores: Floats, errors: Floats) -> Curve:
        return tuple(map(Size, self.grid.sizes.tolist(), scores.tolist(), errors.tolist()))
