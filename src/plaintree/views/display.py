"""Results that read well both in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from rich.cells import cell_len, chop_cells  # a wide character takes two columns

from plaintree.phrases import printable

WIDTH = 100

# The classes keep a notebook from typesetting `$x$` in a user's text as mathematics.
_FRAME = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'
# A notebook's own style may break a line inside a word, or set it in a proportional font.
_PARAGRAPH = '<pre style="white-space:pre-wrap;word-break:normal;margin:0.8em 0">{}</pre>'
_OUTLINE = '<pre style="white-space:pre;overflow-x:auto;font-family:monospace">{}</pre>'
_CELL = '<{0} style="text-align:{1};white-space:pre-wrap">{2}</{0}>'
_SIDES = {"<": "left", ">": "right"}


class Grid(NamedTuple):
    """A table of text. `aligns` has `<` or `>` for each column.

    `shades` has, for a page that can show it, how dark to make each cell, from 0 to 1.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    aligns: str
    shades: Sequence[Sequence[float]] = ()

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        rows = (map(_padded, line, self.aligns, widths) for line in lines)
        return "\n".join("  ".join(cells).rstrip() for cells in rows)

    def html(self) -> str:
        def row(tag: str, texts: Sequence[str]) -> str:
            pairs = zip(map(_SIDES.get, self.aligns), map(escape, texts), strict=True)
            return f"<tr>{''.join(_CELL.format(tag, side, text) for side, text in pairs)}</tr>"

        body = "".join(row("td", texts) for texts in self.rows)
        return f"<table><thead>{row('th', self.header)}</thead><tbody>{body}</tbody></table>"


def _padded(text: str, align: str, width: int) -> str:
    return f"{text:{align}{width + len(text) - cell_len(text)}}"


def wrapped(sentences: Iterable[str]) -> str:
    """Each sentence on a new line, and continued with an indent if it is wider than the screen."""
    lines: list[str] = []
    for sentence in sentences:
        first, *words = (
            part for word in sentence.split(" ") for part in chop_cells(word, WIDTH - 2) or [""]
        )
        lines.append(first)
        for word in words:
            if cell_len(f"{lines[-1]} {word}") > WIDTH:
                lines.append(" ")
            lines[-1] += f" {word}"
    return "\n".join(lines)


def as_html(*blocks: str | Grid) -> str:
    """Paragraphs and tables for a notebook, with every character of theirs kept as text."""
    parts = (
        block.html() if isinstance(block, Grid) else _PARAGRAPH.format(escape(block))
        for block in blocks
    )
    return _FRAME.format("".join(parts))


class Printable(ABC):
    """A result that shows itself as its paragraphs and tables."""

    @abstractmethod
    def blocks(self) -> Iterator[str | Grid]:
        """The paragraphs and tables, also for a page that lays them out itself."""

    def __repr__(self) -> str:
        return printable("\n\n".join(map(str, self.blocks())))

    def _repr_html_(self) -> str:
        return as_html(*self.blocks())


class Text(str):
    """A string that a prompt or a notebook shows line by line."""

    def __str__(self) -> str:
        return printable(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return _FRAME.format(_OUTLINE.format(escape(self)))


class Code(Text):
    """The source of an export, in which no character may be replaced."""

    __str__ = __repr__ = str.__str__
