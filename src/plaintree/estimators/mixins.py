"""What classifiers and regressors add to `Estimator`."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import predictor_of
from plaintree.estimators.base import NOT_METADATA, Estimator
from plaintree.learn.decision import Decision, with_decision
from plaintree.model.tasks import Classification, Regression
from plaintree.table.sources import is_dask


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    """An estimator of classes."""

    _task = Classification
    __metadata_request__predict_proba = NOT_METADATA
    score = Estimator.score  # scikit-learn's takes neither a path nor a column's name

    criterion: str = "gini"
    class_weight: Any = None

    @property
    def classes_(self) -> Any:
        """The sorted labels; a list of such arrays for several outputs."""
        classes = [output.classes for output in self._model.schema.outputs]
        return classes if classes[1:] else classes[0]

    @property
    def n_classes_(self) -> Any:
        """The number of classes; an array of them for several outputs."""
        counts = self._model.schema.class_counts
        return np.array(counts) if counts[1:] else counts[0]

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Predict the probability of each class for each row.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict
        check_input : bool
            Ignored: input is always checked.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. With several outputs, a list of such arrays.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> row = {"Owns Phone": "Yes", "Downloaded TikTok": "No", "Age": 30}
        >>> model.predict_proba(row).tolist()
        [[0.0, 1.0]]
        """
        if is_dask(X):
            return self._by_partition("predict_proba", X)
        model = self._model
        shares = predictor_of(model).predict(self._rows(X), self.n_jobs)
        return model.output.by_target(shares) if model.schema.outputs[1:] else shares

    def predict_log_proba(self, X: Any) -> Any:
        """The natural logarithm of `predict_proba`.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> row = {"Owns Phone": "Yes", "Downloaded TikTok": "No", "Age": 30}
        >>> model.predict_log_proba(row).tolist()
        [[-inf, 0.0]]
        """
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, shares)) if isinstance(shares, list) else np.log(shares)

    def with_decision(
        self, *, costs: Any = None, cutoff: float | None = None, positive: Any = None
    ) -> Self:
        """Return a copy that turns the same probabilities into classes by another rule.

        Nothing is refitted. `predict`, `score`, every view and every export follow the new rule.
        Calling `fit` again discards it.

        Parameters
        ----------
        costs : dict, optional
            Predict the class with the lowest expected cost. `{"bad": 5}` makes missing a "bad"
            cost 5, and `{"bad": {"good": 5}}` prices one true and one predicted class. Any other
            error costs 1. `{}` goes back to predicting the most probable class.
        cutoff : float, optional
            With two classes, predict the class of interest where its probability is at least this.
        positive : label, optional
            The class of interest, whose rate the views report. By default, the rarer of two.

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="sex")
        >>> cautious = model.with_decision(positive="male", cutoff=0.0)
        >>> set(cautious.predict("examples/penguins.csv").tolist())
        {'male'}
        """
        return self._with_model(with_decision(self._model, Decision(positive, costs, cutoff)))

    def _metric(self, predictions: Array, targets: Array, weights: Floats | None) -> float:
        return float(np.average(~self._model.task.errors(predictions, targets), weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    """An estimator of numbers."""

    _task = Regression
    score = Estimator.score

    criterion: str = "squared_error"

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Predict a range for each row's true value, from the errors on held-out rows.

        The model must come from `plaintree.fit`, a class that ends in CV, or `oob_score=True`.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict
        coverage : float, default=0.9
            The share of new rows whose true value should lie in their range, from 0.5 to 0.99.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, outputs, 2) for several outputs
            Each row's low and high.

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="bill_length_mm")
        >>> low, high = model.predict_interval("examples/penguins.csv", coverage=0.8).T
        >>> bool((low < high).all())
        True
        """
        from plaintree.inspect.intervals import prediction_intervals

        predictions = predictor_of(self._model).decide(self._rows(X), self.n_jobs)
        bounds = prediction_intervals(self._model, predictions, coverage)
        return bounds if self.n_outputs_ > 1 else bounds[:, 0]

    def predict_survival(self, X: Any, times: Any) -> Floats:
        """Predict the chance that each row lasts past each time without the event.

        The model must come from `plaintree.fit` with `event`. A tree gives its leaf's Kaplan-Meier
        curve. A sum or a forest scales one baseline hazard by the row's risk.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict
        times : number or sequence of numbers
            In the units of the target.

        Returns
        -------
        ndarray of shape (rows, times)

        Examples
        --------
        >>> table = {"plan": list("aabb"), "days": [2, 4, 6, 8], "left": [1, 1, 1, 0]}
        >>> model = plaintree.fit(table, target="days", event="left")
        >>> model.predict_survival({"plan": "a"}, times=[1, 2, 4]).tolist()
        [[1.0, 0.5, 0.0]]
        """
        from plaintree.inspect.intervals import survival_chances

        return survival_chances(self._model, predictor_of(self._model), self._rows(X), times)

    def _metric(self, predictions: Array, targets: Array, weights: Floats | None) -> float:
        from sklearn.metrics import r2_score

        if self._model.task.is_rate:
            score = self._model.task.score(predictions, targets, "", weights)
            return score.value if score else np.nan
        return float(r2_score(targets, predictions, sample_weight=weights))
