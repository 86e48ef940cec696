"""A column of pandas or polars as `Cells`. Neither is imported here unless the user brought it."""

from typing import Any

import numpy as np

from plaintree.arrays import Array
from plaintree.table.cells import (
    FEWEST_ROWS_HASHED,
    Cells,
    as_level,
    as_text,
    from_array,
    from_objects,
    from_repeated_text,
    from_times,
    with_gaps,
)
from plaintree.table.numbering import number_keys
from plaintree.table.schema import Kind

# Among so few texts, the odds that two share a 64-bit hash are under one in 10**14, and checking
# would double the time to read the column.
_MOST_LEVELS_UNCHECKED = 256


def from_pandas(array: Any) -> Cells:
    """The NumPy or extension array behind a Series."""
    if isinstance(array, np.ndarray) and array.dtype != object:
        return from_array(array)
    import pandas as pd

    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return Cells(array.codes, Kind.CATEGORY, list(map(as_level, dtype.categories.tolist())))
    if isinstance(dtype, pd.ArrowDtype):
        import polars as pl

        return from_polars(pl.Series(array.__arrow_array__()))
    if isinstance(dtype, pd.StringDtype) and dtype.storage != "python":
        return _from_arrow_text(array.__arrow_array__())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return from_times(array.tz_convert(None).to_numpy(), zoned=True)
    if isinstance(dtype, pd.PeriodDtype):
        return from_times(array.to_timestamp().to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        missing = np.asarray(array.isna())
        present = array[~missing] if missing.any() else array
        return with_gaps(from_array(present.to_numpy(dtype.numpy_dtype)), missing)
    array = np.asarray(array)
    return _from_pandas_objects(array) or from_array(array)


def _from_arrow_text(text: Any) -> Cells:
    if len(text) < FEWEST_ROWS_HASHED:
        return from_objects(text.to_pylist())
    encoded = text.dictionary_encode(null_encoding="encode").combine_chunks()
    levels = encoded.dictionary.to_pylist()
    return Cells(encoded.indices.to_numpy(), Kind.CATEGORY, levels, all_used=True)


def _from_pandas_objects(array: Array) -> Cells | None:
    """None unless the objects are many, and are all text or gaps."""
    import pandas as pd

    if len(array) < FEWEST_ROWS_HASHED or type(array[0]) is not str:
        return None
    if cells := from_repeated_text(array):
        return cells
    try:
        codes, levels = pd.factorize(array)
    except TypeError:  # a list in a cell, which `from_array` reports
        return None
    return as_text(codes, levels.tolist())


def from_polars(series: Any) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return from_array(series.to_numpy())
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return _from_repeated_polars_text(series) or from_objects(series.to_list())
    if dtype == pl.Time:
        return from_times(series.cast(pl.Duration("ns")).to_numpy())
    if dtype in (pl.Datetime, pl.Date, pl.Duration):
        return from_times(series.to_numpy(), zoned=bool(getattr(dtype, "time_zone", None)))
    if dtype == pl.Boolean or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)):
        if not series.null_count():
            return from_array(series.to_numpy())
        return with_gaps(from_array(series.drop_nulls().to_numpy()), series.is_null().to_numpy())
    return from_objects(series.to_list())


def _from_repeated_polars_text(series: Any) -> Cells | None:
    """Faster than polars' own encodings. None if the column is short, or two texts share a hash."""
    import polars as pl

    if len(series) < FEWEST_ROWS_HASHED:
        return None
    hashed = series.dtype == pl.String
    keys = series.hash() if hashed else series.to_physical().cast(pl.Int64).fill_null(-1)
    codes, firsts = number_keys(keys.to_numpy())
    levels = series[firsts]  # `gather` plans a query first, which takes twice as long
    if hashed and len(levels) > _MOST_LEVELS_UNCHECKED and not levels.gather(codes).equals(series):
        return None
    return Cells(codes, Kind.CATEGORY, levels.to_list(), all_used=True)
