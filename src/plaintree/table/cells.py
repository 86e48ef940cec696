"""Convert one column of NumPy, pandas, polars or Python values to `Cells`.

pandas and polars are imported only when the data comes from them.
"""

import datetime as dt
import sys
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import compress
from numbers import Complex, Integral, Real
from typing import Any, NamedTuple

import numpy as np

from plaintree.arrays import Array
from plaintree.errors import DataError
from plaintree.table.factorize import factorize, hash_multipliers
from plaintree.table.schema import Kind, Level

_MIN_ROWS_TO_HASH = 256  # for fewer rows, a Python dict is faster
_MAX_DISTINCT_OBJECTS = 200  # in that many first rows; with more, equal strings are not shared
# The chance of a 64-bit hash collision among this many strings is under one in 10**14, and checking
# for one would double the time to read the column.
_MAX_LEVELS_UNCHECKED = 256
_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)
_BOOLEANS = (bool, np.bool_)
_TIMES = (dt.date, np.datetime64)
_DURATIONS = (dt.timedelta, np.timedelta64)
_CONTAINERS = (dict, list, set, tuple, np.ndarray)


class Cells(NamedTuple):
    """One column as numbers. A category holds indices into `levels`; other kinds hold values."""

    values: Array  # (rows,); missing is -1 in a category, and NaN in other kinds
    kind: Kind
    levels: Sequence[Level | None] = ()  # in any order; some may be unused, equal or None (missing)
    zoned: bool = False
    exact: Array | None = None  # the non-missing values unrounded, if `values` may have lost digits
    all_used: bool = False  # True if every level is known to occur
    declared: bool = False  # a category by its type, rather than a column of text
    ordered: bool = False  # and the type declares that the order of `levels` matters

    @property
    def is_text(self) -> bool:
        return self.kind is Kind.CATEGORY and not self.declared

    def present(self) -> Array:
        """Mask of the rows that are not missing."""
        if self.kind is not Kind.CATEGORY:
            return np.asarray(self.values == self.values)
        return np.array([*(level is not None for level in self.levels), False])[self.values]

    def answered(self) -> Array:
        """As `present`, for a target, in which blank text is missing too."""
        levels = [level if str(level).strip() else None for level in self.levels]
        return self._replace(levels=levels).present()

    def are_whole(self) -> bool:
        is_numeric = self.kind in (Kind.NUMBER, Kind.FLOAT32, Kind.INTEGER)
        return is_numeric and not (np.abs(self.values - np.floor(self.values)) > 0).any()

    def take(self, mask: Array) -> "Cells":
        exact = None if self.exact is None else self.exact[mask[self.present()]]
        return self._replace(values=self.values[mask], exact=exact, all_used=False)


class CellError(DataError):
    """An error in a column's values. `of` puts the column's name before the message."""

    def of(self, subject: str) -> DataError:
        kind = CellTypeError if isinstance(self, TypeError) else DataError
        return kind(f"{subject} {self}")


class CellTypeError(CellError, TypeError):
    """A cell holds a container, such as a list, instead of one value."""


def in_row(row: Any) -> str:
    return f"in row {int(row)} (counting from 0)"


def is_missing(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if value is None or value is np.ma.masked or (pandas and value is pandas.NA):
        return True
    return not isinstance(value, _CONTAINERS) and bool(value != value)


def as_level(value: Any) -> Level | None:
    """A value as a plain `str`, `int`, `float` or `bool`; None if it is missing."""
    if type(value) is str or type(value) is int:
        return value
    if is_missing(value):
        return None
    if isinstance(value, _BOOLEANS):
        return bool(value)
    if isinstance(value, Real | Decimal) and not isinstance(value, _DURATIONS):
        number: Any = value
        is_whole = isinstance(value, Integral) or float(number).is_integer()
        return int(number) if is_whole else float(number)
    if isinstance(value, (*_TIMES, *_DURATIONS, dt.time)):
        return time_texts(np.array([_as_numpy_time(value)]))[0]
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def time_texts(times: Array) -> list[str]:
    """Dates or durations as text that does not depend on their unit or library."""
    if times.dtype.kind == "M":
        return list(np.datetime_as_string(times, unit="auto").tolist())
    return list(map(str, times.astype("m8[us]").tolist()))


def from_array(array: Array) -> Cells:
    """A one-dimensional array of any type. Numbers are not copied."""
    if isinstance(array, np.ma.MaskedArray):
        missing = np.ma.getmaskarray(array)
        return with_missing(from_array(array.data[~missing]), missing)
    match array.dtype.kind:
        case "f":
            return Cells(array, Kind.FLOAT32 if array.itemsize <= 4 else Kind.NUMBER)
        case "i" | "u":
            return Cells(array, Kind.NUMBER)
        case "b":
            return Cells(array, Kind.BOOLEAN)
        case "M" | "m":
            return from_times(array)
        case "c":
            raise CellError("holds complex numbers. Complex data not supported: split it in two.")
    return _from_repeated_text(array) or from_objects(array.tolist())


def _from_repeated_text(array: Array) -> Cells | None:
    """Factorize text without a Python loop. None if the array is short or is not such text."""
    if len(array) < _MIN_ROWS_TO_HASH:
        return None
    if array.dtype.kind == "U":
        letters = np.ascontiguousarray(array).view(np.uint32).reshape(len(array), -1)
        codes, firsts = factorize(np.einsum("ij,j", letters, hash_multipliers(letters.shape[1])))
        has_collision = (letters[firsts].take(codes, axis=0) != letters).any()
        return None if has_collision else _as_text(codes, array[firsts])
    if array.dtype != object or len({*map(id, array[:_MIN_ROWS_TO_HASH])}) > _MAX_DISTINCT_OBJECTS:
        return None
    # File readers usually share one object among equal strings, so addresses serve as keys.
    codes, firsts = factorize(np.frombuffer(array.tobytes(), np.uintp).astype("u8", copy=False))
    return _as_text(codes, array[firsts])


def _as_text(codes: Array, distinct: Array) -> Cells | None:
    """A category of these codes, or None unless every distinct value is text or missing."""
    values = distinct.tolist()
    is_text = {isinstance(x, str) for x in values if type(x) is str or not is_missing(x)} == {True}
    return Cells(codes, Kind.CATEGORY, [*map(as_level, values)], all_used=True) if is_text else None


def with_missing(present: Cells, missing: Array) -> Cells:
    """Spread `present` over the rows where the mask `missing` is False."""
    if not missing.any():
        return present
    if present.kind is Kind.CATEGORY:
        values = np.full(len(missing), -1)
    else:
        narrow = present.kind in (Kind.FLOAT32, Kind.BOOLEAN)
        values = np.full(len(missing), np.nan, np.float32 if narrow else np.float64)
        if present.exact is None and present.values.dtype.kind in "iu":
            present = present._replace(exact=present.values)
    values[~missing] = present.values
    return present._replace(values=values)


def from_times(array: Array, zoned: bool = False) -> Cells:
    missing = np.isnat(array)
    exact = array[~missing] if missing.any() else array
    microseconds = exact.astype(f"{array.dtype.kind}8[us]", copy=False).view(np.int64)
    kind = Kind.DATETIME if array.dtype.kind == "M" else Kind.DURATION
    return with_missing(Cells(microseconds, kind, zoned=zoned, exact=exact), missing)


def from_objects(items: Sequence[Any]) -> Cells:
    """Python values. The kind follows their common type; mixed types make a category."""
    types = set(map(type, items))
    if types <= {float, np.float64}:
        return Cells(np.array(items, np.float64), Kind.NUMBER)
    if str in types or np.str_ in types:
        return _as_category(items, types)
    if types != {int}:
        missing = np.fromiter(map(is_missing, items), np.bool_, len(items))
        if missing.any():
            return with_missing(from_objects(list(compress(items, ~missing))), missing)

    def all_are(*bases: type) -> bool:
        return all(issubclass(each, bases) for each in types)

    if all_are(*_TIMES) or all_are(dt.time, *_DURATIONS):
        zoned = all_are(*_TIMES) and any(getattr(item, "tzinfo", None) for item in items)
        return from_times(np.array([_as_numpy_time(item) for item in items]), zoned)
    if all_are(*_BOOLEANS) or all_are(np.float32):
        return from_array(np.array(items))
    if all_are(Integral) and (array := np.array(items)).dtype.kind in "iu":
        return Cells(array, Kind.NUMBER)
    if all_are(Real, Decimal, np.bool_):
        try:
            return Cells(np.array(items, np.float64), Kind.NUMBER, exact=np.array(items, object))
        except OverflowError:
            raise CellError("holds a number past 1.8e308. Scale it down.") from None
    if all_are(Complex):
        return from_array(np.array(items, np.complex128))
    return _as_category(items, types)


def _as_numpy_time(item: Any) -> Any:
    if hasattr(item, "asm8"):  # a pandas Timestamp or Timedelta, which may hold nanoseconds
        return item.asm8
    if isinstance(item, dt.time):  # since midnight, as in files
        item = dt.datetime.combine(_EPOCH, item, None) - _EPOCH
    if isinstance(item, dt.datetime):
        since = item.replace(tzinfo=None) - _EPOCH - (item.utcoffset() or dt.timedelta())
        return np.datetime64(since // _MICROSECOND, "us")
    return np.datetime64(item) if isinstance(item, _TIMES) else np.timedelta64(item)


def _as_category(items: Sequence[Any], types: set[type]) -> Cells:
    if np.ma.core.MaskedConstant in types:
        return from_objects([None if item is np.ma.masked else item for item in items])
    if any(issubclass(each, _CONTAINERS) for each in types):
        row = next(row for row, item in enumerate(items) if isinstance(item, _CONTAINERS))
        raise CellTypeError(
            f"holds a {type(items[row]).__name__} {in_row(row)}, but each cell of the argument "
            "must be a string, a number, a date or missing. Spread it over columns, or drop it."
        )
    code_of = {item: code for code, item in enumerate(dict.fromkeys(items))}
    codes = np.fromiter(map(code_of.__getitem__, items), np.intp, len(items))
    return Cells(codes, Kind.CATEGORY, list(map(as_level, code_of)), all_used=True)


def from_pandas(array: Any) -> Cells:
    """The NumPy or extension array behind a Series."""
    if isinstance(array, np.ndarray) and array.dtype != object:
        return from_array(array)
    import pandas as pd

    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _declared(array.codes, dtype.categories.tolist(), bool(dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype):
        return from_arrow(array.__arrow_array__())
    if isinstance(dtype, pd.StringDtype) and dtype.storage != "python":
        return _from_arrow_text(array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return from_times(array.tz_convert(None).to_numpy(), zoned=True)
    if isinstance(dtype, pd.PeriodDtype):
        return from_times(array.to_timestamp().to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        missing = np.asarray(array.isna())
        present = array[~missing] if missing.any() else array
        return with_missing(from_array(present.to_numpy(dtype.numpy_dtype)), missing)
    array = np.asarray(array)
    if len(array) >= _MIN_ROWS_TO_HASH and str in map(type, array[:_MIN_ROWS_TO_HASH]):
        with suppress(TypeError):  # a list in a cell, which `from_array` reports
            if cells := _from_repeated_text(array) or _as_text(*pd.factorize(array)):
                return cells
    return from_array(array)


def _declared(codes: Array, levels: list[Any], ordered: bool) -> Cells:
    return Cells(codes, Kind.CATEGORY, list(map(as_level, levels)), declared=True, ordered=ordered)


def from_arrow(column: Any) -> Cells:
    """An Arrow column. Polars would lose a dictionary's order and pandas' own types."""
    import polars as pl

    is_from_pandas = "extension<pandas." in str(dtype := getattr(column, "type", None))
    if hasattr(dtype, "ordered"):
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        levels = whole.dictionary.to_pandas() if is_from_pandas else whole.dictionary
        codes = whole.indices.cast("int64").fill_null(-1).to_numpy()
        return _declared(codes, levels.tolist(), column.type.ordered)
    if is_from_pandas:
        return from_pandas(column.to_pandas().array)
    return from_polars(pl.Series(column))


def _from_arrow_text(text: Any) -> Cells:
    if len(text) < _MIN_ROWS_TO_HASH:
        return from_objects(text.to_pylist())
    encoded = text.dictionary_encode(null_encoding="encode").combine_chunks()
    levels = encoded.dictionary.to_pylist()
    return Cells(encoded.indices.to_numpy(), Kind.CATEGORY, levels, all_used=True)


def from_polars(series: Any) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return from_array(series.to_numpy())
    if dtype == pl.Enum:
        codes = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return _declared(codes, dtype.categories.to_list(), ordered=True)
    if dtype in (pl.String, pl.Categorical):
        cells = _from_repeated_polars_text(series, hashed=dtype == pl.String)
        return (cells or from_objects(series.to_list()))._replace(declared=dtype != pl.String)
    if dtype == pl.Time:
        return from_times(series.cast(pl.Duration("ns")).to_numpy())
    if dtype in (pl.Datetime, pl.Date, pl.Duration):
        return from_times(series.to_numpy(), zoned=bool(getattr(dtype, "time_zone", None)))
    if dtype == pl.Boolean or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)):
        present = from_array((series.drop_nulls() if series.null_count() else series).to_numpy())
        return with_missing(present, series.is_null().to_numpy()) if series.has_nulls() else present
    return from_objects(series.to_list())


def _from_repeated_polars_text(series: Any, hashed: bool) -> Cells | None:
    """Factorize by hash, faster than polars' encodings. None if short, or on a collision."""
    if len(series) < _MIN_ROWS_TO_HASH:
        return None
    keys = series.hash() if hashed else series.to_physical().cast(int).fill_null(-1)
    codes, firsts = factorize(keys.to_numpy())
    levels = series[firsts]  # `gather` plans a query first, which takes twice as long
    if hashed and len(levels) > _MAX_LEVELS_UNCHECKED and not levels.gather(codes).equals(series):
        return None
    return Cells(codes, Kind.CATEGORY, levels.to_list(), all_used=True)
