"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal, TypeAlias

from typer import Argument, Option

ModelPath: TypeAlias = Annotated[
    str, Argument(metavar="MODEL", help="A model that `plaintree fit -o` saved.")
]
TablePath: TypeAlias = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="CSV or other delimited text, Parquet, Excel, JSON Lines or ARFF; a pattern in "
        "quotes; or - for standard input.",
    ),
]
OtherTarget: TypeAlias = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The column of true answers, if not named as in training."),
]
Reading: TypeAlias = dict[str, Any]  # keywords of `read_table`

_READING_OPTIONS = {
    "missing": Annotated[
        list[str] | None, Option(metavar="VALUE", help="Also read this as missing. Repeatable.")
    ],
    "sheet": Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="Such as utf-8 or cp1252.")],
    "separator": Annotated[str | None, Option(metavar="MARK", help="One character, or tab.")],
    "header": Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row holds the names.")
    ],
    "decimal": Annotated[
        Literal[".", ","] | None, Option(help="The decimal mark, where the file cannot tell.")
    ],
    "dates": Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        Option(help="The order of day and month, where the file cannot tell."),
    ],
}


def reads_a_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of reading. It gets those that were typed as `reading`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        reading = {name: given.pop(name) for name in _READING_OPTIONS}
        command({name: value for name, value in reading.items() if value is not None}, **given)

    _, *own = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _READING_OPTIONS.items()
    ]
    with_options.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in [*own, *shared]}
    return with_options
