"""A model as a Python module that needs only the standard library."""

import datetime as dt
import math
from contextlib import suppress
from functools import partial

from plaintree.export import inputs
from plaintree.export.branches import Branches
from plaintree.export.outputs import targets_of
from plaintree.model.conditions import Condition, LevelSet
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.schema import TIME_KINDS, Column, Level
from plaintree.views.numerals import quantity

_DOCSTRING = '''\
"""A model written by plaintree. It needs only the standard library.

A row is a dict of cells by column name, or a list of them in the order of COLUMNS.
None and NaN are missing.
"""'''

_ONE_NUMBER = '''\
def predict(row):
    """The predicted number."""
    return _values(row)[0]'''

_NUMBERS = '''\
def predict(row):
    """The predicted number of each output."""
    return _values(row)'''

_BY_PROBABILITY = '''\
def predict(row):
    """The most probable class."""
    shares = predict_proba(row)
    return CLASSES[shares.index(max(shares))]'''

_BY_CUTOFF = '''\
def predict(row):
    """The class of interest if its probability reaches the cutoff, and otherwise the other."""
    share = predict_proba(row)[{positive}]
    return CLASSES[{positive} if share >= {cutoff!r} else 1 - {positive}]'''

_BY_COST = '''\
def predict(row):
    """The class with the lowest expected cost. The costs are by true, then predicted class."""
    totals = [0.0] * len(CLASSES)
    for share, costs in zip(predict_proba(row), {costs!r}):
        totals = [total + share * cost for total, cost in zip(totals, costs)]
    return CLASSES[totals.index(min(totals))]'''

_PROBABILITIES = '''


def predict_proba(row):
    """The probability of each class, in the order of CLASSES."""
    return _values(row)'''

_CLASSES = '''\
def predict(row):
    """The most probable class of each output."""
    pairs = zip(CLASSES, predict_proba(row))
    return [classes[shares.index(max(shares))] for classes, shares in pairs]


def predict_proba(row):
    """For each output, the probability of each class, in the order of CLASSES."""
    shares = iter(_values(row))
    return [[next(shares) for _ in classes] for classes in CLASSES]'''

_TOTALS = """\
def _values(row):
    cells = _read(row)
    totals = _TREES[0](cells)
    for tree in _TREES[1:]:
        totals = [total + part for total, part in zip(totals, tree(cells))]"""

# The inverse of each link, for a sum of trees.
_LINKS = {
    "identity": "return scores",
    "log": "return [math.exp(score) for score in scores]",
    "logit": "return [1 / (1 + math.exp(-score)) for score in scores]",
    "softmax": """odds = [math.exp(score - max(scores)) for score in scores]
    return [each / sum(odds) for each in odds]""",
}

_READ = """\
def _read(row):
    if not hasattr(row, "keys"):
        if len(row) != len(COLUMNS):
            raise ValueError(f"The row has {len(row)} cells, and the model reads {len(COLUMNS)}.")
        row = dict(zip(COLUMNS, row))
    return {"""

_IS_MISSING = """\
def _is_missing(cell, words=None):
    if isinstance(cell, str):
        return words is not None and cell.strip() in ("", *words)
    return cell is None or str(cell).lower() in ("nan", "nat", "<na>")"""

_READERS = {
    "_number": '''\
def _number(cell, missing=()):
    """NaN if it is missing, which fails every comparison."""
    if _is_missing(cell, missing) or float(cell) in missing:
        return float("nan")
    return float(cell)''',
    "_level": '''\
def _level(cell, spellings={}):
    """None if it is missing."""
    return None if _is_missing(cell) else spellings.get(str(cell), cell)''',
    "_text": '''\
def _text(cell, spellings={}):
    """None if it is missing. Any other cell stands for its text, as 7 and 7.0 do for "7"."""
    if _is_missing(cell):
        return None
    text = cell if isinstance(cell, str) else str(cell).removesuffix(".0")
    return spellings.get(text, text)''',
    "_word": '''\
def _word(cell, levels):
    """The level that a cell spells, in any case and with any padding. None if it is missing."""
    text = str(cell).strip(" ").rstrip(".").lower()
    return None if _is_missing(cell) else levels.get(text, text)''',
    "_time": '''\
def _time(cell, missing=()):
    """A duration in microseconds, or a date in microseconds since 1970; NaN if it is missing."""
    if _is_missing(cell, missing):
        return float("nan")
    if hasattr(cell, "astype"):  # NumPy's
        return float(cell.astype(f"{cell.dtype.kind}8[us]").astype("int64"))
    if not isinstance(cell, timedelta):
        when = cell if isinstance(cell, datetime) else datetime.fromisoformat(str(cell).strip())
        offset = when.utcoffset() or timedelta()
        cell = when.replace(tzinfo=None) - datetime(1970, 1, 1) - offset
    return float(cell // timedelta(microseconds=1))''',
}


def to_python(model: Model) -> str:
    """The module's source, with `predict(row)` and, for classes, `predict_proba(row)`."""
    used = model.used_columns.values()
    calls = {column.name: _reading(column, model.schema.inferred) for column in used}
    readers = dict.fromkeys(call.partition("(")[0] for call in calls.values())
    header = inputs.header(model, used, inputs.type_in_words)
    top = [_DOCSTRING, "\n".join(f"# {line}" for line in header)]
    top += ["import math"] * (model.output.link != "identity")
    top += ["from datetime import datetime, timedelta"] * ("_time" in readers)
    top.append(f"COLUMNS = {[column.name for column in model.schema.columns]!r}")
    if model.task.has_classes:
        labels = [target.labels for target in targets_of(model)]
        top[-1] += f"\nCLASSES = {labels if labels[1:] else labels[0]!r}"

    numbers = range(1, len(model.trees) + 1)
    names = [f"_tree_{number}" for number in numbers] if model.is_ensemble else ["_tree"]
    trees = map(partial(_function, model), names, inputs.scratch_trees(model))
    cells = (f"        {name!r}: {call}," for name, call in calls.items())
    blocks = ["\n\n".join(top), _public_functions(model), *trees, *_combination(model, names)]
    blocks += ["\n".join([_READ, *cells, "    }"]), *(_READERS[name] for name in readers)]
    return "\n\n\n".join([*blocks, _IS_MISSING]) + "\n"


def _public_functions(model: Model) -> str:
    if model.schema.outputs[1:]:
        return _CLASSES if model.task.has_classes else _NUMBERS
    if not model.task.has_classes:
        return _ONE_NUMBER
    rule = _BY_CUTOFF if model.output.cutoff is not None else _BY_COST
    rule = _BY_PROBABILITY if model.output.is_argmax else rule.format(**model.output._asdict())
    return rule + _PROBABILITIES


def _combination(model: Model, names: list[str]) -> list[str]:
    """The function that combines the values of the trees with these names."""
    if not model.is_ensemble:
        return ["def _values(row):\n    return list(_tree(_read(row)))"]
    ending = [f"return [total / {len(names)} for total in totals]"]
    if base := list(model.output.base):
        scores = f"scores = [total + base for total, base in zip(totals, {base})]"
        ending = [scores, _LINKS[model.output.link]]
    return [f"_TREES = [{', '.join(names)}]", "\n    ".join([_TOTALS, *ending])]


def _reading(column: Column, loose: bool) -> str:
    """The call that reads a row's cell."""
    arguments = [f"row[{column.name!r}]"]
    if column.is_categorical:
        reader, spellings = _spellings(column, loose)
        pairs = (f"{text!r}: {_literal(level)}" for text, level in spellings.items())
        arguments += [f"{{{', '.join(pairs)}}}"] * bool(spellings)
    else:
        reader = "_time" if column.kind in TIME_KINDS else "_number"
        words, numbers = inputs.missing_markers(column)
        if marks := [*filter(None, words), *numbers]:
            arguments.append(repr(marks))
    return f"{reader}({', '.join(arguments)})"


def _spellings(column: Column, loose: bool) -> tuple[str, dict[str, Level | None]]:
    """A category's reader, and its levels by text: `yes` for "YES", or 3 for a CSV file's "3"."""
    vocabulary = inputs.Vocabulary(column, as_text=True)
    for code, level in enumerate(column.levels):
        if isinstance(level, str) and level[4:5] == "-":  # ISO text, which `str` does not give
            with suppress(ValueError):
                vocabulary.codes.setdefault(str(dt.datetime.fromisoformat(level)), code)
    reader = "_text" if all(isinstance(level, str) for level in column.levels) else "_level"
    if loose:
        vocabulary.add_spellings(loose)
        reader = "_word" if vocabulary.fold() else reader
    pairs = vocabulary.codes.items()
    levels = {text: None if math.isnan(code) else column.levels[int(code)] for text, code in pairs}
    return reader, {text: level for text, level in levels.items() if level != text}


def _literal(value: Level | None) -> str:
    return f'float("{value}")' if isinstance(value, float) and math.isinf(value) else repr(value)


def _function(model: Model, name: str, tree: Tree) -> str:
    values = tree.node_values[tree.is_leaf]
    returns = list(map(repr, values.tolist()))
    if len(model.schema.class_counts) == 1 and not model.is_sum:
        remarks = [f"  # {label!r}" for label in targets_of(model)[0].labels]
        classes = model.output.decide(values)[:, 0].tolist()
        returns = [text + remarks[index] for text, index in zip(returns, classes, strict=True)]
    lines = [f"def {name}(row):"]
    branches = Branches(tree, partial(_if_line, model.schema.columns))
    for nesting, if_line, leaf in branches.arms(values):
        indent = "    " * (nesting + 1)
        if if_line:
            lines.append(indent + if_line)
        if leaf is not None:
            lines.append(f"{indent}{'    ' * bool(if_line)}return {returns[leaf]}")
    return "\n".join(lines)


def _if_line(columns: tuple[Column, ...], branch: Condition) -> str:
    column = columns[branch.column]
    cell = f"row[{column.name!r}]"
    if isinstance(branch, LevelSet):
        values = [_literal(column.levels[level]) for level in sorted(branch.levels)]
        values += ["None"] * (branch.missing != branch.negated)
        listed = f"{{{', '.join(values)}}}" if values else "()"
        return f"if {cell} {'not ' * branch.negated}in {listed}:"
    is_low = branch.low == -math.inf
    cut = branch.high if is_low else branch.low
    remarks = [quantity(column, cut)] if column.kind in TIME_KINDS and cut < math.inf else []
    limit = _literal(cut)
    if branch.missing:
        test = f"not {cell} {'>' if is_low else '<='} {limit}"
        remarks.append("or missing" if cut < math.inf else "missing")
    else:
        test = f"{cell} {'<=' if is_low else '>'} {limit}"
    return f"if {test}:" + f"  # {', '.join(remarks)}" * bool(remarks)
