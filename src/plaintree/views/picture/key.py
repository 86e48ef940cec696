"""The key under a tree, and the notes that name long lists of levels."""

from collections.abc import Callable, Iterator
from functools import partial

from plaintree.views.picture import palette
from plaintree.views.picture.branches import FALLBACK
from plaintree.views.picture.ends import draw_whisker
from plaintree.views.picture.excerpt import Excerpt
from plaintree.views.picture.lettering import Style, wrap
from plaintree.views.picture.scene import Scene

FALLBACK_MEANS = "missing values and unseen levels go this way, unless a branch says “missing”"

_TEXT = Style(11.5, colour=palette.MUTED)
_SYMBOL_WIDTH = 18
_SPACING = 16

Symbol = Callable[[Scene, float, float], None]  # draws itself around a point


def draw_key(scene: Scene, excerpt: Excerpt, left: float, top: float, width: float) -> float:
    """Draw the entries in as few rows as they need, and return the lowest point."""
    scene.stroke([(left, top), (left + width, top)], palette.RULE)
    x, y, row_height = 0.0, top + 9, 0.0
    for symbol, text in _entries(excerpt):
        block = wrap(text, _TEXT, width - _SYMBOL_WIDTH)
        if x and x + _SYMBOL_WIDTH + block.width > width:
            x, y, row_height = 0, y + row_height + 4, 0
        symbol(scene, left + x + 6, y + _TEXT.line_height / 2)
        scene.write(block, left + x + _SYMBOL_WIDTH, y, "left")
        x, row_height = x + _SYMBOL_WIDTH + block.width + _SPACING, max(row_height, block.height)
    y += row_height
    for note in excerpt.notes:
        block = wrap(note, _TEXT, width)
        scene.write(block, left, y + 4, "left")
        y += 4 + block.height
    return y


def class_colours(excerpt: Excerpt) -> list[tuple[str, str]]:
    """Each colour that stands for a class somewhere in the excerpt, and that class."""
    outcomes = excerpt.outcomes
    if not outcomes.has_classes:
        return []
    drawn = {part.class_index for node in excerpt.nodes for part in outcomes.mix(node)}
    indices = sorted(index for index in drawn if index is not None)
    named = [(palette.of_class(index), outcomes.answers.class_labels[index]) for index in indices]
    return named + [(palette.OTHER, "other classes")] * (None in drawn)


def _entries(excerpt: Excerpt) -> Iterator[tuple[Symbol, str]]:
    outcomes, answers = excerpt.outcomes, excerpt.outcomes.answers
    ends = [excerpt.nodes[place] for place in excerpt.ends]
    for colour, name in class_colours(excerpt):
        yield partial(_swatch, [colour]), name
    if not outcomes.has_classes and len(ends) > 1:
        ramp = [palette.of_amount(step / 3) for step in range(4)]
        yield partial(_swatch, ramp), f"darker is higher {answers.name}"
    if outcomes.range_name:
        yield partial(_swatch, [palette.tint(palette.of_amount(0.5), 0.6)]), outcomes.range_name
    if any(map(answers.interval, ends)):
        yield _whisker, "95% interval: the longer, the less sure"
    if excerpt.forks:
        yield _wedge, "a branch is as wide as its rows"
    if any(excerpt.answer(place).endswith(FALLBACK) for place in range(len(excerpt.nodes))):
        yield _fallback, FALLBACK_MEANS
    if answers.is_weighted:
        yield lambda *_: None, "rows were weighted, so intervals are rough"


def _swatch(colours: list[str], scene: Scene, x: float, y: float) -> None:
    width = 12 / len(colours)
    for index, colour in enumerate(colours):
        scene.box(x - 6 + (index + 0.5) * width, y - 6, width, 12, colour)


def _whisker(scene: Scene, x: float, y: float) -> None:
    draw_whisker(scene, x + 2, y - 6, y + 6, palette.INK)


def _wedge(scene: Scene, x: float, y: float) -> None:
    scene.box(x - 3, y - 6, 1.5, 12, palette.OUTLINE)
    scene.box(x + 3, y - 6, 6, 12, palette.OUTLINE)


def _fallback(scene: Scene, x: float, y: float) -> None:
    scene.write(wrap(FALLBACK, Style(_TEXT.size)), x + 2, y - _TEXT.line_height / 2)
