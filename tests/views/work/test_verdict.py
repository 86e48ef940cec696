import numpy as np
import pytest

from plaintree import (
    DataError,
    DecisionTreeClassifier,
    DecisionTreeClassifierCV,
    DecisionTreeRegressor,
    PlaintreeError,
)

X = {"x": list(range(10)), "noise": [0, 1] * 5}
Y = [100.0, 0, 1, 2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, "No other candidate gains as much"),
        ({"min_samples_leaf": 3}, "one side has 1 row, and a leaf needs 3 (min_samples_leaf)"),
        ({"min_samples_leaf": 0.3}, "a leaf needs 3"),
        ({"min_weight_fraction_leaf": 0.3}, "less than 0.3 of all weight"),
        ({"monotonic_cst": [1, 0]}, "would break monotonic_cst"),
    ],
)
def test_a_limit_is_named(options, reason):
    assert reason in str(DecisionTreeRegressor(**options).fit(X, Y).show_work(X, Y))


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"max_features": 1}, "(max_features)"), ({"splitter": "random"}, "drawn at random")],
)
def test_chance_is_named_exactly_when_it_cost_something(options, reason):
    outcomes = set()
    for seed in range(20):
        model = DecisionTreeRegressor(random_state=seed, max_depth=1, **options).fit(X, Y)
        missed_the_best = model.tree_.n_node_samples[1] != 1
        assert (reason in str(model.show_work(X, Y))) == missed_the_best
        outcomes.add(missed_the_best)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("options", "node", "reason"),
    [
        ({"max_depth": 1}, 2, "it lies at max_depth=1"),
        ({"min_samples_split": 10}, 2, "a split needs 10 rows"),
        ({"min_samples_leaf": 6}, 0, "no split is allowed. In the best, one side has 1 row"),
        ({"min_impurity_decrease": 50}, 2, "below min_impurity_decrease=50"),
        ({"max_leaf_nodes": 2}, 2, "used up max_leaf_nodes=2"),
    ],
)
def test_a_leaf_says_why_it_is_one(options, node, reason):
    assert reason in str(DecisionTreeRegressor(**options).fit(X, Y).show_work(X, Y, node=node))


def test_a_tie_within_a_column():
    x, y = [[0], [1], [2]], [0, 1, 0]
    text = str(DecisionTreeClassifier().fit(x, y).show_work(x, y))
    assert "Tie with x0 <= 1.5. Within a column, the lower threshold wins." in text


def test_other_rows_weights_or_targets_are_noticed():
    model = DecisionTreeRegressor().fit(X, Y)
    fewer = str(model.show_work({name: cells[1:] for name, cells in X.items()}, Y[1:]))
    assert "These are not the training rows, 10 of which" in fewer
    assert "The model chose on its training rows" in fewer
    assert "other weights" in str(model.show_work(X, Y, np.arange(1, 11)))
    assert "targets or weights differ" in str(model.show_work(X, np.arange(10)))


@pytest.mark.filterwarnings("ignore::plaintree.PlaintreeWarning")
def test_new_rows_may_hold_unseen_levels():
    levels, y = list("abcdefgh"), [0, 1] * 4
    model = DecisionTreeClassifier().fit({"c": levels}, y)
    assert "unseen" in str(model.show_work({"c": ["new", *levels[1:]]}, y))


def test_a_row_of_weight_zero_is_absent():
    weights = [0] + [1] * 9
    work = DecisionTreeRegressor().fit(X, Y, weights).show_work(X, Y, weights)
    assert work.rows == 9
    assert "not the training rows" not in str(work)


def test_bad_requests():
    model = DecisionTreeRegressor(max_depth=1).fit(X, Y)
    with pytest.raises(PlaintreeError, match="nodes are 0 to 2"):
        model.show_work(X, Y, node=3)
    with pytest.raises(PlaintreeError, match="Did you mean 'noise'"):
        model.show_work(X, Y, column="Noise")
    with pytest.raises(DataError, match="None of these rows reaches node 1"):
        model.show_work({"x": [5], "noise": [0]}, [1], node=1)


def test_poisson_forbids_a_side_of_zeros():
    y = [0] * 5 + [3] * 5
    text = str(DecisionTreeRegressor(criterion="poisson").fit(X, y).show_work(X, y))
    assert "(x <= 4.5) gains more, 1.0397, but one side would predict 0" in text
    assert "No other allowed candidate" in text


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([1e9, 1e9 + 1], "(y − 1,000,000,000.5)²"),
        ([0, 500_000], "= 125,000,000,000 / 2 = 62,500,000,000\n"),
        ([0, 1e-9], "2.5000e-19"),
        ([0, 1e300], "mean 5e+299"),
    ],
)
def test_extreme_targets_keep_their_digits(y, expected):
    assert expected in str(DecisionTreeRegressor().fit([[0], [1]], y).show_work([[0], [1]], y))


@pytest.mark.parametrize("search", ["greedy", "thorough"])
def test_a_tree_that_sized_itself_accounts_for_every_node(search):
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    table = {"x": x, "id": [f"id{code}" for code in random.integers(200, size=300)]}
    y = x + random.normal(size=300) > 0
    model = DecisionTreeClassifierCV(search=search).fit(table, y)
    sheets = [str(model.show_work(table, y, node=n)) for n in range(model.tree_.node_count)]
    assert "in id those with too few rows to trust stay together" in sheets[0]
    assert ("The thorough search" in sheets[0]) == (search == "thorough")
    assert "pruned by cross-validation" in sheets[-1]
    assert not any("No setting" in sheet or "not the training rows" in sheet for sheet in sheets)


def test_a_leaf_blames_many_levels_only_if_nothing_else_could_split_it():
    random = np.random.default_rng(1)
    y = random.integers(2, size=200)
    table = {"id": [f"id{row}" for row in range(200)], "x": random.normal(size=200)}
    for columns, blamed in (["id"], True), (["id", "x"], False):
        data = {name: table[name] for name in columns}
        sheet = str(DecisionTreeClassifierCV().fit(data, y).prune(1).show_work(data, y))
        assert ("more than chance gives" in sheet) == blamed


def test_a_tie_with_a_column_of_more_levels_goes_by_the_discount():
    data = {"kind": ["a", "b", "c", "d"] * 10, "x": [0, 1, 2, 3] * 10}
    y = [0, 0, 1, 1] * 10
    sheet = str(DecisionTreeClassifierCV().fit(data, y).show_work(data, y))
    assert "Tie with kind is a or b. 4 levels can be grouped" in sheet


def test_a_sum_that_its_rounded_figures_miss_says_so():
    x, y = [[0]] * 1106 + [[1]] * 894, [0] * 630 + [1] * 476 + [0] * 844 + [1] * 50
    sheet = str(DecisionTreeClassifier().fit(x, y).show_work(x, y))
    assert "= 0.3877 − 0.3183 = 0.0693 (from the unrounded figures)" in sheet
    assert "× 0.1056 = 0.3183\n" in sheet
