"""Cross-validate: make folds, grow a tree for each, and test it on the rows that it held out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import Predictor
from plaintree.engine.problem import GrowerParameters, Problem, Sample
from plaintree.errors import DataError, ParameterError
from plaintree.learn.forced_splits import forced_sequence, grow_forced
from plaintree.learn.held_out import HeldOut
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.learn.refitting import refit_leaves
from plaintree.learn.target_encoding import encodable_columns, encode_levels
from plaintree.model.edits import list_levels
from plaintree.model.scores import LATER_ROWS, NEW_GROUPS, SIMILAR_ROWS, Score, interval_of_share
from plaintree.model.tasks import Survival
from plaintree.phrases import counted
from plaintree.table.cells import Cells
from plaintree.table.copies import find_originals
from plaintree.table.levels import sort_levels
from plaintree.table.sources import is_single_value, read_column
from plaintree.table.table import Table
from plaintree.threads import run_all

PARTS_OF_ONE_SPLIT = 5  # each part then scores the size that the others choose
FORWARD_FOLDS = 4

_FINEST_SHARE = 2**14  # a node with under 1/this of the rows is not split
_SPARE_LEAVES = 64  # for each that is wanted, so that pruning has enough to choose from
_ROWS_PER_SMALL_NODE, _LARGEST_SMALL_NODE = 500, 8
_ROWS_WORTH_THREADS = 5000


class Fold(NamedTuple):
    uses: Array  # how often each row is trained on
    held_out: Array  # indices of rows


class Holdout(NamedTuple):
    """Which rows to hold out: any, the latest, or whole groups."""

    holds_for: str = SIMILAR_ROWS
    columns: tuple[str, ...] = ()  # those that the keys come from
    keys: Any = None  # (rows,) times, or groups numbered from 0
    is_named: bool = False  # by the user, and not detected

    @property
    def column(self) -> str:
        return self.columns[0] if self.columns else ""

    def take(self, rows: Array | None) -> "Holdout":
        """For these rows of the table, or all."""
        return self if self.keys is None or rows is None else self._replace(keys=self.keys[rows])

    def identify_test(self, folds: list[Fold], may_sort: bool) -> tuple[list[Fold], "Holdout"]:
        """Which kind of rows the user's own folds test, given the this one groups or times.

        Folds run forward if each trains only on rows above those it tests, as in `TimeSeriesSplit`.
        With `may_sort`, they then become the folds that the rows would give if sorted by time.
        """
        keys, is_grouped = self.keys, self.holds_for == NEW_GROUPS
        if is_grouped and not any(
            np.isin(keys[rows], keys[uses > 0]).any() for uses, rows in folds
        ):
            return folds, self
        if not may_sort or any(uses[rows[0] :].any() for uses, rows in folds):
            return folds, Holdout()
        if self.holds_for != LATER_ROWS:
            return folds, Holdout(LATER_ROWS)
        order = np.argsort(np.nan_to_num(keys, nan=-np.inf), kind="stable")
        places = np.argsort(order)
        return [Fold(uses[places], np.sort(order[rows])) for uses, rows in folds], self


def count_folds(n_rows: int) -> int:
    """More folds for small tables, which miss held-out rows most and are quick to fit."""
    return 10 if n_rows < 5000 else 5


def stratified_folds(problem: Problem, n_folds: int, seed: int, groups: Array | None) -> list[Fold]:
    """Shuffled folds, each with its share of every class, or of every decile of the target.

    A group goes into one fold whole, stratified by its first row.
    """
    targets, group_of_row = problem.targets[:, 0], None
    if groups is not None:
        _, firsts, group_of_row = np.unique(groups, return_index=True, return_inverse=True)
        targets = targets[firsts]
    count = len(targets)
    if count < 2:
        return []
    shuffled = np.random.default_rng(seed).permutation(count)
    strata = problem.task.strata(targets[shuffled])
    narrow = strata.astype(np.min_scalar_type(strata.max()))  # sorts in linear time
    order, n_folds = shuffled[np.argsort(narrow, kind="stable")], min(n_folds, count)
    fold_of = np.empty(count, np.min_scalar_type(n_folds))
    fold_of[order] = np.arange(count) % n_folds
    fold_of = fold_of if group_of_row is None else fold_of[group_of_row]
    return [Fold(fold_of != fold, np.flatnonzero(fold_of == fold)) for fold in range(n_folds)]


def forward_folds(times: Array, n_folds: int | None, first_past: float = 0.2) -> list[Fold]:
    """Cut the later rows into periods, each of which is tested by a tree of all rows before it.

    Rows of one time stay together. Those without a time are only trained on. The first fold
    trains on the share `first_past` of the rows.
    """
    known, n_folds = np.sort(times[~np.isnan(times)]), n_folds or FORWARD_FOLDS
    starts = known[(np.linspace(first_past, 1, n_folds + 1)[:-1] * len(known)).astype(np.intp)]
    starts = np.unique(starts.clip(min=known[known > known[0]].min(initial=known[-1])))
    periods = np.searchsorted(starts, np.nan_to_num(times, nan=-np.inf), "right")
    folds = [Fold(periods <= at, np.flatnonzero(periods == at + 1)) for at in range(len(starts))]
    return [fold for fold in folds if fold.uses.any()]


def split_folds(
    cv: Any, targets: Array, groups: Array | None, n_given: int, kept: Array | None
) -> tuple[list[Fold], str]:
    """The folds of the user's splitter or list of splits, and a name for the method.

    `cv` and `groups` count all `n_given` rows. The folds and `targets` count only those `kept`.
    """
    remaining = slice(None) if kept is None else kept
    if hasattr(cv, "split"):
        padded = np.zeros(n_given, targets.dtype)
        padded[remaining] = targets
        cv = cv.split(np.empty((n_given, 0)), padded, groups)
    rows, folds = np.arange(n_given), []
    for pair in cv:
        try:
            uses, tests = (np.bincount(rows[part], minlength=n_given)[remaining] for part in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ParameterError(
                f"cv must give pairs of training and test indices below {n_given:,}: {error}"
            ) from None
        if uses.any() and tests.any():
            folds.append(Fold(uses.astype(np.min_scalar_type(uses.max())), np.flatnonzero(tests)))
    if not folds:
        raise ParameterError("cv gave no split with both training rows and test rows.")
    if len(folds) > 1:
        return folds, f"{len(folds)}-fold cross-validation"
    uses, rows = folds[0]
    n_parts = min(PARTS_OF_ONE_SPLIT, len(rows))
    return [Fold(uses, rows[first::n_parts]) for first in range(n_parts)], "held-out rows"


def group_codes(groups: Any, n_rows: int) -> Array:
    """Each row's group, numbered from 0."""
    if is_single_value(groups):
        raise DataError(f"groups takes a value for each row, not {groups!r}.")
    cells = groups if isinstance(groups, Cells) else read_column(groups)
    if len(cells.values) != n_rows:
        raise DataError(f"groups has {len(cells.values):,} rows, but X has {n_rows:,}.")
    codes = sort_levels(cells)[0]
    if (missing := np.isnan(codes)).any():
        raise DataError(f"groups is missing in row {missing.argmax()} (counting from 0).")
    return codes.astype(np.intp)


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
    holdout: Holdout = Holdout()  # noqa: RUF009
    scores_each_fold: bool = False  # and takes their mean, where pooling would hide a trend

    @staticmethod
    def of(
        problem: Problem,
        threads: int,
        n_folds: int | None = None,
        holdout: Holdout = Holdout(),  # noqa: B008
        seed: int = 0,
        weights: tuple[Floats | None, Floats | None] = (None, None),
    ) -> "Validation":
        """With folds that run forward in time, or else stratified ones that keep groups whole.

        Without groups, the copies of a row stay together. `weights` are the two fields of weights.
        """
        keys, is_grouped = holdout.keys, holdout.holds_for == NEW_GROUPS
        if is_grouped and keys.min() == keys.max():
            raise DataError("Cross-validation needs at least 2 different groups, and there is 1.")
        groups = keys if is_grouped else find_originals(problem.ranked.table, problem.targets)
        if is_forward := holdout.holds_for == LATER_ROWS:
            times = keys if groups is None else keys[groups]  # copies take the time of the first
            folds = forward_folds(times, n_folds)
            method = f"{counted(len(folds), 'period')}, each predicted from the rows before it"
        else:
            n_folds = n_folds or count_folds(len(problem.targets))
            folds = stratified_folds(problem, n_folds, seed, groups)
            method = f"{len(folds)}-fold cross-validation"
            if groups is not None:
                method += " by group" if is_grouped else ", with repeated rows held out together"
        return Validation(problem, folds, *weights, method, threads, 0, groups, holdout, is_forward)

    @property
    def n_rows(self) -> int:
        return self.n_grown or len(self.problem.targets)

    @property
    def weighs_classes(self) -> bool:
        given = self.sample_weights
        return self.weights is not None and (given is None or bool((self.weights != given).any()))

    @property
    def has_one_odd_row(self) -> bool:
        """Whether all rows but one, at most, are of one class."""
        if len(self.problem.class_counts) != 1 or self.n_grown:
            return False
        return bool(np.bincount(self.problem.targets[:, 0]).max() >= self.n_rows - 1)

    @cached_property
    def times_held_out(self) -> tuple[int, float]:
        """How many rows are ever held out, and how often on average."""
        tries = np.bincount(self._held_out_rows)
        count = int(np.count_nonzero(tries))
        return count, len(self._held_out_rows) / count

    @cached_property
    def samples(self) -> list[Sample]:
        """The rows of each fold's tree, and then all rows."""
        n_rows, weights = len(self.problem.targets), self.weights
        uses = [fold.uses if weights is None else fold.uses * weights for fold in self.folds]
        return [Sample.of(n_rows, each) for each in [*uses, weights]]

    def grow_sequences(
        self, grower_params: GrowerParameters, first: Sequence[int] = ()
    ) -> list[PruningSequence]:
        """A greedy tree for each sample, grown well past any size that may be chosen."""
        if not self.problem.class_counts:  # tiny nodes of numbers are never pure, and are many
            smallest = min(self.n_rows // _ROWS_PER_SMALL_NODE, _LARGEST_SMALL_NODE)
            fewest = max(grower_params.min_samples_split, smallest)
            grower_params = grower_params._replace(min_samples_split=fewest)
        params = overgrown(grower_params, self.n_rows)
        if encodable_columns(self.problem):
            return run_all(partial(self._grow_encoded, params, first), self.samples, self.threads)
        trees = grow_forced(self.problem, self.samples, params, self.threads, first)
        return run_all(partial(forced_sequence, first), trees, self.scoring_threads)

    def _grow_encoded(
        self, params: GrowerParameters, first: Sequence[int], sample: Sample
    ) -> PruningSequence:
        is_final = sample is self.samples[-1]  # the folds' trees only predict
        encoded, means = encode_levels(self.problem, sample, first, drops_absent=is_final)
        (tree,) = grow_forced(encoded, [sample], params, 1, first)
        sequence = forced_sequence(first, list_levels(tree, means))
        if means and is_final:
            return refit_leaves(sequence, self.problem, sample, params.min_samples_leaf)
        return sequence

    def held_out(self, fold: Fold) -> Table:
        return self.problem.ranked.table.take(fold.held_out)

    def route(self, sequences: Sequence[PruningSequence]) -> list[Array]:
        """The leaf of its tree that each held-out row of each fold reaches."""

        def route(index: int) -> Array:
            rows = self.held_out(self.folds[index])
            return Predictor([sequences[index].tree]).apply(rows, 1)[:, 0]

        return run_all(route, range(len(self.folds)), self.scoring_threads)

    def _score(self, values: Floats) -> Score | None:
        """The task's metric, from the predicted values for the held-out rows, fold after fold."""
        pooled = self._score_rows(values, self._held_out_rows)
        ranks = isinstance(self.problem.task, Survival)  # risks compare only within a fold
        if not (pooled and (ranks or self.averages_folds)):
            return pooled
        held = [fold.held_out for fold in self.folds]
        parts = np.split(values, np.cumsum([*map(len, held)]))
        each = [*filter(None, map(self._score_rows, parts, held))]
        by_fold, baselines = np.transpose([(s.value, s.baseline) for s in each or [pooled]])
        if not self.averages_folds:
            return pooled.moved_to(float(by_fold.mean()))
        if not self.problem.class_counts:  # a guess cannot know the fold's own mean
            baselines = np.array([s.value for s in map(self._score_mean, self.folds) if s])
        score = self.score_folds(pooled.metric, by_fold, baselines.mean())
        return score.moved_to(score.value, (pooled.high - pooled.low) / 2)

    def score_part(self, values: Floats, fold: Fold, step: int) -> float:
        """The score of these values for every `step`th row that the fold held out."""
        score = self._score_rows(values, fold.held_out[::step])
        return score.value if score and score.baseline < 1 else np.nan

    def _score_mean(self, fold: Fold) -> Score | None:
        """The score of always predicting the mean of the fold's training rows."""
        weights = fold.uses if self.weights is None else fold.uses * self.weights
        mean = np.average(self.problem.targets, 0, weights)
        return self._score_rows(np.tile(mean, (len(fold.held_out), 1)), fold.held_out)

    def _score_rows(self, values: Floats, rows: Array) -> Score | None:
        weights, groups = (x if x is None else x[rows] for x in (self.sample_weights, self.groups))
        targets, (_, repeats) = self.problem.outcomes[rows], self.times_held_out
        score = self.problem.task.score(values, targets, self.method, weights, repeats, groups)
        holds_for, column = self.holdout.holds_for, self.holdout.column
        return score and score._replace(holds_for=holds_for, column=column)

    def score_folds(self, metric: str, by_fold: Floats, baseline: float) -> Score:
        """The mean of a scorer's value in each fold, with a t interval.

        Where folds train on each other's held-out rows, a chance likeness of two rows counts in
        both. That can double the variance of the mean without showing in the spread between folds.
        """
        from scipy.special import stdtrit

        n_rows, repeats = self.times_held_out
        value, freedom = float(by_fold.mean()), max(1, round(len(by_fold) / repeats) - 1)
        first, last = self.folds[0], self.folds[-1]
        overlap = bool(first.uses[last.held_out].any() and last.uses[first.held_out].any())
        variance = (1 + overlap) * by_fold.var() / freedom
        # Folds that happen to agree must not give a narrower interval than their rows can.
        low, high = interval_of_share(value, n_rows) if metric == "accuracy" else (value, value)
        scope = self.holdout.holds_for, self.holdout.column
        score = Score(metric, value, low, high, float(baseline), self.method, *scope)
        return score.moved_to(value, float(stdtrit(freedom, 0.975) * np.sqrt(variance)))

    def collect(self, by_fold: Iterable[Floats]) -> HeldOut:
        """The predicted values for each fold's held-out rows, with their targets and score."""
        rows, weights = self._held_out_rows, self.sample_weights
        folds = np.repeat(np.arange(len(self.folds)), [len(fold.held_out) for fold in self.folds])
        for index, part in enumerate(by_fold):  # one at a time, since many classes make them large
            if not index:
                values = np.empty((len(rows), part.shape[1]))
            values[folds == index] = part
        known = self.problem.outcomes[rows], None if weights is None else weights[rows], folds
        return HeldOut(self._score(values), values, *known, self.times_held_out[1])

    @cached_property
    def averages_folds(self) -> bool:
        """A fold has no score of its own if it has one row or, for R², one value of the target."""
        held = (self.problem.targets[fold.held_out] for fold in self.folds)
        has_classes = self.problem.task.has_classes
        return self.scores_each_fold and all(
            len(targets) > 1 and (has_classes or np.ptp(targets, axis=0).all()) for targets in held
        )

    @property
    def scoring_threads(self) -> int:
        return self.threads if len(self.problem.targets) >= _ROWS_WORTH_THREADS else 1

    @cached_property
    def _held_out_rows(self) -> Array:
        return np.concatenate([fold.held_out for fold in self.folds])


def overgrown(grower_params: GrowerParameters, n_rows: int) -> GrowerParameters:
    """The parameters for a tree that will be pruned to `max_leaf_nodes` afterwards."""
    leaves = grower_params.max_leaf_nodes or _FINEST_SHARE
    fewest = n_rows // min(_FINEST_SHARE, _SPARE_LEAVES * leaves)
    return grower_params._replace(
        max_depth=min(grower_params.max_depth or leaves, leaves - 1),
        min_samples_split=max(grower_params.min_samples_split, fewest),
        max_leaf_nodes=None,
        discount_levels=True,
    )
