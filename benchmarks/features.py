"""The options of `plaintree.fit` and the uses of its models. `everything.py` runs this.

Frames go to `plaintree.fit`. An array goes to the estimator that does the same, if there is one.
The commands read CSV files, and their times include starting Python.
"""

import subprocess
import time
from contextlib import redirect_stdout
from functools import cache, partial
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import sklearn.tree
from customers import PLAINTREE, command_seconds, customers, interfaces, seconds
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from timing import print_header, print_row

import plaintree
from plaintree.export.sql.dialects import DIALECTS
from plaintree.views.editor.server import make_app
from plaintree.views.editor.session import Session

FORMS = "array", "pandas", "polars"
AGE = 6  # that column's place in an array


class Fit(NamedTuple):
    target: str
    options: dict[str, Any]  # of `plaintree.fit`
    estimator: Any = None  # for an array
    extras: tuple[str, ...] = ()  # columns that the table has, and no option names


Tree, AmountTree = plaintree.DecisionTreeClassifierCV, plaintree.DecisionTreeRegressorCV
Forest = partial(plaintree.RandomForestClassifier, oob_score=True, oob_importance=True)
Monotonic = partial(AmountTree, monotonic_cst=np.eye(9)[AGE])
FITS = {  # some have two options, to keep the whole run short
    "tree": Fit("outcome", {}, Tree()),
    "amount": Fit("spend", {"monotonic": {"age": 1}}, Monotonic()),
    "costs": Fit("fraud", {"costs": {"True": 20}}, Tree(objective="probabilities")),
    "weights": Fit("outcome", {"weights": "weight", "first": ["plan"]}, Tree()),
    "time": Fit("outcome", {"time": "day"}, Tree(cv=TimeSeriesSplit(4))),
    "groups": Fit("outcome", {}, Tree(cv=GroupKFold(3)), ("customer_id",)),  # which is detected
    "text": Fit("department", {}, extras=("product", "balance")),  # many levels, and "$1.50"
    "sum": Fit("outcome", {"kind": "sum"}, plaintree.TreeSumClassifier()),
    "sum-amount": Fit("spend", {"kind": "sum"}, plaintree.TreeSumRegressor()),
    "sum-classes": Fit("grade", {"kind": "sum"}, plaintree.TreeSumClassifier()),
    "forest": Fit("outcome", {"trees": 10}, Forest(10, n_jobs=-1)),
    "rate": Fit("claims", {"exposure": "years"}),
    "survival": Fit("years", {"event": "outcome", "positive": "leaves"}),
}
COMMANDS = [
    "decide tree.json --cutoff=0.3 -o decided.json",
    "evaluate costs.json costs.csv --gains=gains.svg --calibration=calibration.svg",
    "evaluate rate.json rate.csv",
    "evaluate survival.json survival.csv",
    "segments tree.json tree.csv",
    "check tree.json tree.csv",
    "predict amount.json amount.csv --interval --leaf -o scored.csv",
    "predict sum.json sum.csv -o scored.csv",
    "predict survival.json survival.csv --at=1 -o scored.csv",
    "predict tree.json parts -o scored.parquet",
    "predict tree.json titled.csv --header-row=2 -o scored.csv",
    "work tree.csv --model=tree.json --column=age",
    "explain forest.json forest.csv --row=7",
    "explain sum.json sum.csv --row=7 --what-if",
    "plot sum.json --effect=plan -o effect.svg",
    "report costs.json costs.csv -o report.html",
    "export sum.json --to=sql --verify=sum.csv",
]


@cache
def accounts(n_rows):
    """`customers`, and by name the columns that serve as a target or in another role."""
    X, labels, amounts = customers(n_rows)
    rng = np.random.default_rng(0)
    years, product = rng.uniform(0.1, 3, n_rows).round(2), rng.integers(0, 500, n_rows)
    department = np.where(rng.random(n_rows) < 0.8, product % 5, rng.integers(0, 5, n_rows))
    return X, {
        "outcome": labels,
        "spend": amounts,
        "fraud": amounts > np.quantile(amounts, 0.97),
        "grade": pd.qcut(amounts, 3, labels=False),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, n_rows), "D"),
        "customer_id": rng.integers(0, n_rows // 5, n_rows),
        "balance": pd.Series(amounts + rng.normal(size=n_rows)).map("${:.2f}".format),
        "product": pd.Series(product).map("product {}".format),
        "department": pd.Series(department).map("department {}".format),
        "weight": rng.uniform(0.5, 2, n_rows).round(2),
        "years": years,
        "claims": rng.poisson(amounts * years / 10),
    }


def frame_for(fit, n_rows):
    X, columns = accounts(n_rows)
    wanted = [fit.target, *fit.extras, *fit.options.values()]
    return X.assign(**{name: columns[name] for name in columns if name in wanted})


def time_fit(fit, n_rows, codes):
    """For each form that has this option: the seconds, the model, and its rows with any `y`."""
    frame, results = frame_for(fit, n_rows), {}

    def fit_array():
        roles = {"sample_weight": "weight", "groups": "customer_id"}
        given = {key: frame[name].to_numpy() for key, name in roles.items() if name in frame}
        results["array"] = fit.estimator.fit(codes, y, **given), codes, {"y": y}

    def fit_frame(form, rows):
        results[form] = plaintree.fit(rows, fit.target, **fit.options), rows, {}

    y = frame[fit.target].to_numpy()
    timings = [
        "" if fit.estimator is None else seconds(fit_array),
        seconds(partial(fit_frame, "pandas", frame)),
        seconds(partial(fit_frame, "polars", pl.from_pandas(frame))),
    ]
    return timings, results


def uses(folder):
    """By the name of a fit, functions of its model, its rows and the keyword `y`, if needed."""

    def evaluate(model, X, **y):
        return str(model.evaluate(X, **y))

    def explain(model, X, **y):
        return str(model.explain(X[:1]))

    def predict(model, X, **y):
        return model.predict(X)

    def verify(model, X, **y):
        assert model.verify(X).ok

    def plot_effect(model, X, **y):
        return model.plot_effect(int(model.tree_.feature[0]), folder / "effect.svg", data=X)

    def method(name, *arguments, **keywords):
        return lambda model, X, **y: getattr(model, name)(X, *arguments, **keywords, **y)

    def without_rows(name, *arguments, **keywords):
        return lambda model, X, **y: getattr(model, name)(*arguments, **keywords)

    return {
        "tree": {
            "with_decision": without_rows("with_decision", cutoff=0.3),
            "evaluate": evaluate,
            "segments": method("segments"),
            "check": method("check"),
            "plot_effect": plot_effect,
            "show_work, one column": method("show_work", column=AGE),
            "split": method("split", 0, AGE, at=40),
            "collapse": without_rows("collapse", 1),
            "regrow the root": method("regrow", 0),
            "SQL in every dialect": lambda model, X, **y: [*map(model.to_sql, DIALECTS)],
            "verify": verify,
        },
        "amount": {
            "predict_interval": lambda model, X, **y: model.predict_interval(X),
            "evaluate": evaluate,
        },
        "text": {"predict": predict},
        "costs": {"predict": predict, "report": method("report")},
        "sum": {
            "predict": predict,
            "explain": explain,
            "what_if": lambda model, X, **y: str(model.what_if(X[:1])),
            "shap_values": lambda model, X, **y: model.shap_values(X),
            "plot": without_rows("plot", folder / "scorecard.svg"),
            "report": method("report"),
        },
        "forest": {"explain": explain, "segments": method("segments")},
        "rate": {"evaluate": evaluate},
        "survival": {
            "evaluate": evaluate,
            "predict_survival": method("predict_survival", [1]),
            "plot": without_rows("plot", folder / "curves.svg"),
        },
    }


def time_fits_and_uses(n_rows, folder):
    codes = interfaces(accounts(n_rows)[0])["array"]
    for name, fit in FITS.items():
        timings, results = time_fit(fit, n_rows, codes)
        print_row(f"{name}: fit", *timings)
        for label, use in uses(folder).get(name, {}).items():
            calls = {form: partial(use, model, X, **y) for form, (model, X, y) in results.items()}
            print_row(f"{name}: {label}", *(seconds(calls[f]) if f in calls else "" for f in FORMS))


def time_other_functions(n_rows):
    """`hold_out`, `from_sklearn`, and `verify` in a database."""
    frame, (X, columns) = frame_for(FITS["tree"], n_rows), accounts(n_rows)
    frames, forms = (frame, pl.from_pandas(frame)), interfaces(X.select_dtypes("number"))
    print_row("hold_out", "", *(seconds(partial(plaintree.hold_out, f, "outcome")) for f in frames))
    timings = []
    for rows in forms.values():
        peer = sklearn.tree.DecisionTreeClassifier(max_depth=12)
        peer.fit(rows[:10_000], columns["outcome"][:10_000])
        timings.append(seconds(partial(plaintree.from_sklearn, peer, rows)))
    print_row("from_sklearn", *timings)
    with duckdb.connect() as connection:
        connection.from_df(frame).create("accounts")
        model = plaintree.fit(frame[:10_000], "outcome")
        verify = partial(model.verify, connection, table="accounts")
        print_row("verify, on a connection", "", seconds(verify), "")


def time_editor(n_rows):
    """Each request of the page, answered without a socket. An edit is undone before the next."""
    parts = plaintree.hold_out(pl.from_pandas(frame_for(FITS["tree"], n_rows)), "outcome")
    session = Session(plaintree.fit(parts[0], "outcome").model_, parts, None, "", print)
    client = make_app(session, "token").test_client()

    def ask(action, **asked):
        start, address = time.perf_counter(), f"http://localhost:8000/{action}?token=token"
        response = client.post(address, json={"version": session.version, **asked})
        assert response.status_code == 200, response.text
        return time.perf_counter() - start

    print_header(f"The editor, {n_rows:,} rows", "seconds")
    for label, action, asked in [
        ("load the page's tree", "state", {}),
        ("click the root", "node", {"node": 0}),
        ("take a column's split", "split", {"node": 0, "column": AGE}),
        ("move a threshold", "split", {"node": 0, "column": AGE, "at": "40"}),
        ("regroup levels", "split", {"node": 0, "column": AGE + 1, "levels": [0, 1]}),
        ("collapse", "collapse", {"node": 1}),
        ("regrow a branch of the root", "regrow", {"node": 1}),
        ("regrow both", "grow", {"node": 0}),
        ("regrow the root", "regrow", {"node": 0}),
    ]:
        print_row(label, ask(action, **asked))
        undoing = ask("undo")
    print_row("undo", undoing)


@cache
def warm_up(folder):
    """Run everything once unseen, so that compiling and importing are not timed."""
    with redirect_stdout(None):
        time_fits_and_uses(5000, folder)
        time_other_functions(5000)
        time_editor(5000)


def time_features(n_rows, folder):
    warm_up(folder)
    print_header(f"{n_rows:,} rows", *FORMS)
    time_fits_and_uses(n_rows, folder)
    time_other_functions(n_rows)
    print()
    time_editor(n_rows)


def time_feature_commands(n_rows, folder):
    warm_up(folder)
    print_header(f"{n_rows:,} rows", "seconds")
    for name, fit in FITS.items():
        pl.from_pandas(frame_for(fit, n_rows)).write_csv(folder / f"{name}.csv")
        options = [f"--{key}={as_argument(value)}" for key, value in fit.options.items()]
        words = ["fit", f"{name}.csv", f"--target={fit.target}", *options]
        print_row(" ".join(words), command_seconds([*words, "-o", f"{name}.json"], folder))
    pl.read_csv(folder / "tree.csv").write_parquet(folder / "parts", partition_by="plan")
    (folder / "titled.csv").write_bytes(b"Accounts\n" + (folder / "tree.csv").read_bytes())
    for command in COMMANDS:
        print_row(command, command_seconds(command.split(), folder))
    print_row("edit tree.csv, until it gives its address", seconds(partial(start_editor, folder)))


def as_argument(value):
    if isinstance(value, dict):
        return "{}={}".format(*next(iter(value.items())))
    return value[0] if isinstance(value, list) else value


def start_editor(folder):
    command = [*PLAINTREE, "edit", "tree.csv", "--target=outcome", "--no-browser", "-o", "new.json"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as editor:
        has_started = any("http://" in line for line in editor.stderr)
        editor.terminate()
    assert has_started
