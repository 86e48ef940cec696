"""Edits of a fitted tree, against counts made with pandas."""

import numpy as np
import pandas as pd
import pytest

import plaintree
from plaintree import DataError, PlaintreeError
from plaintree.learn.steering import TrainingRows, best_splits
from plaintree.views.picture.diagram import Diagram, PlotOptions


@pytest.fixture(scope="module")
def loans():
    rng, n = np.random.default_rng(0), 600
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.normal(50, 15, n).round(1)),
            "records": rng.choice(["no", "yes"], n, p=[0.7, 0.3]),
            "region": rng.choice(["east", "north", "south", "west", None], n),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
            "grade": pd.Categorical(rng.choice(list("CBA"), n), list("CBA"), ordered=True),
        }
    )
    risk = 0.08 + 0.45 * (frame.records == "yes") + 0.3 * (frame.age < 35)
    return frame.assign(status=np.where(rng.random(n) < risk, "bad", "good"))


@pytest.fixture(scope="module")
def model(loans):
    return plaintree.fit(loans, target="status", time=False)


def gini(labels):
    return 1 - (labels.value_counts(normalize=True) ** 2).sum()


def assert_describes(model, frame):
    """Every node's counts and impurity are those of the rows that pass through it."""
    tree, paths = model.tree_, model.decision_path(frame).toarray().T == 1
    for node, inside in enumerate(paths):
        status = frame.status[inside]
        assert tree.class_weights[node].tolist() == [(status == c).sum() for c in model.classes_]
        assert tree.impurity[node] == pytest.approx(gini(status))


@pytest.mark.parametrize(
    ("column", "cut", "goes_left"),
    [
        ("age", {"at": 65}, "age <= 65"),
        ("region", {"levels": ["west"]}, "region == 'west'"),
        ("region", {"levels": ["west", "east", None]}, "region not in ['north', 'south']"),
        ("records", {"levels": "no"}, "records == 'no'"),
        ("opened", {"at": "2021-03-01"}, "opened <= '2021-03-01'"),
        ("grade", {"at": "B"}, "grade != 'A'"),
        ("income", {"at": np.inf}, "income == income"),
    ],
)
def test_a_loaded_model_splits_any_column_as_asked(model, loans, tmp_path, column, cut, goes_left):
    model.save(path := tmp_path / "model.json")
    plaintree.load(path).split(loans, 0, column, **cut).save(path)
    edited = plaintree.load(path)
    assert (edited.apply(loans[[column]]) == 1).tolist() == loans.eval(goes_left).tolist()
    assert_describes(edited, loans)
    assert edited.model_.chosen_splits == (0,)
    assert edited.verify(loans, to="python").ok


def test_the_default_cut_is_the_best(model, loans):
    def cost(cut):
        return sum(len(side) * gini(side) for _, side in loans.status.groupby(loans.age <= cut))

    best = min(range(18, 79), key=cost)
    assert model.split(loans, 0, "age").tree_.threshold[0] == best + 0.5
    ranked = best_splits(model.model_, TrainingRows.read(model.model_, loans), 0)
    assert [split.column for _, split in ranked[:2]] == [2, 0]
    assert ranked[1][0] == pytest.approx(gini(loans.status) - cost(best) / len(loans))


def test_an_edit_changes_nothing_else(model, loans):
    before, right = model.predict_proba(loans), model.tree_.children_right[0]
    outside = model.apply(loans) >= right
    edited = model.split(loans, 1, "income", at=40).regrow(loans, 2)
    assert np.array_equal(edited.predict_proba(loans)[outside], before[outside])
    assert np.array_equal(model.predict_proba(loans), before)
    assert_describes(edited, loans)
    assert_describes(model.collapse(1), loans)
    assert model.collapse(1).tree_.children_right[0] == 2


def test_regrowing_the_root_repeats_the_fit(model, loans):
    regrown = model.collapse(0).regrow(loans, 0)
    assert np.allclose(regrown.predict_proba(loans), model.predict_proba(loans))


def test_regrowing_keeps_within_the_limits(loans):
    for limit in {"max_depth": 3}, {"max_leaf_nodes": 6}:
        tree = plaintree.DecisionTreeClassifier(**limit).fit(loans, "status")
        regrown = tree.collapse(1).regrow(loans, 1)
        assert np.array_equal(regrown.apply(loans), tree.apply(loans))


def test_new_leaves_are_shrunk_like_the_others(model, loans):
    own = (loans.status[loans.age <= 65] == "bad").agg(["sum", "size"])
    prior = model.shrinkage_ * (loans.status == "bad").mean()
    expected = (own["sum"] + prior) / (own["size"] + model.shrinkage_)
    assert model.shrinkage_ > 0
    assert model.split(loans, 0, "age", at=65).tree_.value[1, 0, 0] == pytest.approx(expected)


def test_nothing_measured_on_held_out_rows_is_left(model, loans):
    for edited in model.collapse(1), model.split(loans, 0, "age"), model.regrow(loans, 1):
        findings = edited.model_.findings
        assert edited.expected_score_ is findings.ranking is None
        assert not (findings.size_curve or findings.predictions or findings.other_scores)
        assert edited.with_decision(cutoff=0.2).expected_score_ is None


def test_other_rows_are_counted_afresh(model, loans):
    edited = model.split(loans[:400], 1, "income")
    assert_describes(edited, loans[:400])
    assert "other rows" in edited.summary()


def test_weights_and_costs_carry_over(loans, tmp_path):
    weights = np.where(loans.age > 50, 3.0, 1.0)
    tree = plaintree.DecisionTreeClassifier(max_depth=1, class_weight={"bad": 2})
    tree = tree.fit(loans, "status", weights).with_decision(positive="good", costs={"bad": 5})
    edited = tree.split(loans, 0, "age", at=60, sample_weight=weights)
    bad = (loans.status == "bad") & (loans.age <= 60)
    assert edited.tree_.class_weights[1, 0] == 2 * weights[bad].sum()
    assert edited.model_.leaf_class_rows[0, 0] == bad.sum()
    assert edited.model_.output == tree.model_.output
    with pytest.raises(DataError, match="sample_weight"):
        plaintree.DecisionTreeClassifier().fit(loans, "status", weights).regrow(loans, 0)


@pytest.mark.parametrize(
    ("criterion", "centre"), [("squared_error", "mean"), ("absolute_error", "median")]
)
def test_regression_leaves_hold_their_rows_centre(loans, criterion, centre):
    tree = plaintree.fit(loans, "age", prune="none", max_depth=2, criterion=criterion, time=False)
    edited = tree.split(loans, 0, "records", levels=["yes"])
    expected = loans.groupby("records").age.transform(centre)
    assert np.allclose(edited.predict(loans), expected)
    quantiles = edited.model_.findings.node_summaries
    ages = loans.age[loans.records == "yes"].sort_values().tolist()
    assert quantiles[1] == tuple(ages[int(p * len(ages))] for p in (0.1, 0.25, 0.75, 0.9))
    collapsed = tree.collapse(1).model_.findings
    assert collapsed.node_summaries[2:] == tree.model_.findings.node_summaries[4:]
    with pytest.raises(PlaintreeError, match="Intervals"):
        edited.predict_interval(loans)


def test_marks_follow_their_splits(model, loans):
    edited = model.split(loans, 0, "region").split(loans, 2, "income").regrow(loans, 1)
    right = edited.tree_.children_right[0]
    assert right > 2
    assert edited.model_.chosen_splits == (0, right)
    assert edited.prune(leaves=3).model_.chosen_splits == (0, 2)
    assert edited.prune(leaves=2).regrow(loans, 2).model_.chosen_splits == (0,)
    assert edited.collapse(right).model_.chosen_splits == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((99, "age"), "no node 99"),
        ((0, "agee"), "Did you mean 'age'"),
        ((0, "age", 100), "'age' leaves one side empty"),
        ((0, "income", 1000), "'income' leaves one side empty"),
        ((0, "age", "old"), "age.*old"),
        ((0, "age", np.nan), "a value of 'age'"),
        ((0, "age", None, [30]), "with at="),
        ((0, "region", 3), "with levels="),
        ((0, "region", None, ["wets"]), "no level 'wets'. Did you mean 'west'"),
        ((1, "records"), "No split of 'records'"),
    ],
)
def test_refusals(model, loans, arguments, message):
    with pytest.raises(PlaintreeError, match=message):
        model.split(loans, *arguments)


def test_a_table_must_have_the_columns(model, loans):
    for column in "records", "region", "status":
        with pytest.raises(DataError, match=column):
            model.split(loans.drop(columns=column), 0, "region")


def test_views_mark_a_chosen_split(model, loans):
    edited = model.split(loans, 0, "age", at=65).regrow(loans, 1)
    for view in edited.summary(), edited.to_text(), edited.rules(), edited.explain(loans[:1]):
        marked = [line for line in str(view).splitlines() if " *" in line]
        assert marked
        assert all("age" in line for line in marked)
        assert "* A person chose this split." in str(view)
    assert edited.to_dot().count("chosen by a person") == 1
    assert "the tree was edited" in edited.summary()
    assert "*" not in model.summary()
    diagram = Diagram(edited.model_, PlotOptions())
    assert [words.question[-1] for words in diagram.splits.values()][:2] == ["*", "?"]


def test_the_worksheet_says_what_a_chosen_split_gave_up(model, loans):
    def cost(left):
        return sum(len(side) * gini(side) for _, side in loans.status.groupby(left)) / len(loans)

    lost = cost(loans.age <= 65) - cost(loans.records == "no")
    assert f"gives up {lost:.4f}" in str(model.split(loans, 0, "age", at=65).show_work(loans))
    assert "gives up no gain" in str(model.split(loans, 0, "records").show_work(loans))


@pytest.mark.parametrize("role", ["groups", "time"])
def test_regrowing_holds_out_rows_as_the_fit_did(rng, tmp_path, role):
    """Each shop has its own rent and its own sales, so only shuffled folds reward a split."""
    shops = pd.DataFrame({"shop": range(40), "rent": rng.random(40), "sales": rng.random(40)})
    frame = shops.loc[shops.index.repeat(10)].assign(noise=rng.random(400))
    frame.iloc[3, 2] = np.nan
    frame.to_csv(path := tmp_path / "shops.csv", index=False)
    model = plaintree.fit(path, "sales", **{role: "shop"}, ignore=["shop"] * (role == "time"))
    model.split(path, 0, "noise").save(tmp_path / "model.json")
    edited = plaintree.load(tmp_path / "model.json")
    assert edited.regrow(path, 0).get_n_leaves() < 5
    assert edited.regrow(frame.drop(columns="shop"), 0).get_n_leaves() > 15


@pytest.mark.filterwarnings("ignore:Levels not seen")
def test_a_regrown_split_of_many_levels_lists_only_known_ones(tmp_path):
    rng = np.random.default_rng(0)
    shops = rng.integers(40, size=600)
    sales = rng.normal(size=40)[shops] + rng.normal(0, 0.3, 600)
    frame = pd.DataFrame({"kind": [f"k{shop}" for shop in shops], "sales": sales})
    regrown = plaintree.fit(frame, target="sales").regrow(frame, node=0)
    regrown.save(tmp_path / "model.json")
    loaded, tree = plaintree.load(tmp_path / "model.json"), regrown.tree_
    assert loaded.predict(frame).tolist() == regrown.predict(frame).tolist()
    rows = tree.n_node_samples
    for child in regrown.decision_path({"kind": "unseen"}).indices[1:]:
        assert 2 * rows[child] >= rows[tree.parents[child]]  # it follows the larger branch
