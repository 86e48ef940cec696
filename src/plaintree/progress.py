"""How long jobs tell whoever is listening, such as the command line, how far they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

COMPILING = "Compiling for this machine (first use only)"

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(stage: str, share_done: float | None = None) -> None:
    """Say what is going on, and how much of it is done if that is known."""
    if listener := _listener.get():
        listener(stage, share_done)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the block's reports to `listener`, which worker threads may call; None mutes them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
