import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.metrics import f1_score, r2_score

from plaintree import (
    PlaintreeError,
    PlaintreeWarning,
    RandomForestClassifier,
    RandomForestRegressor,
)

X, Y = make_friedman1(200, 6, noise=1, random_state=0)


def forest_of(n_trees=20, **choices):
    return RandomForestRegressor(n_trees, random_state=0, **choices)


def test_the_trees_work_alone_and_average_to_the_forest(penguins):
    forest = RandomForestClassifier(7, max_depth=3, random_state=0).fit(penguins, "species")
    assert len(forest) == 7
    assert forest[2] is forest.estimators_[2]
    assert forest[0].max_depth == 3
    shares = [tree.predict_proba(penguins) for tree in forest]
    assert_allclose(forest.predict_proba(penguins), np.mean(shares, axis=0))
    assert_array_equal(forest.apply(penguins).T, [tree.apply(penguins) for tree in forest])
    paths, starts = forest.decision_path(penguins)
    assert (paths[:, starts[1] : starts[2]] != forest[1].decision_path(penguins)).nnz == 0
    assert_allclose(
        forest.feature_importances_, np.mean([t.feature_importances_ for t in forest], axis=0)
    )


def test_forests_can_be_cut_and_joined():
    first, second = forest_of(4).fit(X, Y), forest_of(4).fit(X[:50], Y[:50])
    wanted, alone = (first.predict(X) + second.predict(X)) / 2, first[0].predict(X)
    first.estimators_ += second.estimators_
    assert_allclose(first.predict(X), wanted)
    first.estimators_ = first.estimators_[:1]
    assert_array_equal(first.predict(X), alone)


def test_a_seed_gives_the_same_bytes_on_any_threads():
    X, y = make_friedman1(3000, random_state=0)
    choices = {"oob_score": True, "oob_importance": True, "max_features": 2}
    one, two = (forest_of(30, n_jobs=n_jobs, **choices).fit(X, y) for n_jobs in (1, 2))
    assert {two.predict(X).tobytes() for _ in range(10)} == {one.predict(X).tobytes()}
    assert one.oob_prediction_.tobytes() == two.oob_prediction_.tobytes()
    assert one.oob_importances_.tobytes() == two.oob_importances_.tobytes()
    assert_array_equal(pickle.loads(pickle.dumps(one)).predict(X), one.predict(X))


def test_rows_never_out_of_bag_are_left_out_of_the_score():
    weights = np.arange(200) % 10 > 0
    with pytest.warns(PlaintreeWarning, match="drawn by every tree"):
        forest = forest_of(3, oob_score=True).fit(X, Y, weights)
    out = np.array(
        [~np.isin(np.arange(200), rows) & weights for rows in forest.estimators_samples_]
    )
    judged = out.any(axis=0)
    sums = (np.array([tree.predict(X) for tree in forest]) * out).sum(axis=0)
    wanted = sums[judged] / out.sum(axis=0)[judged]
    assert_array_equal(np.isnan(forest.oob_prediction_), ~judged)
    assert_allclose(forest.oob_prediction_[judged], wanted)
    assert forest.oob_score_ == pytest.approx(r2_score(Y[judged], wanted))
    score = forest.model_.findings.score
    assert (score.metric, score.method) == ("R²", "out of bag")
    assert score.low < forest.oob_score_ == score.value < score.high


def test_out_of_bag_with_a_scorer_several_outputs_or_sparse_rows():
    y = Y > 15
    forest = RandomForestClassifier(30, oob_score=f1_score, random_state=0).fit(X, y)
    assert forest.oob_score_ == f1_score(y, forest.oob_decision_function_.argmax(axis=1))
    assert forest.oob_score_ == pytest.approx(forest.fit(sparse.csc_array(X), y).oob_score_)
    forest.set_params(oob_score=True).fit(X, np.c_[y, ~y])
    assert forest.oob_decision_function_.shape == (200, 2, 2)
    assert_allclose(forest.oob_decision_function_[:, 0, 0], forest.oob_decision_function_[:, 1, 1])
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_permutation_importance_ignores_a_many_valued_noise_column(rng):
    frame = pd.DataFrame({"signal": rng.random(2000) < 0.5, "noise": rng.normal(size=2000)})
    y = frame.signal ^ (rng.random(2000) < 0.25)
    forest = RandomForestClassifier(30, oob_importance=True, random_state=0).fit(frame, y)
    assert forest.feature_importances_.argmax() == 1
    assert forest.oob_importances_[0] > 0.08
    assert abs(forest.oob_importances_[1]) < 0.015


def test_permutation_importance_is_the_fall_in_r2(rng):
    X = rng.random((3000, 3))
    forest = forest_of(10, oob_importance=True).fit(X, 2 * X[:, 0] + X[:, 1])
    # Shuffling a term adds twice its variance to the error: 2 * 4/5 and 2 * 1/5.
    assert_allclose(forest.oob_importances_, [1.6, 0.4, 0], atol=0.05)


def test_warm_start_adds_the_trees_that_one_fit_would_grow():
    forest = forest_of(15, warm_start=True, oob_score=False).fit(X, Y)
    forest.set_params(n_estimators=30, oob_score=True).fit(X, Y)
    whole = forest_of(30, oob_score=True).fit(X, Y)
    assert_array_equal(forest.predict(X), whole.predict(X))
    assert forest.oob_score_ == whole.oob_score_
    with pytest.warns(PlaintreeWarning, match="does not fit new trees"):
        forest.fit(X, Y)
    with pytest.raises(ValueError, match="at least the 30 trees"):
        forest.set_params(n_estimators=5).fit(X, Y)


def test_warm_start_on_other_rows():
    forest = forest_of(2, warm_start=True).fit({"n": [1, 2], "c": ["a", "b"]}, [1, 2])
    forest.set_params(n_estimators=4).fit({"n": [0.5, None, 9], "c": ["b", "a", "a"]}, [1, 2, 3])
    column = forest.model_.schema.columns[0]
    assert (len(forest), column.kind, column.low, column.high) == (4, "number", 0.5, 9)
    with pytest.raises(PlaintreeError, match="'c' has other levels"):
        forest.set_params(n_estimators=6).fit({"n": [1, 2], "c": ["a", "z"]}, [1, 2])


@pytest.mark.parametrize(
    ("max_samples", "weight", "n_draws"),
    [(None, 3, 200), (50, 3, 50), (0.25, None, 50), (0.25, 3, 150), (1.5, None, 300)],
)
def test_max_samples(max_samples, weight, n_draws):
    forest = forest_of(2, max_samples=max_samples).fit(X, Y, weight)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert len(rows) == n_draws == tree.tree_.weighted_n_node_samples[0]
        assert tree.tree_.value[0, 0, 0] == pytest.approx(Y[rows].mean())


@pytest.mark.parametrize("bootstrap", [True, False])
@pytest.mark.parametrize(("choice", "slack"), [("balanced", 0.12), ("balanced_subsample", 1e-9)])
def test_balanced_classes(choice, slack, bootstrap):
    forest = RandomForestClassifier(5, class_weight=choice, bootstrap=bootstrap, random_state=0)
    assert_allclose([tree.tree_.value[0, 0] for tree in forest.fit(X, Y > 20)], 0.5, atol=slack)


def test_ccp_alpha_prunes_every_tree():
    full, small = forest_of(3).fit(X, Y), forest_of(3, ccp_alpha=0.5).fit(X, Y)
    assert all(
        1 < b.get_n_leaves() < a.get_n_leaves() / 4 for a, b in zip(full, small, strict=True)
    )


def test_verbose_prints_progress(capsys):
    forest_of(2, verbose=1).fit(X, Y)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"n_estimators": 0}, "'n_estimators' parameter .* from 1"),
        ({"bootstrap": False, "oob_score": True}, "oob_score is only available"),
        ({"bootstrap": False, "max_samples": 0.5}, "max_samples is only available"),
        ({"max_samples": 0.0}, "max_samples"),
        ({"max_samples": 10**12}, "limit"),
    ],
)
def test_bad_parameters(choices, message):
    with pytest.raises(PlaintreeError, match=message):
        RandomForestRegressor(**choices).fit(X, Y)


@pytest.mark.parametrize("limits", [(None, {"x0": 1}), ({"x0": 1}, None)])
def test_warm_start_mixes_constrained_and_free_trees(limits):
    forest = RandomForestClassifier(random_state=0, warm_start=True)
    for n_trees, limit in zip((3, 5), limits, strict=True):
        earlier = list(getattr(forest, "estimators_", []))
        forest.set_params(n_estimators=n_trees, monotonic_cst=limit).fit(X, Y > 14)
    shares = [tree.predict_proba(X) for tree in earlier + forest.estimators_[3:]]
    assert_allclose(forest.predict_proba(X), np.mean(shares, axis=0))


@pytest.mark.parametrize(
    ("choices", "weights"),
    [({"bootstrap": False}, None), ({"max_samples": 20}, None), ({}, Y)],
)
def test_warm_start_gives_no_out_of_bag_score_if_the_earlier_draws_differed(choices, weights):
    forest = forest_of(warm_start=True, **choices).fit(X, Y, weights)
    forest.set_params(n_estimators=21, bootstrap=True, max_samples=None, oob_score=True)
    with pytest.raises(PlaintreeError, match="same rows, weights, bootstrap and max_samples"):
        forest.fit(X, Y)


def test_editing_the_list_of_trees_edits_the_forest():
    forest, other = forest_of(4).fit(X, Y), forest_of(2).fit(X, -Y)
    wanted, trees = [*forest.estimators_[1:3], other[0]], forest.estimators_
    trees.pop()
    trees.extend(other.estimators_)
    del forest.estimators_[0]
    forest.estimators_.remove(other[1])
    assert_allclose(forest.predict(X), np.mean([tree.predict(X) for tree in wanted], axis=0))
    assert type(pickle.loads(pickle.dumps(trees))) is list
    forest.fit(X, Y)
    trees.pop()
    assert len(forest) == 4
    with pytest.raises(PlaintreeError, match="fitted plaintree trees"):
        forest.estimators_.append(other)
