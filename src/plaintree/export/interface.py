"""What every export takes and gives: the columns as a user's table holds them, and the outputs."""

import datetime as dt
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plaintree import __version__
from plaintree.errors import PlaintreeError
from plaintree.model.conditions import LevelSet
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.conforming import missing_numbers
from plaintree.table.levels import LevelFinder
from plaintree.table.schema import Column, Kind, Level
from plaintree.views.numerals import counted

TIME_KINDS = (Kind.DATE, Kind.DATETIME, Kind.DURATION)


class Target(NamedTuple):
    """One output, and its place in a row of `Tree.answers`."""

    name: str
    suffix: str  # tells its results from those of other outputs; empty if there are none
    labels: list[Level]  # empty in regression
    part: slice


def targets_of(model: Model) -> list[Target]:
    targets, start = [], 0
    for output in model.schema.outputs:
        labels = [] if output.classes is None else output.classes.tolist()
        suffix = f"_{output.name}" * (len(model.schema.outputs) > 1)
        part = slice(start, start := start + (len(labels) or 1))
        targets.append(Target(output.name, suffix, labels, part))
    return targets


def used_columns(model: Model) -> dict[int, Column]:
    """The columns that some split asks about, by index."""
    used = np.zeros(len(model.schema.columns), np.bool_)
    for tree in own_trees(model):
        used[tree.feature[~tree.is_leaf]] = True
    return {index: model.schema.columns[index] for index in np.flatnonzero(used).tolist()}


def own_trees(model: Model) -> Iterator[Tree]:
    """Copies of the trees to hold the derived arrays, so that a forest stays small."""
    return map(replace, model.forest.trees)


class Vocabulary:
    """The values that stand for each level of a category, and for a missing cell.

    A column is compared as text if any of its levels, or of their spellings, is text.
    """

    def __init__(self, column: Column, *, as_text: bool = False) -> None:
        codes: dict[Any, float] = LevelFinder(column.levels, column.spelling).codes
        del codes[None]
        self.is_text = as_text or not codes or any(isinstance(value, str) for value in codes)
        if self.is_text:
            spelled = {text: code for value, code in codes.items() for text in _texts(value)}
            codes = spelled | {
                value: code for value, code in codes.items() if isinstance(value, str)
            }
        self.codes = codes
        self.missing = [value for value, code in codes.items() if math.isnan(code)]
        self._values: list[list[Level]] = [[] for _ in column.levels]
        for value, code in codes.items():
            if not math.isnan(code):
                self._values[int(code)].append(value)

    def listed(self, branch: LevelSet) -> list[Level]:
        """The values that the branch takes or, if it is negated, those that it does not."""
        values = [value for level in sorted(branch.levels) for value in self._values[level]]
        return values + self.missing * (branch.missing != branch.negated)


def _texts(value: Level) -> list[str]:
    if isinstance(value, bool):
        return [str(value), str(value).lower(), str(value).upper(), *_texts(int(value))]
    return [str(value), f"{value}.0"] if isinstance(value, int) else [str(value)]


def missing_marks(column: Column) -> tuple[list[str], list[float]]:
    """The texts, such as `?`, and the numbers, such as -999, that mean a missing value."""
    words = {text.strip() for text in column.spelling.missing} - {""}
    return sorted(words), sorted(set(filter(math.isfinite, missing_numbers(column))))


def last_microsecond(threshold: float) -> int:
    """The latest time that goes low. Past the year 2255, a float stands for several."""
    last = math.floor(threshold) + int(math.ulp(threshold)) // 2
    return last - (float(last) > threshold)


def moment(column: Column, microseconds: int) -> dt.datetime:
    try:
        return dt.datetime(1970, 1, 1) + dt.timedelta(microseconds=microseconds)
    except OverflowError:
        raise PlaintreeError(
            f"Column {column.name!r} is split at a date outside the years 1 to 9999, which this "
            "export cannot write. `to_onnx` can."
        ) from None


def distinct_names(
    wanted: Iterable[str], taken: Iterable[str] = (), fold: Callable[[str], str] = str
) -> list[str]:
    """The names, with a number added to any that is in use once `fold` has had its way."""
    seen, names = set(map(fold, taken)), []
    for wish in wanted:
        name, copies = wish, 1
        while fold(name) in seen:
            copies += 1
            number = f"_{copies}"
            name = (wish if fold(wish + number).endswith(number) else wish[:12]) + number
        seen.add(fold(name))
        names.append(name)
    return names


def header(model: Model, columns: Iterable[Column], form_of: Callable[[Column], str]) -> list[str]:
    """What the model is and what it reads, in lines that are safe inside a comment."""
    trees = model.forest.trees
    size = counted(sum(tree.n_leaves for tree in trees), "leaf", "leaves")
    shape = f"a forest of {counted(len(trees), 'tree')}" if model.is_forest else "a tree"
    names = ", ".join(repr(output.name) for output in model.schema.outputs)
    lines = [f"Predicts {names} by {shape} with {size}. Written by plaintree {__version__}."]
    for index, column in enumerate(columns):
        line = f"  {column.name!r}: {form_of(column)}"
        if column.spelling.form:
            expected = f"{sort_of(column).split()[0]}s"
            line += f". Expected in {expected}, not as the file's text ({column.spelling.form!r})"
        lines += ["Columns read:"] * (index == 0) + [line]
    return lines


def sort_of(column: Column) -> str:
    """What the column holds, in a word or two."""
    match column.kind:
        case Kind.CATEGORY:
            return "text" if holds_text(column) else "number, as a category"
        case Kind.DATE | Kind.DATETIME if column.zoned:
            return "timestamp with time zone"
        case Kind.DATE | Kind.DATETIME:
            return "date or timestamp"
        case Kind.BOOLEAN | Kind.DURATION:
            return column.kind.value
    return "number"


def holds_text(column: Column) -> bool:
    return column.kind is Kind.CATEGORY and (
        not column.levels or any(isinstance(level, str) for level in column.levels)
    )


def is_past_doubles(column: Column) -> bool:
    """Whether its levels are whole numbers so large that double precision might merge them."""
    return any(isinstance(level, int) and abs(level) > 2**53 for level in column.levels)
