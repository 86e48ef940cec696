"""The backend for data in memory: encode and rank the table once, then grow trees on it."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import predictor_of
from plaintree.engine.problem import Sample
from plaintree.engine.ranking import rank
from plaintree.errors import DataError, ParameterError, warn
from plaintree.learn.backend import Backend, GrownForest, Plan, SizeChooser
from plaintree.learn.detection import time_holdout
from plaintree.learn.forced_splits import grow_forced
from plaintree.learn.forest import forest_parameters, grow_forest, make_bagging
from plaintree.learn.held_out import HeldOut
from plaintree.learn.labelled import Measure
from plaintree.learn.out_of_bag import OutOfBag
from plaintree.learn.parameters import draw_seed, fixed_class_weight, grower_parameters
from plaintree.learn.rates import make_problem
from plaintree.learn.sizing import Sized
from plaintree.learn.validation import Holdout, Validation, count_folds, group_codes, split_folds
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Draws, Model, OutOfBagResults, Recipe
from plaintree.model.parameters import is_whole
from plaintree.model.scores import LATER_ROWS, NEW_GROUPS, SIMILAR_ROWS
from plaintree.model.tasks import Rate
from plaintree.model.tree import Tree
from plaintree.table.cells import in_row
from plaintree.table.copies import find_originals
from plaintree.table.encoding import encode, keep_rows
from plaintree.table.schema import Schema, Target, column_indices
from plaintree.table.table import Table
from plaintree.table.targets import encode_targets, encode_weights, separate, weigh_classes
from plaintree.threads import thread_count

_FOLDS_WHEN_SLOW = 5  # for the thorough search, and for forests
_ROWS_FOR_ONE_FOLD = 200_000  # which then gives a full tree's accuracy to half a point

_NO_AND_YES = ["false", "true"], ["no", "yes"], ["n", "y"]


class LocalBackend:
    """Encodes and ranks the table once. It supports every parameter."""

    def __init__(
        self, plan: Plan, X: Any, y: Any, sample_weight: Any = None, groups: Any = None
    ) -> None:
        """`groups` has a value for each row, or is a `Holdout`."""
        parameters, criterion = plan.parameters, CRITERIA[plan.parameters.criterion]
        source, labels = separate(X, y)
        table = given = encode(source, parameters.categorical_features, parameters.n_jobs)
        outputs, targets = encode_targets(labels, plan.task.has_classes)
        sample_weights = encode_weights(sample_weight, table.n_rows)
        class_weight, is_forest = fixed_class_weight(parameters), plan.recipe is Recipe.FOREST
        weights = weigh_classes(class_weight, outputs, targets, sample_weights, is_forest)
        self.is_weighted = weights is not None and bool(np.ptp(weights[weights > 0]))
        if plan.rate:
            outputs, weights = (plan.rate,), Rate().weights(targets, weights)
        elif criterion.needs_counts:
            _check_counts(targets, weights, outputs)

        self.kept: Array | None = None  # the indices of the rows that remain; None if all do
        if weights is not None and not weights.all():
            kept = self.kept = np.flatnonzero(weights)
            table, targets, weights = keep_rows(table, kept), targets[kept], weights[kept]
            sample_weights = None if sample_weights is None else sample_weights[kept]
        self.grower_params = grower_parameters(parameters, table.n_rows, table.columns)
        if (directions := self.grower_params.monotonic_cst) is not None:
            table = _constrainable(table, outputs, directions)

        self.plan, self.threads, self.n_given = plan, thread_count(parameters.n_jobs), given.n_rows
        try:
            ranked = rank(table, self.threads)
        except DataError:
            if self.kept is not None:
                given.check_finite()  # by the user's own row numbers
            raise
        self.schema = Schema(tuple(ranked.columns), outputs, source.names is not None)
        grows_once = plan.recipe is Recipe.TREE and not (plan.validate or plan.first)
        self.problem = make_problem(ranked, criterion.name, targets, self.schema, grows_once)
        self.weights = weights  # `sample_weight` times `class_weight`, or times the exposure
        self.sample_weights = sample_weights
        if groups is None and hasattr(parameters.cv, "split"):  # which may need the order in time
            groups = time_holdout(source, None)
        elif not (groups is None or isinstance(groups, Holdout)):
            groups = Holdout(NEW_GROUPS, keys=group_codes(groups, self.n_given))
        self.holdout: Holdout = groups or Holdout()
        self.first = column_indices(table.columns, plan.first)

    @cached_property
    def seed(self) -> int:
        return draw_seed(self.plan.parameters.random_state)

    def grow_tree(self) -> Tree:
        seed = self.seed if self.grower_params.random_ties else 0
        sample = Sample.of(len(self.problem.targets), self.weights, seed)
        return grow_forced(self.problem, [sample], self.grower_params, self.threads, self.first)[0]

    def cross_validate(self, choose: SizeChooser) -> Sized:
        parameters = self.plan.parameters
        if is_thorough := parameters.search == "thorough":
            self.problem.ranked.table.check_unpackable()
        if (cv := parameters.cv) is None and self.holdout.holds_for != LATER_ROWS:
            cv = _FOLDS_WHEN_SLOW if is_thorough else count_folds(len(self.problem.targets))
            if parameters.scoring is not None and len(self.problem.class_counts) == 1:
                rows = np.bincount(self.problem.targets[:, 0])  # most scorers need every class
                cv = int(rows[rows > 1].min(initial=cv))
        validation = self._validation(cv)
        sequences = validation.grow_sequences(self.grower_params, self.first)
        return choose(validation, sequences, self.grower_params)

    def score_held_out(self, fit: Callable[[Backend], Model]) -> HeldOut | None:
        plan, problem, parameters = self.plan, self.problem, self.plan.parameters
        is_forest = plan.recipe is Recipe.FOREST
        is_shuffled = parameters.cv is None and self.holdout.holds_for == SIMILAR_ROWS
        might_use_bag = is_forest and parameters.oob_score and is_shuffled
        if might_use_bag and find_originals(problem.ranked.table, problem.targets) is None:
            return None
        parameters = parameters._replace(oob_score=False, oob_importance=False)
        validation = self.validation(_FOLDS_WHEN_SLOW if is_forest else None)

        def predict(uses: Array, rows: Array) -> Floats:
            backend = copy(self)
            backend.plan = plan._replace(parameters=parameters, previous=None)
            backend.weights = uses * (1.0 if self.weights is None else self.weights)
            return predictor_of(fit(backend)).predict(problem.ranked.table.take(rows), self.threads)

        return validation.collect(predict(*fold) for fold in validation.folds)

    def validation(self, n_folds: int | None) -> Validation:
        """Folds for a model that is fitted anew in each. `n_folds` is the default number."""
        if (cv := self.plan.parameters.cv) is not None or self.holdout.holds_for == LATER_ROWS:
            return self._validation(cv)
        if len(self.problem.targets) < _ROWS_FOR_ONE_FOLD:
            return self._validation(n_folds)
        validation = self._validation(5)
        return replace(validation, folds=validation.folds[:1], method="a held-out fifth")

    def _validation(self, cv: Any) -> Validation:
        """`cv` is a number of folds, None for the default, or the user's splitter or splits."""
        problem, weights = self.problem, (self.weights, self.sample_weights)
        holdout = self.holdout.take(self.kept)
        if cv is None or is_whole(cv):
            seed = 0 if holdout.holds_for == LATER_ROWS else self.seed  # drawn only if it is used
            return Validation.of(problem, self.threads, cv and int(cv), holdout, seed, weights)
        groups = self.holdout.keys if holdout.holds_for == NEW_GROUPS else None
        folds, method = split_folds(cv, problem.targets[:, 0], groups, self.n_given, self.kept)
        are_several = folds[0].uses is not folds[-1].uses  # and not the parts of one split
        groups = None if groups is None else holdout.keys
        folds, tested = holdout.identify_test(folds, may_sort=hasattr(cv, "split"))
        if tested.holds_for == LATER_ROWS and tested.column:
            method += f", in the order of {tested.column}"
        given = problem, folds, *weights, method, self.threads
        return Validation(*given, groups=groups, holdout=tested, scores_each_fold=are_several)

    def reduce_rows(self, measure: Measure, combine: np.ufunc) -> Array:
        return measure(self.problem.ranked.table, self.problem.targets, self.threads)

    def draws(self, seeds: Array) -> Draws:
        n_rows, weights = len(self.problem.targets), self.weights
        if self.plan.rate and weights is not None:  # exposure weighs the rows once they are drawn
            weights = weights / self.problem.outcomes[:, 1]
        bagging = make_bagging(self.plan.parameters, n_rows, weights)
        return Draws(bagging, seeds, n_rows, self.kept)

    def grow_forest(self, draws: Draws) -> GrownForest:
        grower_params = forest_parameters(self.grower_params)
        trees = grow_forest(self.problem, grower_params, draws.bagging, draws.seeds, self.threads)
        return GrownForest(trees, can_redraw=True)

    def out_of_bag(
        self, trees: Sequence[Tree], draws: Draws
    ) -> tuple[OutOfBagResults, HeldOut | None]:
        rows = OutOfBag(trees, draws, self.problem, self.threads)
        results, held_out = rows.results(self.plan.parameters, self.n_given)
        if held_out and (never := np.isnan(held_out.values[:, 0]).sum()):
            warn(
                f"{never:,} of {len(held_out.values):,} rows were drawn by every tree, and are "
                "left out of the out-of-bag score. Grow more trees."
            )
        return results, held_out


def _check_counts(targets: Array, weights: Floats | None, outputs: tuple[Target, ...]) -> None:
    for output, counts in zip(outputs, targets.T, strict=True):
        if (negative := counts < 0).any():
            raise DataError(
                f"The target {output.name!r} is negative {in_row(negative.argmax())}, which "
                "criterion='poisson' does not allow."
            )
        if not (counts if weights is None else counts[weights > 0]).any():
            raise DataError(
                f"The target {output.name!r} is always 0, which criterion='poisson' does not allow."
            )


def _constrainable(table: Table, outputs: tuple[Target, ...], directions: Array) -> Table:
    """The table, in which a constrained boolean has an order: False or no, then True or yes."""
    if len(outputs) > 1 or (outputs[0].classes is not None and len(outputs[0].classes) > 2):
        raise ParameterError("A monotonic model needs a single output, of numbers or two classes.")
    columns = list(table.columns)
    for index in np.flatnonzero(directions):
        column = columns[index]
        if [str(level).lower() for level in column.levels[:3]] in _NO_AND_YES:
            columns[index] = column._replace(ordered=True)
        elif column.is_nominal:
            raise ParameterError(
                f"{column.name!r} cannot be monotonic: its levels have no order. Write them as "
                "numbers, or make the column an ordered categorical."
            )
    return replace(table, columns=tuple(columns))
