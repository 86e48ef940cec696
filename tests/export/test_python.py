import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from export.engines import python_module

from plaintree import DecisionTreeClassifier, RandomForestClassifier

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


def test_it_runs_without_any_library(tmp_path):
    model = RandomForestClassifier(3, bootstrap=False).fit({"x": ["é", "日本"]}, ["a", "b"])
    (tmp_path / "model.py").write_text(model.to_python(), encoding="utf-8")
    program = "import model; print(model.predict({'x': 'é'}), model.predict_proba(['日本']))"
    printed = subprocess.check_output(
        [sys.executable, "-SE", "-c", program], cwd=tmp_path, text=True
    )
    assert printed == "a [0.0, 1.0]\n"


def test_it_takes_the_rows_of_a_csv_reader():
    model = DecisionTreeClassifier().fit(PENGUINS, "species")
    predict = python_module(model)["predict"]
    with PENGUINS.open() as file:
        assert list(map(predict, csv.DictReader(file))) == model.predict(PENGUINS).tolist()


def test_it_takes_the_cells_of_pandas_and_numpy():
    times = pd.Series(pd.to_datetime(["2026-01-01", "2026-01-03", None]))
    columns = [times, times - times[0], pd.array([1, 2, None]), pd.array([True, False, None])]
    for column in map(pd.Series, columns):
        predict = python_module(DecisionTreeClassifier().fit({"x": column}, [0, 1, 2]))["predict"]
        assert [predict({"x": cell}) for cell in column] == [0, 1, 2]
        assert [predict([cell]) for cell in column.to_numpy()] == [0, 1, 2]


def test_a_row_that_lacks_a_cell_is_an_error():
    predict = python_module(DecisionTreeClassifier().fit(np.eye(2), [0, 1]))["predict"]
    with pytest.raises(ValueError, match="1 cells, and the model reads 2"):
        predict([0])
    with pytest.raises(KeyError, match="x0"):
        predict({})


def test_no_name_or_label_becomes_code():
    text = '"""\nraise SystemExit\r# coding: rot13 \u2028\'\\'
    model = DecisionTreeClassifier().fit(
        pd.DataFrame({text: [text, "b"], text * 2: [text, "c"]}), text * 2
    )
    assert python_module(model)["predict"]({text: text}) == text


@pytest.mark.parametrize(
    "cells",
    [
        pd.cut([1, 5, 9], 3),
        pd.to_datetime(["2026-03-11 00:00", "2026-03-11 10:30", "2026-03-12 00:00"]),
        [-np.inf, 1, np.inf],
    ],
)
def test_levels_are_found_in_the_frames_own_cells(cells):
    frame = pd.DataFrame({"x": cells})
    model = DecisionTreeClassifier(categorical_features=["x"]).fit(frame, [*"abc"])
    assert list(map(python_module(model)["predict"], frame.to_dict("records"))) == [*"abc"]
