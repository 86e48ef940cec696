"""Time pictures and reports: python benchmarks/picturing.py FOLDER

FOLDER holds adult.parquet, letter.parquet and diamonds.parquet, each with its target last.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from timing import best_seconds, print_header, print_row

import plaintree

COMMAND = [sys.executable, "-c", "from plaintree.cli import main; main()"]


def time_model(name, model, source, scratch):
    rows, saved = pl.read_parquet(source), scratch / "model.json"
    model.save(saved)
    calls = [partial(model.plot, scratch / f"tree.{ending}") for ending in ("svg", "png", "pdf")]
    calls.append(partial(model.report, rows, path=scratch / "report.html"))
    for words in ["plot", saved, "-o", "tree.svg"], ["report", saved, source, "-o", "report.html"]:
        command = [*COMMAND, *words]
        calls.append(partial(subprocess.run, command, cwd=scratch, check=True, capture_output=True))
    print_row(name, model.get_n_leaves(), *(best_seconds(call, runs=2) for call in calls))


def main(folder):
    print_header("tree", "leaves", "SVG", "PNG", "PDF", "report", "plot command", "report command")
    with tempfile.TemporaryDirectory() as scratch:
        for table, grown_in_full in (
            ("adult", False),
            ("adult", True),
            ("letter", False),
            ("diamonds", False),
        ):
            source = Path(folder, f"{table}.parquet").resolve()
            rows = pl.read_parquet(source)
            if grown_in_full:
                model = plaintree.DecisionTreeClassifier().fit(rows, rows.columns[-1])
            else:
                model = plaintree.fit(rows, target=rows.columns[-1])
            time_model(table + ", grown in full" * grown_in_full, model, source, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1])
