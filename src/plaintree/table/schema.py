"""The schema: what a fitted model knows about its input columns and its target."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from numbers import Integral
from typing import NamedTuple, TypeAlias

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import DataError, PlaintreeError
from plaintree.phrases import hint

Level: TypeAlias = str | int | float | bool

DISTINCT_CAP = 256
MICROSECONDS_PER_DAY = 86_400_000_000
PANDAS_INDEX = r"^__index_level_\d+__$"  # an unnamed index in Arrow or Parquet, which is no column


class Kind(StrEnum):
    """A column's type, which says what the number stored for each cell means."""

    NUMBER = "number"
    FLOAT32 = "float32"
    INTEGER = "integer"  # every training value was whole, whatever type held it
    DATE = "date"  # microseconds since 1970; every training value was a midnight
    DATETIME = "datetime"  # microseconds since 1970, in UTC if the column has a zone
    DURATION = "duration"  # microseconds
    BOOLEAN = "boolean"  # as a category, with the levels (False, True)
    CATEGORY = "category"  # the level's index; len(levels) for an unseen level


DATE_KINDS = Kind.DATE, Kind.DATETIME
TIME_KINDS = *DATE_KINDS, Kind.DURATION
_WIDER = {Kind.FLOAT32: Kind.NUMBER, Kind.INTEGER: Kind.NUMBER, Kind.DATE: Kind.DATETIME}


class Spelling(NamedTuple):
    """How a column was written as text, so that later data and exports are parsed the same way.

    It is empty for a column that arrived with a type.
    """

    aliases: tuple[tuple[str, str], ...] = ()  # (text in the file, the level it was merged into)
    missing: tuple[str, ...] = ()  # texts that were read as missing
    form: str = ""  # the format of numbers or dates, unless plain: "1.234,5" or "%d/%m/%Y"
    encoding: str = ""  # the file's, unless that was UTF-8

    def with_missing(self, *marks: str) -> "Spelling":
        return self._replace(missing=tuple(sorted({*self.missing, *marks})))


def numbers_among(marks: Iterable[str]) -> list[float]:
    """The missing-value marks that are numbers, such as -999, which also match as -999.0."""
    numbers = []
    for mark in marks:
        with suppress(ValueError):
            numbers.append(float(mark))
    return [number for number in numbers if number == number]


class Column(NamedTuple):
    """One input column. In every kind, a missing cell is NaN."""

    name: str
    kind: Kind = Kind.NUMBER
    levels: tuple[Level, ...] = ()  # sorted or, if `ordered`, in their declared order
    zoned: bool = False
    spelling: Spelling = Spelling()
    # Statistics of the training rows, filled in by ranking:
    has_missing: bool = False
    distinct: int = 0  # counted up to DISTINCT_CAP; breaks ties between equally good splits
    low: float = math.nan
    high: float = math.nan
    ordered: bool = False  # a category that is split between neighbouring levels only
    unused: bool = False  # no tree splits on it, so prediction does not read it

    @property
    def is_categorical(self) -> bool:
        return self.kind is Kind.CATEGORY or self.kind is Kind.BOOLEAN

    @property
    def is_nominal(self) -> bool:
        """Whether a split may send any subset of the levels to the left."""
        return self.is_categorical and not self.ordered

    def without_values(self) -> "Column":
        """The description of an unused column as it is saved: its format, but none of its data."""
        levels = self.levels if self.kind is Kind.BOOLEAN else ()
        blank = self._replace(levels=levels, low=math.nan, high=math.nan, unused=True)
        return blank._replace(spelling=self.spelling._replace(aliases=()))


class Target(NamedTuple):
    """One predicted column."""

    name: str
    classes: Array | None = None  # sorted, in the labels' own type; None in regression
    spelling: Spelling = Spelling()
    exposure: Column | None = None  # of a rate, whose target counts events
    event: Column | None = None  # of survival, whose target is a time. The event is its first level

    @property
    def quantity(self) -> str:
        """What a prediction is."""
        if self.event:
            return "relative risk"
        return f"rate of {self.name}" if self.exposure else self.name


class Schema(NamedTuple):
    """The columns that a model reads, and those that it predicts (nearly always one)."""

    columns: tuple[Column, ...]
    outputs: tuple[Target, ...]
    named: bool  # False for an array, whose columns x0, x1, ... are matched by position
    inferred: bool = False  # made by `plaintree.fit`: text is read as in files, in any table

    @property
    def class_counts(self) -> tuple[int, ...]:
        """How many classes each output has; empty in regression."""
        return tuple(len(output.classes) for output in self.outputs if output.classes is not None)


def column_indices(columns: Sequence[Column], chosen: Iterable[object]) -> list[int]:
    """Where the columns with these names or positions are."""
    names = [column.name for column in columns]
    indices = []
    for name in chosen:
        if str(name) in names:
            indices.append(names.index(str(name)))
        elif isinstance(name, Integral) and 0 <= int(name) < len(names):
            indices.append(int(name))
        else:
            raise PlaintreeError(f"The model has no column {name!r}. {hint(str(name), names)}")
    return indices


def merge_schemas(first: Schema, second: Schema) -> Schema:
    """The common schema of two fits of one forest. Their columns and classes must agree."""

    def require(holds: bool, difference: str) -> None:
        if not holds:
            rule = "Trees can only join a forest that reads the same table"
            raise DataError(f"{rule}, but {difference}. Fit a new forest on all the rows.")

    def merge(old: Column, new: Column) -> Column:
        if (old.unused or new.unused) and old.name == new.name:
            return new if old.unused else old
        wide, other = (_WIDER.get(each.kind, each.kind) for each in (old, new))
        is_same = old.name == new.name or not (first.named and second.named)
        require(is_same and wide is other, f"column {old.name!r} has another name or type")
        require(old.levels == new.levels, f"column {old.name!r} has other levels")
        kind = old.kind if old.kind is new.kind else wide
        low, high = float(np.fmin(old.low, new.low)), float(np.fmax(old.high, new.high))
        has_missing = old.has_missing or new.has_missing
        return old._replace(kind=kind, has_missing=has_missing, low=low, high=high)

    sizes = {(len(each.columns), len(each.outputs)) for each in (first, second)}
    require(len(sizes) == 1, "the number of columns or outputs differs")
    classes = [[np.asarray(y.classes).tolist() for y in each.outputs] for each in (first, second)]
    require(classes[0] == classes[1], "the classes differ")
    return first._replace(columns=tuple(map(merge, first.columns, second.columns)))
