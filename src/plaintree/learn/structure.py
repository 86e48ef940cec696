"""The parts that a table's columns play in `plaintree.fit`, and the tests that they call for.

Shuffled folds give the score on similar rows, forward folds that on later rows, and grouped folds
that on new groups. Each test chooses its own size of tree, and the hardest one's model is kept.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import compress
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from plaintree.arrays import Floats
from plaintree.errors import DataError, ParameterError
from plaintree.learn.detection import entity_codes, find_entity, rises_evenly, time_holdout
from plaintree.learn.rates import with_outcomes
from plaintree.learn.validation import FORWARD_FOLDS, Holdout, group_codes
from plaintree.model.model import Model
from plaintree.model.scores import NEW_GROUPS, Score
from plaintree.phrases import some
from plaintree.table.cells import Cells
from plaintree.table.copies import find_originals
from plaintree.table.encoding import encode
from plaintree.table.schema import Kind
from plaintree.table.screening import FEWEST_ROWS, Screened, screen
from plaintree.table.sources import Source
from plaintree.table.targets import column_weights

Fitter: TypeAlias = Callable[[Screened, Holdout], Model]
Names: TypeAlias = Sequence[str] | None  # the names of columns, if any; None detects them

_CALENDAR = re.compile(r"(\b|_)(year|quarter|month|week|day)(\b|_)", re.IGNORECASE)
_LEAST_GAP = 0.02  # between scores that differ clearly
_WORTH_DROPPING = 0.05  # the gain in score for which a model does without the time column
_LEANS_ON = 0.02  # a column's share of the importance
_LONG_SERIES = 30  # times for each entity
_ENTITIES_PER_TIME = 20  # up to which a shorter panel is a series too, if it is nearly complete
_JUMP = 100  # usual steps, from one block of serial numbers to the next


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

    def screen(self, source: Source, task: str | None) -> tuple[Screened, "Structure"]:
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
            rows = source.cells(target).answered()
            weights = column_weights(source, self.weights, rows)[rows]
            table = table._replace(weights=weights, weights_column=self.weights)
        if self.exposure or self.event:
            table = with_outcomes(table, source, self.exposure, self.event, self.positive)
        structure = Structure.of(table, self.time, self.groups, predictors)
        return _without_row_numbers(table, [*predictors, *structure.columns]), structure


class Structure(NamedTuple):
    """The tests that a table gives reason for, besides shuffled folds."""

    later: Holdout | None = None
    grouped: Holdout | None = None

    @staticmethod
    def of(table: Screened, time: Names, groups: Names, exempt: Sequence[str]) -> "Structure":
        """`exempt` columns are predictors, whatever they look like."""
        source, later = table.everything, time_holdout(table.everything, time)
        columns = source.by_name()
        if later:  # a year beside a date has many rows together too, but is no entity
            exempt = [*exempt, *later.columns, *filter(_CALENDAR.search, columns)]
        if groups:
            codes = group_codes(columns[groups[0]], source.n_rows)
            return Structure(later, Holdout(NEW_GROUPS, tuple(groups), codes, is_named=True))
        if groups is None and source.n_rows >= FEWEST_ROWS and (name := _entity(table, exempt)):
            return Structure(later, Holdout(NEW_GROUPS, (name,), entity_codes(columns[name])))
        return Structure(later)

    @property
    def columns(self) -> list[str]:
        return [name for holdout in self if holdout for name in holdout.columns]

    def fit(self, table: Screened, fit: Fitter, has_splitter: bool, is_sample: bool) -> Model:
        """The model of the hardest test, with the others' scores where they clearly differ.

        A splitter of the user's makes the only test, given the groups or else the order in time.
        On a cluster, `table` is a sample of the rows that `fit` reads.
        """
        later, grouped = self
        if has_splitter:
            return self._described(fit(table, grouped or later or Holdout()), table, ())
        for_groups = table.without(grouped.columns) if grouped else table
        is_series = later and grouped and _are_series(later, grouped)
        for_time = table if is_series else for_groups
        similar = _Reference(fit(table, Holdout()))
        by_group = grouped and fit(for_groups, grouped)
        by_time = later and _fit_forward(for_time, later, fit, similar, is_sample)
        found = [by_time]
        if by_group and grouped and not is_series:
            is_lower = similar.lead_over(by_group) > _LEAST_GAP
            found.append(by_group if is_lower or similar.share_of(grouped) else None)
        models = by_time, by_group
        named = list(compress(models, (test and test.is_named for test in self)))
        model = max(filter(None, named or found), key=similar.lead_over, default=similar.model)
        others = [
            similar.score_of(each)
            for each in (similar.model, *models)
            if each and abs(similar.lead_over(each) - similar.lead_over(model)) > similar.margin
        ]
        return self._described(model, table, tuple(filter(None, others)))

    def _described(self, model: Model, table: Screened, others: tuple[Score, ...]) -> Model:
        later, grouped = self
        if grouped and not grouped.is_named and grouped.column not in _shares(model):
            model = model.with_note(
                f"Set aside {grouped.column}: it identifies groups of rows. If new rows will have "
                "the same values of it, give groups=False (--no-groups)."
            )
        shares, trends = _shares(model), _trends(table, later) if later else []
        trends = [name for name in trends if shares.get(name, 0) > _LEANS_ON]
        leading = max(trends, key=shares.__getitem__, default="")
        return model.with_findings(other_scores=others, trend_column=leading)


class _Reference(NamedTuple):
    """The model of shuffled folds, with which the other tests are compared."""

    model: Model

    def score_of(self, other: Model) -> Score | None:
        """Accuracy hardly moves when an event is rare, so AUC is compared then."""
        if not self.model.findings.leads_with_ranking:
            return other.findings.score
        return other.findings.ranking and other.findings.ranking.auc

    def share_of(self, test: Holdout) -> float:
        """The importance of the test's column."""
        return _shares(self.model).get(test.column, 0)

    def lead_over(self, other: Model) -> float:
        own, theirs = self.score_of(self.model), self.score_of(other)
        return own.value - theirs.value if own and theirs else 0.0

    @property
    def margin(self) -> float:
        """The lead that counts as clear: the width of the score's interval."""
        if not (score := self.score_of(self.model)):
            return 0.0
        return max(score.high - score.low, _LEAST_GAP * max(1, abs(score.value)))


def _fit_forward(
    table: Screened, later: Holdout, fit: Fitter, similar: _Reference, is_sample: bool
) -> Model | None:
    """The model for later rows. None if the user did not ask for it, and they are no harder."""
    is_trend = (uses_time := similar.share_of(later)) > _LEANS_ON  # which takes less proof
    if not (later.is_named or is_trend or len(np.unique(later.keys)) > FORWARD_FOLDS):
        return None
    model = fit(table, later)
    lead = similar.lead_over(model)
    if not (later.is_named or lead > max(similar.margin / (1 + is_trend), _LEAST_GAP)):
        return None
    if not (later.is_named or is_sample or is_trend):
        # Forward folds also learn from fewer rows. With the times shuffled, only that remains.
        control = later._replace(keys=np.random.default_rng(0).permutation(later.keys))
        if lead - similar.lead_over(fit(table, control)) <= similar.margin:
            return None
    forced = (model.schema.columns[model.tree.feature[node]].name for node in model.chosen_splits)
    is_forced = later.column in forced or model.parameters.monotonic_cst is not None
    if uses_time and not is_forced and len(table.columns.parts) > 1:
        timeless = fit(table.without([later.column]), later)
        if lead - similar.lead_over(timeless) > _WORTH_DROPPING:
            reason = "later rows are predicted better without it"
            return timeless.with_note(f"Set aside {later.column}: {reason}.")
    return model


def _without_row_numbers(table: Screened, exempt: Sequence[str]) -> Screened:
    """Set aside whole numbers that are unique and merely count the rows, whatever their name.

    With just one other column, such numbers are more likely the axis of a series.
    """
    columns = table.columns.by_name()
    found = [name for name in columns if name not in exempt and _starts_in_order(columns[name])]
    if found:
        columns = _without_copies(table).columns.by_name()
        found = [name for name in found if _counts_rows(columns[name].values * 1.0)]
    if not found or table.target.n_rows < FEWEST_ROWS or len(columns) < len(found) + 2:
        return table
    note = f"Set aside {some(found)}: an id, which only follows the order of the rows."
    return table.without(found)._replace(notes=[*table.notes, note])


def _starts_in_order(cells: Cells) -> bool:
    steps = np.sign(np.diff(cells.values[:FEWEST_ROWS] * 1.0))
    return abs(steps.sum()) >= 0.8 * FEWEST_ROWS and cells.are_whole()


def _counts_rows(values: Floats) -> bool:
    """Rows sorted by an amount follow it too, but an amount does not rise evenly."""
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    if np.mean(steps > 0) <= 0.95 or len(np.unique(values)) < 0.9 * len(values):
        return False
    return rises_evenly(steps[np.abs(steps) < _JUMP * np.nanmedian(steps)].cumsum())


def _entity(table: Screened, exempt: Sequence[str]) -> str | None:
    """Looked for again without copies of rows, among which every column looks like an entity."""
    is_found = len(table.columns.parts) > 1 and find_entity(table, exempt)
    return find_entity(_without_copies(table), exempt) if is_found else None


def _without_copies(table: Screened) -> Screened:
    originals = find_originals(encode(table.columns), table.target.parts[0].values)
    return table if originals is None else table.take(originals == np.arange(len(originals)))


def _are_series(later: Holdout, grouped: Holdout) -> bool:
    """Whether the same entities go on: shops followed by the day, or countries by the year.

    The question is then their own future. Many people with a few rows each are a sample of others.
    """
    n_entities, n_times = grouped.keys.max() + 1, len(np.unique(later.keys))
    length = min(len(grouped.keys) / n_entities, n_times)
    is_long = length >= min(_LONG_SERIES, max(0.8 * n_times, n_entities / _ENTITIES_PER_TIME))
    is_late = later.keys >= np.nanquantile(later.keys, 0.8)
    return bool(is_long and np.isin(grouped.keys[is_late], grouped.keys[~is_late]).mean() > 0.5)


def _trends(table: Screened, later: Holdout) -> list[str]:
    """The time column, and those that only rise with it, such as the year of a date."""
    rows = np.argsort(later.keys)[: np.count_nonzero(~np.isnan(later.keys))]
    return [
        name
        for name, cells in table.columns.by_name().items()
        if name == later.column
        or (cells.kind is not Kind.CATEGORY and (np.diff(cells.values[rows] * 1.0) >= 0).all())
    ]


def _shares(model: Model) -> dict[str, float]:
    names = (column.name for column in model.schema.columns)
    return dict(zip(names, model.importance_shares().tolist(), strict=True))
