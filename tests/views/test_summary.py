from dataclasses import replace

import numpy as np
import pytest
from rich.cells import cell_len

import plaintree
from plaintree import DecisionTreeClassifier, DecisionTreeRegressor, RandomForestClassifier
from plaintree.model.model import Findings
from plaintree.model.scores import Score
from plaintree.views.summary import Sentences, summary


def test_a_score_within_reach_of_the_baseline_is_called_out():
    model = DecisionTreeClassifier().fit([[0], [1]], [0, 1]).model_
    model = replace(model, findings=Findings(Score("roc_auc", 0.52, 0.45, 0.59, 0.5, "")))
    assert "not clearly better" in Sentences(model).expectation[-1]


def test_leaves_of_few_rows_are_counted():
    model = DecisionTreeRegressor().fit(np.arange(40)[:, None], [0] * 30 + list(range(1, 11)))
    assert "10 leaves have under 5 rows" in model.summary()


@pytest.mark.parametrize("word", ["long name ", "x" * 30, "表"])
@pytest.mark.parametrize("kind", ["two", "many", "number", "targets", "forest"])
def test_any_summary_fits_a_screen(word, kind):
    random, long = np.random.default_rng(0), word * 40
    codes = random.integers(60, size=(600, 3))
    X = {f"{long}{i}": [f"{code}{long}" for code in codes[:, i]] for i in range(2)}
    X[f"{long}2"] = codes[:, 2] * 1e9 / 7
    labels = np.char.add((codes.sum(axis=1) % (2 if kind == "two" else 30)).astype(str), long)
    estimator, y = {
        "number": (DecisionTreeRegressor(), 2.0 ** codes[:, 2]),
        "targets": (DecisionTreeClassifier(), np.stack([labels] * 5, axis=1)),
        "forest": (RandomForestClassifier(3, random_state=0), labels),
    }.get(kind, (DecisionTreeClassifier(), labels))
    notes = (*[f"Note {i}: {long}" for i in range(40)], *[f"Warning {i}: {long}" for i in range(9)])
    lines = summary(estimator.fit(X, y).model_.with_findings(notes=notes)).splitlines()
    assert len(lines) <= 45 and max(map(cell_len, lines)) <= 100
    assert "more notes: see notes_" in lines[-1]
    assert any(line.startswith("Warning 0") for line in lines[:10])


def test_a_large_tree_shows_the_subtree_that_prune_returns():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 2))
    model = plaintree.fit({"a": x[:, 0], "b": x[:, 1], "y": x.sum(axis=1)}, "y")
    text, small = model.summary(), model.prune(leaves=8)
    assert model.get_n_leaves() > 12 and "prune(leaves=8)" in text
    assert f"subtree of 8 leaves gets R² {small.expected_score_.value:.2f}" in text
    shown = [float(line.split("→")[1]) for line in text.splitlines() if "→" in line]
    assert shown == pytest.approx(small.tree_.value[small.tree_.is_leaf].ravel(), abs=0.006)


@pytest.mark.parametrize("kind", ["tree", "sum"])
@pytest.mark.parametrize("count", [3, 60])
def test_only_a_shortened_list_is_called_so(kind, count):
    jobs = ["others", *(f"job {number}" for number in range(count))] * 12
    frame = {"job": jobs, "pay": [ord(job[-1]) % 2 * 1.5 for job in jobs]}
    model = plaintree.fit(frame, target="pay", task="regression", kind=kind, groups=False)
    assert ("are shortened" in str(model.summary())) == (count == 60)
