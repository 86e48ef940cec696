import numpy as np
import pytest
from brute_force import table_of

from plaintree.engine.ranking import rank
from plaintree.errors import DataError
from plaintree.table.schema import Kind


def awkward_columns(n_rows):
    rng = np.random.default_rng(n_rows)
    near_one = 1 + rng.integers(0, 10**6, n_rows) * 2.0**-52
    return [
        rng.normal(size=n_rows),
        rng.normal(size=n_rows).round(1),
        rng.integers(-128, 128, n_rows),
        rng.integers(0, 10**12, n_rows),
        rng.permutation(n_rows) + 1_800_000_000,
        rng.choice([-0.0, 0.0, 5e-324, -1.7e308, 1.7e308], n_rows),
        np.where(np.arange(n_rows) == 0, -1e300, near_one),  # too close for the sort keys
        np.full(n_rows, 7.5),
        np.full(n_rows, np.nan),
    ]


@pytest.mark.parametrize("n_rows", [1, 255, 256, 3000, 70_000])
@pytest.mark.parametrize("gaps", [False, True])
def test_ranks_are_those_of_numpy(n_rows, gaps):
    X = np.column_stack(awkward_columns(n_rows))
    if gaps:
        X[3::7] = np.nan
    ranked = rank(table_of(X), 2)
    for index, values in enumerate(X.T):
        present = ~np.isnan(values)
        distinct, expected = np.unique(values[present], return_inverse=True)
        facts = ranked.ranks.facts[index]
        stored = ranked.ranks[int(facts["max_rank"] >= 2**8) + int(facts["max_rank"] >= 2**16)]
        keys = stored[index, :n_rows].astype(int) - facts["has_missing"]
        assert (keys[present] == expected).all()
        assert (keys[~present] == -1).all()
        assert ranked.columns[index].distinct == min(len(distinct), 256)
        assert ranked.columns[index].has_missing == (not present.all())


def test_whole_numbers_make_an_integer_column():
    columns = rank(table_of(np.array([[1, 1.5], [np.nan, 2], [-3, 4]])), 1).columns
    assert [(column.kind, column.low, column.high) for column in columns] == [
        (Kind.INTEGER, -3, 1),
        (Kind.NUMBER, 1.5, 4),
    ]


def test_an_infinite_cell_is_named():
    with pytest.raises(DataError, match=r"'x1'.*row 2"):
        rank(table_of(np.array([[0, 0], [1, 1], [2, -np.inf]])), 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bits", [np.uint64(0x7FF00000000007A2), np.uint32(0x7F8007A2)])
def test_a_signalling_nan_such_as_the_na_of_r_is_missing(bits):
    for n_rows in range(4, 40):
        X = np.arange(n_rows, dtype=f"f{bits.itemsize}")[:, None] * np.array([1, -1], np.int8)
        X.view(bits.dtype)[-2] = bits
        rising, falling = rank(table_of(X), 1).columns
        assert (rising.low, rising.high, rising.has_missing) == (0, n_rows - 1, True)
        assert (falling.low, falling.high, falling.distinct) == (1 - n_rows, 0, n_rows - 1)
