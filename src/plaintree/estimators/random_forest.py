"""Random forests of exact trees, with scikit-learn's parameters and defaults."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from plaintree.arrays import Array, Floats
from plaintree.engine.predictor import predictor_of
from plaintree.errors import PlaintreeError
from plaintree.estimators import decision_tree
from plaintree.estimators.base import Estimator, wrap
from plaintree.estimators.decision_tree import GrownTree
from plaintree.estimators.mixins import Classifier, Regressor
from plaintree.estimators.parameters import CartParameters
from plaintree.estimators.public_tree import path_matrix
from plaintree.estimators.single_tree import SingleTree
from plaintree.inspect.case import Case
from plaintree.model.model import Model, Recipe
from plaintree.table.sources import is_dask

if TYPE_CHECKING:
    from plaintree.views.explain import Reasons

# Made on first use, and kept off the estimator so that it pickles small.
_members: WeakKeyDictionary[Model, list[Any]] = WeakKeyDictionary()


class RandomForest(Estimator, CartParameters):
    """Trees grown on random samples of the rows and columns, whose predictions are averaged."""

    _recipe = Recipe.FOREST
    _tree_class: ClassVar[type[GrownTree]]

    n_estimators: int = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: float | None = None
    oob_score: Any = False
    oob_importance: bool = False
    warm_start: bool = False
    verbose: int = 0

    def apply(self, X: Any) -> Array:
        """Find the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict

        Returns
        -------
        ndarray of shape (rows, trees)
            Node numbers.

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="species", trees=30)
        >>> model.apply("examples/penguins.csv").shape
        (344, 30)
        """
        if is_dask(X):
            return self._by_partition("apply", X)
        return predictor_of(self._model).apply(self._table(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """Find the nodes that each row passes through in each tree.

        Parameters
        ----------
        X : path, data frame, array, or a single row as a dict

        Returns
        -------
        paths : sparse matrix of shape (rows, nodes of all trees)
            1 where the row passes through the node.
        starts : ndarray of shape (trees + 1,)
            Tree `i` has the columns from `starts[i]` up to `starts[i + 1]`.

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="species", trees=30)
        >>> paths, starts = model.decision_path("examples/penguins.csv")
        >>> paths.shape[0], len(starts)
        (344, 31)
        """
        from scipy.sparse import hstack

        predictor = predictor_of(self._model)
        paths = [path_matrix(predictor, each, tree) for tree, each in enumerate(self.apply(X).T)]
        return hstack(paths, "csr"), np.cumsum([0, *(each.shape[1] for each in paths)])

    def explain(self, row: Any) -> "Reasons":
        """Explain one row's prediction by the columns that moved it most (their SHAP values).

        Parameters
        ----------
        row : dict, list, pandas Series, or a table of one row

        Returns
        -------
        Reasons
            Print it, or read its `prediction`, and the `contributions` of the columns by name.

        Examples
        --------
        >>> model = plaintree.fit("examples/penguins.csv", target="species", trees=30)
        >>> model.explain(plaintree.read_table("examples/penguins.csv")[0]).prediction
        'Adelie'
        """
        from plaintree.views.explain import Reasons

        return Reasons(self._model, Case.of(self._model, row))

    @property
    def oob_score_(self) -> Any:
        """With `oob_score`: the score of the training rows' out-of-bag predictions."""
        return self._out_of_bag("score", "oob_score")

    @property
    def oob_importances_(self) -> Floats:
        """With `oob_importance`: each column's out-of-bag permutation importance."""
        return np.asarray(self._out_of_bag("importances", "oob_importance"))

    def _out_of_bag(self, name: str, parameter: str) -> Any:
        if (result := getattr(self._model.out_of_bag, name)) is None:
            raise AttributeError(f"This needs a forest that was fitted with {parameter}=True.")
        return result

    @property
    def estimators_samples_(self) -> list[Array]:
        """The indices of the rows that each tree drew, in rising order, with repeats."""
        from plaintree.learn.forest import drawn_rows

        if (draws := self._model.draws) is None:
            raise AttributeError("estimators_samples_: a loaded or edited forest has no draws")
        return drawn_rows(draws)

    @property
    def estimator(self) -> GrownTree:
        """An unfitted tree of the forest's kind, with the default parameters."""
        return self._tree_class()

    @property
    def estimator_params(self) -> tuple[str, ...]:
        """The names of the parameters that the forest hands to its trees."""
        names = self._tree_class._get_param_names()
        return tuple(name for name in names if name in vars(self) and name != "class_weight")

    @property
    def estimator_(self) -> GrownTree:
        """An unfitted tree with the forest's parameters."""
        return self._tree_class(**{name: getattr(self, name) for name in self.estimator_params})

    @property
    def estimators_(self) -> list[Any]:
        """The trees, each a fitted estimator. Edit or assign the list to change the forest."""
        model = self._model
        if model not in _members:
            parameters = vars(self.estimator_)
            _members[model] = [wrap(self._tree_class, one, **parameters) for one in model.members()]
        return TreeList(self, _members[model])

    @estimators_.setter
    def estimators_(self, estimators: Sequence[GrownTree]) -> None:
        model = self._model
        if not len(estimators):
            raise PlaintreeError("A forest needs at least one tree.")
        if not all(isinstance(each, SingleTree) for each in estimators):
            raise PlaintreeError("A forest's estimators_ must all be fitted plaintree trees.")
        self.model_ = model.with_members([each._model for each in estimators])
        _members[self.model_] = list(estimators)

    def __len__(self) -> int:
        return len(self._model.trees)

    def __bool__(self) -> bool:
        return True  # or `if estimator` would ask an unfitted forest its length

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)


class RandomForestClassifier(Classifier, RandomForest):
    """The mean class probabilities of many trees, each grown on its own bootstrap sample.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees.
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity measure. The last two are the same.
    bootstrap : bool, default=True
        Whether each tree draws its rows with replacement, in proportion to their weights.
    max_samples : int or float, optional
        Draws for each tree; a float is a fraction of the total weight. None is one for each row.
    oob_score : bool or callable, default=False
        Score each row out of bag (by the trees not trained on it), with accuracy or
        `f(y_true, y_pred)`.
    oob_importance : bool, default=False
        Measure `oob_importances_`.
    warm_start : bool, default=False
        Keep the trees of the last `fit`, and add more up to `n_estimators`.
    verbose : int, default=0
        Print progress to standard error.
    class_weight : dict, list of dicts, "balanced" or "balanced_subsample", optional
        Weights by class. The presets weigh all classes equally, in the table or in each sample.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_leaf_nodes, \
min_impurity_decrease, ccp_alpha, monotonic_cst, categorical_features, random_state, n_jobs
        As in `DecisionTreeClassifier`.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        How many columns are drawn for each split; a float is a fraction, and None is all.

    Attributes
    ----------
    n_features_in_, feature_names_in_, n_outputs_, is_categorical_, feature_importances_
        As in scikit-learn.
    classes_, n_classes_
        The sorted labels, and their number.
    estimators_, estimators_samples_
        The trees as estimators, and the rows that each drew.
    oob_score_, oob_decision_function_
        With `oob_score`. A row in every tree's sample is NaN, and is left out of the score.
    oob_importances_ : ndarray of shape (columns,)
        With `oob_importance`: how far a tree's out-of-bag accuracy falls, on average, when the
        column is shuffled. Unlike `feature_importances_` it does not favour many-valued columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = plaintree.RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> forest.oob_score_ > 0.9
    True
    """

    _tree_class = decision_tree.DecisionTreeClassifier

    max_features: float | str | None = "sqrt"

    @property
    def oob_decision_function_(self) -> Any:
        """With `oob_score`: each training row's out-of-bag probabilities."""
        return self._out_of_bag("predictions", "oob_score")


class RandomForestRegressor(Regressor, RandomForest):
    """The mean prediction of many trees, each grown on its own bootstrap sample.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        The loss that splits reduce. Under "absolute_error" a leaf predicts its median.
    n_estimators, bootstrap, max_samples, oob_score, oob_importance, warm_start, verbose
        As in `RandomForestClassifier`, with R² for accuracy.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_leaf_nodes, \
min_impurity_decrease, ccp_alpha, monotonic_cst, categorical_features, random_state, n_jobs
        As in `DecisionTreeClassifier`.
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        How many columns are drawn for each split; a float is a fraction, and None is all.

    Attributes
    ----------
    n_features_in_, feature_names_in_, n_outputs_, is_categorical_, feature_importances_, \
estimators_, estimators_samples_, oob_score_, oob_importances_
        As in `RandomForestClassifier`.
    oob_prediction_ : ndarray of shape (rows,) or (rows, outputs)
        With `oob_score`. A row in every tree's sample is NaN, and is left out of the score.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = plaintree.RandomForestRegressor(oob_score=True, random_state=0).fit(X, y)
    >>> forest.oob_score_ > 0.35
    True
    """

    _tree_class = decision_tree.DecisionTreeRegressor

    max_features: float | str | None = 1.0

    @property
    def oob_prediction_(self) -> Any:
        """With `oob_score`: each training row's out-of-bag prediction."""
        return self._out_of_bag("predictions", "oob_score")


def _updating_forest(edit: Callable[..., Any]) -> Any:
    def method(trees: "TreeList", *arguments: Any, **keywords: Any) -> Any:
        result = edit(trees, *arguments, **keywords)
        if trees.forest.model_ is trees.model:  # or the forest has been fitted anew since
            trees.forest.estimators_ = trees
            trees.model = trees.forest.model_
        return result

    return method


class TreeList(list[Any]):
    """Edits change the forest, as in scikit-learn. Slices, copies and pickles are plain lists."""

    def __init__(self, forest: Any, trees: Iterable[Any]) -> None:
        super().__init__(trees)
        self.forest, self.model = forest, forest.model_

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    append = _updating_forest(list.append)
    extend = _updating_forest(list.extend)
    insert = _updating_forest(list.insert)
    remove = _updating_forest(list.remove)
    pop = _updating_forest(list.pop)
    sort = _updating_forest(list.sort)
    reverse = _updating_forest(list.reverse)
    __setitem__ = _updating_forest(list.__setitem__)
    __delitem__ = _updating_forest(list.__delitem__)
