"""Compare a tree with its alternatives on given rows.

Those are each split's runners-up, the splits of bootstrap samples, trees of other sizes, a forest
and a sum.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Floats
from plaintree.engine.predictor import Predictor, predictor_of
from plaintree.engine.problem import GrowerParameters
from plaintree.inspect.candidates import Candidate, NodeRows
from plaintree.learn.forest import forest_parameters, grow_forest
from plaintree.learn.labelled import Labelled, problem_of
from plaintree.learn.out_of_bag import OutOfBag
from plaintree.learn.parameters import grown_with
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.learn.refitting import rows_by_node, shorten_thresholds
from plaintree.learn.sizing import choose_size
from plaintree.learn.sums.sizing import MAX_SPLITS, size_sum
from plaintree.learn.validation import Validation
from plaintree.model.model import Bagging, Draws, Findings, Model
from plaintree.model.output import Output
from plaintree.model.parameters import Parameters
from plaintree.model.scores import SIMILAR_ROWS, Score
from plaintree.table.copies import find_originals

FOREST_SIZE = 60
_MOST_CLASSES_IN_A_SUM = 30  # each one adds to the time
_MIN_ROWS = 10  # to resample
_MAX_ROWS = 100_000
_RUNNERS_UP = 4
_RESAMPLED_DEPTHS = 3
_ROWS_COMPARED = 5000
# Effort is counted in cells and not in seconds, so that the same rows give the same result.
_CELLS_TO_SEARCH, _CELLS_TO_RESAMPLE = 2 * 10**7, 10**8
_OVERHEAD_IN_ROWS = 4000


def forest_score(model: Model, rows: Labelled, threads: int) -> tuple[Score | None, int]:
    """The out-of-bag score of a random forest grown on these rows, and how many it used."""
    rows, task = rows._replace(weights=None), model.task  # rows count once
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
    least = max(_MIN_ROWS, len(rows.targets) // 50)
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


class Comparison(NamedTuple):
    """A tree beside a random forest and beside trees of other sizes."""

    sizing: Findings  # the model's own, or else from cross-validation on the given rows
    forest: Score | None = None  # None if the rows are too few
    forest_rows: int = 0
    single: Score | None = None  # of one tree on the same rows as the forest, by the same metric
    summed: Score | None = None  # of a sum of small trees, if the tree is large


def compare(model: Model, rows: Labelled, trained_on: bool, threads: int) -> Comparison:
    """`trained_on` says whether these are the model's training rows."""
    sizing, own, tree, single, summed = model.findings, model.findings.score, model.tree, None, None
    if rows.table.n_rows < 3 * _MIN_ROWS:
        return Comparison(sizing)
    # The forest is tested on shuffled rows, and predicts the most probable class.
    is_alike = model.output.is_argmax and (not own or own.holds_for == SIMILAR_ROWS)
    suits_a_sum = tree.n_leaves > MAX_SPLITS and sum(tree.class_counts) <= _MOST_CLASSES_IN_A_SUM
    progress.report("Growing other models to compare")
    with progress.listening(None):
        forest, forest_rows = forest_score(model, rows := rows.at_most(_MAX_ROWS), threads)
        problem = problem_of(model, rows, model.task.default_criterion(), threads)
        if suits_a_sum and tree.n_outputs == 1:
            folds = Validation.of(problem, threads, n_folds=3)
            *_, held_out = size_sum(folds, GrowerParameters(min_samples_leaf=5), MAX_SPLITS)
            summed = held_out.score if held_out else None
        if ((trained_on and not is_alike) or not sizing.size_curve) and tree.n_outputs == 1:
            folds = Validation.of(problem, threads)
            tried = choose_size(folds, folds.grow_sequences(GrowerParameters())).findings
            sizing, single = sizing if sizing.size_curve else tried, tried.score
    is_comparable = trained_on and is_alike and own and forest and own.metric == forest.metric
    return Comparison(sizing, forest, forest_rows, own if is_comparable else single, summed)


class Stability(NamedTuple):
    """How the best split of a node varies over bootstrap samples of its rows."""

    share: float  # of the samples that chose the tree's own column
    others: list[tuple[int, float]]  # the two commonest other columns, with their shares
    thresholds: Floats  # those chosen on the tree's own column
    agreement: float  # the mean share of rows that a sample's split sends the same way


class SplitAudit:
    """Judges a tree's splits on the given rows. A larger table gets fewer bootstrap `draws`."""

    def __init__(self, model: Model, rows: Labelled, threads: int) -> None:
        self._model, self._rows, self._threads = model, rows, threads
        self._params = grown_with(model)._replace(min_weight_fraction_leaf=0)
        self._by_node = rows_by_node(model.tree, rows.table, threads)
        self._counts = np.array(list(map(len, self._by_node)))
        cells = max(1, rows.table.n_rows * len(model.schema.columns))
        self.draws = int(np.clip(_CELLS_TO_RESAMPLE // cells, 20, 100))

    def runners_up(self) -> Iterator[tuple[NodeRows, list[Candidate]]]:
        """For the largest nodes: the tree's split, and then the best splits of other columns."""
        tree, counts = self._model.tree, self._counts
        splits = np.flatnonzero(~tree.is_leaf & (counts > 1))
        splits = splits[np.argsort(-counts[splits], kind="stable")]
        effort = np.cumsum(counts[splits] + _OVERHEAD_IN_ROWS) * len(self._model.schema.columns)
        nodes = splits[: max(1, int(np.searchsorted(effort, _CELLS_TO_SEARCH)))].tolist()
        for done, node in enumerate(nodes):
            progress.report("Finding runner-up splits", done / len(nodes))
            with progress.listening(None):
                rows = NodeRows(self._model, self._at(node), node, self._params, self._threads)
                found = filter(None, rows.for_each_column(rows.best))
            ranked = sorted(found, key=lambda each: (each.chosen, each.gain), reverse=True)
            yield rows, ranked[: _RUNNERS_UP + 1]

    def top_stability(self) -> dict[int, Stability]:
        """The stability of each split in the top levels, by node."""
        tree, has_rows = self._model.tree, self._counts >= _MIN_ROWS
        nodes = np.flatnonzero(~tree.is_leaf & (tree.depths < _RESAMPLED_DEPTHS) & has_rows)
        progress.report("Resampling the top splits")
        with progress.listening(None):
            return {node: self._stability(node) for node in nodes.tolist()}

    def _at(self, node: int) -> Labelled:
        return self._rows.take(np.sort(self._by_node[node]))

    def _stability(self, node: int) -> Stability:
        model, rows, threads, params = self._model, self._at(node), self._threads, self._params
        # A bootstrap sample holds 1 - 1/e of the distinct rows.
        min_leaf = max(1, round(params.min_samples_leaf * (1 - 1 / np.e)))
        one_split = GrowerParameters(max_depth=1, min_samples_leaf=min_leaf)._replace(
            discount_levels=params.discount_levels, monotonic_cst=params.monotonic_cst
        )
        problem = problem_of(model, rows, model.criterion, threads)
        bagging = Bagging(len(rows.targets), rows.weights)
        stumps = grow_forest(problem, one_split, bagging, np.arange(self.draws) + 1, threads)
        compared, own = rows.at_most(_ROWS_COMPARED).table, int(model.tree.feature[node])
        goes_left = predictor_of(model).apply(compared, threads) < model.tree.children_right[node]
        alike = (goes_left == (Predictor(stumps).apply(compared, threads) == 1)).mean(axis=0)
        cuts = np.array([stump.threshold[0] for stump in stumps if stump.feature[0] == own])
        columns = Counter(int(stump.feature[0]) for stump in stumps if stump.node_count > 1)
        share = columns.pop(own, 0) / self.draws
        others = [(column, count / self.draws) for column, count in columns.most_common(2)]
        agreement = np.maximum(alike, 1 - alike).mean()
        return Stability(share, others, cuts[np.isfinite(cuts)], agreement)
