import sys

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from plaintree import DecisionTreeClassifier, DecisionTreeRegressor, PlaintreeError

FRAME = pd.DataFrame(
    {
        "size": [1.5, 2.5, None, 4.0],
        "colour": ["red", "blue", None, "red"],
        "day": pd.to_datetime(["2026-01-01", None, "2026-01-03", "2026-01-04"]),
        "member": [True, False, True, False],
    }
)


def session_of(model):
    return onnxruntime.InferenceSession(model.to_onnx().SerializeToString())


def test_each_column_is_a_named_input_in_double_precision():
    model = DecisionTreeClassifier().fit(FRAME, [*"abcd"])
    session = session_of(model)
    assert [(each.name, each.type) for each in session.get_inputs()] == [
        ("size", "tensor(double)"),
        ("colour", "tensor(string)"),
        ("day", "tensor(int64)"),
        ("member", "tensor(double)"),
    ]
    labels, shares = session.run(["prediction", "probabilities"], model.onnx_inputs(FRAME))
    assert labels.tolist() == [*"abcd"]
    assert shares.dtype == np.float64


def test_pythons_missing_values_in_text_are_missing():
    model = DecisionTreeClassifier().fit({"x": [*"aaab", None]}, [0, 0, 0, 1, 2])
    cells = np.array([None, np.nan, pd.NA, "", "<missing>", "new"], object)
    assert session_of(model).run(None, {"x": cells})[0].tolist() == [2, 2, 2, 2, 2, 0]


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(PlaintreeError, match=r'pip install "\.\[onnx\]"'):
        DecisionTreeClassifier().fit(FRAME, [*"abcd"]).to_onnx()


def test_siblings_have_different_numbers():
    """Otherwise ONNX Runtime 1.23 takes a leaf and a split for one node."""
    X, y = np.random.default_rng(0).normal(size=(2, 200, 3))
    nodes = DecisionTreeRegressor().fit(X, y[:, 0]).to_onnx().graph.node
    lists = {each.name: np.array(each.ints) for node in nodes for each in node.attribute}
    assert (lists["nodes_truenodeids"] != lists["nodes_falsenodeids"]).all()


@pytest.mark.parametrize(("levels", "labels"), [("a\ud800", "xy"), ("ab", "x\ud800")])
def test_text_that_is_not_unicode_is_refused(levels, labels):
    model = DecisionTreeClassifier().fit({"x": list(levels)}, list(labels))
    with pytest.raises(PlaintreeError, match=r"ONNX cannot hold .* not Unicode"):
        model.to_onnx()
