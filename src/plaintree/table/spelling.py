"""How a file spelled a column, so that later files and the exports read it the same way."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple


class Spelling(NamedTuple):
    """Empty for a column that came typed, from a frame or an array."""

    aliases: tuple[tuple[str, str], ...] = ()  # (text in the file, the level it was merged into)
    missing: tuple[str, ...] = ()  # texts that were read as missing
    form: str = ""  # how text became numbers or dates, if not plainly: "1.234,5" or "%d/%m/%Y"
    encoding: str = ""  # the file's, unless that was UTF-8


def numbers_among(marks: Iterable[str]) -> list[float]:
    """The marks of a gap that are numbers, such as -999, and so match in any form."""
    numbers = []
    for mark in marks:
        with suppress(ValueError):
            numbers.append(float(mark))
    return [number for number in numbers if number == number]
