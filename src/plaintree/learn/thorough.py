"""The thorough search: spend more time to find a better tree of the same size.

Distillation mixes neighbouring real rows into synthetic ones and labels them with a random forest,
which makes the splits more stable. Lookahead then chooses each top split by the pruned greedy
subtrees that would follow it.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from plaintree import progress
from plaintree.arrays import Array, Floats
from plaintree.engine.growing import grow
from plaintree.engine.predictor import Predictor
from plaintree.engine.problem import GrowerParameters, Problem, Sample
from plaintree.engine.pruning import effective_alphas, split_gains
from plaintree.engine.ranking import rank
from plaintree.engine.splitter.workspace import MOST_LEVELS_TRIED_IN_FULL
from plaintree.jit import kernel
from plaintree.learn.forest import forest_parameters, grow_forest
from plaintree.learn.pruning_sequence import PruningSequence, sizing_costs
from plaintree.learn.refitting import refit_impurities, refit_leaves
from plaintree.learn.sizing import Sized, SizingGoal, choose_size
from plaintree.learn.target_encoding import encode_levels
from plaintree.learn.validation import Fold, Validation, overgrown
from plaintree.model.edits import graft, list_levels
from plaintree.model.model import Bagging
from plaintree.model.scores import Score
from plaintree.model.tree import Tree
from plaintree.table.table import Table
from plaintree.threads import run_all

_KEPT_GREEDY = "The thorough search found no better tree than the greedy one, so this is that one."
_LEAVES_PLANNED = 20  # without a cap: the top that suits this size serves larger trees too
_ALWAYS_READABLE = 16  # leaves; past that, a thorough tree is no larger than the greedy one

# Distillation
_TEACHERS = 32  # trees
_GUIDES = 8  # of those trees, whose leaves define which rows are neighbours
_NEIGHBOURS = 8  # on either side, in the order of a guide's leaves
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 4000, 2**17, 2**24  # synthetic
_RARE_LEVEL = 10  # rows

# Lookahead. These counts fix its effort, so a rerun gives the same tree on any machine.
_NODES = 14
_CANDIDATES = 10
_ROWS_TO_PROPOSE = 500
_ROWS_TO_COMPARE = 2500
_FINEST_SHARE = 100  # a trial subtree does not split a node with less of its rows
_DEEPEST = 7


class ThoroughSearch(NamedTuple):
    """The search, on the folds and with the goal that the greedy tree was sized by."""

    validation: Validation
    grower_params: GrowerParameters
    seed: int
    goal: SizingGoal

    def improve_on(self, greedy: Sized) -> Sized:
        """The tree that the search finds, sized as the greedy one was, unless that is better."""
        if not (to_beat := self._merit(greedy)):
            return greedy
        validation, grower_params, _, goal = self
        most_leaves = grower_params.max_leaf_nodes or max(greedy.tree.n_leaves, _ALWAYS_READABLE)
        sized = choose_size(validation, self._sequences(), most_leaves, goal)
        # Distillation hurts where one tree can be exact. Half the margin is a standard error.
        score = self._merit(sized)
        to_match = score and (score.value if goal.probabilities else (score.value + score.high) / 2)
        if to_match is None or to_beat.value >= to_match:
            return greedy._replace(findings=greedy.findings._replace(notes=(_KEPT_GREEDY,)))
        tree = refit_impurities(sized.tree, validation.problem, validation.samples[-1])
        return sized._replace(tree=tree, lookahead=True)

    def _merit(self, sized: Sized) -> Score | None:
        """What the searches are compared by: AUC for probabilities, or else the expected score."""
        rows = sized.held_out
        ranking = rows.ranking(0) if self.goal.probabilities and rows else None
        return ranking.auc if ranking and not self.goal.scorer else sized.findings.score

    def _sequences(self) -> list[PruningSequence]:
        """A pruning sequence for each sample. Impurities still count the synthetic rows."""
        validation, grower_params, seed, _ = self
        problem, samples, threads = validation.problem, validation.samples, validation.threads
        planned = min(grower_params.max_leaf_nodes or _LEAVES_PLANNED, 4 * _LEAVES_PLANNED)
        share, finished = max(1, threads // len(samples)), []

        def search(index: int) -> PruningSequence:
            sample, random = samples[index], np.random.default_rng([seed, index])
            with progress.listening(None):
                encoded, means = encode_levels(problem, sample)
                augmented, weights = _distill(encoded, sample, random, share)
                per_real_row = len(weights) / len(sample.rows)
                scaled = grower_params._replace(
                    min_samples_split=int(grower_params.min_samples_split * per_real_row),
                    min_samples_leaf=1 + int((grower_params.min_samples_leaf - 1) * per_real_row),
                )
                limits = overgrown(scaled, len(weights))
                tree = _Lookahead(augmented, weights, limits, random, share).grow(planned)
                sequence = PruningSequence.of(list_levels(tree, means))
            finished.append(index)
            progress.report("Searching", len(finished) / len(samples))
            return refit_leaves(sequence, problem, sample, grower_params.min_samples_leaf)

        progress.report("Searching", 0)
        return run_all(search, range(len(samples)), threads)

    def correct_for_held_out_rows(self, sized: Sized, greedy: Sized) -> Sized:
        """Extrapolate the score along the learning curve, from a fold's training rows to all rows.

        The greedy trees are quick to grow again without one more fold. What they lose by that gives
        the slope of a score that rises with the logarithm of the rows.
        """
        validation, grower_params, _, goal = self
        folds, count = validation.folds, len(validation.folds)
        score, before = sized.findings.score, greedy.findings.score
        if not (score and before) or count < 3 or sized.tree.n_leaves == 1:
            return sized
        smaller = [Fold(uses & folds[at - 1].uses, rows) for at, (uses, rows) in enumerate(folds)]
        reduced = replace(validation, folds=smaller)
        sequences = reduced.grow_sequences(grower_params)
        after = choose_size(reduced, sequences, grower_params.max_leaf_nodes, goal).findings.score
        slope = (before.value - (after or before).value) / math.log((count - 1) / (count - 2))
        value = score.value + slope * math.log(count / (count - 1))
        moved = score.moved_to(min(max(value, score.low), score.high))
        return sized._replace(findings=sized.findings._replace(score=moved))


def _distill(
    problem: Problem, sample: Sample, random: np.random.Generator, threads: int
) -> tuple[Problem, Floats]:
    """A problem of the sample's rows and about twice as many synthetic ones, and their weights."""
    real = problem.ranked.table.take(sample.rows)
    n_real, n_columns = real.n_rows, len(real.columns)
    count = min(max(2 * n_real, _FEWEST_ROWS), _MOST_ROWS, max(1, _MOST_CELLS // n_columns))
    forest = _grow_teacher(problem, sample, random, threads)
    guides = Predictor(forest.trees[:_GUIDES])
    first, second = _neighbours(guides.apply(real, threads), count, random)
    block = real.column_block(0, n_columns)
    cells = np.empty((n_columns, n_real + count), block.dtype)
    for column, values, both in zip(real.columns, block, cells, strict=True):
        parents = np.where(random.integers(2, size=count, dtype=np.bool_), first, second)
        both[:n_real], both[n_real:] = values, values[parents]
        if column.is_nominal and len(column.levels) >= MOST_LEVELS_TRIED_IN_FULL:
            _shuffle_rare_levels(values, parents, both[n_real:], random)

    values = forest.predict(Table(real.columns, cells[:, n_real:].T, count), threads)
    weights = sample.weights / sample.weights.max()
    synthetic_weights = weights[first]
    if counts := problem.class_counts:
        # Where the forest is in doubt, it matters little which class the tree gives.
        runners_up = np.sort(values[:, : counts[0]], axis=1)[:, -2:]
        synthetic_weights *= np.maximum(runners_up[:, -1] - runners_up[:, 0], 0.01)
        values = problem.task.decide(values)
    targets = np.concatenate([problem.targets[sample.rows], values.astype(problem.targets.dtype)])
    ranked = rank(Table(real.columns, cells.T, n_real + count), threads)
    augmented = Problem(ranked, problem.criterion, targets, counts)
    return augmented, np.append(weights, synthetic_weights)


def _grow_teacher(
    problem: Problem, sample: Sample, random: np.random.Generator, threads: int
) -> Predictor:
    n_columns, odds = len(problem.ranked.columns), np.zeros(len(problem.targets))
    odds[sample.rows] = sample.weights
    tried = round(n_columns**0.5) if problem.class_counts else max(1, n_columns // 2)
    fewest = int(np.clip(len(sample.rows) // 1000, 2, 6))  # saves half the time
    params = forest_parameters(GrowerParameters(min_samples_split=fewest, max_features=tried))
    bagging = Bagging(min(len(sample.rows), _MOST_ROWS), odds)
    seeds = random.integers(2**64, size=_TEACHERS, dtype=np.uint64)
    return Predictor(grow_forest(problem, params, bagging, seeds, threads))


def _neighbours(leaves: Array, count: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Pairs of rows whose leaves lie close in some tree: alike in what matters to the target."""
    n_rows, n_guides = leaves.shape
    lines = np.argsort(leaves.T.astype(np.min_scalar_type(leaves.max())), axis=1, kind="stable")
    guides, places = random.integers(n_guides, size=count), random.integers(n_rows, size=count)
    steps = random.integers(-_NEIGHBOURS, _NEIGHBOURS, size=count)
    others = np.clip(places + steps + (steps >= 0), 0, n_rows - 1)
    return lines[guides, places], lines[guides, others]


def _shuffle_rare_levels(
    real: Floats, parents: Array, synthetic: Floats, random: np.random.Generator
) -> None:
    """Synthetic rows would repeat a rare level with a like target, so it would seem to matter."""
    codes = np.nan_to_num(real + 1).astype(np.intp)
    rare = np.flatnonzero((np.bincount(codes) < _RARE_LEVEL)[codes][parents])
    synthetic[rare] = synthetic[random.permutation(rare)]


@kernel
def _prune_costs(nodes: Array, alpha: float, costs: Floats) -> None:
    """Lower each node's cost to that of its best subtree, where each split costs `alpha`."""
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node].skip:
            costs[node] = min(costs[node], costs[node + 1] + costs[node + nodes[node].skip] + alpha)


@dataclass(frozen=True)
class _Lookahead:
    """Nodes are numbered as in a heap: the root is 1, and the children of n are 2n and 2n + 1."""

    problem: Problem
    weights: Floats
    grower_params: GrowerParameters
    random: np.random.Generator
    threads: int

    def grow(self, leaves: int) -> Tree:
        """A tree grown past this many leaves, whose top is chosen to be best at that size."""
        everything = np.arange(len(self.weights), dtype=np.uint32)
        alpha = self._alpha(everything, leaves)
        waiting, ends = [(0.0, 1, everything)], {}
        splits: dict[int, Tree] = {}
        while waiting and len(splits) < min(_NODES, leaves - 1):
            _, node, rows = heapq.heappop(waiting)
            horizon = math.ceil(math.log2(leaves * len(rows) / len(everything) + 1)) + 1
            depth = min(horizon, _DEEPEST, self._room(node) - 1)
            if depth < 1 or not (stump := self._choose(rows, alpha, depth)):
                ends[node] = rows
                continue
            splits[node], (left,) = stump, self._go_left([stump], rows)
            for side, own in enumerate((rows[left], rows[~left])):
                cost = len(own) * stump.impurity[1 + side]
                heapq.heappush(waiting, (-cost, 2 * node + side, own))
        ends |= {node: rows for _, node, rows in waiting}
        trees: dict[int, Tree] = {}
        for room in set(map(self._room, ends)):
            nodes = [node for node in ends if self._room(node) == room]
            trees |= zip(nodes, self._grow([ends[n] for n in nodes], max_depth=room), strict=True)
        for node in sorted(splits, reverse=True):
            trees[node] = graft(splits[node], {1: trees[2 * node], 2: trees[2 * node + 1]})
        return trees[1]

    def _room(self, node: int) -> int:
        """How many levels may follow."""
        return (self.grower_params.max_depth or 2**30) - node.bit_length() + 1

    def _alpha(self, rows: Array, leaves: int) -> float:
        """What a split must gain to be part of the greedy tree of this size."""
        fewest = max(self.grower_params.min_samples_split, len(rows) // (8 * leaves))
        (tree,) = self._grow([rows], min_samples_split=fewest)
        alphas = np.sort(effective_alphas(tree, split_gains(tree, sizing_costs(tree))))[::-1]
        return float(alphas[min(leaves, len(alphas)) - 1] * tree.weighted_n_node_samples[0])

    def _choose(self, rows: Array, alpha: float, depth: int) -> Tree | None:
        """The best split, as a tree of two leaves. The greedy one stands unless it is beaten."""
        (greedy,) = self._grow([rows], max_depth=1)
        if greedy.n_leaves == 1:
            return None
        some = self._some(rows, _ROWS_TO_COMPARE)
        stumps, lefts = self._propose(greedy, some)
        share = self.weights[some].sum() / self.weights[rows].sum()
        best = self._best(some, lefts, alpha * share, depth) if len(stumps) > 1 else 0
        if best and len(some) < len(rows):  # a sample can miss a few rows that matter much
            best *= self._best(rows, self._go_left([greedy, stumps[best]], rows), alpha, depth)
        return replace(stumps[best], impurity=greedy.impurity, fitted=greedy.fitted)

    def _propose(self, greedy: Tree, rows: Array) -> tuple[list[Tree], Array]:
        """The greedy split, then others: the best of a few columns, and the best balanced ones."""
        tried = max(1, len(self.problem.ranked.columns) // 3)
        loose, even = (
            self._grow(
                [self._some(rows, _ROWS_TO_PROPOSE) for _ in range(_CANDIDATES)],
                max_depth=1,
                min_samples_split=2,
                min_samples_leaf=1,
                min_weight_fraction_leaf=lightest,
                max_features=tried,
            )
            for lightest in (0.02, 0.3)
        )
        stumps = [greedy, *(s for pair in zip(loose, even, strict=True) for s in pair)]
        stumps = [stump for stump in stumps if stump.n_leaves > 1]
        lefts = self._go_left(stumps, rows)
        distinct: dict[tuple[int, int], int] = {}
        for index, share in enumerate(lefts.mean(axis=1).tolist()):
            if 0 < share < 1:
                distinct.setdefault((stumps[index].split(0).column, round(12 * share)), index)
        kept = list(distinct.values())[:_CANDIDATES] if 0 in distinct.values() else [0]
        return [stumps[index] for index in kept], lefts[kept]

    def _best(self, rows: Array, lefts: Array, alpha: float, depth: int) -> int:
        """Which of these partitions of the rows leads to the cheapest pruned tree."""
        sides = [rows[side] for left in lefts for side in (left, ~left)]
        fewest = max(2, min(len(rows) // _FINEST_SHARE, _ROWS_TO_COMPARE // _FINEST_SHARE * 2))
        totals = np.zeros(len(lefts))
        for index, tree in enumerate(self._grow(sides, max_depth=depth, min_samples_split=fewest)):
            costs = sizing_costs(tree) * tree.weighted_n_node_samples[0]
            _prune_costs(tree.nodes, alpha, costs)
            totals[index // 2] += costs[0]
        return int((totals <= totals.min() * (1 + 1e-9)).argmax())

    def _grow(self, sets_of_rows: Sequence[Array], **changes: Any) -> list[Tree]:
        seeds = self.random.integers(2**63, size=len(sets_of_rows)).tolist()
        samples = list(map(Sample, sets_of_rows, map(self.weights.take, sets_of_rows), seeds))
        return grow(self.problem, samples, self.grower_params._replace(**changes), self.threads)

    def _go_left(self, stumps: Sequence[Tree], rows: Array) -> Array:
        """A mask of (stumps, rows)."""
        leaves = Predictor(stumps).apply(self.problem.ranked.table.take(rows), 1)
        return np.ascontiguousarray(leaves.T == 1)

    def _some(self, rows: Array, count: int) -> Array:
        if len(rows) <= count:
            return rows
        return rows[np.sort(self.random.choice(len(rows), count, replace=False, shuffle=False))]
