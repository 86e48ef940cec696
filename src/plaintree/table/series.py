"""A column of pandas or polars as `Cells`. Neither is imported here unless the user brought it."""

from typing import Any

import numpy as np

from plaintree.table.cells import Cells, as_level, from_array, from_objects, from_times, with_gaps
from plaintree.table.schema import Kind


def from_pandas(array: Any) -> Cells:
    """The NumPy or extension array behind a Series."""
    if isinstance(array, np.ndarray):
        return from_array(array)
    import pandas as pd

    dtype = array.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return Cells(array.codes, Kind.CATEGORY, list(map(as_level, dtype.categories.tolist())))
    if isinstance(dtype, pd.ArrowDtype):
        import polars as pl

        return from_polars(pl.Series(array.__arrow_array__()))
    if isinstance(dtype, pd.StringDtype):
        codes, levels = array.factorize()
        return Cells(codes, Kind.CATEGORY, levels.tolist())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return from_times(array.tz_convert(None).to_numpy(), zoned=True)
    if isinstance(dtype, pd.PeriodDtype):
        return from_times(array.to_timestamp().to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        missing = np.asarray(array.isna())
        present = array[~missing] if missing.any() else array
        return with_gaps(from_array(present.to_numpy(dtype.numpy_dtype)), missing)
    return from_array(np.asarray(array))


def from_polars(series: Any) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype.is_float():
        return from_array(series.to_numpy())
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        levels = series.drop_nulls().unique().cast(pl.String)
        codes = series.cast(pl.String).cast(pl.Enum(levels)).to_physical().cast(pl.Int32)
        return Cells(codes.fill_null(-1).to_numpy(), Kind.CATEGORY, levels.to_list())
    if dtype in (pl.Datetime, pl.Date, pl.Duration):
        return from_times(series.to_numpy(), zoned=bool(getattr(dtype, "time_zone", None)))
    if dtype == pl.Boolean or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)):
        if not series.null_count():
            return from_array(series.to_numpy())
        return with_gaps(from_array(series.drop_nulls().to_numpy()), series.is_null().to_numpy())
    return from_objects(series.to_list())
