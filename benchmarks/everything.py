"""Time every public operation through each interface, and fitting on awkward shapes.

python benchmarks/everything.py [--rows N ...] [--parts NAME ...] [--peer-rows N]

scikit-learn gets the same data as a matrix of codes, already in memory, on two threads. Beside
our frames, it is also given the time that its OrdinalEncoder takes over their text.
"""

import argparse
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import joblib
import pandas as pd
import shap
import sklearn.ensemble
import sklearn.tree
import tables
from customers import command_seconds, customers, interfaces, seconds
from features import time_feature_commands, time_features
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from shapes import time_shapes
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OrdinalEncoder
from timing import best_seconds, print_header, print_row

import plaintree

FITS = [
    ("DecisionTreeClassifier", {}),
    ("DecisionTreeClassifier", {"criterion": "entropy"}),
    ("DecisionTreeClassifier", {"max_leaf_nodes": 64}),
    ("DecisionTreeClassifier", {"splitter": "random"}),
    ("DecisionTreeRegressor", {}),
    ("DecisionTreeRegressor", {"criterion": "poisson"}),
    ("DecisionTreeRegressor", {"criterion": "absolute_error", "max_depth": 6}),
    ("DecisionTreeClassifierCV", {}),
    ("DecisionTreeRegressorCV", {}),
    ("RandomForestClassifier", {"n_estimators": 10, "n_jobs": 2}),
    ("RandomForestRegressor", {"n_estimators": 10, "n_jobs": 2, "max_features": 3}),
]


def peer_class(name):
    return getattr(sklearn.tree, name, None) or getattr(sklearn.ensemble, name, None)


def print_beside(label, ours, theirs, encoding):
    """`ours` is the seconds for an array, and then for each frame."""
    peer = [theirs, theirs / ours[0], (theirs + encoding) / max(ours[1:])] if theirs else [""] * 3
    print_row(label, *ours, *peer)


def time_estimators(n_rows, with_peer):
    X, labels, amounts = customers(n_rows)
    forms = interfaces(X)
    text = ["plan", "town"]
    encoder = make_column_transformer((OrdinalEncoder(), text), remainder="passthrough")
    learning_codes, coding = (
        seconds(partial(call, X)) for call in (encoder.fit_transform, encoder.transform)
    )
    print_header(f"{n_rows:,} rows", *forms, "scikit-learn", "peer / array", "peer / slower frame")
    for name, parameters in FITS:
        y = labels if "Classifier" in name else amounts
        for form in forms.values():  # so that compiling is not timed
            getattr(plaintree, name)(**parameters).fit(form[:300], y[:300]).predict(form[:300])
        models = [getattr(plaintree, name)(**parameters) for _ in forms]
        pairs = list(zip(models, forms.values(), strict=True))
        peer = peer_class(name)(**parameters) if with_peer and peer_class(name) else None
        label = f"{name}({', '.join(f'{key}={value!r}' for key, value in parameters.items())})"
        ours = [seconds(partial(model.fit, form, y)) for model, form in pairs]
        theirs = seconds(partial(peer.fit, forms["array"], y)) if peer is not None else 0
        print_beside(f"{label}.fit", ours, theirs, learning_codes)
        if not parameters or "Forest" in name:
            ours = [seconds(partial(model.predict, form)) for model, form in pairs]
            theirs = seconds(partial(peer.predict, forms["array"])) if peer is not None else 0
            print_beside(f"{name}.predict", ours, theirs, coding)


def peer_views(X, labels, n_leaves, folder):
    """The nearest that pandas, scikit-learn and shap come, with a tree of the same size."""
    codes, path = interfaces(X)["array"], folder / "model.joblib"
    peer = sklearn.tree.DecisionTreeClassifier(max_leaf_nodes=max(n_leaves, 2)).fit(codes, labels)

    def plot():
        figure = FigureCanvasAgg(Figure()).figure
        sklearn.tree.plot_tree(peer, max_depth=3, filled=True, ax=figure.subplots())
        figure.savefig(folder / "peer.svg")

    return {
        "read_table": partial(pd.read_csv, folder / "table.csv"),
        "decision_path": partial(peer.decision_path, codes),
        "shap_values, 1,000 rows": lambda: shap.TreeExplainer(peer).shap_values(codes[:1000]),
        "plot": plot,
        "save": partial(joblib.dump, peer, path),
        "load": partial(joblib.load, path),
        "to_text": partial(sklearn.tree.export_text, peer, max_depth=1000),
        "to_dot": partial(sklearn.tree.export_graphviz, peer),
    }


def time_views(n_rows, folder):
    X, labels, _ = customers(n_rows)
    frame, path = X.assign(outcome=labels), folder / "model.json"
    frame.to_csv(folder / "table.csv", index=False)
    model, row = plaintree.fit(frame, "outcome"), X.iloc[0].to_dict()
    calls = {
        "read_table": partial(plaintree.read_table, folder / "table.csv"),
        "plaintree.fit": partial(plaintree.fit, frame, "outcome"),
        "show_work": lambda: str(model.show_work(frame)),
        "explain": lambda: str(model.explain(row)),
        "what_if": lambda: str(model.what_if(row)),
        "decision_path": partial(model.decision_path, X),
        "rules": lambda: str(model.rules()),
        "shap_values, 1,000 rows": partial(model.shap_values, X[:1000]),
        "plot": partial(model.plot, folder / "tree.svg"),
        "report": partial(model.report, frame, path=folder / "report.html"),
        "save": partial(model.save, path),
        "load": partial(plaintree.load, path),
    }
    plain = "summary", "to_text", "to_sql", "to_python", "to_onnx", "to_dot"
    calls |= {name: getattr(model, name) for name in plain}
    print_header(f"{n_rows:,} rows, {model.get_n_leaves():,} leaves", "seconds", "peer")
    peers, time = (
        peer_views(X, labels, model.get_n_leaves(), folder),
        partial(best_seconds, runs=2, budget=4),
    )
    for name, call in calls.items():
        print_row(name, time(call), time(peers[name]) if name in peers else "")


def time_commands(n_rows, folder):
    X, labels, _ = customers(n_rows)
    X.assign(outcome=labels).to_csv(folder / "table.csv", index=False)
    print_header(f"{n_rows:,} rows", "seconds")
    for command in [
        "fit table.csv --target outcome -o model.json",
        "predict model.json table.csv -o scored.csv",
        "evaluate model.json table.csv",
        "show model.json",
        "work table.csv --model model.json",
        "explain model.json table.csv --row 7",
        "plot model.json -o tree.svg",
        "report model.json table.csv -o report.html",
        "export model.json --to sql",
    ]:
        print_row(f"plaintree {command.split()[0]}", command_seconds(command.split(), folder))


def time_growth():
    """Time at a fixed depth, and memory asked for, as the rows grow tenfold."""
    print_header("20 columns", "depth", "seconds", "peak memory / input")
    for case in tables.classification(1_000_000, 20, 2), tables.friedman(1_000_000, 20):
        kind = "DecisionTreeClassifier" if case.n_classes else "DecisionTreeRegressor"
        for n_rows, depth in (100_000, 6), (1_000_000, 6), (1_000_000, None):
            X = case.X[:n_rows]
            fit = partial(getattr(plaintree, kind)(max_depth=depth).fit, X, case.y[:n_rows])
            fit()
            tracemalloc.start()
            fit()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print_row(f"{case.name}, {n_rows:,}", depth or "full", seconds(fit), peak / X.nbytes)


def main():
    parts = "estimators", "views", "commands", "features", "feature-commands", "shapes", "growth"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=[1000, 100_000, 1_000_000])
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--peer-rows", type=int, default=10**6, help="time no peer on more rows")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        by_size = {
            "estimators": lambda n_rows: time_estimators(n_rows, n_rows <= options.peer_rows),
            "views": partial(time_views, folder=Path(folder)),
            "commands": partial(time_commands, folder=Path(folder)),
            "features": partial(time_features, folder=Path(folder)),
            "feature-commands": partial(time_feature_commands, folder=Path(folder)),
        }
        once = {"shapes": time_shapes, "growth": time_growth}
        for part in options.parts:
            for arguments in [()] if part in once else zip(options.rows):
                (by_size | once)[part](*arguments)
                print()


if __name__ == "__main__":
    main()
