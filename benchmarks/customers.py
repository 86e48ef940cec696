"""The generated table that `everything.py` times each operation on, and its stopwatches."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import tables
from timing import best_seconds

PLAINTREE = sys.executable, "-m", "plaintree"

seconds = partial(best_seconds, runs=3, budget=0.2)  # so a slow call is timed once


def command_seconds(words, folder):
    command = [*PLAINTREE, *words]
    return seconds(partial(subprocess.run, command, cwd=folder, check=True, capture_output=True))


def customers(n_rows):
    """A mixed table with gaps, a class and a positive number to predict."""
    rng = np.random.default_rng(n_rows)
    numbers, plan, town = rng.normal(size=(6, n_rows)), *rng.integers(0, [[4], [40]], (2, n_rows))
    signal = numbers[0] * numbers[1] + np.abs(numbers[2]) + plan % 2 + np.sin(town)
    X = pd.DataFrame({f"measure {index}": column.round(4) for index, column in enumerate(numbers)})
    X["age"] = np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(18, 90, n_rows))
    X["plan"], X["town"] = (pd.Series(codes).map("level {}".format) for codes in (plan, town))
    signal += rng.normal(size=n_rows)
    return X, np.where(signal > 1.5, "leaves", "stays"), np.exp(signal / 3).round(3)


def interfaces(X):
    codes = np.column_stack([tables.codes(X[name]) for name in X]).astype(np.float32)
    return {"array": codes, "pandas": X, "polars": pl.from_pandas(X)}
