"""Read the column that goes with the target of a rate (its exposure) or of survival (its event)."""

import re
from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.errors import DataError, ParameterError
from plaintree.phrases import some
from plaintree.table.cells import Cells, as_level, in_row
from plaintree.table.levels import LevelFinder, as_category, sort_levels
from plaintree.table.schema import Column, Kind, Level, Spelling, Target
from plaintree.table.sources import Source
from plaintree.table.targets import column_numbers

_EVENT = re.compile(r"dead|died|death|deceased|event|fail(ed|ure)|churn(ed)?|left|cancell?ed")
_CENSORED = re.compile(r"alive|living|survived|cens(or(ed)?)?|active|stayed|retained|no event")
_YES, _NO = re.compile(r"y(es)?|t(rue)?"), re.compile(r"no?|f(alse)?")


def describe_target(source: Source, exposure: str | None, event: str | None, label: Any) -> Target:
    """The target with one of these two columns. `label` names the value that is the event."""
    name, other = str(source.target), str(exposure or event)
    target = Target(name, None, source.spellings.get(name, Spelling()))
    column = Column(other, spelling=source.spellings.get(other, Spelling()))
    if exposure:
        return target._replace(exposure=column)
    codes, levels = sort_levels(source.cells(other)._replace(ordered=False))
    if len(levels) > 2:
        odd = np.bincount(codes[codes >= 0].astype(int)).argmin()
        raise DataError(
            f"The event column {other!r} is {levels[odd]!r} {in_row((codes == odd).argmax())}, one "
            f"of {len(levels):,} values. It needs two: one for the event, one for a censored row."
        )
    index = _usual_event(other, levels)
    if label is not None:
        index = LevelFinder(levels, column.spelling).find(as_level(label))
    if index not in range(len(levels)):
        raise ParameterError(
            f"The event column {other!r} holds {some(map(repr, levels)) or 'nothing'}. Name the "
            "value that means the event happened with positive (--positive)."
        )
    levels = levels[::-1] if index else levels
    kind = Kind.BOOLEAN if isinstance(levels[0], bool) else Kind.CATEGORY
    return target._replace(event=column._replace(kind=kind, levels=levels))


def _usual_event(name: str, levels: tuple[Level, ...]) -> float | None:
    """The index of the value that by custom is the event, if that is clear."""
    words = [str(level).lower() for level in levels]
    votes = [bool(_EVENT.fullmatch(each)) - bool(_CENSORED.fullmatch(each)) for each in words]
    # In a column named "censored" or "alive", 1 may stand for either.
    if not any(votes) and not any(map(_CENSORED.fullmatch, re.findall("[a-z]+", name.lower()))):
        votes = [bool(_YES.fullmatch(each)) - bool(_NO.fullmatch(each)) for each in words]
        if set(words) <= {"0", "1", "2"}:
            votes = list(map(int, words))
    votes += [0] * (2 - len(votes))
    return None if votes[0] == votes[1] else int(votes[1] > votes[0])


def read_events(
    source: Source, target: Target, values: Floats, rows: Array
) -> tuple[Floats, Floats]:
    """The events in these rows, whose targets are `values`, and their exposures or times.

    Both are NaN in a row whose exposure or event is missing.
    """
    column = target.exposure or target.event
    assert column is not None
    if (cells := source.cells(column.name)).kind is Kind.CATEGORY:
        from plaintree.table.text import parse_text

        cells = parse_text(cells, column)

    def refuse(name: str, is_faulty: Array, fault: str, remedy: str) -> None:
        if is_faulty.any():
            row = in_row(rows[is_faulty.argmax()])
            raise DataError(f"The column {name!r} is {fault} {row}. {remedy}")

    refuse(target.name, values < 0, "negative", "Use 0 or more.")
    if target.event:
        codes = LevelFinder(column.levels, column.spelling).encode(as_category(cells), 2)[rows]
        known = f"It takes {some(map(repr, column.levels))}, as in training."
        refuse(column.name, codes > 1 + (len(column.levels) == 1), "a third value", known)
        return np.where(np.isnan(codes), np.nan, codes == 0), values
    exposures = known_numbers(cells, column.name)[rows]
    refuse(column.name, exposures < 0, "negative", "Use 0 or more.")
    remedy = "That row has events, so its rate is infinite. Give it its exposure, or drop it."
    refuse(column.name, (exposures == 0) & (values > 0), "0", remedy)
    return np.where(exposures > 0, values, np.nan), exposures


def known_numbers(cells: Cells, name: str) -> Floats:
    """A column of numbers, with NaN where one is missing."""
    is_known = cells.answered()
    return np.where(is_known, column_numbers(cells, f"The column {name!r}", is_known), np.nan)
