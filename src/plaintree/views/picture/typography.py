"""Choose fonts, measure text, and break it into lines."""

import math
import re
import unicodedata
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.textpath import text_to_path

from plaintree.views.picture.palette import INK

# The first three are equally wide, and the last is wider and comes with matplotlib. So the text of
# an SVG fits its boxes with whichever of them the reader has.
_FAMILIES = ("Arial", "Liberation Sans", "Arimo", "DejaVu Sans")
_LEADING = 1.24
_LONGEST_TEXT = 400  # characters
_LONGEST_WORD = 13  # in font sizes; a longer one is broken anywhere
_WORDS = re.compile(r"(?<= )(?=[^ ])")
_JOINTS = re.compile(
    r"(?<=[_/])(?=\S)|(?<=[^\W\d]{2}[-.])(?=[^\W\d])|(?<=[a-z]{3})(?=[A-Z][a-z]{2})"
)
NBSP = "\N{NO-BREAK SPACE}"  # drawn as a space, but no line ends there


class Style(NamedTuple):
    """Sizes are in pixels."""

    size: float
    bold: bool = False
    colour: str = INK

    @property
    def line_height(self) -> float:
        return self.size * _LEADING


class TextLines(tuple[tuple[str, Style], ...]):
    """Lines of text, each with its style, one under another."""

    @property
    def width(self) -> float:
        return max((_width(text, style.bold) * style.size for text, style in self), default=0)

    @property
    def height(self) -> float:
        return sum(style.line_height for _, style in self)

    def above(self, other: "TextLines") -> "TextLines":
        return TextLines((*self, *other))


def wrap(text: str, style: Style, width: float = math.inf) -> TextLines:
    """Lines of about `width`. They get wider to keep a word whole or a long text short."""
    if len(text) > _LONGEST_TEXT and width < 40 * style.size:
        text = f"{text[: _LONGEST_TEXT - 40]}…{text[-39:]}"
    room = max(width / style.size, math.sqrt(_width(text, style.bold) * _LEADING))
    pieces = [
        (piece, _width(piece.rstrip(" "), style.bold), _width(piece, style.bold))
        for word in _WORDS.split(text)
        for piece in _pieces(word, style.bold, room)
    ]
    room = max(room, *(bare for _, bare, _ in pieces))
    lines, used = [""], 0.0
    for piece, bare, spaced in pieces:
        if used + bare > room:
            lines.append("")
            used = 0
        lines[-1] += piece
        used += spaced
    return TextLines((line.replace(NBSP, " ").rstrip(), style) for line in lines if line)


def font_for(text: str, bold: bool = False) -> dict[str, Any]:
    """Keyword arguments for fonts that cover this text, with TeX and math markup turned off."""
    font = _properties(_families(text), bold)
    return {"fontproperties": font, "parse_math": False, "usetex": False}


def missing_glyphs(text: str) -> list[str]:
    """The characters that no installed font can draw."""
    return [letter for letter in dict.fromkeys(text) if _family_with(letter) is None]


def _pieces(word: str, bold: bool, room: float) -> Iterator[str]:
    """Break a long word at `_`, `/`, `-` or a change of case, or else between any two letters."""
    for part in [word] if _width(word.rstrip(" "), bold) <= room else _JOINTS.split(word):
        is_solid = part.isascii() or not any(unicodedata.east_asian_width(c) == "W" for c in part)
        fits = _width(part, bold) <= max(room, _LONGEST_WORD if is_solid else _LONGEST_WORD / 3)
        yield from [part] if fits else _letters(part)


def _letters(word: str) -> list[str]:
    """Each letter with its accents and vowel signs."""
    starts = [at for at, letter in enumerate(word) if unicodedata.category(letter)[0] != "M"]
    return [word[start:stop] for start, stop in pairwise(sorted({0, *starts, len(word)}))]


@lru_cache(2**14)
def _width(text: str, bold: bool) -> float:
    font = _properties(_families(text), bold)
    with warnings.catch_warnings(action="ignore"):  # of missing glyphs; saving warns once for all
        width, _, _ = text_to_path.get_text_width_height_descent(text, font, ismath=False)
    return float(width / font.get_size_in_points())


@cache
def _properties(families: tuple[str, ...], bold: bool) -> FontProperties:
    weight = "bold" if bold else "normal"
    return FontProperties(family=[*families], style="normal", weight=weight, size=10)


def _families(text: str) -> tuple[str, ...]:
    needed = filter(None, map(_family_with, sorted(set(text))))
    return (*dict.fromkeys([_installed()[0], *needed]), "sans-serif")


@cache
def _installed() -> list[str]:
    """Upright families: ours, and then the others, those without serifs first."""
    names = {
        font.name
        for font in fontManager.ttflist
        if font.style == "normal" and font.weight in (400, "normal")
        if not font.name.startswith((".", "Last Resort", "cm")) and "Color" not in font.name
    }
    others = sorted(names - set(_FAMILIES), key=lambda name: ("Sans" not in name, len(name), name))
    return [name for name in _FAMILIES if name in names] + others


@cache
def _family_with(letter: str) -> str | None:
    return next((name for name in _installed() if ord(letter) in _characters(name)), None)


@cache
def _characters(family: str) -> frozenset[int]:
    return frozenset(get_font(findfont(_properties((family,), False))).get_charmap())
