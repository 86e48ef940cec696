import itertools

import numpy as np
import pytest
from mixed_rows import as_classes, mixed_rows

from plaintree import DecisionTreeClassifier, DecisionTreeRegressor, PlaintreeError

pytestmark = pytest.mark.filterwarnings("ignore::plaintree.PlaintreeWarning")


@pytest.mark.parametrize("seed", range(4))
def test_no_row_of_the_whole_grid_is_nearer(seed):
    random = np.random.default_rng(seed)
    grid = [list(row) for row in itertools.product(range(8), range(30), "abcd")]
    rows = [grid[0], grid[-1], *(grid[i] for i in random.choice(len(grid), 60))]
    model = DecisionTreeClassifier().fit(rows, random.integers(3, size=len(rows)))
    answers = model.predict(grid)
    for index in random.choice(len(grid), 10):
        a, b, level = row = grid[index]
        moves = np.array([[abs(a - x) / 7, abs(b - y) / 29, level != z] for x, y, z in grid])
        for to, fixed in (None, []), ((answers[index] + 1) % 3, []), (None, [0, 1]), (None, [1]):
            wanted = answers != answers[index] if to is None else answers == to
            wanted &= ~moves[:, fixed].any(axis=1)
            result = model.what_if(row, to, fixed)
            assert result.distance == pytest.approx(moves.sum(axis=1)[wanted].min(initial=np.inf))


def test_predict_confirms_it_on_every_kind_of_column():
    rows, y = mixed_rows(300, 0)
    model = DecisionTreeClassifier(max_depth=7).fit(rows, as_classes(y))
    for row in mixed_rows(60, 1, unseen=True)[0]:
        result = model.what_if(row, to="high", fixed=["size"])
        if result:
            assert model.predict(result.row)[0] == result.prediction == "high"
            assert result.row == row | result.changes
            assert "size" not in result.changes
        assert str(result).startswith("Predicted")


@pytest.mark.parametrize("dtype", ["f4", "f8", "M8[s]", "m8[s]"])
def test_a_value_is_moved_just_past_the_threshold(dtype):
    x = np.array([1.25, 2.5, 7.75]).astype(dtype) if "f" in dtype else np.array([1, 2, 7], dtype)
    model = DecisionTreeClassifier().fit({"x": x}, [0, 0, 1])
    result = model.what_if({"x": x[0]})
    assert "to just above" in str(result)
    assert model.predict(result.row)[0] == 1
    assert model.predict(model.what_if({"x": x[2]}).row)[0] == 0


def test_a_numeric_target_is_reached_or_brought_into_a_range():
    model = DecisionTreeRegressor().fit({"x": [0, 1, 2, 3, 4]}, [0, 10, 20, 30, 40])
    assert model.what_if({"x": 2}, to=35).changes == {"x": 4}
    assert model.what_if({"x": 2}, to=15).changes == {"x": 1}
    assert model.what_if({"x": 4}, to=(None, 25)).changes == {"x": 2}
    assert model.what_if({"x": 2}, to=(15, 25)).changes == {}
    assert "No change gives" in str(model.what_if({"x": 2}, to=41))


def test_a_value_is_erased_only_as_a_last_resort():
    model = DecisionTreeClassifier().fit({"x": [0, 0, 1, 1, None, None]}, [0, 0, 1, 1, 2, 2])
    assert model.what_if({"x": -50}).changes == {"x": 1}
    assert model.what_if({"x": -50}, to=2).changes == {"x": None}
    assert model.what_if({"x": None}, to=1).changes == {"x": 1}


def test_fixed_columns_can_leave_no_way():
    model = DecisionTreeClassifier().fit({"Age": [20, 60]}, ["a", "b"])
    result = model.what_if({"Age": 20}, fixed="Age")
    assert not result
    assert "No change that leaves Age alone gives another answer" in str(result)
    with pytest.raises(PlaintreeError, match="Did you mean 'Age'"):
        model.what_if({"Age": 20}, fixed=["age"])
    with pytest.raises(PlaintreeError, match="Choose a or b"):
        model.what_if({"Age": 20}, to="c")
