"""Reasons why a model may do worse in use than its expected score says."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from plaintree.estimators.decision_tree_cv import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from plaintree.estimators.parameters import is_whole
from plaintree.model.findings import Score
from plaintree.table.schema import Column, Kind
from plaintree.table.screening import Screened
from plaintree.views.summary import figure

_SUSPECTS = 3  # of the columns that matter most
_LEAST_IMPORTANCE = 0.01
_ROWS_TO_TRY = 30_000
_WORTH_A_LOOK, _SUSPICIOUS = 0.7, 0.85  # shares of the baseline's error that are removed
_NEARLY_PERFECT = 0.97


def cautions(estimator: Any, table: Screened) -> Iterator[str]:
    """Sentences about the columns that matter most to an estimator that was fitted on `table`."""
    model, importances = estimator.model_, estimator.feature_importances_
    if not (score := model.findings.score):
        return
    might_leak = score.metric not in ("accuracy", "R²") or _share_explained(score) >= _WORTH_A_LOOK
    folds_are_shuffled = (cv := getattr(estimator, "cv", None)) is None or is_whole(cv)
    sample = table.at_most(_ROWS_TO_TRY) if might_leak else None
    for index in np.argsort(-importances, kind="stable")[:_SUSPECTS].tolist():
        column = model.schema.columns[index]
        if importances[index] < _LEAST_IMPORTANCE:
            return
        if column.kind in (Kind.DATE, Kind.DATETIME) and folds_are_shuffled:
            yield (
                f"Warning: the model asks about {column.name}, so its expected score holds only "
                "within the table's own period. To predict later rows, leave it out with ignore "
                "(--ignore)."
            )
        if sample and (alone := _leaking_score(sample, index, column, estimator.n_jobs)):
            yield (
                f"Warning: {column.name} alone predicts the target suspiciously well "
                f"({alone.metric} {figure(alone, alone.value)}). If it is only known afterwards, "
                "it leaks the answer: leave it out with ignore (--ignore)."
            )


def _leaking_score(table: Screened, index: int, column: Column, n_jobs: int | None) -> Score | None:
    """That of a tree on this column alone, if it is too good to be true."""
    kind = DecisionTreeClassifierCV if table.classify else DecisionTreeRegressorCV
    alone = kind(cv=3, categorical_features=[column.is_categorical], n_jobs=n_jobs)
    score = alone.fit(table.columns.pick([index]), table.target).expected_score_
    leaks = score and score.value >= _NEARLY_PERFECT and _share_explained(score) >= _SUSPICIOUS
    return score if leaks else None


def _share_explained(score: Score) -> float:
    return (score.value - score.baseline) / (1 - score.baseline) if score.baseline < 1 else 0.0
