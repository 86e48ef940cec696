import gzip
import json
import pickle
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from export.engines import expected_of
from sklearn import ensemble
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

import plaintree
from plaintree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ModelFileError,
    PlaintreeError,
    RandomForestClassifier,
    RandomForestRegressor,
)
from plaintree.export.model_file.trees import TreeArrays
from plaintree.export.model_file.values import read_value, value_record
from plaintree.model.model import Findings, Provenance, Size
from plaintree.model.scores import Score
from plaintree.table.schema import Column, Kind, Spelling, Target


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


@pytest.fixture
def reloaded(path):
    def reload(model):
        model.save(path)
        return plaintree.load(path)

    return reload


@pytest.fixture
def emoji(examples):
    return DecisionTreeClassifier().fit(examples / "emoji.csv", "Emoji User")


def test_a_small_tree_is_strict_json_with_a_line_for_each_node(emoji, path):
    emoji.save(path)
    text = path.read_text()
    document = json.loads(text, parse_constant=pytest.fail)
    assert (document["format"], document["version"]) == ("plaintree model", 1)
    assert '\n      {"depth": 0, "column": "Age", "threshold": 49.0, "missing": "left", ' in text
    assert '\n      {"depth": 1, "rows": 5, "weights": [0, 5], "impurity": 0.0},\n' in text


def test_a_forest_comes_back_with_its_parameters_attributes_and_findings(penguins, reloaded):
    options = {"class_weight": {"Adelie": 2}, "max_features": 0.5, "random_state": np.int64(3)}
    model = RandomForestClassifier(30, oob_score=True, oob_importance=True, **options)
    loaded = reloaded(model.fit(penguins, "species"))
    assert type(loaded) is RandomForestClassifier
    assert loaded.get_params() == model.get_params()
    assert loaded.model_.findings == model.model_.findings
    assert repr(loaded.model_.schema) == repr(model.model_.schema)
    for name in "oob_score_", "oob_decision_function_", "oob_importances_", "feature_importances_":
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name))
    assert loaded.estimators_[7].to_text() == model.estimators_[7].to_text()
    for copy in loaded, clone(loaded).fit(penguins, "species"), pickle.loads(pickle.dumps(loaded)):
        assert expected_of(copy, penguins) == expected_of(model, penguins)


@pytest.mark.parametrize(
    "labels",
    [
        [2, 10],
        [False, True],
        ["a", "é\ud800"],
        [1.0, 2.0],
        np.uint8([1, 2]),
        np.array([*"ab"], "O"),
    ],
)
def test_labels_keep_their_type(labels, reloaded):
    model = DecisionTreeClassifier().fit([[0], [1]], labels)
    np.testing.assert_array_equal(reloaded(model).classes_, model.classes_, strict=True)


def test_labels_of_bytes_come_back(reloaded):
    model = DecisionTreeClassifier().fit([[0], [1]], np.array([b"no", b"yes"]))
    assert reloaded(model).predict([[0], [1]]).tolist() == [b"no", b"yes"]


@pytest.mark.parametrize(
    "value",
    [{1: 2.5, "a": None}, [{False: 1}], (1, ["x"]), np.inf, GroupKFold(3), TimeSeriesSplit(gap=2)],
)
def test_a_parameter_of_any_plain_type_comes_back(value):
    assert repr(read_value(json.loads(json.dumps(value_record(value), allow_nan=False)))) == repr(
        value
    )


def test_a_parameter_that_is_code_is_named_when_fitting_again(reloaded):
    def closeness(truth, guess):
        return 1.0

    X, y = np.arange(40)[:, None], np.arange(40)
    loaded = reloaded(reloaded(RandomForestRegressor(oob_score=closeness).fit(X, y)))
    assert loaded.oob_score_ == 1.0
    with pytest.raises(PlaintreeError, match=r"'oob_score'.*closeness, which a model file cannot"):
        loaded.fit(X, y)


def test_a_subclass_is_saved_as_the_class_it_extends(reloaded):
    class Stump(DecisionTreeRegressor):
        pass

    assert type(reloaded(Stump().fit([[0], [1]], [0, 1]))) is DecisionTreeRegressor


def test_extreme_trees(reloaded):
    X = np.arange(1500)[:, None]
    assert reloaded(DecisionTreeClassifier().fit(X, X[:, 0] % 2)).get_depth() == 1499
    assert reloaded(DecisionTreeRegressor().fit(X, np.full(1500, 19.99))).predict(X)[0] == 19.99
    huge = DecisionTreeRegressor().fit([[1e300], [2e300]], [1e200, -1e200], [1e18, 1e-30])
    assert reloaded(huge).predict([[2e300]]) == huge.predict([[2e300]])


@pytest.mark.parametrize("name", ["RandomForestClassifier", "RandomForestRegressor"])
def test_a_saved_forest_is_under_half_of_scikit_learns_pickle(name, rng, tmp_path):
    X, y = rng.random((1000, 5)), rng.integers(2, size=1000) + rng.random(1000) * ("Reg" in name)
    model = getattr(plaintree, name)(10).fit(X, y)
    limit = len(pickle.dumps(getattr(ensemble, name)(10).fit(X, y))) / 2
    for file in tmp_path / "forest.json", tmp_path / "forest.json.gz":
        model.save(file)
        assert file.stat().st_size < limit
        assert (plaintree.load(file).predict(X) == model.predict(X)).all()
    assert gzip.decompress(file.read_bytes()) == file.with_suffix("").read_bytes()


def test_a_model_that_compresses_very_well_still_loads(tmp_path):
    model = DecisionTreeClassifier().fit({"x": ["a" * 10**7, "b"]}, [0, 1])
    model.save(tmp_path / "model.json.gz")
    assert plaintree.load(tmp_path / "model.json.gz").predict({"x": "b"}) == 1


def test_a_failed_save_leaves_the_old_file(emoji, path):
    path.write_text("old")
    with pytest.raises(NotFittedError):
        DecisionTreeClassifier().save(path)
    with pytest.raises(PlaintreeError, match=r"Cannot save.*max_depth"):
        emoji.set_params(max_depth="deep").save(path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (b"", "it is empty"),
        (b"a,b\n1,2\n", "not a plaintree model file"),
        (pickle.dumps([1]), "not a plaintree model file"),
        (b'{"a": 1}', "not a plaintree model file"),
        (b'{"format": "plaintree model",\n"ver', "cut short at line 2"),
        (b'{"format": "plaintree model", "version": 99}', "version 99 of the format.*Upgrade"),
        (b'{"a": NaN}', "strict JSON"),
        (b'{"a": ' + b"[" * 10**6, "nested too deeply"),
        (b'{"a": "\xff"}', "damaged"),
        (gzip.compress(b'{"a": 1}')[:-5], "cut short"),
        (gzip.compress(b"{" + b" " * 10**7), "unzips to over 50 times"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_model_is_named(content, problem, path):
    path.write_bytes(content)
    with pytest.raises(ModelFileError, match=f"Cannot load .*model.json: .*{problem}"):
        plaintree.load(path)


def test_a_path_that_cannot_be_read(path):
    with pytest.raises(ModelFileError, match="no such file"):
        plaintree.load(path)
    with pytest.raises(ModelFileError, match="Cannot load"):
        plaintree.load(path.parent)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"column": "Age"', '"column": "Height"', "column does not exist"),
        ('"column": "Age"', '"column": "Owns Phone"', "does not suit its column"),
        ('"threshold": 49.0', '"threshold": "nan"', "threshold is not a number"),
        ('"threshold": 49.0', '"threshold": true', "'threshold' cannot hold True"),
        ('_levels": ["Yes"]', '_levels": ["Maybe"]', "level that its column lacks"),
        ('_levels": ["Yes"]', '_levels": ["Yes", "Yes"]', "repeated"),
        ('"weights": [0, 5]', '"weights": [0, 0]', "no weight"),
        ('"weights": [0, 5]', '"weights": [0, 5, 1]', "differ in length"),
        ('{"depth": 1, "rows": 5, "weights": [0, 5], "impurity": 0.0},', "", "lacks a child"),
        ('"depth": 1', '"depth": 2', "out of place"),
        ("DecisionTreeClassifier", "os.system", "class of estimator is unknown"),
        ("DecisionTreeClassifier", "DecisionTreeRegressor", "not that of a"),
        ('"n_jobs": null', '"n_jobs": "many"', "n_jobs"),
    ],
)
def test_a_damaged_model_is_named(emoji, path, old, new, problem):
    emoji.save(path)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ModelFileError, match=problem):
        plaintree.load(path)


@pytest.mark.parametrize(("column", "target"), [("caf\udce9", "y"), ("x", "caf\udce9")])
def test_a_name_that_is_not_unicode_is_kept(column, target, reloaded):
    """Python's `surrogateescape` makes such names, and release 0.1.0 saved them."""
    rows = {column: [1, 2], target: ["a", "b"]}
    model = DecisionTreeClassifier().fit(rows, target)
    for copy in reloaded(model), pickle.loads(pickle.dumps(model)):
        assert copy.predict(rows).tolist() == ["a", "b"] and copy.score(rows) == 1
        with pytest.raises(PlaintreeError, match="not Unicode"):
            copy.to_onnx()


@pytest.mark.parametrize("unit", ["M8[D]", "m8[D]"])
@pytest.mark.parametrize("threshold", [1e300, -1e300, 2.0**63])
def test_a_threshold_that_no_time_can_have_is_refused(unit, threshold, path):
    DecisionTreeClassifier().fit({"time": np.array([0, 9], unit)}, [0, 1]).save(path)
    document = json.loads(path.read_text())
    document["trees"][0][0]["threshold"] = threshold
    path.write_text(json.dumps(document))
    with pytest.raises(ModelFileError, match="beyond any date or duration"):
        plaintree.load(path)


def test_one_changed_letter_of_a_packed_array_is_noticed(penguins, path):
    RandomForestClassifier().fit(penguins, "species").save(path)
    document = json.loads(path.read_text())
    packed = document["trees"]["thresholds"]
    packed["base64"] = "AB"[packed["base64"][0] == "A"] + packed["base64"][1:]
    path.write_text(json.dumps(document))
    with pytest.raises(ModelFileError, match="packed array is damaged"):
        plaintree.load(path)


def test_fields_of_a_later_release_and_an_editors_habits_do_no_harm(emoji, path):
    emoji.save(path)
    text = path.read_text().replace('"name":', '"new": 1, "name":').replace('"n_jobs"', '"new"')
    path.write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig", newline="")
    assert plaintree.load(path).to_text() == emoji.to_text()


def test_many_classes_in_a_small_file_take_little_memory(path):
    DecisionTreeClassifier().fit([[0]], [0]).save(path)
    document, count = json.loads(path.read_text()), 30_000
    document["outputs"][0]["classes"] |= {"shape": [count], "values": list(range(count))}
    document["trees"][0][0]["weights"] = [0] * (count - 1) + [1]
    path.write_text(json.dumps(document))
    tracemalloc.start()
    prediction = plaintree.load(path).predict([[0]])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert prediction == count - 1
    assert peak < 50e6


def test_the_manual_names_every_field():
    manual = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text()
    records = Findings, Size, Provenance, Score
    names = {
        name for each in (*records, Column, Target, Spelling, TreeArrays) for name in each._fields
    }
    assert {*names, *Kind} - set(re.findall(r"`(\w+)`", manual)) == set()


@pytest.mark.parametrize(("times", "version"), [("hm", 1), ("ms", 2)])
def test_minutes_and_seconds_need_version_2(times, version, tmp_path):
    (tmp_path / "runs.csv").write_text("lap,pace\n" + "40:10,fast\n50:30,slow\n" * 20)
    plaintree.fit(tmp_path / "runs.csv", target="pace", times=times).save(tmp_path / "model.json")
    assert json.loads((tmp_path / "model.json").read_text())["version"] == version
