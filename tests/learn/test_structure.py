"""Time and entities are found from the data, and the expected score is that of the hardest test."""

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score

import plaintree
from plaintree.learn.structure import Structure
from plaintree.learn.validation import forward_folds
from plaintree.table.screening import screen
from plaintree.table.sources import open_source

N = 1200
DAYS = pd.Series(pd.date_range("2019-01-01", periods=N))
KINDS = [{}, {"prune": "none"}, {"trees": 20}, {"search": "thorough", "max_leaves": 4}]


def found(rng, columns, shuffle=True, y=None):
    frame = pd.DataFrame({"a": rng.normal(size=N), **columns, "b": rng.normal(size=N)})
    frame["y"] = rng.random(N) if y is None else y
    frame = frame.sample(frac=1, random_state=0) if shuffle else frame
    table = screen(open_source(frame)._replace(target="y"), None, (), ())
    return Structure.of(table, None, None, ()).columns


def random_days(rng, start, years):
    return pd.Timestamp(start) + pd.to_timedelta(rng.integers(365 * years, size=N), unit="D")


@pytest.fixture
def drifting(rng):
    """Unsorted rows whose target rises with time."""
    x = rng.normal(size=N)
    frame = pd.DataFrame({"when": DAYS, "x": x, "y": x + np.arange(N) / 150})
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def visits(rng, n_people=150, each=8):
    """Each person has a level of their own, which their age and height give away."""
    who = np.repeat(np.arange(n_people), each)
    x, traits = rng.normal(size=len(who)), rng.normal(size=(3, n_people))[:, who]
    columns = {"akte": who * 7 + 3, "age": (45 + 12 * traits[0]).round(), "height": traits[1]}
    return pd.DataFrame({**columns, "x": x, "y": x + traits[2] + 0.2 * rng.normal(size=len(who))})


@pytest.mark.parametrize(
    "columns",
    [
        {"fecha": DAYS},
        {"t": DAYS.dt.year + DAYS.dt.day_of_year / 366},
        {"vuosi": DAYS.dt.year, "kk": DAYS.dt.month, "pv": DAYS.dt.day},
        {"year": np.full(N, 2024), "month": DAYS.dt.month_name()},
        {"periode": DAYS.dt.strftime("%Y%m").astype(int)},
        {"stamp": DAYS.dt.strftime("%Y%m%d").astype(int)},
        {"q": DAYS.dt.to_period("Q").astype(str)},
        {"dag": DAYS.astype(str)},
        {"created_at": (DAYS - pd.Timestamp(0)) // pd.Timedelta("1s")},
        {"ts": (DAYS - pd.Timestamp(0)) // pd.Timedelta("1ms")},
        {"model_run": DAYS},
        {"rok": np.tile(np.arange(1950, 2010, 5), N // 12)},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_time_is_found_in_unsorted_rows_whatever_its_name(rng, columns):
    assert found(rng, columns) == list(columns)


def test_the_parts_of_a_date_may_come_in_any_order(rng):
    parts = {"d": DAYS.dt.day, "m": DAYS.dt.month, "j": DAYS.dt.year}
    assert found(rng, parts) == ["j", "m", "d"]


def test_a_count_of_periods_is_the_time_only_if_the_rows_follow_it(rng):
    assert found(rng, {"week": np.arange(N) // 30}, shuffle=False) == ["week"]
    assert found(rng, {"day": DAYS.dt.day}, shuffle=False) == []


def test_dates_and_years_that_describe_a_thing_are_not_the_rows_time(rng):
    things = {
        "syntynyt": random_days(rng, "1945", 58),
        "pupil_dob": random_days(rng, "2008", 6),
        "rakennettu": rng.integers(1900, 2020, N),
        "Year_Built": rng.integers(2000, 2020, N),
        "year": 2023 - rng.gamma(2, 3, N).astype(int),  # of a used car
        "weight": rng.normal(1950, 30, N).round(),
        "phone": rng.integers(10**9, 2 * 10**9, N),
    }
    assert found(rng, things) == []
    assert found(rng, {"expires": random_days(rng, "2025", 5), "sold": DAYS}) == ["sold"]
    assert found(rng, things | {"myyty": random_days(rng, "2018", 5)}) == ["myyty"]


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("shuffle", [False, True])
def test_an_entity_is_found_by_what_stays_constant_within_it(rng, as_text, shuffle):
    who = np.sort(rng.integers(200, size=N))
    traits = {"c": rng.integers(20, 80, 200)[who], "d": rng.choice(["f", "m"], 200)[who]}
    names = np.char.add("k", who.astype(str)) if as_text else who
    assert found(rng, {"xq": names, **traits}, shuffle) == ["xq"]


@pytest.mark.parametrize(("n_values", "expected"), [(200, ["xq"]), (20, [])])
def test_many_runs_of_rows_with_like_outcomes_are_entities(rng, n_values, expected):
    who = np.sort(rng.integers(n_values, size=N))
    outcome = rng.normal(size=n_values)[who] + rng.normal(size=N) / 2
    assert found(rng, {"xq": who}, shuffle=False, y=outcome) == expected
    assert found(rng, {"xq": who}, shuffle=False, y=who + rng.normal(size=N) * 9) == []


def test_predictors_with_many_values_are_not_entities(rng):
    code, age = rng.integers(150, size=N), np.sort(rng.integers(18, 80, N))
    region, price = rng.choice(list("NESW"), 150)[code], rng.random(150)[code]
    assert found(rng, {"area": np.char.add("A", code.astype(str)), "region": region}) == []
    assert found(rng, {"product_id": code, "region": region, "price": price}) == []
    assert found(rng, {"age": age, "band": age // 10, "retired": age > 65}, shuffle=False) == []
    assert found(rng, {"dose": np.repeat(np.arange(40), N // 40)}, shuffle=False) == []


def test_forward_folds_keep_a_time_together_and_never_train_on_the_future():
    times = np.array([3, 1, np.nan, 2, 2, 5, 4, 4, 1, 3, 5])
    folds = forward_folds(times, 3, first_past=0.4)
    assert [times[fold.held_out].tolist() for fold in folds] == [[3, 3], [4, 4], [5, 5]]
    for uses, rows in folds:
        assert uses.tolist() == (~(times >= times[rows[0]])).tolist()


@pytest.mark.parametrize("settings", KINDS)
def test_a_drifting_table_is_scored_on_later_rows(drifting, settings, tmp_path):
    model = plaintree.fit(drifting, "y", **settings)
    score, findings = model.expected_score_, model.model_.findings
    shuffled = plaintree.fit(drifting, "y", time=False, **settings).expected_score_
    assert (score.holds_for, score.column, findings.trend_column) == ("later rows", "when", "when")
    assert findings.other_scores == (shuffled,)
    assert score.value < shuffled.value - 0.2
    model.save(tmp_path / "model.json")
    assert plaintree.load(tmp_path / "model.json").model_.findings == findings


@pytest.mark.parametrize("settings", KINDS[::2])
def test_the_score_for_new_people_comes_true(rng, settings):
    model = plaintree.fit(visits(rng), "y", **settings)
    score = model.expected_score_
    assert (score.holds_for, score.scope) == ("new groups", "new values of akte")
    assert "akte" not in model.feature_names_in_
    assert score.low < model.score(visits(rng, 3000)) < score.high
    assert model.model_.findings.other_scores[0].value > score.high
    assert "akte" in plaintree.fit(visits(rng), "y", groups=False, **settings).feature_names_in_


def test_a_date_that_does_not_matter_changes_nothing_unless_it_is_named(rng):
    x = rng.normal(size=N)
    frame = pd.DataFrame({"when": DAYS, "x": x, "y": x + rng.normal(size=N)})
    assert (
        plaintree.fit(frame, "y").model_.findings
        == plaintree.fit(frame, "y", time=False).model_.findings
    )
    named = plaintree.fit(frame, "y", time="when", ignore="when")
    assert (named.expected_score_.holds_for, named.n_features_in_) == ("later rows", 1)


def test_a_date_that_misleads_about_later_rows_is_set_aside(rng):
    x = rng.normal(size=N)
    frame = pd.DataFrame({"when": DAYS, "x": x, "y": x + 1.5 * np.sin(np.arange(N) / 40)})
    model = plaintree.fit(frame, "y")
    assert (model.expected_score_.holds_for, model.n_features_in_) == ("later rows", 1)
    assert model.expected_score_.value > 0.3


def test_a_column_that_rises_with_the_time_is_a_trend_too(drifting):
    year = drifting["when"].dt.year
    frame = drifting.assign(season=year - 2018, y=drifting["x"] + 3 * year)
    model = plaintree.fit(frame, "y", time="when", ignore="when")
    assert model.model_.findings.trend_column == "season"


def panel(rng, n_entities, n_months):
    months = pd.date_range("2020", periods=n_months, freq="MS")
    return visits(rng, n_entities, n_months).assign(month=np.tile(months, n_entities))


@pytest.mark.parametrize(
    ("slope", "holds_for"), [(0, ["similar rows", "later rows"]), (0.25, ["later rows"])]
)
def test_shops_that_go_on_stay_in_the_model(rng, slope, holds_for):
    frame = panel(rng, 50, 24)
    model = plaintree.fit(frame.assign(y=frame["y"] + frame.index % 24 * slope), "y")
    assert model.expected_score_.holds_for in holds_for
    assert "akte" in model.feature_names_in_


def test_many_people_with_a_few_dated_rows_each_are_held_out(rng):
    model = plaintree.fit(panel(rng, 200, 6), "y")
    assert model.expected_score_.holds_for == "new groups"
    assert "akte" not in model.feature_names_in_


def test_the_summary_names_the_question_the_other_answer_and_the_trend(drifting, rng):
    def said(model):
        return " ".join(str(model.summary()).split())

    model = plaintree.fit(drifting, "y")
    shuffled = plaintree.fit(drifting, "y", time=False).expected_score_.value
    assert "On later rows, expect R²" in said(model)
    assert f"gets R² {shuffled:.2f} on rows from the same period." in said(model)
    assert "leans on when, and a tree cannot extend a trend" in said(model)
    assert "For comparison" not in said(model.prune(leaves=2))
    assert "leans on" not in said(model.prune(leaves=1))
    assert "On new values of akte, expect R²" in said(plaintree.fit(visits(rng), "y"))


@pytest.mark.parametrize("cv", [TimeSeriesSplit(), KFold(4)])
def test_each_fold_of_a_splitter_is_scored_as_score_would(rng, cv):
    X = pd.DataFrame({"t": np.arange(300.0), "x": rng.normal(size=300)})
    y = X["t"] / 30 + X["x"]
    model = plaintree.fit(X.assign(y=y), "y", prune="none", max_depth=3, cv=cv)
    by_fold = cross_val_score(plaintree.DecisionTreeRegressor(max_depth=3), X, y, cv=cv)
    assert model.expected_score_.value == pytest.approx(by_fold.mean())
    sized = plaintree.DecisionTreeRegressorCV(cv=cv).fit(X, y)
    assert sized.expected_score_.value < 0.5
    one_leaf = cross_val_score(DummyRegressor(), X, y, cv=cv).mean()
    assert sized.size_curve_.score[0] == pytest.approx(one_leaf)
    assert sized.expected_score_.baseline == pytest.approx(one_leaf)


@pytest.mark.parametrize("settings", KINDS[::2])
def test_a_forward_splitter_gets_unsorted_rows_in_time_order(drifting, settings):
    unsorted, ordered = (
        plaintree.fit(rows, "y", cv=TimeSeriesSplit(), **settings).expected_score_
        for rows in (drifting, drifting.sort_values("when"))
    )
    assert unsorted.holds_for == "later rows"
    assert unsorted.value == pytest.approx(ordered.value, abs=0.15 if settings else 1e-9)


def test_an_estimators_forward_splitter_gets_the_rows_in_time_order_too(drifting):
    unsorted, ordered = (
        plaintree.DecisionTreeRegressorCV(cv=TimeSeriesSplit()).fit(rows, "y").expected_score_
        for rows in (drifting, drifting.sort_values("when"))
    )
    assert unsorted.value == pytest.approx(ordered.value)


@pytest.mark.parametrize(
    ("cv", "holds_for"),
    [
        (GroupKFold(3), "new groups"),
        (TimeSeriesSplit(2, test_size=4), "later rows"),
        (KFold(3, shuffle=True, random_state=0), "similar rows"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_a_splitters_score_says_what_its_folds_test(rng, cv, holds_for):
    assert (
        plaintree.fit(visits(rng), "y", groups="akte", cv=cv).expected_score_.holds_for == holds_for
    )


@pytest.mark.parametrize("settings", KINDS[:3])
def test_copies_that_differ_in_a_batch_column_are_held_out_together(rng, settings):
    once = pd.DataFrame(rng.integers(99, size=(300, 5)), columns=list("abcde")).assign(
        y=rng.random(300) < 0.5
    )
    model = plaintree.fit(pd.concat([once.assign(batch=1), once.assign(batch=2)]), "y", **settings)
    assert model.expected_score_.value < 0.6
    assert model.n_features_in_ == 6


def test_an_amount_that_copies_repeat_is_no_entity(rng):
    once = pd.DataFrame(rng.integers(999, size=(300, 5)), columns=list("abcde"))
    once["y"] = once["a"] + rng.normal(size=300)
    twice = pd.concat([once.assign(batch="x"), once.assign(batch="z")])
    model = plaintree.fit(twice, "y")
    assert (model.expected_score_.holds_for, model.n_features_in_) == ("similar rows", 6)


def test_copies_inflate_scikit_learns_out_of_bag_score_but_not_the_expected_one(rng):
    X, y = np.tile(rng.random((200, 4)), (2, 1)), np.tile(rng.integers(2, size=200), 2)
    forest = plaintree.RandomForestClassifier(30, oob_score=True, random_state=0).fit(X, y)
    assert forest.expected_score_.value < 0.62 < 0.9 < forest.oob_score_


def test_numbers_that_only_count_the_rows_are_an_id_but_a_sorted_amount_is_not(rng):
    frame = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"]).assign(
        y=np.arange(300) > 99
    )
    counter, amount = rng.integers(1, 5, 300).cumsum(), np.sort(rng.lognormal(14, 1, 300).round())
    blocks = counter + 10**6 * frame["y"]
    model = plaintree.fit(frame.assign(pz=counter, back=-counter, two=blocks, people=amount), "y")
    assert model.feature_names_in_.tolist() == ["a", "b", "people"]
    assert "year" in plaintree.fit(frame.assign(year=np.arange(1801, 2101)), "y").feature_names_in_


def test_a_forest_ranks_noise_below_a_weak_column_of_two_values(rng):
    frame = pd.DataFrame({"noise": rng.random(N), "flag": rng.random(N) < 0.5, "x": rng.random(N)})
    model = plaintree.fit(
        frame.assign(y=rng.random(N) < 0.1 + 0.3 * frame["flag"] + 0.4 * frame["x"]), "y", trees=40
    )
    assert model.feature_importances_.argmin() == 1
    assert model.model_.importance_shares().argmin() == 0
    assert "noise" not in str(model.summary()).split("flag")[0]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"time": "whne"}, "no column 'whne'"),
        ({"time": "y"}, "is the target"),
        ({"time": True}, "time takes"),
        ({"time": "town"}, "hold no date"),
        ({"time": "one"}, "same in every row"),
        ({"trees": 5, "cv": 1}, "'cv' parameter"),
    ],
)
def test_a_time_that_cannot_order_the_rows_is_refused(drifting, settings, words):
    with pytest.raises(plaintree.PlaintreeError, match=words):
        plaintree.fit(drifting.assign(town=["Ayr", "Ely"] * (N // 2), one=1), "y", **settings)
