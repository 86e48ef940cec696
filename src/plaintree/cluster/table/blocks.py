"""What a worker holds of a table: blocks of rows, and a description of the whole."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.cluster.table.keys import KeyScale
from plaintree.engine.problem import Problem
from plaintree.engine.ranking import rank
from plaintree.model.tree import Tree, narrowed
from plaintree.table.schema import Schema
from plaintree.table.table import Table


class Block(NamedTuple):
    """Some rows, as the kernels read them."""

    cells: Array  # (columns, rows)
    targets: Array  # class indices or numbers
    weights: Floats | None

    @staticmethod
    def joined(*blocks: "Block") -> "Block":
        cells, targets, weights = zip(*blocks, strict=True)
        all_weights = None if weights[0] is None else np.concatenate(weights)
        return Block(np.concatenate(cells, axis=1), np.concatenate(targets), all_weights)

    @property
    def n_rows(self) -> int:
        return len(self.targets)

    def take(self, rows: Array) -> "Block":
        weights = None if self.weights is None else self.weights.take(rows)
        return Block(self.cells.take(rows, axis=1), self.targets.take(rows), weights)


class Units(NamedTuple):
    """Blocks hold targets and weights in these units, in which their products stay finite."""

    target: float
    weight: float
    class_factors: Floats | None  # from `class_weight`
    lightest: float | None  # None if all rows weigh the same

    def restore(self, tree: Tree, problem: Problem) -> Tree:
        """A tree that was grown on the blocks' targets and weights, as if on the user's."""
        return replace(
            tree,
            impurity=problem.true_impurity(tree.impurity),
            leaf_weights=narrowed(tree.leaf_weights * np.float64(self.weight)),
            fitted=None if tree.fitted is None else tree.fitted * self.target,
        )


class TableInfo(NamedTuple):
    """What every task needs to know of the whole table."""

    schema: Schema
    criterion: str
    scale: KeyScale
    units: Units

    def table(self, block: Block) -> Table:
        return Table(self.schema.columns, block.cells.T, block.n_rows)

    def targets(self, block: Block) -> Array:
        """(rows, 1), in the user's units."""
        targets = block.targets[:, None]
        return targets if self.schema.class_counts else targets * self.units.target

    def problem(self, block: Block) -> Problem:
        """The ranked rows. Ties break by the whole table's distinct counts."""
        ranked = rank(self.table(block), threads=1)._replace(columns=self.schema.columns)
        ranked.ranks.facts["distinct"] = [column.distinct for column in self.schema.columns]
        return Problem(ranked, self.criterion, block.targets[:, None], self.schema.class_counts)
