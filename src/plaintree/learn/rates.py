"""Rates and survival as Poisson regression: the target is a rate, and its weight the exposure.

For survival, a row's exposure is the cumulative hazard of all rows at its time, so its rate is a
relative risk, as in rpart's exponential method.
"""

from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.problem import Problem
from plaintree.engine.ranking import Ranked
from plaintree.errors import DataError
from plaintree.model.survival import Hazard
from plaintree.model.tasks import Rate, task_of_targets
from plaintree.phrases import counted
from plaintree.table.schema import Schema, Target
from plaintree.table.screening import Screened, with_known_target, without
from plaintree.table.sources import Source, open_source
from plaintree.table.targets import describe_target, known_numbers, read_events

# The criterion allows no leaf of rate 0, so a row without events gets this share of the mean rate.
LEAST_RATE = 1e-8
_OUTCOMES = "rate", "exposure", "time"
_LEAST_HAZARD = 1e-9  # of a row that is censored before the first event, so that it still counts


def make_problem(
    ranked: Ranked, criterion: str, targets: Array, schema: Schema, single_use: bool = False
) -> Problem:
    if isinstance(task := task_of_targets(schema), Rate):
        rates = targets[:, :1].clip(LEAST_RATE * np.average(targets[:, 0], weights=targets[:, 1]))
        return Problem(ranked, criterion, rates, rate=task, rate_outcomes=targets)
    return Problem(ranked, criterion, targets, schema.class_counts, single_use)


def read_outcomes(
    source: Source, target: Target, values: Floats, rows: Array, weights: Floats | None
) -> Floats:
    """The targets of `Rate` for these rows. One whose outcome is unknown has no exposure."""
    events, times = read_events(source, target, values, rows)
    exposures, is_known = np.nan_to_num(times), ~np.isnan(events)
    if target.event:
        hazard = Hazard.of(times, events > 0, is_known * (1.0 if weights is None else weights))
        exposures = hazard.cumulative(times).clip(_LEAST_HAZARD)
    rates = np.divide(events, exposures, out=np.zeros(len(rows)), where=is_known)
    return np.column_stack([rates, exposures * is_known, np.nan_to_num(times)])


def with_outcomes(table: Screened, source: Source, *columns: Any) -> Screened:
    """The table of a rate or of survival. `columns` are as in `describe_target`."""
    target = describe_target(source, *columns)
    values = known_numbers(source.cells(target.name), target.name)
    rows = np.flatnonzero(~np.isnan(values))
    outcomes = read_outcomes(source, target, values[rows], rows, table.weights)
    name, notes = columns[0] or columns[1], table.notes[:-1]  # the last one names the task
    if not (outcomes[:, 0] * (1 if table.weights is None else table.weights)).any():
        raise DataError(f"No row has an event, by {target.name!r} and {name!r}. There must be one.")
    if unknown := int((outcomes[:, 1] == 0).sum()):
        notes.append(f"Set aside {counted(unknown, 'row')} without {name}.")
    note = f"Task: the rate of {target.name} per unit of {name}."
    if target.event:
        note = (
            f"Task: survival. Unless {name} is {target.event.levels[0]}, a row's event had not yet "
            "happened (censored). If the other value is the event, give positive (--positive)."
        )
    return table._replace(
        target=with_known_target(open_source(outcomes)._replace(names=_OUTCOMES), 0),
        notes=[*notes, note],
        everything=without(table.everything, [name]),
        rate=target,
    )
