"""The trees as one `TreeEnsemble`. Its leaves hold one number, so that is the leaf's own."""

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.export.inputs import own_trees
from plaintree.export.model_file.trees import NodeKind, TreeArrays, flattened
from plaintree.export.onnx.graph import Graph
from plaintree.export.onnx.inputs import gap_code
from plaintree.model.model import Model

_AT_MOST, _MEMBER = 0, 6  # the modes of its nodes


def find_leaves(graph: Graph, model: Model, features: str, used: list[int]) -> str:
    """(rows, trees): the leaf that each row reaches in each tree, counted from the left."""
    trees = list(own_trees(model))
    arrays = flattened(trees)
    is_leaf = arrays.kinds == NodeKind.LEAF
    sizes = np.array([tree.node_count for tree in trees])
    roots, splits = np.cumsum(sizes) - sizes, np.flatnonzero(~is_leaf)
    places = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1  # among their own sort
    rights = np.concatenate(
        [tree.children_right + root for tree, root in zip(trees, roots, strict=True)]
    )
    kinds = arrays.kinds[splits]
    by_levels, flipped = kinds != NodeKind.THRESHOLD, kinds == NodeKind.LEVELS_RIGHT
    # A node's test is true for the low side, or for the side of its listed levels.
    if_true = np.where(flipped, rights[splits], splits + 1)
    if_false = np.where(flipped, splits + 1, rights[splits])
    missing_true = arrays.missing_left != flipped
    thresholds = np.zeros(len(splits))
    thresholds[~by_levels] = arrays.thresholds

    members = _level_sets(model, arrays, arrays.columns[by_levels], missing_true[by_levels])

    # A tree of one leaf is a node whose branches both lead to it.
    lone = roots[sizes == 1]
    if_true, if_false = np.append(if_true, lone), np.append(if_false, lone)

    def padded(values: Array) -> Array:
        return np.pad(values, (0, len(lone)))

    leaves = graph.apply(
        "TreeEnsemble",
        features,
        n_targets=len(trees),
        nodes_modes=padded(np.where(by_levels, _MEMBER, _AT_MOST)).astype(np.uint8),
        nodes_splits=padded(thresholds),
        leaf_weights=np.concatenate([np.arange(tree.n_leaves, dtype=float) for tree in trees]),
        membership_values=members if len(members) else None,
    )
    graph.list_on_last_node(
        tree_roots=np.where(sizes == 1, len(splits) + np.cumsum(sizes == 1) - 1, places[roots]),
        nodes_featureids=padded(np.searchsorted(used, arrays.columns)),
        nodes_missing_value_tracks_true=padded(missing_true & ~by_levels),
        nodes_truenodeids=places[if_true],
        nodes_trueleafs=is_leaf[if_true],
        nodes_falsenodeids=places[if_false],
        nodes_falseleafs=is_leaf[if_false],
        leaf_targetids=np.repeat(np.arange(len(trees)), (sizes + 1) // 2),
    )
    return leaves


def _level_sets(model: Model, arrays: TreeArrays, columns: Array, with_gaps: Array) -> Floats:
    """For each split by levels: those, the code of a gap if gaps go with them, and NaN to end."""
    ends = np.cumsum(arrays.level_counts, dtype=np.intp)
    members = np.insert(arrays.levels.astype(float), ends, np.nan)
    # An empty set is not allowed, so it gets the next code, which no cell has.
    extras = np.array(list(map(gap_code, model.schema.columns)))[columns] + ~with_gaps
    wanted = with_gaps | (arrays.level_counts == 0)
    return np.insert(members, np.flatnonzero(np.isnan(members))[wanted], extras[wanted])
