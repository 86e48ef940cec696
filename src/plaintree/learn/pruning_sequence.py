"""A tree's nested subtrees, from cost-complexity pruning, and their losses on held-out rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.pruning import effective_alphas, node_costs, split_gains
from plaintree.jit import kernel
from plaintree.model.edits import collapse
from plaintree.model.tasks import Task, task_of
from plaintree.model.tree import Tree

_LEAST_PROBABILITY = 1e-9  # keeps the log loss finite
_PAST_THE_TIE = 0.1  # of the way on to the node's own shares, so that its class clearly leads


@kernel
def _shrink(
    parents: Array, shares: Floats, values: Floats, shrinkage: float, shrunk: Floats
) -> None:
    """Hierarchical shrinkage: average each node's value with its parent's shrunk value.

    parents, shares: (nodes,) each node's parent, and its share of the training weight
    values, shrunk: (nodes, classes or targets) input and output
    """
    for node in range(len(parents)):
        own, parent = shares[node] / (shares[node] + shrinkage), parents[node]
        for part in range(values.shape[1]):
            value = values[node, part]
            if node:
                value = own * value + (1 - own) * shrunk[parent, part]
            shrunk[node, part] = value


@kernel
def _add_children(nodes: Array, totals: Floats) -> None:
    """Give each split the sum of its children's rows of the (nodes, anything) `totals`."""
    for node in range(len(nodes) - 1, -1, -1):
        skip = nodes[node].skip
        for part in range(totals.shape[1] if skip else 0):
            totals[node, part] = totals[node + 1, part] + totals[node + skip, part]


def _sum_over_leaves(tree: Tree, by_leaf: Array) -> Floats:
    """`Tree.sum_over_leaves`, compiled. Sizing calls it too often for NumPy's overhead."""
    totals = np.empty((tree.node_count, by_leaf.shape[1]))
    totals[tree.is_leaf] = by_leaf
    _add_children(tree.nodes, totals)
    return totals


@kernel
def _keep_majority(shares: Floats, shrunk: Floats) -> None:
    """Undo as much shrinkage as it takes for each node to predict its own commonest class.

    shares, shrunk: (nodes, classes) before and after shrinkage; `shrunk` is changed
    """
    for node in range(len(shares)):
        own, value, top, undone = shares[node], shrunk[node], 0, -1.0
        for part in range(len(own)):
            if own[part] > own[top] or (own[part] == own[top] and value[part] > value[top]):
                top = part
        for part in range(len(own)):
            lead, deficit = own[top] - own[part], value[part] - value[top]
            if lead > 0 and deficit >= 0:
                undone = max(undone, deficit / (deficit + lead))
        if undone >= 0:
            undone += (1 - undone) * _PAST_THE_TIE
            for part in range(len(own)):
                value[part] += undone * (own[part] - value[part])


@kernel
def _add_losses(
    values: Floats, sums: Floats, weights: Floats, squares: Floats, best: Floats
) -> None:
    """Add a block of classes or targets to each node's loss on its held-out rows, as a leaf.

    values, sums: (nodes, block) what the node predicts, and its rows' weighted sum of the targets
    weights: (nodes,) the weight of those rows
    squares: (nodes,) their squared errors so far; updated
    best: (nodes, 2) the largest value so far, and the sum for that class; updated
    """
    for node in range(len(values)):
        total, largest, right = squares[node], best[node, 0], best[node, 1]
        for part in range(values.shape[1]):
            value = values[node, part]
            total += value * (weights[node] * value - 2 * sums[node, part])
            if value > largest:
                largest, right = value, sums[node, part]
        squares[node], best[node, 0], best[node, 1] = total, largest, right


class SearchGrid(NamedTuple):
    """The shrinkages and sizes to choose among."""

    shrinkages: Floats  # the weight of a parent's value, as a share of the training weight
    sizes: Array  # leaves
    log_loss: bool = False  # whether that is the loss, for classes

    @staticmethod
    def of(most_leaves: int, n_rows: int, size_step: float, fewest: int = 1) -> "SearchGrid":
        shrinkages = 3.0 ** -np.arange(24, 0, -1)
        shrinkages = shrinkages[(shrinkages * n_rows > 0.2) & (shrinkages * n_rows < 1000)]
        steps = np.arange(np.log(most_leaves) / np.log(size_step))
        sizes = np.append(np.rint(size_step**steps), most_leaves)
        sizes = np.unique(sizes.clip(min=min(fewest, most_leaves)))
        return SearchGrid(np.append(0.0, shrinkages), sizes.astype(np.intp))


class FoldLosses(NamedTuple):
    """Sums over some held-out rows. The arrays are (shrinkages, sizes)."""

    losses: Floats  # squared errors, of numbers or of probabilities; plus `misses`, for classes
    misses: Floats  # the weight of the wrong classes, or the squared errors
    whole: float  # the misses that would score 0: all the weight, or those of one leaf


class PruningSequence(NamedTuple):
    """The tree of n leaves makes the first n - 1 splits of `order`."""

    tree: Tree
    order: Array
    fewest_leaves: int = 1  # a smaller tree lacks some split that must be kept

    @staticmethod
    def of(tree: Tree, kept: Sequence[int] = ()) -> "PruningSequence":
        """Order the splits so that cost-complexity pruning would remove the last one first.

        The `kept` splits, and those above them, come before all others.
        """
        splits = np.flatnonzero(~tree.is_leaf)
        alphas = effective_alphas(tree, split_gains(tree, sizing_costs(tree)))[splits]
        for node in kept:
            alphas[(splits <= node) & (node < splits + tree.subtree_sizes[splits])] = np.inf
        order = splits[np.argsort(-alphas, kind="stable")]
        return PruningSequence(tree, order, len(kept) + 1)

    @staticmethod
    def from_order(tree: Tree, order: Sequence[int]) -> "PruningSequence":
        """With a model's saved order of splits, if that is valid for this tree."""
        if sorted(order) == np.flatnonzero(~tree.is_leaf).tolist():
            places = np.full(tree.node_count + 1, -1)
            places[list(order)] = np.arange(len(order))
            if (places[tree.parents[list(order)]] < np.arange(len(order))).all():
                return PruningSequence(tree, np.array(order, np.intp))
        return PruningSequence.of(tree)

    def cut(self, leaves: int) -> "PruningSequence":
        """The sequence up to the tree of this many leaves."""
        order = (np.cumsum(self.kept(leaves)) - 1)[self.order[: leaves - 1]]
        return PruningSequence(collapse(self.tree, ~self._opened(leaves)), order)

    def kept(self, leaves: int) -> Array:
        """A mask of the nodes that the tree of this many leaves has."""
        return np.append(True, self._opened(leaves)[self.tree.parents[1:]])

    def shrunk(self, shrinkage: float) -> "PruningSequence":
        """The same sequence with hierarchical shrinkage applied to every node's value."""
        if not shrinkage:
            return self
        values = self._shrunk(self.tree.node_values, shrinkage)
        return PruningSequence(self.tree.with_values(values), self.order)

    def predict(self, reached: Array, shrinkage: float, leaves: int) -> Floats:
        """What a subtree predicts for rows that reach these leaves of the whole tree."""
        ends = self.ancestors(reached, leaves)
        if not self.tree.is_huge:
            return self._shrunk(self.tree.node_values, shrinkage)[ends]
        numbers = np.cumsum(self.kept(leaves)) - 1
        return np.asarray(self.cut(leaves).shrunk(shrinkage).tree.node_values[numbers[ends]])

    def ancestors(self, nodes: Array, leaves: int) -> Array:
        """For leaves of the whole tree, the leaf of a subtree at or above each."""
        ends = np.flatnonzero(self.kept(leaves) & ~self._opened(leaves))
        return np.asarray(ends[np.searchsorted(ends, nodes, "right") - 1])

    def fold_losses(
        self, totals: list[Floats], grid: SearchGrid, scale: Floats, task: Task
    ) -> FoldLosses:
        """Score the whole grid from the held-out rows' `leaf_totals` at the same `scale`."""
        tree = self.tree
        weights, squares = _sum_over_leaves(tree, np.column_stack(totals[:2])).T.copy()
        by_leaf = np.column_stack(totals[2:]) if totals[3:] else totals[2]
        sums = np.zeros((2, len(grid.shrinkages), tree.node_count))
        sums[0], log_losses = squares, np.zeros(sums.shape[1:])
        best = np.full((len(tree.class_counts) or 1, *sums.shape[1:], 2), -np.inf)
        for output, block, values in self._value_blocks():
            values = task.centred(values, tree, scale)
            held_out = _sum_over_leaves(tree, by_leaf.reshape(tree.n_leaves, -1)[:, block])
            for step, shrinkage in enumerate(grid.shrinkages):
                shrunk = self._shrunk(values, shrinkage)
                if task.is_rate:  # the deviance
                    logs = np.log(shrunk.clip(_LEAST_PROBABILITY * (values[0, 0] or 1)))
                    sums[0, step] += weights * shrunk[:, 0] - (held_out * logs)[:, 0]
                    continue
                _add_losses(shrunk, held_out, weights, sums[0, step], best[output, step])
                if grid.log_loss:
                    log_losses[step] -= (held_out * np.log(shrunk.clip(_LEAST_PROBABILITY))).sum(1)
        sums[1] = (weights - best[..., 1]).sum(axis=0) if task.has_classes else sums[0]
        sums[0] = log_losses if grid.log_loss else sums[0] + sums[1] * task.has_classes
        order = self.order[: grid.sizes[-1] - 1]
        changes = sums.take(order + 1, 2) + sums.take(tree.children_right[order], 2)
        changes -= sums.take(order, 2)
        running = np.cumsum(np.concatenate([sums[:, :, :1], changes], axis=2), axis=2)
        losses, misses = np.maximum(running[:, :, np.minimum(grid.sizes - 1, len(order))], 0)
        return FoldLosses(losses, misses, float(squares[0]))

    def _value_blocks(self) -> Iterator[tuple[int, slice, Floats]]:
        """`node_values` in the blocks of `class_weight_blocks`, or whole in regression."""
        tree = self.tree
        if not tree.class_counts:
            yield 0, slice(None), tree.node_values
        for output, block, weights in tree.class_weight_blocks():
            shares = weights / tree.weighted_n_node_samples[:, None]
            yield output, block, shares if tree.fitted is None else tree.fitted[:, block].copy()

    def _shrunk(self, values: Floats, shrinkage: float) -> Floats:
        weights, shrunk = self.tree.weighted_n_node_samples, np.empty(values.shape)
        values.setflags(write=False)  # as a tree's own are; another flag would compile anew
        _shrink(self.tree.parents, weights / weights[0], values, float(shrinkage), shrunk)
        # This needs all classes at once. A huge tree's size is chosen without it, block by block.
        if shrinkage and self.tree.class_counts == values.shape[1:]:
            _keep_majority(values, shrunk)
        return shrunk

    def _opened(self, leaves: int) -> Array:
        is_open = np.zeros(self.tree.node_count, np.bool_)
        is_open[self.order[: leaves - 1]] = True
        return is_open


def sizing_costs(tree: Tree) -> Floats:
    """Each node's impurity plus its error rate (for classes), times its share of the weight."""
    tree.cache_weights(_sum_over_leaves)
    return node_costs(tree) + task_of(tree.class_counts).misclassified(tree)
