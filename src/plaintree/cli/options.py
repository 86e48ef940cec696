"""The options that several commands share, and the means to declare others."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from functools import wraps
from typing import Any, Literal

from typer import Argument, Option, Typer
from typer.core import TyperCommand

from plaintree.cli.files import FileOptions
from plaintree.errors import PlaintreeError


def option(metavar: str, help: str, *names: str, default: Any = None, **limits: Any) -> Any:
    """An option that takes a value, which the help calls `metavar`."""
    return Option(default, *names, metavar=metavar, help=help, **limits)


def flag(name: str, help: str, default: bool | None = False, **settings: Any) -> Any:
    """An option without a value."""
    return Option(default, name, help=help, **settings)


def output_option(metavar: str, help: str, required: bool = False) -> Any:
    return option(metavar, help, "--output", "-o", default=... if required else None)


MODEL = Argument(metavar="MODEL", help="A model that `plaintree fit -o` saved.")
TABLE = Argument(
    metavar="FILE",
    help="CSV or other delimited text, Parquet, Excel, JSON Lines or ARFF; a folder of "
    "Parquet files; a pattern in quotes; or - for standard input.",
)
TARGET = option("COLUMN", "The column of true answers, if not named as in training.")
_MISSING = option("VALUE", "Also read this as missing. Repeatable.")


def _reading(
    missing: list[str] | None = _MISSING,
    sheet: str | None = option("NAME", "The sheet of a workbook."),
    encoding: str | None = option("NAME", "Such as utf-8 or cp1252."),
    separator: str | None = option("MARK", "One character, or tab."),
    header: bool | None = Option(None, help="Whether the first row holds the names."),
    header_row: int | None = option("N", "The line that holds the names."),
    decimal: Literal[".", ","] | None = Option(
        None, help="The decimal mark, where the file cannot tell."
    ),
    dates: Literal["dmy", "mdy", "ymd"] | None = Option(
        None, help="The order of day and month, where the file cannot tell."
    ),
    times: Literal["hm", "ms"] | None = Option(
        None, help="Whether 45:30 is hours:minutes or minutes:seconds."
    ),
    last_year: int | None = option("YEAR", "The latest year that two digits can stand for."),
) -> None:
    """Its signature declares the options of every command that reads a table."""


_READING_OPTIONS = inspect.signature(_reading).parameters
_READING_TITLE = "How to read the table"


class _Command(TyperCommand):
    """A command whose help lists the file-reading options in a section of their own."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for each in self.get_params(ctx):
            kind = f"{each.param_type_name.title()}s"
            title = _READING_TITLE if each.name in _READING_OPTIONS else kind
            sections[title].append(each.get_help_record(ctx))
        for title in "Arguments", "Options", _READING_TITLE:
            if sections[title]:
                with formatter.section(title):
                    formatter.write_dl(sections[title])


def add_command(app: Typer, command: Callable[..., None]) -> None:
    """A command whose first parameter is `reading` gets the file-reading options in it."""
    first, *parameters = inspect.signature(command).parameters.values()

    @wraps(command)
    def with_options(**given: Any) -> None:
        reading = typed(**{name: given.pop(name) for name in _READING_OPTIONS})
        command(FileOptions(reading), **given)

    parameters += _READING_OPTIONS.values()
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    register = app.command(cls=_Command, no_args_is_help=True)
    register(with_options if first.name == "reading" else command)


def typed(**settings: Any) -> dict[str, Any]:
    """Keep only the options that the user gave, so that the library's defaults apply."""
    return {name: value for name, value in settings.items() if value is not None}


def refuse(options: dict[str, Any], reason: str) -> None:
    """Raise if there are any of these options. The message is the first one, and the `reason`."""
    if options:
        raise PlaintreeError(f"--{next(iter(options)).replace('_', '-')} {reason}")
