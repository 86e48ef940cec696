"""The input of every export: the columns that it reads, and a user's rows in that form."""

import math
import string
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from plaintree import __version__
from plaintree.arrays import Array
from plaintree.export.outputs import targets_of
from plaintree.model.conditions import LevelSet
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.phrases import counted
from plaintree.table.cells import as_level
from plaintree.table.conforming import conform, missing_numbers
from plaintree.table.levels import LevelFinder, as_category
from plaintree.table.schema import DATE_KINDS, TIME_KINDS, Column, Kind, Level, Schema
from plaintree.table.sources import open_source

ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

NOT_A_TIME = np.iinfo(np.int64).min  # NumPy's NaT


def scratch_trees(model: Model) -> Iterator[Tree]:
    """Copies of the trees to hold the derived arrays, so that a forest stays small."""
    return map(Tree.scratch_copy, model.trees)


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
            texts = {value: code for value, code in codes.items() if isinstance(value, str)}
            codes = spelled | texts
            if column.spelling.missing:  # it is from a file, where an empty cell is missing too
                codes.setdefault("", math.nan)
        self.codes, self._column = codes, column

    def add_spellings(self, loose: bool) -> None:
        """Add what an engine prints for a level that it loaded as a number or a boolean.

        If `loose`, add other letter cases and the usual marks of a missing value too. The file
        reader says which level each stands for.
        """
        import polars as pl

        from plaintree.table.files.meaning.text import BOOLEANS, MISSING, NUMBER, match_levels

        column, texts = self._column, ["true", "false", "1", "0"]
        for text in filter(NUMBER.fullmatch, self.codes):
            texts += _texts(as_level(float(text)) or 0)
        if loose:
            cases = str.lower, str.upper, str.title, str.capitalize
            texts += [case(text) for text in self.codes for case in cases]
            texts += [*BOOLEANS, *sorted(MISSING)]
        as_text = column._replace(levels=tuple(map(str, column.levels)))
        levels = match_levels(pl.Series(texts), as_text, column.spelling.missing)
        for text, level in zip(texts, levels, strict=True):
            if level is None or level in self.codes:
                self.codes.setdefault(text, self.codes.get(level, math.nan))

    def fold(self) -> bool:
        """Trim each text and put it in lower case, unless that would merge levels.

        Some engines change the case of ASCII letters only, so both results are kept.
        """
        folded: dict[str, float] = {}
        for text, code in self.codes.items():
            text = text.strip(" ").rstrip(".")
            for lower in text.lower(), text.translate(ASCII_LOWER):
                if str(folded.setdefault(lower, code)) != str(code):  # as text, NaN equals NaN
                    return False
        self.codes = folded
        return True

    def listed(self, branch: LevelSet) -> list[Level]:
        """The values that the branch takes or, if it is negated, those that it does not."""
        levels = sorted(branch.levels) + [-1] * (branch.missing != branch.negated)
        return [value for level in levels for value in self._values[level]]

    @cached_property
    def _values(self) -> list[list[Level]]:
        """By level, and last those that are missing."""
        values: list[list[Level]] = [[] for _ in range(len(self._column.levels) + 1)]
        for value, code in self.codes.items():
            values[-1 if math.isnan(code) else int(code)].append(value)
        return values


def _texts(value: Level) -> list[str]:
    if isinstance(value, bool):
        return [str(value), str(value).lower(), str(value).upper(), *_texts(int(value))]
    return [str(value), f"{value}.0"] if isinstance(value, int) else [str(value)]


def missing_markers(column: Column) -> tuple[list[str], list[float]]:
    """The trimmed texts, such as `?`, and the numbers, such as -999, that mean a missing value.

    If there are any texts, a table may hold the column as text, and "" is the first of them.
    """
    words = {text.strip() for text in column.spelling.missing}
    numbers = set(filter(math.isfinite, missing_numbers(column)))
    return sorted(words and words | {""}), sorted(numbers)


def header(
    model: Model, columns: Collection[Column], form_of: Callable[[Column], str]
) -> list[str]:
    """What the model is and what it reads, in lines that are safe inside a comment."""
    trees = model.trees
    size = counted(sum(tree.n_leaves for tree in trees), "leaf", "leaves")
    several = f"a {model.provenance.recipe} of {counted(len(trees), 'tree')}"
    shape = several if model.is_ensemble else "a tree"
    names = ", ".join(repr(output.quantity) for output in model.schema.outputs)
    lines = [f"Predicts {names} by {shape} with {size}. Written by plaintree {__version__}."]
    output, labels = model.output, targets_of(model)[0].labels
    if (cutoff := output.cutoff) is not None:
        label = labels[output.positive or 0]
        lines.append(f"It predicts {label!r} where its probability is at least {cutoff:.6g}.")
    elif output.costs:
        lines.append("It predicts the class with the lowest expected cost.")
    lines += ["Columns read:"] if columns else []
    for column in columns:
        line = f"  {column.name!r}: {form_of(column)}"
        if column.spelling.form:
            expected = f"{type_in_words(column).split()[0]}s"
            line += f". Expected in {expected}, not as the file's text ({column.spelling.form!r})"
        lines.append(line)
    return lines


def type_in_words(column: Column) -> str:
    if column.kind is Kind.CATEGORY:
        return "text" if holds_text(column) else "number, as a category"
    if column.kind in DATE_KINDS:
        return "timestamp with time zone" if column.zoned else "date or timestamp"
    return column.kind.value if column.kind in (Kind.BOOLEAN, Kind.DURATION) else "number"


def holds_text(column: Column) -> bool:
    has_text = any(isinstance(level, str) for level in column.levels)
    return column.kind is Kind.CATEGORY and (has_text or not column.levels)


def exceeds_float64(column: Column) -> bool:
    """Whether its levels are whole numbers so large that double precision might merge them."""
    return any(isinstance(level, int) and abs(level) > 2**53 for level in column.levels)


def typed_columns(data: Any, schema: Schema, tidy: bool = True) -> list[Array]:
    """The columns of any table as floats, NumPy's times or objects.

    Text stays as the user gave it, unless it is a level or missing and `tidy` is true.
    """
    source = open_source(data, schema=schema)
    arrays, read = [], conform(source, schema).column_reader()
    by_name = source.names and (schema.named or len(source.parts) != len(schema.columns))
    for index, column in enumerate(schema.columns):
        values = read(index)
        if column.unused:
            values = np.full(len(values), None if holds_text(column) else 0)
        elif holds_text(column):
            cells = as_category(source.cells(column.name if by_name else index))
            given = np.array([*cells.levels, None], object)[cells.values]
            is_known = tidy & (values != len(column.levels))
            values = np.where(is_known, _decoded(values, column), given)
        elif column.is_categorical:
            values = _decoded(values, column)
        elif column.kind in TIME_KINDS:
            microseconds = np.nan_to_num(values.astype(float), nan=NOT_A_TIME).astype(np.int64)
            values = microseconds.view("m8[us]" if column.kind is Kind.DURATION else "M8[us]")
        arrays.append(values)
    return arrays


def _decoded(codes: Array, column: Column) -> Array:
    unseen = min(set(range(len(column.levels) + 1)).difference(column.levels))
    levels = np.array([*column.levels, unseen, None], object)
    return np.asarray(levels[np.nan_to_num(codes, nan=-1).astype(np.intp)])
