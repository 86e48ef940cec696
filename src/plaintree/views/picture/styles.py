"""The colours, bars and scale that show a node's rows. There is a class for each kind of target."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from plaintree.arrays import Array
from plaintree.model.model import Model
from plaintree.views.nodes import EventText, node_texts
from plaintree.views.numerals import percent, rounded
from plaintree.views.picture import palette
from plaintree.views.wording import visible

_MAX_SEGMENTS = 4  # of a bar, where there are more classes than colours in the palette
_MIN_SEGMENT = 0.08
_INTERVAL = "95% interval"
_RAMP = [palette.of_amount(step / 3) for step in range(4)]  # in a legend
_STEPS = [1, 2, 2.5, 5, 10]  # between ticks

Segment = tuple[float, float, str]  # part of a bar: its start and stop, from 0 to 1, and colour
Marks = Sequence[tuple[float, str]]  # positions on the scale, and their labels
Key = list[tuple[list[str], str]]  # a legend's swatches: the colours of each, and their meaning

_PERCENTAGES: Marks = [(share, percent(share)) for share in (0, 1, 0.5)]


class NodeStyle(ABC):
    """How one target of a tree is drawn. Methods take the model's node numbers.

    Every bar has the same scale. Positions on it run from 0 to 1.
    """

    ticks = _PERCENTAGES
    references: Marks = ()  # lines to compare the bars with
    has_dots = False  # that mark the predictions
    _limits = 0.0, 1.0

    def __init__(self, model: Model, output: int, leaves: Array, intervals: bool) -> None:
        """The scale is chosen to suit `leaves`, and their 95% intervals if those are shown."""
        text = self.text = node_texts(model)[output]
        self.leaves, self._intervals = leaves, intervals
        is_overruled = bool(text.is_overruled[leaves].any())
        self.shows_probability = is_overruled or (intervals and text.is_adjusted)

    @abstractmethod
    def colour(self, node: int) -> str: ...

    @abstractmethod
    def key(self, nodes: list[int]) -> Key:
        """What the colours at these nodes mean."""

    @abstractmethod
    def figures(self, node: int) -> dict[str, str]:
        """The figures under a leaf's bar, by name. Those that do not apply are empty."""

    def mix(self, node: int) -> list[Segment]:
        """The stripes of the branch that leads to the node."""
        return [(0, 1, self.colour(node))]

    def bar(self, node: int) -> list[Segment]:
        return self.mix(node)

    def curve(self, node: int) -> list[tuple[float, float]]:
        """Points of a line that stands in for the bar, as shares of the leaf's width and height."""
        return []

    def whisker(self, node: int) -> tuple[float, ...]:
        """The positions of the 95% interval's low end, the rate or value, and the high end."""
        estimates = self.text.rates if self.text.class_labels else self.text.value
        ends = self.text.low[node], estimates[node], self.text.high[node]
        return tuple(map(self._scaled, np.nan_to_num(ends, nan=ends[1])))

    def _scaled(self, value: float) -> float:
        return float(np.interp(value, self._limits, (0, 1)))


class ClassStyle(NodeStyle):
    """Each class has a colour, and a bar stacks the classes' shares, always in the same order."""

    _rate_name = "correct"

    def colour(self, node: int) -> str:
        return palette.of_class(int(self.text.predicted[node]))

    def key(self, nodes: list[int]) -> Key:
        drawn = {colour for node in nodes for _, _, colour in self.mix(node)}
        names = {palette.of_class(index): name for index, name in enumerate(self.text.class_labels)}
        names[palette.OTHER] = "other classes"
        return [([colour], name) for colour, name in names.items() if colour in drawn]

    def figures(self, node: int) -> dict[str, str]:
        text = self.text
        low, high = text.interval(node)
        span = f"{low.removesuffix('%')}–{'100%' if '>' in high else high}"  # "–>" is an arrow
        name = self._rate_name + ", weighted" * text.is_weighted
        figures = {name: text.figure(text.rates[node]), _INTERVAL: span * self._intervals}
        figures["unweighted"] = text.unweighted(node)
        figures["probability"] = text.probability(node) * self.shows_probability
        return figures

    def mix(self, node: int) -> list[Segment]:
        shares = self.text.shares[node]
        main = np.argsort(-shares, kind="stable")
        if len(shares) > len(palette.CLASSES):
            main = main[shares[main] >= _MIN_SEGMENT][:_MAX_SEGMENTS]
        classes = [index for index in sorted({self.text.predicted[node], *main}) if shares[index]]
        edges = [0.0, *shares[classes].cumsum().tolist()]
        parts = list(zip(edges, edges[1:], map(palette.of_class, classes), strict=False))
        return parts + [(edges[-1], 1, palette.OTHER)] * (edges[-1] < 1 - 1e-9)


class RateStyle(ClassStyle):
    """A bar is the rate of the class of interest, which alone has a strong colour."""

    def __init__(self, model: Model, output: int, leaves: Array, intervals: bool) -> None:
        super().__init__(model, output, leaves, intervals)
        text, cutoff = self.text, model.output.cutoff
        self._positive, rates = int(text.rated[0]), (text.high if intervals else text.rates)[leaves]
        self._rate_name = f"share {text.class_nouns[self._positive]}"
        top = min(1, MaxNLocator(5, steps=_STEPS).tick_values(0, rates.max() or 1)[-1])
        self._limits = 0, top
        self.ticks = [(share, f"{rounded(100 * share * top)}%") for share, _ in _PERCENTAGES]
        lines = {"cutoff": cutoff} if cutoff and cutoff <= top else {}
        lines["all rows"] = text.rates[0]
        self.references = [(at / top, f"{name} {text.figure(at)}") for name, at in lines.items()]

    def colour(self, node: int) -> str:
        return palette.EVENT if self.text.predicted[node] == self._positive else palette.NO_EVENT

    def bar(self, node: int) -> list[Segment]:
        return [(0, self._scaled(self.text.rates[node]), palette.EVENT)]

    def key(self, nodes: list[int]) -> Key:
        others = [*self.text.class_labels]
        name = others.pop(self._positive)
        rest = others[0] if len(others) == 1 else "other classes"
        return [([palette.EVENT], f"{self.text.name} is {name}"), ([palette.NO_EVENT], rest)]

    def mix(self, node: int) -> list[Segment]:
        rate = self.text.rates[node]
        parts = (0, rate, palette.EVENT), (rate, 1, palette.NO_EVENT)
        return [(start, stop, colour) for start, stop, colour in parts if stop > start]


class AmountStyle(NodeStyle):
    """A higher prediction is darker, and a bar shows where the rows' targets lie."""

    has_dots = True

    def __init__(self, model: Model, output: int, leaves: Array, intervals: bool) -> None:
        super().__init__(model, output, leaves, intervals)
        values, spreads = self.text.value, self.text.spreads
        self._ranges = np.array(model.findings.node_summaries)  # (nodes, edges), from low to high
        self._range_names = ["8 in 10 rows lie in this range", "half lie in this one"]
        if isinstance(self.text, EventText):
            self._ranges = np.column_stack([self.text.low, self.text.high])
            self._range_names = [f"95% interval of the rows' own {self.text.name}"]
        elif len(self._ranges) != len(values):
            self._ranges = np.column_stack([values - spreads, values + spreads])
            reach = "mean error" if model.criterion == "absolute_error" else "standard deviation"
            self._range_names = [f"the prediction ± the rows' {reach}"] * int(spreads.any())
        shown, values = np.append(self._ranges[leaves], values[leaves]), values[leaves]
        low, high = float(shown.min()), float(shown.max())
        barely_negative = values.min() >= 0 and -low < high / 5  # not worth a step of the scale
        low = max(low, 0) if model.criterion == "poisson" or barely_negative else low
        ticks = list(MaxNLocator(5, steps=_STEPS).tick_values(low, high))
        if high - low <= 1e-12 * abs(high):
            ticks = [low - (abs(low) or 1), low, low + (abs(low) or 1)]
        self._limits, self._extremes = (ticks[0], ticks[-1]), (values.min(), values.max())
        self.ticks = [(self._scaled(tick), rounded(tick, 12)) for tick in ticks]

    def colour(self, node: int) -> str:
        (low, high), value = self._extremes, self.text.value[node]
        return palette.of_amount((value - low) / (high - low) if high > low else 0.5)

    def bar(self, node: int) -> list[Segment]:
        edges = list(map(self._scaled, self._ranges[node]))
        return list(zip(edges, edges[::-1], palette.RANGES[: len(self._range_names)], strict=False))

    def key(self, nodes: list[int]) -> Key:
        ranges = zip(palette.RANGES, self._range_names, strict=False)
        return [(_RAMP, "darker is higher"), *(([colour], name) for colour, name in ranges)]

    def figures(self, node: int) -> dict[str, str]:
        if facts := self.text.facts(node):
            return facts | {_INTERVAL: "–".join(self.text.interval(node)) * self._intervals}
        margin = self.text.high[node] - self.text.value[node]  # NaN if there is no interval
        return {_INTERVAL: f"± {rounded(margin, 2)}" if self._intervals and margin > 0 else ""}


class SurvivalStyle(AmountStyle):
    """A leaf has its Kaplan-Meier curve in place of a bar."""

    text: EventText
    has_dots = False

    def __init__(self, model: Model, output: int, leaves: Array, intervals: bool) -> None:
        super().__init__(model, output, leaves, intervals)
        self.ticks = _PERCENTAGES

    def curve(self, node: int) -> list[tuple[float, float]]:
        times, chances = self.text.times, self.text.curves[node]
        followed = times[times <= self.text.last_times[node]]
        return [(0, 1), *zip(followed / times[-1], chances, strict=False)]

    def key(self, nodes: list[int]) -> Key:
        span = f"{visible(self.text.target.name)} from 0 to {rounded(self.text.times[-1])}"
        meaning = f"share still without the event, for {span} (Kaplan–Meier)"
        return [(_RAMP, "darker is a higher relative risk"), ([palette.EVENT], meaning)]


def style_of(model: Model, output: int, leaves: Array, intervals: bool, curves: bool) -> NodeStyle:
    if curves and model.findings.baseline.times:
        return SurvivalStyle(model, output, leaves, intervals)
    if not model.task.has_classes:
        return AmountStyle(model, output, leaves, intervals)
    return (ClassStyle if model.positive is None else RateStyle)(model, output, leaves, intervals)
