"""Rates and survival, against hand arithmetic, brute force, SciPy and scikit-learn."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy import stats
from sklearn.metrics import d2_tweedie_score

import plaintree
from plaintree.errors import DataError, ParameterError, PlaintreeError, PlaintreeWarning
from plaintree.model.survival import Hazard
from plaintree.model.tasks import Survival

RATE, SURVIVAL = {"target": "claims", "exposure": "years"}, {"target": "days", "event": "died"}
SIZES = {"tree": {}, "sum": {"max_splits": 3}, "forest": {"trees": 30}}


def policies(n_rows=1500, seed=0):
    """The young claim 0.9 times a year and others 0.3. The young are also insured for less long."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"young": rng.random(n_rows) < 0.4, "noise": rng.normal(size=n_rows)})
    frame["years"] = rng.uniform(0.2, np.where(frame.young, 1, 3)).round(2)
    return frame.assign(claims=rng.poisson(frame.years * np.where(frame.young, 0.9, 0.3)))


def patients(n_rows=800, seed=1):
    """Stage b dies three times as fast as stage a. Times are whole, and some are 0."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"stage": rng.choice(["a", "b"], n_rows), "noise": rng.random(n_rows)})
    lives, ends = rng.exponential(np.where(frame.stage == "a", 30, 10)), rng.uniform(0, 60, n_rows)
    return frame.assign(days=np.minimum(lives, ends).astype(int), died=(lives < ends) * 1)


def kaplan_meier(frame):
    return stats.ecdf(stats.CensoredData.right_censored(frame.days, frame.died == 0)).sf


def pairwise_concordance(times, is_event, risks, weights):
    outlasts = (times > times[:, None]) | ((times == times[:, None]) & ~is_event)
    pairs = np.outer(weights * is_event, weights) * outlasts
    return (1 + (pairs * np.sign(risks[:, None] - risks)).sum() / pairs.sum()) / 2


@pytest.fixture(scope="module", params=SIZES)
def rate_model(request):
    return plaintree.fit(policies(), **RATE, **SIZES[request.param])


@pytest.fixture(scope="module", params=SIZES)
def survival_model(request):
    return plaintree.fit(patients(), **SURVIVAL, **SIZES[request.param])


def test_a_leaf_is_its_events_over_its_exposure():
    table = {"area": list("aabbcc"), "years": [1, 3, 2, 0.5, 4, 1], "claims": [2, 0, 3, 2, 0, 0]}
    model = plaintree.fit(table, **RATE)
    assert model.predict({"area": list("abc")}) == pytest.approx([2 / 4, 5 / 2.5, 0], abs=1e-7)
    segments = model.segments()["rows", "events", "exposure", "rate"].rows()
    assert segments == [(2, 5, 2.5, 2), (2, 2, 4, 0.5), (2, 0, 5, 0)]
    # The exact Poisson intervals of 0, 2 and 5 events, as tabulated.
    bounds = np.array([[0, 3.689], [0.242, 7.225], [1.623, 11.668]]) / [[5], [4], [2.5]]
    assert model.rules().to_frame()["low", "high"].to_numpy() == pytest.approx(bounds, abs=1e-3)
    assert "2 rows, claims 5, years 2.5" in str(model.rules())


def test_relative_risk_is_events_over_cumulative_hazard():
    table = {"stage": list("bbaa"), "days": [0, 2, 3, 4], "died": [1, 1, 1, 0]}
    hazards = np.cumsum([1 / 4, 1 / 3, 1 / 2, 0])
    risks = plaintree.fit(table, **SURVIVAL).predict({"stage": ["b", "a"]})
    assert risks == pytest.approx([2 / hazards[:2].sum(), 1 / hazards[2:].sum()])


def test_rates_are_recovered_without_the_exposure_column(rate_model):
    new = policies(seed=1)
    rates = pd.Series(rate_model.predict(new[["young", "noise"]])).groupby(new.young).mean()
    assert rates.tolist() == pytest.approx([0.3, 0.9], rel=0.15)
    assert "years" not in rate_model.feature_names_in_


def test_a_rate_is_scored_by_deviance(rate_model):
    new = policies(seed=1)
    rates, result = rate_model.predict(new), rate_model.evaluate(new)
    d2 = d2_tweedie_score(new.claims / new.years, rates, sample_weight=new.years, power=1)
    assert [rate_model.score(new), result.d2] == pytest.approx([d2, d2])
    assert rate_model.expected_score_.value == pytest.approx(d2, abs=0.05)
    assert result.predicted_events == pytest.approx(rates @ new.years)
    totals = rate_model.segments(new)["events", "exposure"].sum().row(0)
    assert totals == pytest.approx((new.claims.sum(), new.years.sum()))


@pytest.mark.parametrize("kind", ["tree", "sum"])
def test_the_unit_of_exposure_only_scales_the_rates(kind):
    frame = policies(600)
    yearly = plaintree.fit(frame, **RATE, **SIZES[kind])
    daily = plaintree.fit(frame.assign(years=frame.years * 365), **RATE, **SIZES[kind])
    assert np.ptp(yearly.predict(frame)) > 0
    assert daily.predict(frame) * 365 == pytest.approx(yearly.predict(frame), rel=1e-4)


def test_huge_rates_are_sized_like_others():
    frame = policies(600)
    model = plaintree.fit(frame.assign(years=frame.years * 1e-15), **RATE)
    assert model.get_n_leaves() == plaintree.fit(frame, **RATE).get_n_leaves() > 1


def test_a_group_without_events_gets_a_leaf_and_a_rate_above_zero():
    frame = policies().eval("claims = claims * young")
    rates = plaintree.fit(frame, **RATE).predict(frame[~frame.young])
    assert 1e-5 < rates.min() <= rates.max() < 0.01


def test_survival_is_scored_by_concordance(survival_model):
    new = patients(seed=2)
    outcomes = new.days.to_numpy(), new.died.to_numpy() == 1
    value = pairwise_concordance(*outcomes, survival_model.predict(new), np.ones(len(new)))
    found = survival_model.score(new), survival_model.evaluate(new).concordance
    assert found == pytest.approx((value, value))
    expected = survival_model.expected_score_
    assert (expected.metric, expected.baseline) == ("concordance", 0.5)
    assert expected.value == pytest.approx(value, abs=0.04)
    assert survival_model.check(new.drop(columns="died")).ok


@pytest.mark.parametrize("n_risks", [1, 2, 7, 200])
def test_concordance_with_ties_and_weights(n_risks):
    rng = np.random.default_rng(n_risks)
    times, risks = rng.integers(0, 12, 90) * 1.0, rng.integers(n_risks, size=90) * 1.0
    is_event, weights = rng.random(90) < 0.6, rng.uniform(0.1, 3, 90)
    score = Survival().score(risks[:, None], np.c_[is_event, np.ones(90), times], "", weights)
    assert score.value == pytest.approx(pairwise_concordance(times, is_event, risks, weights))


def test_kaplan_meier_matches_scipy_and_weights_repeat_rows():
    frame, weights, at = patients(60), np.arange(60) % 3, np.arange(0, 70, 0.5)
    hazard = Hazard.of(frame.days.to_numpy(), frame.died.to_numpy() == 1, weights * 1.0)
    repeated = frame.loc[frame.index.repeat(weights)]
    assert hazard.survival(at) == pytest.approx(kaplan_meier(repeated).evaluate(at))


def test_a_tree_gives_the_curve_and_median_of_its_leaf_also_after_edits():
    frame, times = patients(), np.array([0, 1, 5, 12, 20])
    model = plaintree.fit(frame, **SURVIVAL, max_leaves=2)
    for edited in model, model.collapse(0).split(frame, node=0, column="noise", at=0.3):
        for _, rows in frame.groupby(edited.apply(frame)):
            curve = kaplan_meier(rows)
            chances = edited.predict_survival(rows[["stage", "noise"]], times)[0]
            assert chances == pytest.approx(curve.evaluate(times), abs=1e-4)
            median = curve.quantiles[curve.probabilities <= 0.5][0]
            assert f"events {rows.died.sum()}, median days {median:g})" in str(edited.rules())
    whole = model.prune(leaves=1).predict_survival(frame, times)[0]
    assert whole == pytest.approx(kaplan_meier(frame).evaluate(times), abs=1e-4)


def test_survival_chances_are_near_the_truth(survival_model):
    new, times = patients(seed=2), np.array([4, 9, 19, 29])
    chances = pd.DataFrame(survival_model.predict_survival(new, times)).groupby(new.stage).mean()
    assert chances.to_numpy() == pytest.approx(np.exp(-(times + 1) / [[30], [10]]), abs=0.05)
    with pytest.warns(PlaintreeWarning, match="No training row was followed past"):
        survival_model.predict_survival(new, 1000)
    with pytest.raises(ParameterError, match="times takes numbers of 0 or more"):
        survival_model.predict_survival(new, [-1])


def check_saving_and_exports(model, new, path, quantity):
    model.save(path)
    loaded = plaintree.load(path)
    assert json.loads(path.read_text())["version"] == 2
    assert (loaded.summary(), loaded.score(new)) == (model.summary(), model.score(new))
    assert all(loaded.verify(new, to=to).ok for to in ("sql", "onnx", "python"))
    assert f"Predicted {quantity} is" in str(loaded.explain(new.iloc[[0]]))
    return loaded


def test_a_rate_is_saved_and_exported(rate_model, tmp_path):
    check_saving_and_exports(rate_model, policies(100), tmp_path / "m.json", "rate of claims")


def test_survival_is_saved_and_exported(survival_model, tmp_path):
    new = patients(100)
    loaded = check_saving_and_exports(survival_model, new, tmp_path / "m.json", "relative risk")
    assert (loaded.predict_survival(new, 7) == survival_model.predict_survival(new, 7)).all()


def test_the_report_and_picture_have_the_curves():
    frame = patients(300)
    model = plaintree.fit(frame, **SURVIVAL, max_leaves=2)
    page = model.report(frame).html
    assert "Kaplan–Meier" in page
    assert '<figure class="still">' not in page  # which scripts would hide
    assert "Predicts 'relative risk'" in model.to_sql()
    assert "Concordance: 0." in page


def test_a_saved_model_holds_no_time_of_a_row(tmp_path):
    frame = patients(200)
    frame["days"] = frame.days * 1000 + 10_000 + 777
    for kind, size in SIZES.items():
        plaintree.fit(frame, **SURVIVAL, **size).save(path := tmp_path / f"{kind}.json")
        findings = json.loads(path.read_text())["findings"]
        kept = [*findings["baseline"]["times"], *np.ravel(findings.get("node_summaries", []))]
        assert not set(frame.days) & {float(each) for each in kept}


@pytest.mark.parametrize(
    ("censored", "event", "positive"),
    [
        (False, True, None),
        (1, 2, None),
        ("No", "Yes", None),
        ("alive", "dead", None),
        ("censored", "died", None),
        ("here", "gone", "gone"),
        (1, 0, "0"),
    ],
)
def test_the_event_however_it_is_written(censored, event, positive, tmp_path):
    frame = patients(25)
    expected = plaintree.fit(frame, **SURVIVAL)
    frame.assign(died=np.where(frame.died, event, censored)).to_csv(
        path := tmp_path / "rows.csv", index=False
    )
    model = plaintree.fit(path, **SURVIVAL, positive=positive)
    assert model.predict(frame) == pytest.approx(expected.predict(frame))
    assert model.score(path) == expected.score(frame)
    assert f"The event is died = {event}." in model.summary()


def test_an_unclear_event_is_not_guessed():
    frame = patients(40)
    with pytest.raises(ParameterError, match=r"holds 'x' and 'y2'.*positive"):
        plaintree.fit(frame.assign(died=np.where(frame.died, "x", "y2")), **SURVIVAL)
    with pytest.raises(ParameterError, match="'censored' holds 0 and 1"):
        plaintree.fit(frame.rename(columns={"died": "censored"}), "days", event="censored")


@pytest.mark.parametrize(
    ("options", "cells", "message"),
    [
        (RATE, {"years": -1}, "'years' is negative in row 7 "),
        (RATE, {"claims": -1}, "'claims' is negative in row 7 "),
        (RATE, {"years": 0, "claims": 1}, "'years' is 0 in row 7 "),
        (RATE, {"years": np.inf}, "'years' is infinite in row 7 "),
        (SURVIVAL, {"days": -1}, "'days' is negative in row 7 "),
        (SURVIVAL, {"died": 9}, "'died' is 9 in row 7 "),
    ],
)
def test_errors_name_the_row(options, cells, message):
    frame = (policies(25) if options is RATE else patients(25)).astype({options["target"]: float})
    model = plaintree.fit(frame, **options)
    frame.loc[2, options["target"]] = np.nan  # which must not shift the row's number
    frame.loc[7, list(cells)] = list(cells.values())
    with pytest.raises(DataError, match=message):
        plaintree.fit(frame, **options)
    with pytest.raises(DataError, match=" in row 7 "):
        model.evaluate(frame)


def test_rows_without_an_outcome_change_nothing():
    for options, frame, blanks in [
        (RATE, policies(20), {"years": [0, np.nan], "claims": [0, 3]}),
        (SURVIVAL, patients(20), {"died": [np.nan, np.nan]}),
    ]:
        longer = pd.concat([frame[:2].assign(**blanks), frame])
        model, expected = plaintree.fit(longer, **options), plaintree.fit(frame, **options)
        assert model.predict(frame) == pytest.approx(expected.predict(frame))
        assert model.score(longer) == pytest.approx(expected.score(frame))
        assert any(note.startswith("Set aside 2 rows without") for note in model.notes_)


def test_weights_count_as_repeated_rows():
    for options, frame in (RATE, policies(200)), (SURVIVAL, patients(200)):
        options, counts = options | {"prune": "none", "max_depth": 1}, np.arange(200) % 3 + 1
        weighted = plaintree.fit(frame.assign(count=counts), weights="count", **options)
        repeated = plaintree.fit(frame.loc[frame.index.repeat(counts)], **options)
        assert weighted.predict(frame) == pytest.approx(repeated.predict(frame))
    chances = [each.predict_survival(frame, [3, 9]) for each in (weighted, repeated)]
    assert chances[0] == pytest.approx(chances[1], abs=2e-4)


def test_validation_by_time_and_groups_and_steering():
    frame = patients(400).assign(week=np.arange(400) // 8, ward=np.arange(400) % 40)
    later = plaintree.fit(frame, **SURVIVAL, time="week", groups=False, first=["noise"])
    grouped = plaintree.fit(frame, **SURVIVAL, time=False, groups="ward", monotonic={"noise": 1})
    assert later.feature_names_in_[later.tree_.feature[0]] == "noise"
    for model, rows in (later, "later rows"), (grouped, "new groups"):
        assert model.expected_score_.holds_for == rows
        assert 0.55 < model.expected_score_.value < 0.7


@pytest.mark.parametrize(
    "option",
    [
        {"cluster": "local"},
        {"search": "thorough"},
        {"costs": {1: 5}},
        {"exposure": "noise"},
        {"task": "classification"},
        {"scoring": "r2"},
        {"criterion": "squared_error"},
    ],
)
def test_what_is_not_supported_is_refused_by_name(option):
    with pytest.raises(PlaintreeError, match=next(iter(option))):
        plaintree.fit(patients(40), **SURVIVAL, **option)


@pytest.mark.parametrize("kind", ["sum", "forest"])
def test_the_groups_in_a_report_have_their_events_over_their_exposure(kind):
    frame = policies().drop(columns="noise")
    page = plaintree.fit(frame, **RATE, **SIZES[kind]).report(frame).html
    totals = frame.groupby("young").sum()
    shown = re.findall(r">rate ([\d.]+)<", page)
    assert sorted(map(float, shown)) == pytest.approx(list(totals.claims / totals.years), abs=6e-4)
    assert "is removed (D²)" in page and "rows by exposure" in page


def test_an_edited_survival_tree_claims_no_score():
    picture = plaintree.fit(patients(), **SURVIVAL).split(patients(), 0, "stage").plot()
    assert not any("it gets" in text.get_text() for text in picture.figure.findobj(Text))
