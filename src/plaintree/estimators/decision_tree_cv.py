"""Trees that choose their own size and shrinkage by cross-validation."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from plaintree.estimators.base import Destination, Estimator
from plaintree.estimators.mixins import Classifier, Regressor
from plaintree.estimators.single_tree import SingleTree
from plaintree.model.model import Recipe, Size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class SelfSizing(Estimator):
    """An estimator that chooses the size of its model by cross-validation."""

    # Requested by default, as by scikit-learn's group splitters.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    cv: Any = None
    random_state: Any = 0

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        check_input: bool = True,
    ) -> Self:
        """Fit the model to a table, and choose its size by cross-validation.

        Parameters
        ----------
        X, y, sample_weight, check_input
            As in `DecisionTreeClassifier.fit`. The weights count in scoring too.
        groups : array-like of shape (rows,), optional
            Rows of one group, such as one patient's visits, are held out together.

        Returns
        -------
        self

        Examples
        --------
        >>> model = plaintree.DecisionTreeClassifierCV().fit("examples/penguins.csv", "species")
        >>> model.expected_score_.value > 0.9
        True
        """
        return self._fit(X, y, sample_weight, groups)


class SizedTree(SelfSizing, SingleTree):
    """A tree that is grown too large, and pruned to the size that does best on held-out rows."""

    _recipe = Recipe.SIZED_TREE

    scoring: Any = None
    rule: str = "min"
    search: str = "greedy"
    max_leaf_nodes: int | None = None

    def plot_size_curve(self, path: Destination = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw the cross-validated score against the number of leaves.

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
        >>> model = plaintree.fit("examples/penguins.csv", target="species")
        >>> figure = model.plot_size_curve("sizes.svg")
        """
        from plaintree.views.picture.charts import size_curve

        return size_curve(self._model.findings, self._model.tree.n_leaves, path, ax)

    @property
    def size_curve_(self) -> np.recarray[Any, Any]:
        """A row for each size tried: its `leaves`, `score` and `standard_error`."""
        fields = list(zip(Size._fields[:3], (np.intp, np.float64, np.float64), strict=True))
        sizes = [size[:3] for size in self._model.findings.size_curve]
        return np.array(sizes, fields).view(np.recarray)

    @property
    def shrinkage_(self) -> float:
        """The strength of hierarchical shrinkage, in pseudo-rows; 0 is none."""
        return self._model.findings.shrinkage


class DecisionTreeClassifierCV(Classifier, SizedTree):
    """A classification tree whose size is chosen, and score estimated, by cross-validation.

    Each leaf's probabilities are shrunk toward its ancestors' (hierarchical shrinkage). The gain of
    a split on a category with many levels is corrected for chance.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
        How a split is scored.
    cv : int, scikit-learn splitter or list of (train, test) indices, optional
        A number gives shuffled, stratified folds, which keep together the `groups` of `fit` or
        else the copies of a row. The default is 10 below 5,000 rows, and 5 from there or with the
        thorough search.
    scoring : str or callable, optional
        A scikit-learn scorer, whose best size is taken. The default is the Brier score plus the
        error rate, with a small penalty for more leaves.
    objective : {"classes", "probabilities"}
        "probabilities" sizes the tree by log loss, which suits rare events and decisions by cost.
    rule : {"min", "1se"}
        The best size, or the smallest within one standard error of it.
    search : {"greedy", "thorough"}
        "thorough" takes many times as long to find a better tree of the same size.
    max_depth, max_leaf_nodes : int, optional
        Upper limits on the size.
    min_samples_leaf : int or float
        The fewest rows in a leaf, or their share of all rows.
    class_weight : dict or "balanced", optional
        Weighs the classes in growing and sizing. The reported accuracy stays unweighted.
    monotonic_cst : array-like or dict by name, optional
        As in `DecisionTreeClassifier`. Pruning and shrinkage keep the constraint.
    categorical_features : "from_dtype", None, or a list of names, indices or booleans
        The columns to split by level.
    random_state : int, RandomState or None
        The seed of the folds and the thorough search. With the default, every run is the same.
    n_jobs : int, optional
        The number of threads, which never changes the result. None uses every core.

    Attributes
    ----------
    size_curve_ : record array
        `leaves`, cross-validated `score` and its `standard_error`.
    expected_score_ : Score
        The expected score, corrected for selection bias: `value`, `low`, `high` and `baseline`.
    shrinkage_ : float
        The strength of hierarchical shrinkage, in pseudo-rows; 0 is none.

    Examples
    --------
    >>> model = plaintree.DecisionTreeClassifierCV().fit("examples/penguins.csv", "species")
    >>> model.prune(leaves=3).get_n_leaves()
    3
    """

    objective: str = "classes"


class DecisionTreeRegressorCV(Regressor, SizedTree):
    """A regression tree whose size is chosen, and score estimated, by cross-validation.

    Each leaf's value is shrunk toward its ancestors' (hierarchical shrinkage). The gain of a split
    on a category with many levels is corrected for chance.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}
        How a split is scored.
    scoring : str or callable, optional
        A scikit-learn scorer, whose best size is taken. The default is the squared error, with a
        small penalty for more leaves, or the absolute error under "absolute_error".
    cv, rule, search, max_depth, max_leaf_nodes, min_samples_leaf, monotonic_cst, \
categorical_features, random_state, n_jobs
        As in `DecisionTreeClassifierCV`.

    Attributes
    ----------
    size_curve_, expected_score_, shrinkage_
        As in `DecisionTreeClassifierCV`.

    Examples
    --------
    >>> model = plaintree.DecisionTreeRegressorCV().fit("examples/penguins.csv", "year")
    >>> model.expected_score_.metric
    'R²'
    """
