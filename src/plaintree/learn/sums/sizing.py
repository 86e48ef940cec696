"""Choose a sum's number of splits and its penalty by the loss on held-out rows."""

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.problem import GrowerParameters
from plaintree.learn.held_out import HeldOut
from plaintree.learn.sizing import Choice, SizeSelector
from plaintree.learn.sums.growing import SumGrower
from plaintree.learn.sums.nodes import SumNode
from plaintree.learn.validation import Validation
from plaintree.model.model import Findings
from plaintree.model.output import Output, inverse_link
from plaintree.model.tree import Tree
from plaintree.threads import run_all

MAX_SPLITS = 32  # by default
_ROWS_TO_SEARCH = 2**17  # about the most that splits are chosen on; values are fitted to all rows
_ROWS_TO_HURRY = 20_000  # the folds' sums, which lowers the expected score by a little
_PENALTIES = 4.0 ** np.arange(-2, 3)  # times the one that the sum is grown with


SizedSum = tuple[list[Tree], Output, Findings, HeldOut | None]


def size_sum(validation: Validation, params: GrowerParameters, max_splits: int) -> SizedSum:
    """Grow a sum without each fold and one on all rows, and prune that to the best size."""
    problem, folds, loss = validation.problem, validation.folds, validation.problem.task.loss
    targets, centre, scale = loss.encode(problem.outcomes, sum(problem.class_counts))
    weights = np.ones(validation.n_rows) if validation.weights is None else validation.weights
    weights, table = weights / weights.max(), problem.ranked.table
    weights, penalties = weights / weights.mean(), loss.penalty * _PENALTIES
    single: Array = targets.astype(np.float32)  # precise enough to choose the splits and the size

    def grown(uses: Array | int, pace: int) -> SumGrower:
        """Twice the pace adds larger batches of splits, and chooses them on half the sample."""
        most = _ROWS_TO_SEARCH // pace // min(len(targets), 2)  # several scores take much longer
        rows, shares = _importance_sample(targets, weights * uses, most)
        own = single.take(rows, 1), shares.astype(single.dtype).clip(1e-20)
        return SumGrower(loss, table.take(rows), *own, params).grow(max_splits, pace)

    def test_fold(index: int) -> tuple[Floats, Array, Array]:
        """Its (penalties, sizes) losses, each such sum's coefficients, and their features."""
        progress.report("Choosing the size", index / len(folds))
        uses, rows = folds[index]
        grower = grown(uses, pace=2 if len(uses) >= _ROWS_TO_HURRY else 1)
        splits, held_out = grower.splits.copy(), table.take(rows)
        path = grower.prune_away(penalties, max_splits).astype(np.float32)
        features = np.array([np.ones(len(rows)), *(s.route(held_out) for s in splits)], np.float32)
        by_size, own = path.transpose(1, 2, 0, 3), single.take(rows, 1)[:, None]
        losses = [loss.by_row(each @ features, own) @ weights[rows] for each in by_size]
        return np.transpose(losses), path, features

    choice, held_out = Choice(len(penalties) // 2, 0), None
    if trials := run_all(test_fold, range(len(folds)), validation.scoring_threads):
        losses = np.array([trial[0] for trial in trials])
        selector = SizeSelector(np.arange(max_splits + 1) + 1, prefer_larger=True)
        choice, unbiased = selector.choose(losses), selector.choose_without_each(losses)
        scores = (path[at] @ rows for (_, path, rows), at in zip(trials, unbiased, strict=True))
        totals = (centre + scale * loss.as_values(each.astype(float)) for each in scores)
        held_out = validation.collect(inverse_link(loss.link, each) for each in totals)

    grower, penalty = grown(1, pace=1).prune(choice.size), float(penalties[choice.shrinkage])
    grower.targets, grower.weights = targets, weights  # all rows, and in double precision
    for split in grower.splits:
        split.route(table, weights)
    grower.refit(penalty, steps=10)
    coefficients = scale * grower.coefficients
    base = centre + loss.as_values(coefficients[:, :1])[0]
    output = Output(problem.class_counts, "sum", base=tuple(base.tolist()), link=loss.link)
    trees = []
    for root in [node for node in grower.splits if not node.path] or [SumNode()]:
        values = loss.as_values(coefficients @ grower.features_at(root.preorder()).T)
        trees.append(root.as_tree(problem, validation.samples[-1].weights).with_values(values))
    findings = Findings(shrinkage=penalty, importances=_importances(grower, len(table.columns)))
    return sorted(trees, key=_effect, reverse=True), output, findings, held_out


def _effect(tree: Tree) -> float:
    """How much the tree adds or takes away, on average."""
    sizes = np.abs(tree.node_values[tree.is_leaf]).mean(axis=1)
    return float(np.average(sizes, weights=tree.weighted_n_node_samples[tree.is_leaf]))


def _importances(grower: SumGrower, n_columns: int) -> tuple[float, ...]:
    """The variance of what each column's splits add together, so that opposite ones cancel."""
    columns = np.array([node.split.column for node in grower.splits], int)
    features, own = grower.features()[1:], grower.coefficients[:, 1:]
    covariances = features * grower.weights @ features.T * np.equal.outer(columns, columns)
    return tuple(np.bincount(columns, (own @ covariances * own).sum(axis=0), n_columns).tolist())


def _importance_sample(targets: Floats, weights: Floats, most: int) -> tuple[Array, Floats]:
    """Some rows, and weights that make them stand for all. Rare classes and extremes are kept.

    The seed is an uncommon one, since a column that was generated with it would bias the sample.
    """
    chances = (weights > 0) * 1.0
    if chances.sum() > most:
        sizes = np.linalg.norm(targets - np.average(targets, 1, weights, keepdims=True), axis=0)
        chances = weights * (sizes + (np.average(sizes, 0, weights) or 1))
        chances = (chances * (most / chances.sum())).clip(max=1)
    rows = np.flatnonzero(np.random.default_rng(90125).random(len(chances)) < chances)
    return rows, weights[rows] / chances[rows]
