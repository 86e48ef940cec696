"""Out-of-bag estimates, which test each tree of a forest on the rows that it never drew."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import Predictor
from plaintree.engine.predictor.sides import goes_left
from plaintree.engine.problem import Problem
from plaintree.jit import inlined, kernel
from plaintree.learn.forest import draw
from plaintree.learn.held_out import HeldOut
from plaintree.model.model import Draws, OutOfBagResults
from plaintree.model.nodes import FLAG_BITS
from plaintree.model.parameters import Parameters
from plaintree.model.tree import Tree
from plaintree.threads import run_all, stop_if_abandoned

Result = TypeVar("Result")

_CELLS_PER_BLOCK = 2**20


class OutOfBag:
    """A forest's trees, how they drew their rows, and the problem that they drew them from.

    `drawn` (trees, rows) says which rows each tree drew, where `draws` alone cannot tell.
    """

    def __init__(
        self, trees: Sequence[Tree], draws: Draws, problem: Problem, threads: int, drawn: Any = None
    ) -> None:
        self._trees, self._draws, self._threads, self._drawn = trees, draws, threads, drawn
        self._table, self._task = problem.ranked.table, problem.task
        self._targets = problem.outcomes

    def results(
        self, parameters: Parameters, n_given: int
    ) -> tuple[OutOfBagResults, HeldOut | None]:
        """What `oob_score` and `oob_importance` ask for, and the out-of-bag predictions."""
        importances = self.importances() if parameters.oob_importance else None
        if not (measure := parameters.oob_score):
            return OutOfBagResults(importances=importances), None
        values = self.predict()
        known = ~np.isnan(values[:, 0])
        score = self._task.score(values, self._targets, "out of bag")
        result = np.nan if score is None else score.value
        if callable(measure) and known.any():
            predictions = self._task.decide(values[known])
            truth = self._targets[known].astype(predictions.dtype)
            outputs = 0 if truth.shape[1] == 1 else slice(None)
            result = measure(truth[:, outputs], predictions[:, outputs])
        results = OutOfBagResults(result, self._as_attribute(values, n_given), importances)
        return results, HeldOut(score, values, self._targets)

    def _as_attribute(self, values: Floats, n_given: int) -> Floats:
        """In scikit-learn's shape, with NaN for the rows that were dropped for having no weight."""
        if (kept := self._draws.kept) is not None:
            values, of_kept = np.full((n_given, values.shape[1]), np.nan), values
            values[kept] = of_kept
        if len(counts := self._task.class_counts) < 2:
            return values if counts or values.shape[1] > 1 else values[:, 0]
        by_output = np.zeros((len(values), len(counts), max(counts)))
        by_output[:, np.arange(max(counts)) < np.array(counts)[:, None]] = values
        return by_output.transpose(0, 2, 1)

    def predict(self) -> Floats:
        """Each row's mean value from the trees that left it out; NaN if none did."""
        table, width = self._table, len(self._trees[0].scratch_copy().root_value)
        sums, counts = np.zeros((table.n_rows, width)), np.zeros((table.n_rows, 1))

        def ask(tree: Tree, rows: Array, _: int) -> tuple[Array, Floats]:
            return rows, Predictor([tree]).predict(table.take(rows), 1)

        for rows, values in self._for_each_tree(ask, "Scoring out of bag"):
            sums[rows] += values
            counts[rows] += 1
        return sums / np.where(counts, counts, np.nan)

    def importances(self) -> Floats:
        """Permutation importance: the mean fall in a tree's score when one column is shuffled."""
        table, task, truth = self._table, self._task, self._targets.astype(np.float64)
        n_columns, classify = len(table.columns), task.has_classes
        spread = 1.0 if classify else np.where(spread := truth.std(axis=0), spread, 1.0)
        truth /= spread

        def measure(tree: Tree, rows: Array, seed: int) -> Floats:
            predictions = task.decide(tree.node_values) / spread
            rises, met = np.zeros(n_columns), np.empty(n_columns, np.intp)
            shuffler = np.random.default_rng(seed)
            n_blocks = -(-len(rows) // max(64, _CELLS_PER_BLOCK // n_columns))
            for block in np.array_split(shuffler.permutation(rows), n_blocks):
                stop_if_abandoned()
                cells = np.array(table.take(block).row_block(0, len(block)), np.float64, order="C")
                shifts = shuffler.integers(1, max(2, len(block)), n_columns)
                outcome = predictions, truth[block], classify
                add_shuffled_losses(tree.nodes, tree.levels, cells, shifts, *outcome, met, rises)
            return rises / len(rows)

        by_tree = list(self._for_each_tree(measure, "Measuring importances"))
        return np.mean(by_tree, axis=0) if by_tree else np.full(n_columns, np.nan)

    def _for_each_tree(
        self, work: Callable[[Tree, Array, int], Result], stage: str
    ) -> Iterator[Result]:
        """In the trees' order, so that sums round alike on any number of threads."""

        def attempt(index: int) -> Result | None:
            bagging, seed, drawn = self._draws.bagging, self._draws.seeds[index], self._drawn
            uses = draw(bagging, self._table.n_rows, seed) if drawn is None else drawn[index]
            rows = np.flatnonzero(uses == 0)
            return work(self._trees[index].scratch_copy(), rows, int(seed)) if len(rows) else None

        indices, batch = range(len(self._trees)), 4 * self._threads
        for start in indices[::batch]:
            progress.report(stage, start / len(indices))
            results = run_all(attempt, indices[start : start + batch], self._threads)
            yield from (result for result in results if result is not None)


@inlined
def _leaf_from(node: int, nodes: Array, levels: Array, row: Floats) -> int:
    while nodes[node].skip:
        left = goes_left(nodes[node], levels, row[nodes[node].split >> FLAG_BITS])
        node += 1 if left else nodes[node].skip
    return node


@inlined
def _loss(prediction: Floats, truth: Floats, classify: bool) -> float:
    squares = 0.0
    for output in range(len(prediction)):
        squares += (prediction[output] - truth[output]) ** 2
    return min(squares, 1.0) if classify else squares / len(prediction)


@kernel
def add_shuffled_losses(
    nodes: Array,
    levels: Array,
    cells: Floats,
    shifts: Array,
    predictions: Floats,
    truth: Floats,
    classify: bool,
    met: Array,
    rises: Floats,
) -> None:
    """Add to `rises` the extra loss when each column comes from the row `shifts` further on.

    Only a column on a row's path can change its leaf, and only from where the path first meets it.

    cells: (rows, columns)
    predictions, truth: (nodes, targets) and (rows, targets), class indices or scaled numbers
    shifts, met, rises: (columns,); `met` is scratch space for the last row that met each column
    """
    for column in range(len(met)):
        met[column] = -1
    for index in range(len(cells)):
        row = cells[index]
        loss = _loss(predictions[_leaf_from(0, nodes, levels, row)], truth[index], classify)
        node = 0
        while nodes[node].skip:
            column = nodes[node].split >> FLAG_BITS
            value = row[column]
            if met[column] != index:
                met[column] = index
                row[column] = cells[(index + shifts[column]) % len(cells), column]
                leaf = _leaf_from(node, nodes, levels, row)
                row[column] = value
                rises[column] += _loss(predictions[leaf], truth[index], classify) - loss
            node += 1 if goes_left(nodes[node], levels, value) else nodes[node].skip
