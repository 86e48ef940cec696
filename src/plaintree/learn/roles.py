"""The parts that `plaintree.fit` is told columns play, and the table that follows from them."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from plaintree.errors import DataError, ParameterError
from plaintree.learn.rates import with_outcomes
from plaintree.learn.structure import Names, Structure, without_row_numbers
from plaintree.table.screening import Screened, is_answered, screen
from plaintree.table.sources import Source
from plaintree.table.targets import column_weights


class Roles(NamedTuple):
    """Names of columns."""

    ignore: Sequence[str]
    categorical: Sequence[str]
    time: Names
    groups: Names
    first: Sequence[str] = ()
    monotonic: Mapping[str, int] = MappingProxyType({})
    weights: str | None = None
    exposure: str | None = None
    event: str | None = None
    positive: Any = None  # the value of `event` that is the event

    @property
    def unread(self) -> list[str]:
        """The columns that the model does not get. An ignored time still orders the rows."""
        ignored_times = [name for name in self.ignore if name in (self.time or ())]
        others = filter(None, [self.weights, self.exposure, self.event])
        return [*(self.groups or ()), *others, *ignored_times]

    @property
    def skipped(self) -> list[str]:
        """The columns that need not be loaded."""
        return [name for name in self.ignore if name not in self.unread]

    def screen(self, source: Source, task: str | None) -> tuple[Screened, Structure]:
        """The rows and columns to learn from, and the ways to validate on them."""
        times, target = self.time or (), source.find(str(source.target))
        for name in (*times, *self.unread):
            if source.find(name) == target:
                raise ParameterError(f"{name!r} is the target, so it can have no other part.")
        predictors = [*self.categorical, *self.first, *self.monotonic]
        for name in (*self.first, *self.monotonic):
            if name in (*self.ignore, *self.unread) or source.find(name) == target:
                raise ParameterError(f"first and monotonic take predictors. {name!r} is not one.")
        table = screen(source, task, [*predictors, *times], self.unread)
        for name in set(self.first) - set(table.columns.names or ()):
            raise DataError(f"first names {name!r}, which is empty or the same in every row.")
        if self.weights:
            rows = is_answered(source.read(source.parts[target]))
            weights = column_weights(source, self.weights, rows)[rows]
            table = table._replace(weights=weights, weights_column=self.weights)
        if self.exposure or self.event:
            table = with_outcomes(table, source, self.exposure, self.event, self.positive)
        structure = Structure.of(table, self.time, self.groups, predictors)
        return without_row_numbers(table, [*predictors, *structure.columns]), structure
