"""Category levels: encode them in sorted order, and look them up by value in later tables."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.table.cells import CellError, Cells, as_level, in_row, time_texts, with_missing
from plaintree.table.factorize import factorize
from plaintree.table.schema import Kind, Level, Spelling

_POINT_ZERO = re.compile(r"\.0(?=[,\])])")


def as_category(cells: Cells) -> Cells:
    """Convert any column to a category, with one level for each distinct value."""
    if cells.kind is Kind.CATEGORY:
        return cells
    values = cells.values if cells.exact is None else cells.exact
    if values.dtype == object:
        codes, distinct = np.arange(len(values)), values
    else:
        wide = np.float64 if values.dtype.kind == "f" else np.int64
        codes, firsts = factorize(values.astype(wide, copy=False))
        distinct = values[firsts]
    plain = time_texts(distinct) if distinct.dtype.kind in "Mm" else distinct.tolist()
    levels: list[Any] = list(map(as_level, plain))
    if cells.kind is Kind.BOOLEAN:
        levels = [None if level is None else bool(level) for level in levels]
    category = Cells(codes, Kind.CATEGORY, levels, all_used=True)
    has_missing = len(values) < len(cells.values)
    return with_missing(category, np.isnan(cells.values)) if has_missing else category


def used_levels(cells: Cells) -> Sequence[int]:
    """The indices of the levels that occur in at least one row."""
    if cells.all_used:
        return range(len(cells.levels))
    used = np.zeros(len(cells.levels) + 1, np.bool_)
    used[cells.values] = True
    return list(np.flatnonzero(used[:-1]).tolist())


def sort_levels(cells: Cells) -> tuple[Array, tuple[Level, ...]]:
    """Each row's code (NaN if missing), and the levels that occur: numbers, then text, sorted.

    An ordered category keeps its order and all its levels, whether or not they occur.
    """
    cells = as_category(cells)
    found: set[Any] = {cells.levels[index] for index in used_levels(cells)} - {None}
    texts = {level for level in found if isinstance(level, str)}
    levels = (*sorted(found - texts), *sorted(texts))
    if cells.ordered:
        levels = tuple(level for level in dict.fromkeys(cells.levels) if level is not None)
    code_of: dict[Any, float] = {level: code for code, level in enumerate(levels)}
    return recode(cells, [code_of.get(level, np.nan) for level in cells.levels]), levels


def recode(cells: Cells, codes: Sequence[float]) -> Array:
    """Map each row of a category to `codes[its level]`, as floats. Missing rows become NaN."""
    exact_type = np.float32 if len(codes) < 2**24 else np.float64
    return np.array([*codes, np.nan], exact_type).take(cells.values)


def levels_as_numbers(cells: Cells, advice: str) -> Array:
    """Each row's level as a number; each is parsed once. `advice` ends the error message."""
    values = np.full(len(cells.levels) + 1, np.nan)
    for index in used_levels(cells):
        if (level := cells.levels[index]) is not None:
            try:
                values[index] = float(level)
            except ValueError:
                row = np.argmax(cells.values == index)
                raise CellError(f"holds {level!r} {in_row(row)}, {advice}") from None
    return values[cells.values]


class LevelFinder:
    """Finds a level's code by value: 3, 3.0, "3" and a known alias all find the same one."""

    def __init__(self, levels: Sequence[Any], spelling: Spelling) -> None:
        self.codes: dict[Any, float] = {None: np.nan}
        self.codes.update((as_level(level), code) for code, level in enumerate(levels))
        for text, level in spelling.aliases:
            if (code := self.find(level)) is not None:
                self.codes.setdefault(text, code)
        for text in spelling.missing:
            self.codes.setdefault(text, np.nan)

    def encode(self, cells: Cells, unseen: int) -> Array:
        """Each row's code: NaN if it is missing, and `unseen` if its level is unknown."""
        codes = map(self.find, cells.levels)
        return recode(cells, [unseen if code is None else code for code in codes])

    def find(self, level: Level | None) -> float | None:
        """The level's code; NaN if it is missing, None if it is unknown."""
        if (code := self.codes.get(level)) is not None:
            return code
        if not isinstance(level, str):
            return self.codes.get(str(level), self.codes.get(str(level).lower()))
        if (word := level.strip().lower()) in ("false", "true"):
            return self.codes.get(word == "true")
        for parse in int, float:
            with suppress(ValueError):
                return self.codes.get(parse(level))
        return self._bins.get(_POINT_ZERO.sub("", level)) if level[:1] in "([" else None

    @cached_property
    def _bins(self) -> dict[str, float]:
        """Codes by text with whole bin edges, since (0, 30] and (0.0, 30.0] are equal in pandas."""
        return {_POINT_ZERO.sub("", str(level)): code for level, code in self.codes.items()}
