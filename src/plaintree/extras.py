"""Import a library that only an optional extra installs."""

from importlib import import_module
from types import ModuleType

from plaintree.errors import PlaintreeError


class MissingExtraError(PlaintreeError, ImportError):
    """A feature was asked for whose libraries are not installed."""


def require(module: str, extra: str) -> ModuleType:
    """The module, or an error that gives the command to install the extra that holds it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name or module}, which is not installed. "
            f'In your clone of plaintree, run: pip install ".[{extra}]"'
        ) from error
