"""Time a tree on Dask: beside our in-memory fit and Spark MLlib's, and on more than workers hold.

python benchmarks/cluster.py beside  FOLDER   5 million rows; Spark needs pyspark and Java
python benchmarks/cluster.py larger  FOLDER   40 million rows, on two workers of 1 GB

The table is written under FOLDER as Parquet, and deleted afterwards. All listens on loopback only.
"""

import argparse
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import wait
from timing import best_seconds, print_header, print_row

import plaintree
from plaintree import progress
from plaintree.cluster.workers import local_client

COLUMNS = [f"x{index}" for index in range(20)]
ROWS_PER_FILE = 250_000
DEPTH = 8
CORES = 2


def make_part(seed):
    """Ten columns matter, some of them in pairs, and ten are noise."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((len(COLUMNS), ROWS_PER_FILE), np.float32)
    signal = np.sin(2 * x[0]) + x[1] * x[2] + np.abs(x[3]) - 0.8 + 0.4 * x[4:10].sum(axis=0)
    frame = pd.DataFrame(x.T, columns=COLUMNS)
    frame["y"] = (signal + rng.logistic(0, 0.5, ROWS_PER_FILE) > 0).astype(np.int8)
    return frame


def write_table(folder, n_rows):
    def write(part):
        path = folder / f"{part:04}.parquet"
        make_part(part + 1).to_parquet(path, use_dictionary=False, compression=None)

    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(write, range(n_rows // ROWS_PER_FILE)))


def fit(table):
    return plaintree.DecisionTreeClassifier(max_depth=DEPTH, n_jobs=CORES).fit(table, "y")


def same_tree(model, other):
    return np.array_equal(model.tree_.nodes, other.tree_.nodes)


def beside(folder, with_spark):
    frame = pd.read_parquet(folder)
    model = fit(frame)
    ours = [best_seconds(lambda: fit(frame), runs=3, budget=5)]
    ours.append(best_seconds(lambda: fit(pd.read_parquet(folder)), runs=3, budget=5))
    with local_client(n_workers=CORES, threads_per_worker=1):
        held = dd.read_parquet(folder).persist()
        wait(held)
        assert same_tree(fit(held), model)
        tables = held, dd.read_parquet(folder)
        on_dask = [best_seconds(lambda t=t: fit(t), runs=3, budget=8) for t in tables]
    fresh = make_part(0)
    print_header("", "from memory (s)", "from Parquet (s)", "accuracy on new rows")
    print_row("plaintree, one process", *ours, f"{model.score(fresh):.4f}")
    print_row("plaintree on Dask", *on_dask, "the same tree")
    print(f"\nDask takes {on_dask[0] / ours[0]:.2f}x and {on_dask[1] / ours[1]:.2f}x the time\n")
    if with_spark:
        *seconds, accuracy = spark(folder, fresh)
        print_row("Spark MLlib, 32 bins", *seconds, f"{accuracy:.4f}")
        ratios = np.divide(seconds, on_dask)
        print(f"\nDask is {ratios[0]:.2f}x and {ratios[1]:.2f}x as fast as Spark")


def spark(folder, fresh):
    """Seconds from cached vectors and from Parquet, both on a warm JVM, and the accuracy."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    from pyspark.ml.classification import DecisionTreeClassifier
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": f"local[{CORES}]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "10g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    with SparkSession.builder.config(map=settings).getOrCreate() as session:
        tree = DecisionTreeClassifier(labelCol="y", maxDepth=DEPTH)
        assembler = VectorAssembler(inputCols=COLUMNS, outputCol="features")

        def read(path):
            return assembler.transform(session.read.parquet(str(path))).select("features", "y")

        tree.fit(read(folder / "0000.parquet"))
        from_files = best_seconds(lambda: tree.fit(read(folder)), runs=1)
        cached, models = read(folder).cache(), []
        cached.count()
        from_memory = best_seconds(lambda: models.append(tree.fit(cached)), runs=3, budget=8)
        fresh.to_parquet(folder / "fresh.parquet")
        right = models[0].transform(read(folder / "fresh.parquet")).where("prediction = y").count()
    return from_memory, from_files, right / len(fresh)


def counters(dask_worker):
    """Bytes sent to other workers, and read back from disk."""
    metrics = dask_worker.digests_total
    unspilled = sum(
        amount
        for key, amount in metrics.items()
        if key[:1] == ("execute",) and key[-2:] == ("disk-read", "bytes")
    )
    return dask_worker.transfer_outgoing_bytes_total, unspilled


def tasks_done(dask_scheduler):
    prefixes = dask_scheduler.task_prefixes
    names = [name for name in ("fill_histograms", "partition_block") if name in prefixes]
    return sum(prefixes[name].state_counts["memory"] for name in names)


def larger(folder, memory):
    table = dd.read_parquet(folder)
    fit(make_part(0))  # compiles, if it must
    with local_client(n_workers=CORES, threads_per_worker=1, memory_limit=memory) as client:
        workers, marks = set(client.nthreads()), []

        def mark(stage, share_done=None):
            sent, unspilled = np.sum(list(client.run(counters).values()), axis=0)
            passes = client.run_on_scheduler(tasks_done) / table.npartitions
            marks.append((stage, np.array([time.perf_counter(), passes, sent, unspilled])))
            if marks[1:]:
                seconds, passes, sent, unspilled = marks[-1][1] - marks[-2][1]
                cells = f"{passes:.0f}", f"{sent / 1e6:,.0f}", f"{unspilled / 1e6:,.0f}"
                print_row(marks[-2][0], seconds, *cells)

        print_header("stage", "seconds", "passes", "MB between workers", "MB read back from disk")
        with progress.listening(lambda stage, _: stage == progress.COMPILING or mark(stage)):
            model = fit(table)
        mark("")
        restarted = len(set(client.nthreads()) - workers)
    print(
        f"\n{model.tree_.n_node_samples[0]:,} rows in {marks[-1][1][0] - marks[0][1][0]:.0f} s; "
        f"{model.get_n_leaves()} leaves; accuracy on new rows {model.score(make_part(0)):.4f}; "
        f"{restarted} workers restarted"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", choices=["beside", "larger"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--memory", default="1GB", help="of each worker, in the larger run")
    parser.add_argument("--no-spark", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=given.folder) as folder:
        if given.run == "beside":
            write_table(Path(folder), given.rows or 5_000_000)
            beside(Path(folder), not given.no_spark)
        else:
            write_table(Path(folder), given.rows or 40_000_000)
            larger(Path(folder), given.memory)


if __name__ == "__main__":
    main()
