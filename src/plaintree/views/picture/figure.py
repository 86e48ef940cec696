"""The figure that every plot returns: its display in a notebook, and saving it."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from plaintree.atomic import replacing
from plaintree.errors import PlaintreeError, warn
from plaintree.views.picture.palette import PAPER
from plaintree.views.picture.typography import missing_glyphs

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
    if (kind := Path(path).suffix.lower().removeprefix(".")) not in _STAMPS:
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
