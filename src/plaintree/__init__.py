"""Decision trees that people can read, trust and ship."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from plaintree.errors import DataError, ModelFileError, PlaintreeError, PlaintreeWarning

if TYPE_CHECKING:
    from plaintree.estimators.auto import fit
    from plaintree.estimators.forest import RandomForestClassifier, RandomForestRegressor
    from plaintree.estimators.functions import export_text, plot_tree
    from plaintree.estimators.saved import load
    from plaintree.estimators.sized import DecisionTreeClassifierCV, DecisionTreeRegressorCV
    from plaintree.estimators.tree import DecisionTreeClassifier, DecisionTreeRegressor
    from plaintree.table.files import read_table

__version__ = "0.1.0"

# Imported on first use, so that `plaintree --help` does not wait for Numba or scikit-learn.
_HOMES = {
    "DecisionTreeClassifier": "estimators.tree",
    "DecisionTreeRegressor": "estimators.tree",
    "RandomForestClassifier": "estimators.forest",
    "RandomForestRegressor": "estimators.forest",
    "DecisionTreeClassifierCV": "estimators.sized",
    "DecisionTreeRegressorCV": "estimators.sized",
    "export_text": "estimators.functions",
    "plot_tree": "estimators.functions",
    "fit": "estimators.auto",
    "load": "estimators.saved",
    "read_table": "table.files",
}

__all__ = [
    "DataError",
    "DecisionTreeClassifier",
    "DecisionTreeClassifierCV",
    "DecisionTreeRegressor",
    "DecisionTreeRegressorCV",
    "ModelFileError",
    "PlaintreeError",
    "PlaintreeWarning",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "export_text",
    "fit",
    "load",
    "plot_tree",
    "read_table",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'plaintree' has no attribute {name!r}")
    return getattr(import_module(f"plaintree.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
