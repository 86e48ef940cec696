import numpy as np
import pytest
from sklearn import tree as peer

from plaintree import DecisionTreeClassifier, DecisionTreeRegressor
from plaintree.engine.pruning import node_costs, prune, pruning_path


def least_cost(tree, alpha):
    """The cost and leaves of the best subtree, by the plain recursion."""
    costs, best = node_costs(tree), {}
    for node in reversed(range(tree.node_count)):
        best[node] = costs[node], 1
        if not tree.is_leaf[node]:
            cost, leaves = np.add(best[node + 1], best[tree.children_right[node]])
            if cost + alpha * leaves < costs[node] + alpha - 1e-13:
                best[node] = cost, leaves
    return best[0]


def test_the_path_is_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)).astype(np.float32)
    y, weights = X[:, 0] + rng.normal(size=300), rng.uniform(0.5, 2, 300)
    theirs = peer.DecisionTreeRegressor().cost_complexity_pruning_path(X, y, weights)
    alphas, impurities = pruning_path(DecisionTreeRegressor().fit(X, y, weights).tree_)
    np.testing.assert_allclose(alphas, theirs.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(impurities, theirs.impurities, atol=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_with_many_ties_each_price_gives_the_next_best_subtree(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(4, size=(120, 4)), rng.integers(2, size=120)
    tree = DecisionTreeClassifier().fit(X, y).tree_
    alphas, impurities = pruning_path(tree)
    pruned = [prune(tree, alpha) for alpha in alphas]
    assert alphas[0] == 0
    assert (np.diff(alphas) > 1e-9).all()
    assert (np.diff([each.n_leaves for each in pruned]) < 0).all()
    assert pruned[-1].n_leaves == 1
    for alpha, impurity, each in list(zip(alphas, impurities, pruned, strict=True))[1:]:
        assert (impurity, each.n_leaves) == pytest.approx(tuple(least_cost(tree, alpha)))


def test_a_single_leaf_and_a_very_deep_tree():
    x = np.arange(1500)[:, None]
    assert pruning_path(DecisionTreeClassifier().fit(x, x[:, 0] * 0).tree_) == ([0], [0])
    deep = DecisionTreeClassifier().fit(x, x[:, 0] % 2).tree_
    alphas, impurities = pruning_path(deep)
    assert impurities[-1] == pytest.approx(0.5)
    assert prune(deep, alphas[-1]).n_leaves == 1
