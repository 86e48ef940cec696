"""A program written for scikit-learn keeps working."""

import inspect

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, make_classification, make_friedman1
from sklearn.ensemble import AdaBoostClassifier, AdaBoostRegressor, BaggingClassifier
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import plaintree
from plaintree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)


def expected_failures(estimator):
    if not hasattr(estimator, "bootstrap"):
        return {}
    why = "A weight of 2 doubles a row's odds, which is not the very draw that two copies get."
    return {f"check_sample_weight_equivalence_on_{kind}_data": why for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [
        DecisionTreeClassifier(),
        DecisionTreeRegressor(),
        RandomForestClassifier(5),
        RandomForestRegressor(5),
    ],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "theirs",
    [
        sklearn.tree.DecisionTreeClassifier,
        sklearn.tree.DecisionTreeRegressor,
        sklearn.ensemble.RandomForestClassifier,
        sklearn.ensemble.RandomForestRegressor,
    ],
)
def test_every_parameter_default_and_attribute(theirs):
    ours = getattr(plaintree, theirs.__name__)
    wanted = theirs().get_params() | {"categorical_features": "from_dtype"}
    assert wanted.items() <= ours().get_params().items()
    assert all(name in inspect.getdoc(ours) for name in ours().get_params())
    X, y = np.arange(20.0).reshape(10, 2), np.arange(10) % 2
    public = {name for name in dir(theirs().fit(X, y)) if not name.startswith("_")}
    assert public - {"class_weight"} <= set(dir(ours().fit(X, y)))  # their regressors have it too


def test_a_forest_can_rebuild_its_tree_from_estimator_and_its_params():
    forest = RandomForestRegressor(max_depth=3)
    handed = {name: getattr(forest, name) for name in forest.estimator_params}
    assert handed["max_depth"] == 3
    assert forest.estimator.set_params(**handed).get_params() == forest.estimator_.get_params()


def test_a_boolean_column_has_scikit_learns_threshold(rng):
    X = rng.random((400, 3)) < [0.3, 0.5, 0.7]
    y = X @ [4, -2, 1]
    ours, theirs = (each.DecisionTreeRegressor().fit(X, y) for each in (plaintree, sklearn.tree))
    assert_array_equal(ours.tree_.threshold, theirs.tree_.threshold)
    assert_allclose(ours.tree_.value, theirs.tree_.value)
    gaps = DecisionTreeRegressor().fit({"x": [False, True, None]}, [0, 0, 1])
    assert gaps.tree_.threshold[0] == np.inf


def by_preorder(tree):
    order, stack = [], [0]
    while stack:
        order.append(node := stack.pop())
        if tree.children_left[node] >= 0:
            stack += [tree.children_right[node], tree.children_left[node]]
    return order


@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 0.08},
        {"min_samples_split": 0.3, "min_samples_leaf": 20},
        {"min_weight_fraction_leaf": 0.1},
        {"max_leaf_nodes": 7},
        {"min_impurity_decrease": 0.012, "min_samples_leaf": 20},
        {"ccp_alpha": 0.012, "min_samples_leaf": 20},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("kind", "choices"),
    [
        ("Classifier", {"criterion": "gini", "class_weight": "balanced"}),
        ("Classifier", {"criterion": "entropy", "class_weight": {0: 2}}),
        ("Regressor", {"criterion": "squared_error"}),
        ("Regressor", {"criterion": "poisson"}),
        ("Regressor", {"criterion": "absolute_error"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("n_outputs", [1, 2])
def test_the_same_tree_as_scikit_learn(kind, choices, limits, n_outputs, rng):
    X = rng.normal(size=(400, 4)).astype(np.float32)
    y = np.exp(X[:, :n_outputs] / 2 + X[:, 2:3] / 3 + rng.normal(size=(400, n_outputs)))
    y = np.digitize(y, [0.7, 2]) if kind == "Classifier" else y
    if n_outputs > 1 and isinstance(choices.get("class_weight"), dict):
        choices = choices | {"class_weight": [{0: 2, 1: 1, 2: 1}] * 2}
    weights = rng.uniform(0.5, 2, 400)
    ours, theirs = (
        getattr(library, f"DecisionTree{kind}")(**choices, **limits).fit(X, y.squeeze(), weights)
        for library in (plaintree, sklearn.tree)
    )
    order = by_preorder(theirs.tree_)
    for name in "n_node_samples", "weighted_n_node_samples", "impurity", "value":
        mine, wanted = getattr(ours.tree_, name), getattr(theirs.tree_, name)[order]
        assert_allclose(np.sort(mine, axis=0), np.sort(wanted, axis=0), atol=1e-9, err_msg=name)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert ours.score(X, y, weights) == pytest.approx(
        np.average((theirs.predict(X).reshape(y.shape) == y).all(axis=1), weights=weights)
        if kind == "Classifier"
        else theirs.score(X, y, weights)
    )


def test_the_same_paths_importances_and_pruning_path():
    X, y = make_friedman1(300, noise=1, random_state=0)
    X = X.astype(np.float32)
    ours, theirs = (
        library.DecisionTreeRegressor(min_samples_leaf=15).fit(X, y)
        for library in (plaintree, sklearn.tree)
    )
    assert_array_equal(ours.apply(X), theirs.apply(X))
    assert_array_equal(ours.decision_path(X).toarray(), theirs.decision_path(X).toarray())
    assert_allclose(ours.tree_.threshold, theirs.tree_.threshold)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    mine, wanted = (each.cost_complexity_pruning_path(X, y) for each in (ours, theirs))
    assert_allclose(mine.ccp_alphas, wanted.ccp_alphas)
    assert_allclose(mine.impurities, wanted.impurities)


def test_a_forest_scores_as_scikit_learns_does():
    X, y = make_classification(1500, 12, n_informative=6, random_state=0)
    ours, theirs = (
        library.RandomForestClassifier(50, oob_score=True, random_state=0).fit(X, y)
        for library in (plaintree, sklearn.ensemble)
    )
    assert ours.oob_score_ == pytest.approx(theirs.oob_score_, abs=0.015)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.03)


@pytest.mark.parametrize(
    "wrapper",
    [
        make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=4)),
        GridSearchCV(DecisionTreeClassifier(), {"max_depth": [1, 4]}, cv=3),
        AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=20),
        BaggingClassifier(DecisionTreeClassifier(), random_state=0),
        CalibratedClassifierCV(RandomForestClassifier(10, random_state=0), cv=3),
        RFE(DecisionTreeClassifier(), step=5),
        make_pipeline(
            SelectFromModel(RandomForestClassifier(10, random_state=0)), DecisionTreeClassifier()
        ),
    ],
    ids=lambda wrapper: type(wrapper).__name__,
)
def test_inside_a_meta_estimator(wrapper):
    X, y = load_breast_cancer(return_X_y=True)
    assert wrapper.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.85


def test_boosted_regression():
    X, y = make_friedman1(400, random_state=0)
    boosted = AdaBoostRegressor(DecisionTreeRegressor(max_depth=4), n_estimators=20, random_state=0)
    assert boosted.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.6


def test_cross_validation_of_a_raw_frame_in_two_processes(penguins):
    y, forest = penguins.pop("species"), RandomForestClassifier(10, random_state=0)
    scores = cross_val_score(forest, penguins, y, n_jobs=2)
    assert_array_equal(scores, cross_val_score(forest, penguins, y))
    assert scores.mean() > 0.95


@pytest.mark.parametrize("model", [DecisionTreeRegressor(max_depth=4), RandomForestRegressor(10)])
def test_inspection_of_a_raw_frame(model, penguins):
    frame = penguins.dropna()[["species", "flipper_length_mm", "year"]].astype({"year": float})
    y = frame.flipper_length_mm * 2 + 50 * (frame.species == "Gentoo")
    model.fit(frame, y)
    importances = permutation_importance(model, frame, y, n_repeats=2, random_state=0)
    assert importances.importances_mean.argmin() == 2
    curve = partial_dependence(model, frame, ["flipper_length_mm"], grid_resolution=4).average[0]
    assert curve[-1] > curve[0]
    by_level = partial_dependence(model, frame, ["species"], categorical_features=["species"])
    assert by_level.average.shape == (1, 3)
