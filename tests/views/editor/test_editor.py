"""The editor's session and server, without a browser."""

import datetime as dt
import re
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import polars as pl
import pytest

import plaintree
from plaintree.cli import run
from plaintree.learn.labelled import read_labelled
from plaintree.views.editor import server
from plaintree.views.editor.session import choice, node_panel


def repeated(session):
    exec(session.script(), names := {})
    return names


def test_the_script_repeats_the_edits_and_the_scores_are_those_of_its_rows(open_session, loans):
    session = open_session(loans, "--target", "status")
    session.apply("split", 0, column="job", levels=["cook", None])
    session.apply("grow", 0)
    session.apply("collapse", 1)
    session.apply("save")
    saved, names = plaintree.load(session.output), repeated(session)
    model = names["model"]
    assert saved.to_text() == model.to_text() and saved.expected_score_ is None
    assert (names["rows"].n_rows, names["held_out"].n_rows) == (320, 80)
    scores = [f"{model.score(names[part]):.1%}" for part in ("rows", "held_out")]
    assert session.state()["scores"][1][:3] == ["accuracy", *scores]


def test_the_saved_model_reads_files_as_one_from_fit_does(open_session, loans):
    session = open_session(loans, "--target", "status")
    spellings = [
        [column.spelling for column in model.schema.columns]
        for model in (session.model, plaintree.fit(loans, "status").model_)
    ]
    assert spellings[0] == spellings[1]


def test_gains_and_charts_match_arithmetic_by_hand(open_session, examples):
    session = open_session(examples / "emoji.csv", "--target", "Emoji User")
    assert session.state()["scores"][0] == ["", "training"]
    panel = node_panel(session.model, session.rows, 0)
    gains = [4 / 9 - weighted for weighted in (1 / 6, 4 / 15, 3 / 7)]
    assert [each["gain"] for each in panel["best"]] == pytest.approx(gains)
    assert panel["own"]["gain"] == pytest.approx(gains[0])
    rows = pd.read_csv(examples / "emoji.csv")
    shares = (rows["Emoji User"] == "No").groupby(rows.Age).mean()
    assert [bar["mean"] for bar in panel["best"][0]["bars"]] == pytest.approx(list(shares))


def test_a_saved_tree_stays_whole_and_its_test_is_called_flattering(open_session, loans, tmp_path):
    (model := plaintree.fit(loans, "status")).save(tmp_path / "model.json")
    session = open_session(loans, "--model", tmp_path / "model.json")
    session.apply("split", 0, column="income", at=3000)
    assert session.model.tree.n_node_samples[0] == 400
    assert "may have seen" in session.state()["test"]
    assert repeated(session)["model"].tree_.threshold[0] == 3000 != model.tree_.threshold[0]


def test_leaves_are_refitted_without_the_held_out_rows(rng):
    from plaintree.inspect.resampling import with_values_from

    x, y = np.arange(40)[:, None] // 10, rng.normal(size=40)
    model = plaintree.DecisionTreeRegressor().fit(x, y)
    refitted = with_values_from(model.model_, read_labelled(model.model_, x[5:], y[5:]))
    means = [y[5:10].mean(), *y[10:].reshape(3, 10).mean(axis=1)]
    assert refitted.tree.node_values[refitted.tree.is_leaf, 0] == pytest.approx(means)


def test_saved_work_resumes_with_the_same_fair_test(open_session, loans):
    first = open_session(loans, "--target", "status")
    first.apply("split", 0, column="age", at=50)
    first.apply("save")
    second = open_session(loans, "--model", first.output, output="next.json")
    assert second.state()["test"] == first.state()["test"]
    assert second.state()["scores"][1][:3] == first.state()["scores"][1][:3]


def test_the_latest_rows_or_whole_groups_are_held_out(rng):
    rows = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "x": rng.random(200)})
    rows = rows.assign(y=np.arange(200.0) + rows.x, who=np.arange(200) % 40).sample(frac=1)

    def column(part, name):
        return part.parts[part.find(name)].values

    training, held_out, holds_for = plaintree.hold_out(rows, "y", ignore=["who"])
    assert holds_for == "later rows" and held_out.n_rows == 40
    assert column(training, "day").max() < column(held_out, "day").min()
    training, held_out, holds_for = plaintree.hold_out(rows, "y", ignore=["day"], groups="who")
    assert holds_for == "new groups" and held_out.n_rows == 40
    assert not set(column(training, "who")) & set(column(held_out, "who"))


def test_every_kind_of_threshold_can_be_moved(open_session, rng, tmp_path):
    steps = rng.permutation(28) % 7
    columns = {
        "whole": steps * 1000,
        "single": (steps / 7).astype("float32"),
        "day": [dt.date(2024, 1, 1 + step) for step in steps],
        "moment": pd.Timestamp("2024-01-01", tz="UTC") + pd.to_timedelta(steps * 90.5, "min"),
        "wait": pd.to_timedelta(steps * 500.5, "min"),
        "size": ["gfedcba"[step] for step in steps],
    }
    rows = pl.from_pandas(pd.DataFrame(columns | {"y": steps + 0.5}))
    rows.cast({"size": pl.Enum(list("gfedcba"))}).write_parquet(tmp_path / "kinds.parquet")
    session = open_session(tmp_path / "kinds.parquet", "--target", "y")
    for index, name in enumerate(columns):
        session.apply("split", 0, column=name)
        own = node_panel(session.model, session.rows, 0)["own"]
        counts = session.model.tree.n_node_samples[1], 8
        for at, count in zip((own["at"], own["stops"][1]), counts, strict=True):
            session.apply("split", 0, **choice(session.rows, index, at))
            assert session.model.tree.n_node_samples[1] == count, name
    assert repeated(session)["model"].tree_.n_node_samples[1] == 8


def test_requests_need_the_token_the_host_and_the_origin(open_session, loans):
    session = open_session(loans, "--target", "status")
    client, home = server.make_app(session, "secret").test_client(), "http://127.0.0.1:5000"

    def collapse(token="secret", version=0, **headers):
        body = {"version": version, "node": 0}
        return client.post(f"/collapse?token={token}", base_url=home, json=body, headers=headers)

    refused = [
        client.get("/", base_url=home),
        collapse("wröng"),
        collapse(Host="example.invalid:5000"),
        collapse(Origin="http://example.invalid"),
    ]
    assert [each.status_code for each in refused] == [403] * 4
    assert "another tab" in collapse(version=7).json["error"] and not session.has_unsaved_edits
    assert collapse(Origin=home).json["unsaved"] and session.model.tree.n_leaves == 1


def test_stopping_with_unsaved_edits_warns_and_prints_them(loans, tmp_path, monkeypatch, capsys):
    told, opener = [], build_opener(ProxyHandler({}))

    def edit_then_interrupt(_):
        told.append(capsys.readouterr().err)
        if len(told) == 1:
            address = re.search(r"http://127\.0\.0\.1:\S+", told[0])[0].replace("?", "collapse?")
            request = Request(address, b'{"version": 0}', {"Content-Type": "application/json"})
            opener.open(request).close()
        raise KeyboardInterrupt

    monkeypatch.setattr(server, "sleep", edit_then_interrupt)
    options = ["--target", "status", "--no-browser", "-o", str(tmp_path / "out.json")]
    assert run(["edit", str(loans), *options]) == 0
    assert "unsaved edits" in told[1] and "model.collapse(0)" in capsys.readouterr().out
    assert list(tmp_path.iterdir()) == [loans]
