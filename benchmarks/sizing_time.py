"""The time to size a tree, beside scikit-learn's grid search over `ccp_alpha`.

    python benchmarks/sizing_time.py TABLES PEER_SCORES [--jobs N]

The arguments are those of accuracy.py. Each table's first training fold is timed. The grid search
tries 12 values from the pruning path on 5 folds. It gets a ready matrix of numbers, with text as
codes, where ours get the raw frame. Both sides have the same number of cores.
"""

import warnings

import numpy as np
from accuracy import arguments, folds, read_tables, sized
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import best_seconds, print_header, print_row


def as_matrix(frame):
    text = frame.select_dtypes(exclude="number").columns
    codes = {name: frame[name].astype("category").cat.codes for name in text}
    return frame.assign(**codes).fillna(-1).to_numpy(np.float32)


def grid_search(X, y, regression, jobs):
    tree = (DecisionTreeRegressor if regression else DecisionTreeClassifier)(random_state=0)
    path = tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(min=0)
    alphas = np.quantile(path, np.linspace(0, 1, 12))
    GridSearchCV(tree, {"ccp_alpha": alphas}, cv=5, n_jobs=jobs).fit(X, y)


def time_table(frame, regression, jobs):
    train = next(folds(frame))[0]
    X, y = train.iloc[:, :-1], train.iloc[:, -1]
    matrix, targets = as_matrix(X), y if regression else y.astype("category").cat.codes
    default, thorough = (
        sized(search=way, n_jobs=jobs)(regression) for way in ("greedy", "thorough")
    )
    return (
        best_seconds(lambda: grid_search(matrix, targets.to_numpy(), regression, jobs), budget=0.3),
        best_seconds(lambda: default.fit(X, y), runs=3, budget=0.3),
        best_seconds(lambda: thorough.fit(X, y), runs=2, budget=0.3),
    )


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    tables = list(read_tables(given.tables, given.peer_scores, given.only))
    warnings.simplefilter("ignore")  # of classes with fewer rows than folds
    for _, frame, regression in tables:  # compile, and start the grid search's workers
        sized(search="thorough")(regression).fit(frame.iloc[:99, :-1], frame.iloc[:99, -1])
    grid_search(np.arange(99.0)[:, None], np.arange(99.0), True, given.jobs)

    def show(name, grid, default, thorough):
        print_row(name, grid, default, thorough, grid / default, grid / thorough)

    print_header("table", "grid search, s", "default, s", "thorough, s", "default x", "thorough x")
    rows = []
    for name, frame, regression in tables:
        rows.append(time_table(frame, regression, given.jobs))
        show(name, *rows[-1])
    show("**all**", *np.sum(rows, axis=0).tolist())
