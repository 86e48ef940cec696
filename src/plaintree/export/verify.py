"""Run an export on the user's own rows, and compare its results with the model's."""

import datetime as dt
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from decimal import Decimal
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeAlias
from warnings import catch_warnings

import numpy as np
import polars as pl

from plaintree import progress
from plaintree.arrays import Array
from plaintree.engine.predictor import predictor_of
from plaintree.errors import DataError, PlaintreeError, PlaintreeWarning, require
from plaintree.export.inputs import typed_columns
from plaintree.export.onnx import onnx_inputs, to_onnx
from plaintree.export.outputs import result_columns
from plaintree.export.python import to_python
from plaintree.export.sql.dialect import Dialect
from plaintree.export.sql.dialects import DIALECTS, dialect_named
from plaintree.export.sql.query import to_sql
from plaintree.model.model import Model
from plaintree.phrases import counted
from plaintree.table.conforming import Reader, conform
from plaintree.table.files import read_batches
from plaintree.table.files.raw import RawTable, joined
from plaintree.table.schema import Column, Kind
from plaintree.table.sources import is_path
from plaintree.table.table import Table

_Results: TypeAlias = Iterable[tuple[Table, list[Array]]]  # batches of rows, with their results

_BATCH_ROWS = 50_000
_SHOWN = 5
_TOLERANCE = 1e-12  # relative to the largest value: a very long sum is added in groups


class Mismatch(NamedTuple):
    row: int  # counting from 0
    expected: list[Any]  # the predictions, then any probabilities
    found: list[Any]


class Verification(NamedTuple):
    """The result of `verify`. It prints as a short report."""

    engine: str
    n_rows: int
    mismatches: tuple[Mismatch, ...]

    @property
    def ok(self) -> bool:
        """Whether every prediction and probability matched."""
        return not self.mismatches

    def __repr__(self) -> str:
        rows = counted(self.n_rows, "row")
        if self.ok:
            return f"Verified in {self.engine}: the export agrees with the model on all {rows}."
        lines = [f"In {self.engine}, the export differs on {len(self.mismatches):,} of {rows}:"]
        for row, expected, found in self.mismatches[:_SHOWN]:
            lines.append(f"  row {row + 1}: the model gives {expected}, and the export {found}")
        return "\n".join(lines)


def verify(
    model: Model,
    data: Any,
    to: str = "sql",
    dialect: str | None = None,
    table: str | Sequence[str] = "data",
    **reading: Any,
) -> Verification:
    """Score `data` by the model and by its `sql`, `onnx` or `python` export.

    `data` is a path, with the options for `reading` it; a frame; or a connection that has `table`.
    """
    if to == "sql" and hasattr(type(data), "cursor"):
        sql = dialect_named(dialect) if dialect else _dialect_of(data)
        return _compare(model, sql.name, _in_database(model, data, sql, table))
    engines = {"onnx": "ONNX Runtime", "python": "Python"}
    if not (engine := dialect_named(dialect or "duckdb").name if to == "sql" else engines.get(to)):
        raise PlaintreeError(f"Only sql, onnx and python exports can be verified, not {to!r}.")
    if engine not in _IN_PROCESS:
        raise PlaintreeError(
            f"{engine} needs a server, so its query cannot be run on a file or a frame. In Python, "
            "give `verify` a DB-API connection to it and table=."
        )
    data, file = _read_file(model, data, reading) if is_path(data) else (data, None)
    rows = conform(data, model.schema)
    progress.report(f"Running the export in {engine}")
    # Preparing the rows for the engine would repeat the warnings of `conform`.
    with _reporting_failure(engine), catch_warnings(action="ignore", category=PlaintreeWarning):
        batches = [(rows, _IN_PROCESS[engine](model, data, file))] if rows.n_rows else []
    return _compare(model, engine, batches)


def _dialect_of(connection: Any) -> Dialect:
    packages = {kind.__module__.partition(".")[0] for kind in type(connection).__mro__}
    for sql in DIALECTS.values():
        if packages.intersection(sql.drivers):
            return sql
    raise PlaintreeError(f"Name the connection's dialect: one of {', '.join(DIALECTS)}.")


def _compare(model: Model, engine: str, batches: _Results) -> Verification:
    n_rows, mismatches = 0, []
    for table, found in batches:
        values = predictor_of(model).predict(table)
        expected = result_columns(model, values, partial(np.array, dtype=object))
        found = found[: len(expected)]  # the query of a sum goes on with its scores
        differs = np.any([_differs(*pair) for pair in zip(expected, found, strict=True)], axis=0)
        for row in np.flatnonzero(differs).tolist():
            sides = ([result.item(row) for result in results] for results in (expected, found))
            mismatches.append(Mismatch(n_rows + row, *sides))
        n_rows += table.n_rows
    if not n_rows:
        raise DataError("There are no rows to verify the export with.")
    return Verification(engine, n_rows, tuple(mismatches))


def _differs(expected: Array, found: Array) -> Array:
    if expected.dtype == object:
        return np.asarray(expected != found)
    near = np.isclose(found.astype(float), expected, 0, _TOLERANCE * np.abs(expected).max())
    return np.asarray(~near)


def _read_file(model: Model, path: Any, reading: dict[str, Any]) -> tuple[pl.DataFrame, RawTable]:
    """The rows with the model's types, and as the file holds them, which an engine would load."""
    tables, readings = zip(*read_batches(path, model.schema, whole=True, **reading), strict=True)
    frame = pl.concat([each.frame for each in readings], how="vertical_relaxed")
    file = joined(tables)
    if not model.schema.named:
        file.frame.columns = frame.columns
    return frame, file._replace(frame=file.frame.drop(file.unsplittable))


@contextmanager
def _reporting_failure(engine: str) -> Iterator[None]:
    try:
        yield
    except PlaintreeError:
        raise
    except Exception as error:  # each driver has its own classes
        reason = str(error).strip().partition("\n")[0]
        raise PlaintreeError(
            f"The export fails on these rows in {engine} ({reason}). Its header lists the columns "
            "that it reads, and the form that each must have."
        ) from error


def _in_database(model: Model, connection: Any, sql: Dialect, table: Sequence[str]) -> _Results:
    """Batches of the table's rows with their results, from one SELECT and no other statement."""
    used, columns = model.used_columns, enumerate(model.schema.columns)
    marked = tuple(column._replace(unused=index not in used) for index, column in columns)
    reader = Reader(model.schema._replace(columns=marked, named=True))
    kept = _read_by(model).values()
    query = to_sql(model, sql.name, table, [column.name for column in kept])
    # DuckDB's cursor is another session, without the user's temporary tables and settings.
    session = nullcontext if sql is DIALECTS["duckdb"] else lambda own: closing(own.cursor())
    with _reporting_failure(sql.name), session(connection) as cursor:
        cursor.execute(query)
        while batch := cursor.fetchmany(_BATCH_ROWS):
            results = _by_column([row.values() if isinstance(row, dict) else row for row in batch])
            types = [str(each[1]) for each in cursor.description[-len(kept) :]]
            stored = zip(kept, results[-len(kept) :], types, strict=True)
            cells = {c.name: [_fetched(c, cell, type_) for cell in own] for c, own, type_ in stored}
            yield reader.read(cells), results[: -len(kept)]


def _fetched(column: Column, cell: Any, type_name: str = "") -> Any:
    """A stored cell, with the meaning that the export's header gives its form."""
    if type_name == "FLOAT" and column.kind is Kind.NUMBER and cell is not None:
        return float(str(np.float32(cell)))  # DuckDB's REAL, as it prints
    if column.zoned and isinstance(cell, dt.datetime) and not cell.tzinfo:
        return cell.replace(tzinfo=dt.UTC)
    if column.kind is Kind.DURATION and isinstance(cell, int | float | Decimal):
        return dt.timedelta(seconds=float(cell))
    return cell


def _by_column(rows: Sequence[Any]) -> list[Array]:
    return [np.array(column, object) for column in zip(*rows, strict=True)]


def _read_by(model: Model) -> dict[int, Column]:
    return model.used_columns or {0: model.schema.columns[0]}


def _python_cells(model: Model, data: Any, file: RawTable | None) -> dict[str, list[Any]]:
    """By column. Those of a text file are all text, as `csv` and SQLite's `.import` give them."""
    if file:
        frame = file.frame if file.is_typed or file.has_header is None else file.frame.fill_null("")
        return frame.to_dict(as_series=False)
    arrays, used = typed_columns(data, model.schema, tidy=False), _read_by(model).items()
    listed = ((column, arrays[index].tolist()) for index, column in used)
    return {c.name: [_fetched(c, x) for x in own] if c.zoned else own for c, own in listed}


def _in_duckdb(model: Model, data: Any, file: RawTable | None) -> list[Array]:
    import duckdb

    frame = file.frame if file else pl.DataFrame(_python_cells(model, data, file), strict=False)
    frame = frame.with_row_index(row := "_plaintree_row")  # a query may return rows in any order
    with TemporaryDirectory() as folder, duckdb.connect() as connection:
        path = str(Path(folder, "rows"))
        if file and not file.is_typed:  # DuckDB infers the types, as from the file itself
            frame.write_csv(path)
            connection.read_csv(path, header=True, sep=",", quotechar='"').create("data")
        else:
            # Parquet has no durations, but the query reads them from text.
            micros = pl.col(pl.Duration).dt.total_microseconds().cast(pl.String)
            frame.with_columns(micros + " microseconds").write_parquet(path)
            connection.read_parquet(path).create("data")
        results = connection.sql(to_sql(model, "duckdb", keep=[row])).order(row).fetchnumpy()
        return [np.asarray(cells) for name, cells in results.items() if name != row]


def _in_sqlite(model: Model, data: Any, file: RawTable | None) -> list[Array]:
    cells = _python_cells(model, data, file)
    with closing(sqlite3.connect(":memory:")) as connection:
        names = ", ".join(map(DIALECTS["sqlite"].identifier, cells))
        connection.execute(f"CREATE TABLE data ({names})")
        stored = zip(*(map(_as_sqlite_holds, column) for column in cells.values()), strict=True)
        connection.executemany(f"INSERT INTO data VALUES ({', '.join('?' * len(cells))})", stored)
        return _by_column(connection.execute(to_sql(model, "sqlite", keep=())).fetchall())


def _as_sqlite_holds(cell: Any) -> Any:
    if isinstance(cell, dt.timedelta):
        return cell.total_seconds()
    return str(cell) if isinstance(cell, dt.date | dt.time | Decimal) else cell


def _in_onnx_runtime(model: Model, data: Any, file: RawTable | None) -> list[Array]:
    graph = to_onnx(model).SerializeToString()
    runtime = require("onnxruntime", "onnx")
    session = runtime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    outputs = session.run(None, onnx_inputs(data, model.schema))
    predictions = [output for output in outputs if output.ndim == 1]
    return predictions + [shares for output in outputs if output.ndim == 2 for shares in output.T]


def _in_python(model: Model, data: Any, file: RawTable | None) -> list[Array]:
    module: dict[str, Any] = {}
    exec(to_python(model), module)
    columns = _python_cells(model, data, file)
    several, results = len(model.schema.outputs) > 1, []
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        result = module["predict"](row) if several else [module["predict"](row)]
        if model.task.has_classes:
            shares = module["predict_proba"](row)
            result += [share for part in shares for share in part] if several else shares
        results.append(result)
    return _by_column(results)


_IN_PROCESS = {
    "DuckDB": _in_duckdb,
    "SQLite": _in_sqlite,
    "ONNX Runtime": _in_onnx_runtime,
    "Python": _in_python,
}
