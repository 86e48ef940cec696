"""The defaults of `plaintree.fit` that depend on the table, and make a tree easier to act on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.learn.backend import Plan
from plaintree.learn.decision import Decision
from plaintree.learn.local import LocalBackend
from plaintree.learn.recipes import fit_model
from plaintree.learn.validation import Holdout
from plaintree.model.model import Model, Recipe
from plaintree.model.output import Output
from plaintree.model.parameters import Parameters
from plaintree.model.tasks import RARE_SHARE, Classification, Rate, Regression, Task
from plaintree.table.schema import Schema
from plaintree.table.screening import Screened
from plaintree.table.targets import encode_targets

MIN_LEAF = 5

_MIN_LEAF_FOR_RATES, _EVENTS_PER_LEAF_ROW = 20, 4
_MAX_LEAVES_FOR_RATES = 32
_MANY_LEVELS = 100
_LEAVES_AT_LEAST = 10  # that a short table of rates has room for
_EVENTS_IN_A_FOREST_LEAF = 15


def task_of_table(table: Screened) -> type[Task]:
    return Rate if table.rate else Classification if table.classify else Regression


def default_parameters(
    table: Screened, recipe: Recipe, decision: Decision, has_bags: bool
) -> dict[str, Any]:
    """The estimator's parameters. `has_bags` says whether a forest can be tested out of bag."""
    defaults: dict[str, Any] = {"random_state": 0}
    if recipe is Recipe.SIZED_TREE:
        defaults |= _for_sizing(table, has_costs=table.classify and bool(decision.given))
    if recipe is Recipe.FOREST:  # heavy rows are seldom out of bag
        defaults |= {"oob_score": has_bags and table.weights is None, "oob_importance": has_bags}
        # With many classes, a column of many levels takes many splits, so most nodes must try it.
        has_many_levels = any(len(cells.levels) > _MANY_LEVELS for cells in table.columns.parts)
        if has_many_levels and len(count_classes(table)) > 2:
            defaults["max_features"] = -(-2 * len(table.columns.parts) // 3)
    return defaults | _for_rates(table, recipe) if table.rate else defaults


def count_classes(table: Screened, weights: Floats | None = None) -> Array:
    """The rows of each class, or their weight; empty in regression."""
    if not table.classify:
        return np.empty(0, np.intp)
    return np.bincount(encode_targets(table.target, classify=True)[1][:, 0], weights)


def _for_sizing(table: Screened, has_costs: bool) -> dict[str, Any]:
    """Parameters for a self-sizing tree.

    A rare event, or a decision by costs, needs good probabilities more than a good majority vote.
    """
    class_rows, totals = count_classes(table), count_classes(table, table.weights)
    smallest = int(class_rows[class_rows > 1].min(initial=2**31))  # one row cannot be validated
    defaults: dict[str, Any] = {"min_samples_leaf": min(MIN_LEAF, smallest)}
    has_two = len(class_rows) == 2
    if has_costs or (has_two and totals.min() <= RARE_SHARE * totals.sum()):
        defaults |= {"criterion": "entropy", "objective": "probabilities"}
        if has_two:
            least = min(class_rows.min() // _EVENTS_PER_LEAF_ROW, _MIN_LEAF_FOR_RATES)
            defaults["min_samples_leaf"] = max(defaults["min_samples_leaf"], int(least))
            defaults["max_leaf_nodes"] = _MAX_LEAVES_FOR_RATES
    return defaults


def _for_rates(table: Screened, recipe: Recipe) -> dict[str, Any]:
    """A rate needs several events, so leaves are larger than for a number."""
    least, rates = _MIN_LEAF_FOR_RATES, table.target.parts[0].values
    own: dict[str, Any] = {"criterion": "poisson"}
    if recipe is Recipe.SIZED_TREE:
        own["max_leaf_nodes"] = _MAX_LEAVES_FOR_RATES
    if recipe is Recipe.FOREST:  # whose leaves are not shrunk
        least = max(least, int(_EVENTS_IN_A_FOREST_LEAF / np.mean(rates > 0)))
        own["oob_importance"] = False  # which measures squared errors
    return own | {"min_samples_leaf": min(least, len(rates) // _LEAVES_AT_LEAST or 1)}


def as_constraint(
    monotonic: Mapping[str, int], table: Screened, decision: Decision
) -> dict[str, int]:
    """`monotonic_cst`, which refers to the second class, from directions for that of interest."""
    outputs, targets = encode_targets(table.target, table.classify)
    schema, positive = Schema((), outputs, named=True), 1
    if schema.class_counts == (2,):
        rows = np.bincount(targets[:, 0], None if table.weights is None else table.weights > 0)
        rarer = int(rows[1] <= rows[0])
        named = decision.output(schema, Output(), rarer).positive
        positive = rarer if named is None else named
    return {name: int(each if positive else -each) for name, each in monotonic.items()}


def fit_screened(plan: Plan, picks_min_leaf: bool, table: Screened, holdout: Holdout) -> Model:
    """Fit in memory. With `picks_min_leaf`, small leaves stay only if a tiny class needs them."""
    if isinstance(directions := plan.parameters.monotonic_cst, Mapping):
        aside = set(table.everything.names or ()) - set(table.columns.names or ())
        directions = {name: directions[name] for name in directions if name not in aside}
        plan = plan._replace(parameters=plan.parameters._replace(monotonic_cst=directions))
    model = fit_model(LocalBackend(plan, table.columns, table.target, table.weights, holdout))
    if picks_min_leaf and _has_needless_small_leaves(model, count_classes(table)):
        plan = plan._replace(parameters=plan.parameters._replace(min_samples_leaf=MIN_LEAF))
        return fit_screened(plan, False, table, holdout)
    return model.with_findings(notes=(*table.notes, *model.findings.notes))


def plain_backend(table: Screened, **parameters: Any) -> LocalBackend:
    """For a self-sizing tree of the unweighted rows, with none of the user's settings."""
    task = task_of_table(table)
    plan = Plan(Recipe.SIZED_TREE, task, Parameters(task.default_criterion(), **parameters))
    return LocalBackend(plan._replace(rate=table.rate), table.columns, table.target)


def _has_needless_small_leaves(model: Model, class_rows: Array) -> bool:
    """Whether leaves under `MIN_LEAF` were allowed for a tiny class that none of them predicts."""
    tree = model.tree
    small = model.output.decide(tree.node_values[tree.is_leaf][tree.leaf_rows < MIN_LEAF])
    return bool(len(small) and len(class_rows) and (class_rows[small] >= MIN_LEAF).all())
