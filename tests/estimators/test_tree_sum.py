"""Sums of small trees: what they learn, and that every view and export agrees with them."""

import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import plaintree
from plaintree import TreeSumClassifier, TreeSumRegressor
from plaintree.learn.sums import sizing

KINDS = ["amount", "two", "three"]


def table(n=600, seed=0):
    """Columns of few values, so that every possible row can be listed, and three targets."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.integers(0, 6, n) for name in "abc"})
    X["shop"] = rng.choice(["north", "south", "west"], n)
    truth = 4.0 * (X.a > 2) + 2 * (X.shop == "west") - 3 * ((X.b > 1) & (X.c > 3))
    noisy = truth + rng.normal(0, 1, n)
    three = np.array(["low", "mid", "top"])[np.digitize(noisy, [0.5, 3.5])]
    return X, {"amount": noisy, "two": np.where(noisy > 3, "yes", "no"), "three": three}, truth


X, TARGETS, TRUTH = table()
EVERY_ROW = pd.DataFrame(
    itertools.product(*[range(6)] * 3, ["north", "south", "west"]), columns=X.columns
)


@pytest.fixture(scope="module")
def models():
    kinds = dict.fromkeys(KINDS, TreeSumClassifier) | {"amount": TreeSumRegressor}
    return {name: kind(6).fit(X, TARGETS[name]) for name, kind in kinds.items()}


def answers(model, rows):
    return model.predict_proba(rows) if hasattr(model, "classes_") else model.predict(rows)


def expected_failures(_):
    why = "Weights are relative: the penalty and the smallest leaf count rows, whatever they weigh."
    return {f"check_sample_weight_equivalence_on_{kind}_data": why for kind in ("dense", "sparse")}


@parametrize_with_checks(
    [TreeSumClassifier(3, cv=2), TreeSumRegressor(4, cv=2)],
    expected_failed_checks=expected_failures,
)
@pytest.mark.filterwarnings("ignore")
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_finds_the_terms_of_an_additive_truth():
    model = TreeSumRegressor().fit(X, TRUTH)
    assert model.n_splits_ == 4
    assert_allclose(model.predict(X), TRUTH, atol=0.05)


def test_noise_gets_no_split():
    model = TreeSumRegressor().fit(X, y := np.random.default_rng(0).normal(size=len(X)))
    assert model.n_splits_ == 0
    assert_allclose(model.predict(X), y.mean())
    assert "No split helped" in model.summary()
    assert model.verify(X, to="sql").ok


def contrasts(model, weights):
    """For each split, 1 on its left less the left's share, within its rows."""
    for tree, leaves in zip(model.model_.trees, model.apply(X).T, strict=True):
        for node in np.flatnonzero(~tree.is_leaf):
            inside = (leaves > node) & (leaves < node + tree.subtree_sizes[node])
            left = inside & (leaves < tree.children_right[node])
            yield inside * (left - weights[left].sum() / weights[inside].sum())


@pytest.mark.parametrize("kind", KINDS)
def test_the_values_are_those_of_a_ridge_regression(kind):
    weights = np.random.default_rng(0).uniform(0.2, 3, len(X))
    model = (TreeSumRegressor if kind == "amount" else TreeSumClassifier)(6)
    model.fit(X, TARGETS[kind], weights)
    design = np.column_stack(list(contrasts(model, weights)))
    peer = Ridge(model.penalty_)
    if kind != "amount":
        peer = LogisticRegression(C=1 / model.penalty_, tol=1e-10, max_iter=1000)
    peer.fit(design, TARGETS[kind], weights / weights.mean())
    assert_allclose(
        answers(model, X), answers(peer, design), atol=0.01 if kind == "three" else 1e-5
    )


def test_splits_come_from_a_sample_of_a_large_table_and_values_from_all_rows(monkeypatch):
    monkeypatch.setattr(sizing, "_ROWS_TO_SEARCH", 200)
    model = TreeSumRegressor(4).fit(X, TARGETS["amount"])
    design = np.column_stack(list(contrasts(model, np.ones(len(X)))))
    peer = Ridge(model.penalty_).fit(design, TARGETS["amount"])
    assert_allclose(model.predict(X), peer.predict(design), atol=1e-9)
    assert model.score(X, TRUTH) > 0.98
    is_rare = (X.a == 0) & (X.b == 0)  # 1 row in 36, so that a plain sample would have about 5
    assert TreeSumClassifier(2).fit(X, is_rare).score(X, is_rare) == 1


def test_many_classes_are_told_apart():
    rows = table(1200)[0]
    y = rows.a + 6 * (rows.b > 2)
    assert TreeSumClassifier(8, cv=2).fit(rows, y).score(rows, y) == 1


def test_splits_that_cancel_do_not_make_a_column_important():
    # Two opposite steps in `a` add 2 to a tenth of the rows, and one in `b` adds 2 to half of them.
    rows = pd.DataFrame(list(itertools.product(range(10), range(2))) * 20, columns=["a", "b"])
    model = TreeSumRegressor(max_depth=1).fit(rows, 2.0 * (rows.a == 5) + 2 * rows.b)
    assert_allclose(model.feature_importances_, np.array([0.09, 0.25]) / 0.34, atol=0.01)


def test_the_expected_score_and_the_intervals_hold_on_new_rows(models):
    rows, targets, _ = table(4000, seed=1)
    for kind, model in models.items():
        score = model.expected_score_
        assert score.low < model.score(rows, targets[kind]) < score.high
    low, high = models["amount"].predict_interval(rows).T
    assert 0.86 < np.mean((low <= targets["amount"]) & (targets["amount"] <= high)) < 0.94


def test_groups_are_held_out_whole():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(30), 10)
    rows = pd.DataFrame({"height": rng.normal(size=30)[person] + rng.normal(0, 0.001, 300)})
    y = rng.normal(size=30)[person]
    assert TreeSumRegressor(12).fit(rows, y).expected_score_.value > 0.5
    grouped = TreeSumRegressor(12).fit(rows, y, groups=person).expected_score_
    assert grouped.holds_for == "new groups"
    assert grouped.value < 0.1


@pytest.mark.parametrize("kind", [TreeSumRegressor, TreeSumClassifier])
def test_a_constrained_prediction_never_moves_against_the_column(kind):
    y = np.sin(X.a * 1.3) * (1 + X.b) + X.a + X.c
    y = y if kind is TreeSumRegressor else y > y.median()
    steps = []
    for constraint in None, {"a": 1}:
        values = answers(kind(12, monotonic_cst=constraint).fit(X, y), EVERY_ROW)
        steps.append(np.diff(values.reshape(len(values), -1)[:, -1].reshape(6, -1), axis=0))
    assert steps[0].min() < -0.1
    assert steps[1].min() >= 0
    assert steps[1].max() > 0.1


@pytest.mark.parametrize("kind", KINDS)
def test_shap_values_add_up_to_the_scores(models, kind):
    model, unlink = models[kind], {"two": expit, "three": lambda s: softmax(s, axis=1)}
    scores = model.shap_values(X).sum(axis=1) + model.shap_expected_value()
    assert_allclose(unlink.get(kind, np.asarray)(scores), answers(model, X), atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_an_explanation_adds_up_as_printed(models, kind):
    for index in range(5):
        found = models[kind].explain(row := X.iloc[[index]])
        assert found.prediction == models[kind].predict(row)[0]
        figures = (re.findall(r"  ([-+]?\d+\.\d+)", line) for line in str(found).splitlines())
        *terms, total = np.array(list(filter(None, figures)), float)
        assert_allclose(np.sum(terms, axis=0), total, atol=1e-9)
        value = {"amount": total[0], "two": expit(total[0]), "three": softmax(total)[0]}[kind]
        assert found.value == pytest.approx(value, abs=0.01)
        assert np.isclose(answers(models[kind], row), found.value).any()


@pytest.mark.parametrize(("kind", "to"), [("amount", (5, None)), ("two", None), ("three", "top")])
@pytest.mark.parametrize("fixed", [[], ["a"]])
def test_what_if_is_the_nearest_of_all_rows(models, kind, to, fixed):
    model = models[kind]
    everywhere = model.predict(EVERY_ROW)
    for index in range(8):
        row, now = X.iloc[index], model.predict(X.iloc[[index]])[0]
        wanted = (
            everywhere >= 5 if kind == "amount" else everywhere == to if to else everywhere != now
        )
        wanted &= (EVERY_ROW[fixed] == row[fixed]).all(axis=1)
        distances = sum(abs(EVERY_ROW[c] - row[c]) / 5 for c in "abc") + (
            EVERY_ROW.shop != row.shop
        )
        found = model.what_if(X.iloc[[index]], to, fixed)
        assert found.distance == pytest.approx(np.min(distances[wanted].values, initial=np.inf))
        assert not found or model.predict(found.row)[0] == found.prediction


@pytest.mark.parametrize("kind", KINDS)
def test_exports_and_the_saved_file_agree(models, kind, tmp_path):
    model = models[kind]
    if kind != "amount":
        model = model.with_decision(costs={model.classes_[-1]: 6})
        assert (model.predict(X) != models[kind].predict(X)).any()
    rows = pd.concat([EVERY_ROW, pd.DataFrame([[None, 1, None, None]], columns=X.columns)])
    rows = rows.astype(dict.fromkeys("abc", float))
    for how in {"to": "python"}, {"to": "onnx"}, {"dialect": "duckdb"}, {"dialect": "sqlite"}:
        assert model.verify(rows, **how).ok
    models[kind].save(path := tmp_path / "sum.json")
    loaded = plaintree.load(path)
    assert (answers(loaded, rows) == answers(model, rows)).all()
    assert loaded.summary() == models[kind].summary()
    document = json.loads(path.read_text())
    assert document["version"] == 2
    del document["decision"]["base"]
    path.write_text(json.dumps(document))
    with pytest.raises(plaintree.ModelFileError, match="sum is incomplete"):
        plaintree.load(path)


def test_the_scorecard_picture_and_report_show_every_split(models):
    model = models["two"]
    lines = model.to_text().split("\n\n")[0].splitlines()
    assert len(lines) == 2 + 2 * model.n_splits_
    assert "\n".join(lines) in model.summary()
    drawn = [text.get_text() for text in model.plot().axes[0].texts]
    assert model.summary().splitlines()[1] in " ".join(drawn)  # the expected score
    page = model.report(X, TARGETS["two"]).html
    for figure in re.findall(r"[-+]\d\.\d\d", "\n".join(lines[2:])):
        assert figure in drawn
        assert figure in page


def test_a_large_tree_points_to_a_sum():
    y = X.a + 1.1 * X.b + 1.3 * X.c
    tree = plaintree.DecisionTreeRegressor(max_leaf_nodes=40).fit(X, y)
    assert 'kind="sum"' in tree.summary()
    assert "of a sum of small trees" in tree.report(X, y).html
    assert 'kind="sum"' not in tree.prune(leaves=32).summary()


def test_fit_takes_the_kind():
    frame = X.assign(y=TARGETS["two"])
    assert plaintree.fit(frame, "y", max_splits=2, cutoff=0.3).n_splits_ == 2
    assert len(plaintree.fit(frame.head(40), "y", kind="forest")) == 100
    with pytest.raises(plaintree.PlaintreeError, match="max_leaves does not apply to a sum"):
        plaintree.fit(frame, "y", kind="sum", max_leaves=8)
    with pytest.raises(plaintree.DataError, match="one target"):
        TreeSumRegressor().fit(X, np.c_[TRUTH, TRUTH])


def test_segments_follow_the_predictions_and_not_the_outcomes(models):
    shuffled = np.random.default_rng(0).permutation(TARGETS["amount"])
    predicted = models["amount"].segments(X, shuffled)["predicted"]
    assert len(predicted) > 3 and predicted.is_sorted(descending=True)
