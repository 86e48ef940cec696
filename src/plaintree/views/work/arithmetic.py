"""Write out the impurity and gain of a node's candidate splits, step by step."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from plaintree.arrays import Floats
from plaintree.inspect.candidates import Candidate, Cut, NodeRows, Sides
from plaintree.model.conditions import Split
from plaintree.model.criteria import CRITERIA
from plaintree.phrases import counted, listed
from plaintree.table.schema import Kind
from plaintree.views import wording
from plaintree.views.display import Grid
from plaintree.views.nodes import node_texts
from plaintree.views.numerals import in_decimals, rounded

_MOST_CLASSES_SHOWN = 6
_LARGEST_DENOMINATOR = 1000


class Arithmetic:
    """Numbers to four decimals, with their exact fractions where those are small."""

    def __init__(self, rows: NodeRows) -> None:
        self._model, self.rows, self._outputs = rows.model, rows, node_texts(rows.model)
        self.impurity_name, self.gain_name, self._formula = CRITERIA[rows.model.criterion].words
        self._is_weighted = bool((rows.weights != 1).any())
        self._values: dict[int, Floats] = {}  # the distinct ones of each float32 column
        several = len(self._outputs) > 1
        if rows.model.task.has_classes:
            self._parts = [
                f"{output.name} {noun}" if several else noun
                for output in self._outputs
                for noun in output.class_nouns
            ]
            self._shown = np.flatnonzero(rows.totals).tolist()
        else:
            self._parts = [f"mean {output.name}" if several else "mean" for output in self._outputs]
            self._shown = list(range(len(self._parts)))

    def decimal(self, value: float) -> str:
        return in_decimals(value, self.rows.impurity)

    def result(self, value: float) -> str:
        """`0.4444`, and ` = 4/9` if the rows are few and it is that fraction but for rounding."""
        if value < _LARGEST_DENOMINATOR and self.rows.table.n_rows <= _LARGEST_DENOMINATOR:
            near = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
            if near.denominator > 1 and abs(near - value) <= 1e-13 * min(1, self.rows.impurity):
                return f"{self.decimal(value)} = {near}"
        return self.decimal(value)

    def side(self, cut: Cut, side: int, max_levels: int = 4) -> str:
        """The condition of a cut's left (0) or right (1), with midpoints in full."""
        column = self._model.schema.columns[cut.column]
        missing = cut.missing_left == (side == 0)
        if cut.levels is None:
            branch = Split.at_threshold(cut.column, self._shortened(cut), False)[side]
            branch = branch._replace(missing=missing)
            if column.kind is Kind.INTEGER and column.high - column.low == 1:  # such as a 0/1 flag
                return wording.brief(column, branch, not missing)
            return wording.condition(column, branch, exact=True)
        levels = cut.levels[side]
        first = np.sort(levels[: max_levels + 1])
        items = wording.level_names(column, first, len(levels), max_levels)
        items += [wording.MISSING] * missing
        return f"{wording.visible(column.name)} is {listed(items or ['anything else'])}"

    def _shortened(self, cut: Cut) -> float:
        """The threshold without the noise of float32, as far as it still divides the rows alike."""
        kind = self._model.schema.columns[cut.column].kind
        if kind is Kind.INTEGER:
            return float(np.floor(2 * cut.threshold) / 2)
        if kind is not Kind.FLOAT32:
            return cut.threshold
        if (values := self._values.get(cut.column)) is None:
            cells = self.rows.table.column_reader()(cut.column).astype(np.float32)
            values = self._values[cut.column] = np.unique(cells).astype(float)
        place = values.searchsorted(cut.threshold, "right")
        nears = (float(f"{cut.threshold:.{digits}g}") for digits in range(6, 10))
        alike = (x for x in nears if values.searchsorted(float(np.float32(x)), "right") == place)
        return next(alike, cut.threshold)

    def make_up(self, rows: int, weight: float, totals: Floats) -> str:
        """`9 rows: 3 No, 6 Yes`."""
        size = counted(rows, "row") + f" of weight {_amount(weight)}" * self._is_weighted
        return f"{size}: {self._mix(weight, totals)}" if rows else size

    def impurity(self, value: float, weight: float, totals: Floats) -> str:
        """`Gini impurity = 1 − (3/9)² − (6/9)² = 0.4444 = 4/9`."""
        criterion, whole = self._model.criterion, _amount(weight)
        if len(self._outputs) > 1 or not weight:
            over = ", averaged over the targets" * (len(self._outputs) > 1)
            return f"{self.impurity_name}{over} = {self.result(value)}"
        if not self._model.task.has_classes:
            mean, weighed = self._mean(totals[0] / weight), "w·" * self._is_weighted
            terms = self._formula.format(w=weighed, mean=f"({mean})" if "-" in mean else mean)
            steps = f"{terms} / {whole} = {self.decimal(float(value) * float(weight))} / {whole}"
        else:
            parts = [self._formula.format(p=f"({_amount(n)}/{whole})") for n in totals if n]
            if len(parts) > _MOST_CLASSES_SHOWN:
                parts[_MOST_CLASSES_SHOWN - 2 : -1] = ["…"]
            steps = ("1 − " if criterion == "gini" else "−") + " − ".join(parts)
        return f"{self.impurity_name} = {steps} = {self.result(value)}"

    def in_full(self, candidate: Candidate) -> list[str]:
        """Each side's impurity, their weighted mean, and the gain."""
        sides, whole, lines, terms = candidate.sides, _amount(self.rows.weight), [], []
        for side, (rows, weight, impurity, totals) in enumerate(zip(*sides, strict=True)):
            words = self.side(candidate.cut, side, 10)
            lines.append(f"  {words}  ({self.make_up(rows, weight, totals)})")
            lines.append(f"    {self.impurity(impurity, weight, totals)}")
            terms.append(f"{_amount(weight)}/{whole} × {self.decimal(impurity)}")
        weighted = float(sides.weighted)
        difference = f"{self.decimal(self.rows.impurity)} − {self.decimal(weighted)}"
        printed = np.vectorize(lambda value: float(self.decimal(value).replace(",", "")))
        mean = float(sides._replace(impurities=printed(sides.impurities)).weighted)
        gain = float(printed(self.rows.impurity) - printed(weighted))
        return [
            *lines,
            f"  weighted impurity = {' + '.join(terms)} = {self._checked(weighted, mean)}",
            f"  {self.gain_name} = {difference} = {self._checked(candidate.gain, gain)}",
        ]

    def _checked(self, value: float, by_hand: float) -> str:
        """The result, with a remark if a reader who works from the printed figures gets another."""
        differs = math.isfinite(value) and self.decimal(value) != self.decimal(by_hand)
        return self.result(value) + " (from the unrounded figures)" * differs

    def grid(self, candidates: Sequence[Candidate], remarks: Sequence[str]) -> Grid:
        """Two lines for each candidate, one a side."""
        apart = len(self._shown) <= _MOST_CLASSES_SHOWN
        counts = [self._parts[part] for part in self._shown] if apart else ["holds"]
        counts = ["rows", *["weight"] * self._is_weighted, *counts]
        lines = []
        for (cut, sides, gain, *_), remark in zip(candidates, remarks, strict=True):
            left, right = (self._figures(sides.take(side), apart) for side in (0, 1))
            scores = self.result(float(sides.weighted)), self.result(gain), remark
            lines.append([self.side(cut, 0), *left, *scores])
            lines.append([f"  {self.side(cut, 1)}", *right, "", "", ""])
        header = ["split", *counts, "impurity", "weighted", "gain", ""]
        return Grid(header, lines, "<" + ">" * len(counts) + "<<<<")

    def _figures(self, side: Sides, apart: bool) -> list[str]:
        """One side's cells in the grid. Its classes are `apart`, or else share a cell."""
        weight, totals = float(side.weights), side.totals
        size = [f"{side.rows:,}"] + [_amount(weight)] * self._is_weighted
        holds = self._amounts(weight, totals) if apart else [self._mix(weight, totals)]
        return [*size, *holds, self.result(float(side.impurities))]

    def _amounts(self, weight: float, totals: Floats) -> list[str]:
        if self._model.task.has_classes:
            return [_amount(totals[part]) for part in self._shown]
        return [self._mean(total / weight) if weight else "" for total in totals]

    def _mean(self, mean: float) -> str:
        return rounded(mean, self._outputs[0].digits + 2)

    def _mix(self, weight: float, totals: Floats) -> str:
        if not self._model.task.has_classes:
            means = zip(self._parts, self._amounts(weight, totals), strict=True)
            return ", ".join(f"{name} {mean}" for name, mean in means)
        parts = np.flatnonzero(totals)
        named = parts
        if len(self._shown) > _MOST_CLASSES_SHOWN:
            named = parts[np.argsort(-totals[parts], kind="stable")[:2]]
        items = [f"{_amount(totals[part])} {self._parts[part]}" for part in named]
        if len(named) < len(parts):
            items.append(counted(len(parts) - len(named), "more class", "more classes"))
        return ", ".join(items)


def _amount(weight: float) -> str:
    return rounded(weight, 6)
