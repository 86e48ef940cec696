"""What a model remembers of its table: the columns, and the target."""

import math
from enum import StrEnum
from typing import NamedTuple, TypeAlias

from plaintree.arrays import Array
from plaintree.table.spelling import Spelling

Level: TypeAlias = str | int | float | bool

DISTINCT_CAP = 256
MICROSECONDS_PER_DAY = 86_400_000_000


class Kind(StrEnum):
    """What a column holds, and so what the number that stands for each cell means."""

    NUMBER = "number"
    FLOAT32 = "float32"
    INTEGER = "integer"  # every training value was whole, whatever type held it
    DATE = "date"  # microseconds since 1970; every training value was a midnight
    DATETIME = "datetime"  # microseconds since 1970, in UTC if the column has a zone
    DURATION = "duration"  # microseconds
    BOOLEAN = "boolean"  # as a category, with the levels (False, True)
    CATEGORY = "category"  # the level's index; one past the last for a level never seen


class Column(NamedTuple):
    """One input column. In every kind, a missing cell is NaN."""

    name: str
    kind: Kind = Kind.NUMBER
    levels: tuple[Level, ...] = ()  # sorted
    zoned: bool = False
    spelling: Spelling = Spelling()
    # Facts of the training rows, which ranking fills in:
    has_missing: bool = False
    distinct: int = 0  # counted up to DISTINCT_CAP; the fewer wins a tie
    low: float = math.nan
    high: float = math.nan

    @property
    def is_categorical(self) -> bool:
        return self.kind is Kind.CATEGORY or self.kind is Kind.BOOLEAN


class Output(NamedTuple):
    """One predicted column."""

    name: str
    classes: Array | None = None  # sorted, in the labels' own type; None in regression
    spelling: Spelling = Spelling()


class Schema(NamedTuple):
    """The columns that a model reads, and those that it predicts (nearly always one)."""

    columns: tuple[Column, ...]
    outputs: tuple[Output, ...]
    named: bool  # False for an array, whose columns x0, x1, ... are matched by position

    @property
    def class_counts(self) -> tuple[int, ...]:
        """How many classes each output has; empty in regression."""
        return tuple(len(output.classes) for output in self.outputs if output.classes is not None)
