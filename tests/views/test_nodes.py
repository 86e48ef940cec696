import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from plaintree import DecisionTreeClassifier, DecisionTreeRegressor, DecisionTreeRegressorCV, fit
from plaintree.learn.pruning_sequence import PruningSequence
from plaintree.model.scores import wilson
from plaintree.views.nodes import node_texts
from plaintree.views.text import to_text


@pytest.mark.parametrize(("hits", "rows"), [(1, 1), (0, 4), (13, 20), (790, 800)])
def test_wilson_matches_scipy(hits, rows):
    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert np.ravel(wilson(np.array([hits / rows]), np.array([rows]))) == pytest.approx(expected)


def test_a_mean_has_its_t_interval_and_one_row_has_none():
    y = [1.0, 2.0, 4.0, 7.0, 100.0]
    answers = node_texts(DecisionTreeRegressor().fit([[0]] * 4 + [[1]], y).model_)[0]
    expected = stats.ttest_1samp(y[:4], 0).confidence_interval()
    assert (answers.low[1], answers.high[1]) == pytest.approx(expected)
    assert answers.evidence(2, intervals=True) == "1 row"


def test_a_rare_class_gets_a_decimal():
    answers = node_texts(DecisionTreeClassifier().fit([[0]] * 5000, [0] * 4990 + [1] * 10).model_)[
        0
    ]
    assert answers.interval(0) == ("0.1%", "0.4%")


def test_weights_do_not_pass_for_rows():
    model = DecisionTreeClassifier().fit([[0], [0], [1]], ["a", "a", "b"], [500, 500, 1])
    answers = node_texts(model.model_)[0]
    assert (
        answers.evidence(1, True) == "2 rows, 0% b by weight (0% of rows); 95% interval 0% to 66%"
    )
    assert "b (weighted)  unweighted" in model.to_text()


def test_a_shrunk_probability_is_shown_beside_the_share_on_request():
    model = DecisionTreeClassifier().fit([[0]] * 6 + [[1]] * 5, ["a"] * 6 + ["b"] * 5).model_
    shrunk = replace(model, trees=(replace(model.tree, fitted=model.tree.node_values * 0.8 + 0.1),))
    assert "5  100%  → b" in to_text(shrunk)
    assert "5  100%   57% to 100%          90%  → b" in to_text(shrunk, intervals=True)


@pytest.mark.parametrize(
    ("y", "printed"),
    [
        ([999.4, 4207.2], ["999", "4,207"]),
        ([12.0, 31.57], ["12.0", "31.6"]),
        ([1999, 2012], ["1999.0", "2012.0"]),
        ([-1e-9, 3e-9], ["-1e-09", "3e-09"]),
    ],
)
def test_all_values_of_a_tree_have_one_format(y, printed):
    (text,) = node_texts(DecisionTreeRegressor().fit([[0], [1]], y).model_)
    assert [text.prediction(1), text.prediction(2)] == printed


def test_large_targets_keep_the_digits_that_differ():
    answers = node_texts(DecisionTreeRegressor().fit([[0], [1]], [1e9 + 0.25, 1e9 + 0.5]).model_)[0]
    assert [answers.prediction(1), answers.prediction(2)] == [
        "1,000,000,000.250",
        "1,000,000,000.500",
    ]


def test_shrunk_numbers_are_not_passed_off_as_the_rows_own_mean():
    random = np.random.default_rng(0)
    x = random.normal(size=(300, 1))
    y = x[:, 0] + random.normal(size=300)
    model = DecisionTreeRegressorCV().fit(x, y)
    assert model.shrinkage_ > 0
    assert "is shrunk from the rows' own mean" in model.to_text(intervals=True)
    assert "shrunk" not in DecisionTreeRegressor(max_depth=2).fit(x, y).to_text(intervals=True)


def test_a_split_shows_its_rows_own_mean_and_a_leaf_its_prediction():
    estimator = DecisionTreeRegressor().fit({"x": [0, 1, 2]}, [0, 600, 900])
    shrunk = PruningSequence.of(estimator.model_.tree).shrunk(1.0).tree
    model = replace(estimator.model_, trees=(shrunk,)).with_findings(shrinkage=3.0)
    lines = to_text(model, intervals=True).splitlines()
    # Three pseudo-rows of 500 pull the split from 750 to 600, and the first leaf from 0 to 375.
    assert "→ 375" in lines[2] and re.search(r" 750 +-1,156 to 2,656 ", lines[3])


def test_a_split_shows_its_events_over_its_exposure(examples):
    model = fit(examples / "subscribers.csv", "calls", exposure="months", ignore="cancelled")
    splits = [line for line in model.to_text().splitlines() if "[" in line and "→" not in line]
    figures = np.array([line.replace(",", "").split()[-3:] for line in splits], float)
    assert model.shrinkage_ > 0 and len(splits) > 2
    assert figures[:, 2] == pytest.approx(figures[:, 0] / figures[:, 1], abs=0.0006)
