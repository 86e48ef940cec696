"""Parquet files, whose columns have declared types."""

import itertools
import json
import os
import re
from contextlib import suppress
from functools import partial
from importlib.util import find_spec

import polars as pl

from plaintree.errors import DataError
from plaintree.phrases import shown
from plaintree.table.files.options import Options, option
from plaintree.table.files.raw import POLARS_ERRORS, Batches, Origin, RawTable, match_names, reason
from plaintree.table.schema import PANDAS_INDEX

START = re.compile(rb"PAR1(\x15|\x00|$)")
BATCH_CELLS = 1 << 21

_VALID_DAYS = range(-719_162, 2_932_897)  # the years 1 to 9999, in days since 1970


def read(source: str | bytes, file: str, options: Options, whole: bool) -> Batches:
    rows = partial(parquet_rows, source, file, options)
    step = 1 << 31 if whole else max(1, BATCH_CELLS // max(1, rows(range(0)).frame.width))
    for start in itertools.count(0, step):
        yield (table := rows(range(start, start + step)))
        if table.frame.height < step:
            return


def parquet_rows(data: str | bytes, file: str, options: Options, rows: range) -> RawTable:
    """Read these rows. An unreadable column is an error if it is needed, or else empty."""
    try:
        scan = _scan(data).select(pl.exclude(PANDAS_INDEX)).slice(rows.start, len(rows))
        types = scan.collect_schema()
        unreadable = [name for name, dtype in types.items() if _is_unreadable(dtype)]
        frame = scan.with_columns(pl.lit(None).alias(name) for name in unreadable).collect()
    except POLARS_ERRORS as error:
        raise DataError(f"{file} is damaged or cut short: {reason(error)}.") from None
    columns = {column.name: _with_plain_type(column) for column in frame}
    for name in (unreadable := unreadable + [n for n in columns if _is_infinite(columns[n])]):
        is_needed = not options.schema or match_names(options.expected_names, [name])
        if is_needed and not match_names(options.ignore, [name]):
            what = "an infinite date" if types[name].is_temporal() else f"the type {types[name]}"
            remedy = f"Convert it, or fit with {option('ignore', name)}."
            raise DataError(f"{file}: column {shown(name)} cannot be read: it has {what}. {remedy}")
        columns[name] = columns[name].clear(frame.height)
    notes = tuple(f"Could not read {shown(name)}, and left it empty." for name in unreadable)
    origin = Origin.of_rows(file, frame.height, rows.start)
    return RawTable(pl.DataFrame(columns), (origin,), "Parquet", notes, is_typed=True)


def parquet_shape(file: str) -> tuple[int, pl.Schema] | None:
    """The row count and schema from the footer, or None if this is not a valid Parquet file."""
    if os.path.isfile(file):  # looking into a pipe would consume it
        with suppress(OSError, *POLARS_ERRORS):
            scan = _scan(file)
            return scan.select(pl.len()).collect().item(), scan.collect_schema()
    return None


def _scan(source: str | bytes) -> pl.LazyFrame:
    # Without these, polars panics on any file that has a zone such as +05:30 or an interval.
    os.environ.update(POLARS_IGNORE_TIMEZONE_PARSE_ERROR="1", POLARS_IMPORT_INTERVAL_AS_STRUCT="1")
    pl.Config.reload_env_vars()
    source = os.path.abspath(source) if isinstance(source, str) else source  # never an address
    scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    types, nanoseconds = scan.collect_schema(), pl.Datetime("ns")
    if nanoseconds not in types.values() or "ARROW:schema" in pl.read_parquet_metadata(source):
        return scan
    # These may be Spark's INT96 timestamps, which reach beyond the nanoseconds' last year, 2262.
    types.update({name: pl.Datetime("us") for name in types if types[name] == nanoseconds})
    cast = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
    return pl.scan_parquet(source, glob=False, schema=types, cast_options=cast)


def _is_unreadable(dtype: pl.DataType) -> bool:
    """Whether this is a decimal of over 38 digits, an SQL interval, or a period without pandas."""
    if isinstance(dtype, pl.Struct):
        return list(dtype.to_schema())[:2] == ["months", "days"]
    if isinstance(dtype, pl.Extension):
        return dtype.ext_name() == "pandas.period" and not find_spec("pandas")
    return isinstance(dtype, pl.Decimal) and dtype.precision > 38


def _with_plain_type(column: pl.Series) -> pl.Series:
    """Convert a pandas period to its start, and a time with a fixed offset to UTC."""
    if isinstance(dtype := column.dtype, pl.Extension):
        column = column.ext.storage()
        if dtype.ext_name() == "pandas.period":
            from pandas import PeriodIndex

            frequency = json.loads(dtype.ext_metadata() or "")["freq"]
            ordinals = column.fill_null(-(2**63)).to_numpy()  # pandas' code for a missing period
            starts = PeriodIndex.from_ordinals(ordinals, freq=frequency).to_timestamp()
            return pl.Series(starts.as_unit("us").to_numpy())
    elif isinstance(dtype, pl.Datetime) and ":" in (dtype.time_zone or ""):
        return column.dt.convert_time_zone("UTC")
    return column


def _is_infinite(column: pl.Series) -> bool:
    """Databases store `infinity` as the largest number that a date can hold."""
    if column.dtype not in (pl.Date, pl.Datetime) or not column.count():
        return False
    ends = column.gather([column.arg_min() or 0, column.arg_max() or 0])
    return not all(day in _VALID_DAYS for day in ends.cast(pl.Date).to_physical())
