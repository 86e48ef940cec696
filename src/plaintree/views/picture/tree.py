"""The picture of a tree: splits joined by branches as wide as their rows, above a row of leaves."""

from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plaintree.arrays import Array, Floats
from plaintree.inspect.case import Case
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.views.picture import palette
from plaintree.views.picture.diagram import Diagram, PlotOptions
from plaintree.views.picture.figure import Scene, finish
from plaintree.views.picture.leaves import LeafRow, Legend
from plaintree.views.picture.typography import NBSP, Style, TextLines, wrap
from plaintree.views.wording import cell_of

SCREEN = 1400, 900  # what a picture is made to fit, as far as its tree allows

_TITLE = Style(20, bold=True)
_SUBTITLE = Style(13.5, colour=palette.MUTED)
_QUESTION = Style(12.5, bold=True)
_BRANCH = Style(12)
_FACTS = Style(11, colour=palette.MUTED)
_MARGIN = 20
_NARROWEST = 680
_WIDEST_RIBBON, _THINNEST_RIBBON = 28, 1.5
_MAX_LEAVES_TO_FIT, _NARROW_LEAF = 40, 60
_GAP = 6
_SHOULDER = 8  # how far inside a box's corner a ribbon must leave, if not well outside


class Slot(NamedTuple):
    """A rectangle that is centred on its node, wherever that comes to be."""

    top: float
    bottom: float
    width: float


class Room(NamedTuple):
    """What a node takes up: its box, the ribbon that comes down to it, and that ribbon's label."""

    box: Slot
    ribbon: Slot
    branch: Slot


class Spacing(NamedTuple):
    """How tightly a tree is drawn. All other widths and gaps follow from these."""

    text: float  # the width at which a branch's label wraps
    leaf: float
    stem: float  # how much ribbon shows above a branch's label, and again below it
    is_dense: bool = False  # the leaves get smaller letters


_WIDTHS = (120, 86), (105, 70), (92, 60), (78, 54), (64, 50)
_TIGHTER = product((False, True), _WIDTHS, (14, 9, 5))
_SPACINGS = [Spacing(130, 104, 16), *(Spacing(*w, stem, dense) for dense, w, stem in _TIGHTER)]


def plot_tree(
    model: Model, options: PlotOptions, path: Any = None, row: Any = None, ax: Any = None
) -> Figure:
    """Draw the tree, with the path of `row` highlighted, and write it to `path` if one is given."""
    diagram = Diagram(model, options, None if row is None else Case.of(model, row))
    return finish(_arranged(diagram).draw(ax), path)


def _arranged(diagram: Diagram) -> "_Arrangement":
    """The arrangement with the widest spacing that fits a screen, or else the nearest to it."""
    count, best_scale = len(diagram.leaves), 0.0
    spacings = [each for each in _SPACINGS if each.leaf <= max(SCREEN[0] / count, _NARROW_LEAF)]
    for spacing in spacings[:1] if count > _MAX_LEAVES_TO_FIT else spacings:
        arrangement = _Arrangement(diagram, spacing)
        if (scale := min(np.divide(SCREEN, arrangement.size))) >= 1:
            return arrangement
        if scale > 1.02 * best_scale:
            best, best_scale = arrangement, scale
    return best


class _Arrangement:
    """The tree at one spacing. Lists are by index. y is 0 at the top of the root's box."""

    def __init__(self, diagram: Diagram, spacing: Spacing) -> None:
        self._diagram, self._spacing = diagram, spacing
        indices = range(diagram.top.node_count)
        self._leaves = LeafRow(diagram, spacing.leaf, 44 + 4 * spacing.stem, spacing.is_dense)
        self._questions = [self._question(index) for index in indices]
        self._branches = [self._branch_label(index) for index in indices]
        self._rooms = self._stack_up()
        self._centres, width = _spread_out(diagram.top, self._rooms, diagram.is_flipped)
        first, leaves = min(diagram.leaves, key=self._centres.item), self._leaves
        overhang = max(0, leaves.gutter - (self._centres[first] - leaves.widths[first] / 2))
        page = max(_NARROWEST, overhang + width)
        lines = (wrap(line, _SUBTITLE, page) for line in diagram.subtitle)
        self._heading = TextLines(chain(wrap(diagram.title, _TITLE, page), *lines))
        self._legend, self._baseline = Legend(diagram, page), self._rooms[first].box.top
        self._left, self._top = (width - page - overhang) / 2, -self._heading.height - 18
        height = self._baseline + leaves.height + self._legend.height - self._top - 6
        self.size = round(page + 2 * _MARGIN), round(height + 2 * _MARGIN)

    def draw(self, ax: Axes | None) -> Axes:
        scene = Scene()
        scene.write(self._heading, self._left, self._top, "left")
        for index in range(1, len(self._rooms)):
            self._draw_branch(scene, index)
        for index in self._diagram.splits:
            self._draw_question(scene, index)
        self._leaves.draw(scene, self._centres.tolist(), self._baseline)
        self._legend.draw(scene, self._left, self._baseline + self._leaves.height + 4)
        return scene.place(self._left - _MARGIN, self._top + 4 - _MARGIN, self.size, ax)

    def _room_under(self, index: int) -> float:
        """The width for a node's text, which grows with the leaves under it."""
        n_leaves = (self._diagram.top.subtree_sizes[index] + 1) // 2
        return self._spacing.text * float(min(2.6, 0.4 + 0.6 * n_leaves))

    def _question(self, index: int) -> TextLines:
        diagram = self._diagram
        if index not in diagram.splits:
            return TextLines()
        width = self._room_under(index)
        block = wrap(diagram.splits[index].question, _QUESTION, width)
        extras = ", ".join(map(NBSP.join, diagram.extras(index).items()))
        for line in diagram.caption(index), extras:
            block = block.above(wrap(line, _FACTS, max(width, block.width)))
        if diagram.case is not None and diagram.on_path[index]:
            value = cell_of(diagram.case, int(diagram.top.feature[index]))
            block = block.above(wrap(f"this row: {value}", _BRANCH, max(width, block.width)))
        return block

    def _branch_label(self, index: int) -> TextLines:
        diagram, parent = self._diagram, int(self._diagram.top.parents[index])
        words = diagram.splits[parent].branches[index != parent + 1] if index else ""
        style = _BRANCH._replace(bold=bool(diagram.on_path[index]))
        return wrap(words, style, self._room_under(index))

    def _stack_up(self) -> list[Room]:
        """Questions of one depth stand in a row. A long label above a leaf may reach past it."""
        tree, stem = self._diagram.top, self._spacing.stem
        depths, splits = tree.depths, ~tree.is_leaf
        boxes = np.array([block.height + 8.0 for block in self._questions])
        label_heights = np.array([block.height + 2 for block in self._branches])
        box_rows, label_rows = np.zeros((2, tree.max_depth + 1))
        np.maximum.at(box_rows, depths[splits], boxes[splits])
        np.maximum.at(label_rows, depths[splits], label_heights[splits])
        row_bottoms = np.cumsum(box_rows + label_rows + 2 * stem) - label_rows[0] - 2 * stem
        middles = (row_bottoms - box_rows / 2)[depths]
        label_tops = row_bottoms[depths - 1] + stem
        label_tops += np.maximum(label_rows[depths] - label_heights, 0) / 2
        baseline = (label_tops + label_heights + stem)[1:].max(initial=0)
        widest = min(_WIDEST_RIBBON, boxes[splits].min(initial=np.inf) - 2)  # to hide behind a box
        ribbons = widest * tree.n_node_samples / tree.n_node_samples[0]
        rooms, leaf_gap = [], max(0, self._spacing.leaf / 2 - 31)
        for index, width in enumerate(np.maximum(ribbons, _THINNEST_RIBBON).tolist()):
            if splits[index]:
                end, half = middles[index], boxes[index] / 2
                box = Slot(end - half, end + half, self._questions[index].width + 14)
            else:
                end = baseline
                box = Slot(end, end + 1, self._leaves.widths[index] + leaf_gap)
            top, text_width = label_tops[index], max(width, self._branches[index].width)
            ribbon = Slot(middles[tree.parents[index]], end, width)
            branch = Slot(top, top + label_heights[index], text_width + 4)
            rooms.append(Room(box, ribbon, branch) if index else Room(box, box, box))
        return rooms

    def _draw_branch(self, scene: Scene, index: int) -> None:
        diagram, centres = self._diagram, self._centres
        _, (top, bottom, width), branch = self._rooms[index]
        start, end = (centres[diagram.top.parents[index]], top), (centres[index], bottom)
        radius = min(width / 2 + 8, abs(end[0] - start[0]))
        strength = float(np.interp(width, (2, 8), (1, 0.78)))  # a thin line needs all its colour
        if diagram.on_path[index]:
            scene.ribbon(start, end, radius, (-width / 2 - 2, width / 2 + 2), palette.INK)
        elif diagram.case is not None:
            strength *= palette.FADED
        for low, high, colour in diagram.style.mix(diagram.nodes[index]):
            left = (low - 0.5) * width
            right = min((high - 0.5) * width + 0.4, width / 2)  # so that no seam shows
            scene.ribbon(start, end, radius, (left, right), palette.tint(colour, strength))
        size = branch.width + 2 * diagram.on_path[index], branch.bottom - branch.top
        scene.box(end[0], branch.top, size, palette.PAPER, label="_box")
        scene.write(self._branches[index], end[0], branch.top + 1)

    def _draw_question(self, scene: Scene, index: int) -> None:
        x, (top, bottom, width) = self._centres[index], self._rooms[index].box
        ink, lw = (palette.INK, 2) if self._diagram.on_path[index] else (palette.OUTLINE, 1)
        scene.box(x, top, (width, bottom - top), palette.PAPER, 6, ec=ink, lw=lw, label="_box")
        scene.write(self._questions[index], x, top + 4)


def _spread_out(tree: Tree, rooms: list[Room], is_flipped: Array) -> tuple[Floats, float]:
    """Each split lies midway between its children, which swap sides where it `is_flipped`.

    The page is cut into bands wherever a box starts or stops. A subtree's outline is how far left
    and right it reaches in each band, and two subtrees are pushed together until theirs touch.

    Returns each node's centre, from 0 at the left edge, and the whole width. A box in `rooms` is
    widened where a ribbon would leave it at a corner.
    """
    cuts = np.unique([slot[:2] for room in rooms for slot in room])
    offsets = np.zeros(tree.node_count)
    outlines: dict[int, Floats] = {}  # each a row for leftward, and one for rightward
    for node in range(tree.node_count - 1, -1, -1):
        box, ribbon, branch = rooms[node]
        outline = np.full((2, len(cuts)), -np.inf)
        if not tree.is_leaf[node]:
            children = node + 1, int(tree.children_right[node])
            first, second = reversed(children) if is_flipped[node] else children
            left, right = outlines.pop(first), outlines.pop(second)
            half = ((left[1] + right[0]).max() + _GAP) / 2
            offsets[first], offsets[second] = -half, half
            apart = np.array([[half], [-half]])
            outline = np.maximum(left + apart, right - apart)
            reach = half + max(rooms[first].ribbon.width, rooms[second].ribbon.width) / 2
            if half - _SHOULDER < box.width / 2 < reach + _SHOULDER:
                rooms[node] = Room(box._replace(width=2 * (reach + _SHOULDER)), ribbon, branch)
            box = box._replace(width=max(rooms[node].box.width, 2 * reach))
        for top, bottom, width in box, ribbon, branch:
            bands = slice(*np.searchsorted(cuts, (top, bottom)))
            outline[:, bands] = np.maximum(outline[:, bands], width / 2)
        outlines[node] = outline
    offsets[0] = outlines[0][0].max()
    for node in range(1, tree.node_count):
        offsets[node] += offsets[tree.parents[node]]
    return offsets, float(outlines[0].max(axis=1).sum())
