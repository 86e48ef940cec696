"""Time reading a CSV beside DuckDB, file to saved model beside pandas with scikit-learn, and
measure the memory of `plaintree predict`.

    python benchmarks/reading.py SCRATCH_FOLDER [read] [fit] [predict]
"""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_seconds, print_header, print_row

import plaintree

ROWS_IN_500_MB = 5_700_000

PANDAS_SCRIPT = """
import pickle, sys
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

table = pd.read_csv(sys.argv[1], parse_dates=["day"])
table["day"] = table["day"].astype("int64")
model = DecisionTreeClassifier().fit(pd.get_dummies(table.drop(columns="label")), table["label"])
with open(sys.argv[2], "wb") as file:
    pickle.dump(model, file)
"""

# A process inherits its parent's peak, so a small one starts it.
MEASURING_SCRIPT = """
import resource, subprocess, sys, time

start = time.perf_counter()
subprocess.run(sys.argv[1:], capture_output=True, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def clean_csv(folder, rows):
    """Eight fractions, two counts, two categories, a date and a noisy label."""
    path = folder / f"clean_{rows}.csv"
    if not path.exists():
        random = np.random.default_rng(0)
        table = {f"x{index}": random.normal(size=rows).round(4) for index in range(8)}
        table |= {f"n{index}": random.integers(1000, size=rows) for index in range(2)}
        for name, levels in ("colour", ["red", "green", "blue"]), ("size", ["S", "M", "L"]):
            table[name] = pl.Series(levels).gather(random.integers(3, size=rows))
        table["day"] = np.datetime64("2020-01-01") + random.integers(2000, size=rows)
        signal = table["x0"] + table["x1"] * table["x2"] + (table["size"] == "L").to_numpy()
        is_yes = signal + random.normal(0, 0.5, rows) > 0
        table["label"] = pl.Series(["no", "yes"]).gather(is_yes.astype(int))
        pl.DataFrame(table).write_csv(path)
    return path


def run(*arguments):
    """The seconds and the peak megabytes of a Python process."""
    command = [sys.executable, "-c", MEASURING_SCRIPT, sys.executable, *map(str, arguments)]
    return tuple(map(float, subprocess.check_output(command).split()))


def read(folder):
    import duckdb

    def with_duckdb():
        with duckdb.connect() as connection:
            connection.execute("CREATE TABLE data AS FROM read_csv(?)", [str(path)])

    print_header("MB", "read_table, s", "DuckDB, s", "ratio")
    for rows in ROWS_IN_500_MB // 10, ROWS_IN_500_MB:
        path = clean_csv(folder, rows)
        ours = best_seconds(lambda path=path: plaintree.read_table(path), budget=4)
        theirs = best_seconds(with_duckdb, budget=4)
        print_row(path.stat().st_size // 10**6, ours, theirs, ours / theirs)


def fit_command(folder, rows, *options):
    arguments = clean_csv(folder, rows), "--target", "label", "-o", folder / "model.json"
    return "-m", "plaintree", "fit", *arguments, *options


def fit(folder):
    run(*fit_command(folder, 100_000, "--prune", "none"))  # compiles
    command = fit_command(folder, 1_000_000, "--prune", "none")
    ours, _ = run(*command)
    theirs, _ = run("-c", PANDAS_SCRIPT, clean_csv(folder, 1_000_000), folder / "model.pickle")
    print_header("rows", "plaintree fit, s", "pandas and scikit-learn, s", "times as fast")
    print_row("1,000,000", ours, theirs, theirs / ours)


def predict(folder):
    run(*fit_command(folder, 100_000))
    print_header("rows", "output", "plaintree predict, s", "peak MB")
    for name in "scored.csv", "scored.parquet":
        for rows in ROWS_IN_500_MB // 10, ROWS_IN_500_MB:
            arguments = folder / "model.json", clean_csv(folder, rows), "-o", folder / name
            seconds, megabytes = run("-m", "plaintree", "predict", *arguments)
            print_row(f"{rows:,}", name, seconds, round(megabytes))


if __name__ == "__main__":
    parts = {"read": read, "fit": fit, "predict": predict}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to keep the generated files")
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for part in given.parts or parts:
        parts[part](given.folder)
        print()
