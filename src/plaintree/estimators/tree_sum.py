"""Sums of a few small trees, which choose their own size and penalty by cross-validation."""

from dataclasses import field
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import column_or_1d

from plaintree.estimators.base import Destination
from plaintree.estimators.decision_tree_cv import SelfSizing
from plaintree.estimators.mixins import Classifier, Regressor
from plaintree.estimators.random_forest import RandomForest
from plaintree.estimators.single_tree import SingleTree
from plaintree.inspect.case import Case
from plaintree.model.model import Recipe

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from plaintree.views.scorecard import Addition


class TreeSum(SelfSizing):
    """A base value plus one leaf value from each of a few small trees."""

    _recipe = Recipe.SUM
    what_if, apply = SingleTree.what_if, RandomForest.apply

    max_splits: int = field(default=32, kw_only=False)
    min_samples_leaf: float = 5

    def to_text(self, *, max_levels: int | None = 8) -> str:
        """Write the scorecard: the base value, and each tree with what its leaves add.

        Parameters
        ----------
        max_levels : int or None
            List at most this many levels of a category, and count the others.

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="sex", kind="sum", max_splits=4)
        >>> "Base value" in model.to_text()
        True
        """
        from plaintree.views.scorecard import scorecard_text

        return scorecard_text(self._model, max_levels)

    def explain(self, row: Any) -> "Addition":
        """Explain one row's prediction as a sum: the base value, and a leaf of each tree.

        Parameters
        ----------
        row : dict, list, pandas Series, or a table of one row

        Returns
        -------
        Addition
            Print it, or read its `prediction`, `base`, `contributions`, `total` and `value`.

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="sex", kind="sum", max_splits=4)
        >>> model.explain(plaintree.read_table("examples/penguins.csv")[1]).prediction
        'female'
        """
        from plaintree.views.scorecard import Addition

        return Addition(self._model, Case.of(self._model, row))

    def plot(
        self, path: Destination = None, *, title: str | None = None, ax: "Axes | None" = None
    ) -> "Figure":
        """Draw all the trees on one page, with a bar for what each leaf adds.

        Parameters
        ----------
        path : str or path, optional
            A file to write, ending in .svg, .png or .pdf.
        title : str, optional
            Replaces the default title, which names the target.
        ax : matplotlib Axes, optional
            Draw on these axes, scaled to fit, instead of a new figure.

        Returns
        -------
        matplotlib Figure

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="sex", kind="sum", max_splits=4)
        >>> figure = model.plot("scorecard.svg")
        """
        from plaintree.views.picture.figure import finish
        from plaintree.views.picture.scorecard import plot_scorecard

        return finish(plot_scorecard(self._model, title, ax), path)

    @property
    def n_splits_(self) -> int:
        """The number of splits in all the trees."""
        return self._model.n_splits

    @property
    def penalty_(self) -> float:
        """The ridge penalty on the difference between the two sides of each split."""
        return self._model.findings.shrinkage

    def _fit(self, *data: Any) -> Self:
        X, y, *others = data
        is_column = isinstance(y, np.ndarray) and y.shape[1:] == (1,)
        return super()._fit(X, column_or_1d(y, warn=True) if is_column else y, *others)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = False
        return tags


class TreeSumClassifier(TreeSum, Classifier):
    """A scorecard for classes: a few small trees, whose leaves add up to the log-odds.

    With more than two classes each leaf adds to every class's score, and the probabilities are the
    softmax of the totals. Cross-validation chooses the number of splits and a ridge penalty.

    Parameters
    ----------
    max_splits : int
        The most splits in all the trees together.
    criterion : {"log_loss"}
        The loss that is minimised.
    cv : int, scikit-learn splitter or list of (train, test) indices, optional
        As in `DecisionTreeClassifierCV`. The default is 5 folds, and 3 from 2,000 rows.
    max_depth : int, optional
        The greatest depth of a tree. With 1, the columns do not interact.
    min_samples_leaf : int or float
        The fewest rows in a leaf, or their share of all rows.
    monotonic_cst : list or dict by name, optional
        For two classes: 1 where the second class's probability must not fall as the column rises,
        -1 where it must not rise, and 0 for a free column.
    class_weight, categorical_features, random_state, n_jobs
        As in `DecisionTreeClassifierCV`.

    Attributes
    ----------
    n_splits_ : int
        The number of splits that was chosen.
    penalty_ : float
        The ridge penalty that was chosen.
    expected_score_ : Score
        As in `DecisionTreeClassifierCV`.

    Examples
    --------
    >>> model = plaintree.TreeSumClassifier(max_splits=4).fit("examples/penguins.csv", "species")
    >>> model.n_splits_
    4
    """

    criterion: str = "log_loss"


class TreeSumRegressor(TreeSum, Regressor):
    """A scorecard for amounts: a few small trees, whose leaves add up to the prediction.

    Parameters
    ----------
    criterion : {"squared_error"}
        The loss that is minimised.
    monotonic_cst : list or dict by name, optional
        1 where the prediction must not fall as the column rises, -1 where it must not rise, and 0
        for a free column.
    max_splits, cv, max_depth, min_samples_leaf, categorical_features, random_state, n_jobs
        As in `TreeSumClassifier`.

    Attributes
    ----------
    n_splits_, penalty_, expected_score_
        As in `TreeSumClassifier`.

    Examples
    --------
    >>> model = plaintree.TreeSumRegressor(max_splits=4).fit("examples/penguins.csv", "year")
    >>> model.expected_score_.metric
    'R²'
    """
