"""The sizing rule, on loss curves that can be worked by hand and on tables of known size."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_friedman1

from plaintree import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from plaintree.learn.sizing import SizeSelector


def chosen(curve, noise=0.0, **settings):
    """The leaves chosen among 1, 2, 4, ... Two folds lie `noise` either side of the curve."""
    sizes = 2 ** np.arange(len(curve))
    losses = np.array([np.add(curve, noise), np.subtract(curve, noise)])[:, None]
    return sizes[SizeSelector(sizes, **settings).choose(losses).size]


def test_doubling_must_lower_the_error_by_a_fixed_share_of_one_leafs():
    assert chosen([1, 0.5**2 - 0.02, 0.4931**2 - 0.02]) == 2  # the penalty is 0.007
    assert chosen([1, 0.5**2 - 0.02, 0.4929**2 - 0.02]) == 4


def test_a_nearly_perfect_tree_is_not_doubled():
    assert chosen([1, 0.0015, 0]) == 2
    assert chosen([1, 0.0025, 0]) == 4


def test_a_small_clear_gain_is_not_lost_to_the_penalty():
    assert chosen([100, 99.9, 99.8, 99.7, 99.6, 99.5]) == 32
    assert chosen([100, 99.6, 99.58, 99.55, 99.52, 99.5]) == 2


def test_a_gain_within_the_noise_gives_one_leaf():
    assert chosen([100, 90], noise=[0, 7]) == 1
    assert chosen([100, 90], noise=[0, 6]) == 2


@pytest.mark.parametrize("steps", [2, 5, 8])
def test_a_staircase_gets_a_leaf_for_each_step(steps, rng):
    X = rng.random((3000, 4))
    y = np.floor(X[:, 0] * steps) + rng.normal(0, 0.3, len(X))
    assert DecisionTreeRegressorCV().fit(X, y).get_n_leaves() == steps


def test_known_sizes():
    X, y = make_friedman1(8000, noise=3, random_state=0)
    assert DecisionTreeRegressorCV().fit(X, y).get_n_leaves() == pytest.approx(150, rel=0.15)
    X, y = load_digits(return_X_y=True)
    assert DecisionTreeClassifierCV().fit(X, y).get_n_leaves() == pytest.approx(89, rel=0.15)
