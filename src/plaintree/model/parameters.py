"""The settings that a model is grown with, and the values that each one takes."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from numbers import Integral, Real
from typing import Annotated, Any, NamedTuple

import numpy as np

from plaintree.errors import ParameterError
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


def whole(least: int, most: float = math.inf) -> Constraint:
    words = f"a whole number from {least}" + (f" to {most}" if most < math.inf else "")
    return Constraint(lambda v: is_whole(v) and least <= v <= most, words)


def _number(least: float, most: float = math.inf) -> Constraint:
    words = f"a number from {least}" + (f" to {most}" if most < math.inf else "")
    return Constraint(lambda v: _is_real(v) and least <= v <= most, words)


def _share(admits: Callable[[Any], bool], bound: str) -> Constraint:
    return Constraint(
        lambda v: isinstance(v, float | np.floating) and float(v) > 0 and admits(v),
        f"a fraction above 0.0{bound}",
    )


def one_of(*choices: str) -> Constraint:
    words = " or ".join(map(repr, choices))
    return Constraint(lambda v: isinstance(v, str) and v in choices, words)


def _of_type(kind: Any, words: str) -> Constraint:
    return Constraint(lambda v: isinstance(v, kind), words)


def _listing(words: str) -> Constraint:
    return Constraint(lambda v: hasattr(v, "__len__") and not isinstance(v, str), words)


NONE = _of_type(type(None), "None")
_BOOLEAN = _of_type(bool | np.bool_, "True or False")
_UP_TO_ALL = _share(lambda v: v <= 1, " and up to 1.0")
_DIRECTIONS = _listing("-1, 0 or 1 for each column, as a list or a dict by name")
_COLUMNS = _listing("a list of column names, of indices or of booleans")
_CLASS_WEIGHTS = Constraint(
    lambda v: all(isinstance(each, Mapping) for each in (v if isinstance(v, list) else [v])),
    "a dict of weights by class (a list of them for several outputs)",
)
_SPLITS = Constraint(
    lambda v: not isinstance(v, str) and (hasattr(v, "split") or isinstance(v, Iterable)),
    "a scikit-learn splitter, or a list of (train, test) indices",
)
_SCORER = _of_type(str | Callable, "a scikit-learn scorer or its name")
_METRIC = Constraint(callable, "a function of (y_true, y_pred)")
_SEED = whole(0, 2**32 - 1)._replace(words="a whole number from 0 to 2**32 - 1")
_RANDOM_STATE = _of_type(np.random.RandomState, "a NumPy RandomState")
_NOT_ZERO = Constraint(lambda v: is_whole(v) and v != 0, "a whole number other than 0")


class Parameters(NamedTuple):
    """Every estimator's parameters, under scikit-learn's names, as the user gave them.

    An estimator fills in those that it has. The defaults of the others switch their feature off.
    """

    criterion: Annotated[str, one_of()]  # the task says which
    # Growing
    splitter: Annotated[str, one_of("best", "random")] = "best"
    max_depth: Annotated[int | None, NONE | whole(1)] = None
    min_samples_split: Annotated[float, whole(2) | _UP_TO_ALL] = 2
    min_samples_leaf: Annotated[float, whole(1) | _share(lambda v: v < 1, " and below 1.0")] = 1
    min_weight_fraction_leaf: Annotated[float, _number(0, 0.5)] = 0.0
    max_features: Annotated[Any, NONE | one_of("sqrt", "log2") | whole(1) | _UP_TO_ALL] = None
    max_leaf_nodes: Annotated[int | None, NONE | whole(2)] = None
    min_impurity_decrease: Annotated[float, _number(0)] = 0.0
    ccp_alpha: Annotated[float, _number(0)] = 0.0
    monotonic_cst: Annotated[Any, NONE | _DIRECTIONS] = None
    # Reading the data
    class_weight: Annotated[Any, NONE | _CLASS_WEIGHTS | one_of("balanced")] = None
    categorical_features: Annotated[Any, one_of("from_dtype") | NONE | _COLUMNS] = "from_dtype"
    # Choosing a size
    cv: Annotated[Any, NONE | whole(2) | _SPLITS] = None
    scoring: Annotated[Any, NONE | _SCORER] = None
    objective: Annotated[str, one_of("classes", "probabilities")] = "classes"
    rule: Annotated[str, one_of("min", "1se")] = "min"
    search: Annotated[str, one_of("greedy", "thorough")] = "greedy"
    # Sums
    max_splits: Annotated[int, whole(1, 256)] = 0
    # Forests
    n_estimators: Annotated[int, whole(1)] = 1
    bootstrap: Annotated[bool, _BOOLEAN] = False
    max_samples: Annotated[float | None, NONE | whole(1) | _share(math.isfinite, "")] = None
    oob_score: Annotated[Any, _BOOLEAN | _METRIC] = False
    oob_importance: Annotated[bool, _BOOLEAN] = False
    warm_start: Annotated[bool, _BOOLEAN] = False
    # Running
    random_state: Annotated[Any, NONE | _SEED | _RANDOM_STATE] = None
    n_jobs: Annotated[int | None, NONE | _NOT_ZERO] = None
    verbose: Annotated[int, _BOOLEAN | whole(0)] = 0


@cache
def _constraints(recipe: str, task: type[Task]) -> dict[str, Constraint]:
    found = {name: hint.__metadata__[0] for name, hint in Parameters.__annotations__.items()}
    found["criterion"] = one_of(*[task.sum_criterion] if recipe == "sum" else task.criteria)
    if recipe == "forest":
        found["class_weight"] = NONE | _CLASS_WEIGHTS | one_of("balanced", "balanced_subsample")
    return found


def check_values(given: Mapping[str, Any], recipe: str, task: type[Task], owner: str) -> None:
    """Raise a `ParameterError` for the first value that its parameter does not take."""
    constraints = _constraints(recipe, task)
    for name, value in given.items():
        if (constraint := constraints.get(name)) and not constraint.admits(value):
            raise ParameterError(
                f"The {name!r} parameter of {owner} must be {constraint.words}. "
                f"Got {value!r} instead."
            )
