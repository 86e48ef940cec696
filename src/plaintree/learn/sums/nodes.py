"""The nodes of a growing sum: each leaf's best split, and the trees that they make.

Each split is one feature of a linear model, its *contrast*: positive on the left, negative on the
right, 0 elsewhere, and of mean 0. Its coefficient is the difference between the two sides.
"""

from dataclasses import dataclass, field

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.growing.assembly import assemble
from plaintree.engine.growing.grower import TreeGrower
from plaintree.engine.growing.partition import is_heavier
from plaintree.engine.problem import GrowerParameters, Problem, Sample
from plaintree.learn.forced_splits import as_leaves
from plaintree.learn.refitting import with_default_side
from plaintree.model.conditions import Split
from plaintree.model.edits import join
from plaintree.model.tree import Tree
from plaintree.table.table import Table

_DEPTH_DISCOUNT = 0.75  # for each split above: a deep split is one of many, so its gain flatters


@dataclass(eq=False)
class SumNode:
    """A leaf, or with `children` a split."""

    path: dict["SumNode", bool] = field(default_factory=dict)  # whether it is left of each above
    children: tuple["SumNode", ...] = ()
    split: Split = field(init=False)  # of a leaf, the best that was found
    credit: float = field(init=False)  # the share of its gain that counts
    share: Array = field(init=False)  # of its weight, on the left: a scalar of the weights' type
    sides: dict[bool, Array] = field(init=False)  # masks of the rows, by whether they go left
    contrast: Floats = field(init=False)

    def rows(self, n_rows: int) -> Array:
        masks = (split.sides[is_left] for split, is_left in reversed(self.path.items()))
        return next(masks) if self.path else np.ones(n_rows, bool)

    def route(self, table: Table, weights: Floats | None = None) -> Floats:
        """Split the rows that its parent was last given. `weights` centre the contrast on them."""
        rows = self.rows(table.n_rows)
        left = rows & self.split.goes_left(self._cells(table))
        if weights is not None:
            self.share = (weights @ left) / (weights @ rows)
        self.sides, self.contrast = {True: left, False: rows ^ left}, left - self.share * rows
        return np.asarray(self.contrast)

    def preorder(self) -> list["SumNode"]:
        return [self, *(node for child in self.children for node in child.preorder())]

    def as_tree(self, problem: Problem, weights: Floats) -> Tree:
        """Its subtree, with the problem's rows counted in it. They must be the last routed."""
        rows = self.rows(len(weights))
        (own,) = as_leaves(problem, [Sample.of(len(rows), weights * rows)])
        if not self.children:
            return own
        sides = [child.as_tree(problem, weights) for child in self.children]
        left = is_heavier(*(side.weighted_n_node_samples[0] for side in sides))
        split = with_default_side(self.split, self._cells(problem.ranked.table)[rows], left)
        return join(split, own, *sides)

    def _cells(self, table: Table) -> Array:
        return table.column_block(self.split.column, self.split.column + 1).ravel()


def find_splits(
    nodes: list[SumNode], problem: Problem, weights: Floats, params: GrowerParameters
) -> list[SumNode]:
    """The nodes that can be split, each with its best split, the largest gain first."""
    listed = (np.flatnonzero(node.rows(len(weights))) for node in nodes)
    samples = [Sample(rows.astype(np.uint32), weights[rows]) for rows in listed]
    grower = TreeGrower(problem, samples, params._replace(max_depth=1, discount_levels=True))
    roots, children = grower.split_once(grower.roots, problem.tie_order)
    if not len(children):
        return []
    leaves = grower.split_once(children, problem.tie_order)[0]  # in pairs, in the roots' order
    trees, places = assemble(grower, threads=1), np.flatnonzero(roots["column"] >= 0)
    gains = roots["gain"][places]  # less what a column gains from its many levels alone
    undiscounted = roots["cost"][places] - leaves["cost"].reshape(-1, 2).sum(axis=1)
    for at, share in zip(places, gains / np.maximum(undiscounted, gains + 1e-300), strict=True):
        nodes[at].split = trees[at].split(0)
        nodes[at].credit = share * _DEPTH_DISCOUNT ** len(nodes[at].path)
    return [nodes[at] for at in places[np.argsort(-gains, kind="stable")]]
