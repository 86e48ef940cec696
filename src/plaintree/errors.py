"""What plaintree raises. Each message names the cause and the remedy."""

import sys
import warnings
from importlib import import_module
from types import ModuleType


class PlaintreeError(ValueError):
    """A request that cannot be met; the command line prints it as one line."""


class DataError(PlaintreeError):
    """A table, file or cell that cannot be used as it is."""


class ParameterError(PlaintreeError, TypeError):
    """A bad setting. Like scikit-learn's, it is both a ValueError and a TypeError."""


class NotATreeError(PlaintreeError, AttributeError):
    """A forest or a sum was asked for what only a single tree has. The argument says which."""

    def __str__(self) -> str:
        if self.args == ("sum",):
            return (
                "This needs a single tree, and the model is a sum of trees. See it with "
                "`to_text()`, `plot()` or `explain(row)`."
            )
        return (
            "This needs a single tree, and the model is a forest. Call it on one of the "
            "forest's `estimators_`, or see the whole with `summary()` or `explain(row)`."
        )


class NoSizeCurveError(PlaintreeError, AttributeError):
    """A tree that did not choose its own size was asked for the scores of other sizes."""

    def __str__(self) -> str:
        return (
            "This model has no size curve: it was edited, or not sized by cross-validation. "
            "Fit 30 rows or more with the default pruning, or with an estimator that ends in CV."
        )


class ModelFileError(PlaintreeError):
    """A file that is not a whole, valid plaintree model."""


class MissingExtraError(PlaintreeError, ImportError):
    """A feature was asked for whose libraries are not installed."""


class PlaintreeWarning(UserWarning):
    """Something the user should know, though the result stands."""


def check(holds: object, problem: str) -> None:
    """Raise a ValueError for invalid model data. Callers add what they were doing."""
    if not holds:
        raise ValueError(problem)


def require(module: str, extra: str) -> ModuleType:
    """The module, or an error that gives the command to install the extra that holds it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {error.name or module}, which is not installed. "
            f'In your clone of plaintree, run: pip install ".[{extra}]"'
        ) from error


def warn(message: str) -> None:
    """Issue a `PlaintreeWarning` from the caller's own line, however deep in plaintree we are."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("plaintree."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, PlaintreeWarning, stacklevel=level)
