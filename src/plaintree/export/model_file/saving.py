"""Save and load a model: strict JSON, perhaps in gzip, that names its format and version."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from plaintree import __version__
from plaintree.arrays import Array
from plaintree.atomic import replacing
from plaintree.errors import ModelFileError, PlaintreeError, check
from plaintree.export.model_file import values
from plaintree.export.model_file.trees import read_trees, trees_record
from plaintree.export.model_file.values import Verbatim, field, plain, read_value, value_record
from plaintree.model.model import Findings, Model, OutOfBagResults, Provenance, Recipe
from plaintree.model.output import Output
from plaintree.model.parameters import Parameters, check_values
from plaintree.model.tasks import Task, task_of
from plaintree.phrases import shown
from plaintree.table.schema import Column, Kind, Schema

FORMAT = "plaintree model"
VERSION = 2  # the latest. A model is saved in the lowest version that holds it

_GZIP_MARK = b"\x1f\x8b"
_NOT_A_MODEL = "it is not a plaintree model file. `model.save` and `plaintree fit -o` write those"
_TOO_LONG = "it unzips to over 50 times its size. If you trust it, unzip it"
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_CHUNK = 2**20

# Parameters that may be code, which a file only describes. Only fitting needs them.
_MAY_BE_CODE = ("random_state", "oob_score", "cv", "scoring")


def save(path: str | os.PathLike[str], model: Model, attributes: Mapping[str, Any]) -> None:
    """`attributes` are the estimator's. Those that are parameters are saved."""
    content = dumps(model, attributes)
    with replacing(path) as draft:
        draft.write_bytes(_compressed(content) if Path(path).suffix.lower() == ".gz" else content)


def dumps(model: Model, attributes: Mapping[str, Any]) -> bytes:
    is_plain = model.output.is_argmax and not (model.is_sum or model.task.is_rate)
    # Release 0.1.0 would read 45:30 as hours and minutes.
    is_plain &= all(each.spelling.form != "%M:%S" for each in model.used_columns.values())
    version = 1 if is_plain else 2
    header = {"format": FORMAT, "version": version, "written_by": f"plaintree {__version__}"}
    try:
        document = header | model_fields(model, attributes)
    except ValueError as error:
        raise PlaintreeError(f"Cannot save this model: {str(error).rstrip('.')}.") from None
    return "".join([*_laid_out(document, "\n"), "\n"]).encode(errors="backslashreplace")


def load(path: str | os.PathLike[str]) -> tuple[Model, dict[str, Any]]:
    """The model, and its estimator's parameters, which `set_params` may have changed."""
    try:
        return read_model(_parsed(_content(Path(path).expanduser())))
    except json.JSONDecodeError as error:
        problem = f"its JSON is damaged or cut short at line {error.lineno}"
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeDecodeError):
        problem = "it is damaged or cut short"
    except OSError as error:
        problem = (error.strerror or "it cannot be read").lower()
    except RecursionError:
        problem = "its JSON is nested too deeply"
    except (ValueError, OverflowError) as error:
        problem = str(error)
    raise ModelFileError(f"Cannot load {os.fspath(path)}: {problem.rstrip('.')}.")


def loads(content: bytes) -> Model:
    return read_model(_parsed(content))[0]


def _laid_out(value: Any, newline: str) -> Iterator[str]:
    """JSON with a line for each field and each record of a list, so that people can read it."""
    inner = newline + "  "
    if isinstance(value, Verbatim):
        yield from ('"', value, '"')
    elif isinstance(value, dict) and value:
        for index, (name, item) in enumerate(value.items()):
            yield f"{',' if index else '{'}{inner}{_ENCODER.encode(name)}: "
            yield from _laid_out(item, inner)
        yield newline + "}"
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        for index, item in enumerate(value):
            yield ("," if index else "[") + inner
            yield from _laid_out(item, inner) if type(item) is list else [_ENCODER.encode(item)]
        yield newline + "]"
    else:
        yield _ENCODER.encode(value)


def _longest_content(compressed_size: int) -> int:
    """A small file must not be able to fill the memory."""
    return 2**22 + 50 * compressed_size


def _compressed(content: bytes) -> bytes:
    compressed = gzip.compress(content, compresslevel=1, mtime=0)
    if len(content) <= _longest_content(len(compressed)):
        return compressed
    at_most_eightfold = zlib.compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
    return at_most_eightfold.compress(content) + at_most_eightfold.flush()


def _content(path: Path) -> bytes | bytearray:
    with path.open("rb") as file:
        if not (start := file.read(_CHUNK)).startswith(_GZIP_MARK):
            return _if_json(start) + file.read()
        compressed = start + file.read()
    with gzip.open(BytesIO(compressed)) as unzipped:
        content = bytearray(_if_json(unzipped.read(_CHUNK)))
        while chunk := unzipped.read(_CHUNK):
            content += chunk
            check(len(content) <= _longest_content(len(compressed)), _TOO_LONG)
    return content


def _if_json(start: bytes) -> bytes:
    """Avoid reading the whole of a large table that was given in place of the model."""
    check(start, "it is empty")
    check(start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"), _NOT_A_MODEL)
    return start


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"it holds {name}, which strict JSON does not allow")


def _parsed(content: bytes | bytearray) -> Any:
    document = json.loads(content.decode("utf-8-sig"), parse_constant=_refuse_constant)
    version = document.get("version")
    check(document.get("format") == FORMAT and type(version) is int and version > 0, _NOT_A_MODEL)
    if version > VERSION:
        raise ValueError(
            f"it is in version {version} of the format, and plaintree {__version__} reads up to "
            f"version {VERSION}. Upgrade plaintree"
        )
    return document


def model_fields(model: Model, attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The file's fields, or a ValueError if `read_model` would refuse them.

    `attributes` are the estimator's, and include its current parameters.
    """
    settings = {name: attributes[name] for name in sorted(Parameters._fields) if name in attributes}
    _check_schema(model.schema)
    _check_settings(settings, model)
    current = {name: value_record(value) for name, value in settings.items()}
    fitted = {name: value_record(getattr(model.parameters, name)) for name in settings}
    counts = model.leaf_class_rows
    results = zip(_out_of_bag_names(model.task), model.out_of_bag, strict=True)
    return {
        "estimator": {
            "class": model.class_name,
            "parameters": current,
            "attributes": {name: value_record(each) for name, each in results if each is not None},
        },
        "criterion": model.criterion,
        "is_forest": model.is_forest,
        "provenance": plain(model.provenance),
        "fitted_parameters": {name: each for name, each in fitted.items() if each != current[name]},
        "named": model.schema.named,
        "inferred": model.schema.inferred,
        "columns": [
            _column_record(column if index in model.used_columns else column.without_values())
            for index, column in enumerate(model.schema.columns)
        ],
        "outputs": plain(model.schema.outputs),
        "decision": plain(model.output._replace(class_counts=())),
        "findings": plain(model.findings),
        "trees": trees_record(model.trees, model.schema),
    } | ({} if counts is None else {"leaf_class_rows": plain(counts)})


def read_model(document: dict[str, Any]) -> tuple[Model, dict[str, Any]]:
    """The model and its estimator's parameters, or a ValueError that says what is wrong."""
    schema: Schema = values.typed(document, Schema, "schema")
    _check_schema(schema)
    task, estimator = task_of(schema.class_counts), field(document, "estimator", dict)
    criterion, is_forest = field(document, "criterion", str), field(document, "is_forest", bool)
    check(criterion in task.criteria, f"its criterion is none of {', '.join(task.criteria)}")
    trees = read_trees(field(document, "trees", Any), schema)

    settings = _read_settings(estimator, "parameters")
    fitted = settings | _read_settings(document, "fitted_parameters") | {"criterion": criterion}
    findings, name = field(document, "findings", Findings), field(estimator, "class", str)
    provenance = field(document, "provenance", Provenance, None)
    results = field(estimator, "attributes", dict, {})
    model = Model(
        schema,
        tuple(trees),
        field(document, "decision", Output, Output())._replace(class_counts=schema.class_counts),
        Parameters(**fitted),
        provenance or _infer_provenance(name, settings, findings),
        findings,
        OutOfBagResults(*(read_value(results.get(each)) for each in _out_of_bag_names(task))),
        leaf_class_rows=field(document, "leaf_class_rows", Array, None),
    )
    check(model.is_ensemble or len(trees) == 1, "it has several trees, and is not a forest")
    _check_combination(model)
    _check_decision(model)
    if model.task.is_rate:
        _check_events(model)
    check(not any(c.unused for c in model.used_columns.values()), "it splits an unused column")
    suits = (model.class_name, model.is_forest) == (name, is_forest)
    check(suits, f"its class of estimator is unknown, or its model is not that of a {shown(name)}")
    for given in settings, fitted:
        _check_settings(given, model)
    return model, settings


def _read_settings(record: dict[str, Any], name: str) -> dict[str, Any]:
    saved = field(record, name, dict, {})
    return {key: read_value(value) for key, value in saved.items() if key in Parameters._fields}


def _check_settings(settings: Mapping[str, Any], model: Model) -> None:
    described = [name for name in _MAY_BE_CODE if isinstance(settings.get(name), values.Unsaved)]
    known = {name: value for name, value in settings.items() if name not in described}
    check_values(known, model.provenance.recipe, type(model.task), model.class_name)


def _check_combination(model: Model) -> None:
    """Check that the leaf values combine as this kind of model's do."""
    output, width = model.output, sum(model.schema.class_counts) or len(model.schema.outputs)
    answers = [tree.fitted for tree in model.trees if tree.fitted is not None]
    found = output.combine, output.link, len(output.base)
    if model.is_sum:
        suits = found == ("sum", model.task.loss.link, width) and np.isfinite(output.base).all()
        check(suits and answers and not model.schema.outputs[1:], "its sum is incomplete")
        return
    check(found == ("mean", "identity", 0), "it has a base value or a link, and is not a sum")
    are_shares = (np.abs(each - 0.5).max() <= 0.5 + 1e-9 for each in answers)
    check(not model.task.has_classes or all(are_shares), "a probability is not between 0 and 1")


def _check_decision(model: Model) -> None:
    """Check the decision, and the counts of rows that the class of interest depends on."""
    counts, _, positive, costs, cutoff, *_ = model.output
    size = counts[0] if len(counts) == 1 else 0
    check(positive is None or 0 <= positive < size, "its class of interest does not exist")
    suits = cutoff is None or (size == 2 and positive is not None and 0 <= cutoff <= 1)
    check(suits, "its cutoff does not suit its classes")
    for matrix in filter(None, [costs, model.findings.confusion]):
        suits = {len(matrix), *map(len, matrix)} == {size} and bool(np.isfinite(matrix).all())
        check(suits, "its costs or its confusion matrix do not suit its classes")
    if listed := model.findings.predictions:
        suits = np.shape(listed)[0] == size + 2 and set(listed[0]) <= set(range(size))
        check(suits and np.isfinite(listed).all(), "its held-out predictions are damaged")
    check(len(model.provenance.class_rows) in (0, sum(counts)), "its class_rows are miscounted")
    if (rows := model.leaf_class_rows) is not None:
        tree = model.trees[0]
        suits = rows.dtype.kind == "u" and rows.shape == tree.leaf_weights.shape
        suits = suits and (tree.total_weights(rows)[:, 0] == tree.leaf_rows).all()
        check(suits, "its leaf_class_rows do not add up to its leaves' rows")


def _check_events(model: Model) -> None:
    (times, hazards, _), by_node = model.findings.baseline, model.findings.node_summaries
    shape = model.trees[0].node_count, 4 + len(times) if times else 2
    suits = len(hazards) == len(times) if model.is_ensemble else np.shape(by_node) in (shape, (0,))
    check(suits, "its events or survival curves do not suit its trees")


def _out_of_bag_names(task: Task) -> tuple[str, str, str]:
    predictions = "oob_decision_function_" if task.has_classes else "oob_prediction_"
    return "oob_score_", predictions, "oob_importances_"


def _infer_provenance(name: str, settings: Mapping[str, Any], findings: Findings) -> Provenance:
    """Migrate a file of release 0.1.0, which recorded these facts only in its notes."""
    recipe = Recipe.SIZED_TREE if name.endswith("CV") else Recipe.TREE
    kept_greedy = any(note.startswith("The thorough search found no") for note in findings.notes)
    return Provenance(
        Recipe.FOREST if name.startswith("RandomForest") else recipe,
        lookahead=str(settings.get("search")) == "thorough" and not kept_greedy,
        cut_back="This tree was cut back by `prune`." in findings.notes,
    )


def _column_record(column: Column) -> dict[str, Any]:
    levels = value_record(list(column.levels))  # `plain` would make text of an infinite level
    return {"name": column.name, "kind": column.kind, **plain(column._replace(levels=levels))}


def _check_schema(schema: Schema) -> None:
    check(schema.columns and schema.outputs, "it has no columns, or no outputs")
    check(len(schema.class_counts) in (0, len(schema.outputs)), "only some outputs have classes")
    for labels in (each.classes.tolist() for each in schema.outputs if each.classes is not None):
        suit = all(values.is_level(label) or isinstance(label, bytes) for label in labels)
        suit = suit and 0 < len(labels) == len(set(labels))
        check(suit, "its classes are not distinct texts, numbers or booleans")
    names = {column.name for column in schema.columns}
    check(len(names) == len(schema.columns), "two columns have one name")
    for column in schema.columns:
        levels = column.levels
        suit = len(set(levels)) == len(levels) and (column.is_categorical or not levels)
        suit &= column.kind is not Kind.BOOLEAN or levels == (False, True)
        check(suit, f"the levels of column {column.name!r} are repeated, or do not suit its kind")
