"""Number a column's levels in sorted order, and find them again by value in later tables."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.table.cells import Cells, as_level, with_gaps
from plaintree.table.schema import Kind, Level
from plaintree.table.spelling import Spelling

_LONGEST_COUNTED_RANGE = 2**16


def as_category(cells: Cells) -> Cells:
    """The column with each distinct value as a level."""
    if cells.kind is Kind.CATEGORY:
        return cells
    values = cells.values
    missing = np.isnan(values) if values.dtype.kind == "f" else np.zeros(0, np.bool_)
    if cells.exact is not None:
        values = cells.exact
    elif missing.any():
        values = values[~missing]
    if cells.kind is Kind.BOOLEAN:
        return with_gaps(Cells(values.astype(np.int8), Kind.CATEGORY, (False, True)), missing)
    distinct, codes = _factorize(values)
    return with_gaps(Cells(codes, Kind.CATEGORY, list(map(as_level, distinct))), missing)


def _factorize(values: Array) -> tuple[Sequence[Any], Array]:
    if len(values) and values.dtype.kind in "iuf":
        low, high = values.min().item(), values.max().item()
        if -(2**53) < low and high < min(2**53, low + _LONGEST_COUNTED_RANGE):
            whole = values.astype(np.intp, copy=False)
            if values.dtype.kind != "f" or (whole == values).all():
                offsets = whole - int(low) if low else whole
                used = np.bincount(offsets) > 0
                codes = offsets if used.all() else (np.cumsum(used) - 1)[offsets]
                return (np.flatnonzero(used) + int(low)).tolist(), codes
    distinct, codes = np.unique(values, return_inverse=True)
    if values.dtype.kind == "M":  # the same text in any unit
        return np.datetime_as_string(distinct, unit="auto").tolist(), codes
    return list(distinct.astype("m8[us]") if values.dtype.kind == "m" else distinct), codes


def used_levels(cells: Cells) -> list[int]:
    """The indices of a category's levels that some row holds."""
    used = np.zeros(len(cells.levels) + 1, np.bool_)
    used[cells.values] = True
    return list(np.flatnonzero(used[:-1]).tolist())


def sort_levels(cells: Cells) -> tuple[Array, tuple[Level, ...]]:
    """Each row's index in the sorted levels that occur, NaN if missing, and those levels."""
    cells = as_category(cells)
    used = (cells.levels[index] for index in used_levels(cells))
    found = {level for level in used if level is not None}
    levels = tuple(sorted(found, key=lambda level: (isinstance(level, str), level)))
    code_of: dict[Any, float] = {level: code for code, level in enumerate(levels)}
    return recode(cells, [code_of.get(level, np.nan) for level in cells.levels]), levels


def recode(cells: Cells, codes: Sequence[float]) -> Array:
    """The given code of each row's level."""
    exact_type = np.float32 if max(len(codes), 1) < 2**24 else np.float64
    return np.array([*codes, np.nan], exact_type).take(cells.values)


class LevelFinder:
    """A level's index by its value, whichever type or known spelling that arrives in."""

    def __init__(self, levels: Sequence[Any], spelling: Spelling) -> None:
        self.codes: dict[Any, float] = {None: np.nan}
        self.codes.update((level, code) for code, level in enumerate(levels))
        for text, level in spelling.aliases:
            if (code := self.find(level)) is not None:
                self.codes.setdefault(text, code)
        for text in spelling.missing:
            self.codes.setdefault(text, np.nan)

    def find(self, level: Level | None) -> float | None:
        """NaN if it is missing, None if it is unknown."""
        if (code := self.codes.get(level)) is not None:
            return code
        if not isinstance(level, str):
            return self.codes.get(str(level), self.codes.get(str(level).lower()))
        if (word := level.strip().lower()) in ("false", "true"):
            return self.codes.get(word == "true")
        for parse in int, float:
            with suppress(ValueError):
                return self.codes.get(parse(level))
        return None
