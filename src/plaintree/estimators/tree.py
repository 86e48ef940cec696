"""Exact CART, with scikit-learn's parameters and defaults."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils import Bunch

from plaintree.arrays import Array
from plaintree.estimators.estimator import Classifier, Estimator, Regressor
from plaintree.estimators.parameters import count_features, draw_seeds
from plaintree.model.forest import Forest
from plaintree.model.model import Model
from plaintree.model.tree import Tree

if TYPE_CHECKING:
    from plaintree.estimators.training import Training


class SingleTree(Estimator):
    """What can be asked of one tree, however its size was chosen."""

    @property
    def tree_(self) -> Tree:
        """The tree as arrays, under scikit-learn's names. Nodes are numbered in preorder."""
        return self._model.tree

    @property
    def max_features_(self) -> int:
        """The number of columns tried at each split."""
        return count_features(getattr(self, "max_features", None), self.n_features_in_)

    def get_depth(self) -> int:
        """The most questions between the root and a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The node number of the leaf that each row reaches."""
        return self._model.forest.apply(self._table(X), self.n_jobs)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of rows by nodes, with 1 where the row passes through the node."""
        return paths_to(self.apply(X), self.tree_)


class GrownTree(SingleTree):
    """A tree that grows until its parameters stop it."""

    random_state: Any
    ccp_alpha: float

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Each `ccp_alpha` at which the tree loses a branch. The estimator is left as it is.

        Returns
        -------
        Bunch
            `ccp_alphas`, strictly rising from 0, and the leaves' total `impurities` at each.
        """
        from plaintree.engine.pruning import pruning_path

        alphas, impurities = pruning_path(self._grow(self._prepare(X, y, sample_weight)))
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def _grow(self, training: "Training") -> Tree:
        from plaintree.engine.growing import grow
        from plaintree.engine.problem import Sample

        seed = int(draw_seeds(self.random_state, 1)[0]) if training.limits.random_ties else 0
        sample = Sample.of(training.n_rows, training.weights, seed)
        return grow(training.problem, [sample], training.limits, training.threads)[0]

    def _learn(self, training: "Training") -> Model:
        tree = pruned(self._grow(training), self.ccp_alpha)
        return Model(training.schema, Forest([tree]), self._criterion)


def pruned(tree: Tree, alpha: float) -> Tree:
    if not alpha:
        return tree
    from plaintree.engine.pruning import prune

    return prune(tree, alpha)


def paths_to(leaves: Array, tree: Tree) -> Any:
    """A sparse row for each leaf, with 1 at the nodes from the root down to it."""
    from scipy.sparse import csr_array, csr_matrix
    from sklearn import get_config

    starts = np.concatenate([[0], np.cumsum(tree.depths[leaves] + 1)])
    visited = np.empty(starts[-1], np.intp)
    nodes, places = leaves, starts[1:] - 1
    while len(nodes):
        visited[places] = nodes
        below_root = nodes > 0
        nodes, places = tree.parents[nodes[below_root]], places[below_root] - 1
    sparse = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
    return sparse((np.ones_like(visited), visited, starts), shape=(len(leaves), tree.node_count))


class DecisionTreeClassifier(Classifier, GrownTree):
    """A classification tree with exact splits."""

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class DecisionTreeRegressor(Regressor, GrownTree):
    """A regression tree with exact splits."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())
