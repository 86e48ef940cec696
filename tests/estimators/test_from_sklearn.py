"""A converted model against the scikit-learn model that it came from."""

import re

import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.exceptions import NotFittedError

import plaintree

FEW = {"n_estimators": 4, "random_state": 0}
ESTIMATORS = [
    tree.DecisionTreeClassifier(random_state=0),
    tree.DecisionTreeClassifier(max_leaf_nodes=9, class_weight="balanced", criterion="log_loss"),
    tree.DecisionTreeRegressor(max_leaf_nodes=20, random_state=0),
    tree.ExtraTreeRegressor(random_state=0),
    ensemble.RandomForestClassifier(class_weight="balanced_subsample", **FEW),
    ensemble.RandomForestRegressor(**FEW),
    ensemble.ExtraTreesClassifier(**FEW),
    ensemble.ExtraTreesRegressor(**FEW),
]


def near_thresholds(theirs, X, rng):
    """Rows whose cells lie on and around the points where rounding to float32 changes the side."""
    first = getattr(theirs, "estimators_", [theirs])[0].tree_
    rows = X[rng.integers(len(X), size=3000)]
    for column in range(X.shape[1]):
        cuts = first.threshold[(first.feature == column) & np.isfinite(first.threshold)]
        cells = rng.choice([0, *cuts], len(rows)).astype(np.float32)
        cells = cells + np.spacing(cells).astype(float) * rng.integers(-3, 4, len(rows)) / 2
        cells += np.spacing(cells) * rng.integers(-1, 2, len(rows))
        rows[:, column] = np.where(rng.random(len(rows)) < 0.1, np.nan, cells)
    return rows


@pytest.mark.parametrize("outputs", [1, 2])
@pytest.mark.parametrize("theirs", ESTIMATORS, ids=lambda each: type(each).__name__)
def test_same_predictions(theirs, outputs, rng, tmp_path):
    X = rng.normal(size=(150, 3)) * [1, 1e-3, 1e8]
    y = np.column_stack([np.digitize(X[:, 0], [-1, 1]) ^ (X[:, 1] > 0), X[:, 2] > 0])
    X[rng.random(150) < 0.2, 0] = np.nan
    theirs.fit(X, y if outputs > 1 else y[:, 0])
    plaintree.from_sklearn(theirs).save(tmp_path / "model.json")
    ours, rows = plaintree.load(tmp_path / "model.json"), near_thresholds(theirs, X, rng)
    np.testing.assert_allclose(ours.predict(rows), theirs.predict(rows), rtol=1e-13)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)
    if hasattr(theirs, "classes_") and outputs == 1:
        np.testing.assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), rtol=1e-13)
    assert ours.verify(rows[:200], to="python").ok


def test_clipped_probabilities_are_kept(rng):
    X, y = rng.normal(size=(200, 2)), rng.integers(2, size=200)
    theirs = tree.DecisionTreeClassifier(monotonic_cst=[1, 0]).fit(X, y)
    assert np.array_equal(plaintree.from_sklearn(theirs).predict_proba(X), theirs.predict_proba(X))


@pytest.mark.parametrize("with_data", [False, True])
def test_views_work(penguins, with_data):
    frame = penguins[["bill_length_mm", "flipper_length_mm", "species"]].dropna()
    X = frame.drop(columns="species")
    theirs = tree.DecisionTreeClassifier(max_depth=2, random_state=0).fit(X, frame.species)
    ours = plaintree.from_sklearn(theirs, frame if with_data else None)
    cut = "206" if with_data else "206.5"
    assert f"flipper_length_mm <= {cut} " in ours.to_text()
    assert "bill_length_mm <= 43.35 " in ours.summary()
    assert ours.summary().startswith("species:" if with_data else "y:")
    assert "No other candidate gains as much" in str(ours.show_work(X, frame.species))
    assert 0 < ours.what_if(X[:1], to="Gentoo").distance < 2
    assert ours.check(X).ok
    assert "nan to nan" not in ours.report(X, frame.species).html
    assert ours.plot_effect("bill_length_mm").axes
    assert ours.split(X, 1, "bill_length_mm", at=45, y=frame.species).verify(X).ok


def test_refusals():
    with pytest.raises(plaintree.PlaintreeError, match="not a GradientBoostingRegressor"):
        plaintree.from_sklearn(ensemble.GradientBoostingRegressor())
    with pytest.raises(NotFittedError):
        plaintree.from_sklearn(tree.DecisionTreeRegressor())
    with pytest.raises(plaintree.DataError, match="expecting 1 features"):
        plaintree.from_sklearn(tree.DecisionTreeRegressor().fit([[1]], [1]), [[1, 2]])


@pytest.mark.parametrize(
    ("values", "printed"),
    [
        ([13.3, 13.4, 13.5, 13.6], {"13.35", "13.45", "13.55"}),
        ([205, 206, 207, 208], {"205.5", "206.5", "207.5"}),
        ([1.000001, 1.000003, 1.000005, 1.000007], {"1.000002", "1.000004", "1.000006"}),
    ],
)
def test_show_work_prints_short_thresholds_that_divide_the_rows_alike(values, printed):
    X, y = np.array(values)[:, None], [0, 0, 1, 1]
    model = plaintree.from_sklearn(tree.DecisionTreeClassifier().fit(X, y), X)
    assert set(re.findall(r"x0 <= (\S+)", str(model.show_work(X, y)))) == printed
