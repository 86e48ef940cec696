import numpy as np
import pytest

from plaintree import DecisionTreeClassifierCV, DecisionTreeRegressorCV


def test_it_finds_what_no_single_split_shows(rng):
    X = rng.uniform(size=(4000, 3))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    X[:, 2] += 0.15 * y  # a decoy
    greedy, thorough = (
        DecisionTreeClassifierCV(search=search, max_leaf_nodes=4, cv=2).fit(X[:1000], y[:1000])
        for search in ("greedy", "thorough")
    )
    assert thorough.score(X[1000:], y[1000:]) > greedy.score(X[1000:], y[1000:]) + 0.15
    assert "thorough search" in str(thorough.show_work(X[:1000], y[:1000]))


def test_the_tree_tells_of_the_real_rows_and_keeps_its_limits(penguins, rng):
    frame = penguins.dropna(subset="body_mass_g")
    y, weights = frame["body_mass_g"].to_numpy(), rng.uniform(0.5, 2, len(frame))
    parameters = {"max_depth": 4, "min_samples_leaf": 9, "cv": 3}
    model = DecisionTreeRegressorCV(search="thorough", **parameters)
    tree = model.fit(frame, "body_mass_g", weights).tree_
    greedy = DecisionTreeRegressorCV(**parameters).fit(frame, "body_mass_g", weights)
    assert model.to_text() != greedy.to_text()
    assert tree.max_depth <= 4
    assert tree.leaf_rows.min() >= 9
    for node, rows in enumerate(model.decision_path(frame).toarray().T.astype(bool)):
        assert tree.n_node_samples[node] == rows.sum()
        assert tree.weighted_n_node_samples[node] == pytest.approx(weights[rows].sum())
        assert tree.impurity[node] == pytest.approx(np.cov(y[rows], aweights=weights[rows], ddof=0))
    assert model.score(frame) > 0.85


def test_it_is_an_ordinary_tree(penguins, tmp_path):
    import plaintree

    model = plaintree.fit(penguins, "species", search="thorough", cv=2)
    model.save(tmp_path / "model.json")
    loaded = plaintree.load(tmp_path / "model.json")
    assert (loaded.predict_proba(penguins) == model.predict_proba(penguins)).all()
    assert loaded.prune(3).score(penguins) > 0.9


def test_gaps_and_unseen_levels_take_the_side_with_more_real_rows(rng):
    X = np.column_stack([rng.uniform(size=(1500, 2)), rng.integers(0, 6, 1500)])
    y = np.sin(9 * X[:, 0]) + X[:, 1] * (X[:, 2] % 2) + rng.normal(size=1500) / 3
    model = DecisionTreeRegressorCV(search="thorough", categorical_features=[2], cv=2).fit(X, y)
    tree, rows = model.tree_, model.tree_.n_node_samples
    assert (model.decision_path(X).sum(axis=0) == rows).all()
    assert 2 in tree.feature
    for node in np.flatnonzero(~tree.is_leaf):
        left, heavier_left = tree.split(node).left, rows[node + 1] > rows[tree.children_right[node]]
        assert left.admits(np.nan) == heavier_left
        assert left.column != 2 or left.admits(6) == heavier_left


def test_a_greedy_tree_that_is_kept_is_not_passed_off_as_searched(rng):
    x = rng.uniform(size=300)
    X, y = np.column_stack([x, x]), x > 0.5
    model = DecisionTreeClassifierCV(search="thorough", cv=2).fit(X.round(), y)
    assert "found no better tree" in model.summary()
    assert "thorough" not in str(model.show_work(X.round(), y))


def test_the_expected_score_allows_for_the_rows_that_five_folds_leave_out():
    gaps = []
    for seed in range(4):
        X = np.random.default_rng(seed).random((6000, 4))
        y, rows = np.sin(6 * X).sum(axis=1), slice(500)
        credited, plain = (
            DecisionTreeRegressorCV(search="thorough", cv=cv).fit(X[rows], y[rows])
            for cv in (None, 5)
        )
        assert credited.to_text() == plain.to_text()
        truth = plain.score(X[500:], y[500:])
        gaps.append([each.expected_score_.value - truth for each in (credited, plain)])
    credited_gap, plain_gap = np.mean(gaps, axis=0)
    assert abs(credited_gap) < -plain_gap
