"""Exact CART, with scikit-learn's parameters and defaults."""

from typing import Any

from sklearn.utils import Bunch

from plaintree.estimators.base import plan_of
from plaintree.estimators.mixins import Classifier, Regressor
from plaintree.estimators.parameters import CartParameters
from plaintree.estimators.single_tree import SingleTree
from plaintree.model.model import Recipe


class GrownTree(SingleTree, CartParameters):
    """A tree that grows until its parameters stop it."""

    _recipe = Recipe.TREE

    splitter: str = "best"

    @property
    def max_features_(self) -> int:
        """The number of columns tried at each split."""
        from plaintree.learn.parameters import count_features

        return count_features(self._model.parameters.max_features, self.n_features_in_)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Compute each `ccp_alpha` at which pruning removes a branch. The estimator is unchanged.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        Bunch
            `ccp_alphas`, strictly rising from 0, and the leaves' total `impurities` at each.

        Examples
        --------
        >>> tree = plaintree.DecisionTreeClassifier()
        >>> path = tree.cost_complexity_pruning_path("examples/emoji.csv", "Emoji User")
        >>> path.ccp_alphas.round(3).tolist()
        [0.0, 0.167, 0.278]
        """
        from plaintree.engine.pruning import pruning_path
        from plaintree.learn.local import LocalBackend

        tree = LocalBackend(plan_of(self), X, y, sample_weight).grow_tree()
        alphas, impurities = pruning_path(tree)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class DecisionTreeClassifier(Classifier, GrownTree):
    """A classification tree with exact splits on numbers, text, dates and missing values.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}, default="gini"
        The impurity measure. The last two are the same.
    splitter : {"best", "random"}, default="best"
        Try every threshold of a column, or one drawn at random.
    class_weight : dict, list of dicts or "balanced", optional
        Weights by class, which multiply `sample_weight`. "balanced" weighs all classes equally.
    max_depth : int, optional
        The largest number of splits between the root and a leaf.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf; a float is a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The smallest share of the total weight in a leaf.
    max_features : int, float, "sqrt", "log2" or None, default=None
        How many columns are drawn for each split; a float is a fraction, and None is all.
    max_leaf_nodes : int, optional
        Grow the best splits first, up to this many leaves.
    min_impurity_decrease : float, default=0.0
        The smallest decrease in impurity for a split, times its node's share of the total weight.
    ccp_alpha : float, default=0.0
        Prune the branches that remove less impurity than this for each leaf that they add.
    monotonic_cst : array-like or dict by name, optional
        For each column, 1 if the prediction (or the second class's probability) may only rise
        with it, -1 if it may only fall, and 0 if it is free.
    categorical_features : "from_dtype", mask, indices, names or None, default="from_dtype"
        Columns to split by level. Text and booleans always are, and by default so are
        categoricals. None asks for numbers alone.
    random_state : int or RandomState, optional
        The seed of all random choices.
    n_jobs : int, optional
        The number of threads, which never changes the result. None uses every core.

    Attributes
    ----------
    n_features_in_, feature_names_in_, n_outputs_, is_categorical_, feature_importances_
        As in scikit-learn.
    classes_, n_classes_
        The sorted labels, and their number.
    tree_ : Tree
        The nodes as arrays.

    Examples
    --------
    >>> people = {"age": [17, 24, 52, 85], "phone": ["new", "new", "old", None]}
    >>> tree = plaintree.DecisionTreeClassifier().fit(people, ["yes", "yes", "no", "no"])
    >>> tree.predict({"age": 20, "phone": "new"}).tolist()
    ['yes']
    """


class DecisionTreeRegressor(Regressor, GrownTree):
    """A regression tree with exact splits on numbers, text, dates and missing values.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        The loss that splits reduce. Under "absolute_error" a leaf predicts its median.
    splitter, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, \
max_features, max_leaf_nodes, min_impurity_decrease, ccp_alpha, monotonic_cst, \
categorical_features, random_state, n_jobs
        As in `DecisionTreeClassifier`.

    Attributes
    ----------
    n_features_in_, feature_names_in_, n_outputs_, is_categorical_, feature_importances_, tree_
        As in `DecisionTreeClassifier`.

    Examples
    --------
    >>> people = {"age": [17, 24, 52, 85], "phone": ["new", "new", "old", None]}
    >>> tree = plaintree.DecisionTreeRegressor(max_depth=1).fit(people, [30, 20, 2, 0])
    >>> tree.predict({"age": 20, "phone": "new"}).tolist()
    [25.0]
    """
