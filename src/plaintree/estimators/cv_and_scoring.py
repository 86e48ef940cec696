"""scikit-learn's `cv` and `scoring`, as the folds and the scorer of a validation."""

from inspect import signature
from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import DataError, ParameterError
from plaintree.estimators.parameters import is_whole
from plaintree.learn.folds import Fold, count_folds, deal_folds
from plaintree.learn.training import Training
from plaintree.learn.validation import Scorer, Validation
from plaintree.model.forest import Forest
from plaintree.model.model import Model
from plaintree.model.tree import Tree
from plaintree.table.levels import sort_levels
from plaintree.table.sources import read_column
from plaintree.table.table import Table

_PARTS_OF_ONE_SPLIT = 5


def validate(training: Training, cv: Any, groups: Any, seed: int) -> Validation:
    if cv is None or is_whole(cv):
        n_folds = int(cv or count_folds(training.n_rows))
        if groups is None:
            folds = deal_folds(training.problem, n_folds, seed)
        else:
            folds = _split(training, _by_groups(training, n_folds, groups, seed), groups)
    else:
        folds = _split(training, cv, groups)
    method = f"{len(folds)}-fold cross-validation"
    if len(folds) == 1:  # in parts, each of which can judge the choice that the others make
        (uses, rows), method = folds[0], "held-out rows"
        n_parts = min(_PARTS_OF_ONE_SPLIT, len(rows))
        folds = [Fold(uses, rows[first::n_parts]) for first in range(n_parts)]
    problem, weights, sample_weights = training.problem, training.weights, training.sample_weights
    codes = None if groups is None else _group_codes(training, groups).astype(np.intp)
    if codes is not None and training.kept is not None:
        codes = codes[training.kept]
    return Validation(problem, folds, weights, sample_weights, method, training.threads, 0, codes)


def folds_for_scorer(training: Training, wanted: int | None) -> int:
    """No more folds than can each hold every class, without which most scorers mislead."""
    n_folds, problem = wanted or count_folds(training.n_rows), training.problem
    if len(problem.class_counts) != 1:
        return n_folds
    rows = np.bincount(problem.targets[:, 0])
    return int(rows[rows > 1].min(initial=n_folds))


def _group_codes(training: Training, groups: Any) -> Array:
    if len(groups) != training.n_given:
        raise DataError(f"groups has {len(groups):,} rows, but X has {training.n_given:,}.")
    codes = sort_levels(read_column(groups))[0]
    if (missing := np.isnan(codes)).any():
        raise DataError(f"groups is missing in row {missing.argmax()} (counting from 0).")
    return codes


def _by_groups(training: Training, n_folds: int, groups: Any, seed: int) -> Any:
    from sklearn.model_selection import GroupKFold

    if (n_groups := int(_group_codes(training, groups).max()) + 1) < 2:
        raise DataError("Cross-validation needs at least 2 different groups, and there is 1.")
    return GroupKFold(min(n_folds, n_groups), shuffle=True, random_state=seed % 2**32)


def _split(training: Training, cv: Any, groups: Any) -> list[Fold]:
    """A splitter counts the rows as they were given, with those of no weight."""
    n_given, kept = training.n_given, slice(None) if training.kept is None else training.kept
    if hasattr(cv, "split"):
        targets = np.zeros(n_given, training.problem.targets.dtype)
        targets[kept] = training.problem.targets[:, 0]
        codes = None if groups is None else _group_codes(training, groups)
        cv = cv.split(np.empty((n_given, 0)), targets, codes)
    rows, folds = np.arange(n_given), []
    for pair in cv:
        try:
            uses, tries = (np.bincount(rows[part], minlength=n_given)[kept] for part in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ParameterError(
                f"cv must give pairs of training and test indices below {n_given:,}: {error}"
            ) from None
        if uses.any() and tries.any():
            folds.append(Fold(uses.astype(np.min_scalar_type(uses.max())), np.flatnonzero(tries)))
    if not folds:
        raise ParameterError("cv gave no split with both training rows and test rows.")
    return folds


def scorer_of(estimator: Any, scoring: Any, training: Training) -> tuple[Scorer, str]:
    """The scorer, which sees each tree as a fitted estimator of this class, and its name."""
    from sklearn.metrics import get_scorer, get_scorer_names

    if isinstance(scoring, str) and scoring not in get_scorer_names():
        raise ParameterError(
            f"scoring={scoring!r} is not one of sklearn.metrics.get_scorer_names(), such as "
            "'accuracy', 'roc_auc', 'neg_log_loss' or 'r2'."
        )
    measure, weights = get_scorer(scoring), training.sample_weights
    parameters = signature(measure).parameters
    if not ("sample_weight" in parameters or "kwargs" in parameters):
        weights = None
    columns = [
        values if output.classes is None else output.classes[values]
        for output, values in zip(training.schema.outputs, training.problem.targets.T, strict=True)
    ]
    truth = np.column_stack(columns) if columns[1:] else columns[0]

    def score(tree: Tree, table: Table, rows: Array) -> float:
        fitted = estimator._from_model(Model(training.schema, Forest([tree]), estimator._criterion))
        weighted = {} if weights is None else {"sample_weight": weights[rows]}
        try:
            return float(measure(fitted, table, truth[rows], **weighted))
        except ValueError as error:
            if len(np.unique(training.problem.targets[rows, 0])) >= fitted.tree_.n_classes[0]:
                raise
            raise DataError(
                "This scoring needs every class in every fold, and a fold lacks one. Merge or drop "
                "the rarest classes, use fewer folds, or choose another scoring."
            ) from error

    named = getattr(scoring, "_score_func", scoring)
    return score, scoring if isinstance(scoring, str) else getattr(named, "__name__", "score")
