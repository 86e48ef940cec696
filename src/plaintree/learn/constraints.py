"""Which values each parameter takes."""

import math
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from plaintree.errors import ParameterError
from plaintree.model.parameters import Parameters
from plaintree.model.provenance import Recipe
from plaintree.model.tasks import Task


class Constraint(NamedTuple):
    """The values that a parameter takes, as a test and in words. Join them with `|`."""

    admits: Callable[[Any], bool]
    words: str

    def __or__(self, other: "Constraint") -> "Constraint":
        return Constraint(
            lambda v: self.admits(v) or other.admits(v), f"{self.words}, or {other.words}"
        )


def is_whole(value: Any) -> bool:
    return type(value) is int or isinstance(value, Integral)


def _is_real(value: Any) -> bool:
    return isinstance(value, float | Real)


def whole(least: int) -> Constraint:
    return Constraint(lambda v: is_whole(v) and v >= least, f"a whole number from {least}")


def number(least: float, most: float = math.inf) -> Constraint:
    words = f"a number from {least}" + (f" to {most}" if most < math.inf else "")
    return Constraint(lambda v: _is_real(v) and least <= v <= most, words)


def share(admits: Callable[[Any], bool], bound: str) -> Constraint:
    return Constraint(
        lambda v: isinstance(v, float | np.floating) and float(v) > 0 and admits(v),
        f"a fraction above 0.0{bound}",
    )


def one_of(*choices: str) -> Constraint:
    return Constraint(
        lambda v: isinstance(v, str) and v in choices, " or ".join(map(repr, choices))
    )


NONE = Constraint(lambda v: v is None, "None")
BOOLEAN = Constraint(lambda v: isinstance(v, bool | np.bool_), "True or False")
_CLASS_WEIGHTS = NONE | Constraint(
    lambda v: all(isinstance(each, Mapping) for each in (v if isinstance(v, list) else [v])),
    "a dict of weights by class (a list of them for several outputs)",
)
_UP_TO_ALL = share(lambda v: v <= 1, " and up to 1.0")


def _listing(words: str) -> Constraint:
    return Constraint(lambda v: hasattr(v, "__len__") and not isinstance(v, str), words)


_CONSTRAINTS: dict[str, Constraint] = {
    "splitter": one_of("best", "random"),
    "max_depth": NONE | whole(1),
    "min_samples_split": whole(2) | _UP_TO_ALL,
    "min_samples_leaf": whole(1) | share(lambda v: v < 1, " and below 1.0"),
    "min_weight_fraction_leaf": number(0, 0.5),
    "max_features": NONE | one_of("sqrt", "log2") | whole(1) | _UP_TO_ALL,
    "max_leaf_nodes": NONE | whole(2),
    "min_impurity_decrease": number(0),
    "ccp_alpha": number(0),
    "random_state": NONE
    | Constraint(lambda v: is_whole(v) and 0 <= v < 2**32, "a whole number from 0 to 2**32 - 1")
    | Constraint(lambda v: isinstance(v, np.random.RandomState), "a NumPy RandomState"),
    "monotonic_cst": NONE | _listing("-1, 0 or 1 for each column, as a list or a dict by name"),
    "categorical_features": one_of("from_dtype")
    | NONE
    | _listing("a list of column names, of indices or of booleans"),
    "n_jobs": NONE | Constraint(lambda v: is_whole(v) and v != 0, "a whole number other than 0"),
    "class_weight": _CLASS_WEIGHTS | one_of("balanced"),
    "cv": NONE
    | whole(2)
    | Constraint(
        lambda v: not isinstance(v, str) and (hasattr(v, "split") or isinstance(v, Iterable)),
        "a scikit-learn splitter, or a list of (train, test) indices",
    ),
    "scoring": NONE
    | Constraint(lambda v: isinstance(v, str) or callable(v), "a scikit-learn scorer or its name"),
    "objective": one_of("classes", "probabilities"),
    "rule": one_of("min", "1se"),
    "search": one_of("greedy", "thorough"),
    "max_splits": Constraint(
        lambda v: is_whole(v) and 1 <= v <= 256, "a whole number from 1 to 256"
    ),
    "n_estimators": whole(1),
    "bootstrap": BOOLEAN,
    "oob_score": BOOLEAN | Constraint(callable, "a function of (y_true, y_pred)"),
    "oob_importance": BOOLEAN,
    "verbose": BOOLEAN | whole(0),
    "warm_start": BOOLEAN,
    "max_samples": NONE | whole(1) | share(math.isfinite, ""),
}


@cache
def _constraints(recipe: Recipe, task: type[Task]) -> dict[str, Constraint]:
    own = {"criterion": one_of(*[task.sum_criterion] if recipe is Recipe.SUM else task.criteria)}
    if recipe is Recipe.FOREST:
        own["class_weight"] = _CLASS_WEIGHTS | one_of("balanced", "balanced_subsample")
    return _CONSTRAINTS | own


def check_values(given: Mapping[str, Any], recipe: Recipe, task: type[Task], owner: str) -> None:
    """Raise a `ParameterError` for the first value that its parameter does not take."""
    constraints = _constraints(recipe, task)
    for name, value in given.items():
        if (constraint := constraints.get(name)) and not constraint.admits(value):
            raise ParameterError(
                f"The {name!r} parameter of {owner} must be {constraint.words}. "
                f"Got {value!r} instead."
            )


def read_parameters(
    given: Mapping[str, Any], recipe: Recipe, task: type[Task], owner: str
) -> Parameters:
    """A checked copy of the parameters among `given`, which later edits do not change."""
    check_values(given, recipe, task, owner)
    own: dict[str, Any] = {
        name: copy(value) if isinstance(value, dict | list | np.ndarray) else value
        for name, value in given.items()
        if name in Parameters._fields
    }
    parameters = Parameters(**own)
    weights, scoring = parameters.class_weight, parameters.scoring
    if "cv" in given and isinstance(weights, dict) and 0 in weights.values():
        raise ParameterError(
            "class_weight cannot be 0 in a model that scores itself, since the score would "
            "leave that class out. Drop its rows, or give it a small weight."
        )
    if parameters.search == "thorough" and parameters.monotonic_cst is not None:
        raise ParameterError("The thorough search keeps no monotonic constraint. Leave one out.")
    if isinstance(scoring, str):
        from sklearn.metrics import get_scorer_names

        if scoring not in get_scorer_names():
            raise ParameterError(
                f"scoring={scoring!r} is not one of sklearn.metrics.get_scorer_names(), such as "
                "'accuracy', 'roc_auc', 'neg_log_loss' or 'r2'."
            )
    return parameters
