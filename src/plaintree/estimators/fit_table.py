"""`plaintree.fit`: from a table to a model in one call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from plaintree.errors import ParameterError
from plaintree.estimators.base import plan_of
from plaintree.estimators.saved import CLASSES, AnyEstimator
from plaintree.learn.decision import Decision
from plaintree.learn.defaults import as_constraint, default_parameters, fit_screened, task_of_table
from plaintree.learn.leakage import leaking_columns
from plaintree.learn.structure import Names, Roles
from plaintree.model.model import Model, Recipe
from plaintree.model.parameters import NONE, Constraint, check_values, is_whole, one_of, whole
from plaintree.model.tasks import Task
from plaintree.phrases import suggestion
from plaintree.table.schema import Kind
from plaintree.table.screening import FEWEST_ROWS, Screened, open_training_table
from plaintree.table.sources import is_dask
from plaintree.views.summary import figure

_READING = (
    *("missing", "decimal", "dates", "times", "last_year"),
    *("sheet", "encoding", "separator", "header", "header_row"),
)
_COLUMN = NONE | Constraint(lambda v: isinstance(v, str) and v != "", "a column's name")
_DETECTED = Constraint(lambda v: v is False or isinstance(v, str), "False, or a column's name")
_COLUMNS = Constraint(lambda v: isinstance(v, list | tuple) and bool(v), "a list of names")
_DIRECTIONS = Constraint(
    lambda v: isinstance(v, Mapping) and all(each in (-1, 0, 1) for each in v.values()),
    "a dict of -1 or 1 by column",
)
_RULES = {
    "task": NONE | one_of("classification", "regression"),
    "prune": one_of("cv", "1se", "none"),
    "search": one_of("greedy", "thorough"),
    "cluster": NONE | Constraint(lambda v: isinstance(v, str) and v != "", "'local' or an address"),
    "kind": NONE | one_of("tree", "sum", "forest"),
    "trees": NONE | whole(1),
    "max_splits": NONE | whole(1),
    "time": NONE | _DETECTED | _COLUMNS,
    "groups": NONE | _DETECTED,
    **dict.fromkeys(["weights", "exposure", "event"], _COLUMN),
    "monotonic": NONE | _DIRECTIONS,
    "max_leaves": NONE | whole(2),
    "min_leaf": NONE | whole(1),
}
_NOT_FOR = {  # the options that each kind of model refuses
    "tree": ("trees", "max_splits"),
    "sum": ("trees", "max_leaves", "prune", "search", "first"),
    "forest": ("max_splits", "prune", "search", "first"),
}
_NOT_FOR_RATES = ("task", "classification"), ("search", "thorough")


def fit(
    data: Any,
    target: str | int,
    *,
    task: str | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    time: str | Sequence[str] | Literal[False] | None = None,
    groups: str | Literal[False] | None = None,
    positive: Any = None,
    costs: Mapping[Any, Any] | None = None,
    cutoff: float | None = None,
    weights: str | None = None,
    exposure: str | None = None,
    event: str | None = None,
    first: Iterable[str] = (),
    monotonic: Mapping[str, int] | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_leaf: int | None = None,
    prune: str = "cv",
    search: str = "greedy",
    kind: str | None = None,
    max_splits: int | None = None,
    trees: int | None = None,
    cluster: str | None = None,
    **settings: Any,
) -> AnyEstimator:
    """Fit a tree to a table, choosing its size by cross-validation. See `summary()` for the result.

    Id, constant and empty columns are left out, and so are rows without a target. Under 30 rows
    the tree is grown in full, since so few cannot be validated.

    Parameters
    ----------
    data : path, data frame or Dask DataFrame
    target : str or int
        The column to predict, by name or by position from 1.
    task : {"classification", "regression"}, optional
        By default text, booleans and up to 10 different whole numbers are classes.
    ignore : names, optional
        Columns to leave out.
    categorical : names, optional
        Columns to split by level, whatever they look like. They are never set aside as ids.
    time : str, names or False, optional
        The column that says when each row arose, or its parts, such as `["year", "month"]`. The
        model is then sized and scored on later rows. By default such a column is looked for, and
        used if later rows score clearly lower than shuffled ones. False switches that off.
    groups : str or False, optional
        A column that identifies groups of related rows, such as a patient's id. The model does not
        split on it, and is sized and scored on new groups. The default and False are as for `time`.
    positive : label, optional
        The class of interest, whose rate the views report. By default, the rarer of two.
        With `event`, the value of that column which means that the event happened.
    costs : dict, optional
        Predict the class with the lowest expected cost. `{"bad": 5}` makes missing a "bad" cost 5,
        and `{"bad": {"good": 5}}` prices one true and one predicted class. Other errors cost 1.
    cutoff : float, optional
        With two classes, predict the class of interest where its probability is at least this.
    weights : str, optional
        A column of row weights, such as a survey's. The model does not split on it.
    exposure : str, optional
        A column of time at risk, such as years insured. The target counts events, and the model
        predicts their rate per unit of exposure.
    event : str, optional
        A column of two values that says whether the target, a time, ended in the event or was
        censored. The model predicts the relative risk, and has `predict_survival`.
    first : names, optional
        Columns for the top splits: the first for the root, the second for both its branches, and
        so on. Each is split at its best cut, and pruning keeps those splits.
    monotonic : dict, optional
        `{"Income": -1}` keeps the predicted number, or the probability of the class of interest,
        from rising as Income rises. With 1 it never falls.
    max_depth, max_leaves : int, optional
        Upper limits on the size.
    min_leaf : int, optional
        The fewest rows in a leaf. In a pruned tree the default is 5, or up to 20 for a rare event.
    prune : {"cv", "1se", "none"}
        The size that cross-validates best, the smallest within one standard error of it, or the
        full tree.
    search : {"greedy", "thorough"}
        "thorough" takes many times as long to find a better tree of the same size.
    kind : {"tree", "sum", "forest"}, optional
        One tree (the default), a scorecard of small trees that add up, or a random forest.
    max_splits : int, optional
        The most splits in a sum, by default 32. It implies `kind="sum"`.
    trees : int, optional
        Grow a random forest of this many trees (by default 100), and score it out of bag.
    cluster : str, optional
        For files larger than memory: "local" starts Dask workers on this machine, and a
        scheduler's address uses its workers. A Dask DataFrame goes to the active client without it.
    **settings
        The options of `read_table`, such as `sheet` and `missing`, and any parameter of the
        estimator, such as `criterion`, `class_weight`, `cv` and `random_state`.

    Returns
    -------
    estimator
        Fitted: a `DecisionTreeClassifierCV` or `DecisionTreeRegressorCV` by default.

    Examples
    --------
    >>> plaintree.fit("examples/emoji.csv", target="Emoji User").get_n_leaves()
    3
    """
    first = _names(first)
    kind = kind or ("forest" if trees else "sum" if max_splits else "tree")
    _check(locals())
    reading = {name: settings.pop(name) for name in _READING if name in settings}
    sizes = {"max_depth": max_depth, "max_leaf_nodes": max_leaves, "min_samples_leaf": min_leaf}
    sizes |= {"max_splits": max_splits, "n_estimators": trees}
    settings = {name: size for name, size in sizes.items() if size is not None} | settings
    decision = Decision(None if event else positive, costs, cutoff)
    task = "regression" if exposure or event else task
    has_splitter = not ((cv := settings.get("cv")) is None or is_whole(cv))
    if groups is None and has_splitter:  # its folds stand, whatever groups there may be
        groups = False
    roles = Roles(_names(ignore), _names(categorical), _detected(time), _detected(groups), first)
    roles = roles._replace(monotonic=monotonic or {}, weights=weights)
    roles = roles._replace(exposure=exposure, event=event, positive=positive)
    options = {"target": target, "ignore": roles.skipped, "categorical": roles.categorical}

    with _on_cluster(data, cluster, options | reading) as remote:  # then `source` is a sample
        sample = remote and remote.sample
        source = open_training_table(data, sample, task, **options | reading)
        table, structure = roles.screen(source, task)
        is_whole_table = not remote or remote.n_rows == source.n_rows
        is_tiny = is_whole_table and table.columns.n_rows < FEWEST_ROWS and kind != "sum"

        is_sized = kind == "tree" and prune != "none" and not is_tiny
        recipe = Recipe.SIZED_TREE if is_sized else Recipe(kind)
        has_bags = settings.get("bootstrap", True) and not is_tiny
        defaults = default_parameters(table, recipe, decision, has_bags)
        if is_sized:
            defaults |= {"rule": "1se" if prune == "1se" else "min", "search": search}
        given = settings | _levelled(table, roles.categorical, settings)
        if monotonic:
            given["monotonic_cst"] = as_constraint(monotonic, table, decision)
        estimator = _estimator(recipe, task_of_table(table), defaults, given, is_tiny)

        plan = plan_of(estimator, task_of_table(table))._replace(rate=table.rate, first=first)
        plan = plan._replace(decision=decision, short_thresholds=kind != "forest")
        if not (is_sized or is_tiny or kind == "sum"):  # the recipe holds no rows out by itself
            validate = settings.get("oob_score") is not False
            plan = plan._replace(parameters=plan.parameters._replace(cv=cv), validate=validate)
        fitter = partial(fit_screened, plan, is_sized and "min_samples_leaf" not in settings)
        if remote and not is_tiny:
            from plaintree.cluster.backend import fit_sampled

            fitter = partial(fit_sampled, plan, remote)
        model = structure.fit(table, fitter, has_splitter, is_sample=bool(remote))

    notes = [*source.notes, *model.findings.notes, *_warnings(model, table, is_tiny)]
    model = replace(model, schema=model.schema._replace(inferred=True))
    model = model.with_provenance(weights=weights or "")
    estimator.set_params(min_samples_leaf=model.parameters.min_samples_leaf)
    estimator.model_ = model.with_unused_marked().with_findings(notes=tuple(notes))
    return estimator


def _estimator(
    recipe: Recipe, task: type[Task], defaults: dict[str, Any], given: dict[str, Any], is_tiny: bool
) -> AnyEstimator:
    """The unfitted estimator. Refuses a `given` setting that is none of its parameters."""
    kind = CLASSES[recipe.class_name(task)]
    known = kind().get_params()
    if is_tiny and recipe is Recipe.TREE:  # the same call works on a table of any length
        sized = CLASSES[Recipe.SIZED_TREE.class_name(task)]().get_params()
        given = {name: given[name] for name in given if name in known or name not in sized}
    if "cv" not in known:  # its folds only score it
        check_values({"cv": given.pop("cv", None)}, recipe, task, "plaintree.fit")
    for name in given.keys() - known.keys():
        advice = suggestion(name, [*known, *_READING, *_RULES, "ignore", "categorical"])
        raise ParameterError(f"{name!r} is no setting of a {kind.__name__}. {advice}".rstrip())
    return kind(**defaults | given)


def _on_cluster(data: Any, cluster: str | None, options: dict[str, Any]) -> Any:
    if cluster is None and not is_dask(data):
        return nullcontext()
    from plaintree.cluster.table.spreading import sampled_table

    return sampled_table(data, cluster, **options)


def _warnings(model: Model, table: Screened, is_tiny: bool) -> Iterator[str]:
    """Reasons why the model may do worse in use than its expected score says."""
    if is_tiny:
        grown = ", so the tree was grown in full and may not hold on new data"
        outcome = "" if model.is_forest else grown
        yield f"So few rows (under {FEWEST_ROWS}) can't be validated{outcome}."
    for name, alone in leaking_columns(model, table):
        yield (
            f"Warning: {name} alone predicts the target suspiciously well "
            f"({alone.metric} {figure(alone, alone.value)}). If it is only known afterwards, "
            "it leaks the answer: leave it out with ignore (--ignore)."
        )


def _check(given: dict[str, Any]) -> None:
    """`given` holds the arguments of `fit` by name."""
    for name, rule in _RULES.items():
        if not rule.admits(given[name]):
            raise ParameterError(f"{name} takes {rule.words}, not {given[name]!r}.")
    for name in _NOT_FOR[kind := given["kind"]]:
        if given[name] not in (None, [], "cv", "greedy", kind == "forest" and "none"):
            raise ParameterError(f"{name} does not apply to a {kind}. Leave it out.")
    if own := "event" if given["event"] else "exposure" if given["exposure"] else "":
        refused = {name: given[name] for name in ("exposure", "costs", "cutoff", "cluster")}
        refused |= {name: given["settings"].get(name) for name in ("scoring", "oob_importance")}
        refused |= {"a Dask DataFrame": is_dask(given["data"]), own: None}
        refused |= {f"{name}={value!r}": given[name] == value for name, value in _NOT_FOR_RATES}
        for name in filter(refused.get, refused):
            raise ParameterError(f"{name} is not supported together with {own}. Leave one out.")
    if given["monotonic"] and "monotonic_cst" in given["settings"]:
        raise ParameterError("Give monotonic or monotonic_cst, not both.")
    if given["first"] and given["search"] == "thorough":
        raise ParameterError("first is for a single tree and the greedy search.")
    if given["search"] == "thorough" and given["prune"] == "none":
        raise ParameterError(
            "The thorough search looks for the best tree of a size, so it needs pruning. Leave out "
            "prune, and cap the leaves if you want to."
        )


def _names(given: Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(map(str, () if given is None else given))


def _detected(given: Iterable[str] | Literal[False] | None) -> Names:
    return None if given is None else _names(given or None)


def _levelled(
    table: Screened, categorical: Sequence[str], settings: dict[str, Any]
) -> dict[str, Any]:
    """The estimator's `categorical_features`, if `categorical` calls for it."""
    given: Any = settings.get("categorical_features")
    if np.ndim(given) and (categorical or not all(isinstance(each, str) for each in given)):
        raise ParameterError(
            "Name the columns to split by level with categorical, not categorical_features: "
            "positions shift when columns are set aside."
        )
    if not categorical:
        return {}
    columns = zip(table.columns.names or (), table.columns.parts, strict=True)
    names = [name for name, cells in columns if name in categorical or cells.kind is Kind.CATEGORY]
    return {"categorical_features": names}
