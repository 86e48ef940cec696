"""All the trees of a sum on one page: an outline of each, with a bar for what each leaf adds."""

import numpy as np
from matplotlib.axes import Axes

from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.views.picture import palette
from plaintree.views.picture.figure import Scene
from plaintree.views.picture.typography import Style, wrap
from plaintree.views.scorecard import Scorecard
from plaintree.views.summary import Sentences
from plaintree.views.text import branches

_TITLE, _TEXT, _STRONG = Style(17, bold=True), Style(12.5), Style(12.5, bold=True)
_MUTED = Style(12, colour=palette.MUTED)
_MARGIN, _PITCH, _INDENT, _BAR = 16, 19, 14, 55  # pixels; a bar runs this far either way
_LETTERS, _LINES_IN_A_COLUMN = 52, 24


def plot_scorecard(model: Model, title: str | None, ax: Axes | None) -> Axes:
    """The trees run down one column or two, the largest effect first."""
    card, said, scene = Scorecard(model), Sentences(model), Scene()
    trees = [tree for tree in model.trees if tree.n_leaves > 1]
    lines = (line for tree in trees for line in branches(model, tree, room=_LETTERS))
    words = max([200, *(_indent(stem) + wrap(text, _TEXT).width for _, stem, text in lines)])
    leaves = (values for tree in trees for values in tree.node_values[tree.is_leaf])
    figures = max([30, *(wrap(card.highest(values)[1], _STRONG).width for values in leaves)])
    width = words + 70 + 2 * _BAR + figures + 3 * _MARGIN
    ends = np.cumsum([0, *(tree.node_count + 1 for tree in trees)])
    first_right = np.abs(2 * ends - ends[-1] - 1).argmin() if ends[-1] > _LINES_IN_A_COLUMN else 0
    page = (width + _MARGIN) * (2 if 0 < first_right < len(trees) else 1) - _MARGIN

    parts = zip(card.parts, card.headers(card.parts), strict=True)
    names = {at: f"{name} " * bool(card.parts[1:]) for at, name in parts}
    bases = (name + card.figure(card.base[at], "") for at, name in names.items())
    rule, *routes = card.reading()
    heading = wrap(title or said.headline, _TITLE, page)
    heading = heading.above(wrap(" ".join(said.expectation), _MUTED, page))
    heading = heading.above(wrap(f"Base value: {', '.join(bases)}. {rule}", _TEXT, page))
    scene.write(heading, 0, 0, "left")
    tops = [heading.height + _MARGIN] * 2
    for index, tree in enumerate(trees):
        side = int(0 < first_right <= index)
        left, height = side * (width + _MARGIN), (tree.node_count + 0.6) * _PITCH
        scene.box(left + width / 2, tops[side], (width, height), "none", 6, ec=palette.RULE)
        scene.write(wrap(f"Tree {index + 1}", _STRONG), left + _MARGIN, tops[side] + 7, "left")
        _draw_tree(scene, card, tree, left + _MARGIN, tops[side] + 7, words + 60)
        tops[side] += height + 10
    many = "Each bar is for the class that the leaf favours most. to_text() has the others."
    footer = wrap(" ".join([many] * bool(card.parts[1:]) + routes), _MUTED, page)
    scene.write(footer, 0, max(tops), "left")
    size = page + 2 * _MARGIN, max(tops) + footer.height + 2 * _MARGIN
    return scene.place(-_MARGIN, -_MARGIN, size, ax)


def _draw_tree(
    scene: Scene, card: Scorecard, tree: Tree, left: float, top: float, to_rows: float
) -> None:
    rows_at, zero = left + to_rows, left + to_rows + _MARGIN + _BAR
    scene.write(wrap("rows", _MUTED), rows_at, top, "right")
    scene.write(wrap("adds", _MUTED), zero, top)
    for node, stem, words in branches(card.model, tree, room=_LETTERS):
        x, y = left + _indent(stem), top + node * _PITCH
        corner, start = x - _INDENT + 4, top + tree.parents[node] * _PITCH + 16
        scene.stroke([(corner, start), (corner, y + 8), (x - 3, y + 8)], palette.OUTLINE)
        scene.write(wrap(words, _TEXT), x, y, "left")
        if tree.is_leaf[node]:
            value, text = card.highest(tree.node_values[node])
            length, colour = _BAR * (value / card.largest), palette.CLASSES[int(value < 0)]
            scene.box(zero + length / 2, y + 2, (abs(length), 12), colour)
            scene.write(wrap(f"{tree.n_node_samples[node]:,}", _MUTED), rows_at, y, "right")
            scene.write(wrap(text, _STRONG), zero + _BAR + 6, y, "left")
    scene.stroke([(zero, top + _PITCH), (zero, y + 16)], palette.OUTLINE)


def _indent(stem: str) -> float:
    return _INDENT * len(stem) / 3
