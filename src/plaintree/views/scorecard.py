"""A sum of trees as a scorecard: the base value, and what each leaf adds to it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.inspect.case import Case
from plaintree.inspect.folding import check_limit, merged_path
from plaintree.model.model import Model
from plaintree.views import wording
from plaintree.views.display import WIDTH, Grid, Printable, Text, wrapped
from plaintree.views.numerals import fine_percent, rounded
from plaintree.views.text import branches, default_route

_MOST_CLASSES = 4  # that get a column each where room is short
_NAME_WIDTH = 16


class Scorecard:
    """The words and figures that the text, the picture and the explanation of a sum share."""

    def __init__(self, model: Model) -> None:
        self.model, target = model, model.schema.outputs[0]
        self.base, self.name = np.array(model.output.base), wording.visible(target.quantity)
        self.labels = wording.class_labels(target)
        # The scores worth showing: with two classes, the other is the first with its sign changed.
        has_one = len(self.base) <= 2
        self.parts = [model.positive or 0] if has_one else list(range(len(self.base)))
        self.largest = max(float(np.abs(tree.node_values).max()) for tree in model.trees)
        self.is_log, size = model.output.link == "log", self.largest or abs(self.base[0]) or 1
        decimals = max(0, 2 - math.floor(math.log10(size)))
        self.decimals = 2 if self.labels or self.is_log else decimals

    def figure(self, value: float, sign: str = "+") -> str:
        is_plain = self.decimals < 10 and abs(value) < 1e15
        return f"{value:{sign}z,.{self.decimals}f}" if is_plain else f"{value:{sign}.4g}"

    def headers(self, parts: Sequence[int]) -> list[str]:
        names = self.labels or ["logarithm" if self.is_log else "amount"]
        return [wording.clipped(names[part], _NAME_WIDTH) for part in parts]

    def highest(self, values: Floats, sign: str = "+") -> tuple[float, str]:
        """The value to show where there is room for one, and its caption."""
        part = max(self.parts, key=values.__getitem__)
        name = f"{wording.clipped(self.labels[part], 24)} " if self.parts[1:] else ""
        return float(values[part]), name + self.figure(values[part], sign)

    def table(self, max_levels: int | None = None, *, compact: bool = False) -> Grid:
        """The outline of every tree. A `compact` one fits the screen."""
        is_brief = compact and len(self.parts) > _MOST_CLASSES
        headers = ["favours most"] if is_brief else self.headers(self.parts)

        def cells(values: Floats, sign: str = "+") -> list[str]:
            listed = [self.figure(value, sign) for value in values[self.parts]]
            return [self.highest(values, sign)[1]] if is_brief else listed

        total = f"{self.model.trees[0].n_node_samples[0]:,}"
        rows = [["", "Base value", total, *cells(self.base, "")]]
        figures = Grid(["tree", "", "rows", *headers], [["", "", *rows[0][2:]]], ">" * len(rows[0]))
        room = WIDTH - max(map(len, str(figures).splitlines())) - (8 if is_brief else 3)
        for number, tree in enumerate(self.model.trees, 1):
            width = max(room, 17 + 3 * tree.max_depth) if compact else None  # 20 for the words
            for node, stem, words in branches(self.model, tree, max_levels, width):
                added = cells(tree.node_values[node]) if tree.is_leaf[node] else [""] * len(headers)
                count = f"{tree.n_node_samples[node]:,}"
                rows.append([str(number) * (node == 1), stem[3:] + words, count, *added])
        return Grid(figures.header, rows, "><>" + ">" * len(headers))

    def reading(self) -> list[str]:
        """How the figures become a prediction, and then the default route."""
        if self.is_log:
            total = f"The {self.name} is exp(total): +0.69 doubles it, and -0.69 halves it."
        elif not self.labels:
            total = f"The total is the predicted {self.name}."
        elif len(self.parts) > 1:
            total = "The higher a class's total, the likelier it is (softmax)."
        else:
            scale = "-2 is a chance of 12%, 0 is 50%, and +2 is 88%"
            total = f"The total is the log-odds of {self.labels[self.parts[0]]}: {scale}."
        rule = f"Add one leaf from each tree to the base value. {total}"
        return [rule, *default_route(self.model)]

    def outcome(self, leaves: Sequence[int] | Array) -> tuple[Floats, Any, str]:
        """At these leaves: the probabilities or amount, the prediction, and that in words."""
        model = self.model
        added = [tree.node_values[leaf] for tree, leaf in zip(model.trees, leaves, strict=True)]
        values = model.output.finish(np.asarray(sum(added))[None])
        decided = model.output.decide(values)
        prediction = model.task.decode(decided, model.schema.outputs).item(0)
        words = self.labels[decided[0, 0]] if self.labels else self.figure(prediction, "")
        words = rounded(prediction, 3) if self.is_log else words
        return values[0], prediction, f"{self.name} is {words}"


def scorecard_text(model: Model, max_levels: int | None) -> Text:
    """The whole scorecard, with names in full."""
    check_limit("max_levels", max_levels, 1)
    card = Scorecard(model)
    return Text(f"{card.table(max_levels)}\n\n{wrapped(card.reading())}")


class Addition(Printable):
    """A row's `prediction` as a sum. Print it.

    `base` plus the `contributions`, one for each tree, is `total`, which stands for `value`: the
    predicted amount, or the probability of the class of interest or else of the predicted class.
    `leaves` has the row's node in each tree.
    """

    def __init__(self, model: Model, case: Case) -> None:
        self._card = card = Scorecard(model)
        self._case, self.leaves = case, case.leaves
        self._values, self.prediction, self._words = card.outcome(case.leaves)
        decided = int(model.output.decide(self._values[None])[0, 0]) if card.labels else 0
        self._parts = sorted(card.parts, key=lambda part: (part != decided, -self._values[part]))
        pairs = zip(model.trees, case.leaves, strict=True)
        self._terms = np.array([card.base, *(tree.node_values[leaf] for tree, leaf in pairs)])
        self.base, *self.contributions = self._terms[:, self._parts[0]].tolist()
        self.total = math.fsum([self.base, *self.contributions])
        self.value = float(self._values[self._parts[0]])

    def blocks(self) -> Iterator[str | Grid]:
        card, totals = self._card, self._terms.sum(axis=0)
        parts = self._parts if len(self._parts) <= _MOST_CLASSES else self._parts[:2]

        def row(number: object, words: str, values: Floats, sign: str = "+") -> list[str]:
            return [str(number), words, *(card.figure(value, sign) for value in values[parts])]

        rows = [row("", "Base value", card.base, "")]
        room = WIDTH - 8 - sum(max(len(name), 10) + 2 for name in card.headers(parts))
        for number, (first, *rest) in enumerate(self._conditions(room), 1):
            lines = [[str(number), first], *(["", f"  and {words}"] for words in rest)]
            rows += [line + [""] * len(parts) for line in lines[:-1]]
            rows.append(row(lines[-1][0], lines[-1][1], self._terms[number]))
        lost = totals.round(card.decimals) - self._terms.round(card.decimals).sum(axis=0)
        if card.decimals < 10 and lost[parts].round(card.decimals).any():
            rows.append(row("", "Rounding", lost))
        rows.append(row("", "Total", totals, ""))
        yield f"Predicted {self._words}, because:"
        yield Grid(["tree", "", *card.headers(parts)], rows, "><" + ">" * len(parts))
        if ending := self._ending(totals):
            yield wrapped([ending])

    def _conditions(self, room: int) -> Iterator[list[str]]:
        """For each tree that splits, the conditions that the row meets, each with its cell."""
        case = self._case
        for tree, leaf in zip(self._card.model.trees, case.leaves, strict=True):
            lines = []
            for index, (branch, larger) in merged_path(tree, leaf).items():
                cell = wording.clipped(wording.cell_of(case, index), 20)
                own = max(room - len(cell) - 15, 36)
                words = wording.fitted(case.columns[index], branch, larger, own)
                lines.append(words + f" (it is {cell})" * (not words.endswith(f" is {cell}")))
            yield from filter(None, [lines])

    def _ending(self, totals: Floats) -> str:
        card = self._card
        if card.is_log:
            return f"The {self._words}: exp({card.figure(self.total, '')})."
        if not card.labels:
            return wording.interval_sentence(card.model, self.value)
        if len(card.parts) == 1:
            formula = f"1 / (1 + exp({card.figure(-self.total, '')}))"
        else:
            whole = f"{rounded(np.exp(totals).sum())}, the sum for all {len(totals):,} classes"
            formula = f"exp({card.figure(self.total, '')}) / {whole}"
        chance = fine_percent(self.value)
        text = f"The chance of {card.labels[self._parts[0]]} is {chance}: {formula}."
        if (cutoff := card.model.output.cutoff) is not None:
            return f"{text} The cutoff is {fine_percent(cutoff)}."
        return text + " The answer has the lowest expected cost." * bool(card.model.output.costs)
