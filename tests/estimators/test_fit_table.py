"""`plaintree.fit`, and the summary that tells what it did."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import plaintree
from plaintree import DataError, PlaintreeError


def said(model):
    return " ".join(model.summary().split())


@pytest.fixture
def customers(rng):
    age = rng.integers(18, 80, 200)
    churn = np.where(age + rng.normal(0, 15, 200) > 50, "yes", "no")
    return pd.DataFrame({"age": age, "spend": rng.normal(size=200), "churn": churn})


@pytest.mark.parametrize(("name", "leaves"), [("emoji", 3), ("diabetes", 4)])
def test_the_worked_examples_are_grown_in_full(examples, name, leaves):
    model = plaintree.fit(examples / f"{name}.csv", target=4)
    assert model.get_n_leaves() == leaves
    assert "can't be validated" in said(model)


@pytest.mark.parametrize("form", ["pandas", "polars", "csv"])
def test_what_cannot_help_is_set_aside_and_named(customers, form, tmp_path):
    numbers = np.arange(200)
    frame = customers.assign(
        CustomerID=numbers,
        code=[f"c{number}" for number in numbers],
        amount_paid=numbers * 37 % 200,
        country="NZ",
        blank=np.nan,
        flagged=np.where(numbers % 2, 1, np.nan),
    )
    frame.loc[:2, "churn"] = None
    frame.to_csv(path := tmp_path / "churn.csv", index=False)
    data = {"pandas": frame, "polars": pl.read_csv(path), "csv": path}[form]
    model = plaintree.fit(data, target="churn", ignore="spend")
    assert model.feature_names_in_.tolist() == ["age", "amount_paid", "flagged"]
    for words in "3 rows without churn", "CustomerID and code: an id", "country: constant":
        assert f"Set aside {words}" in said(model)
    assert "blank: empty" in said(model)
    assert len(model.predict(data)) == 200


def test_no_id_is_set_aside_under_30_rows_or_against_the_users_word(customers):
    frame = customers.assign(id=np.arange(200))
    assert "id" in plaintree.fit(frame[:29], "churn").feature_names_in_
    assert "id" not in plaintree.fit(frame[:30], "churn").feature_names_in_
    assert plaintree.fit(frame, "churn", categorical=["id"]).is_categorical_[-1]


@pytest.mark.parametrize(
    ("values", "task", "expected"),
    [
        ([0, 1], None, "classification"),
        ([1.0, 2.0, 3.0], None, "classification"),
        ([True, False], None, "classification"),
        ([0.5, 1.5], None, "regression"),
        (range(40), None, "regression"),
        ([1, 2, 3], "regression", "regression"),
    ],
)
def test_the_task_is_picked_and_said(customers, values, task, expected):
    model = plaintree.fit(customers.assign(y=np.resize(values, 200)), "y", task=task)
    assert model.model_.task.has_classes == (expected == "classification")
    assert f"Task: {expected}" in said(model)


@pytest.mark.parametrize("settings", [{}, {"prune": "none"}, {"trees": 30}])
def test_a_leak_is_pointed_out(customers, settings):
    honest = plaintree.fit(customers, "churn", **settings)
    assert "suspiciously" not in said(honest)
    assert 0.6 < honest.model_.findings.score.value < 0.9
    leaky = customers.assign(refund=(customers["churn"] == "yes") * customers["age"])
    assert "refund alone predicts" in said(plaintree.fit(leaky, "churn", **settings))


def test_settings_reach_the_estimator_and_the_reader(examples):
    path = examples / "penguins.csv"
    model = plaintree.fit(path, "species", max_leaves=3, prune="1se", cv=4, missing=["male"])
    assert (model.get_n_leaves(), model.rule, model.cv) == (3, "1se", 4)
    assert model.model_.schema.columns[-2].levels == ("female",)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"target": "Churn"}, "Did you mean 'churn'"),
        ({"ignore": ["ag"]}, "Did you mean 'age'"),
        ({"ignore": ["churn"]}, "cannot be ignored"),
        ({"ignore": ["age", "spend"]}, "No column is left"),
        ({"prune": "much"}, "prune takes"),
        *(({role: ""}, f"{role} takes") for role in ("weights", "exposure", "event")),
        ({"max_dept": 3}, "Did you mean 'max_depth'"),
        ({"trees": 5, "search": "thorough"}, "search does not apply to a forest"),
        ({"prune": "none", "search": "thorough"}, "needs pruning"),
        ({"categorical_features": [0]}, "positions shift"),
        ({"groups": "ag"}, "Did you mean 'age'"),
        ({"sheet": 1}, "reading a file"),
    ],
)
def test_mistakes_are_named(customers, settings, words):
    with pytest.raises(PlaintreeError, match=words):
        plaintree.fit(customers, **{"target": "churn"} | settings)


def test_naming_one_categorical_leaves_the_frames_own(customers):
    frame = customers.assign(shop=pd.Categorical(np.arange(200) % 5), floor=np.arange(200) % 3)
    model = plaintree.fit(frame, "churn", categorical=["floor"])
    assert model.is_categorical_.tolist() == [False, False, True, True]


def test_targets_that_cannot_be_learned(customers):
    with pytest.raises(DataError, match="too many to be classes"):
        plaintree.fit(customers.assign(name=np.arange(200).astype(str)), "name")
    with pytest.raises(DataError, match="no rows with a value"):
        plaintree.fit(customers.assign(churn=None), "churn")


def test_the_summary_of_a_large_tree_fits_a_screen(rng):
    frame = pd.DataFrame(rng.normal(size=(3000, 9)), columns=list("abcdefghi"))
    model = plaintree.fit(frame.assign(y=frame.sum(axis=1)), "y")
    text, score = model.summary(), model.expected_score_
    assert model.get_n_leaves() > 100
    assert len(text.splitlines()) <= 35
    assert f"{score.value:.2f} ({score.low:.2f} to {score.high:.2f})" in text
    for words in "Guessing the average", "best subtree of 8 leaves", "Columns that matter":
        assert words in text


def test_every_estimator_has_a_summary_in_which_names_stay_text(customers):
    frame = customers.rename(columns={"age": "a\x1b[31m\n<b>"})
    for model in plaintree.DecisionTreeClassifier(), plaintree.RandomForestClassifier(3):
        text = model.fit(frame, "churn").summary()
        assert "no expected score" in text
        assert r"a\x1b[31m\n<b>" in text
        assert "<b>" not in text._repr_html_()


def test_a_large_full_tree_is_scored_on_a_held_out_fifth(rng):
    # A full tree repeats a training row's label, which is right in 0.9² + 0.1² of new rows.
    x = rng.random(200_000)
    frame = pl.DataFrame({"x": x, "y": (x > 0.5) ^ (rng.random(len(x)) < 0.1)})
    model = plaintree.fit(frame, "y", prune="none")
    score = model.model_.findings.score
    assert score.method == "a held-out fifth"
    assert score.value == pytest.approx(0.82, abs=0.01)
    assert score.high - score.low == pytest.approx(
        2 * 1.96 * (0.82 * 0.18 / 40_000) ** 0.5, rel=0.2
    )
    assert model.score(frame) == 1


def test_a_tree_grown_in_full_can_be_pruned_and_then_claims_no_score():
    tiny = plaintree.fit({"x": range(8), "y": list("aaaabbba")}, "y")
    assert tiny.get_n_leaves() == 3
    assert tiny.prune(leaves=2).predict({"x": range(8)}).tolist() == list("aaaabbbb")
    full = plaintree.fit({"x": range(80), "y": list("aaaabbba" * 10)}, "y", prune="none")
    assert full.model_.findings.score
    assert full.prune(leaves=2).model_.findings.score is None
    assert "2 leaves" in full.prune(leaves=2).summary()
