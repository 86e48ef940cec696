"""Names, cells, outcomes and conditions in words. Every view takes its wording from here.

The results are plain text on one line. Escaping them for a page or a picture is the view's job.
"""

import math
import re
from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
from rich.cells import cell_len, set_cell_size

from plaintree.inspect.case import Case
from plaintree.inspect.nodes import class_of_interest
from plaintree.model.conditions import Condition, Interval, LevelSet
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.phrases import counted, listed
from plaintree.table.schema import Column, Kind, Target
from plaintree.views.numerals import fine_percent, number, quantity, rounded, threshold

MISSING = "missing"
UNSEEN = "unseen"

_SHORTEST_NAME = 24  # `fitted` shortens a list of levels before it cuts a name to less

# A level that could be taken for part of the sentence around it.
_NEEDS_QUOTES = re.compile(
    r'^$|^\s|\s$|[,"]|\s(or|nor|and)(\s|$)|^(missing|unseen|a new category|[\d,]+ others)$'
    r"|^(not|anything|any other)(\s|$)"
)


def visible(text: object) -> str:
    """Text with its control and invisible characters spelled out, as `\\n` or `\\x1b`."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def label(value: object) -> str:
    """A level or a class, in quotes only where it could be misread."""
    if isinstance(value, float):
        return number(value)
    text = str(value)
    if _NEEDS_QUOTES.search(text) or not text.isprintable():
        return '"' + visible(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'
    return text


def class_labels(target: Target) -> list[str]:
    """The `label` of each class. A numeric target has none."""
    return [] if target.classes is None else list(map(label, target.classes))


def clipped(text: str, most: int | None) -> str:
    """Text of at most this width. Its middle goes, since long names often differ at the end."""
    if most is None or cell_len(text) <= most:
        return text
    half = max(most - 1, 0) // 2
    return f"{set_cell_size(text, most - 1 - half)}…{set_cell_size(text[::-1], half)[::-1]}"


def cell(column: Column, value: float) -> str:
    """A cell of a `Table` in the user's own words and units."""
    if math.isnan(value):
        return MISSING
    if not column.is_categorical:
        return quantity(column, value)
    return label(column.levels[int(value)]) if value < len(column.levels) else UNSEEN


def cell_of(case: Case, index: int) -> str:
    """A row's cell in one column. A category that training never saw keeps its own name."""
    if case.is_unseen(index):
        return label(case.unseen[index])
    return cell(case.columns[index], case.cells[index])


def leaves_under(tree: Tree, node: int) -> str:
    """`12 leaves`."""
    return counted((int(tree.subtree_sizes[node]) + 1) // 2, "leaf", "leaves")


def interval_sentence(model: Model, prediction: float, output: int = 0) -> str:
    """The 90% prediction interval, or "" for classes and for a model without held-out errors."""
    if not (bands := model.findings.error_bands):
        return ""
    low, high = map(rounded, bands[output].bounds(np.array([prediction]), 0.9)[0])
    name = visible(model.schema.outputs[output].name)
    return f"For 9 in 10 rows with such a prediction, the true {name} is from {low} to {high}."


def class_noun(name: str) -> str:
    """A class's label, fit to follow a number: `98% class 1`, since `98% 1` reads badly."""
    return f"class {name}" if re.fullmatch(r"-?[\d.]+", name) else name


def outcome_words(model: Model, output: int = 0) -> tuple[str, str, Callable[[float], str]]:
    """What is estimated (`chance of Yes`), what gains count (`Yes rows`), and how to write it."""
    target = model.schema.outputs[output]
    if target.classes is None:
        whole = "events" if target.event else f"total {visible(target.name)}"
        return visible(target.quantity), whole, rounded
    name = class_noun(label(target.classes[class_of_interest(model, output)]))
    return f"chance of {name}", f"{name} rows", fine_percent


def condition(
    column: Column, branch: Condition, *, max_levels: int | None = None, exact: bool = False
) -> str:
    """A whole condition: `30 < Age <= 49 or missing`, `island is Biscoe`.

    A missing value meets it only if it says so. Past `max_levels`, levels are counted and not
    named. `exact` keeps the digits of thresholds that the column's type does not need.
    """
    name = visible(column.name)
    if column.ordered and isinstance(branch, Interval):
        levels = frozenset(filter(branch.admits, range(len(column.levels))))
        branch = LevelSet(branch.column, levels, False, branch.missing)
    if isinstance(branch, LevelSet):
        return f"{name} is {_levels(column, branch, max_levels)}"
    if branch.low >= branch.high:
        return f"{name} is {MISSING}"
    if branch.low == -math.inf and branch.high == math.inf:
        return f"{name} is anything" if branch.missing else f"{name} is not {MISSING}"
    return _bounds(name, column, branch, exact) + f" or {MISSING}" * branch.missing


def brief(column: Column, branch: Condition, is_larger: bool, max_levels: int | None = None) -> str:
    """A condition for a view whose footer gives the default route: `Age <= 49`, `flag is 0`.

    Missing values and new categories go unsaid on the larger branch, unless it takes nothing else.
    """
    name, says_missing = visible(column.name), branch.missing and not is_larger
    if isinstance(branch, Interval):
        if (value := _only_value(column, branch)) is not None:
            return f"{name} is {quantity(column, value)}" + f" or {MISSING}" * says_missing
        return condition(column, branch._replace(missing=says_missing))
    count, total = count_levels(column, branch), len(column.levels)
    if count == total:
        return f"{name} is not {MISSING}"
    most = total if max_levels is None else max_levels + 1
    is_most = count > min(most, max(3, total - count)) and not column.ordered
    if branch.negated and is_most and total - count <= most:
        refused = level_names(column, sorted(branch.levels), total - count, None)
        return f"{name} is {f'{MISSING}, or ' * says_missing}not {listed(refused)}"
    items = _admitted(column, branch, max_levels)
    items += [MISSING] * (says_missing or (branch.missing and not count))
    is_new = branch.negated and column.kind is Kind.CATEGORY and not (is_larger and items)
    return f"{name} is {listed(items + ['a new category'] * is_new)}"


def fitted(column: Column, branch: Condition, is_larger: bool, room: int) -> str:
    """`brief`, in this width. It names fewer levels, and then cuts the middle out of names."""
    name = visible(column.name)
    unnamed = column._replace(name="")
    for max_levels in 6, 4, 3, 2, 1:
        spare = room - cell_len(brief(unnamed, branch, is_larger, max_levels))
        if spare >= min(cell_len(name), _SHORTEST_NAME):
            break
    column = column._replace(name=clipped(name, max(spare, min(_SHORTEST_NAME, room // 2))))
    return clipped(brief(column, branch, is_larger, max_levels), room)


def _only_value(column: Column, branch: Interval) -> float | None:
    """The one whole number in a range. Counts start at 0, and a flag has only two values."""
    if column.kind is not Kind.INTEGER or branch.low >= branch.high:
        return None
    low, high = branch.low, branch.high
    if column.low == 0:  # a count or a flag
        low = max(low, -1)
    if column.high - column.low == 1:
        low, high = max(low, column.low - 1), min(high, column.high)
    return high // 1 if high // 1 - low // 1 == 1 else None


def level_names(column: Column, levels: Iterable[float], count: int, most: int | None) -> list[str]:
    """`a`, `b`, `7 others`: the first of `count` levels, and a count of the rest.

    Three or more levels of an ordered category, which are always neighbours, are `a to c`.
    """
    if column.ordered and count > 2:
        first, *_, last = levels
        return [f"{cell(column, first)} to {cell(column, last)}"]
    named = count if most is None or count <= most + 1 else most
    names = [cell(column, level) for level in islice(levels, named)]
    return names + [f"{count - named:,} others"] * (named < count)


def count_levels(column: Column, branch: LevelSet) -> int:
    """How many of the column's known levels the branch admits."""
    return len(column.levels) - len(branch.levels) if branch.negated else len(branch.levels)


def _admitted(column: Column, branch: LevelSet, most: int | None) -> list[str]:
    """The `level_names` of those levels."""
    others = (level for level in range(len(column.levels)) if level not in branch.levels)
    levels = others if branch.negated else sorted(branch.levels)
    return level_names(column, levels, count_levels(column, branch), most)


def _bounds(name: str, column: Column, branch: Interval, exact: bool) -> str:
    if branch.high == math.inf:
        return f"{name} > {threshold(column, branch.low, exact)}"
    upper = f"{name} <= {threshold(column, branch.high, exact)}"
    return upper if branch.low == -math.inf else f"{threshold(column, branch.low, exact)} < {upper}"


def _levels(column: Column, branch: LevelSet, max_levels: int | None) -> str:
    """The shorter of what the branch admits and what it does not."""
    inside = count_levels(column, branch)
    # To refuse the others, a plain list would have to name missing and unseen values as well.
    extra = 0 if branch.negated else 2 - branch.missing
    is_long = max_levels is not None and min(inside, len(column.levels) - inside) > max_levels + 1
    if is_long or column.ordered or 2 * inside <= len(column.levels) + extra:
        return listed(_members(column, branch, max_levels if is_long else None))
    refused = LevelSet(branch.column, branch.levels, not branch.negated, not branch.missing)
    items = _members(column, refused, None)
    if items == [MISSING]:
        return f"not {MISSING}"
    return f"anything except {listed(items, 'and')}" if items else "anything"


def _members(column: Column, branch: LevelSet, max_levels: int | None) -> list[str]:
    items = _admitted(column, branch, max_levels) + [MISSING] * branch.missing
    return items + [UNSEEN] * (branch.negated and column.kind is not Kind.BOOLEAN)
