import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from plaintree import (
    DataError,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    PlaintreeError,
    PlaintreeWarning,
)

COUNT = np.arange(40)
STEP = COUNT // 20
X_STEP = COUNT[:, None].astype(float)


def read_only(array):
    array.setflags(write=False)
    return array


@pytest.mark.parametrize(
    "X",
    [
        20260311 + STEP[:, None],
        1_800_000_000 + COUNT[:, None],
        1 + X_STEP * 1e-10,
        X_STEP * 1e-9,
        1e300 * (1 + X_STEP / 100),
        np.where(STEP, np.nextafter(1, 2), 1)[:, None],
        np.where(STEP, np.nan, 7)[:, None],
        np.ma.array(np.full((40, 1), 7), mask=STEP),
        read_only(X_STEP.copy()),
        np.repeat(X_STEP, 4, axis=1)[:, ::2],
        X_STEP[::-1],
        X_STEP.astype(">f8"),
        X_STEP.astype(">i4"),
        X_STEP.astype(np.float16),
        X_STEP.astype(np.longdouble),
        X_STEP.astype(object),
        X_STEP.astype(str),
        COUNT[:, None].astype("M8[D]"),
        COUNT[:, None].astype("m8[h]"),
        STEP[:, None].astype(bool),
        X_STEP.tolist(),
        sparse.csr_matrix(X_STEP),
        sparse.coo_array(STEP[:, None].astype(bool)),
        {"x": X_STEP[:, 0].astype(">f4")},
        {"x": [f"level {index // 4}" for index in COUNT]},
        {"x": [""] * 20 + [None] * 20},
        {"x": [None] * 40, "z": COUNT},
        pd.DataFrame({"x": pd.Series([None] * 40, dtype="string"), "z": COUNT}),
        pd.DataFrame({"x": pd.period_range("2020-01", periods=40, freq="M")}),
        pd.DataFrame({"x": pd.arrays.SparseArray(STEP)}),
        pl.DataFrame({"x": COUNT}).cast(pl.Decimal(10, 2)),
    ],
)
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_a_step_is_fitted_exactly(kind, X):
    tree = kind().fit(X, STEP)
    assert tree.get_n_leaves() == 2
    assert_array_equal(tree.predict(X), STEP)


@pytest.mark.parametrize("n_copies", [1, 10])
@pytest.mark.filterwarnings("error")
def test_a_column_that_was_empty_in_training_may_hold_anything(n_copies):
    frame = pl.DataFrame({"note": pl.Series([None] * 40, dtype=pl.String), "x": COUNT})
    tree = DecisionTreeClassifier().fit(pl.concat([frame] * n_copies), np.tile(STEP, n_copies))
    assert tree.predict({"note": "late", "x": 30}) == 1


def test_dates_in_another_unit_or_zone():
    days = pd.Series(pd.date_range("2024-01-01", periods=40, unit="s")).mask(COUNT == 39)
    tree = DecisionTreeClassifier().fit(days.to_frame("day"), STEP)
    later = days.dt.as_unit("ns").dt.tz_localize("UTC").dt.tz_convert("America/Lima")
    assert_array_equal(tree.predict(later.to_frame("day")), STEP)


def test_a_path_a_frame_and_a_row_agree(examples, penguins):
    path = examples / "penguins.csv"
    tree = DecisionTreeClassifier(max_depth=3).fit(path, "species")
    same = DecisionTreeClassifier(max_depth=3).fit(
        penguins.drop(columns="species"), penguins.species
    )
    wanted = same.predict_proba(penguins)
    for data in path, str(path), penguins.iloc[:, ::-1], pl.from_pandas(penguins):
        assert_array_equal(tree.predict_proba(data), wanted)
        assert tree.score(data) == np.mean(same.predict(penguins) == penguins.species)
    for index, row in enumerate(penguins.to_dict("records")):
        assert_array_equal(tree.predict_proba(row)[0], wanted[index])
    assert list(tree.feature_names_in_) == list(penguins.columns.drop("species"))
    assert tree.predict(penguins[:0]).shape == (0,)


def test_an_unseen_level_takes_the_heavier_side():
    tree = DecisionTreeClassifier().fit({"a": list("xxxy")}, [0, 0, 0, 1], [1, 1, 1, 9])
    with pytest.warns(PlaintreeWarning, match="'z'") as caught:
        assert tree.predict({"a": "z"}) == 1
    assert caught[0].filename == __file__


def test_a_row_of_zero_weight_is_absent(penguins):
    y = penguins.pop("species")
    weights = np.arange(len(y)) % 3 * (penguins.island != "Torgersen")
    kept, choices = weights > 0, {"min_samples_leaf": 0.02, "class_weight": "balanced"}
    weighted = DecisionTreeClassifier(**choices).fit(penguins, y, weights)
    without = DecisionTreeClassifier(**choices).fit(penguins[kept], y[kept], weights[kept])
    assert repr(weighted.model_.schema) == repr(without.model_.schema)
    assert weighted.tree_.nodes.tobytes() == without.tree_.nodes.tobytes()


def test_outputs_of_different_types():
    y = pd.DataFrame({"word": np.array(["no", "maybe"])[STEP], "digit": COUNT // 10})
    tree = DecisionTreeClassifier().fit(X_STEP, y)
    assert tree.predict(X_STEP).tolist() == y.to_numpy().tolist()
    assert [shares.shape for shares in tree.predict_log_proba(X_STEP)] == [(40, 2), (40, 4)]


def test_a_new_class_scores_as_wrong():
    tree = DecisionTreeClassifier().fit(X_STEP, STEP)
    assert tree.score(X_STEP, STEP * 7) == 0.5


@pytest.mark.parametrize("constraint", [[1, -1], {"x": 1, "flag": -1}])
def test_monotonic_constraints(constraint, rng):
    X = pd.DataFrame({"x": rng.normal(size=300), "flag": rng.random(300) < 0.5})
    y = X.x - X.flag + rng.normal(size=300) > 0
    tree = DecisionTreeClassifier(monotonic_cst=constraint).fit(X, y)
    grid = np.linspace(-3, 3, 50)
    off, on = (tree.predict_proba({"x": grid, "flag": [f] * 50})[:, 1] for f in (False, True))
    assert (np.diff([off, on]) >= 0).all()
    assert (on <= off).all()
    assert on.mean() < off.mean()


@pytest.mark.parametrize("choices", [{"splitter": "random"}, {"max_features": 1}])
def test_random_state_decides_what_is_drawn(choices, rng):
    X, y = rng.normal(size=(60, 4)), rng.normal(size=60)

    def grown(seed):
        return DecisionTreeRegressor(random_state=seed, **choices).fit(X, y).tree_.nodes.tobytes()

    assert grown(0) == grown(0) != grown(1)
    assert grown(np.random.RandomState(0)) == grown(np.random.RandomState(0))
    assert grown(None) != grown(None)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"max_depth": 0}, "'max_depth' parameter .* None, or a whole number from 1. Got 0"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"criterion": "squared_error"}, "'gini' or 'entropy' or 'log_loss'"),
        ({"min_samples_leaf": 1.0}, "min_samples_leaf"),
        ({"min_samples_split": 1}, "min_samples_split"),
        ({"max_features": "auto"}, "'sqrt' or 'log2'"),
        ({"ccp_alpha": np.nan}, "ccp_alpha"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": "seed"}, "random_state"),
        ({"class_weight": "balanced_subsample"}, "class_weight"),
        ({"categorical_features": "text"}, "categorical_features"),
        ({"monotonic_cst": [1]}, "each of the 2 columns"),
        ({"monotonic_cst": [0, 1]}, "'text' cannot be monotonic"),
        ({"monotonic_cst": {"sise": 1}}, "Did you mean 'size'"),
    ],
)
def test_bad_parameters(choices, message):
    with pytest.raises(PlaintreeError, match=message):
        DecisionTreeClassifier(**choices).fit({"size": [1, 2], "text": ["a", "b"]}, [0, 1])


def test_limits_beyond_any_table():
    tree = DecisionTreeClassifier(max_depth=10**30, max_leaf_nodes=10**30, max_features=10**30)
    assert tree.fit(X_STEP, STEP).get_n_leaves() == 2
    assert DecisionTreeClassifier(min_samples_leaf=10**30).fit(X_STEP, STEP).get_n_leaves() == 1


def test_bad_data_names_column_and_row():
    bad = {"size": [1, np.inf]}
    with pytest.raises(DataError, match="'size' is infinite in row 1"):
        DecisionTreeClassifier().fit(bad, [0, 1])
    with pytest.raises(DataError, match="'size' is infinite in row 2"):
        DecisionTreeClassifier().fit({"size": [0, 1, np.inf]}, [0, 0, 1], [0, 1, 1])
    with pytest.raises(DataError, match="'size' is infinite in row 1"):
        DecisionTreeClassifier().fit({"size": [1, 2]}, [0, 1]).predict(bad)
    with pytest.raises(DataError, match="negative in row 1"):
        DecisionTreeRegressor(criterion="poisson").fit([[1], [2]], [1, -1])


def test_an_unfitted_tree_has_no_fitted_attributes():
    tree = DecisionTreeClassifier()
    assert not any(hasattr(tree, name) for name in ("classes_", "tree_", "n_features_in_"))
    with pytest.raises(NotFittedError):
        tree.predict([[1]])


def test_a_very_deep_tree_pickles_and_copies():
    X, y = np.arange(1500)[:, None], np.arange(1500) % 2
    tree = DecisionTreeClassifier().fit(X, y)
    assert tree.get_depth() == 1499
    for twin in pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree):
        assert_array_equal(twin.predict(X), y)
    assert_array_equal(tree.decision_path(X).sum(axis=1).flat, tree.tree_.depths[tree.apply(X)] + 1)


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.lil_array])
def test_sparse_is_dense(layout, rng):
    X = rng.normal(size=(200, 30)) * (rng.random((200, 30)) < 0.2)
    y = X[:, :5].sum(axis=1)
    dense, thin = DecisionTreeRegressor().fit(X, y), DecisionTreeRegressor().fit(layout(X), y)
    assert dense.tree_.nodes.tobytes() == thin.tree_.nodes.tobytes()
    assert_allclose(dense.predict(layout(X)), y, atol=1e-12)


@pytest.mark.parametrize(
    "name", ["children_left", "children_right", "feature", "threshold", "value"]
)
def test_an_edit_that_would_change_no_prediction_is_refused(name):
    tree = DecisionTreeClassifier().fit([[0], [1]], [0, 1]).tree_
    with pytest.raises(ValueError, match="read-only"):
        getattr(tree, name)[0] = -1
    assert tree.compute_node_depths().tolist() == [1, 2, 2]


def test_class_weights_that_overflow_are_refused():
    with pytest.raises(ValueError, match="class_weight add up to more"):
        DecisionTreeClassifier(class_weight={0: 1e308, 1: 1e308}).fit([[0], [1]], [0, 1])


def test_rows_of_numerals_from_a_column_of_text():
    codes = np.array([["01"], ["02"], ["A1"], ["A1"]])
    tree = DecisionTreeClassifier().fit(codes, [0, 1, 2, 2])
    assert tree.predict(codes[:2]).tolist() == [0, 1]


@pytest.mark.parametrize(
    "times",
    [
        pd.to_datetime([0, 30, 60], unit="h"),
        pd.to_datetime([0, 30, 60], unit="h", utc=True).tz_convert("Asia/Tokyo"),
        pd.to_timedelta([0, 30, 60], unit="h"),
    ],
)
def test_times_as_levels_match_in_any_form(times):
    plain = pd.DataFrame({"when": times})
    forms = [plain, plain.astype("category"), plain.astype(object)]
    for training in forms:
        tree = DecisionTreeRegressor(categorical_features=["when"]).fit(training, [0, 1, 2])
        for rows in forms:
            assert tree.predict(rows).tolist() == [0, 1, 2]
            assert [tree.predict(rows[row : row + 1])[0] for row in range(3)] == [0, 1, 2]


@pytest.mark.parametrize("constraints", [[1, 0, 0, 0], [1, -1, 0, 0], [1, 1, 1, 1]])
def test_constrained_trees_are_scikit_learns(constraints, rng):
    from sklearn import tree as theirs

    X = rng.normal(size=(400, 4)).astype(np.float32)
    y, weights = X[:, 0] + X[:, 2] + rng.normal(size=400), rng.random(400)
    choices = {"max_depth": 4, "min_samples_leaf": 10, "monotonic_cst": constraints}
    ours, wanted = (
        kind(**choices).fit(X, y, weights).predict(X)
        for kind in (DecisionTreeRegressor, theirs.DecisionTreeRegressor)
    )
    assert ours == pytest.approx(wanted)


@pytest.mark.parametrize("leaves", [1, 2])
def test_the_work_of_a_pruned_copy_says_why_a_node_is_a_leaf(leaves):
    rows = np.arange(8.0)
    model = DecisionTreeRegressor().fit(rows[:, None], rows).prune(4).prune(leaves)
    work = model.show_work(rows[:, None], rows, node=leaves - 1)
    assert "is a leaf: the tree was pruned by `prune`." in str(work)
    assert str(model.summary()).count("cut back by `prune`") == 1


def test_a_subclass_inherits_its_parents_own_init():
    class Stump(DecisionTreeClassifier):
        def __init__(self, criterion="entropy"):
            super().__init__(criterion=criterion, max_depth=1)

    class Named(Stump):
        pass

    assert Named().get_params() == {"criterion": "entropy"}
    assert Named().fit([[1], [2], [3]], ["a", "b", "c"]).get_n_leaves() == 2
