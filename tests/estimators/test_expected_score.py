"""The expected score and its interval hold up on groups, rare classes and pruned copies."""

import numpy as np
import pytest

import plaintree
from plaintree import DataError, DecisionTreeClassifierCV, DecisionTreeRegressorCV, PlaintreeError

ROWS = np.arange(400)


@pytest.mark.parametrize("estimator", [DecisionTreeClassifierCV, DecisionTreeRegressorCV])
def test_rows_repeated_within_groups_do_not_narrow_the_interval(estimator, rng):
    X = rng.normal(size=(80, 2))
    y, groups = (X[:, 0] + rng.normal(size=80) / 2 > 0).astype(int), ROWS // 5
    once = estimator(max_depth=1).fit(X, y).expected_score_
    repeated = estimator(max_depth=1).fit(X[groups], y[groups], groups=groups).expected_score_
    assert repeated.high - repeated.low == pytest.approx(once.high - once.low, rel=0.3)


@pytest.mark.parametrize("scoring", ["f1", "recall", "average_precision", "neg_log_loss"])
def test_a_scorer_sees_a_rare_class_in_every_fold(scoring):
    model = DecisionTreeClassifierCV(scoring=scoring).fit((ROWS < 4)[:, None] * 1.0, ROWS < 4)
    assert model.expected_score_.value == pytest.approx(0 if "loss" in scoring else 1, abs=0.01)


def test_a_scorer_that_misses_a_class_says_so(rng):
    y = np.where(ROWS == 0, 2, ROWS % 2)
    with pytest.raises(DataError, match="every class in every fold"):
        DecisionTreeClassifierCV(scoring="neg_log_loss").fit(rng.normal(size=(400, 2)), y)


def test_one_odd_row_earns_no_split(rng):
    assert DecisionTreeClassifierCV().fit(rng.normal(size=(400, 3)), ROWS < 1).get_n_leaves() == 1


def test_a_pruned_copy_has_an_interval_of_its_own():
    model = DecisionTreeClassifierCV().fit((ROWS % 2)[:, None], ROWS % 2)
    score = model.prune(leaves=1).expected_score_
    assert (score.low, score.high) == pytest.approx((0.451, 0.549), abs=0.001)


def test_a_class_of_no_weight_is_refused():
    with pytest.raises(PlaintreeError, match="class_weight cannot be 0"):
        DecisionTreeClassifierCV(class_weight={0: 0, 1: 1}).fit(ROWS[:, None], ROWS % 2)


def test_a_blank_target_in_a_frame_is_no_class():
    answers = np.where(ROWS % 5 == 0, "", np.where(ROWS < 200, "no", "yes")).tolist()
    model = plaintree.fit({"x": ROWS / 7, "answer": answers}, "answer")
    assert model.classes_.tolist() == ["no", "yes"]
    assert "80 rows without answer" in model.summary()
