"""`plaintree.fit`: from a table to a model in one call."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

import plaintree
from plaintree.errors import DataError, ParameterError
from plaintree.estimators.cv_and_scoring import validate
from plaintree.estimators.parameters import NONE, Takes, draw_seeds, is_whole, one_of, whole
from plaintree.model.findings import Score
from plaintree.model.model import Model
from plaintree.phrases import nearest
from plaintree.table.screening import FEWEST_ROWS, Screened, screen
from plaintree.table.sources import Source, is_dask, is_path, open_source
from plaintree.views.summary import figure

_READING = ("missing", "sheet", "encoding", "separator", "header", "decimal", "dates")
_RULES = {
    "task": NONE | one_of("classification", "regression"),
    "prune": one_of("cv", "1se", "none"),
    "search": one_of("greedy", "thorough"),
    "cluster": NONE | Takes(lambda v: isinstance(v, str) and v != "", "'local' or an address"),
    "trees": NONE | whole(1),
    "max_leaves": NONE | whole(2),
}
_SUSPECTS = 3
_ROWS_FOR_ONE_FOLD = 200_000  # which then gives a full tree's accuracy to half a point


def fit(
    data: Any,
    target: str | int,
    *,
    task: str | None = None,
    ignore: Iterable[str] = (),
    categorical: Iterable[str] = (),
    max_depth: int | None = None,
    max_leaves: int | None = None,
    prune: str = "cv",
    search: str = "greedy",
    trees: int | None = None,
    cluster: str | None = None,
    **settings: Any,
) -> Any:
    """Grow a tree of the right size from a table as it is. `summary()` then tells what was done.

    Id, constant and empty columns are set aside, and so are rows without a target. Under 30 rows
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
    max_depth, max_leaves : int, optional
        Caps on the size.
    prune : {"cv", "1se", "none"}
        The size that cross-validates best, the smallest within one standard error of it, or the
        full tree.
    search : {"greedy", "thorough"}
        "thorough" takes many times as long to find a better tree of the same size.
    trees : int, optional
        Grow a random forest of this many trees, and score it out of bag.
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
    >>> fit("examples/emoji.csv", target="Emoji User").get_n_leaves()
    3
    """
    _check(
        task=task, prune=prune, search=search, trees=trees, max_leaves=max_leaves, cluster=cluster
    )
    reading = {name: settings.pop(name) for name in _READING if name in settings}
    ignore, categorical = (_names(given) for given in (ignore, categorical))
    options = {"target": target, "ignore": ignore, "categorical": categorical, **reading}
    with _on_cluster(data, cluster, options) as far:  # if so, `source` is only a sample
        if is_path(data):
            source, notes = _read(data, far, options)
        else:
            source = _open(far.sample if far else data, target, ignore, categorical, reading)
            notes = []
        table = screen(source, source.find(str(source.target)), task, categorical)

        parameters = {"max_depth": max_depth, "max_leaf_nodes": max_leaves, "random_state": 0}
        if levelled := [name for name in table.columns.names or () if name in categorical]:
            parameters["categorical_features"] = levelled  # type: ignore[assignment]
        is_whole_table = not far or far.n_rows == source.n_rows
        is_tiny = is_whole_table and table.columns.n_rows < FEWEST_ROWS
        estimator = _estimator(table.classify, prune, search, trees, is_tiny, parameters | settings)
        scores_as_grown = prune == "none" and not (trees or is_tiny)
        if far and not is_tiny:
            model, screening_notes = far.learn(estimator, table, scores_as_grown)
        else:
            model, screening_notes = _learn(estimator, table, scores_as_grown), table.notes
    notes += screening_notes
    findings = model.findings
    if is_tiny:
        outcome = "" if trees else ", so the tree was grown in full and may not hold on new data"
        notes.append(f"So few rows (under {FEWEST_ROWS}) can't be validated{outcome}.")
    estimator.model_ = model
    if findings.score and not is_tiny:
        notes += _leaks(table, estimator, findings.score, categorical)
    estimator.model_ = replace(model, findings=findings._replace(notes=tuple(notes)))
    return estimator


def _on_cluster(data: Any, cluster: str | None, options: dict[str, Any]) -> Any:
    if cluster is None and not is_dask(data):
        return nullcontext()
    from plaintree.estimators.on_cluster.fit_table import sampled_table

    return sampled_table(data, cluster, **options)


def _learn(estimator: Any, table: Screened, scores_as_grown: bool) -> Model:
    training = estimator._prepare(table.columns, table.target)
    model: Model = estimator._learn(training)
    if not scores_as_grown:
        return model
    validation = validate(training, None, None, int(draw_seeds(estimator.random_state, 1)[0]))
    if training.n_rows >= _ROWS_FOR_ONE_FOLD:
        validation = replace(validation, folds=validation.folds[:1], method="a held-out fifth")
    score = validation.score_as_grown(training.limits)
    return replace(model, findings=model.findings._replace(score=score))


def _check(**given: Any) -> None:
    for name, value in given.items():
        if not _RULES[name].admits(value):
            raise ParameterError(f"{name} takes {_RULES[name].words}, not {value!r}.")
    if given["trees"] and (given["search"] == "thorough" or given["prune"] == "1se"):
        raise ParameterError("prune and search are for a single tree. Leave them out, or trees.")
    if given["search"] == "thorough" and given["prune"] == "none":
        raise ParameterError(
            "The thorough search looks for the best tree of a size, so it needs pruning. Leave out "
            "prune, and cap the leaves if you want to."
        )


def _names(given: Iterable[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(() if given is None else given)


def _read(path: Any, far: Any, options: dict[str, Any]) -> tuple[Source, list[str]]:
    from plaintree.table.files import read_file

    frame, spellings, notes, found = far.sample if far else read_file(path, **options)
    source = open_source(frame)._replace(spellings=spellings, origin=str(path), target=found)
    return source, list(notes)


def _open(
    frame: Any, target: Any, ignore: list[str], categorical: list[str], reading: dict[str, Any]
) -> Source:
    if reading:
        raise ParameterError(f"{next(iter(reading))} is for reading a file, and this is a frame.")
    source = open_source(frame)
    if not (names := source.names):
        raise DataError(
            "plaintree.fit needs columns with names. For arrays, use DecisionTreeClassifierCV or "
            "DecisionTreeRegressorCV."
        )
    if is_whole(target) and str(target) not in names and 0 < abs(target) <= len(names):
        target = names[target - 1 if target > 0 else target]
    if not (isinstance(target, str) or is_whole(target)):
        raise ParameterError(f"target takes a column's name, not a {type(target).__name__}.")
    for name in (str(target), *categorical):
        source.find(name)
    if source.find(str(target)) in (unwanted := set(map(source.find, ignore))):
        raise ParameterError(f"{target!r} is the target, and cannot be ignored.")
    wanted = [index for index in range(len(names)) if index not in unwanted]
    return source.pick(wanted)._replace(target=str(target))


def _estimator(
    classify: bool,
    prune: str,
    search: str,
    trees: int | None,
    is_tiny: bool,
    parameters: dict[str, Any],
) -> Any:
    task = "Classifier" if classify else "Regressor"
    sized = getattr(plaintree, f"DecisionTree{task}CV")
    own: dict[str, Any] = {}
    if trees:
        kind = getattr(plaintree, f"RandomForest{task}")
        own = {"n_estimators": trees, "oob_score": not is_tiny}
    elif prune == "none" or is_tiny:
        kind = getattr(plaintree, f"DecisionTree{task}")
        if is_tiny:  # the same call works on a table of any length
            unused = set(sized._get_param_names()) - set(kind._get_param_names())
            parameters = {name: parameters[name] for name in parameters if name not in unused}
    else:
        kind, own = sized, {"rule": "1se" if prune == "1se" else "min", "search": search}
    known = kind._get_param_names()
    for name in parameters.keys() - set(known):
        meant = nearest(name, [*known, *_READING, *_RULES, "ignore", "categorical"])
        advice = f" Did you mean {meant!r}?" if meant else ""
        raise ParameterError(f"{name!r} is no setting of a {kind.__name__}.{advice}")
    return kind(**own | parameters)


def _leaks(table: Screened, estimator: Any, score: Score, categorical: list[str]) -> Iterator[str]:
    """Try the columns that matter most alone, if the model is so good that one might be enough."""
    if score.metric in ("accuracy", "R²") and _share_explained(score) < 0.7:
        return
    kind = getattr(plaintree, f"DecisionTree{'Classifier' if table.classify else 'Regressor'}CV")
    importances, names = estimator.feature_importances_, table.columns.names or []
    for index in np.argsort(-importances, kind="stable")[:_SUSPECTS].tolist():
        if importances[index] < 0.01:
            return
        levelled = [0] if names[index] in categorical else "from_dtype"
        alone = kind(cv=3, categorical_features=levelled, n_jobs=estimator.n_jobs)
        own = alone.fit(table.columns.pick([index]), table.target).expected_score_
        if own.value >= 0.97 and _share_explained(own) >= 0.85:
            yield (
                f"Warning: {names[index]} alone predicts the target suspiciously well "
                f"({own.metric} {figure(own, own.value)}). If it is only known afterwards, it "
                "leaks the answer: leave it out with ignore (--ignore)."
            )


def _share_explained(score: Score) -> float:
    """Of the baseline's error."""
    return (score.value - score.baseline) / (1 - score.baseline) if score.baseline < 1 else 0.0
