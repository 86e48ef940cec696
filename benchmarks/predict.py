"""Time prediction beside scikit-learn's and oneDAL's on two threads, and weigh the forests.

python benchmarks/predict.py [FOLDER or FILE ...]
"""

import gc
import pickle
import sys
import tracemalloc

import numpy as np
import tables
from peers import forest_fitters, tree_fitters
from timing import best_seconds, print_header, print_ratios, print_row

LIBRARIES = "plaintree", "scikit-learn", "oneDAL"
ROWS_PREDICTED = 100_000
TREES = 40


def time_batches(case, fitters):
    """Models learn from the even rows, and predict the odd ones, repeated."""
    rows = np.resize(case.X[1::2], (ROWS_PREDICTED, case.X.shape[1]))
    models = [fitters[library]() for library in LIBRARIES]
    models[0].predict(rows)
    return [best_seconds(lambda model=model: model.predict(rows), budget=0.3) for model in models]


def bytes_held(fit, rows):
    """What a fitted forest keeps allocated, once it has predicted."""
    tracemalloc.start()
    model = fit()
    model.predict(rows)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held


def main():
    cases = [tables.read_case(path) for path in tables.files_in(sys.argv[1:])]
    cases += [tables.classification(100_000, 20, 2), tables.friedman(50_000, 20)]
    halves = [case._replace(X=case.X[::2].copy(), y=case.y[::2]) for case in cases]
    kinds = {
        "tree of depth 6": lambda case: tree_fitters(case, 6),
        "full tree": lambda case: tree_fitters(case, None),
        f"{TREES} trees": lambda case: forest_fitters(case, TREES),
    }
    for kind, fitters_for in kinds.items():
        print_header(kind, *LIBRARIES, "faster peer / ours")
        ratios = []
        for case, half in zip(cases, halves, strict=True):
            ours, *theirs = time_batches(case, fitters_for(half))
            ratios.append(min(theirs) / ours)
            print_row(case.name, ours, *theirs, f"{ratios[-1]:.1f}")
        print_ratios(f"Predicting {ROWS_PREDICTED:,} rows", ratios)

    # tracemalloc cannot see scikit-learn's trees, but its pickle is the same arrays.
    print_header("MB of 10 trees", "plaintree", "scikit-learn", "share")
    for half in halves:
        fitters = forest_fitters(half, 10)
        ours = bytes_held(fitters["plaintree"], half.X[:1])
        theirs = len(pickle.dumps(fitters["scikit-learn"]()))
        print_row(half.name, ours / 1e6, theirs / 1e6, ours / theirs)


if __name__ == "__main__":
    main()
