"""predict and evaluate."""

import csv
import gzip
import io
import os
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import plaintree
from plaintree.table.files.formats import decoding


def rows_of(content, separator=","):
    return list(csv.reader(io.StringIO(content, newline=""), delimiter=separator))


@pytest.mark.parametrize("block", [2000, 1 << 20])
def test_predict_adds_the_librarys_answers_to_unchanged_cells(run, monkeypatch, block):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block)
    header, *rows = rows_of(run("predict model.json penguins.csv").out)
    model = plaintree.load("model.json")
    assert [row[:8] for row in [header, *rows]] == rows_of(Path("penguins.csv").read_text())
    assert header[8:] == ["prediction", *(f"probability_{name}" for name in model.classes_)]
    assert [row[8] for row in rows] == model.predict("penguins.csv").tolist()
    shares = np.array([row[9:] for row in rows], float)
    assert (shares == model.predict_proba("penguins.csv")).all()


def test_every_output_holds_the_same_rows(run, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 2000)
    expected = rows_of(run("predict model.json penguins.csv").out)
    before = set(os.listdir())
    names = {"out.csv", "out.tsv", "out.csv.gz", "out.parquet"}
    for name in names:
        assert run("predict model.json penguins.csv -o", name).out == ""
    assert set(os.listdir()) == before | names
    assert rows_of(Path("out.csv").read_text()) == expected
    assert rows_of(Path("out.tsv").read_text(), "\t") == expected
    assert rows_of(gzip.decompress(Path("out.csv.gz").read_bytes()).decode()) == expected
    assert rows_of(pl.read_parquet("out.parquet").write_csv()) == expected


def test_each_row_alone_gets_the_answer_that_it_has_in_the_file(run):
    lines = ["zip;day;price;sold", "007;13/02/2024;1.500,5;no", "12;01/03/2024;1.200;yes"]
    Path("sales.csv").write_text("\n".join(lines))
    for column in "zip", "day", "price":
        others = [name for name in ("zip", "day", "price") if name != column]
        run("fit sales.csv --target sold -o sales.json", *(f"--ignore={name}" for name in others))
        for line, answer in zip(lines[1:], ["no", "yes"], strict=True):
            Path("one.csv").write_text(f"{lines[0]}\n{line}\n")
            assert rows_of(run("predict sales.json one.csv").out)[1][:5] == [
                *line.split(";"),
                answer,
            ]


def test_added_text_is_never_a_formula_and_the_input_stays(run):
    labels = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "-5", "plain"]
    frame = pl.DataFrame({"x": range(6), "y": labels})
    plaintree.DecisionTreeClassifier().fit(frame, "y").save("odd.json")
    frame.write_csv("odd.csv")
    _, *rows = rows_of(run("predict odd.json odd.csv").out)
    assert [row[1] for row in rows] == labels
    assert [row[2] for row in rows] == ["'=1+1", "'@SUM(A1)", "'+cmd", "'-2+3", "-5", "plain"]
    run("predict odd.json odd.csv -o odd.parquet")
    assert pl.read_parquet("odd.parquet")["prediction"].to_list() == labels


def test_scoring_twice_keeps_the_first_predictions(run):
    run("predict model.json penguins.csv -o once.csv")
    twice = run("predict model.json once.csv")
    assert rows_of(twice.out)[0][8::4] == ["prediction", "prediction_2"]
    assert "prediction_2" in twice.err


def test_parquet_keeps_its_types_and_can_be_written_as_csv(run):
    extra = {"tags": pl.lit([1, 2]), "wait": timedelta(hours=1), "raw": pl.lit(b"a")}
    frame = plaintree.read_table("penguins.csv").with_columns(**extra)
    frame.write_parquet("in.parquet")
    run("predict model.json in.parquet -o out.parquet")
    assert pl.read_parquet("out.parquet")[:, :11].equals(frame)
    assert rows_of(run("predict model.json in.parquet").out)[1][8:11] == ["[1, 2]", "PT1H", "61"]


def test_unseen_levels_are_reported_once(run, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 2000)
    Path("new.csv").write_text(Path("penguins.csv").read_text().replace("Biscoe", "Biscow"))
    assert run("predict model.json new.csv").err.count("did you mean 'Biscoe'") == 1


def test_a_late_fault_leaves_the_old_output_whole(refused, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 2000)
    Path("bad.csv").write_text(
        Path("penguins.csv").read_text() + "Adelie,Dream,long,1,1,1,male,1\n"
    )
    for name in "out.csv", "out.parquet":
        Path(name).write_text("precious")
        assert "'long' in line 346" in refused("predict model.json bad.csv -o", name)


def test_evaluate_agrees_with_scikit_learn_on_classes(run):
    truth = plaintree.read_table("penguins.csv")["species"]
    said = plaintree.load("model.json").predict("penguins.csv")
    out = run("evaluate model.json penguins.csv").out
    assert f"Accuracy: {metrics.accuracy_score(truth, said):.1%}" in out
    assert "Baseline: 44.2%, always guessing Adelie" in out
    matrix = [line.split()[1:4] for line in out.split("\n\n")[2].splitlines()[1:4]]
    assert (np.array(matrix, int) == metrics.confusion_matrix(truth, said)).all()


def test_evaluate_agrees_with_scikit_learn_on_numbers(run):
    rows = plaintree.read_table("penguins.csv").drop_nulls("body_mass_g")
    model = plaintree.DecisionTreeRegressor(max_depth=2).fit(rows, "body_mass_g")
    model.save("mass.json")
    _, out, err = run("evaluate mass.json penguins.csv")
    assert "Left out 2 of 344 rows" in err
    assert f"{model.score(rows):.3f}" in out
    assert f"{metrics.mean_absolute_error(rows['body_mass_g'], model.predict(rows)):.1f}" in out


def test_predict_adds_the_interval(run, refused):
    model = plaintree.fit("penguins.csv", "body_mass_g")
    model.save("mass.json")
    for option, coverage in ("--interval", 0.9), ("--coverage 0.5", 0.5):
        frame = pl.read_csv(run(f"predict mass.json penguins.csv {option}").out.encode())
        bounds = frame["prediction_low", "prediction_high"].to_numpy()
        assert bounds == pytest.approx(model.predict_interval("penguins.csv", coverage))
    assert "numeric targets" in refused("predict model.json penguins.csv --interval")
    assert "0.5 to 0.99" in refused("predict mass.json penguins.csv --coverage 90")


def test_evaluate_counts_a_new_class_as_wrong_and_takes_another_name(run, refused):
    content = Path("penguins.csv").read_text().replace("species", "kind")
    Path("new.csv").write_text(content.replace("Gentoo", "Emperor"))
    assert "no column 'species'" in refused("evaluate model.json new.csv")
    line = run("evaluate model.json new.csv --target kind").out.split("\n\n")[2].splitlines()[-2]
    assert line.startswith("(not in training)") and line.endswith(" 0.0%")


def test_a_target_may_be_named_like_a_keyword_of_polars(run):
    frame = pl.DataFrame({"x": range(40), "self": ["no", "yes"] * 20})
    plaintree.DecisionTreeClassifier().fit(frame, "self").save("self.json")
    frame.write_csv("self.csv")
    assert "Accuracy: 100.0%" in run("evaluate self.json self.csv").out


def test_many_classes_are_listed_and_not_tabulated(run):
    frame = pl.DataFrame({"x": range(40), "y": [f"c{x // 2}" for x in range(40)]})
    plaintree.DecisionTreeClassifier(max_leaf_nodes=19).fit(frame, "y").save("many.json")
    frame.write_csv("many.csv")
    out = run("evaluate many.json many.csv").out
    assert "Accuracy: 95.0%" in out
    assert out.splitlines()[-2].startswith("commonest mistakes")
