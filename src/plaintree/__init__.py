"""Decision trees that people can read, trust and ship."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from plaintree import forks  # noqa: F401  (it must see every fork)
from plaintree.errors import DataError as DataError
from plaintree.errors import ModelFileError as ModelFileError
from plaintree.errors import PlaintreeError as PlaintreeError
from plaintree.errors import PlaintreeWarning as PlaintreeWarning

if TYPE_CHECKING:
    from plaintree.estimators.decision_tree import DecisionTreeClassifier as DecisionTreeClassifier
    from plaintree.estimators.decision_tree import DecisionTreeRegressor as DecisionTreeRegressor
    from plaintree.estimators.decision_tree_cv import (
        DecisionTreeClassifierCV as DecisionTreeClassifierCV,
    )
    from plaintree.estimators.decision_tree_cv import (
        DecisionTreeRegressorCV as DecisionTreeRegressorCV,
    )
    from plaintree.estimators.fit_table import fit as fit
    from plaintree.estimators.from_sklearn import from_sklearn as from_sklearn
    from plaintree.estimators.holding_out import hold_out as hold_out
    from plaintree.estimators.loading import load as load
    from plaintree.estimators.random_forest import RandomForestClassifier as RandomForestClassifier
    from plaintree.estimators.random_forest import RandomForestRegressor as RandomForestRegressor
    from plaintree.estimators.sklearn_functions import export_text as export_text
    from plaintree.estimators.sklearn_functions import plot_tree as plot_tree
    from plaintree.estimators.tree_sum import TreeSumClassifier as TreeSumClassifier
    from plaintree.estimators.tree_sum import TreeSumRegressor as TreeSumRegressor
    from plaintree.table.files import read_table as read_table

__version__ = "0.2.0"

# Imported on first use, so that `plaintree --help` does not wait for Numba or scikit-learn.
_HOMES = {
    "DecisionTreeClassifier": "estimators.decision_tree",
    "DecisionTreeRegressor": "estimators.decision_tree",
    "RandomForestClassifier": "estimators.random_forest",
    "RandomForestRegressor": "estimators.random_forest",
    "DecisionTreeClassifierCV": "estimators.decision_tree_cv",
    "DecisionTreeRegressorCV": "estimators.decision_tree_cv",
    "TreeSumClassifier": "estimators.tree_sum",
    "TreeSumRegressor": "estimators.tree_sum",
    "export_text": "estimators.sklearn_functions",
    "plot_tree": "estimators.sklearn_functions",
    "fit": "estimators.fit_table",
    "from_sklearn": "estimators.from_sklearn",
    "hold_out": "estimators.holding_out",
    "load": "estimators.loading",
    "read_table": "table.files",
}

if not TYPE_CHECKING:  # mypy cannot evaluate this `__all__`. Without one it reads the `as` imports.
    __all__ = ["DataError", "ModelFileError", "PlaintreeError", "PlaintreeWarning", *_HOMES]

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'plaintree' has no attribute {name!r}")
        return getattr(import_module(f"plaintree.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted(__all__)
