import re
from pathlib import Path

import numpy as np
import pytest
from mixed_rows import mixed_rows

from plaintree import DecisionTreeClassifier, DecisionTreeRegressor, PlaintreeError

STEP = [0] * 20 + [1] * 20


def test_who_uses_emojis():
    path = Path(__file__).parents[2] / "examples" / "emoji.csv"
    lines = DecisionTreeClassifier().fit(path, "Emoji User").to_text().splitlines()
    assert lines[:3] == [
        "[0] Emoji User  (9 rows: 67% Yes, 33% No)",
        "├─ [1] Age <= 49 or missing → Yes  (5 rows: 100% Yes; 95% interval 57% to 100%)",
        "└─ [2] Age > 49  (4 rows)",
    ]
    assert lines[4] == (
        "   └─ [4] Downloaded TikTok is Yes → Yes  "
        "(1 row: 100% Yes; 95% interval 21% to 100%; one row proves little)"
    )


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([7] * 20 + [None] * 20, STEP, "x is missing"),
        ([0.001, 0.002, 0.003], [0, 1, 2], "x <= 0.0025"),
        ([0.1, 0.2], [0, 1], "x <= 0.15 "),
        (1_800_000_000 + np.arange(40), STEP, "x <= 1800000019 "),
        (np.datetime64("2026-03-01") + np.arange(40), STEP, "x <= 2026-03-20 "),
        (np.arange(40).astype("m8[h]"), STEP, "x <= 19h 30min "),
    ],
)
def test_thresholds_are_in_the_users_units(x, y, expected):
    assert expected in DecisionTreeClassifier().fit({"x": x}, y).to_text()


def test_missing_values_are_not_promised_to_a_branch_that_they_cannot_reach():
    x, y = [None] * 5 + [0] * 5 + [1, 1, 2], [0] * 10 + [1, 1, 2]
    assert DecisionTreeClassifier().fit({"x": x}, y).to_text().count("missing") == 1


@pytest.mark.parametrize(
    ("options", "ends"), [({"max_leaves": 6}, 6), ({"max_depth": 2}, 4), ({"max_depth": 0}, 1)]
)
def test_the_top_of_a_large_tree_counts_the_rest(options, ends):
    model = DecisionTreeRegressor().fit(*mixed_rows(300, 0))
    text = model.to_text(**options)
    folded = [int(count) for count in re.findall(r"(\d+) leaves folded", text)]
    assert len(folded) + text.count("→") == ends
    assert sum(folded) + text.count("→") == model.get_n_leaves()
    for node, rows in re.findall(r"\[(\d+)\].*?\((\d+) row", text):
        assert model.tree_.n_node_samples[int(node)] == int(rows)


def test_long_lists_of_levels_are_shortened_and_say_so():
    model = DecisionTreeClassifier().fit({"c": [f"L{i:02}" for i in range(40)]}, STEP)
    assert model.to_text().count("12 other levels") == 2
    assert "The rules name every level" in model.to_text()
    assert "other levels" not in model.to_text(max_levels=None)
    with pytest.raises(PlaintreeError, match="max_leaves"):
        model.to_text(max_leaves=0)
