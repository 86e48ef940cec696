"""List the ways to split a node's rows, and score them with the grower's own criteria."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.audit import best_split, running_impurities
from plaintree.engine.midpoints import fill_midpoints
from plaintree.engine.problem import GrowerParameters, Sample
from plaintree.engine.splitter.workspace import TIE_TOLERANCE
from plaintree.learn.labelled import Labelled, problem_of
from plaintree.model.conditions import Interval, Split
from plaintree.model.model import Model
from plaintree.table.schema import Column
from plaintree.threads import Result, run_all

MOST_LEVELS_LISTED_IN_FULL = 6

_TIES_KEPT = 5
_ROWS_WORTH_THREADS = 5000


class Cut(NamedTuple):
    """A way to divide the rows of one node. Unlike a `Split`, it says nothing of any other row."""

    column: int
    missing_left: bool | None  # None if no row is missing
    threshold: float = math.nan
    levels: tuple[Array, Array] | None = None  # those on each side

    def goes_left(self, cells: Floats) -> Array:
        left = cells <= self.threshold if self.levels is None else np.isin(cells, self.levels[0])
        return np.asarray(left | np.isnan(cells) & bool(self.missing_left))


class Sides(NamedTuple):
    """Arrays of (cuts, 2) for the left and the right."""

    rows: Array
    weights: Floats
    impurities: Floats
    totals: Floats  # with a last axis: the weight of each class, or each target's weighted sum

    @staticmethod
    def joined(*parts: "Sides") -> "Sides":
        return Sides(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, indices: Array | int | slice) -> "Sides":
        return Sides(*(array[indices] for array in self))

    @property
    def weighted(self) -> Floats:
        """The mean of the two impurities, by weight."""
        (left, right), (left_impurity, right_impurity) = self.weights.T, self.impurities.T
        whole = left + right
        return np.asarray(left / whole * left_impurity + right / whole * right_impurity)


class Candidate(NamedTuple):
    """One cut with its numbers. It is `allowed` if each side could be a leaf."""

    cut: Cut
    sides: Sides
    gain: float
    allowed: bool
    chosen: bool


@dataclass
class Candidates:
    """The cuts of one column. There may be millions, so `cut` builds one on request."""

    sides: Sides
    cut: Callable[[int], Cut]
    chosen: int | None = None

    def __len__(self) -> int:
        return len(self.sides.rows)


class NodeRows:
    """The rows that reach a node, and what every cut of them would gain."""

    def __init__(
        self, model: Model, rows: Labelled, node: int, parameters: GrowerParameters, threads: int
    ) -> None:
        """`parameters.min_weight_fraction_leaf` is a share of these rows' weight."""
        self.model, self.node, self.parameters = model, node, parameters
        table = self.table = rows.table
        self._read = table.column_reader()
        self.weights = np.ones(table.n_rows) if rows.weights is None else rows.weights
        self.split = None if model.tree.is_leaf[node] else model.tree.split(node)
        self._threads = threads if table.n_rows > _ROWS_WORTH_THREADS else 1
        self._problem = problem_of(model, rows, model.criterion, self._threads)
        whole = self._score(np.arange(table.n_rows), np.array([table.n_rows]), True)
        self.impurity = float(whole.impurities[0, 0])
        self.totals: Floats = whole.totals[0, 0]
        self.weight = float(whole.weights[0, 0])
        self.tolerance = TIE_TOLERANCE * self.impurity

    def for_each_column(self, work: Callable[[int], Result]) -> list[Result]:
        return run_all(work, range(len(self.table.columns)), self._threads)

    def gains(self, sides: Sides) -> Floats:
        gains = self.impurity - sides.weighted
        return np.where(gains > 1e-14 * self.impurity, gains, 0)

    def has_weight_enough(self, sides: Sides) -> Array:
        least = self.parameters.min_weight_fraction_leaf * self.weight * (1 - TIE_TOLERANCE)
        return np.asarray(np.minimum(*sides.weights.T) >= least)

    def allows(self, sides: Sides) -> Array:
        has_rows_enough = np.minimum(*sides.rows.T) >= self.parameters.min_samples_leaf
        allowed = has_rows_enough & self.has_weight_enough(sides)
        if self._problem.criterion == "poisson":  # no leaf may predict 0
            allowed = allowed & (sides.totals > 0).all(axis=(-1, -2))
        return np.asarray(allowed)

    def candidate(self, found: Candidates, index: int, with_totals: bool = True) -> Candidate:
        cut, sides = found.cut(index), found.sides.take(index)
        if with_totals and not sides.totals.size:
            sides = self._score_parts(cut.goes_left(self._cells(cut.column)), True).take(0)
        gain, allowed = float(self.gains(sides)), bool(self.allows(sides))
        return Candidate(cut, sides, gain, allowed, index == found.chosen)

    def candidates(self, column: int, with_totals: bool) -> Candidates:
        """Every threshold, or the splits of a category's levels; the model's own is among them."""
        cells = self._cells(column)
        with_totals |= self._problem.criterion == "poisson"  # `allows` reads them
        if self.table.columns[column].is_nominal:
            found = self._by_levels(column, cells, with_totals)
        else:
            found = self._by_threshold(column, cells, with_totals)
        if self.split is not None and self.split.column == column:
            found, found.chosen = self._including(found, self.split, cells)
        return found

    def best(self, column: int) -> Candidate | None:
        """The model's split if it is on this column, and else the best allowed one that gains."""
        found = self.candidates(column, with_totals=False)
        gains = self.gains(found.sides) * self.allows(found.sides)
        index = int(gains.argmax()) if found.chosen is None and gains.any() else found.chosen
        return None if index is None else self.candidate(found, index, with_totals=False)

    def shortlist(self, column: int, chosen: Candidate | None) -> tuple[int, list[Candidate], int]:
        """How many candidates a column has, its leaders, and how many tie with `chosen`.

        The leaders are the best candidate, the best allowed one, and some of those that tie.
        """
        found = self.candidates(column, with_totals=False)
        gains, allowed = self.gains(found.sides), self.allows(found.sides)
        kept = set() if found.chosen is None else {found.chosen}
        for scores in gains, np.where(allowed, gains, -np.inf):
            best = np.flatnonzero(scores >= scores.max(initial=0) - self.tolerance).tolist()
            kept.update(() if found.chosen in best else best[:1])
        tied = []
        if chosen is not None:
            level = allowed & (np.abs(gains - chosen.gain) <= self.tolerance)
            tied = [index for index in np.flatnonzero(level).tolist() if index != found.chosen]
        kept.update(tied[:_TIES_KEPT])
        return len(found), [self.candidate(found, index) for index in sorted(kept)], len(tied)

    def count_levels(self, column: int) -> int:
        """How many levels these rows have, with missing as one."""
        return len(np.unique(self._cells(column)))

    def has_missing(self, column: int) -> bool:
        return bool(np.isnan(self._cells(column)).any())

    def _cells(self, column: int) -> Floats:
        return np.asarray(self._read(column), np.float64)

    def _by_threshold(self, column: int, cells: Floats, with_totals: bool) -> Candidates:
        order, n_missing = np.argsort(cells), int(np.isnan(cells).sum())
        present = cells[order[: len(cells) - n_missing]]
        stops = np.flatnonzero(present[1:] != present[:-1]) + 1
        thresholds = np.empty(len(stops))
        fill_midpoints(present[stops - 1], present[stops], thresholds)
        if not n_missing or not len(present):
            sides = self._score(order, stops, with_totals)
            return Candidates(sides, lambda index: Cut(column, None, float(thresholds[index])))
        # Each threshold has the missing rows on its right, then on its left. Last comes
        # "is it missing?".
        right = self._score(order, np.append(stops, len(present)), with_totals)
        left = self._score(np.roll(order, n_missing), stops + n_missing, with_totals)
        turns = np.arange(2 * len(stops) + 1)
        sides = Sides.joined(right, left).take(turns // 2 + turns % 2 * (len(stops) + 1))
        thresholds = np.append(thresholds, math.inf)
        return Candidates(sides, lambda i: Cut(column, bool(i % 2), float(thresholds[i // 2])))

    def _by_levels(self, column: int, cells: Floats, with_totals: bool) -> Candidates:
        levels, codes = np.unique(cells, return_inverse=True)
        if 1 < len(levels) <= MOST_LEVELS_LISTED_IN_FULL:
            # The bits of each odd number are a grouping that has the first level on its left.
            groupings = np.arange(1, 2 ** len(levels) - 1, 2)[:, None]
            lefts = (groupings >> np.arange(len(levels)) & 1).astype(bool)
            sides = Sides.joined(*(self._score_parts(left[codes], with_totals) for left in lefts))
            return Candidates(sides, lambda index: _grouping(column, levels, lefts[index]))
        found = self._in_order_of_outcome(column, levels, codes, with_totals)
        # Add the grower's own best, without and with the limits on a leaf's size.
        sample, free = Sample.of(self.table.n_rows, self.weights), GrowerParameters()
        rows, share = self.parameters.min_samples_leaf, self.parameters.min_weight_fraction_leaf
        limited = GrowerParameters(min_samples_leaf=rows, min_weight_fraction_leaf=share)
        for parameters in dict.fromkeys([free, limited]):
            if len(levels) > 1 and (split := best_split(self._problem, sample, parameters, column)):
                found, _ = self._including(found, split, cells)
        return found

    def _in_order_of_outcome(
        self, column: int, levels: Floats, codes: Array, with_totals: bool
    ) -> Candidates:
        """The cuts between levels that are sorted by their mean, or their share of one class."""
        count, has_missing = len(levels), bool(np.isnan(levels[-1]))
        outcomes = self._problem.criterion_targets[:, 0]
        if self._problem.class_counts:
            outcomes = outcomes == self.totals[: self._problem.class_counts[0]].argmax()
        means = np.bincount(codes, self.weights * outcomes) / np.bincount(codes, self.weights)
        places = np.argsort(np.argsort(means, kind="stable"))
        sides = self._by_threshold(column, places[codes].astype(float), with_totals).sides
        in_order = levels[np.argsort(places[: count - has_missing])]

        def spell(index: int) -> Cut:
            missing_left = bool(places[-1] <= index) if has_missing else None
            n_left = index + 1 - bool(missing_left)
            return Cut(column, missing_left, levels=(in_order[:n_left], in_order[n_left:]))

        return Candidates(sides, spell)

    def _including(self, found: Candidates, split: Split, cells: Floats) -> tuple[Candidates, int]:
        """The candidates with this split, and its place: that of a cut that is alike, or last."""
        cut, others = _as_cut(split, self.table.columns[split.column], cells), found.sides
        own = self._score_parts(left := cut.goes_left(cells), others.totals.shape[2] > 0)
        same_size = np.flatnonzero(np.isin(others.rows[:, 0], own.rows)).tolist()
        alike = (i for i in same_size if np.mean(found.cut(i).goes_left(cells) == left) in (0, 1))
        at = next(alike, len(found))
        sides = Sides.joined(others.take(slice(at)), own, others.take(slice(at + 1, None)))
        return Candidates(sides, lambda index: cut if index == at else found.cut(index)), at

    def _score_parts(self, left: Array, with_totals: bool) -> Sides:
        return self._score(np.argsort(~left, kind="stable"), np.array([left.sum()]), with_totals)

    def _score(self, order: Array, stops: Array, with_totals: bool) -> Sides:
        """Score the cuts that send `order[:stop]` left, for each of the increasing `stops`."""
        left = self._prefixes(order, stops, with_totals)
        right = self._prefixes(order[::-1], len(order) - stops[::-1], with_totals)
        return Sides(*(np.stack([a, b[::-1]], axis=1) for a, b in zip(left, right, strict=True)))

    def _prefixes(self, order: Array, stops: Array, with_totals: bool) -> tuple[Array, ...]:
        problem, order = self._problem, order[: stops.max(initial=0)]
        weights = self.weights[order]
        impurities = np.append(0, running_impurities(problem, order, weights))[stops]
        width = (sum(problem.class_counts) or problem.targets.shape[1]) * with_totals
        totals = np.zeros((len(stops), width))
        if with_totals:
            first_cut = np.searchsorted(stops, np.arange(len(order)), "right")[:, None]
            if problem.class_counts:
                np.add.at(totals, (first_cut, problem.criterion_targets[order]), weights[:, None])
            else:
                np.add.at(totals, first_cut[:, 0], problem.targets[order] * weights[:, None])
        return stops, np.append(0, np.cumsum(weights))[stops], impurities, totals.cumsum(axis=0)


def _as_cut(split: Split, column: Column, cells: Floats) -> Cut:
    if column.is_nominal:
        levels = np.unique(cells)
        return _grouping(split.column, levels, split.goes_left(levels))
    missing_left = split.left.missing if np.isnan(cells).any() else None
    if isinstance(split.left, Interval):
        return Cut(split.column, missing_left, split.left.high)
    goes_left = split.goes_left(np.arange(len(column.levels)))  # of an ordered category
    return Cut(split.column, missing_left, math.inf if goes_left.all() else goes_left.sum() - 0.5)


def _grouping(column: int, levels: Floats, left: Array) -> Cut:
    """From sorted levels, with NaN last if there is one, and the mask of those that go left."""
    known = ~np.isnan(levels)
    missing_left = None if known.all() else bool(left[-1])
    return Cut(column, missing_left, levels=(levels[left & known], levels[~left & known]))
