"""Find columns that alone predict the target almost perfectly, and so may leak it."""

from collections.abc import Iterator

import numpy as np

from plaintree.engine.problem import Problem
from plaintree.learn.defaults import plain_backend
from plaintree.learn.sizing import choose_size
from plaintree.model.model import Model
from plaintree.model.scores import Score
from plaintree.table.screening import Screened

_SUSPECTS = 3  # of the columns that matter most
_LEAST_IMPORTANCE = 0.01
_ROWS_TO_TRY = 30_000
_WORTH_A_LOOK, _SUSPICIOUS = 0.7, 0.85  # shares of the baseline's error that are removed
_NEARLY_PERFECT = 0.97
_NEIGHBOURS_ERROR = 0.25  # relative to that of random rows


def leaking_columns(model: Model, table: Screened) -> Iterator[tuple[str, Score]]:
    """Those of the model's most important columns whose score alone suggests a leak."""
    score = model.findings.score
    if not score or (score.metric == model.task.metric and _share_explained(score) < _WORTH_A_LOOK):
        return
    sample, importances = table.at_most(_ROWS_TO_TRY), model.importance_shares()
    for index in np.argsort(-importances, kind="stable")[:_SUSPECTS].tolist():
        name = model.schema.columns[index].name
        is_suspect = importances[index] >= _LEAST_IMPORTANCE and name != model.findings.trend_column
        if is_suspect and (alone := _leaking_score(model, sample, index)):
            yield name, alone


def _leaking_score(model: Model, table: Screened, index: int) -> Score | None:
    column, n_jobs = model.schema.columns[index], model.parameters.n_jobs
    alone = table._replace(columns=table.columns.pick([table.columns.find(column.name)]))
    mask = [column.is_categorical]
    backend = plain_backend(alone, categorical_features=mask, cv=3, random_state=0, n_jobs=n_jobs)
    if not _neighbours_agree(backend.problem):
        return None
    score = backend.cross_validate(lambda folds, trees, _: choose_size(folds, trees)).findings.score
    leaks = score and score.value >= _NEARLY_PERFECT and _share_explained(score) >= _SUSPICIOUS
    return score if leaks else None


def _neighbours_agree(problem: Problem) -> bool:
    """A quick test that a leak passes: sorted by the column, each row predicts the next."""
    targets = problem.targets[np.argsort(problem.ranked.table.column_block(0, 1)[0])]
    targets = targets / problem.target_scale
    near, far = targets[:-1], np.random.default_rng(0).permutation(targets[:-1])
    errors = [problem.task.errors(each, targets[1:]).mean() for each in (near, far)]
    return bool(errors[0] <= _NEIGHBOURS_ERROR * errors[1])


def _share_explained(score: Score) -> float:
    return (score.value - score.baseline) / (1 - score.baseline) if score.baseline < 1 else 0.0
