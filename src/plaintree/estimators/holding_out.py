"""`plaintree.hold_out`: set some rows of a table aside, to test a tree that a person edits."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from plaintree.estimators.fit_table import fit
from plaintree.learn.defaults import plain_backend
from plaintree.learn.structure import Roles
from plaintree.learn.validation import Holdout, Validation, forward_folds
from plaintree.model.scores import LATER_ROWS
from plaintree.phrases import counted
from plaintree.table.screening import FEWEST_ROWS, Screened, open_training_table
from plaintree.table.sources import Source

_PARTS = 5  # one is held out


def hold_out(
    data: Any,
    target: str | int,
    *,
    task: str | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    time: str | Sequence[str] | None = None,
    groups: str | None = None,
    **reading: Any,
) -> tuple[Source, Source, str]:
    """Hold out a fifth of a table: its latest rows, whole groups or any rows, as `fit` would.

    Parameters
    ----------
    data, target, task, ignore, categorical, time, groups, **reading
        As for `plaintree.fit`.

    Returns
    -------
    training, held_out
        Tables that `plaintree.fit` and a model's methods accept. Under 30 rows, none is held out.
    holds_for : str
        "similar rows", "later rows" or "new groups".

    Examples
    --------
    >>> rows, held_out, _ = plaintree.hold_out("examples/penguins.csv", target="species")
    >>> plaintree.fit(rows, target="species").score(held_out) > 0.9
    True
    """
    times = [time] if isinstance(time, str) else time
    roles = Roles([], list(categorical), times, [groups] if groups else None)
    options = {"target": target, "ignore": list(ignore), "categorical": roles.categorical}
    source = open_training_table(data, None, task, **options | reading)
    cells = source.map(lambda _, column: column)
    answered = cells[source.find(str(source.target))].answered()
    if left_out := int((~answered).sum()):
        note = f"Left out {counted(left_out, 'row')} without a target."
        source = source._replace(notes=[*source.notes, note])
    source = source.with_cells(cells, answered)
    (table, structure), holdout = roles.screen(source, task), Holdout()
    is_held_out = np.zeros(source.n_rows, bool)
    if source.n_rows >= FEWEST_ROWS:
        if any(structure):  # only fitting tells which test is the hardest
            given: dict[str, Any] = {"categorical": categorical, "time": time, "groups": groups}
            score = fit(source, target, task=task, **given).expected_score_
            tests = {each.holds_for: each for each in structure if each}
            holdout = tests.get(score.holds_for, holdout) if score else holdout
        is_held_out[_held_out_rows(table, holdout)] = True
    training, held_out = (source.with_cells(source.parts, m) for m in (~is_held_out, is_held_out))
    return training, held_out, holdout.holds_for


def _held_out_rows(table: Screened, holdout: Holdout) -> Any:
    if holdout.holds_for == LATER_ROWS:
        return forward_folds(holdout.keys, 1, 1 - 1 / _PARTS)[0].held_out
    return Validation.of(plain_backend(table).problem, 1, _PARTS, holdout).folds[-1].held_out
