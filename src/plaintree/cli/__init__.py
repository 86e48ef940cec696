"""The command line. A command imports the library only when it runs, so that help is instant."""

import gc
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import typer

from plaintree import __version__
from plaintree.cli.fitting import decide, edit, fit, work
from plaintree.cli.options import add_command, flag
from plaintree.cli.scoring import check, evaluate, export, predict, segments
from plaintree.cli.terminal import attending, notice, say
from plaintree.cli.viewing import explain, plot, report, show
from plaintree.cli.warming import warmup
from plaintree.errors import NotATreeError, PlaintreeError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with: plaintree fit FILE --target COLUMN",
)
_USING, _VIEWING = (predict, evaluate, segments, check), (show, work, explain, plot, report)
for command in fit, edit, decide, *_USING, *_VIEWING, export:
    add_command(app, command)
app.command()(warmup)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"plaintree {__version__}")
        raise typer.Exit


@app.callback()
def _plaintree(
    version: bool = flag("--version", "Show the version and exit.", callback=_print_version),
) -> None:
    """Decision trees that people can read, trust and ship."""


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status. Any error is reported in one line."""
    try:
        with attending():
            typer.main.get_command(app)(list(arguments), prog_name="plaintree")
    except SystemExit as stop:
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if os.environ.get("PLAINTREE_TRACEBACK"):
            raise
        notice(f"Error: {_described(error)}")
        return 1
    return 0


def _described(error: Exception) -> str:
    if isinstance(error, NotATreeError):  # the library's remedies are for Python
        return (
            f"This needs a single tree, and the model is a {error.args[0]}. Fit one with --kind "
            "tree, or see this one with `show`, `explain`, `report` or `plot --chart importances`."
        )
    if isinstance(error, PlaintreeError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns, or fit with --cluster local."
    return (
        f"plaintree failed unexpectedly ({type(error).__name__}: {error}). Please report it; "
        "PLAINTREE_TRACEBACK=1 shows where."
    )


def main() -> NoReturn:
    """The `plaintree` program."""
    gc.set_threshold(200_000)  # the imports leave no garbage, and searching them for it is slow
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # removes drafts
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    try:
        sys.stdout.flush()
    except OSError:  # what cannot be written would be tried again, noisily, on the way out
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    gc.freeze()
    sys.exit(status)
