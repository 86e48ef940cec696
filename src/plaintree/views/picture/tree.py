"""The picture of a tree: questions joined by ribbons of rows, above a baseline of answers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plaintree.views.picture import palette
from plaintree.views.picture.ends import Ends
from plaintree.views.picture.excerpt import Excerpt
from plaintree.views.picture.key import draw_key
from plaintree.views.picture.layout import Room, spread_out
from plaintree.views.picture.lettering import GLUE, Block, Style, wrap
from plaintree.views.picture.scene import Scene

SCREEN = 1400, 900  # what a picture is made to fit, as far as its tree allows

_TITLE = Style(20, bold=True)
_SUBTITLE = Style(13, colour=palette.MUTED)
_QUESTION = Style(12.5, bold=True)
_ANSWER = Style(12)
_FACTS = Style(10.5, colour=palette.MUTED)
_MARGIN = 20
_NARROWEST = 620
_WIDEST_RIBBON, _THINNEST_RIBBON = 24, 1.2


class Spacing(NamedTuple):
    """Widths at which text wraps, and the gaps between things."""

    question: float
    answer: float
    end: float
    end_gap: float
    stem: float  # how much ribbon shows above an answer, and again below it
    chart: float


_AIRY = Spacing(210, 130, 104, 26, 17, 76)
_SPACINGS = [_AIRY] + [
    Spacing(question, answer, end, end_gap, stem, chart)
    for question, answer, end, end_gap in [
        (190, 120, 88, 14),
        (170, 105, 72, 8),
        (150, 90, 62, 5),
        (125, 76, 58, 4),
        (105, 60, 54, 4),
        (85, 60, 50, 4),
    ]
    for stem, chart in [(13, 68), (8, 60), (5, 52)]
]


def tree_scene(excerpt: Excerpt) -> Scene:
    """The airiest arrangement that fits a screen, or else about the one that comes nearest."""
    best, best_scale = Scene(), 0.0
    for spacing in _SPACINGS if len(excerpt.ends) <= 60 else _SPACINGS[7:8]:
        scene = _Arrangement(excerpt, spacing).scene()
        scale = min(SCREEN[0] / scene.width, SCREEN[1] / scene.height)
        if scale >= 1:
            return scene
        if scale > 1.01 * best_scale:
            best, best_scale = scene, scale
    return best


class _Arrangement:
    """Lists are by place in the excerpt."""

    def __init__(self, excerpt: Excerpt, spacing: Spacing) -> None:
        self._excerpt, self._spacing, top = excerpt, spacing, excerpt.top
        places = range(top.node_count)
        self._ends = Ends(excerpt, spacing.end, spacing.chart)
        self._questions = [self._question(place) for place in places]
        self._answers = [self._answer(place) for place in places]
        shares = top.n_node_samples / top.n_node_samples[0]
        self._ribbons = np.maximum(_WIDEST_RIBBON * shares, _THINNEST_RIBBON).tolist()
        self._rooms = [
            Room(
                self._ends.widths.get(place, self._questions[place].width + 14),
                self._answers[place].width + 6,
                self._ribbons[place],
            )
            for place in places
        ]
        self._box_heights = self._tallest([block.height + 8 for block in self._questions])[:-1]
        self._answer_heights = self._tallest([block.height + 2 for block in self._answers])[1:]

    def scene(self) -> Scene:
        excerpt, ends, scene = self._excerpt, self._ends, Scene()
        centres, width = spread_out(excerpt.top, self._rooms, 6, self._spacing.end_gap)
        first = excerpt.ends[0]
        overhang = max(0, ends.gutter - (centres[first] - ends.widths[first] / 2))
        page = max(_NARROWEST, overhang + width)
        centres = (centres + _MARGIN + overhang + (page - overhang - width) / 2).tolist()
        heading = wrap(excerpt.title, _TITLE, page).above(wrap(excerpt.subtitle, _SUBTITLE, page))
        scene.write(heading, _MARGIN, _MARGIN - 4, "left")
        steps = self._box_heights + self._answer_heights + 2 * self._spacing.stem
        tops = (_MARGIN + heading.height + 10 + np.cumsum([0, *steps])).tolist()
        for place in range(1, len(centres)):
            self._draw_branch(scene, place, centres, tops)
        for place in excerpt.forks:
            self._draw_question(scene, place, centres[place], tops)
        ends.draw(scene, centres, tops[-1])
        bottom = draw_key(scene, excerpt, _MARGIN, tops[-1] + ends.height + 4, page)
        scene.width, scene.height = round(page + 2 * _MARGIN), round(bottom + _MARGIN - 6)
        return scene

    def _tallest(self, heights: Sequence[float]) -> np.ndarray:
        by_depth = np.zeros(self._excerpt.top.max_depth + 1)
        np.maximum.at(by_depth, self._excerpt.top.depths, heights)
        return by_depth

    def _room_under(self, place: int) -> float:
        """How much wider text may be for the ends that lie under it anyway."""
        n_ends = (self._excerpt.top.subtree_sizes[place] + 1) // 2
        return float(min(2.4, 0.45 + 0.55 * n_ends))

    def _question(self, place: int) -> Block:
        excerpt = self._excerpt
        if place not in excerpt.forks:
            return Block()
        width = self._spacing.question * self._room_under(place) / 1.55
        block = wrap(excerpt.forks[place].question, _QUESTION, width)
        facts = excerpt.facts(place)
        told = [f"{facts.pop('rows')}{GLUE}rows", *(GLUE.join(fact) for fact in facts.items())]
        block = block.above(wrap(", ".join(told), _FACTS, max(width, block.width)))
        if excerpt.case is not None and excerpt.on_path[place]:
            value = excerpt.case.words(int(excerpt.top.feature[place]))
            block = block.above(wrap(f"this row: {value}", _ANSWER, max(width, block.width)))
        return block

    def _answer(self, place: int) -> Block:
        style = _ANSWER._replace(bold=bool(self._excerpt.on_path[place]))
        width = self._spacing.answer * self._room_under(place)
        return wrap(self._excerpt.answer(place), style, width)

    def _draw_branch(
        self, scene: Scene, place: int, centres: list[float], tops: list[float]
    ) -> None:
        excerpt, x, width = self._excerpt, centres[place], self._ribbons[place]
        parent, above = excerpt.top.parents[place], excerpt.top.depths[place] - 1
        start = centres[parent], tops[above] + self._box_heights[above] / 2
        end_y = tops[-1]
        if place in excerpt.forks:
            end_y = tops[above + 1] + self._box_heights[above + 1] / 2
        radius = min(width / 2 + 9, abs(x - start[0]))
        strength = 0.7 if excerpt.case is None else 1 if excerpt.on_path[place] else 0.25
        if excerpt.on_path[place]:
            scene.ribbon(start, (x, end_y), radius, -width / 2 - 2, width / 2 + 2, palette.INK)
        # Each stripe reaches under those after it, so that no seam shows between them.
        for part in excerpt.outcomes.mix(excerpt.nodes[place]):
            left, fill = (part.start - 0.5) * width, palette.tint(part.colour, strength)
            scene.ribbon(start, (x, end_y), radius, left, width / 2, fill)
        block = self._answers[place]
        top = tops[above] + self._box_heights[above] + self._spacing.stem
        top += (self._answer_heights[above] - block.height - 2) / 2
        size = max(block.width + 4, width + 4), block.height + 2
        scene.box(x, top, *size, palette.PAPER, role="box")
        scene.write(block, x, top + 1)

    def _draw_question(self, scene: Scene, place: int, x: float, tops: list[float]) -> None:
        block, depth = self._questions[place], self._excerpt.top.depths[place]
        top = tops[depth] + (self._box_heights[depth] - block.height - 8) / 2
        stroke, thickness = (
            (palette.INK, 2) if self._excerpt.on_path[place] else (palette.OUTLINE, 1)
        )
        size = self._rooms[place].box, block.height + 8
        scene.box(x, top, *size, palette.PAPER, stroke, radius=6, thickness=thickness, role="box")
        scene.write(block, x, top + 4)
