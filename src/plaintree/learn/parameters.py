"""Check the parameters together, and say what they mean for a table of a given size."""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.engine.problem import GrowerParameters
from plaintree.errors import ParameterError
from plaintree.model.model import Model, Recipe
from plaintree.model.parameters import Parameters, check_values, is_whole
from plaintree.model.tasks import Task
from plaintree.phrases import suggestion
from plaintree.table.schema import Column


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


def grower_parameters(
    parameters: Parameters, n_rows: int, columns: Sequence[Column]
) -> GrowerParameters:
    """The parameters in the engine's terms, with fractions turned into counts."""
    max_features = count_features(parameters.max_features, len(columns))
    max_depth, max_leaves = parameters.max_depth, parameters.max_leaf_nodes
    random_cuts = parameters.splitter == "random"
    # No tree has more levels or leaves than twice its rows, and the engine's integers are finite.
    most = 2 * n_rows
    return GrowerParameters(
        max_depth=max_depth and min(int(max_depth), most),
        min_samples_split=min(max(2, _count_rows(parameters.min_samples_split, n_rows)), most),
        min_samples_leaf=min(_count_rows(parameters.min_samples_leaf, n_rows), most),
        min_weight_fraction_leaf=float(parameters.min_weight_fraction_leaf),
        min_impurity_decrease=float(parameters.min_impurity_decrease),
        max_leaf_nodes=max_leaves and min(int(max_leaves), most),
        max_features=max_features if max_features < len(columns) else None,
        random_cuts=random_cuts,
        random_ties=random_cuts or max_features < len(columns),
        monotonic_cst=read_directions(parameters.monotonic_cst, columns),
    )


def grown_with(model: Model) -> GrowerParameters:
    """The grower's parameters for a fitted single tree."""
    n_rows, recipe = int(model.tree.n_node_samples[0]), model.provenance.recipe
    grower_params = grower_parameters(model.parameters, n_rows, model.schema.columns)
    return grower_params._replace(discount_levels=recipe is Recipe.SIZED_TREE)


def fixed_class_weight(parameters: Parameters) -> Any:
    """The `class_weight` that applies to the whole table, and not to each bootstrap sample."""
    if balances_draws(parameters):
        return None if parameters.bootstrap else "balanced"
    return parameters.class_weight


def balances_draws(parameters: Parameters) -> bool:
    return isinstance(weight := parameters.class_weight, str) and weight == "balanced_subsample"


def _count_rows(amount: float, n_rows: int) -> int:
    """A number of rows, given as such or as a fraction."""
    return int(amount) if is_whole(amount) else math.ceil(amount * n_rows)


def count_features(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        return max(1, int((math.sqrt if max_features == "sqrt" else math.log2)(n_columns)))
    return int(max_features) if is_whole(max_features) else max(1, int(max_features * n_columns))


def read_directions(monotonic_cst: Any, columns: Sequence[Column]) -> Array | None:
    """The constraint of each column; None if there is none."""
    if monotonic_cst is None:
        return None
    names = [column.name for column in columns]
    if isinstance(monotonic_cst, Mapping):
        for name in monotonic_cst.keys() - set(names):
            problem = f"monotonic_cst names {name!r}, which is not a column."
            raise ParameterError(f"{problem} {suggestion(str(name), names)}".rstrip())
        monotonic_cst = [monotonic_cst.get(name, 0) for name in names]
    directions = np.asarray(monotonic_cst)
    if directions.shape != (len(names),) or not np.isin(directions, (-1, 0, 1)).all():
        raise ParameterError(
            f"monotonic_cst takes -1, 0 or 1 for each of the {len(names)} columns. "
            f"Got {monotonic_cst!r} instead."
        )
    return directions.astype(np.int8) if directions.any() else None


def draw_seeds(random_state: Any, count: int) -> Array:
    """Seeds for the engine. Asking for more leaves the first ones as they were."""
    if is_whole(random_state):  # a RandomState takes as long to seed as a small tree to grow
        return np.random.SeedSequence(int(random_state)).generate_state(count, np.uint64)
    source = np.random if random_state is None else random_state
    return np.asarray(source.randint(2**64, size=count, dtype=np.uint64))


def draw_seed(random_state: Any) -> int:
    return int(draw_seeds(random_state, 1)[0])
