"""Run each export in the real thing, on a polars frame stored as that engine's users would."""

import datetime as dt
import os
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import polars as pl
import pytest

DIALECTS = ["duckdb", "sqlite", "postgres"]
ENGINES = [*DIALECTS, "onnx", "python"]

POSTGRES_TYPES = {
    pl.Float64: "float8",
    pl.Float32: "real",
    pl.Int64: "bigint",
    pl.Boolean: "boolean",
    pl.String: "text",
    pl.Date: "date",
    pl.Datetime: "timestamp",
    pl.Duration: "interval",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def run_duckdb(query, frame):
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'Asia/Kathmandu'")
        connection.register("frame", frame.to_arrow())
        connection.execute("CREATE TABLE data AS SELECT * FROM frame")
        cursor = connection.execute(query)
        return [each[0] for each in cursor.description], cursor.fetchall()


def run_sqlite(query, frame):
    def stored(cell, separator):
        if isinstance(cell, dt.timedelta):
            return cell.total_seconds()
        if isinstance(cell, dt.datetime):
            return cell.isoformat(separator)
        return str(cell) if isinstance(cell, dt.date) else cell

    rows = [[stored(cell, " T"[i % 2]) for cell in row] for i, row in enumerate(frame.rows())]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE data ({', '.join(map(quoted, frame.columns))})")
        connection.executemany(f"INSERT INTO data VALUES ({', '.join('?' * frame.width)})", rows)
        cursor = connection.execute(query)
        return [each[0] for each in cursor.description], cursor.fetchall()


def run_postgres(query, frame):
    if not (address := os.environ.get("PLAINTREE_TEST_POSTGRES")):
        pytest.skip("no PostgreSQL server: source .ci/postgres.sh, or set PLAINTREE_TEST_POSTGRES")
    import psycopg

    columns = [
        f"{quoted(name)} {POSTGRES_TYPES[dtype.base_type()]}"
        + "tz" * bool(getattr(dtype, "time_zone", None))
        for name, dtype in frame.schema.items()
    ]
    with psycopg.connect(address) as connection, connection.cursor() as cursor:
        cursor.execute("SET TimeZone = 'Asia/Kathmandu'; SET jit = off")
        cursor.execute(f"CREATE TEMPORARY TABLE data ({', '.join(columns)})")
        with cursor.copy("COPY data FROM STDIN") as copy:
            for row in frame.rows():
                copy.write_row(row)
        cursor.execute(query)
        return [each.name for each in cursor.description], cursor.fetchall()


def run_sql(dialect, query, frame):
    """The names of the result's columns, and its rows."""
    return {"duckdb": run_duckdb, "sqlite": run_sqlite, "postgres": run_postgres}[dialect](
        query, frame
    )


def run_onnx(model, frame):
    """The inputs are built from what the graph says of them, as another language's user would."""
    import onnx
    import onnxruntime

    proto = model.to_onnx()
    onnx.checker.check_model(proto, full_check=True)
    inputs = {}
    for declared in proto.graph.input:
        series, form = frame[declared.name], declared.doc_string
        if form.startswith("string"):
            cells = series.cast(pl.String).fill_null(form.split("'")[1]).to_numpy()
        elif form.startswith("int64"):
            cells = series.to_numpy()
            cells = cells.astype(f"{cells.dtype.kind}8[us]").astype(np.int64)
        else:
            cells = series.cast(pl.Float64, strict=False).to_numpy()
        inputs[declared.name] = cells
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, inputs)


def python_module(model):
    module = {}
    exec(model.to_python(), module)
    return module


def results_of(engine, model, frame):
    """A row for each of the frame's: the predictions, then the probabilities."""
    if engine in DIALECTS:
        return [list(row) for row in run_sql(engine, model.to_sql(engine, keep=[]), frame)[1]]
    if engine == "onnx":
        return side_by_side(sorted(run_onnx(model, frame), key=np.ndim))
    module = python_module(model)
    rows = frame.rows(named=True)
    parts = [np.array([module["predict"](row) for row in rows], object)]
    if "predict_proba" in module:
        shares = [module["predict_proba"](row) for row in rows]
        parts.append([np.hstack(each) for each in shares])
    return side_by_side(parts)


def side_by_side(parts):
    return np.column_stack([np.asarray(part).astype(object) for part in parts]).tolist()


def expected_of(model, data):
    parts = [model.predict(data)]
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(data)
        parts += shares if isinstance(shares, list) else [shares]
    return side_by_side(parts)


def assert_agrees(engine, model, frame):
    """To the last bit."""
    assert results_of(engine, model, frame) == expected_of(model, frame)
