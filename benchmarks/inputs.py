"""Time the ways in: frames with text beside the same data as codes, and single rows.

Usage: python benchmarks/inputs.py TABLE.parquet ...   (the last column is the target)
"""

import sys
import timeit
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
import polars as pl
import sklearn.ensemble
import sklearn.tree

import plaintree


def take_turns(calls, repeats, number=1):
    """Each call's best time, taking turns so that all meet the same noise."""
    rounds = [
        [timeit.timeit(call, number=number) / number for call in calls.values()]
        for _ in range(repeats)
    ]
    return dict(zip(calls, map(min, zip(*rounds, strict=True)), strict=True))


def time_fits(kind, X, codes, y):
    texts = [name for name in X if X[name].dtype.kind == "O"]
    forms = {
        "pandas": X,
        "pandas objects": X.astype(dict.fromkeys(texts, object)),
        "pandas shared objects": X.astype(dict.fromkeys(texts, "category")).astype(
            dict.fromkeys(texts, object)
        ),
        "pandas categories": X.astype(dict.fromkeys(texts, "category")),
        "polars": pl.from_pandas(X),
    }
    for depth in 6, None:
        make = partial(getattr(plaintree, f"DecisionTree{kind}"), max_depth=depth)
        calls = {"codes": partial(make(categorical_features=texts).fit, codes, y)}
        calls["codes as numbers"] = partial(make().fit, codes.to_numpy("float32"), y)
        calls |= {name: partial(make().fit, form, y) for name, form in forms.items()}
        seconds = take_turns(calls, 7)
        ratios = ", ".join(
            f"{name} {each / seconds['codes']:.2f}" for name, each in seconds.items()
        )
        print(f"  fit to depth {depth}: {seconds['codes'] * 1e3:.1f} ms; {ratios}")


def time_rows(name, theirs, X, codes, y, number):
    ours, matrix = getattr(plaintree, name), codes.to_numpy("float64")
    raw = ours().fit(X, y)
    calls = {
        "array": partial(ours().fit(matrix, y).predict, matrix[:1]),
        "dict": partial(raw.predict, X[:1].to_dict("records")[0]),
        "pandas": partial(raw.predict, X[:1]),
        "polars": partial(raw.predict, pl.from_pandas(X[:1])),
        "scikit-learn array": partial(theirs().fit(matrix, y).predict, matrix[:1]),
        "scikit-learn pandas": partial(theirs().fit(codes, y).predict, codes[:1]),
    }
    if "Forest" in name:
        on_two = theirs(n_jobs=2).fit(matrix, y)
        calls["scikit-learn array, two threads"] = partial(on_two.predict, matrix[:1])
    seconds = take_turns(calls, 5, number)
    print(f"  one row, {name}: " + ", ".join(f"{n} {s * 1e6:.1f} µs" for n, s in seconds.items()))


def main(paths):
    warnings.simplefilter("ignore", plaintree.PlaintreeWarning)
    for path in map(Path, paths):
        X = pd.read_parquet(path)
        y = X.pop(X.columns[-1])
        kind = "Classifier" if y.dtype.kind in "Ob" else "Regressor"
        y = pd.factorize(y)[0] if kind == "Classifier" else y.to_numpy()
        codes = X.apply(lambda c: pd.factorize(c, sort=True)[0] if c.dtype.kind == "O" else c)
        print(f"{path.stem}: {X.shape[0]:,} x {X.shape[1]}")
        time_fits(kind, X, codes, y)
        few = X[:2000], codes[:2000], y[:2000]
        for name, module, number in (
            (f"DecisionTree{kind}", sklearn.tree, 100),
            (f"RandomForest{kind}", sklearn.ensemble, 5),
        ):
            time_rows(name, getattr(module, name), *few, number)


if __name__ == "__main__":
    main(sys.argv[1:])
