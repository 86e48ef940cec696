"""Write a table again with a model's predictions, a batch at a time."""

import gzip
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

from plaintree.atomic import replacing
from plaintree.errors import NotATreeError, PlaintreeError, warn
from plaintree.export import outputs
from plaintree.inspect.intervals import prediction_intervals, survival_chances
from plaintree.learn.numpy_predictor import NumpyPredictor
from plaintree.model.model import Model
from plaintree.phrases import distinct_names
from plaintree.table.conforming import conform

# A spreadsheet would run text that starts so, unless it is only a signed number.
_FORMULA = r"^(?:[\t\r]|\s*[=@]|\s*[-+][\s\S])"
_SIGNED_NUMBER = r"^[-+][0-9]+(?:\.[0-9]+)?$"
_OTHER_FORMATS = (".xlsx", ".xls", ".json", ".jsonl", ".ndjson", ".arff", ".zip", ".bz2", ".xz")


class Scored(NamedTuple):
    cells: pl.DataFrame  # the input's
    results: pl.DataFrame


def score(
    model: Model,
    cells: pl.DataFrame,
    rows: pl.DataFrame,
    leaf: bool,
    coverage: float | None,
    times: Sequence[float] = (),
) -> Scored:
    """The results that SQL gives too, under names that the input does not use."""
    if leaf and model.is_ensemble:
        raise NotATreeError(model.provenance.recipe)
    predictor: Any = NumpyPredictor(model)
    if not predictor.accepts(table := conform(rows, model.schema)):
        from plaintree.engine.predictor import predictor_of

        predictor = predictor_of(model)
    columns = outputs.result_columns(model, values := predictor.predict(table), pl.Series)
    wanted = outputs.result_names(targets := outputs.targets_of(model)) + ["leaf"] * leaf
    if leaf:
        columns.append(predictor.apply(table)[:, 0])
    if coverage is not None:
        bounds = prediction_intervals(model, values, coverage)
        columns += [*bounds.reshape(-1, 2 * values.shape[1]).T]
        wanted += outputs.bound_names(targets)
    if times:
        columns += [*survival_chances(model, predictor, table, times).T]
        wanted += [f"survival_{time:.15g}" for time in times]
    names = distinct_names(wanted, cells.columns)
    if names[0] != wanted[0]:
        warn(f"The input already has a column {wanted[0]!r}, so the new one is {names[0]!r}.")
    return Scored(cells, pl.DataFrame(dict(zip(names, columns, strict=True))))


def write_predictions(batches: Iterable[Scored], path: str) -> None:
    """Write Parquet or delimited text, as the name's ending says, whole or not at all."""
    name = path.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if ending in _OTHER_FORMATS:
        raise PlaintreeError(f"Predictions are written as .csv, .tsv or .parquet, not as {ending}.")
    with replacing(path) as draft:
        if name.endswith((".parquet", ".pq")):
            _write_parquet(batches, draft)
            return
        with gzip.open(draft, "wb", 6) if name.endswith(".gz") else open(draft, "wb") as file:
            file.writelines(csv_blocks(batches, "\t" if ending == ".tsv" else ","))


def csv_blocks(batches: Iterable[Scored], separator: str = ",") -> Iterator[bytes]:
    for index, (cells, results) in enumerate(batches):
        frame = pl.DataFrame([*map(_writable, cells), *map(_never_a_formula, results)])
        yield frame.write_csv(separator=separator, include_header=not index).encode()


def _never_a_formula(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column
    labels = column.unique()
    labels = labels.filter(labels.str.contains(_FORMULA) & ~labels.str.contains(_SIGNED_NUMBER))
    return column.replace(labels, "'" + labels) if len(labels) else column


def _writable(column: pl.Series) -> pl.Series:
    """As text, if it is of a type that CSV has no form for."""
    if column.dtype == pl.Binary:
        return column.bin.encode("hex")
    if column.dtype == pl.Duration:
        return column.dt.to_string("iso")
    if column.dtype.is_nested():
        cells = column.to_list()
        texts = [None if cell is None else json.dumps(cell, default=str) for cell in cells]
        return pl.Series(column.name, texts, pl.String)
    return column


def _write_parquet(batches: Iterable[Scored], draft: Path) -> None:
    """Parquet cannot be appended to, so the batches wait on disk."""
    with TemporaryDirectory(prefix=".", dir=draft.parent if draft.is_file() else None) as folder:
        parts = []
        for index, (cells, results) in enumerate(batches):
            cells.hstack(results).write_parquet(part := Path(folder, str(index)), compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False, hive_partitioning=False))
        with open(draft, "wb") as file:
            pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(file)
