"""What the self-sizing trees make of noise, of an id column, and of a rare class.

python benchmarks/honesty.py
"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from timing import print_header, print_row

from plaintree import DecisionTreeClassifierCV, DecisionTreeRegressorCV

NOISES = {
    "two even classes": lambda rng, n: rng.integers(2, size=n),
    "70% and 30%": lambda rng, n: rng.uniform(size=n) < 0.3,
    "four classes": lambda rng, n: rng.integers(4, size=n),
    "numbers": lambda rng, n: rng.normal(size=n),
}


def fit(X, y):
    return (DecisionTreeRegressorCV if y.dtype == float else DecisionTreeClassifierCV)().fit(X, y)


def seeds(count):
    return map(np.random.default_rng, range(count))


def noise():
    print_header("pure noise, 20 seeds", "rows", "points over the baseline", "share of one leaf")
    for name, draw in NOISES.items():
        for n_rows in 200, 500, 2000:
            models = [fit(rng.normal(size=(n_rows, 10)), draw(rng, n_rows)) for rng in seeds(20)]
            leads = [each.expected_score_.value - each.expected_score_.baseline for each in models]
            bare = [each.get_n_leaves() == 1 for each in models]
            print_row(name, n_rows, 100 * np.mean(leads), np.mean(bare))


def id_column(n_rows=600):
    print_header("levels of a noise column, 40 seeds", "target", "share of trees that use it")
    for n_levels in n_rows, 200, 50, 20:
        for target in "classes", "numbers":
            used = []
            for rng in seeds(40):
                X = pd.DataFrame({"id": (rng.permutation(n_rows) % n_levels).astype(str)})
                X[["a", "b"]] = rng.normal(size=(n_rows, 2))
                y = X["a"] + rng.normal(size=n_rows)
                used.append(0 in fit(X, y > 0 if target == "classes" else y).tree_.feature)
            print_row(n_levels, target, np.mean(used))


def rare_class():
    print_header("1.6% positive, 20 seeds", "share of one leaf", "AUC on new rows (best 0.78)")
    for n_rows in 1000, 2000, 10_000:
        results = []
        for rng in seeds(20):
            X = rng.uniform(size=(n_rows + 20_000, 5))
            y = rng.uniform(size=len(X)) < np.where(X[:, 0] > 0.8, 0.06, 0.005)
            model = fit(X[:n_rows], y[:n_rows])
            auc = roc_auc_score(y[n_rows:], model.predict_proba(X[n_rows:])[:, 1])
            results.append((model.get_n_leaves() == 1, auc))
        print_row(f"{n_rows} rows", *np.mean(results, axis=0))


if __name__ == "__main__":
    for measure in noise, id_column, rare_class:
        measure()
        print()
