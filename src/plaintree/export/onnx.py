"""A model as an ONNX graph: a named input for each column, and double precision throughout.

The graph finds each row's leaves, looks up their values, and combines them.
A leaf of `TreeEnsemble` holds a single number, so it holds its own index into a table of values.
"""

import math
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from plaintree import __version__
from plaintree.arrays import Array, Floats
from plaintree.errors import PlaintreeError, require
from plaintree.export import inputs
from plaintree.export.model_file.trees import NodeKind, TreeArrays, flattened
from plaintree.export.outputs import ExportedTarget, targets_of
from plaintree.model.model import Model
from plaintree.model.output import Output
from plaintree.phrases import distinct_names
from plaintree.table.schema import TIME_KINDS, Column, Kind, Schema

if TYPE_CHECKING:
    from onnx import ModelProto

_MOST_BYTES = 2**31 - 2**24  # a protocol buffer ends at 2 GB
_BYTES_PER_NODE = 24

_ML_DOMAIN = "ai.onnx.ml"
_AT_MOST, _MEMBER = 0, 6  # the modes of a `TreeEnsemble`'s nodes

# After the first two come the texts that ONNX Runtime makes of Python's missing values.
_MISSING_TEXTS = ("", "<missing>", "None", "nan", "<NA>")


class Graph:
    """Nodes and constants, under names that no column has."""

    def __init__(self, onnx: Any, taken: list[str]) -> None:
        self._onnx, self._type = onnx, onnx.helper.np_dtype_to_tensor_dtype
        self._taken = set(taken)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def name(self, wish: str) -> str:
        name = distinct_names([wish], self._taken)[0] if wish in self._taken else wish
        self._taken.add(name)
        return name

    def apply(self, operator: str, *operands: Any, into: str = "", **attributes: Any) -> str:
        """Add a node and name its result. An operand is a result's name, or a constant."""
        names = [each if isinstance(each, str) else self.constant(each) for each in operands]
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        output = self.name(into or f"{operator}_{len(self.nodes)}")
        domain = _ML_DOMAIN if operator in ("LabelEncoder", "TreeEnsemble") else ""
        node = self._onnx.helper.make_node(operator, names, [output], domain=domain, **attributes)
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
        return self.apply("Cast", operand, to=self._type(np.dtype(dtype)))

    def declare(self, name: str, dtype: Any, *widths: int, about: str) -> Any:
        element = self._type(np.dtype(dtype))
        return self._onnx.helper.make_tensor_value_info(name, element, ["rows", *widths], about)


def to_onnx(model: Model) -> "ModelProto":
    """The graph's outputs are `prediction` and, for classes, `probabilities`."""
    try:
        return cast("ModelProto", _as_proto(require("onnx", "onnx"), model))
    except UnicodeEncodeError as error:
        raise PlaintreeError(f"ONNX cannot hold {error.object!r}: it is not Unicode.") from None


def _as_proto(onnx: Any, model: Model) -> Any:
    columns = model.schema.columns
    if not all(column.name for column in columns):
        raise PlaintreeError("ONNX cannot name an input ''. Give that column a name and fit again.")
    graph = Graph(onnx, [column.name for column in columns])
    # A graph without splits counts the rows by the first input, but needs none of its levels.
    stand_in = ("",) if _input_type(columns[0]) is np.object_ else (0,)
    used = model.used_columns or {0: columns[0].without_values()._replace(levels=stand_in)}
    features = graph.apply("Concat", *map(partial(_as_feature, graph), used.values()), axis=1)
    values = _combined_values(graph, model, features, list(used))
    outputs = [out for each in targets_of(model) for out in _results(graph, model, each, values)]
    given = [graph.declare(each.name, _input_type(each), about=_form_of(each)) for each in columns]
    opsets = [onnx.helper.make_opsetid("", 21), onnx.helper.make_opsetid(_ML_DOMAIN, 5)]
    return onnx.helper.make_model(
        onnx.helper.make_graph(graph.nodes, "plaintree", given, outputs, graph.constants),
        opset_imports=opsets,
        ir_version=10,
        producer_name="plaintree",
        producer_version=__version__,
        doc_string="\n".join(inputs.header(model, columns, _form_of)),
    )


def _combined_values(graph: Graph, model: Model, features: str, used: list[int]) -> str:
    """(rows, values), summed in the same order as in `predict`, so that both round alike."""
    trees = model.trees
    leaves = graph.cast(_find_leaves(graph, model, features, used), np.int64)
    total, size = "", _BYTES_PER_NODE * sum(tree.node_count for tree in trees)
    for index, tree in enumerate(inputs.scratch_trees(model)):
        values = tree.node_values[tree.is_leaf]
        if (size := size + values.nbytes) > _MOST_BYTES:
            raise PlaintreeError("The model is past ONNX's 2 GB limit. Fit fewer or smaller trees.")
        leaf_values = graph.apply("Gather", values, graph.apply("Gather", leaves, index, axis=1))
        total = graph.apply("Add", total, leaf_values) if total else leaf_values
    if (divisor := model.output.divisor(len(trees))) > 1:
        total = graph.apply("Div", total, float(divisor))
    return _finish(graph, model.output, total)


def _finish(graph: Graph, output: Output, combined: str) -> str:
    """`Output.finish`. A runtime's own Sigmoid and Softmax may be approximations."""
    scores = graph.apply("Add", combined, output.base) if output.base else combined
    if output.link == "logit":
        odds_against = graph.apply("Exp", graph.apply("Neg", scores))
        return graph.apply("Div", 1.0, graph.apply("Add", 1.0, odds_against))
    if output.link == "softmax":
        odds = graph.apply("Exp", graph.apply("Sub", scores, graph.apply("ReduceMax", scores, [1])))
        return graph.apply("Div", odds, graph.apply("ReduceSum", odds, [1]))
    return graph.apply("Exp", scores) if output.link == "log" else scores


def _results(graph: Graph, model: Model, target: ExportedTarget, values: str) -> list[Any]:
    name = target.prediction_name
    if not target.labels:
        name = graph.apply("Gather", values, target.part.start, axis=1, into=name)
        return [graph.declare(name, np.float64, about=target.name)]
    bounds = [target.part.start], [target.part.stop]
    probabilities = graph.apply("Slice", values, *bounds, [1], into=f"probabilities{target.suffix}")
    labels = np.array(target.labels)
    if labels.dtype.kind in "UO":
        labels = np.array(list(map(str, target.labels)), object)
    classes = _decide(graph, model.output, probabilities)
    name = graph.apply("Gather", labels, classes, into=name)
    return [
        graph.declare(name, labels.dtype, about=target.name),
        graph.declare(probabilities, np.float64, len(labels), about=f"of {target.labels!r}"),
    ]


def _decide(graph: Graph, output: Output, probabilities: str) -> str:
    """`Output.decide` for one target."""
    if output.cutoff is not None and (positive := output.positive) is not None:
        own = graph.apply("Gather", probabilities, positive, axis=1)
        reached = graph.apply("GreaterOrEqual", own, output.cutoff)
        return graph.apply("Where", reached, positive, 1 - positive)
    if not output.costs:
        return graph.apply("ArgMax", probabilities, axis=1, keepdims=0)
    terms = [  # not MatMul, which would sum them in another order
        graph.apply("Mul", graph.apply("Gather", probabilities, [true], axis=1), row)
        for true, row in enumerate(output.costs)
    ]
    return graph.apply("ArgMin", reduce(partial(graph.apply, "Add"), terms), axis=1, keepdims=0)


def _find_leaves(graph: Graph, model: Model, features: str, used: list[int]) -> str:
    """(rows, trees): the leaf that each row reaches in each tree, counted from the left."""
    trees = list(inputs.scratch_trees(model))
    arrays = flattened(trees)
    is_leaf = arrays.kinds == NodeKind.LEAF
    sizes = np.array([tree.node_count for tree in trees])
    roots, splits = np.cumsum(sizes) - sizes, np.flatnonzero(~is_leaf)
    # Leaves and splits are numbered apart. ONNX Runtime 1.23 confuses two siblings of one number,
    # so some unused leaves come first.
    unused = max(tree.max_depth for tree in trees) + 1, 0
    places = np.where(is_leaf, np.cumsum(is_leaf) + unused[0], np.cumsum(~is_leaf)) - 1
    rights = splits + np.concatenate([tree.nodes["skip"] for tree in trees])[splits]
    kinds = arrays.kinds[splits]
    by_levels, flipped = kinds != NodeKind.THRESHOLD, kinds == NodeKind.LEVELS_RIGHT
    # A node's test is true for the low side, or for the side of its listed levels.
    if_true = np.where(flipped, rights, splits + 1)
    if_false = np.where(flipped, splits + 1, rights)
    missing_true = arrays.missing_left != flipped
    thresholds = np.zeros(len(splits))
    thresholds[~by_levels] = arrays.thresholds

    members = _level_sets(model, arrays, arrays.columns[by_levels], missing_true[by_levels])

    # A tree of one leaf is a node whose branches both lead to it.
    lone = roots[sizes == 1]
    if_true, if_false = np.append(if_true, lone), np.append(if_false, lone)

    def padded(values: Array) -> Array:
        return np.pad(values, (0, len(lone)))

    numbers = np.concatenate([np.arange(tree.n_leaves, dtype=float) for tree in trees])
    leaves = graph.apply(
        "TreeEnsemble",
        features,
        n_targets=len(trees),
        nodes_modes=padded(np.where(by_levels, _MEMBER, _AT_MOST)).astype(np.uint8),
        nodes_splits=padded(thresholds),
        leaf_weights=np.pad(numbers, unused),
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
        leaf_targetids=np.pad(np.repeat(np.arange(len(trees)), (sizes + 1) // 2), unused),
    )
    return leaves


def _level_sets(model: Model, arrays: TreeArrays, columns: Array, with_missing: Array) -> Floats:
    """For each categorical split: its levels, the missing code if it goes with them, and NaN."""
    ends = np.cumsum(arrays.level_counts, dtype=np.intp)
    members = np.insert(arrays.levels.astype(float), ends, np.nan)
    # An empty set is not allowed, so it gets the next code, which no cell has.
    extras = np.array(list(map(_missing_code, model.schema.columns)))[columns] + ~with_missing
    wanted = with_missing | (arrays.level_counts == 0)
    return np.insert(members, np.flatnonzero(np.isnan(members))[wanted], extras[wanted])


def _input_type(column: Column) -> type:
    """np.object_ for text, np.int64 for dates and durations, np.float64 for all else."""
    if column.kind in TIME_KINDS:
        return np.int64
    return np.object_ if inputs.holds_text(column) or inputs.exceeds_float64(column) else np.float64


def _missing_texts(column: Column) -> list[str]:
    codes = inputs.Vocabulary(column, as_text=True).codes
    texts = [text for text in _MISSING_TEXTS if math.isnan(codes.get(text, math.nan))]
    return texts or distinct_names(["<missing>"], map(str, codes))


def _form_of(column: Column) -> str:
    if column.kind in TIME_KINDS:
        since = "" if column.kind is Kind.DURATION else " since 1970" + " in UTC" * column.zoned
        return f"int64 microseconds{since}, and {inputs.NOT_A_TIME} if missing"
    if _input_type(column) is np.object_:
        return f"string, and {_missing_texts(column)[0]!r} if missing"
    return f"double{', 0 or 1' * (column.kind is Kind.BOOLEAN)}, and NaN if missing"


def onnx_inputs(data: Any, schema: Schema) -> dict[str, Array]:
    """Any table's columns in those forms."""
    given: dict[str, Array] = {}
    for column, array in zip(schema.columns, inputs.typed_columns(data, schema), strict=True):
        if _input_type(column) is np.object_:
            missing = _missing_texts(column)[0]
            array = np.array([missing if cell is None else str(cell) for cell in array], object)
        given[column.name] = array.astype(_input_type(column))
    return given


def _missing_code(column: Column) -> int:
    """The code of a category's missing value: one past the code of an unseen level."""
    return len(column.levels) + 1


def _as_feature(graph: Graph, column: Column) -> str:
    """The input as a column of doubles."""
    cells = column.name
    if column.is_categorical:
        unseen, missing = len(column.levels), _missing_code(column)
        codes: dict[Any, float]
        if (dtype := _input_type(column)) is np.object_:
            codes = inputs.Vocabulary(column, as_text=True).codes
            codes |= dict.fromkeys(_missing_texts(column), missing)
        else:
            codes = dict.fromkeys([math.nan, *inputs.missing_markers(column)[1]], missing)
            codes |= {level: code for code, level in enumerate(column.levels)}
        cells = graph.apply(
            "LabelEncoder",
            cells,
            keys_tensor=np.array(list(codes), dtype),
            values_tensor=np.nan_to_num(list(codes.values()), nan=missing).astype(np.int64),
            default_tensor=np.array([unseen], np.int64),
        )
    values = graph.cast(cells, np.float64)
    if not column.is_categorical:
        is_time = column.kind in TIME_KINDS
        for mark in [inputs.NOT_A_TIME] if is_time else inputs.missing_markers(column)[1]:
            values = graph.apply("Where", graph.apply("Equal", values, float(mark)), np.nan, values)
    return graph.apply("Unsqueeze", values, [1])
