"""The estimator classes that `plaintree.load` and `plaintree.fit` return."""

from typing import Any, TypeAlias, get_args

from plaintree.estimators.base import wrap
from plaintree.estimators.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
from plaintree.estimators.decision_tree_cv import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from plaintree.estimators.random_forest import RandomForestClassifier, RandomForestRegressor
from plaintree.estimators.tree_sum import TreeSumClassifier, TreeSumRegressor
from plaintree.model.model import Model

_Tree: TypeAlias = DecisionTreeClassifier | DecisionTreeRegressor
_SizedTree: TypeAlias = DecisionTreeClassifierCV | DecisionTreeRegressorCV
_Forest: TypeAlias = RandomForestClassifier | RandomForestRegressor
AnyEstimator: TypeAlias = _SizedTree | _Tree | _Forest | TreeSumClassifier | TreeSumRegressor
CLASSES: dict[str, type[AnyEstimator]] = {kind.__name__: kind for kind in get_args(AnyEstimator)}


def restore(model: Model, settings: dict[str, Any]) -> AnyEstimator:
    """The estimator of a saved or converted model, with those of the settings that it knows."""
    kind = CLASSES[model.class_name]
    known = kind().get_params()
    return wrap(kind, model, **{key: settings[key] for key in settings if key in known})
