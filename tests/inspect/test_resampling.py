import numpy as np
import pytest

from plaintree import DecisionTreeClassifier, DecisionTreeRegressor
from plaintree.inspect.resampling import SplitAudit, compare, forest_score
from plaintree.learn.labelled import read_labelled


def fitted(model, x, y):
    return model.fit(x, y).model_, read_labelled(model.model_, x, y)


def test_a_real_step_is_found_every_time_and_noise_is_not(rng):
    x = rng.random((400, 8))
    model, rows = fitted(DecisionTreeClassifier(max_depth=1), x, x[:, 3] > 0.5)
    found = SplitAudit(model, rows, 1).top_stability()[0]
    assert found.share == 1 and not found.others and found.agreement > 0.99
    assert found.thresholds == pytest.approx(0.5, abs=0.02)
    model, rows = fitted(DecisionTreeClassifier(max_depth=1), x, rng.random(400) > 0.5)
    found = SplitAudit(model, rows, 1).top_stability()[0]
    assert max(found.share, found.others[0][1]) < 0.5 and found.agreement < 0.9


def test_the_forest_scores_as_scikit_learn_s_does_and_above_one_tree():
    from sklearn.datasets import make_friedman1
    from sklearn.ensemble import RandomForestRegressor

    x, y = make_friedman1(600, 9, noise=1, random_state=0)
    model, rows = fitted(DecisionTreeRegressor(), x, y)
    score, n_rows = forest_score(model, rows, 1)
    peer = RandomForestRegressor(60, max_features=3, oob_score=True, random_state=0).fit(x, y)
    assert n_rows == 600 and score.value == pytest.approx(peer.oob_score_, abs=0.02)
    assert 0.4 < compare(model, rows, True, 1).single.value < score.low


def test_noise_earns_the_forest_nothing(rng):
    x, y = rng.random((600, 5)), np.arange(600) % 2
    score, _ = forest_score(*fitted(DecisionTreeClassifier(), x, y), 1)
    assert score.low < 0.5 < score.high
