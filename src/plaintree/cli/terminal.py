"""Results go to standard output; notices, warnings and progress to standard error."""

import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING, Any

from plaintree import progress
from plaintree.phrases import printable

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE_SECONDS = 0.3  # a shorter stage needs no bar

# Control characters, except tab and line ends. A terminal would interpret them.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def escape_controls(text: object) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], str(text))


def say(result: object) -> None:
    """Print a result that is meant to be read."""
    _status.clear()
    print(printable(escape_controls(result)), flush=True)


def emit(data: bytes) -> None:
    """Print a result that is meant for a program: byte for byte, unless a terminal shows it."""
    _status.clear()
    if sys.stdout.isatty():
        sys.stdout.write(escape_controls(data.decode()))
    else:
        sys.stdout.buffer.write(data)
    sys.stdout.flush()


def notice(*lines: str) -> None:
    for line in lines:
        _status.clear()
        print(escape_controls(line).replace("\n", " "), file=sys.stderr, flush=True)


class _Status:
    """One line of progress in a terminal, which is erased before anything else is printed."""

    _lock, _quiet_until = Lock(), 0.0
    _bar: "Progress | None" = None

    def show(self, stage: str, share_done: float | None) -> None:
        with self._lock:
            if not sys.stderr.isatty() or time.monotonic() < self._quiet_until:
                return
            self._bar = bar = self._bar or _started_bar()
            if bar.tasks and bar.tasks[0].description != stage:
                bar.remove_task(bar.task_ids[0])
            if not bar.tasks:
                bar.add_task(stage, total=None)
            if share_done is not None:
                bar.update(bar.task_ids[0], total=1, completed=share_done)

    def clear(self) -> None:
        with self._lock:
            if self._bar:
                self._bar.stop()
                self._bar, self._quiet_until = None, time.monotonic() + PATIENCE_SECONDS


def _started_bar() -> "Progress":
    from rich import progress as parts
    from rich.console import Console

    stage, console = parts.TextColumn("{task.description}", markup=False), Console(stderr=True)
    columns = stage, parts.BarColumn(), parts.TaskProgressColumn(), parts.TimeElapsedColumn()
    bar = parts.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
    )
    bar.start()
    return bar


_status = _Status()


@contextmanager
def attending() -> Iterator[None]:
    """Show the library's progress, and each kind of warning once."""
    told: set[str] = set()

    def tell_once(line: str) -> None:
        if (gist := line.partition(". ")[0]) not in told:
            told.add(gist)
            notice(line)

    def listen(stage: str, share_done: float | None) -> None:
        if stage == progress.COMPILING:
            tell_once(f"{stage}. Later runs start at once.")
        _status.show(stage, share_done)

    def warn(message: Warning | str, *_: Any, **__: Any) -> None:
        tell_once(f"Warning: {message}")

    try:
        with progress.listening(listen), warnings.catch_warnings():
            warnings.showwarning = warn
            yield
    finally:
        _status.clear()
