"""Grow other models on given rows, to compare a tree with: a forest, and trees of each size."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree import progress
from plaintree.engine.predictor import predictor_of
from plaintree.engine.problem import GrowerParameters
from plaintree.learn.finishing import shorten_thresholds
from plaintree.learn.forest import forest_parameters, grow_forest
from plaintree.learn.labelled import Labelled, problem_of
from plaintree.learn.out_of_bag import OutOfBag
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.learn.sizing import choose_size
from plaintree.learn.sums.sizing import MAX_SPLITS, size_sum
from plaintree.learn.validation import Validation
from plaintree.model.model import Model
from plaintree.model.output import Output
from plaintree.model.parameters import Parameters
from plaintree.model.provenance import Bagging, Draws, Findings
from plaintree.model.scores import SIMILAR_ROWS, Score
from plaintree.table.copies import find_originals

FOREST_SIZE = 60
_MOST_CLASSES_IN_A_SUM = 30  # each one adds to the time
MIN_ROWS = 10  # to resample

_MAX_ROWS = 100_000


def forest_score(model: Model, rows: Labelled, threads: int) -> tuple[Score | None, int]:
    """The out-of-bag score of a random forest grown on these rows, and how many it used."""
    rows, task = rows.at_most(_MAX_ROWS)._replace(weights=None), model.task  # rows count once
    if (originals := find_originals(rows.table, rows.targets)) is not None:
        rows = rows.take(np.unique(originals))
    grower_params = GrowerParameters(max_features=task.forest_features(len(model.schema.columns)))
    n_rows = len(rows.targets)
    draws = Draws(Bagging(n_rows), np.arange(1, FOREST_SIZE + 1), n_rows, None)
    problem = problem_of(model, rows, task.default_criterion(), threads)
    trees = grow_forest(problem, forest_parameters(grower_params), *draws[:2], threads)
    values = OutOfBag(trees, draws, problem, threads).predict()
    return task.score(values, rows.targets, "out of bag"), len(values)


def small_tree(model: Model, rows: Labelled, leaves: int, threads: int) -> Model:
    """A tree grown on these rows, each leaf of which has at least 2% of them."""
    rows, criterion = rows.at_most(_MAX_ROWS), model.task.default_criterion()
    least = max(MIN_ROWS, len(rows.targets) // 50)
    limits = GrowerParameters(min_samples_leaf=least, max_leaf_nodes=leaves, discount_levels=True)
    problem = problem_of(model, rows, criterion, threads)
    (tree,) = grow_forest(problem, limits, Bagging(None), np.ones(1, int), threads)
    tree = shorten_thresholds(tree, model.schema, rows.reduce_rows)
    output = Output(model.schema.class_counts, positive=model.positive)
    return Model(model.schema, (tree,), output, Parameters(criterion))


def with_values_from(model: Model, rows: Labelled) -> Model:
    """The same splits, predicting the means or class shares of these rows alone."""
    tree, target = model.tree, rows.targets[:, 0]
    leaves = (np.cumsum(tree.is_leaf) - 1)[predictor_of(model).apply(rows.table)[:, 0]]
    weights = np.ones(len(target)) if rows.weights is None else rows.weights
    outcomes = [target == each for each in range(sum(model.schema.class_counts))] or [target]
    sums = [np.bincount(leaves, weights * each, tree.n_leaves) for each in [1, *outcomes]]
    totals = tree.sum_over_leaves(np.column_stack(sums))
    for node in np.flatnonzero(totals[:, 0] == 0):  # a parent comes before its children
        totals[node] = totals[tree.parents[node]]
    refitted = PruningSequence.of(tree.with_values(totals[:, 1:] / totals[:, :1]))
    return replace(model, trees=(refitted.shrunk(model.findings.shrinkage / len(target)).tree,))


def try_sizes(model: Model, rows: Labelled, threads: int) -> Findings:
    """What cross-validation on these rows finds, for a tree whose size was not chosen so."""
    problem = problem_of(model, rows.at_most(_MAX_ROWS), model.task.default_criterion(), threads)
    validation = Validation.of(problem, threads)
    return choose_size(validation, validation.grow_sequences(GrowerParameters())).findings


def sum_score(model: Model, rows: Labelled, threads: int) -> Score | None:
    """The cross-validated score of a sum of small trees on these rows, if it suits the model."""
    is_large = model.tree.n_leaves > MAX_SPLITS and len(model.schema.outputs) == 1
    if not is_large or sum(model.schema.class_counts) > _MOST_CLASSES_IN_A_SUM:
        return None
    problem = problem_of(model, rows.at_most(_MAX_ROWS), model.task.default_criterion(), threads)
    validation = Validation.of(problem, threads, n_folds=3)
    held_out = size_sum(validation, GrowerParameters(min_samples_leaf=5), MAX_SPLITS).held_out
    return held_out.score if held_out else None


class Comparison(NamedTuple):
    """A tree beside a random forest and beside trees of other sizes."""

    sizing: Findings  # the model's own, or else from cross-validation on the given rows
    forest: Score | None = None  # None if the rows are too few
    forest_rows: int = 0
    single: Score | None = None  # of one tree on the same rows as the forest, by the same metric
    summed: Score | None = None  # of a sum of small trees, if the tree is large


def compare(model: Model, rows: Labelled, trained_on: bool, threads: int) -> Comparison:
    """`trained_on` says whether these are the model's training rows."""
    sizing, own, single = model.findings, model.findings.score, None
    if rows.table.n_rows < 3 * MIN_ROWS:
        return Comparison(sizing)
    # The forest is tested on shuffled rows, and predicts the most probable class.
    is_alike = model.output.is_argmax and (not own or own.holds_for == SIMILAR_ROWS)
    progress.report("Growing other models to compare")
    with progress.listening(None):
        forest, forest_rows = forest_score(model, rows, threads)
        summed = sum_score(model, rows, threads)
        if ((trained_on and not is_alike) or not sizing.size_curve) and model.tree.n_outputs == 1:
            tried = try_sizes(model, rows, threads)
            sizing, single = sizing if sizing.size_curve else tried, tried.score
    is_comparable = trained_on and is_alike and own and forest and own.metric == forest.metric
    return Comparison(sizing, forest, forest_rows, own if is_comparable else single, summed)
