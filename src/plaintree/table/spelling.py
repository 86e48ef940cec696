"""How a file spelled a column, so that later files and the exports read it the same way."""

from typing import NamedTuple


class Spelling(NamedTuple):
    """Empty for a column that came typed, from a frame or an array."""

    aliases: tuple[tuple[str, str], ...] = ()  # (text in the file, the level it was merged into)
    missing: tuple[str, ...] = ()  # texts that were read as missing
    form: str = ""  # how text became numbers or dates, if not plainly: "1.234,5" or "%d/%m/%Y"
