import itertools
from pathlib import Path

import numpy as np
import pytest
from mixed_rows import as_classes, mixed_rows

from plaintree import DecisionTreeClassifier, DecisionTreeRegressor

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_who_uses_emojis():
    path = EXAMPLES / "emoji.csv"
    model = DecisionTreeClassifier().fit(path, "Emoji User")
    work = model.show_work(path)
    frame = work.to_frame()
    assert work.impurity == pytest.approx(4 / 9)
    assert frame["threshold"].to_list() == [None, None, 13.5, 20.5, 31.5, 42.5, 49, 54, 70.5, 86.5]
    assert frame["weighted_impurity"].to_list() == pytest.approx(
        [3 / 7, 4 / 15, 5 / 12, 8 / 21, 1 / 3, 4 / 15, 1 / 6, 1 / 3, 3 / 7, 5 / 12]
    )
    assert frame.filter("chosen").select("split", "left_counts", "right_counts").rows() == [
        ("Age <= 49", [0, 5], [3, 1])
    ]
    for text in "1 − (3/9)² − (6/9)² = 0.4444 = 4/9", "0.4082 = 20/49", "12/25", "Age <= 42.5":
        assert text in str(work)
    over_49 = str(model.show_work(path, node=2))
    assert "Tie with Age <= 86.5. It goes to Downloaded TikTok, the simpler question" in over_49


def test_who_is_diabetic():
    path = EXAMPLES / "diabetes.csv"
    model = DecisionTreeClassifier().fit(path, "Diabetic")
    text = str(model.show_work(path))
    assert text.count("0.0049 = 2/405") == 2
    assert "information gain (Gini decrease) = 0.4938 − 0.1778 = 0.3160 = 128/405" in text
    assert "0.4938 = 40/81" in text
    no_family = str(model.show_work(path, node=1))
    assert "0.0533 = 4/75  tie" in no_family
    assert "the earlier column, Overweight, wins" in no_family


def by_hand(criterion, y, weights):
    if criterion in ("gini", "entropy"):
        shares = np.array([weights[y == label].sum() for label in set(y)]) / weights.sum()
        return 1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    mean = np.average(y, weights=weights)
    if criterion == "absolute_error":
        return min(np.average(abs(y - centre), weights=weights) for centre in y)
    return np.average(
        y * np.log(y / mean) if criterion == "poisson" else (y - mean) ** 2, 0, weights
    )


@pytest.mark.parametrize(
    "criterion", ["gini", "entropy", "squared_error", "absolute_error", "poisson"]
)
def test_every_candidate_agrees_with_arithmetic_by_hand(criterion):
    rows, y = mixed_rows(60, 0)
    weights = given = np.linspace(0.5, 2, 60)
    if criterion in ("gini", "entropy"):
        y = as_classes(y)
        model = DecisionTreeClassifier(criterion=criterion, class_weight={"low": 3}, max_depth=2)
        weights = given * np.where(y == "low", 3, 1)
    else:
        y, model = abs(y), DecisionTreeRegressor(criterion=criterion, max_depth=2)
    work = model.fit(rows, y, given).show_work(rows, y, given)
    frame = work.to_frame()
    sizes = np.array([row["size"] for row in rows], float)
    candidates = frame.filter(column="size").to_dicts()
    assert len(candidates) == 2 * len(set(sizes[sizes == sizes])) - 1
    for candidate in candidates:
        left = np.where(np.isnan(sizes), candidate["missing_left"], sizes <= candidate["threshold"])
        costs = [weights[s].sum() * by_hand(criterion, y[s], weights[s]) for s in (left, ~left)]
        assert candidate["left_rows"] == left.sum()
        assert candidate["gain"] == pytest.approx(
            by_hand(criterion, y, weights) - sum(costs) / weights.sum(), abs=1e-9
        )
    assert frame.filter("chosen")["gain"].item() == pytest.approx(frame["gain"].max())
    assert "differ from" not in str(work)


@pytest.mark.parametrize(("n_levels", "n_classes"), [(4, 3), (8, 2), (8, 4)])
def test_the_best_grouping_of_levels_is_listed(n_levels, n_classes):
    random = np.random.default_rng(1)
    codes, y = random.integers(n_levels, size=120), random.integers(n_classes, size=120)
    X = {"c": [f"level {code}" if code else None for code in codes]}
    frame = DecisionTreeClassifier(max_depth=1).fit(X, y).show_work(X, y).to_frame()
    lefts = [
        np.isin(codes, levels)
        for size in range(1, n_levels)
        for levels in itertools.combinations(range(n_levels), size)
    ]
    best = min(
        sum(s.mean() * by_hand("gini", y[s], np.ones(s.sum())) for s in (a, ~a)) for a in lefts
    )
    assert frame["weighted_impurity"].min() == pytest.approx(best)
    assert n_levels > 6 or frame.height == 2 ** (n_levels - 1) - 1


def test_every_node_of_a_full_tree_is_accounted_for():
    rows, y = mixed_rows(80, 2)
    y = as_classes(y)
    model = DecisionTreeClassifier().fit(rows, y)
    for node in range(model.tree_.node_count):
        text = str(model.show_work(rows, y, node=node))
        assert "gains more" not in text
        assert "No setting" not in text
        assert ("is a leaf: all its training rows" in text) == model.tree_.is_leaf[node]


def test_a_large_table_shows_each_columns_best_and_one_column_on_request():
    rows, y = mixed_rows(300, 0)
    model = DecisionTreeRegressor(max_depth=1).fit(rows, y)
    assert "Each column's best" in str(model.show_work(rows, y))
    work = model.show_work(rows, y, column="age")
    assert "39 candidates on age" in str(work)
    assert work.to_frame()["column"].to_list() == ["age"] * 39


def test_several_targets():
    X, y = [[0], [1], [2]], [[0.0, 0], [0, 2], [3, 4]]
    work = DecisionTreeRegressor().fit(X, y).show_work(X, y)
    assert work.impurity == pytest.approx(np.var(y, axis=0).mean())
    assert work.to_frame()["right_mean"].to_list() == [[1.5, 3], [3, 4]]
    assert "averaged over the targets" in str(work)
