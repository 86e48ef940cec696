"""A model as an ONNX graph: a named input for each column, and double precision throughout.

A leaf of ONNX's `TreeEnsemble` holds one number, so here it holds its row in a table of answers.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from plaintree import __version__
from plaintree.arrays import Array
from plaintree.errors import PlaintreeError
from plaintree.export.interface import (
    TIME_KINDS,
    Target,
    Vocabulary,
    distinct_names,
    header,
    holds_text,
    is_past_doubles,
    missing_marks,
    own_trees,
    targets_of,
    used_columns,
)
from plaintree.export.model_file.trees import NodeKind, flattened
from plaintree.extras import require
from plaintree.model.model import Model
from plaintree.table.schema import Column, Kind

if TYPE_CHECKING:
    from onnx import ModelProto

NOT_A_TIME = np.iinfo(np.int64).min  # NumPy's NaT

# After the first two come the texts that ONNX Runtime makes of Python's missing values.
_MISSING_TEXTS = ("", "<missing>", "None", "nan", "<NA>")
_ML = "ai.onnx.ml"
_AT_MOST, _MEMBER = 0, 6  # the modes of a TreeEnsemble's nodes
_MOST_BYTES = 2**31 - 2**24  # a protocol buffer ends at 2 GB
_BYTES_PER_NODE = 24


def input_type(column: Column) -> type:
    """np.object_ for text, np.int64 for dates and durations, np.float64 for all else."""
    if column.kind in TIME_KINDS:
        return np.int64
    return np.object_ if holds_text(column) or is_past_doubles(column) else np.float64


def missing_texts(column: Column) -> list[str]:
    codes = Vocabulary(column, as_text=True).codes
    texts = [text for text in _MISSING_TEXTS if math.isnan(codes.get(text, math.nan))]
    return texts or distinct_names(["<missing>"], map(str, codes))


def to_onnx(model: Model) -> "ModelProto":
    """The graph's outputs are `prediction` and, for classes, `probabilities`."""
    onnx = require("onnx", "onnx")
    columns = model.schema.columns
    if not all(column.name for column in columns):
        raise PlaintreeError("ONNX cannot name an input ''. Give that column a name and fit again.")
    graph = _Graph(onnx, [column.name for column in columns])
    used = used_columns(model) or {0: columns[0]}  # one at least, to count the rows by
    features = graph.apply("Concat", *(_feature(graph, column) for column in used.values()), axis=1)
    means = _mean_answers(graph, model, features, list(used))
    outputs = [each for target in targets_of(model) for each in _results(graph, target, means)]
    inputs = [graph.declare(each.name, input_type(each), about=_form_of(each)) for each in columns]
    opsets = [onnx.helper.make_opsetid("", 21), onnx.helper.make_opsetid(_ML, 5)]
    proto: ModelProto = onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "plaintree", inputs, outputs, graph.constants),
        opset_imports=opsets,
        ir_version=10,
        producer_name="plaintree",
        producer_version=__version__,
        doc_string="\n".join(header(model, columns, _form_of)),
    )
    return proto


def _form_of(column: Column) -> str:
    if column.kind in TIME_KINDS:
        since = "" if column.kind is Kind.DURATION else " since 1970" + " in UTC" * column.zoned
        return f"int64 microseconds{since}, and {NOT_A_TIME} if missing"
    if input_type(column) is np.object_:
        return f"string, and {missing_texts(column)[0]!r} if missing"
    return f"double{', 0 or 1' * (column.kind is Kind.BOOLEAN)}, and NaN if missing"


class _Graph:
    """Nodes and constants, under names that no column has."""

    def __init__(self, onnx: Any, inputs: list[str]) -> None:
        self._onnx = onnx
        self._taken = set(inputs)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name(self, wish: str) -> str:
        name = distinct_names([wish], self._taken)[0] if wish in self._taken else wish
        self._taken.add(name)
        return name

    def apply(self, operator: str, *operands: Any, into: str = "", **attributes: Any) -> str:
        """Add a node and name its result. An operand is a result's name, or a constant."""
        inputs = [each if isinstance(each, str) else self.constant(each) for each in operands]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        output = self.name(into or f"{operator}_{len(self.nodes)}")
        domain = _ML if operator in ("LabelEncoder", "TreeEnsemble") else ""
        node = self._onnx.helper.make_node(operator, inputs, [output], domain=domain, **attributes)
        self.nodes.append(node)
        return output

    def list_on_last_node(self, **lists: Array) -> None:
        """Long lists of whole numbers, which `make_node` would inspect one by one."""
        for name, numbers in lists.items():
            attribute = self.nodes[-1].attribute.add(name=name, type=self._onnx.AttributeProto.INTS)
            attribute.ints.extend(numbers.astype(np.int64).tolist())

    def constant(self, value: Any) -> str:
        name = self.name(f"constant_{len(self.constants)}")
        self.constants.append(self._onnx.numpy_helper.from_array(np.asarray(value), name))
        return name

    def cast(self, operand: str, dtype: type) -> str:
        return self.apply("Cast", operand, to=self._type(dtype))

    def declare(self, name: str, dtype: Any, *widths: int, about: str) -> Any:
        shape = ["rows", *widths]
        return self._onnx.helper.make_tensor_value_info(name, self._type(dtype), shape, about)

    def _type(self, dtype: Any) -> int:
        return int(self._onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def _feature(graph: _Graph, column: Column) -> str:
    """The input as a column of doubles. A category's code is one past its unseen's if missing."""
    cells = column.name
    if column.is_categorical:
        unseen, gap = len(column.levels), len(column.levels) + 1
        codes: dict[Any, float]
        if (dtype := input_type(column)) is np.object_:
            codes = Vocabulary(column, as_text=True).codes | dict.fromkeys(
                missing_texts(column), gap
            )
        else:
            codes = dict.fromkeys([math.nan, *missing_marks(column)[1]], gap)
            codes |= {level: code for code, level in enumerate(column.levels)}
        cells = graph.apply(
            "LabelEncoder",
            cells,
            keys_tensor=np.array(list(codes), dtype),
            values_tensor=np.nan_to_num(list(codes.values()), nan=gap).astype(np.int64),
            default_tensor=np.array([unseen], np.int64),
        )
    values = graph.cast(cells, np.float64)
    if not column.is_categorical:
        for mark in [NOT_A_TIME] if column.kind in TIME_KINDS else missing_marks(column)[1]:
            values = graph.apply("Where", graph.apply("Equal", values, float(mark)), np.nan, values)
    return graph.apply("Unsqueeze", values, [1])


def _mean_answers(graph: _Graph, model: Model, features: str, used: list[int]) -> str:
    """(rows, answers), added in the order that `predict` adds in, so that both round alike."""
    trees = model.forest.trees
    leaves = graph.cast(_ensemble(graph, model, features, used), np.int64)
    total, size = "", _BYTES_PER_NODE * sum(tree.node_count for tree in trees)
    for index, tree in enumerate(own_trees(model)):
        answers = tree.answers[tree.is_leaf]
        if (size := size + answers.nbytes) > _MOST_BYTES:
            raise PlaintreeError(
                "This model is past ONNX's limit of 2 GB. Fit fewer or smaller trees."
            )
        answer = graph.apply("Gather", answers, graph.apply("Gather", leaves, index, axis=1))
        total = graph.apply("Add", total, answer) if total else answer
    return graph.apply("Div", total, float(len(trees))) if trees[1:] else total


def _ensemble(graph: _Graph, model: Model, features: str, used: list[int]) -> str:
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
    if_true, if_false = np.where(
        flipped, [rights[splits], splits + 1], [splits + 1, rights[splits]]
    )
    missing_true = arrays.missing_left != flipped
    thresholds = np.zeros(len(splits))
    thresholds[~by_levels] = arrays.thresholds

    # Each set is its levels, the code of a gap if those go with them, and NaN to end it. An empty
    # set is not allowed, so it gets a code that no cell has.
    n_levels = np.array([len(column.levels) for column in model.schema.columns])
    gaps = n_levels[arrays.columns[by_levels]] + 1 + ~missing_true[by_levels]
    ends = np.cumsum(arrays.level_counts, dtype=np.intp)
    members = np.insert(arrays.levels.astype(float), ends, np.nan)
    wanted = missing_true[by_levels] | (arrays.level_counts == 0)
    members = np.insert(members, np.flatnonzero(np.isnan(members))[wanted], gaps[wanted])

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


def _results(graph: _Graph, target: Target, means: str) -> list[Any]:
    name = f"prediction{target.suffix}"
    if not target.labels:
        name = graph.apply("Gather", means, target.part.start, axis=1, into=name)
        return [graph.declare(name, np.float64, about=target.name)]
    bounds = [target.part.start], [target.part.stop]
    shares = graph.apply("Slice", means, *bounds, [1], into=f"probabilities{target.suffix}")
    labels = np.array(target.labels)
    if labels.dtype.kind in "UO":
        labels = np.array(list(map(str, target.labels)), object)
    winners = graph.apply("ArgMax", shares, axis=1, keepdims=0)
    name = graph.apply("Gather", labels, winners, into=name)
    return [
        graph.declare(name, labels.dtype, about=target.name),
        graph.declare(shares, np.float64, len(labels), about=f"of {target.labels!r}"),
    ]
