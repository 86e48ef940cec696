"""What users hand to the estimators on a cluster, and what they get back."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import plaintree
from plaintree import (
    DataError,
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    DecisionTreeRegressorCV,
    PlaintreeError,
    RandomForestClassifier,
    RandomForestRegressor,
    TreeSumRegressor,
)

pytestmark = pytest.mark.usefixtures("client")


def test_targets_and_weights_from_a_shuffled_frame(mixed, rng, assert_same):
    frame, signal = mixed
    whole = frame.assign(y=signal, w=rng.integers(0, 3, len(frame)))
    spread = dd.from_pandas(whole, 4).shuffle("visits", shuffle_method="tasks")
    expected = DecisionTreeRegressor(max_depth=4).fit(frame, whole.y, whole.w)
    found = DecisionTreeRegressor(max_depth=4).fit(spread[list(frame)], spread.y, spread.w)
    assert_same(found, expected)


def test_predictions_are_lazy_and_as_in_memory(penguins, tmp_path):
    spread = dd.from_pandas(penguins, 4)
    spread = spread[spread["species"] != "Gentoo"]  # which leaves a partition empty
    rows = spread.compute()
    expected = DecisionTreeClassifier(max_depth=2).fit(rows, "species")
    model = DecisionTreeClassifier(max_depth=2).fit(spread, "species")
    for method in "predict", "predict_proba", "apply":
        answers = getattr(model, method)(spread)
        assert isinstance(answers, da.Array)
        np.testing.assert_array_equal(answers.compute(), getattr(model, method)(rows))
    assert model.score(spread) == pytest.approx(model.score(rows))
    model.save(tmp_path / "model.json")
    assert plaintree.load(tmp_path / "model.json").to_sql() == model.to_sql()
    assert str(model.show_work(rows)) == str(expected.show_work(rows))


def test_arrays_cut_both_ways(rng, assert_same):
    X, weights = rng.normal(size=(500, 4)), rng.random(500)
    y = X[:, 0] + X[:, 3] ** 2
    spread = da.from_array(X, chunks=(120, 3))
    model = DecisionTreeRegressor(max_depth=3).fit(spread, y)
    assert_same(model, DecisionTreeRegressor(max_depth=3).fit(X, y))
    assert model.predict(spread).shape == (500,)
    np.testing.assert_array_equal(model.predict(spread), model.predict(X))
    assert model.score(spread, y, weights) == pytest.approx(model.score(X, y, weights))


def test_self_sizing_tree(rng, rows_per_task, assert_same):
    X = rng.random((4000, 3))
    y = ((X[:, 0] > 0.5) & (X[:, 1] > 0.3)) ^ (rng.random(4000) < 0.1)
    model = DecisionTreeClassifierCV().fit(da.from_array(X, chunks=900), y)
    assert model.get_n_leaves() == 3
    assert model.tree_.n_node_samples[0] == 4000
    assert model.expected_score_.low < 0.9 < model.expected_score_.high
    assert "held-out share of 800 rows" in " ".join(str(model.summary()).split())
    assert model.prune(leaves=2).get_n_leaves() == 2
    rows_per_task(2500)
    assert_same(DecisionTreeClassifierCV().fit(da.from_array(X, chunks=2500), y), model)


def test_self_sizing_by_a_scorer_in_the_target_s_units(rng):
    X = rng.random((2000, 2))
    y = ((X[:, 0] > 0.5) + rng.normal(0, 0.1, 2000)) * 1e30
    model = DecisionTreeRegressorCV(scoring="neg_root_mean_squared_error", rule="1se")
    model.fit(da.from_array(X, chunks=900), y)
    assert model.get_n_leaves() == 2
    assert model.expected_score_.value == pytest.approx(-1e29, rel=0.1)


def test_forest_of_samples(rng, rows_per_task):
    X = np.sort(rng.random((6000, 3)), axis=0)  # a sample of some partitions would miss a class
    X[:, 1:] = rng.random((6000, 2))
    y = (X[:, 0] > 0.8) ^ (rng.random(6000) < 0.1)
    rows_per_task(1500)
    forest = RandomForestClassifier(12, min_samples_leaf=5, oob_score=True, random_state=0)
    first = forest.fit(da.from_array(X, chunks=1700), y).predict_proba(X)
    assert [tree.tree_.weighted_n_node_samples[0] for tree in forest] == [1500] * 12
    assert np.mean(forest.predict(X) == (X[:, 0] > 0.8)) > 0.98
    assert forest.oob_score_ == pytest.approx(0.9, abs=0.015)
    assert "sample of 1,500 of the 6,000 rows" in " ".join(str(forest.summary()).split())
    np.testing.assert_array_equal(
        forest.fit(da.from_array(X, chunks=1700), y).predict_proba(X), first
    )


def test_out_of_bag_rows_were_not_drawn(rng):
    X, noise = da.from_array(rng.random((900, 2)), chunks=400), rng.normal(size=900)
    assert RandomForestRegressor(10, oob_score=True, random_state=0).fit(X, noise).oob_score_ < 0


def test_forest_without_bootstrap_is_that_in_memory(penguins, assert_same):
    settings = {"n_estimators": 3, "bootstrap": False, "random_state": 0}
    expected = RandomForestClassifier(**settings).fit(penguins, "species")
    found = RandomForestClassifier(**settings).fit(dd.from_pandas(penguins, 3), "species")
    assert_same(found, expected)


def test_a_forest_s_least_gain_is_in_the_target_s_units(rng, assert_same):
    X = rng.random((300, 2))
    y = (2 * (X[:, 0] > 0.5) + (X[:, 1] > 0.5) + rng.normal(0, 0.1, 300)) * 1e30
    settings = {"bootstrap": False, "min_impurity_decrease": 1e58, "random_state": 0}
    found = RandomForestRegressor(1, **settings).fit(da.from_array(X, chunks=200), y)
    assert found[0].get_n_leaves() == 4
    assert_same(found, RandomForestRegressor(1, **settings).fit(X, y))


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (DecisionTreeRegressor, "criterion", "absolute_error"),
        (DecisionTreeRegressor, "criterion", "poisson"),
        (DecisionTreeRegressor, "splitter", "random"),
        (DecisionTreeRegressor, "max_features", 1),
        (DecisionTreeRegressor, "monotonic_cst", [1, 0]),
        (DecisionTreeRegressorCV, "search", "thorough"),
        (DecisionTreeRegressorCV, "cv", [([0], [1])]),
        (RandomForestRegressor, "warm_start", True),
    ],
)
def test_what_is_not_supported_is_refused_by_name(kind, name, value):
    with pytest.raises(PlaintreeError, match=f"{name}.* is not supported on a cluster"):
        kind(**{name: value}).fit(da.ones((4, 2)), da.ones(4))


def test_a_sum_of_trees_is_refused():
    with pytest.raises(PlaintreeError, match="sum of trees is not supported on a cluster"):
        TreeSumRegressor().fit(da.ones((4, 2)), da.ones(4))


def test_bad_tables():
    def fit(*parts, y="y", **more):
        frames = [dask.delayed(pd.DataFrame(part)) for part in parts]
        spread = dd.from_delayed(frames, meta=pd.DataFrame(parts[0]), verify_meta=False)
        return DecisionTreeClassifier().fit(spread, y, **more)

    good = {"x": [1.0, 2.0], "y": [0, 1]}
    for message, parts, more in [
        ("'x' is infinite in row 1 of partition 1", [good, good | {"x": [1, np.inf]}], {}),
        ("'y' is missing .* row 0 of partition 1", [good, good | {"y": [np.nan, 1]}], {}),
        ("'x' is of another type", [good, good | {"x": ["a", "b"]}], {}),
        ("'y' mixes numbers and text", [good, good | {"y": ["a", "b"]}], {}),
        ("'x' holds whole numbers too large", [{"x": [2**53 + k], "y": [k]} for k in (0, 1)], {}),
        ("no rows", [{"x": [], "y": []}], {}),
        ("weight is zero", [good], {"sample_weight": [0, 0]}),
        ("X has 2 rows, but y has 3", [good], {"y": da.ones(3)}),
    ]:
        with pytest.raises(DataError, match=message):
            fit(*parts, **more)
    with pytest.raises(PlaintreeError, match="Several outputs"):
        fit(good, y=np.ones((2, 2)))
    with pytest.raises(DataError, match="Of a Dask collection"):
        fit(good).shap_values(da.ones((2, 1)))
