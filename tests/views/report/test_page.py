import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

import plaintree
from plaintree import DecisionTreeClassifier, DecisionTreeRegressor, PlaintreeError
from plaintree.learn.labelled import read_labelled

TREE_SECTIONS = [
    "summary",
    "tree",
    "case",
    "segments",
    "errors",
    "rules",
    "size",
    "stability",
    "forest",
]


def sections(report):
    """The text of each, by its id."""
    found = re.findall(r'<section id="(\w+)"[^>]*>(.*?)</section>', report.html, re.S)
    return {name: " ".join(unescape(re.sub("<[^>]*>", " ", body)).split()) for name, body in found}


def data_of(report):
    return json.loads(re.search(r'id="data">(.*?)</script>', report.html)[1])


def test_a_loaded_tree_s_report_has_every_part_and_needs_nothing_else(examples, tmp_path):
    from sklearn.metrics import confusion_matrix

    file = examples / "penguins.csv"
    model = plaintree.fit(file, target="species")
    model.save(tmp_path / "model.json")
    report = plaintree.load(tmp_path / "model.json").report(file, path=tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == report.html == model.report(file).html
    assert not re.search(r"https?:|src=|<link|@import", report.html)
    parts = sections(report)
    assert list(parts) == TREE_SECTIONS
    assert f"{model.expected_score_.value:.0%} of its answers are right" in parts["summary"]
    assert "The model was trained on these rows" in parts["errors"]
    matrix = confusion_matrix(pd.read_csv(file).species, model.predict(file))
    for name, counts in zip(model.classes_, matrix, strict=True):
        assert f"{name} {' '.join(map(str, counts))}" in parts["errors"]
    assert all(" ".join(rule.brief) in parts["rules"] for rule in model.rules())
    assert f"this tree: {model.get_n_leaves()} leaves" in parts["size"]
    assert "accuracy of a forest" in parts["forest"]


def test_runners_up_are_those_of_the_worked_example(examples):
    file = examples / "emoji.csv"
    report = DecisionTreeClassifier().fit(file, "Emoji User").report(file)
    runners_up = data_of(report)["cards"]["0"]["runners_up"]
    assert [split["split"].split()[0] for split in runners_up] == ["Age", "Downloaded", "Owns"]
    gains = [4 / 9 - weighted for weighted in (1 / 6, 4 / 15, 3 / 7)]
    assert [split["gain"] for split in runners_up] == [f"{gain:.4f}" for gain in gains]
    assert "too few rows" in sections(report)["stability"]


def test_a_forest_s_report_has_the_parts_that_apply(penguins):
    rows = penguins.dropna().sample(frac=1, random_state=0)
    model = plaintree.RandomForestRegressor(10, random_state=0).fit(rows[:160], "body_mass_g")
    parts = sections(model.report(rows[:160]))
    assert list(parts) == ["summary", "segments", "errors"]
    assert "was trained on these rows" in parts["errors"] and "How far off" in parts["errors"]
    fresh = sections(model.report(rows[160:320]))["errors"]
    assert "cannot tell" in fresh and f"R² {model.score(rows[160:320]):.3f}" in fresh


@pytest.mark.parametrize(
    ("rows", "verdict"),
    [
        (slice(399, None, -1), "same"),
        (slice(100), "some"),
        (slice(500), "all and more"),
        (slice(400, 500), "no sign"),
        (slice(400, 800), "no sign"),
    ],
)
def test_training_rows_are_told_from_new_ones(rng, rows, verdict):
    from plaintree.inspect.drift import overlap

    x = rng.normal(size=(800, 3))
    y = x[:, 0] + rng.normal(size=800) > 0
    model = DecisionTreeClassifier().fit(x[:400], y[:400])
    assert overlap(model.model_, read_labelled(model.model_, x[rows], y[rows]), 1) == verdict


@pytest.mark.parametrize(("target", "answered"), [("sex", 333), ("body_mass_g", 342)])
def test_rows_that_fitting_left_out_for_want_of_a_target_are_left_out(examples, target, answered):
    file = examples / "penguins.csv"
    model = plaintree.fit(file, target=target, max_leaves=4)
    errors = sections(model.report(file))["errors"]
    assert f"on {answered} rows" in errors and "was trained on these rows" in errors
    assert model.show_work(file).rows == answered


def test_it_holds_no_raw_rows(rng):
    rows = pd.DataFrame(
        {
            "email": [f"person{number}@example.org" for number in range(300)],
            "salary": rng.uniform(10**5, 10**6, 300).round(3),
            "senior": rng.random(300) < 0.5,
        }
    )
    bonus = rows.senior * 1000 + rng.normal(size=300)
    html = DecisionTreeRegressor(max_depth=1).fit(rows, rows.senior).report(rows, bonus).html
    assert "email: a grouping of its many levels" in html and "example.org" not in html
    assert not any(str(value) in html for value in [*rows.salary, *bonus.round(6)])


@pytest.mark.filterwarnings("ignore::plaintree.PlaintreeWarning")
def test_new_classes_levels_and_gaps_in_the_rows_are_counted(penguins):
    model = DecisionTreeClassifier(max_depth=3, class_weight="balanced")
    model.fit(penguins[penguins.species != "Gentoo"], "species")
    parts = sections(model.report(penguins.replace("Dream", "Atlantis")))
    assert "on 344 rows" in parts["errors"] and "(not in training)" in parts["errors"]


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (DecisionTreeClassifier(), np.zeros(40)),
        (DecisionTreeRegressor(), np.full(40, 19.99)),
        (DecisionTreeRegressor(), np.arange(80).reshape(40, 2) // 20),
        (DecisionTreeClassifier(), np.arange(80).reshape(40, 2) // 20),
        (DecisionTreeRegressor(criterion="absolute_error"), np.arange(40) // 20 + 1e9),
    ],
)
def test_odd_trees_have_reports(model, y):
    x = np.arange(40)[:, None]
    assert list(sections(model.fit(x, y).report(x, y))) == TREE_SECTIONS


def test_a_report_does_not_take_the_place_of_the_data(examples, tmp_path):
    file = tmp_path / "emoji.csv"
    file.write_bytes(content := (examples / "emoji.csv").read_bytes())
    model = DecisionTreeClassifier().fit(file, "Emoji User")
    with pytest.raises(PlaintreeError, match=r"must end in \.html"):
        model.report(file, path=file)
    with pytest.raises(PlaintreeError, match="path="):
        model.report(file, "report.html")
    assert file.read_bytes() == content


def test_prices_get_whole_gains_and_a_scale_from_zero():
    # The cheap leaf's mean less its standard deviation is 25,000 - 43,301.
    houses = pd.DataFrame({"x": [0] * 4 + [1] * 4, "price": [0, 0, 0, 100_000] + [525_000] * 4})
    report = DecisionTreeRegressor().fit(houses, "price").report(houses)
    assert data_of(report)["cards"]["0"]["runners_up"][0]["gain"] == "62,500,000,000"
    assert "runs from 0 to 600,000" in data_of(report)["notes"]


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(20, 70, 900), "owner": rng.choice(["y", "n"], 900)})
    risk = np.where(rows.age <= 30, 0.7, np.where(rows.age <= 50, 0.3, 0.02))
    return rows.assign(status=np.where(rng.random(900) < risk, "bad", "good"))


def test_the_first_screen_words_the_groups_and_the_costs(loans):
    model = plaintree.fit(loans, target="status", costs={"bad": 5}, max_leaves=3)
    parts = sections(model.report(loans))
    low, high = sorted(int(cut) for cut in model.tree_.threshold if cut > 0)
    young, old = (loans.status[each] == "bad" for each in (loans.age <= low, loans.age > high))
    first = parts["summary"]
    assert f"share of bad {young.mean():.0%} bad {len(young)} rows age is up to {low}" in first
    assert f"Lowest share of bad {old.mean():.0%} bad {len(old)} rows age is over {high}" in first
    assert f"age is over {low} and up to {high}" in first
    assert f"Always saying bad costs {(loans.status == 'good').mean():.3g}." in first
    assert "bad 0 5 good 1 0" in parts["costs"]
    assert f"{len(young)} {young.mean():.1%}" in parts["segments"]
    assert "The top 10% of rows" in parts["errors"] and "exactly as predicted" in parts["errors"]


def test_a_part_of_the_training_rows_is_not_called_new(loans):
    model = plaintree.fit(loans, target="status", max_leaves=3)
    text = " ".join(sections(model.report(loans[:200])).values())
    assert "cannot tell whether it was trained on some" in text and "not the rows" not in text


def test_a_node_gives_its_rows_own_mean_and_a_leaf_its_interval(rng):
    rows = pd.DataFrame({"x": rng.integers(0, 12, 120)})
    rows["price"] = 1000 * rows.x + rng.normal(20_000, 4000, 120)
    model = plaintree.fit(rows, target="price")
    assert model.model_.findings.shrinkage > 0
    data, paths = data_of(model.report(rows)), model.decision_path(rows).toarray() > 0
    for node, card in data["cards"].items():
        assert card["figure"] == f"mean {rows.price[paths[:, int(node)]].mean():,.0f}"
    low, high = np.asarray(model.predict_interval(rows[:1]))[0]
    assert f"from {low:,.0f} to {high:,.0f}" in data["nodes"][model.apply(rows)[0]]["outlook"]


def test_a_forest_s_columns_are_ranked_by_permutation(loans, rng):
    rows = loans.assign(noise=rng.random(900))
    model = plaintree.fit(rows, target="status", trees=15)
    shares = dict(zip(model.feature_names_in_, model.model_.importance_shares(), strict=True))
    first = sections(model.report(rows))["summary"]
    assert f"age {shares['age']:.0%}" in first and re.search(r"Highest share of bad [78]", first)
    assert shares["noise"] < model.feature_importances_[-1] / 2


def test_a_sum_of_trees_has_a_report(loans):
    parts = sections(plaintree.fit(loans, target="status", kind="sum").report(loans))
    assert list(parts) == ["summary", "scorecard", "segments", "errors"]
    assert "Highest share of bad" in parts["summary"]
