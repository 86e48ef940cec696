"""The lower part of the picture: the leaves in a row, their chart and table, and the legend."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from plaintree.views.picture import palette
from plaintree.views.picture.diagram import Diagram
from plaintree.views.picture.figure import Scene
from plaintree.views.picture.palette import INK
from plaintree.views.picture.typography import Style, TextLines, wrap

_PREDICTION = Style(13, bold=True)
_DENSE_PREDICTION = Style(11, bold=True)
_FIGURE = Style(12)
_LABEL = Style(11.5, colour=palette.MUTED)
_TICK = Style(10.5, colour=palette.MUTED)
_PADDING = 5
_CHART_GAP = 13
_ROW_GAP = 2
_SYMBOL_WIDTH, _ENTRY_GAP = 18, 16
_DASHED: dict[str, Any] = {"ls": (0, (4, 3)), "zorder": 2, "label": "_reference"}

Symbol = Callable[[Scene, float, float], None]  # draws a legend's symbol around a point


class LeafRow:
    """`widths` has each leaf's width by index. The table's labels take `gutter` on the left."""

    def __init__(self, diagram: Diagram, width: float, chart_height: float, is_dense: bool) -> None:
        self._diagram, self._style = diagram, diagram.style
        self._font, self._padding = (_DENSE_PREDICTION, 3) if is_dense else (_PREDICTION, _PADDING)
        self._chart_height, self._bar_width = chart_height, min(34, 0.42 * width)
        self._predictions = {index: self._prediction(index, width) for index in diagram.leaves}
        facts = {index: self._facts(index) for index in diagram.leaves}
        names = [name for name in facts[diagram.leaves[0]] if any(f[name] for f in facts.values())]
        self._table = {name: {at: wrap(facts[at][name], _FIGURE) for at in facts} for name in names}
        self.widths: dict[int, float] = {}
        for index, block in self._predictions.items():
            figures = (row[index].width + 3 for row in self._table.values())
            self.widths[index] = max(width, block.width + 2 * self._padding, *figures)
        self._box_height = max(block.height for block in self._predictions.values()) + 2 * _PADDING
        table_height = sum(map(_row_height, self._table))
        self.height = self._box_height + chart_height + 2 * _CHART_GAP + table_height
        self._rules = [*diagram.style.references, *diagram.style.ticks]
        labels = [*self._table, "predicts", *(text for _, text in self._rules)]
        self.gutter = max(_heading(text).width for text in labels) + 10

    def draw(self, scene: Scene, centres: Sequence[float], top: float) -> None:
        left = min(centres[index] - width / 2 for index, width in self.widths.items())
        right = max(centres[index] + width / 2 for index, width in self.widths.items())
        label_x, floor = left - 10, top + self._box_height + _CHART_GAP + self._chart_height
        label = _heading("predicts")
        scene.write(label, label_x, top + (self._box_height - label.height) / 2, "right")
        taken: list[float] = []
        for rule in self._rules:
            y, is_reference = floor - rule[0] * self._chart_height, rule in self._style.references
            font = _TICK._replace(colour=INK) if is_reference else _TICK
            if has_room := all(abs(y - other) > font.line_height for other in taken):
                taken.append(y)
                scene.write(wrap(rule[1], font), label_x, y - font.line_height / 2, "right")
            if has_room or not is_reference:
                colour, looks = (INK, _DASHED) if is_reference else (palette.RULE, {})
                scene.stroke([(left - 4, y), (right, y)], colour, **looks)
        for index in self._diagram.leaves:
            self._draw_prediction(scene, index, centres[index], top)
            self._draw_bar(scene, index, centres[index], floor)
        y = floor + _CHART_GAP - _ROW_GAP
        for name, row in self._table.items():
            scene.write(_heading(name), label_x, y, "right")
            for index, block in row.items():
                scene.write(block, centres[index], y)
            y += _row_height(name)

    def _colour(self, index: int, colour: str) -> str:
        is_aside = self._diagram.case is not None and not self._diagram.on_path[index]
        return palette.tint(colour, palette.FADED) if is_aside else colour

    def _prediction(self, index: int, width: float) -> TextLines:
        node, room = self._diagram.nodes[index], width - 2 * _PADDING
        ink = palette.ink_on(self._colour(index, self._style.colour(node)))
        block = wrap(self._style.text.prediction(node), self._font._replace(colour=ink), room)
        counts = wrap(self._diagram.class_counts(index), _TICK._replace(colour=ink), room)
        return block.above(counts)

    def _facts(self, index: int) -> dict[str, str]:
        diagram, node = self._diagram, self._diagram.nodes[index]
        facts = self._style.figures(node)
        facts["rows"] = f"{self._style.text.rows[node]:,}"
        n_leaves = (diagram.model.tree.subtree_sizes[node] + 1) // 2
        facts["leaves in stack"] = f"{n_leaves:,}" * bool(diagram.is_folded[index])
        return facts | diagram.extras(index)

    def _draw_prediction(self, scene: Scene, index: int, x: float, top: float) -> None:
        width, height, block = self.widths[index], self._box_height, self._predictions[index]
        fill = self._colour(index, self._style.colour(self._diagram.nodes[index]))
        for sheet in (2, 1) if self._diagram.is_folded[index] else ():
            pale = palette.tint(fill, 1 - 0.3 * sheet)
            scene.box(x, top + 3 * sheet, (width - 8 * sheet, height), pale, radius=5)
        stroke = INK if self._diagram.on_path[index] else "none"
        scene.box(x, top, (width, height), fill, radius=5, ec=stroke, lw=2.5, label="_box")
        scene.write(block, x, top + (height - block.height) / 2)

    def _draw_bar(self, scene: Scene, index: int, x: float, floor: float) -> None:
        node, height, width = self._diagram.nodes[index], self._chart_height, self._bar_width
        if curve := self._style.curve(node):
            width = min(self.widths.values()) - 2 * self._padding
            points = [(x + (along - 0.5) * width, floor - up * height) for along, up in curve]
            scene.stroke([(x - width / 2, floor - height), (x - width / 2, floor)], palette.RULE)
            scene.stroke(points, self._colour(index, palette.EVENT), 1.8)
            return
        for start, stop, colour in self._style.bar(node):
            size, fill = (width, (stop - start) * height), self._colour(index, colour)
            scene.box(x, floor - stop * height, size, fill, label="_bar")
        low, estimate, high = (floor - share * height for share in self._style.whisker(node))
        ink, has_classes = self._colour(index, INK), self._diagram.model.task.has_classes
        if not has_classes:
            _dot(scene, x, estimate, ink)
        if self._diagram.options.intervals:
            _draw_whisker(scene, x + (width / 2 + 6) * has_classes, low, high, ink)


def _heading(text: str) -> TextLines:
    return wrap(text, _LABEL, 110)


def _row_height(name: str) -> float:
    return max(_heading(name).height, _FIGURE.line_height) + _ROW_GAP


def _dot(scene: Scene, x: float, y: float, ink: str = INK) -> None:
    scene.box(x, y - 3.5, (7, 7), ink, radius=3.5)


def _draw_whisker(scene: Scene, x: float, low: float, high: float, ink: str = INK) -> None:
    if low != high:
        scene.stroke([(x, low), (x, high)], ink, 1.3)
        for y in low, high:
            scene.stroke([(x - 3.5, y), (x + 3.5, y)], ink, 1.3)


class Legend:
    """The entries in as few rows as they need, and then the notes."""

    def __init__(self, diagram: Diagram, width: float) -> None:
        self._width, self._places = width, list[tuple[Symbol | None, TextLines, float, float]]()
        x, y, self.height = 0.0, 9.0, 0.0
        for symbol, text in *_entries(diagram), *((None, note) for note in diagram.notes):
            indent = _SYMBOL_WIDTH if symbol else 0
            block = wrap(text, _LABEL, width - indent)
            if x and (not symbol or x + indent + block.width > width):
                x, y = 0, self.height + 4
            self._places.append((symbol, block, x + indent, y))
            x += indent + block.width + _ENTRY_GAP
            self.height = max(self.height, y + block.height)

    def draw(self, scene: Scene, left: float, top: float) -> None:
        scene.stroke([(left, top), (left + self._width, top)], palette.RULE)
        for symbol, block, x, y in self._places:
            scene.write(block, left + x, top + y, "left")
            if symbol:
                symbol(scene, left + x - 12, top + y + _LABEL.line_height / 2)


def _entries(diagram: Diagram) -> Iterator[tuple[Symbol, str]]:
    for colours, meaning in diagram.style.key(diagram.nodes):
        yield partial(_swatch, colours), meaning
    if diagram.style.has_dots:
        yield _dot, "the prediction"
    if diagram.splits:
        yield _wedge, "a wider branch has more rows"
    if diagram.options.intervals and not diagram.style.curve(0):
        meaning = "95% interval: the longer, the less sure"
        yield lambda scene, x, y: _draw_whisker(scene, x + 2, y - 6, y + 6), meaning


def _swatch(colours: list[str], scene: Scene, x: float, y: float) -> None:
    width = 12 / len(colours)
    for index, colour in enumerate(colours):
        scene.box(x - 6 + (index + 0.5) * width, y - 6, (width, 12), colour)


def _wedge(scene: Scene, x: float, y: float) -> None:
    scene.box(x - 3, y - 6, (1.5, 12), palette.OUTLINE)
    scene.box(x + 3, y - 6, (6, 12), palette.OUTLINE)
