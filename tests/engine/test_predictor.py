"""The compiled router sends every row where the conditions say."""

import copy
import pickle

import numpy as np
import pytest
from brute_force import rows_by_node, table_of, tree_of

from plaintree.engine.predictor import Predictor
from plaintree.errors import DataError


def random_rows(seed, n_rows, missing):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.integers(0, [5, 64, 200], (n_rows, 3)), rng.integers(-4, 5, (n_rows, 2)) / 2]
    )
    X[:, 4] *= rng.choice([-1, 1], n_rows)  # so that some zeros are -0
    return np.where(rng.random(X.shape) < missing, np.nan, X), rng.integers(0, 3, n_rows)


@pytest.mark.parametrize("categorical", [(), (0, 1, 2)])
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("order", "CF")
def test_leaves_and_answers_follow_the_conditions(categorical, missing, order):
    trees = [
        tree_of(*random_rows(seed, 300, missing), "gini", categorical=categorical)
        for seed in range(4)
    ]
    X = np.asarray(random_rows(9, 5000, missing)[0], order=order)
    expected = np.empty((len(X), len(trees)), int)
    for index, tree in enumerate(trees):
        for node, rows in rows_by_node(tree, X).items():
            if tree.is_leaf[node]:
                expected[rows, index] = node
    shares = np.mean(
        [tree.node_values[leaves] for tree, leaves in zip(trees, expected.T, strict=True)], 0
    )
    forest, table = pickle.loads(pickle.dumps(Predictor(trees))), table_of(X)
    assert (forest.apply(table) == expected).all()
    assert forest.predict(table) == pytest.approx(shares)
    for row in range(200):
        assert (forest.apply(table.take([row])) == expected[row]).all()
    for count in 0, 2, 128, 129:  # the few rows of one kernel, and the many of the other
        assert (forest.predict(table.take(np.arange(count))) == forest.predict(table)[:count]).all()
    alone = Predictor(trees[:1]).decide(table)[:, 0]
    assert (alone == trees[0].node_values[expected[:, 0]].argmax(axis=1)).all()


@pytest.mark.parametrize("order", "CF")
def test_an_infinite_cell_is_refused_wherever_it_is(order):
    X, y = random_rows(0, 3000, 0.1)
    forest, X = Predictor([tree_of(X, y, "gini", max_depth=1)]), np.asarray(X, order=order)
    X[2999, 4] = np.inf
    with pytest.raises(DataError, match=r"'x4'.*row 2999"):
        forest.predict(table_of(X))


def test_a_copy_answers_after_the_original_is_gone():
    X, y = random_rows(0, 3000, 0.1)
    forest = Predictor([tree_of(X, y * factor, "squared_error") for factor in (1.0, 3.0)])
    expected = forest.predict(table_of(X))
    twin = copy.deepcopy(forest)
    for tree in forest.trees:
        tree.node_values.base.setflags(write=True)
        tree.node_values.base[:] = np.nan
    del forest
    assert (twin.predict(table_of(X)) == expected).all()


@pytest.mark.parametrize("offset", [-3, -1e-40, 0, 3])
def test_float32_cells_are_compared_with_the_exact_threshold(offset):
    """The thresholds lie between neighbouring float32 numbers, nearer to one or to the other."""
    step = float(np.spacing(np.float32(abs(offset))))
    X = offset + step * (np.arange(-8, 8)[:, None] * 1.25 + 0.1)
    tree = tree_of(X, np.arange(16.0), "squared_error")
    cells = np.resize(offset + step * np.arange(-12, 12), (300, 1)).astype(np.float32)
    expected = np.searchsorted(np.sort(tree.threshold[~tree.is_leaf]), cells[:, 0].astype(float))
    assert (Predictor([tree, tree]).predict(table_of(cells))[:, 0] == expected).all()
