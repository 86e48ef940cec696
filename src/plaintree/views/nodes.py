"""Each node's prediction and training rows, in words."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import PlaintreeError
from plaintree.inspect.nodes import EventStatistics, NodeStatistics
from plaintree.learn.rates import LEAST_RATE
from plaintree.model.criteria import CRITERIA
from plaintree.model.model import Model, once_per_model
from plaintree.phrases import counted, listed
from plaintree.views.numerals import percent, rate_decimals, rounded, separator
from plaintree.views.wording import class_labels, class_noun, clipped, visible

FEW_ROWS = 5  # a node with fewer is called out as proving little
SMOOTHED = "A leaf's answer follows its probability: its share, smoothed toward the groups above."

TableColumn = tuple[str, str, list[str]]  # a header, `<` or `>` to align it, and the cells


class NodeText(NodeStatistics, ABC):
    """The statistics of one target, with words for any node. `node_texts` builds these."""

    def __init__(self, model: Model, output: int = 0) -> None:
        super().__init__(model, output)
        self._is_shrunk, self._is_argmax = model.findings.shrinkage > 0, model.output.is_argmax
        self.target = model.schema.outputs[output]
        self.name = visible(self.target.quantity)
        self.class_labels = class_labels(self.target)
        self.class_nouns = list(map(class_noun, self.class_labels))

    @abstractmethod
    def prediction(self, node: int) -> str:
        """`Adelie`, or `4,207`."""

    @abstractmethod
    def figure(self, value: float) -> str:
        """A rate or a number, in the one format that all nodes share."""

    @abstractmethod
    def observed(self, node: int) -> str:
        """The training rows' own rate or mean, with its name: `26% Yes`, `mean 4,207`."""

    @abstractmethod
    def columns(self, nodes: list[int], intervals: bool, most: int | None) -> list[TableColumn]:
        """This target's part of an outline. Names are cut to `most` characters."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Sentences on how to read the intervals, to go under a view that shows them."""

    @property
    def legend(self) -> str:
        """What `columns` show, if their headers do not say."""
        return "Shares and values are weighted. Counts of rows are not." * self.is_weighted

    def overall(self, node: int) -> str:
        """The node's `facts` if it has any, and otherwise what was `observed`."""
        facts = ", ".join(map(" ".join, self.facts(node).items()))
        return facts or self.observed(node)

    def facts(self, node: int) -> dict[str, str]:
        """The figures that go with a node's rows, by name."""
        return {}

    def probability(self, node: int) -> str:
        """The predicted probability of the class whose rate is shown."""
        return self.figure(self.probabilities[node, self.rated[node]])

    def unweighted(self, node: int) -> str:
        """The rate with each row counted once, for a weighted tree that has such counts."""
        shares = self.row_shares if self.is_weighted else None
        return "" if shares is None else self.figure(shares[node, self.rated[node]])

    def interval(self, node: int) -> tuple[str, ...]:
        """The ends of the 95% interval, as `57%` and `100%`. Empty if there is none.

        At a split of a numeric tree it is centred on the mean before shrinkage, as shown there.
        """
        ends = np.array([self.low[node], self.high[node]])
        if not (self._tree.is_leaf[node] or self.class_labels or self.facts(node)):
            least = 0 if self._criterion == "poisson" else -math.inf
            ends = np.maximum(ends + self.means[node] - self.value[node], least)
        return tuple(map(self.figure, ends[~np.isnan(ends)]))

    def evidence(self, node: int, intervals: bool = False) -> str:
        """`5 rows, 100% Yes`, and on request `; 95% interval 57% to 100%`."""
        has_figures = bool(self.class_labels or self.facts(node))  # other than the prediction
        text = counted(self.rows[node], "row") + f", {self.overall(node)}" * has_figures
        if intervals and (ends := self.interval(node)):
            text += f"; 95% interval {' to '.join(ends)}"
        if self.is_overruled[node]:
            text += f"; probability {self.probability(node)}"
        return text

    def one_answer(self, leaves: Array) -> str:
        """A remark if these leaves all give one answer, as they often do for a rare event."""
        if not self.class_labels or len(leaves) < 2 or np.ptp(self.predicted[leaves]):
            return ""
        remedy = " Costs or a cutoff can change the answers." * self._is_argmax
        return f"Every leaf here says {self.prediction(leaves[0])}, so compare the shares.{remedy}"

    def _intervals(self, nodes: list[int]) -> TableColumn:
        return "95% interval", ">", [" to ".join(self.interval(node)) for node in nodes]

    def _interval_notes(self, subject: str) -> list[str]:
        notes = [f"Intervals are for {subject}, from the training rows: new rows may do worse."]
        return notes + ["They count each row once, so they are rough."] * self.is_weighted

    @cached_property
    def digits(self) -> int:
        """Enough significant digits to tell nodes apart, even if the target varies little."""
        size, spread = np.abs(self.value).max(), np.ptp(self.value)
        return min(15, 4 + max(0, int(math.log10(size / spread)))) if spread else 6


class _ClassText(NodeText):
    def prediction(self, node: int) -> str:
        return self.class_labels[int(self.predicted[node])]

    def figure(self, value: float) -> str:
        has_one_class = self.positive is not None  # whose rate may be small throughout
        return percent(value, rate_decimals(self.rates[0], self.rows[0]) * has_one_class)

    def observed(self, node: int) -> str:
        rate = f"{self.figure(self.rates[node])} {self.class_nouns[self.rated[node]]}"
        if unweighted := self.unweighted(node):
            return f"{rate} by weight ({unweighted} of rows)"
        return rate + " by weight" * self.is_weighted

    def columns(self, nodes: list[int], intervals: bool, most: int | None) -> list[TableColumn]:
        is_leaf, names = self._tree.is_leaf, [clipped(name, most) for name in self.class_labels]
        shown = ["→ " * is_leaf.item(node) or "  " * (self.positive is None) for node in nodes]
        pairs = zip(shown, self.predicted[nodes], strict=True)
        answers = [mark and mark + names[answer] for mark, answer in pairs]
        header = "share" if self.positive is None else class_noun(names[self.positive])
        header += " (weighted)" * self.is_weighted
        columns: list[TableColumn] = [(header, ">", [self.figure(r) for r in self.rates[nodes]])]
        if intervals:
            columns.append(self._intervals(nodes))
        if self.unweighted(0):
            columns.append(("unweighted", ">", list(map(self.unweighted, nodes))))
        if intervals and self.is_adjusted:
            columns.append(("probability", ">", list(map(self.probability, nodes))))
        else:
            for at in np.flatnonzero((self.is_overruled & is_leaf)[nodes]):
                answers[at] += f" (probability {self.probability(nodes[at])})"
        target = f"  {clipped(self.name, most)}" * (self._tree.n_outputs > 1)
        return [*columns, (target, "<", answers)]

    def notes(self) -> list[str]:
        adjusted = "Predicted probabilities are smoothed, so they differ from the rows' own shares."
        return self._interval_notes("the share shown") + [adjusted] * self.is_adjusted

    @property
    def legend(self) -> str:
        share = "Each share is that of the class named beside it." * (self.positive is None)
        smoothed = SMOOTHED * bool(self.is_overruled[self._tree.is_leaf].any())
        return " ".join(filter(None, [share, smoothed, super().legend]))


class _NumberText(NodeText):
    _negligible = 0.0  # a value up to this is shown as 0

    def prediction(self, node: int) -> str:
        return self.figure(self.value[node])

    def figure(self, value: float) -> str:
        return format(value, self._format)

    def observed(self, node: int) -> str:
        name = "rate" if self.target.exposure else CRITERIA[self._criterion].centre
        return f"{self.name if self.target.event else name} {self.figure(self.means[node])}"

    def columns(self, nodes: list[int], intervals: bool, most: int | None) -> list[TableColumn]:
        """A leaf has its prediction, and a split its rows' own mean, as in the picture."""
        is_leaf = self._tree.is_leaf[nodes]
        values = list(map(self.figure, np.where(is_leaf, self.value[nodes], self.means[nodes])))
        width, marks = max(map(len, values)), np.where(is_leaf, "→", "")
        cells = [f"{mark} {value:>{width}}" for mark, value in zip(marks, values, strict=True)]
        columns: list[TableColumn] = [(clipped(self.name, most), ">", cells)]
        if intervals and self._tree.n_outputs == 1:
            spreads = list(map(self.figure, self.spreads[nodes]))
            columns += [self._intervals(nodes), ("spread", ">", spreads)]
        return columns

    def notes(self) -> list[str]:
        if self._tree.n_outputs > 1:
            return ["A tree of several numeric targets keeps no interval for each."]
        centre = CRITERIA[self._criterion].centre
        shrunk = f"Each prediction, with its interval, is shrunk from the rows' own {centre}"
        notes = [f"{shrunk} toward the nodes above."] * self._is_shrunk
        return self._interval_notes(f"a leaf's {centre}") + notes

    @cached_property
    def _format(self) -> str:
        """Decimals that give three digits to the range of the values, and two to most values."""
        sizes = np.abs(self.value[np.abs(self.value) > self._negligible])
        if not sizes.size or not np.ptp(self.value):
            return f"z{separator(self.value[0], self.value[0])}.7g"
        if sizes.max() >= 1e15 or sizes.max() < 1e-5:
            return f"z.{self.digits}g"
        scale = min(np.ptp(self.value), 10 * np.quantile(sizes, 0.1))
        decimals = np.clip(2 - math.floor(math.log10(scale)), 0, 12)
        return f"z{separator(self.value.min(), self.value.max())}.{decimals}f"


class EventText(_NumberText, EventStatistics):
    """Of a rate or of survival."""

    def __init__(self, model: Model, output: int = 0) -> None:
        super().__init__(model, output)
        self._has_weights = model.provenance.weighted
        self._negligible = 2 * LEAST_RATE * self.value[0]

    def facts(self, node: int) -> dict[str, str]:
        events, name = rounded(self.events[node], 7), visible(self.target.name)
        if exposure := self.target.exposure:
            return {name: events, visible(exposure.name): rounded(self.exposures[node])}
        median = self.medians[node]
        time = rounded(median) if median < math.inf else f"over {rounded(self.last_times[node])}"
        return {"events": events, f"median {name}": time}

    def columns(self, nodes: list[int], intervals: bool, most: int | None) -> list[TableColumn]:
        facts = list(map(self.facts, nodes))
        own = [(clipped(name, most), ">", [each[name] for each in facts]) for name in facts[0]]
        return [*own, *super().columns(nodes, intervals, most)[:2]]

    def notes(self) -> list[str]:
        return self._interval_notes(f"a leaf's own {self.name}")[:1]

    @property
    def legend(self) -> str:
        smoothed = " Predictions are smoothed toward the groups above." * self._is_shrunk
        weighted = " Figures are weighted. Counts of rows are not." * self._has_weights
        meaning = "A relative risk of 2 means that events come twice as fast as among all rows."
        if exposure := self.target.exposure:
            meaning = f"A rate is {visible(self.target.name)} per unit of {visible(exposure.name)}."
        return meaning + smoothed + weighted


@once_per_model
def node_texts(model: Model) -> list[NodeText]:
    """The `NodeText` of each output."""
    kind: type[NodeText] = _ClassText if model.task.has_classes else _NumberText
    if model.task.is_rate and model.findings.node_summaries:  # a forest's member has none
        kind = EventText
    return [kind(model, output) for output in range(len(model.schema.outputs))]


def prediction_in_words(outputs: list[NodeText], node: int) -> str:
    """`species is Adelie`, or `species is Adelie and sex is male`."""
    return listed([f"{output.name} is {output.prediction(node)}" for output in outputs], "and")


def target_names(model: Model) -> str:
    """`species`, or `species and sex`."""
    return listed([visible(output.name) for output in model.schema.outputs], "and")


def output_index(model: Model, output: str | int) -> int:
    """The index of a target that is given by name or by position."""
    names = [each.name for each in model.schema.outputs]
    if output in names:
        return names.index(str(output))
    if isinstance(output, Integral) and 0 <= int(output) < len(names):
        return int(output)
    raise PlaintreeError(f"The model has no target {output!r}. It predicts {names}.")


def prediction_at(outputs: list[NodeText], node: int) -> Any:
    """What `predict` gives at a node: a value, or a tuple of them if there are several targets."""
    answers = tuple(output.answer(node) for output in outputs)
    return answers if len(answers) > 1 else answers[0]
