"""Trees in a model file: as flat arrays or, if they are small, as readable lists of nodes.

The file holds no positions or offsets. They are computed here from the order of the nodes, so that
no file can point a kernel outside its arrays.
"""

from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import check
from plaintree.export.model_file.values import array_record, field, plain, value_record
from plaintree.model import nodes as layout
from plaintree.model.conditions import Interval
from plaintree.model.edits import NodeArrays, from_arrays
from plaintree.model.tree import Tree, narrowed
from plaintree.table.schema import TIME_KINDS, Level, Schema

MOST_TREES = 100_000
MOST_LISTED_NODES = 1_000


class NodeKind(IntEnum):
    LEAF = 0
    THRESHOLD = 1
    LEVELS_LEFT = 2
    LEVELS_RIGHT = 3


_LIST_KINDS = {"left_levels": NodeKind.LEVELS_LEFT, "right_levels": NodeKind.LEVELS_RIGHT}


class TreeArrays(NamedTuple):
    """Whole trees in preorder, one after another."""

    kinds: Array  # of each node
    impurities: Array
    columns: Array  # of each split
    missing_left: Array
    thresholds: Array  # of each split at a threshold
    level_counts: Array  # of each split by levels
    levels: Array
    rows: Array  # of each leaf
    weights: Array
    answers: Array | None = None  # each node's value, under the file's name for it


def trees_record(trees: Sequence[Tree], schema: Schema) -> Any:
    arrays = flattened(trees)
    _check_contents(arrays, schema)
    if len(arrays.kinds) <= MOST_LISTED_NODES:
        return [_listed_nodes(tree, schema) for tree in trees]
    named = {name: array for name, array in arrays._asdict().items() if array is not None}
    return {name: array_record(array, packed=True) for name, array in named.items()}


def read_trees(record: Any, schema: Schema) -> list[Tree]:
    if type(record) is dict:
        names = [name for name in TreeArrays._fields if name != "answers" or name in record]
        return _rebuilt(TreeArrays(*(field(record, name, Array) for name in names)), schema)
    check(type(record) is list and all(type(nodes) is list for nodes in record), "it has no trees")
    depths = [[field(node, "depth", int) for node in nodes] for nodes in record]
    trees = _rebuilt(_read_nodes(list(chain(*record)), schema), schema)
    check(depths == [tree.depths.tolist() for tree in trees], "a node is lost or out of place")
    return trees


def flattened(trees: Sequence[Tree]) -> TreeArrays:
    nodes = NodeArrays.of(trees)
    is_split, by_levels = nodes.is_split, nodes.flags & layout.BY_LEVELS > 0
    level_kinds = NodeKind.LEVELS_RIGHT - (nodes.flags & layout.LEVELS_LEFT > 0)
    counts_at = nodes.thresholds[by_levels].astype(np.intp)
    return TreeArrays(
        kinds=np.where(by_levels, level_kinds, is_split).astype(np.uint8),
        impurities=nodes.impurity,
        columns=narrowed(nodes.columns[is_split]),
        missing_left=nodes.flags[is_split] & layout.MISSING_LEFT > 0,
        thresholds=nodes.thresholds[is_split & ~by_levels],
        level_counts=narrowed(nodes.levels[counts_at]),
        levels=narrowed(np.delete(nodes.levels, counts_at)),
        rows=nodes.leaf_rows,
        weights=nodes.leaf_weights,
        answers=nodes.fitted,
    )


def _rebuilt(arrays: TreeArrays, schema: Schema) -> list[Tree]:
    """The trees, or a ValueError that says what is wrong with the arrays."""
    _check_sizes(arrays, schema)
    _check_contents(arrays, schema)
    is_split, by_levels = arrays.kinds != NodeKind.LEAF, arrays.kinds >= NodeKind.LEVELS_LEFT
    counts = arrays.level_counts.astype(np.intp)
    lists = np.insert(arrays.levels.astype(np.uint32), np.cumsum(counts) - counts, counts)
    thresholds = np.zeros(len(is_split))
    thresholds[by_levels] = np.cumsum(counts + 1) - counts - 1
    thresholds[arrays.kinds == NodeKind.THRESHOLD] = arrays.thresholds
    columns, flags = np.zeros((2, len(is_split)), np.uint32)
    columns[is_split], flags[is_split] = arrays.columns, arrays.missing_left * layout.MISSING_LEFT
    flags[by_levels] |= layout.BY_LEVELS
    flags[arrays.kinds == NodeKind.LEVELS_LEFT] |= layout.LEVELS_LEFT
    amounts = arrays.impurities, arrays.rows, arrays.weights, arrays.answers
    nodes = NodeArrays(is_split, columns, flags, thresholds, lists, *amounts)
    return from_arrays(nodes, schema.class_counts, len(schema.columns))


def _check_sizes(arrays: TreeArrays, schema: Schema) -> None:
    def expect(name: str, types: tuple[type, ...], *shape: int) -> None:
        array = getattr(arrays, name)
        allowed = array is not None and issubclass(array.dtype.type, types)
        check(allowed and array.shape == shape, f"the trees' {name} do not fit their nodes")

    whole, real = (np.integer,), (np.float64,)
    expect("kinds", whole, n_nodes := arrays.kinds.size)
    check(0 < n_nodes < 2**31, "it has no nodes, or too many")
    check(_within(arrays.kinds, 0, max(NodeKind)), "a node's kind is unknown")
    n_leaves, n_thresholds, *n_lists = (int(np.sum(arrays.kinds == each)) for each in NodeKind)
    expect("impurities", real, n_nodes)
    expect("columns", whole, n_nodes - n_leaves)
    expect("missing_left", (np.bool_,), n_nodes - n_leaves)
    expect("thresholds", real, n_thresholds)
    expect("level_counts", whole, sum(n_lists))
    check(_within(arrays.level_counts, 0, arrays.levels.size), "a list of levels is cut short")
    expect("levels", whole, int(arrays.level_counts.sum(dtype=np.intp)))
    expect("rows", (np.integer, np.floating), n_leaves)
    n_classes = sum(schema.class_counts)
    expect("weights", (np.integer, np.floating), n_leaves, n_classes or 1)
    if arrays.answers is not None or not n_classes:
        expect("answers", real, n_nodes, n_classes or len(schema.outputs))


@np.errstate(over="ignore", invalid="ignore")
def _check_contents(arrays: TreeArrays, schema: Schema) -> None:
    """Check what `Tree` cannot: that the splits suit the schema, and the amounts are possible."""
    n_trees = len(arrays.kinds) - 2 * len(arrays.columns)
    check(n_trees <= MOST_TREES, f"it has more than {MOST_TREES:,} trees")
    check(_within(arrays.columns, 0, len(schema.columns) - 1), "a split's column does not exist")
    by_levels = arrays.kinds[arrays.kinds != NodeKind.LEAF] >= NodeKind.LEVELS_LEFT
    categorical = np.array([column.is_categorical for column in schema.columns])
    check((categorical[arrays.columns] == by_levels).all(), "a split does not suit its column")
    check((arrays.thresholds > -np.inf).all(), "a threshold is not a number")
    is_time = np.array([column.kind in TIME_KINDS for column in schema.columns])
    times = np.abs(arrays.thresholds[is_time[arrays.columns[~by_levels]]])
    check((times[times < np.inf] < 2**63).all(), "a threshold is beyond any date or duration")
    counts, levels = arrays.level_counts.astype(np.intp), arrays.levels.astype(np.intp)
    n_levels = np.array([len(column.levels) for column in schema.columns])
    known = (levels >= 0) & (levels < np.repeat(n_levels[arrays.columns[by_levels]], counts))
    check(known.all(), "a split lists a level that its column lacks")
    rising = (np.diff(levels) > 0) | (np.diff(np.repeat(np.arange(len(counts)), counts)) > 0)
    check(rising.all(), "a split's levels are repeated or out of order")

    rows, weights = arrays.rows, arrays.weights
    countable = _within(rows, 0, 2**53) and rows.sum(dtype=np.float64) <= 2**53
    check(countable, "a leaf's count of rows is impossible")
    weighable = _within(weights, 0, np.inf) and weights.sum(dtype=np.float64) < np.inf
    check(weighable, "a leaf's weights are negative, or too large")
    first_output = weights[:, : (*schema.class_counts, 1)[0]]
    check(first_output.any(axis=1).all(), "a leaf has no weight")
    is_finite = arrays.answers is None or np.isfinite(arrays.answers).all()
    check(is_finite, "a node's value is not a finite number")


def _within(array: Array, low: float, high: float) -> bool:
    return bool(array.size == 0 or (low <= array.min().item() and array.max().item() <= high))


def _listed_nodes(tree: Tree, schema: Schema) -> list[dict[str, Any]]:
    leaves = zip(tree.leaf_rows.tolist(), tree.leaf_weights.tolist(), strict=True)
    records = []
    for node, depth in enumerate(tree.depths.tolist()):
        record: dict[str, Any] = {"depth": depth}
        if tree.is_leaf[node]:
            record["rows"], record["weights"] = next(leaves)
        else:
            left = tree.split(node).left
            column = schema.columns[left.column]
            record["column"] = column.name
            if isinstance(left, Interval):
                record["threshold"] = plain(left.high)
            else:
                side = "right_levels" if left.negated else "left_levels"
                record[side] = [value_record(column.levels[level]) for level in sorted(left.levels)]
            record["missing"] = "left" if left.missing else "right"
        if tree.fitted is not None:
            record["answer"] = tree.fitted[node].tolist()
        records.append(record | {"impurity": plain(tree.impurity[node])})
    return records


def _read_nodes(records: list[Any], schema: Schema) -> TreeArrays:
    """The arrays of these nodes, before `_rebuilt` checks them."""
    places = {column.name: index for index, column in enumerate(schema.columns)}
    codes = [{level: code for code, level in enumerate(column.levels)} for column in schema.columns]
    lists: defaultdict[str, list[Any]] = defaultdict(list)
    for record in records:
        lists["impurities"].append(field(record, "impurity", float))
        if "answer" in record:
            lists["answers"].append(field(record, "answer", tuple[float, ...]))
        if "column" not in record:
            lists["kinds"].append(NodeKind.LEAF)
            lists["rows"].append(field(record, "rows", int))
            lists["weights"].append(field(record, "weights", tuple[float, ...]))
            continue
        name, missing = field(record, "column", str), field(record, "missing", str)
        check(name in places, "a split's column does not exist")
        check(missing in ("left", "right"), "missing values must go 'left' or 'right'")
        lists["columns"].append(places[name])
        lists["missing_left"].append(missing == "left")
        sides = [side for side in ("threshold", *_LIST_KINDS) if side in record]
        check(len(sides) == 1, "a split needs a threshold or one list of levels")
        lists["kinds"].append(_LIST_KINDS.get(sides[0], NodeKind.THRESHOLD))
        if "threshold" in record:
            lists["thresholds"].append(field(record, "threshold", float))
        else:
            levels = field(record, sides[0], tuple[Level, ...])
            lists["level_counts"].append(len(levels))
            lists["levels"] += sorted(codes[places[name]].get(level, -1) for level in levels)
    for name in "weights", "answers":
        check(len(set(map(len, lists[name]))) <= 1, f"the nodes' {name} differ in length")
    types = dict.fromkeys(["kinds", "columns", "level_counts", "levels", "rows"], "int64")
    types["missing_left"] = "bool"
    arrays = TreeArrays(*(np.array(lists[f], types.get(f, float)) for f in TreeArrays._fields))
    if (arrays.weights >= 0).all():
        arrays = arrays._replace(weights=narrowed(arrays.weights))
    return arrays if lists["answers"] else arrays._replace(answers=None)
