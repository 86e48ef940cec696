"""The options of file reading."""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from plaintree.errors import PlaintreeError
from plaintree.table.schema import Level, Schema

CHOICES = {"decimal": (".", ","), "dates": ("dmy", "mdy", "ymd"), "times": ("hm", "ms")}


@dataclass(frozen=True)
class Options:
    """The validated keywords of `read_table`; see its docstring."""

    target: str | int | None = None
    schema: Schema | None = None
    ignore: Iterable[str] = ()
    categorical: Iterable[str] = ()
    missing: Iterable[str] = ()
    sheet: str | int | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    header_row: int | None = None
    decimal: str | None = None
    dates: str | None = None
    times: str | None = None
    last_year: int | None = None

    def __post_init__(self) -> None:
        for name in ("ignore", "categorical", "missing"):
            given = getattr(self, name)
            several = isinstance(given, Iterable) and not isinstance(given, str)
            values = given if several else () if given is None else (given,)
            object.__setattr__(self, name, tuple(map(str, values)))
        if self.separator in ("tab", r"\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise PlaintreeError(f"separator takes one character or 'tab', not {self.separator!r}.")
        for name, allowed in CHOICES.items():
            if (given := getattr(self, name)) not in (None, *allowed):
                choices = " or ".join(map(repr, allowed))
                raise PlaintreeError(f"{name} takes {choices}, not {given!r}.")
        if (row := self.header_row) is not None and not (isinstance(row, Integral) and row > 0):
            raise PlaintreeError(f"header_row takes a line number, counted from 1, not {row!r}.")
        if row and self.header is False:
            raise PlaintreeError("Give either --header-row or --no-header, not both.")
        if self.last_year is not None and self.last_year not in range(1100, 10_000):
            raise PlaintreeError(f"last_year takes a year such as 2060, not {self.last_year!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            usual = "Usual ones are utf-8, cp1252 and utf-16."
            raise PlaintreeError(f"There is no encoding {self.encoding!r}. {usual}") from None

    @property
    def expected_names(self) -> list[str]:
        """Names that the header should hold, which help to find it."""
        names = [column.name for column in self.schema.columns] if self.schema else []
        return [*names, self.target] if isinstance(self.target, str) else names

    @cached_property
    def levels(self) -> set[Level]:
        """Every category that the model knows. A row that holds one is data."""
        return {level for c in self.schema.columns for level in c.levels} if self.schema else set()


def option(name: str, value: str) -> str:
    """Format a command-line option, quoted for the shell, to suggest it in an error message."""
    if value.isprintable():
        return f"--{name} {shlex.quote(value)}"
    escaped = (c if c.isprintable() and c not in "'\\" else f"\\U{ord(c):08x}" for c in value)
    return f"--{name} $'{''.join(escaped)}'"  # the quoting of bash and zsh for control characters
