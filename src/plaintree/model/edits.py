"""Build and edit trees. A tree is immutable, so every edit returns a new one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.model.conditions import Interval, Split
from plaintree.model.nodes import BY_LEVELS, FLAG_BITS, LEVELS_LEFT, MISSING_LEFT, pack_nodes
from plaintree.model.tree import Tree, narrowed
from plaintree.table.schema import Column


class NodeArrays(NamedTuple):
    """Trees in preorder, without links between nodes, so that nodes can be dropped or inserted.

    The first four arrays have an entry for each node. The others are as in `Tree`.
    """

    is_split: Array
    columns: Array
    flags: Array
    thresholds: Floats  # for a split on a category, where its list starts in `levels`
    levels: Array
    impurity: Floats
    leaf_rows: Array
    leaf_weights: Array
    fitted: Floats | None

    @staticmethod
    def of(trees: Sequence[Tree]) -> "NodeArrays":
        def joined(name: str) -> Array:
            return np.concatenate([getattr(tree, name) for tree in trees])

        thresholds, splits, skips = (
            np.concatenate([tree.nodes[field] for tree in trees])
            for field in ("threshold", "split", "skip")
        )
        listed = np.flatnonzero(splits & BY_LEVELS)
        sizes = np.array([(tree.node_count, len(tree.levels)) for tree in trees])
        first_nodes, first_levels = (sizes.cumsum(axis=0) - sizes).T
        thresholds[listed] += first_levels[np.searchsorted(first_nodes, listed, "right") - 1]
        fitted = joined("node_values") if any(t.fitted is not None for t in trees) else None
        others = map(joined, ("levels", "impurity", "leaf_rows", "leaf_weights"))
        columns, flags = splits >> FLAG_BITS, splits & 2**FLAG_BITS - 1
        return NodeArrays(skips > 0, columns, flags, thresholds, *others, fitted)  # type: ignore[call-arg]

    def take(self, nodes: Array) -> "NodeArrays":
        """The nodes with these indices, in that order."""
        leaves = (np.cumsum(~self.is_split) - 1)[nodes[~self.is_split[nodes]]]
        rules = self.is_split[nodes], self.columns[nodes], self.flags[nodes], self.thresholds[nodes]
        amounts = self.impurity[nodes], self.leaf_rows[leaves], self.leaf_weights[leaves]
        fitted = None if self.fitted is None else self.fitted[nodes]
        return NodeArrays(*rules, self.levels, *amounts, fitted)

    def with_splits(self, splits: Mapping[int, Split]) -> "NodeArrays":
        """Write these splits at their nodes. The arrays by node are changed in place."""
        lists: list[int] = []
        for node, (left, _) in splits.items():
            self.is_split[node], self.columns[node] = True, left.column
            self.flags[node] = MISSING_LEFT * left.missing
            if isinstance(left, Interval):
                self.thresholds[node] = left.high
            else:
                self.flags[node] |= BY_LEVELS | LEVELS_LEFT * (not left.negated)
                self.thresholds[node] = len(self.levels) + len(lists)
                lists += [len(left.levels), *sorted(left.levels)]
        return self._replace(levels=np.append(self.levels, np.array(lists, np.uint32)))


def from_arrays(arrays: NodeArrays, class_counts: tuple[int, ...], n_features: int) -> list[Tree]:
    """The trees that the arrays hold. Raises a ValueError if they are not whole, valid trees."""
    nodes, bounds = pack_nodes(*arrays[:4])
    return Tree.many(bounds, nodes, *arrays[4:], class_counts, n_features)


def collapse(tree: Tree, to_leaves: Array) -> Tree:
    """The tree in which the nodes of this mask are leaves."""
    tops = np.flatnonzero(to_leaves)
    kept = np.flatnonzero(_outside(tree, tops, first=tops + 1))
    is_split = ~(tree.is_leaf | to_leaves)[kept]
    leaves = kept[~is_split]
    arrays = NodeArrays.of([tree]).take(kept)
    blocks = [narrowed(weights[leaves]) for _, _, weights in tree.class_weight_blocks()]
    arrays = arrays._replace(
        is_split=is_split,
        leaf_rows=narrowed(tree.n_node_samples[leaves]),
        leaf_weights=np.hstack(blocks or [narrowed(tree.class_weights[leaves])]),
    )
    return from_arrays(arrays, tree.class_counts, tree.n_features)[0]


def graft(tree: Tree, subtrees: Mapping[int, Tree]) -> Tree:
    """The tree with another subtree at each of these nodes, none of which lies below another."""
    runs, kept_from, start = [], 0, tree.node_count
    for node, subtree in (grafts := sorted(subtrees.items())):
        runs += [np.arange(kept_from, node), start + np.arange(subtree.node_count)]
        kept_from, start = node + tree.subtree_sizes[node], start + subtree.node_count
    order = np.concatenate([*runs, np.arange(kept_from, tree.node_count)])
    arrays = NodeArrays.of([tree, *(subtree for _, subtree in grafts)]).take(order)
    return from_arrays(arrays, tree.class_counts, tree.n_features)[0]


def join(split: Split, root: Tree, left: Tree, right: Tree) -> Tree:
    """The tree that makes this split above two subtrees. `root` is one leaf of all their rows."""
    arrays = NodeArrays.of([root, left, right]).with_splits({0: split})
    arrays = arrays._replace(leaf_rows=arrays.leaf_rows[1:], leaf_weights=arrays.leaf_weights[1:])
    return from_arrays(arrays, root.class_counts, root.n_features)[0]


def remove_branches(tree: Tree, tops: Array) -> tuple[Tree, Array]:
    """Drop the subtrees at `tops`, and put each one's sibling in their parent's place.

    Returns the new tree, and a mask of the old nodes that it keeps.
    """
    kept = _outside(tree, tops, first=tops)
    kept[tree.parents[tops]] = False
    arrays = NodeArrays.of([tree]).take(np.flatnonzero(kept))
    return from_arrays(arrays, tree.class_counts, tree.n_features)[0], kept


def list_ordered_levels(tree: Tree, columns: Sequence[Column]) -> Tree:
    """`list_levels` for the ordered categories, which the engine splits by their positions."""
    ordered = [(index, column) for index, column in enumerate(columns) if column.ordered]
    return list_levels(tree, {index: np.arange(len(each.levels)) for index, each in ordered})


def list_levels(tree: Tree, numbers: Mapping[int, Array]) -> Tree:
    """Restate each threshold on these columns as the list of levels on its lighter side.

    `numbers` has, by column, what stood for each level. As a list, the split needs no special case
    in an export, and an unknown level follows the heavier branch. So does one whose number is NaN.
    """
    tree = tree.scratch_copy()
    arrays, weights = NodeArrays.of([tree]), tree.weighted_n_node_samples
    lists, cuts = [arrays.levels], np.flatnonzero(~tree.is_leaf & (tree.flags & BY_LEVELS == 0))
    for column, by_level in numbers.items():
        nodes = cuts[tree.feature[cuts] == column]
        lists_left = weights[nodes + 1] <= weights[tree.children_right[nodes]]
        is_listed = (by_level <= tree.threshold[nodes, None]) == lists_left[:, None]
        is_listed &= ~np.isnan(by_level)
        counts = is_listed.sum(axis=1)
        starts = np.cumsum(counts) - counts
        arrays.thresholds[nodes] = sum(map(len, lists)) + starts + np.arange(len(nodes))
        arrays.flags[nodes] |= (BY_LEVELS + LEVELS_LEFT * lists_left).astype(arrays.flags.dtype)
        lists.append(np.insert(np.nonzero(is_listed)[1], starts, counts))  # each after its count
    arrays = arrays._replace(levels=np.concatenate(lists))
    return from_arrays(arrays, tree.class_counts, tree.n_features)[0]


def make_monotonic(tree: Tree, directions: Array | None) -> Tree:
    """Clip the values so that the two subtrees of a split on a constrained column do not overlap.

    The grower sees to that, but shrinkage and edits move values. Inner nodes are clipped too, so
    that any pruned tree keeps the constraint. `directions` is as `monotonic_cst`.
    """
    if directions is None:
        return tree
    values, sizes = tree.node_values[:, -1].copy(), tree.subtree_sizes
    splits = np.flatnonzero(~tree.is_leaf)
    for node in splits[directions[tree.feature[splits]] != 0].tolist():
        sides = np.split(values[node + 1 : node + sizes[node]], [sizes[node + 1]])
        low, high = sides[:: directions[tree.feature[node]]]
        middle = np.clip(low.max() / 2 + high.min() / 2, *sorted([low[0], high[0]]))
        low.clip(max=middle, out=low)
        high.clip(min=middle, out=high)
    by_class = [1 - values, values] if tree.class_counts else [values]
    return tree.with_values(np.column_stack(by_class))


def _outside(tree: Tree, tops: Array, first: Array) -> Array:
    """A mask that is false from each `first` node to the end of the subtree at its top."""
    size, ends = tree.node_count + 1, tops + tree.subtree_sizes[tops]
    covering = np.cumsum(np.bincount(first, minlength=size) - np.bincount(ends, minlength=size))
    return np.asarray(covering[:-1] == 0)
