"""What every estimator has. Each method forwards to a function of the fitted `Model`."""

import os
from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metadata_routing import UNUSED

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import predictor_of
from plaintree.errors import DataError, NoSizeCurveError, NotATreeError, PlaintreeError
from plaintree.estimators.parameters import HasParameters
from plaintree.export.model_file import saving
from plaintree.learn.labelled import read_answered, read_features, read_labelled, with_all_columns
from plaintree.model.intervals import coverage_of
from plaintree.model.model import Model, Recipe
from plaintree.model.scores import Score
from plaintree.model.tasks import Task
from plaintree.table.sources import is_dask, open_source
from plaintree.table.table import Table
from plaintree.views.display import Code, Text

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from onnx import ModelProto

    from plaintree.export.verify import Verification
    from plaintree.learn.backend import Plan
    from plaintree.views.evaluation import Drift, Evaluation
    from plaintree.views.report.page import Report

Destination: TypeAlias = str | os.PathLike[str] | None
SomeEstimator = TypeVar("SomeEstimator", bound="Estimator")

NOT_METADATA = {"check_input": UNUSED}  # nothing for scikit-learn to route
_OF_ONE_TREE = {"to_text", "rules", "show_work", "what_if", "plot", "to_dot"}


def wrap(kind: type[SomeEstimator], model: Model, /, **parameters: Any) -> SomeEstimator:
    """A fitted estimator around a model."""
    estimator = kind(**{"criterion": model.criterion, **parameters})
    estimator.model_ = model
    return estimator


def plan_of(estimator: "Estimator", task: type[Task] | None = None) -> "Plan":
    """What the estimator would fit. Raises a `ParameterError` if a parameter is not valid."""
    from plaintree.learn.backend import Plan
    from plaintree.learn.parameters import read_parameters

    kind, recipe, task = type(estimator), estimator._recipe, task or estimator._task
    parameters = read_parameters(vars(estimator), recipe, task, kind.__name__)
    previous = vars(estimator).get("model_") if parameters.warm_start else None
    return Plan(recipe, task, parameters, partial(wrap, kind), previous)


class Estimator(HasParameters):
    """A subclass names its recipe and its task, and declares its own parameters."""

    _recipe: ClassVar[Recipe]
    _task: ClassVar[type[Task]]
    __metadata_request__fit = __metadata_request__predict = NOT_METADATA

    max_depth: int | None = None
    min_samples_leaf: float = 1
    monotonic_cst: Any = None
    categorical_features: Any = "from_dtype"
    random_state: Any = None
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit the model to a table. Columns need no encoding or imputation.

        Parameters
        ----------
        X : path, data frame, array, sparse matrix or list of rows
            Numbers, text, categories, booleans, dates and durations. Values may be missing.
            A Dask DataFrame or array stays on the workers of the active client.
        y : array-like of shape (rows,) or (rows, outputs), or str
            The target, or the name of the column of `X` that holds it.
        sample_weight : array-like of shape (rows,), optional
            A row of weight 0 is ignored.
        check_input : bool
            Ignored: input is always checked.

        Returns
        -------
        self

        Examples
        --------
        >>> model = plaintree.DecisionTreeClassifier().fit("examples/emoji.csv", "Emoji User")
        >>> model.classes_.tolist()
        ['No', 'Yes']
        """
        return self._fit(X, y, sample_weight)

    def _fit(self, *data: Any) -> Self:
        from plaintree.learn.local import LocalBackend  # a loaded model does not need the grower
        from plaintree.learn.recipes import fit_model

        plan = plan_of(self)
        if is_dask(data[0]):
            from plaintree.cluster.backend import DaskBackend, refuse_unsupported
            from plaintree.cluster.workers import active_workers

            refuse_unsupported(plan, *data[3:])
            with active_workers() as workers:
                self.model_ = fit_model(DaskBackend(plan, workers, *data[:3]))
        else:
            self.model_ = fit_model(LocalBackend(plan, *data))
        return self

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Predict the class or number of each row.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict
            Columns with names are matched by name, and others by position.
        check_input : bool
            Ignored: input is always checked.

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> row = {"Owns Phone": "Yes", "Downloaded TikTok": "No", "Age": 30}
        >>> model.predict(row).tolist()
        ['Yes']
        """
        if is_dask(X):
            return self._by_partition("predict", X)
        model = self._model
        predictions = predictor_of(model).decide(self._rows(X), self.n_jobs)
        return model.task.decode(predictions, model.schema.outputs)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy for classes, R² for numbers, D² for a rate, or concordance for survival.

        With several outputs, a row is right only if all its classes are, and R² is their mean.

        Parameters
        ----------
        X : path, data frame or array
        y : array-like or str, optional
            The true targets, or their column's name. By default, `X` holds the model's target.
        sample_weight : array-like of shape (rows,), optional

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.score("examples/emoji.csv")
        1.0
        """
        model = self._model
        if is_dask(X):
            from plaintree.cluster.predicting import score

            return score(model, X, y, sample_weight)
        table, targets, weights = read_labelled(
            model, X, y, sample_weight, self.n_jobs, strict=False, finds_weights=False
        )
        if not table.n_rows:
            raise DataError("There are no rows to score.")
        return float(self._metric(predictor_of(model).decide(table, self.n_jobs), targets, weights))

    def evaluate(self, data: Any, y: Any = None) -> "Evaluation":
        """Score the model on rows with known targets, beside a constant prediction.

        Parameters
        ----------
        data : path, data frame or array
            Without `y`, it holds the target. Rows without a target are left out.
        y : array-like or str, optional

        Returns
        -------
        Evaluation
            Print it, or read `accuracy`, `auc`, `log_loss`, `cost` and `confusion_matrix`; or, for
            numbers, `r2`, `typical_error` and `rmse`. `gains` and `calibration` are frames, which
            `plot_gains(path)` and `plot_calibration(path)` draw.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.evaluate("examples/emoji.csv").confusion_matrix.tolist()
        [[3, 0], [0, 6]]
        """
        from plaintree.views.evaluation import Evaluation

        return Evaluation(self._model, *read_answered(self._model, data, y)[:2])

    def segments(self, data: Any = None, y: Any = None) -> "pl.DataFrame":
        """List the leaves by their rate of the class of interest, or their mean, highest first.

        A forest has no one leaf for a row, so its segments are up to ten bands of its predictions.

        Parameters
        ----------
        data : path, data frame or array, optional
            Rows with known targets. By default, the figures are those of the training rows. A
            forest needs it.
        y : array-like or str, optional
            The target, if `data` does not hold it.

        Returns
        -------
        polars DataFrame
            `node`, `rule`, `rows`, `rate` (or `mean`), `lift` over all rows, and the running shares
            of the rows (`cumulative_rows`) and of the events or total (`cumulative_share`). With
            `data`, also `training_rate` (or `training_mean`), or a forest's `predicted`. A rate
            adds `events` and `exposure`, and survival has `events` and `risk`.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.segments().select("rows", "rate", "lift").row(0)
        (3, 1.0, 3.0)
        """
        from plaintree.views.evaluation import segments

        rows = None if data is None else read_answered(self._model, data, y)
        return segments(self._model, rows)

    def check(self, data: Any, y: Any = None) -> "Drift":
        """Check new rows for drift: whether they clearly differ from the training rows.

        It compares the spread over the leaves, looks for new missing values, unseen categories and
        values out of range in the columns that the model uses, and checks the score.

        Parameters
        ----------
        data : path, data frame or array
            The score is checked only if it holds the target, or `y` is given.
        y : array-like or str, optional

        Returns
        -------
        Drift
            Print it, or read `ok`, the `columns` that drifted, and the stability index `psi`.

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="species")
        >>> model.check("examples/penguins.csv").ok
        True
        """
        from plaintree.views.evaluation import Drift

        return Drift(self._model, data, y)

    def summary(self) -> Text:
        """Describe the model in one screen of text.

        The summary has the expected score on new rows beside that of a constant prediction, the
        tree or its best small subtree, the most important columns, and any warnings and notes about
        the table. It is at most 45 lines of 100 columns, except that a sum of trees is shown whole.

        Returns
        -------
        str

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> "3 leaves" in model.summary()
        True
        """
        from plaintree.views.summary import summary

        return summary(self._model)

    def shap_values(self, X: Any) -> Floats:
        """Compute how much each column moves each prediction from `shap_expected_value()`.

        These are exact TreeSHAP values, one for each original column. A column
        that is left out is averaged over the training rows, as in `shap.TreeExplainer`.
        For a sum of trees that predicts classes, they are in log-odds and not in probabilities.

        Parameters
        ----------
        X : path, data frame, array, or a single row

        Returns
        -------
        ndarray
            (rows, columns, classes), adding up to `predict_proba`; (rows, columns) for a numeric
            target, or (rows, columns, targets) for several. The classes of several targets follow
            one another.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.shap_values("examples/emoji.csv").shape
        (9, 3, 2)
        """
        from plaintree.inspect.shap import shap_values

        return shap_values(self._model, self._table(X), self.n_jobs)

    def shap_expected_value(self) -> Floats | float:
        """The mean prediction over the training rows, which is the base of the SHAP values.

        Returns
        -------
        float or ndarray
            A number, or one for each class or target.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.shap_expected_value().round(2).tolist()
        [0.33, 0.67]
        """
        from plaintree.inspect.shap import expected_value

        return expected_value(self._model)

    def plot_importances(self, path: Destination = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw `feature_importances_` as a bar chart, largest first.

        Parameters
        ----------
        path : str or path, optional
            A file to write, ending in .svg, .png or .pdf.
        ax : matplotlib Axes, optional
            Draw on these axes instead of a new figure.

        Returns
        -------
        matplotlib Figure

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> figure = model.plot_importances("importances.svg")
        """
        from plaintree.views.picture.charts import importances

        return importances(self._model, path, ax)

    def plot_effect(
        self,
        column: str | int,
        path: Destination = None,
        *,
        data: Any = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw how the average prediction changes with one column (partial dependence).

        Parameters
        ----------
        column : str or int
            By name, or by position from 0.
        path : str or path, optional
            A file to write, ending in .svg, .png or .pdf.
        data : path, data frame or array, optional
            Rows to average over, of which up to 2,000 are sampled. By default, the average is
            weighted by the training rows in each branch.
        ax : matplotlib Axes, optional
            Draw on these axes instead of a new figure.

        Returns
        -------
        matplotlib Figure

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> figure = model.plot_effect("Age", "age.svg")
        """
        from plaintree.views.picture.charts import effect

        if not isinstance(path, str | os.PathLike | None):
            raise PlaintreeError("The second argument is the picture's path. Pass rows as data=.")
        table = None if data is None else self._table(data)
        return effect(self._model, column, table, path, ax)

    def report(
        self,
        data: Any,
        y: Any = None,
        path: Destination = None,
        *,
        sample_weight: Any = None,
        title: str | None = None,
        output: str | int = 0,
    ) -> "Report":
        """Build a self-contained web page about the model. It holds no row of the data.

        A tree's page has the summary, an interactive tree, the next best splits at each node, a
        form to try a new row, the rules, the errors on `data`, the size curve, the stability of the
        top splits, and a forest's score. A forest's page has its summary, importances and errors.

        Parameters
        ----------
        data : path, data frame or array
            Training rows or new ones; the page says which. Without `y`, it holds the target.
            Rows without a target are left out.
        y : array-like or str, optional
        path : str or path, optional
            The .html file to write.
        sample_weight : array-like, optional
            As given to `fit`, for the next best splits and their stability.
        title : str, optional
            Replaces the default title, which names the target.
        output : str or int
            Which of several targets the tree and the form show, by name or position.

        Returns
        -------
        Report
            A notebook displays it. Its `html` is the page, and `save(path)` writes it.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> report = model.report("examples/emoji.csv", path="report.html")
        """
        from plaintree.views.report.page import check_name, write_report

        if path is not None:
            check_name(path)
        elif isinstance(y, str | os.PathLike) and os.fspath(y).endswith(".html"):
            raise PlaintreeError(f"The second argument is the target. Write path={os.fspath(y)!r}.")
        model, data = with_all_columns(self._model, data, y)
        rows = read_labelled(
            model, data, y, sample_weight, n_jobs=self.n_jobs, strict=False, skip_missing=True
        )
        report = write_report(model, rows, title, output, self.n_jobs)
        if path is not None:
            report.save(path)
        return report

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the model as JSON, for `plaintree.load`. The file is replaced atomically.

        Parameters
        ----------
        path : str or path
            If it ends in `.gz`, the file is compressed.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.save("model.json")
        """
        saving.save(path, self._model, vars(self))

    def to_sql(
        self,
        dialect: str = "duckdb",
        table: str | Sequence[str] = "data",
        *,
        keep: Sequence[str] | None = None,
        probabilities: bool = True,
        leaf: bool = False,
        interval: bool | float = False,
    ) -> str:
        """Export the model as a SELECT statement that scores each row of a table.

        Parameters
        ----------
        dialect : str, default="duckdb"
            Or "sqlite", "postgres", "mysql", "sqlserver", "bigquery", "snowflake" or "spark".
        table : str or sequence of str, default="data"
            A table or view, such as `"customers"` or `"sales.customers"`. If a name holds a dot
            itself, give the parts as a list.
        keep : sequence of str, optional
            The table's columns to include after the results. By default, all.
        probabilities : bool, default=True
            Whether a classification tree also gives `probability_<class>` columns. A forest
            or a sum always does, since it takes its prediction from them.
        leaf : bool, default=False
            Whether a single tree also gives `leaf`: the node number of each row's leaf.
        interval : bool or float, default=False
            Whether to end with `prediction_low` and `prediction_high`, as `predict_interval` gives
            them. A number is the coverage, and True means 0.9.

        Returns
        -------
        str
            The query, whose first column is `prediction`. Its header lists the columns it reads.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> query = model.to_sql("postgres", table="people")
        >>> 'FROM "people"' in query
        True
        """
        from plaintree.export.sql.query import to_sql

        coverage = coverage_of(interval)
        return Code(to_sql(self._model, dialect, table, keep, probabilities, leaf, coverage))

    def to_onnx(self) -> "ModelProto":
        """Export the model to ONNX, with an input for each column. It needs the `onnx` extra.

        Returns
        -------
        onnx.ModelProto
            Its outputs are `prediction` and, for classes, `probabilities`. Each input's
            `doc_string` gives its format, and `onnx_inputs` converts a table to those formats.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> [output.name for output in model.to_onnx().graph.output]
        ['prediction', 'probabilities']
        """
        from plaintree.export.onnx import to_onnx

        return to_onnx(self._model)

    def onnx_inputs(self, X: Any) -> dict[str, Array]:
        """Convert rows to the inputs of the model that `to_onnx` returns.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict

        Returns
        -------
        dict
            An array for each input, by name.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> len(model.onnx_inputs("examples/emoji.csv")["Age"])
        9
        """
        from plaintree.export.onnx import onnx_inputs

        return onnx_inputs(X, self._model.schema)

    def to_python(self) -> str:
        """Export the model as the source of a Python module that needs only the standard library.

        Returns
        -------
        str
            The module has `predict(row)` and, for classes, `predict_proba(row)`. A row is a dict
            of values by column name, or a list of values.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> module = {}
        >>> exec(model.to_python(), module)
        >>> module["predict"]({"Owns Phone": "Yes", "Downloaded TikTok": "No", "Age": 30})
        'Yes'
        """
        from plaintree.export.python import to_python

        return Code(to_python(self._model))

    def verify(
        self,
        X: Any,
        to: str = "sql",
        dialect: str | None = None,
        table: str | Sequence[str] = "data",
    ) -> "Verification":
        """Run an export on your own rows, and compare it with the model.

        Parameters
        ----------
        X : path, data frame, array, or DB-API connection
            The export gets a file's cells as they are written. A connection runs the query on
            `table` in its own database, as one SELECT.
        to : {"sql", "onnx", "python"}, default="sql"
        dialect : str, optional
            By default, the connection's, or else "duckdb". Only "duckdb" and "sqlite" run without
            a connection.
        table : str or sequence of str, default="data"
            The connection's table or view, as in `to_sql`.

        Returns
        -------
        Verification
            With `ok`, `n_rows` and `mismatches`. Print it for a report.

        Examples
        --------
        >>> model = plaintree.fit("examples/emoji.csv", target="Emoji User")
        >>> model.verify("examples/emoji.csv", to="python").ok
        True
        """
        from plaintree.export.verify import verify

        return verify(self._model, X, to, dialect, table)

    @property
    def expected_score_(self) -> Score | None:
        """The score to expect on new rows, with its 95% interval; None if no rows were held out."""
        return self._model.findings.score

    @property
    def notes_(self) -> tuple[str, ...]:
        """All notes and warnings from fitting. `summary()` prints as many as fit on a screen."""
        return self._model.findings.notes

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the model reads."""
        return len(self._model.schema.columns)

    @property
    def feature_names_in_(self) -> Array:
        """The columns' names, if the training table had any."""
        if not self._model.schema.named:
            raise AttributeError("feature_names_in_: the training columns had no names")
        return np.array([column.name for column in self._model.schema.columns], object)

    @property
    def n_outputs_(self) -> int:
        """The number of predicted columns."""
        return len(self._model.schema.outputs)

    @property
    def is_categorical_(self) -> Array | None:
        """Which columns are split by level. If none is, a scikit-learn class gives None."""
        mask = np.array([column.is_categorical for column in self._model.schema.columns])
        return mask if mask.any() or self._model.schema.inferred else None

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that the splits remove."""
        return self._model.feature_importances()

    @property
    def _model(self) -> Model:
        if (model := vars(self).get("model_")) is None:
            name = type(self).__name__
            raise NotFittedError(f"This {name} instance is not fitted yet. Call `fit` first.")
        return model  # type: ignore[no-any-return]

    def _with_model(self, model: Model) -> Self:
        other = copy(self)
        other.model_ = model
        return other

    def _table(self, X: Any) -> Table:
        return read_features(self._model, X, self.n_jobs)

    def _rows(self, X: Any) -> Table:
        if isinstance(X, np.ndarray) and X.ndim == 1:
            X = open_source(X)  # refused as in scikit-learn, since it may be a row or a column
        return self._table(X)

    def _by_partition(self, method: str, X: Any) -> Array:
        """For a Dask collection, a lazy Dask array stands in for the NumPy one."""
        from plaintree.cluster.predicting import map_partitions

        serial = copy(self)
        serial.n_jobs = 1  # Dask runs a partition on each thread
        return map_partitions(self._model, getattr(serial, method), X)  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        """Plain data, for skops and so MLflow: the model is the bytes of its file."""
        state = dict(super().__getstate__())
        return state | {"model_": saving.dumps(self._model, state)} if "model_" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if isinstance(content := state.get("model_"), bytes):
            state = state | {"model_": saving.loads(content)}
        super().__setstate__(state)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Pickles and copies keep the model's objects, which is faster."""
        is_overridden = type(self).__getstate__ is not Estimator.__getstate__
        return object.__new__, (type(self),), (self if is_overridden else super()).__getstate__()

    def __getattr__(self, name: str) -> Any:
        """For what only another kind of model has, the `AttributeError` says what to use."""
        if name in _OF_ONE_TREE or (name == "plot_size_curve" and self._recipe is not Recipe.TREE):
            raise NotATreeError(self._recipe)
        if name == "plot_size_curve":
            raise NoSizeCurveError
        return object.__getattribute__(self, name)  # raises the usual error, or a property's own

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
