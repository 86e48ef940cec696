"""Grow trees whose top splits are on columns that the user chose."""

from collections.abc import Sequence

import numpy as np

from plaintree.engine.audit import best_split
from plaintree.engine.growing import grow
from plaintree.engine.problem import GrowerParameters, Problem, Sample
from plaintree.errors import DataError
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.model.conditions import Split
from plaintree.model.edits import join, make_monotonic
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.schema import column_indices


def grow_forced(
    problem: Problem,
    samples: Sequence[Sample],
    params: GrowerParameters,
    threads: int,
    first: Sequence[int],
) -> list[Tree]:
    """`grow`, with a level of splits on each of the `first` columns in turn.

    A node that cannot be split on its level's column goes on to the next one.
    """
    if not first:
        return grow(problem, samples, params, threads)

    def subtree(sample: Sample, limits: GrowerParameters, first: Sequence[int]) -> Tree:
        if not first or limits.max_depth == 0:
            return grow(problem, [sample], limits, threads)[0]
        if not (split := best_on_column(problem, sample, limits, first[0])):
            return subtree(sample, limits, first[1:])
        sides = partition(problem, sample, split)
        shares = (side.weights.sum() / sample.weights.sum() for side in sides)
        below = map(subtree, sides, (for_subtree(limits, 1, s) for s in shares), [first[1:]] * 2)
        return join(split, *as_leaves(problem, [sample]), *below)

    trees = [make_monotonic(subtree(each, params, first), params.monotonic_cst) for each in samples]
    if not (most := params.max_leaf_nodes):
        return trees
    return [forced_sequence(first, tree).cut(most).tree for tree in trees]


def forced_sequence(first: Sequence[int], tree: Tree) -> PruningSequence:
    """The pruning sequence that keeps the forced splits."""
    return PruningSequence.of(tree, _forced_nodes(tree, first))


def _forced_nodes(tree: Tree, first: Sequence[int], node: int = 0) -> list[int]:
    """The splits that `grow_forced` made on the `first` columns, at or below a node."""
    if not first or tree.feature[node] not in first:
        return []
    rest = first[first.index(tree.feature[node]) + 1 :]
    left, right = node + 1, int(tree.children_right[node])
    return [node, *_forced_nodes(tree, rest, left), *_forced_nodes(tree, rest, right)]


def with_forced_marked(model: Model, names: Sequence[str]) -> Model:
    """The model with its forced splits marked as chosen. Refuses a column that has none."""
    tree, first = model.tree, column_indices(model.schema.columns, names)
    nodes = _forced_nodes(tree, first)
    for name, column in zip(names, first, strict=True):
        if column not in tree.feature[nodes]:
            raise DataError(
                f"first names {name!r}, but no split on it fits within max_depth, max_leaves, "
                "min_leaf and any monotonic constraint. Relax those, or leave it out."
            )
    return model.with_provenance(chosen=tuple(map(tree.path, nodes)))


def for_subtree(params: GrowerParameters, depth: int, share: float) -> GrowerParameters:
    """The same limits, for a subtree that starts at this depth with this share of the weight."""
    return params._replace(
        max_depth=params.max_depth and max(params.max_depth - depth, 0),
        min_weight_fraction_leaf=params.min_weight_fraction_leaf / share,
        min_impurity_decrease=params.min_impurity_decrease / share,
    )


def as_leaves(problem: Problem, samples: Sequence[Sample]) -> list[Tree]:
    """For each sample, a tree of one leaf that holds its rows, weights, impurity and value."""
    return grow(problem, samples, GrowerParameters(max_depth=0), threads=1)


def partition(problem: Problem, sample: Sample, split: Split) -> list[Sample]:
    """The rows that go left, and those that go right."""
    cells = problem.ranked.table.column_block(split.column, split.column + 1)[0][sample.rows]
    left = split.goes_left(cells)
    sides = np.flatnonzero(left), np.flatnonzero(~left)
    return [Sample(sample.rows[side], sample.weights[side], sample.seed) for side in sides]


def best_on_column(
    problem: Problem, sample: Sample, params: GrowerParameters, column: int
) -> Split | None:
    """The column's best split within the limit on a leaf's rows and any monotonic constraint."""
    limits = GrowerParameters(
        min_samples_leaf=params.min_samples_leaf, monotonic_cst=params.monotonic_cst
    )
    return best_split(problem, sample, limits, column)
