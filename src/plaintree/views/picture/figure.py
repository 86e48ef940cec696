"""The figure that every plot returns, saving it, and a `Scene` of shapes to draw on it."""

import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, Literal

import matplotlib
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import BoxStyle, PathPatch
from matplotlib.path import Path
from matplotlib.text import Text

from plaintree.atomic import replacing
from plaintree.errors import PlaintreeError, warn
from plaintree.views.picture.palette import PAPER
from plaintree.views.picture.typography import TextLines, font_for, missing_glyphs

PIXELS_PER_INCH = 96
POINTS_PER_PIXEL = 72 / PIXELS_PER_INCH

# The metadata to leave out of each format, so that the same picture gives the same bytes.
_STAMPS = {"svg": ["Date", "Creator", "Format", "Type"], "png": [], "pdf": ["CreationDate"]}
_MOST_PIXELS, _LONGEST_SIDE = 10**8, 2**16 - 1
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, which can be searched and read aloud
    "svg.hashsalt": "plaintree",
    "pdf.fonttype": 42,
    "text.hinting": "no_hinting",  # as wide as it was measured
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "date.converter": "concise",
}

Point = tuple[float, float]
Align = Literal["left", "center", "right"]

_BASELINE = 0.775  # of a line's height, from its top
_BEND = [Path.LINETO, Path.LINETO, Path.CURVE3, Path.CURVE3, Path.LINETO]  # one edge of a ribbon


class Picture(Figure):
    """A matplotlib figure that a notebook displays, with or without pyplot."""

    @staticmethod
    def of_size(width: float, height: float, layout: Any = "none") -> "Picture":
        """An empty picture of so many pixels."""
        inches = width / PIXELS_PER_INCH, height / PIXELS_PER_INCH
        return Picture(inches, PIXELS_PER_INCH, facecolor=PAPER, layout=layout)

    def _repr_svg_(self) -> str:
        text = _render(self, "svg").decode()
        return text[text.index("<svg") :]


def finish(ax: Axes, path: str | os.PathLike[str] | None) -> Figure:
    """The axes' figure, saved if there is a path. The same picture gives the same bytes."""
    figure = ax.figure.figure
    if path is None:
        return figure
    if (kind := PurePath(path).suffix.lower().removeprefix(".")) not in _STAMPS:
        raise PlaintreeError(
            f"A picture's name must end in .svg, .png or .pdf, and {os.fspath(path)!r} does not."
        )
    written = "".join(text.get_text() for text in figure.findobj(Text)).replace("\n", "")
    if kind != "svg" and (letters := missing_glyphs(written)):
        warn(
            f"matplotlib knows no font with {' '.join(letters[:5])}, so {os.fspath(path)} shows "
            "boxes there. Save it as .svg, or install such a font (Noto has all scripts) and "
            f"delete the list of fonts in {matplotlib.get_cachedir()}."
        )
    with replacing(path) as draft:
        draft.write_bytes(_render(figure, kind))
    return figure


@contextmanager
def house_style() -> Iterator[None]:
    """Our settings in place of the user's, which may ask for TeX or a dark page."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_SETTINGS)
        yield


def _render(figure: Figure, kind: str) -> bytes:
    width, height = figure.get_size_inches()
    sharpest = min((_MOST_PIXELS / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height))
    content = io.BytesIO()
    with house_style():
        dpi = min(2 * PIXELS_PER_INCH, int(sharpest))
        figure.savefig(content, format=kind, dpi=dpi, metadata=dict.fromkeys(_STAMPS[kind]))
    return content.getvalue()


class Scene(Artist):
    """What is added later lies on top, and text above all.

    The scene itself is drawn first, and only sizes its text and strokes to the axes, so that they
    fit after any resizing.
    """

    zorder = -1

    def __init__(self) -> None:
        super().__init__()
        self._thicknesses: dict[PathPatch, float] = {}
        self._font_sizes: dict[Text, float] = {}

    def write(self, block: TextLines, x: float, top: float, align: Align = "center") -> None:
        for text, style in block:
            y, font = top + _BASELINE * style.line_height, font_for(text, style.bold)
            line = _Unhinted(x, y, text, color=style.colour, ha=align, va="baseline", **font)
            self._font_sizes[line] = style.size
            top += style.line_height

    def stroke(self, points: Sequence[Point], colour: str, lw: float = 1, **looks: Any) -> None:
        """A line. Here and in `box`, `looks` are properties of a matplotlib patch."""
        self._add(Path(points), lw, **{"label": "_line", "fc": "none", "ec": colour} | looks)

    def box(
        self, x: float, top: float, size: Point, fill: str, radius: float = 0, **looks: Any
    ) -> None:
        """A rectangle of this width and height, centred on `x`."""
        self._add(BoxStyle.Round(0, radius)(x - size[0] / 2, top, *size, 1), fc=fill, **looks)

    def ribbon(self, start: Point, end: Point, radius: float, span: Point, fill: str) -> None:
        """A band that runs sideways and bends down. Its edges end at the `span` from `end`."""
        (x, y), (end_x, end_y), edges = start, end, []
        way = 1 if end_x > x else -1
        for shift in span:
            level, drop = y - way * shift, end_x + shift
            bend = (end_x - way * radius, level), (drop, level), (drop, y + radius)
            edges.append([(x, level), *bend, (drop, end_y)])
        codes = [Path.MOVETO, *_BEND[1:], *_BEND]
        self._add(Path(edges[0] + edges[1][::-1], codes), fc=fill, label="_edge")

    def _add(self, path: Path, lw: float = 1, ec: str = "none", **looks: Any) -> None:
        self._thicknesses[PathPatch(path, ec=ec, snap=False, **looks)] = lw

    def place(self, left: float, top: float, size: Point, ax: Axes | None) -> Axes:
        """Show this part of the scene on a picture of its own size, or as large as fits on `ax`."""
        ax = ax or Picture.of_size(*size).add_axes((0, 0, 1, 1))
        ax.set(xlim=(left, left + size[0]), ylim=(top + size[1], top), aspect="equal")
        ax.set_axis_off()
        self.box(left + size[0] / 2, top, size, PAPER, label="_page", zorder=0)
        for each in self, *self._thicknesses, *self._font_sizes:
            ax.add_artist(each).set_clip_on(False)
        for each in ax.get_children():
            each.set_in_layout(False)
        ax.apply_aspect()
        self._rescale()
        return ax

    def draw(self, renderer: Any) -> None:
        self._rescale()

    def _rescale(self) -> None:
        assert self.axes is not None
        points = self.axes.bbox.width / self.axes.viewLim.width * 72 / self.axes.figure.dpi
        for text, size in self._font_sizes.items():
            text.set_fontsize(size * points)
        for patch, thickness in self._thicknesses.items():
            patch.set_linewidth(thickness * points)


@contextmanager
def _without_hinting() -> Iterator[None]:
    """Far quicker than `rc_context`, which copies every setting."""
    usual, rcParams["text.hinting"] = rcParams["text.hinting"], "no_hinting"
    try:
        yield
    finally:
        rcParams["text.hinting"] = usual


class _Unhinted(Text):
    """Text without font hinting, which can make it 5% wider than it was measured."""

    draw = _without_hinting()(Text.draw)
    get_window_extent = _without_hinting()(Text.get_window_extent)
