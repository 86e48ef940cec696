"""Trees that choose their own size and shrinkage by cross-validation."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from plaintree.errors import PlaintreeError
from plaintree.estimators.base_classes import Classifier, Regressor
from plaintree.estimators.decision_tree import SingleTree
from plaintree.estimators.parameters import (
    NONE,
    Takes,
    draw_seeds,
    is_whole,
    one_of,
    whole,
)
from plaintree.model.findings import Findings, Score, Size
from plaintree.model.forest import Forest
from plaintree.model.intervals import Z_95
from plaintree.model.model import Model
from plaintree.table.sources import is_dask

if TYPE_CHECKING:
    from plaintree.learn.ladder import Ladder
    from plaintree.learn.training import Training
    from plaintree.learn.validation import Validation

_THOROUGH_FOLDS = 5
_ALWAYS_READABLE = 16  # leaves; past that, a thorough tree is no larger than the greedy one

_SIZING_RULES = {
    "cv": NONE
    | whole(2)
    | Takes(
        lambda v: not isinstance(v, str) and (hasattr(v, "split") or isinstance(v, Iterable)),
        "a scikit-learn splitter, or a list of (train, test) indices",
    ),
    "scoring": NONE
    | Takes(lambda v: isinstance(v, str) or callable(v), "a scikit-learn scorer or its name"),
    "rule": one_of("min", "1se"),
    "search": one_of("greedy", "thorough"),
}


class SizedTree(SingleTree):
    """A tree that is grown too large, and cut back to the size that does best on held-out rows."""

    cv: Any
    scoring: Any
    rule: str
    search: str
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from a table as it is, and choose the size.

        Parameters
        ----------
        X : path, data frame, array, sparse matrix or list of rows
            Numbers, text, categories, booleans, dates and durations, with or without gaps.
            A Dask DataFrame or array stays on the workers of the active client.
        y : array-like of shape (rows,) or (rows, outputs), or str
            The target, or the name of the column of `X` that holds it.
        sample_weight : array-like of shape (rows,), optional
            Weighs the rows in growing and in scoring. A row of weight 0 counts as absent.
        groups : array-like of shape (rows,), optional
            Rows of one group, such as one patient's visits, are held out together.

        Returns
        -------
        self
        """
        class_weight = self._fixed_class_weight
        if isinstance(class_weight, dict) and 0 in class_weight.values():
            raise PlaintreeError(
                "class_weight cannot be 0 in a tree that scores itself, since the score would "
                "leave that class out. Drop its rows, or give it a small weight."
            )
        if is_dask(X):
            from plaintree.estimators.on_cluster.fitting import learn

            self.model_ = learn(self, X, y, sample_weight, groups)
        else:
            self.model_ = self._learn(self._prepare(X, y, sample_weight), groups)
        return self

    def _learn(self, training: "Training", groups: Any = None) -> Model:
        from plaintree.estimators.cv_and_scoring import folds_for_scorer, validate

        seed, limits = int(draw_seeds(self.random_state, 1)[0]), training.limits
        cv = _THOROUGH_FOLDS if self.cv is None and self.search == "thorough" else self.cv
        if self.cv is None and self.scoring is not None:
            cv = folds_for_scorer(training, cv)
        validation = validate(training, cv, groups, seed)
        greedy = self._choose(training, validation, validation.grow_ladders(limits))
        if self.search == "greedy" or not (to_beat := greedy.findings.score):
            return greedy
        from plaintree.learn.thorough import remeasured, search_ladders

        problem, samples = training.problem, validation.samples
        ladders = search_ladders(problem, samples, limits, seed, training.threads)
        most_leaves = limits.max_leaf_nodes or max(greedy.tree.n_leaves, _ALWAYS_READABLE)
        capped = training._replace(limits=limits._replace(max_leaf_nodes=most_leaves))
        found = self._choose(capped, validation, ladders)
        # A forest is a poor guide where one tree can be exact. Half the reach is a standard error.
        if not (score := found.findings.score) or to_beat.value >= (score.value + score.high) / 2:
            return greedy
        return replace(found, forest=Forest([remeasured(found.tree, problem, samples[-1])]))

    def _choose(
        self, training: "Training", validation: "Validation", ladders: "list[Ladder]"
    ) -> Model:
        from plaintree.estimators.cv_and_scoring import scorer_of

        scoring = self._scoring(training)
        scorer = None if scoring is None else scorer_of(self, scoring, training)
        chosen, findings = ladders[-1], Findings()
        if validation.folds:
            most_leaves = training.limits.max_leaf_nodes or validation.n_rows
            if scorer:
                chosen, findings = validation.size_by_scorer(
                    ladders, most_leaves, self.rule, *scorer
                )
            else:
                chosen, findings = validation.size(ladders, most_leaves, self.rule)
        findings = findings._replace(split_order=tuple(chosen.order.tolist()))
        return Model(training.schema, Forest([chosen.tree]), self._criterion, False, findings)

    def _scoring(self, training: "Training") -> Any:
        """None where the one-pass loss and its accuracy or R² suit the tree."""
        if self.scoring is not None:
            return self.scoring
        if self.criterion == "absolute_error":
            return "neg_mean_absolute_error"
        # With several outputs, a row is right only if all are, which no sum by class can tell.
        return accuracy if len(training.schema.class_counts) > 1 else None

    @property
    def size_curve_(self) -> np.recarray[Any, Any]:
        """A row for each size tried: its `leaves`, `score` and `standard_error`."""
        fields = list(zip(Size._fields, (np.intp, np.float64, np.float64), strict=True))
        return np.array(list(self._model.findings.size_curve), fields).view(np.recarray)

    @property
    def expected_score_(self) -> Score | None:
        """The score to expect on new rows, with its 95% interval; None after a single row."""
        return self._model.findings.score

    @property
    def shrinkage_(self) -> float:
        """As how many rows a parent's answer counts in each of its children's."""
        return self._model.findings.shrinkage

    def prune(self, leaves: int) -> Self:
        """A copy cut back to this many leaves, without refitting. The estimator stays as it is.

        A tree that has no more leaves than that comes back at its own size.
        """
        from plaintree.learn.ladder import Ladder

        if not (is_whole(leaves) and leaves >= 1):
            raise PlaintreeError(f"`leaves` takes a whole number from 1, not {leaves!r}.")
        model, smaller = self._model, copy(self)
        tree, findings = model.tree, model.findings
        if leaves >= tree.n_leaves:
            return smaller
        chosen = Ladder.recalled(tree, findings.split_order).cut(leaves)
        if (score := findings.score) and findings.size_curve:
            sizes, *curves = zip(*findings.size_curve, strict=True)
            value, error = (float(np.interp(leaves, sizes, curve)) for curve in curves)
            if score.metric == "accuracy":  # stratified folds hide the luck of the class shares
                error = max(error, (max(value * (1 - value), 0) / tree.n_node_samples[0]) ** 0.5)
            score, reach = score.moved_to(value), float(Z_95 * error)
            highest = min(value + reach, 1) if value <= 1 else value + reach
            score = score._replace(low=min(score.low, value - reach), high=max(score.high, highest))
        findings = findings._replace(score=score, split_order=tuple(chosen.order.tolist()))
        smaller.model_ = replace(model, forest=Forest([chosen.tree]), findings=findings)
        return smaller


def accuracy(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """The share of rows whose every output is right."""
    return float(np.average((estimator.predict(X) == y).all(axis=1), weights=sample_weight))


class DecisionTreeClassifierCV(Classifier, SizedTree):
    """A classification tree that chooses its own size, and knows how well it will do.

    Each leaf's probabilities are shrunk toward its ancestors', and a column of many levels must
    gain more than chance would give it.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
        How a split is scored.
    cv : int, scikit-learn splitter or list of (train, test) indices, optional
        A number gives shuffled, stratified folds, or keeps the `groups` of `fit` together. The
        default is 10 folds below 5,000 rows, and 5 from there or with the thorough search.
    scoring : str or callable, optional
        A scikit-learn scorer, whose best size is taken. The default is the Brier score plus the
        error rate, and twice the
        leaves must lower it by about 1%.
    rule : {"min", "1se"}
        The best size, or the smallest within one standard error of it.
    search : {"greedy", "thorough"}
        "thorough" takes many times as long to find a better tree of the same size.
    max_depth, max_leaf_nodes : int, optional
        Caps on the size.
    min_samples_leaf : int or float
        The fewest rows in a leaf, or their share of all rows.
    class_weight : dict or "balanced", optional
        Weighs the classes in growing and sizing. The reported accuracy stays unweighted.
    categorical_features : "from_dtype", None, or a list of names, indices or booleans
        The columns to split by level.
    random_state : int, RandomState or None
        Draws the folds and steers the thorough search. With the default, every run is the same.
    n_jobs : int, optional
        Threads; every core by default. They never change the result.

    Attributes
    ----------
    size_curve_ : record array
        `leaves`, cross-validated `score` and its `standard_error`.
    expected_score_ : Score
        The score on new rows, allowing for the tuning: `value`, `low`, `high` and `baseline`.
    shrinkage_ : float
        As how many rows a parent's answer counts in each of its children's.

    Examples
    --------
    >>> model = DecisionTreeClassifierCV().fit("examples/penguins.csv", "species")
    >>> model.prune(leaves=3).get_n_leaves()
    3
    """

    _rules: ClassVar[Mapping[str, Takes]] = {**Classifier._rules, **_SIZING_RULES}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        search: str = "greedy",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        class_weight: Any = None,
        categorical_features: Any = "from_dtype",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class DecisionTreeRegressorCV(Regressor, SizedTree):
    """A regression tree that chooses its own size, and knows how well it will do.

    Each leaf's value is shrunk toward its ancestors', and a column of many levels must gain more
    than chance would give it.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}
        How a split is scored.
    cv : int, scikit-learn splitter or list of (train, test) indices, optional
        A number gives shuffled, stratified folds, or keeps the `groups` of `fit` together. The
        default is 10 folds below 5,000 rows, and 5 from there or with the thorough search.
    scoring : str or callable, optional
        A scikit-learn scorer, whose best size is taken. The default is the squared error (the mean
        absolute error under that criterion), and twice the
        leaves must lower it by about 1%.
    rule : {"min", "1se"}
        The best size, or the smallest within one standard error of it.
    search : {"greedy", "thorough"}
        "thorough" takes many times as long to find a better tree of the same size.
    max_depth, max_leaf_nodes : int, optional
        Caps on the size.
    min_samples_leaf : int or float
        The fewest rows in a leaf, or their share of all rows.
    categorical_features : "from_dtype", None, or a list of names, indices or booleans
        The columns to split by level.
    random_state : int, RandomState or None
        Draws the folds and steers the thorough search. With the default, every run is the same.
    n_jobs : int, optional
        Threads; every core by default. They never change the result.

    Attributes
    ----------
    size_curve_ : record array
        `leaves`, cross-validated `score` and its `standard_error`.
    expected_score_ : Score
        The score on new rows, allowing for the tuning: `value`, `low`, `high` and `baseline`.
    shrinkage_ : float
        As how many rows a parent's answer counts in each of its children's.
    """

    _rules: ClassVar[Mapping[str, Takes]] = {**Regressor._rules, **_SIZING_RULES}

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        cv: Any = None,
        scoring: Any = None,
        rule: str = "min",
        search: str = "greedy",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: float = 1,
        categorical_features: Any = "from_dtype",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())
