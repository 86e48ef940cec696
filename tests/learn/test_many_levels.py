"""Columns of many levels, against a lookup table of the true effects."""

import numpy as np
import pandas as pd
import pytest

import plaintree
from plaintree import DecisionTreeRegressorCV

pytestmark = pytest.mark.filterwarnings("ignore:Levels not seen")


def products(rng, n_rows, share_right):
    code, is_right = rng.integers(500, size=n_rows), rng.random(n_rows) < share_right
    department = np.where(is_right, code % 50, rng.integers(50, size=n_rows))
    columns = {"product": code, "batch": rng.integers(600, size=n_rows), "department": department}
    return pd.DataFrame(columns).map("c{}".format).assign(price=rng.normal(size=n_rows))


def test_many_levels_that_decide_many_classes_are_found_and_noise_is_not(rng):
    train, new = products(rng, 5000, 0.8), products(rng, 2000, 0.8)
    tree = plaintree.fit(train, target="department")
    assert tree.score(new) > 0.76
    assert tree.feature_importances_[1] == 0
    assert plaintree.fit(train, target="department", trees=30).score(new) > 0.65
    assert plaintree.fit(products(rng, 5000, 0), target="department").get_n_leaves() == 1


def shops(rng, effects, n_rows):
    shop, size = rng.integers(len(effects), size=n_rows), rng.random(n_rows)
    X = pd.DataFrame({"shop": [f"s{each}" for each in shop], "size": size})
    X.loc[rng.random(n_rows) < 0.02, "shop"] = None
    return X, effects[shop] + 2 * size + rng.normal(size=n_rows)


@pytest.mark.parametrize(("n_levels", "spread", "least"), [(100, 1.0, 0.45), (1500, 0.6, 0.27)])
def test_a_regression_tree_orders_the_levels_once(rng, n_levels, spread, least):
    effects = rng.normal(0, spread, n_levels)
    (X, y), new = shops(rng, effects, 8000), shops(rng, effects, 8000)
    model = DecisionTreeRegressorCV().fit(X, y)
    assert model.score(*new) > least
    assert model.expected_score_.value == pytest.approx(model.score(*new), abs=0.04)
    tree, by_leaf = model.tree_, pd.Series(y).groupby(model.apply(X))
    assert tree.n_node_samples[tree.is_leaf].tolist() == by_leaf.size().tolist()
    assert tree.impurity[tree.is_leaf] == pytest.approx(by_leaf.var(ddof=0).to_numpy())


def test_levels_without_effects_are_not_split_on(rng):
    model = DecisionTreeRegressorCV().fit(*shops(rng, np.zeros(1500), 8000))
    assert model.feature_importances_[0] == 0


def test_a_forced_split_leaves_the_other_columns_encoded(rng):
    effects = rng.normal(0, 0.6, 1500)
    (X, y), new = shops(rng, effects, 8000), shops(rng, effects, 8000)
    model = plaintree.fit(X.assign(y=y), target="y", first=["size"], groups=False)
    assert model.tree_.feature[0] == 1
    assert model.score(*new) > 0.27


def test_a_regrown_subtree_lists_only_the_levels_of_its_own_rows(rng):
    X, y = shops(rng, rng.normal(size=60), 2000)
    left = [f"s{each}" for each in range(30)]
    model = DecisionTreeRegressorCV().fit(X, y).split(X, 0, "shop", levels=left, y=y)
    tree, levels = model.regrow(X, 1, y=y).tree_, model.model_.schema.columns[0].levels
    below = [node for node in range(1, tree.children_right[0]) if tree.feature[node] == 0]
    listed = {levels[each] for node in below for each in tree.split(node).left.levels}
    assert listed and listed <= set(left)
