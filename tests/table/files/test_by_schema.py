"""When a file is scored, the model decides what its columns mean."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import plaintree
from plaintree import DataError
from plaintree.table.files import read_batches
from plaintree.table.files.formats import decoding, parquet
from plaintree.table.schema import Column, Kind, Schema, Spelling, Target

LABEL = Target("y", np.array(["no", "yes"], object))


def schema_of(*columns, named=True):
    return Schema(columns, (LABEL,), named)


def category(*levels, **spelling):
    return Column("x", Kind.CATEGORY, levels, spelling=Spelling(**spelling))


def ordered(kind=Kind.NUMBER, **spelling):
    return Column("x", kind, spelling=Spelling(**spelling))


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        (category("007", "A1"), "007", "007"),
        (category("007", "A1"), "7", "007"),
        (category("1", "2"), "2.0", "2"),
        (category(1, 2), "2.0", 2),
        (category("No", "Yes"), " YES", "Yes"),
        (category("No", "Yes"), "TRUE", "Yes"),
        (category("No", "Yes"), "n", "No"),
        (category("Côte d'Ivoire"), "Côte d\u2019Ivoire", "Côte d'Ivoire"),
        (category("10-14"), "10–14", "10-14"),
        (category("F", "M"), "0", "0"),
        (ordered(form="1.2K"), "3M", 3e6),
        (ordered(form="1,234.5 sq ft"), "900 sq ft", 900),
        (ordered(Kind.DATE), "2011-12", date(2011, 12, 1)),
        (category("a", "A"), "A", "A"),
        (category("NA", "US"), "NA", "NA"),
        (category("NA", "US"), " NA ", "NA"),
        (category("DE", "US"), "NA", None),
        (category("true", "unsure"), "true", "true"),
        (category("a", missing=("lost",)), "lost", None),
        (category("a"), "new", "new"),
        (category(), "", None),
        (Column("x", Kind.BOOLEAN, (False, True)), "Yes", True),
        (Column("x", Kind.BOOLEAN, (False, True)), "0", False),
        (ordered(), "007", 7),
        (ordered(), "1,5", 1.5),
        (ordered(), "1.234", 1.234),
        (ordered(), "$1,200.50", 1200.5),
        (ordered(), "", None),
        (ordered(), "?", None),
        (ordered(missing=("-200",)), "-200,0", None),
        (ordered(form="1.234,5"), "1.234", 1234),
        (ordered(form="1.234,5"), "1,234", 1.234),
        (ordered(form="1.234,5"), "12.5", 12.5),
        (ordered(form="1,234.5 US$"), "$1,234", 1234),
        (ordered(form="1,234.5 years"), "1 year", 1),
        (ordered(Kind.INTEGER), "1,234", 1234),
        (ordered(Kind.DATE, form="%d/%m/%Y"), "01/02/2024", date(2024, 2, 1)),
        (ordered(Kind.DATE, form="%m/%d/%Y"), "01/02/2024", date(2024, 1, 2)),
        (ordered(Kind.DATE, form="%m/%d/%Y"), "2024-02-01", date(2024, 2, 1)),
        (ordered(Kind.DATE), "20240201", date(2024, 2, 1)),
        (ordered(Kind.DATE), "", None),
        (ordered(Kind.DATE), "2024-02-01T00:00Z", datetime(2024, 2, 1, tzinfo=UTC)),
        (ordered(Kind.DURATION), "NA", None),
        (ordered(Kind.DURATION, form="%M:%S"), "19:10", timedelta(minutes=19, seconds=10)),
        (ordered(Kind.DURATION, form="%H:%M"), "37:30", timedelta(hours=37.5)),
        (ordered(Kind.DURATION, form="%H:%M:%S"), "3:45", timedelta(hours=3.75)),
        (ordered(form="1,234.5 kg"), "7", 7),
        (ordered(form="1,234.5 $"), "USD 7", 7),
        (ordered(form="1,234.5 lbs"), "1 lb", 1),
        (Column("x", low=5, high=95), "50%", 50),
    ],
)
def test_one_row_is_enough(read, column, cell, value):
    assert read(f"id;x\n001;{cell}\n", schema=schema_of(column)) == {"id": ["001"], "x": [value]}


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        (ordered(), "tall", "needs a number, but it has 'tall' in line 2"),
        (ordered(), "1,234", "--decimal"),
        (ordered(form="1,234.5 $"), "€5", "is in $"),
        (ordered(form="1,234.5 $"), "R$ 5", "is in $"),
        (ordered(form="1234 kg"), "1000 g", "is in kg, but has '1000 g' in line 2"),
        (ordered(form="1234 g"), "5 mg", "is in g"),
        (ordered(form="1234 m"), "5 km", "is in m"),
        (ordered(form="1234 m"), "5 ms", "is in m"),
        (ordered(form="1234 ms"), "5 m", "is in ms"),
        (ordered(form="1234 km"), "5 km/h", "is in km"),
        (ordered(form="1234 years"), "5 s", "is in years"),
        (ordered(form="1234 °C"), "300K", "needs a number"),
        (ordered(form="1234 €"), "1.200 €", "--decimal"),
        (ordered(), "61 kg", "had no unit in training"),
        (Column("x", low=0, high=1.4), "50%", "had no unit in training"),
        (ordered(form="1,234.5 %")._replace(low=0.5, high=150), "1.2", "is in %"),
        (ordered(Kind.DURATION, form="h:mm:ss"), "19:10", "--times ms"),
        (ordered(Kind.DATETIME), "2024-01-31T10:30Z", "had no time zone in training"),
        (Column("x", Kind.DATETIME, zoned=True), "2024-01-31 10:30", "had a time zone"),
        (Column("x", low=0.1, high=0.9), "50%", "had no unit in training, but has '50%' in line 2"),
        (ordered(Kind.DATE), "01/02/2024", "--dates"),
        (ordered(Kind.DATE), "45296", "needs a date"),
        (Column("x", Kind.BOOLEAN, (False, True)), "maybe", "needs true or false"),
    ],
)
def test_a_cell_that_the_model_cannot_use_is_named(refusal, column, cell, cause):
    assert cause in refusal(f"id;x\n1;{cell}\n", schema=schema_of(column))


def test_names_match_in_any_case_and_order(read, refusal):
    schema = schema_of(Column("body_mass"), Column("age"))
    assert read("AGE ,Body Mass,Y\n1,2,YES\n", schema=schema) == {
        "age": [1],
        "body_mass": [2],
        "y": ["yes"],
    }
    assert "Did you mean 'bodymas'?" in refusal("age,bodymas\n1,2\n", schema=schema)


def test_the_target_must_be_sound_only_where_it_is_used(read, refusal):
    schema = Schema((Column("x"),), (Target("y"),), True)
    assert read("x,y\n1,to come\n", schema=schema)["x"] == [1]
    assert "'to come'" in refusal("x,y\n1,to come\n", schema=schema, target="y")


def test_a_row_of_missing_values_is_still_a_row(read):
    assert read("x,z\n-,\n1,2\n3,4\n", schema=schema_of(Column("x")))["x"] == [None, 1, 3]
    assert read("x,z\n1,2\n,\n\n3,4\n", schema=schema_of(Column("x")))["x"] == [1, None, 3]
    assert read('x\n1,5\n""\n2,5\n', schema=schema_of(Column("x")))["x"] == [1.5, None, 2.5]


def test_columns_without_names_go_by_position(read, refusal):
    inputs = Column("column_2", Kind.CATEGORY, ("a",)), Column("column_3", Kind.CATEGORY, ("b",))
    schema = Schema(inputs, (LABEL._replace(name="column_1"),), True)
    assert read("no,a,b\n", schema=schema)["column_3"] == ["b"]
    assert read("a,b\n", schema=schema) == {"column_2": ["a"], "column_3": ["b"]}
    from_array = schema_of(Column("x0"), Column("x1"), named=False)
    assert read("p,q\n1,2\n", schema=from_array) == {"x0": [1], "x1": [2]}
    assert "by position" in refusal("1,2,3,4\n", schema=from_array)


def test_batches_keep_the_cells_and_the_conventions_of_the_first(saved, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 200)
    schema = schema_of(ordered(Kind.DATE))
    content = "x,z\n13/02/2024, a\n" + "01/02/2024, a\n" * 100
    batches = list(read_batches(saved(content), schema))
    assert len(batches) > 3
    assert batches[-1][0].frame.row(-1) == ("01/02/2024", " a")
    assert batches[-1][1].frame["x"][-1] == date(2024, 2, 1)
    with pytest.raises(DataError, match="as it was above"):
        list(read_batches(saved(content + "02/13/2024,a\n"), schema))


def test_parquet_comes_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 4)
    pl.DataFrame({"x": range(10)}).write_parquet(tmp_path / "t.parquet")
    batches = read_batches(tmp_path / "t.parquet", schema_of(Column("x")))
    assert [batch.frame["x"].to_list() for _, batch in batches] == [
        [0, 1, 2, 3],
        [4, 5, 6, 7],
        [8, 9],
    ]


def test_a_share_is_not_taken_for_a_percentage(read, refusal):
    schema = schema_of(ordered(Kind.INTEGER, form="1,234.5 %"))
    assert "'0.6' in line 2" in refusal("x\n0.6\n", schema=schema)
    assert read("x\n0.6%\n", schema=schema)["x"] == [0.6]


@pytest.fixture
def rescored(saved):
    """Fit on some rows, and read others by that model's schema."""

    def read(header, training, scoring, **options):
        rows = "".join(f"{row};{'ab'[i % 2]}\n" for i, row in enumerate(training))
        model = plaintree.DecisionTreeClassifier().fit(saved(f"{header};y\n{rows}"), "y")
        path = saved("\n".join([f"{header};other", *(f"{row};z" for row in scoring)]))
        return plaintree.read_table(path, schema=model.model_.schema, **options)

    return read


def test_a_unit_in_the_name_may_also_be_in_the_cells(rescored):
    assert rescored("Weight (kg)", [60, 70], ["61 kg"])["Weight (kg)"][0] == 61


def test_many_cells_with_a_new_unit_do_not_make_it_the_models(rescored):
    with pytest.raises(DataError, match="'0 grams' in line 2"):
        rescored("x", [60, 70], [f"{n} grams" for n in range(20)])


def test_a_column_keeps_its_own_date_order(rescored):
    rows = rescored("a;b", ["13/02/2024;02/13/2024"] * 2, ["14/02/2024;01/02/2024"])
    assert rows["b"][0] == date(2024, 1, 2)


def test_a_file_that_is_clearly_written_otherwise_is_read_so(rescored):
    assert rescored("a;b", ["0.5;1234.5"] * 2, ["0,5;1.234"])["b"][0] == 1234


@pytest.mark.parametrize(
    ("training", "cell", "year"),
    [
        (["13/01/1920", "13/01/2005"], "01/02/21", 1921),
        (["13/01/1947", "13/01/2016"], "01/02/65", 1965),
        (["13/01/2020", "13/01/2055"], "01/02/50", 2050),
        (["13/01/2023", "13/01/2024"], "01/02/26", 2026),
    ],
)
def test_two_digit_years_fall_near_the_training_dates(rescored, training, cell, year):
    assert rescored("x", training, [cell])["x"][0] == date(year, 2, 1)


def test_times_in_another_zone_are_converted(rescored):
    rows = rescored("x", ["2024-01-31T10:30Z"] * 2, ["2024-01-31 12:30+02:00"])
    assert rows["x"][0] == datetime(2024, 1, 31, 10, 30, tzinfo=UTC)


def test_a_typed_column_must_have_a_zone_too(tmp_path):
    pl.DataFrame({"x": [datetime(2024, 1, 31, 10)]}).write_parquet(tmp_path / "t.parquet")
    with pytest.raises(DataError, match="row 1"):
        plaintree.read_table(
            tmp_path / "t.parquet", schema=schema_of(Column("x", Kind.DATETIME, zoned=True))
        )


@pytest.mark.parametrize(
    ("end", "n_rows"),
    [
        (",,", 1),
        ("Total,,95", 1),
        ("Total,,3", 0),
        ("Note book,,", 1),
        ("#1 Store,,", 1),
        (",,\nAnn Lee,,", 2),
        ("Source: our books,,", 0),
        (",,\nPrepared by,Ann,\n* provisional,,", 0),
        ("\nAll figures are rounded", 0),
    ],
)
def test_the_last_rows_are_scored_unless_plainly_a_footer(read, end, n_rows):
    table = read(f"shop,town,x\nA,Oslo,1\nB,Bern,2\n{end}\n", schema=schema_of(Column("x")))
    assert len(table["x"]) == 2 + n_rows


def test_a_last_row_with_only_a_bad_cell_is_named(refusal):
    assert "line 4" in refusal("shop,x\nA,1\nB,2\n,not known\n", schema=schema_of(Column("x")))


def test_spellings_are_matched_among_many_levels(read):
    schema = schema_of(category("007", "Oslo", *(f"P{n}" for n in range(2000))))
    cells = read("x,z\n7.0,1\nOSLO.,1\n p5,1\nP6,1\nn/a,1\nnew ,1\n", schema=schema)["x"]
    assert cells == ["007", "Oslo", "P5", "P6", None, "new"]
