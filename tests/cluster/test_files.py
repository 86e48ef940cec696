"""`plaintree.fit` and the command line on a cluster."""

import dask.dataframe as dd
import numpy as np
import pytest

import plaintree
from plaintree.cli import run
from plaintree.cluster.table import partitions, spreading
from plaintree.table.files import memory


@pytest.fixture
def customers(mixed):
    frame, signal = mixed
    frame["customer_id"], frame["constant"] = frame.index, 1
    frame["rare"] = frame.index == 1234
    frame["churn"] = np.where(signal > 0, "yes", "no")
    frame.loc[5:9, "churn"] = None
    return frame


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(spreading, "_SAMPLED_ROWS", 400)


def write_parts(frame, folder, write, suffix):
    for start in range(0, len(frame) + 1, 1000):  # the last is empty
        write(frame[start : start + 1000], folder / f"{start:04}.{suffix}")
    return str(folder / f"*.{suffix}")


def test_parquet_files_at_an_address(
    client, customers, tmp_path, small_sample, monkeypatch, assert_same, capsys
):
    monkeypatch.setattr(partitions, "_CELLS_PER_PART", 9000)
    pattern = write_parts(customers, tmp_path, lambda part, path: part.to_parquet(path), "parquet")
    saved, options = str(tmp_path / "model.json"), ["--prune", "none", "--max-depth", "3"]
    arguments = ["fit", pattern, "--target", "churn", *options, "-o", saved]
    assert run([*arguments, "--cluster", client.scheduler.address]) == 0
    said, found = " ".join(capsys.readouterr().out.split()), plaintree.load(saved)
    assert run(arguments) == 0
    assert_same(found, plaintree.load(saved))
    for words in "3,000 rows", "5 rows without churn", "customer_id: an id", "held-out share":
        assert words in said


@pytest.mark.parametrize("largest_part", [0, 10**7])
def test_text_files_are_read_alike(
    client, customers, tmp_path, small_sample, monkeypatch, assert_same, largest_part
):
    monkeypatch.setattr(partitions, "_LARGEST_TEXT_PART", largest_part)
    customers.loc[2000:2900, "plan"] = customers["plan"].str.upper()
    customers.loc[:999, "narrow"] = np.nan

    def write(part, path):
        part.to_csv(path, index=False, sep=";", decimal=",", date_format="%d/%m/%Y")

    pattern = write_parts(customers[:2999], tmp_path, write, "csv")
    settings = {"target": "churn", "prune": "none", "max_depth": 4, "ignore": "town"}
    found = plaintree.fit(pattern, cluster=client.scheduler.address, **settings)
    assert found.to_text() == plaintree.fit(pattern, **settings).to_text()


def test_partition_folders_are_columns(client, customers, tmp_path):
    frame = customers[["narrow"]].assign(year=2020 + customers.index % 3)
    frame.assign(y=frame["year"] > 2020).to_parquet(tmp_path / "parts", partition_cols=["year"])
    found = plaintree.fit(tmp_path / "parts", "y", prune="none", cluster=client.scheduler.address)
    assert found.to_text() == plaintree.fit(tmp_path / "parts", "y", prune="none").to_text()
    assert list(found.predict({"narrow": [0, 0], "year": [2020, 2030]})) == [False, True]


def test_a_footer_of_totals_is_no_row(client, tmp_path):
    rows = [f"{'ab'[x % 2]},{x},{x * x}" for x in range(40)]
    (path := tmp_path / "sales.csv").write_text("\n".join(["shop,x,y", *rows, ",780,20540"]))
    found = plaintree.fit(path, "y", prune="none", cluster=client.scheduler.address)
    assert found.to_text() == plaintree.fit(path, "y", prune="none").to_text()
    assert "Set aside 1 row of totals." in found.model_.findings.notes


def test_spellings_too_rare_to_be_drawn_are_remembered(client, tmp_path, small_sample):
    rows = [f"Town {x % 150},{x},{x % 3}" for x in range(3000)]
    rows[2500:2503] = "?,1,0", "TOWN 149,2,0", "Town 3,n/a,0"
    (path := tmp_path / "towns.csv").write_text("\n".join(["town,x,y", *rows]))
    model = plaintree.fit(path, "y", prune="none", max_depth=1, cluster=client.scheduler.address)
    town, x = (column.spelling for column in model.model_.schema.columns)
    assert (town.aliases, town.missing, x.missing) == (
        (("TOWN 149", "Town 149"),),
        ("?",),
        ("n/a",),
    )


def test_dask_frame(client, customers, small_sample):
    model = plaintree.fit(dd.from_pandas(customers, 3), "churn", trees=3, max_depth=4)
    assert set(customers) - set(model.feature_names_in_) == {"churn", "customer_id", "constant"}
    assert model.oob_score_ > 0.55


def test_quantiles_are_in_the_target_s_units(client, rng):
    rows = {"x": rng.random(500), "y": rng.random(500) * 1e30}
    model = plaintree.fit(dd.from_dict(rows, 2), "y", prune="none", max_depth=1)
    expected = np.quantile(rows["y"], [0.1, 0.25, 0.75, 0.9])
    assert model.model_.findings.node_summaries[0] == pytest.approx(expected, rel=0.1)


def test_local_workers(examples, capsys):
    path = str(examples / "penguins.csv")
    assert run(["fit", path, "--target", "species", "--cluster", "local"]) == 0
    assert "held-out share of" in " ".join(capsys.readouterr().out.split())


def test_a_table_that_will_not_fit_is_refused_unread(customers, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(memory, "memory_size", lambda: 200_000)
    customers.to_parquet(tmp_path / "table.parquet")
    customers.to_csv(tmp_path / "table.csv")
    for name in "table.parquet", "table.csv":
        assert run(["fit", str(tmp_path / name), "--target", "churn"]) == 1
        assert "--cluster local" in capsys.readouterr().err
