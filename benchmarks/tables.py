"""The tables that benchmarks run on: generated ones, and any Parquet or CSV files given."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1


class Case(NamedTuple):
    """Every library gets the same float32 matrix, with text as sorted codes and gaps as -1."""

    name: str
    X: np.ndarray
    y: np.ndarray
    n_classes: int  # 0 in regression

    @property
    def shape(self):
        return f"{self.X.shape[0]:,} x {self.X.shape[1]}"


def classification(n_rows, n_columns, n_classes):
    X, y = make_classification(
        n_rows, n_columns, n_informative=n_columns // 2, n_classes=n_classes, random_state=0
    )
    return Case(f"make_classification, {n_classes} classes", X.astype(np.float32), y, n_classes)


def friedman(n_rows, n_columns):
    X, y = make_friedman1(n_rows, n_columns, noise=1.0, random_state=0)
    return Case("make_friedman1", X.astype(np.float32), y, 0)


def files_in(paths):
    """The files named, and the Parquet files of the folders named."""
    for path in map(Path, paths):
        yield from sorted(path.glob("*.parquet")) if path.is_dir() else [path]


def read_frame(path):
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)


def codes(column):
    is_number = pd.api.types.is_numeric_dtype(column)
    return column.fillna(-1) if is_number else pd.factorize(column, sort=True)[0]


def read_case(path):
    """The target is the last column: classes, unless it has more than 30 distinct numbers."""
    frame = read_frame(path)
    X = np.column_stack([codes(frame[name]) for name in frame.columns[:-1]])
    X, target = np.ascontiguousarray(X, dtype=np.float32), frame.iloc[:, -1]
    if pd.api.types.is_numeric_dtype(target) and target.nunique() > 30:
        return Case(path.stem, X, target.to_numpy(float), 0)
    y, classes = pd.factorize(target, sort=True)
    return Case(path.stem, X, y, len(classes))
