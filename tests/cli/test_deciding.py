"""Costs, cutoffs, weights and leaf numbers on the command line."""

import io

import polars as pl
import pytest

import plaintree


def predictions(run, line):
    return pl.read_csv(io.StringIO(run(f"predict {line}").out))


@pytest.mark.parametrize("option", ["--costs male=4", "--costs male:female=4", "--cutoff 0.2"])
@pytest.mark.parametrize("kind", ["", "--trees 5"])
def test_fit_takes_the_decision(run, option, kind):
    run(f"fit penguins.csv --target sex --positive male {option} {kind} -o sex.json")
    rows = predictions(run, "sex.json penguins.csv")
    assert ((rows["prediction"] == "male") == (rows["probability_male"] >= 0.2)).all()


def test_decide_changes_a_saved_model(run):
    run("decide model.json --costs Chinstrap=1000 -o costly.json")
    before, after = (predictions(run, f"{name}.json penguins.csv") for name in ("model", "costly"))
    assert after["probability_Chinstrap"].equals(before["probability_Chinstrap"])
    assert ((after["prediction"] == "Chinstrap") == (after["probability_Chinstrap"] > 0)).all()
    run("export costly.json -o costly.sql --verify penguins.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--costs Gentoo", "--costs bad=5"),
        ("--costs Gentoo=lots", "--costs bad=5"),
        ("--costs Emperor=2", "costs names 'Emperor'"),
        ("--cutoff 0.3", "needs 2 classes"),
    ],
)
def test_a_bad_decision_is_refused(refused, options, message):
    assert message in refused(f"decide model.json {options} -o new.json")


def test_predict_adds_the_leaf(run):
    leaves = predictions(run, "model.json penguins.csv --leaf")["leaf"]
    assert leaves.to_list() == plaintree.load("model.json").apply("penguins.csv").tolist()
    assert 'AS "leaf"' in run("export model.json --to sql --leaf").out


def test_fit_takes_first_and_monotonic(run):
    line = "fit penguins.csv --target sex --positive male --first island --monotonic body_mass_g=1"
    text = run(f"{line} -o sex.json").out
    assert "the chance of male never falls with higher body_mass_g" in text
    model = plaintree.load("sex.json")
    assert model.feature_names_in_[model.tree_.feature[0]] == "island"
    assert model.model_.chosen_splits == (0,)


@pytest.mark.parametrize("line", ["decide model.json", "fit penguins.csv --target sex"])
def test_a_model_is_not_saved_to_a_file_named_for_standard_output(refused, line):
    assert "not to standard output" in refused(f"{line} -o -")
