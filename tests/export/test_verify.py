from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from export.engines import connected, execute

from plaintree import DataError, DecisionTreeClassifier, PlaintreeError, PlaintreeWarning, fit
from plaintree.export import verify

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture(scope="module")
def model():
    return DecisionTreeClassifier().fit(PENGUINS, "species")


@pytest.mark.parametrize("how", [("sql", "duckdb"), ("sql", "sqlite"), ("onnx",), ("python",)])
def test_a_right_export_passes(model, how):
    for rows in PENGUINS, pd.read_csv(PENGUINS):
        verification = model.verify(rows, *how)
        assert verification.ok
        assert "on all 344 rows" in str(verification)


@pytest.mark.parametrize("how", [("sql", "duckdb"), ("sql", "sqlite"), ("onnx",), ("python",)])
def test_classes_past_64_bits_stay_apart_as_text(how):
    model = DecisionTreeClassifier().fit({"x": [2, 4]}, [2**64 + 1, 2**64 + 2])
    assert model.verify({"x": [2, 4]}, *how).ok
    assert f"'{2**64 + 2}'" in model.to_sql()


@pytest.mark.parametrize("wrong", [("<=", "<"), ("THEN 1.0e0", "THEN 0.999e0"), ("1.0e0", "NULL")])
def test_a_wrong_label_or_probability_is_reported(wrong, monkeypatch):
    model = DecisionTreeClassifier().fit({"x": [2, 4]}, ["a", "b"])
    monkeypatch.setattr(verify, "to_sql", lambda *_, keep: model.to_sql(keep=keep).replace(*wrong))
    verification = model.verify({"x": [3]})
    assert not verification.ok
    assert "differs on 1 of 1 row:\n  row 1: the model gives ['a', 1.0, 0.0]" in str(verification)


def test_what_cannot_be_verified_says_so(model):
    with pytest.raises(PlaintreeError, match="needs a server"):
        model.verify(PENGUINS, "sql", "postgres")
    with pytest.raises(PlaintreeError, match="not 'dot'"):
        model.verify(PENGUINS, "dot")
    with pytest.raises(DataError, match="no rows"):
        model.verify(pd.read_csv(PENGUINS).head(0))


def written(path, cells):
    path.write_text(
        "x,y\n" + "".join(f'"{x}",{y}\n' for x, y in zip(cells, "ab", strict=True)) * 30
    )
    return path


@pytest.mark.parametrize("how", [("sql", "duckdb"), ("sql", "sqlite"), ("python",)])
def test_the_export_gets_a_file_as_it_is_written(how, tmp_path):
    train, new = tmp_path / "train.csv", tmp_path / "new.csv"
    model = DecisionTreeClassifier().fit(written(train, ["red", "blue"]), "y")
    assert len(model.verify(written(new, ["RED", "BLUE"]), *how).mismatches) == 30

    model = fit(written(train, ["$5", "$1,200"]), "y")
    with pytest.raises(PlaintreeError, match=r"fails on these rows in .*\$5"):
        model.verify(train, *how)
    assert model.verify(written(new, ["5", "1200"]), *how).ok


def test_duckdb_infers_its_own_types(tmp_path):
    """It reads 1.200 as a fraction, where the file's other cells show that it is 1200."""
    path = tmp_path / "prices.csv"
    path.write_text("x;y\n" + "900;a\n1.200;b\n" * 30)
    model = fit(path, "y", decimal=",")
    assert model.predict(path).tolist() == ["a", "b"] * 30
    assert len(model.verify(path).mismatches) == 30


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite", "postgres", "mysql"])
def test_a_table_is_verified_in_its_own_database(dialect, monkeypatch):
    monkeypatch.setattr(verify, "_BATCH_ROWS", 2)
    days = pd.to_datetime(["2026-01-01", "2026-03-01"] * 4)
    frame = pd.DataFrame({"day": days, "paid": [0.1, 0.1, 0.5, 0.5] * 2, "plan": [*"aaaabbbb"]})
    model = DecisionTreeClassifier().fit(frame.assign(unused=1), range(8))
    kind = "TEMPORARY" * (dialect != "mysql")
    with connected(dialect) as connection:
        execute(
            connection,
            f"CREATE {kind} TABLE people (day DATE, paid REAL, plan TEXT)",
            "INSERT INTO people VALUES ('2026-01-02', 0.2, 'a'), (NULL, NULL, 'a'), "
            "('2026-04-01', 0.7, 'b')",
        )
        verification = model.verify(connection, table="people")
        assert (verification.ok, verification.n_rows) == (True, 3)

        query = model.to_sql(dialect, "people", keep=list(frame)).replace("THEN 7", "THEN 9")
        monkeypatch.setattr(verify, "to_sql", lambda *_: query.replace("ELSE 7", "ELSE 9"))
        (mismatch,) = model.verify(connection, table="people").mismatches
        assert (mismatch.row, mismatch.expected[0], mismatch.found[0]) == (2, 7, 9)


def test_a_database_is_only_read(model, tmp_path):
    with duckdb.connect(tmp_path / "zoo.db") as connection:
        connection.execute("CREATE TABLE data AS FROM read_csv(?, nullstr='NA')", [str(PENGUINS)])
    with duckdb.connect(tmp_path / "zoo.db", read_only=True) as connection:
        assert "on all 344 rows" in str(model.verify(connection))
        with pytest.raises(PlaintreeError, match=r"fails on these rows in DuckDB .*absent"):
            model.verify(connection, table="absent")


@pytest.mark.parametrize("writer", ["ndjson", "parquet", "excel"])
def test_other_formats(model, writer, tmp_path):
    frame, path = pl.read_csv(PENGUINS, null_values="NA"), tmp_path / "rows.data"
    frame = frame.with_columns(tags=pl.concat_list("year"))
    getattr(frame, f"write_{writer}")(path)
    for how in ("sql", "duckdb"), ("sql", "sqlite"), ("python",):
        assert model.verify(path, *how).ok


@pytest.mark.parametrize("to", ["sql", "onnx", "python"])
def test_an_unseen_level_is_warned_of_once(to):
    model = DecisionTreeClassifier().fit({"x": ["a", "b"]}, [0, 1])
    with pytest.warns(PlaintreeWarning, match="not seen") as seen:
        assert model.verify({"x": ["a", "c"]}, to=to).ok
    assert len(seen) == 1


def test_rows_that_duckdb_returns_in_another_order_still_agree():
    # It runs a long IN list as a join, on several threads if the table has several row groups.
    codes = np.random.default_rng(0).integers(0, 40, 250_000)
    frame = pl.DataFrame({"town": codes.astype(str), "y": codes % 2}).cast({"town": pl.String})
    model = fit(frame[:1000], "y", categorical=["town"])
    assert model.verify(frame).ok
