"""Frames as input: kinds of column, IDs, and missing values."""

import datetime
from decimal import Decimal

import internals
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bicsel
from bicsel import InputError

N = 40
rng = np.random.default_rng(0)
Y, A, B = rng.normal(size=(3, N))
DAYS = [datetime.date(1970, 1, 1) + datetime.timedelta(3 * day) for day in range(N)]
MAKERS = {
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "pyarrow": pa.table,
    "dict": dict,
}


@pytest.fixture(params=MAKERS)
def table(request):
    def build(columns, **options):
        return internals.table(MAKERS[request.param]({"y": Y, **columns}), "y", **options)

    return build


def numbers(table):
    return {
        table.names[at]: table.numbers.values[:, index] for index, at in enumerate(table.number_positions) if at >= 0
    }


def levels(table):
    return {table.names[at]: tuple(labels.levels) for at, labels in table.factors.items()}


def with_gaps(values, *rows):
    return [None if row in rows else value for row, value in enumerate(values)]


def test_each_kind_of_column(table):
    stamps = [datetime.datetime(1970, 1, 2, 12) + datetime.timedelta(day) for day in range(N)]
    result = table(
        {
            "day": DAYS,
            "a": A,
            "town": ["b", " a", "c", "a"] * 10,
            "flag": (B > 0).tolist(),
            "stamp": stamps,
            "wait": [datetime.timedelta(hours=12 * row) for row in range(N)],
            "money": [Decimal(row) / 4 for row in range(N)],
            "written": [day.isoformat() for day in DAYS],
        }
    )
    rows = np.arange(N)
    expected = {"day": 3 * rows, "a": A, "flag": B > 0, "stamp": rows + 1.5, "wait": rows / 2, "money": rows / 4}
    np.testing.assert_equal(numbers(result), expected | {"written": 3 * rows})
    assert levels(result) == {"town": ("a", "b", "c")}
    assert result.factors[2].codes[:4].tolist() == [1, 0, 2, 0]
    assert result.dates == {0, 4, 7}


def test_a_gap_in_each_kind_of_column(table):
    columns = {"a": A.tolist(), "n": list(range(5, 45)), "flag": (B > 0).tolist(), "day": DAYS, "town": ["a", "b"] * 20}
    result = table({name: with_gaps(values, row) for row, (name, values) in enumerate(columns.items())})
    assert result.rows.used.tolist() == [False] * 5 + [True] * 35
    np.testing.assert_equal(numbers(result)["flag"], B[5:] > 0)
    assert result.numbers.values.dtype == np.float64


def test_declared_order_of_levels_is_kept():
    order, values = ["unused", "low", "high"], ["high", "low"] * 20
    for frame in (
        pd.DataFrame({"dose": pd.Categorical(values, order)}),
        pl.DataFrame({"dose": pl.Series(values, dtype=pl.Enum(order))}),
    ):
        selection = bicsel.select(frame, frame["dose"])
        assert "the event is 'high'" in selection.summary()
        assert selection.coef["dose[high]"] > 0


def test_time_zones_count_from_the_same_instant():
    stamps = pd.DataFrame({"at": pd.date_range("1970-01-02 02:00", periods=N, tz="Etc/GMT-2")})
    for frame in stamps, pl.from_pandas(stamps):
        assert internals.table(frame, Y).numbers.values[0, 0] == 1


def test_positions_skip_the_response_and_its_parts(table):
    result = table({"a": A, "w": np.ones(N), "b": B, "o": B}, weights="w", offset="o", keep=[1])
    assert (list(result.names), result.keep, result.rows.offset_name) == (["a", "b"], [1], "o")
    np.testing.assert_equal(numbers(result), {"a": A, "b": B})


def test_a_pandas_block_is_not_copied():
    values = rng.normal(size=(N, 9))
    result = internals.table(pd.DataFrame(values, copy=False), 4)
    assert np.shares_memory(result.numbers.values, values)
    assert result.number_positions.tolist() == [0, 1, 2, 3, -1, 4, 5, 6, 7]


def test_one_mask_for_everything(table):
    weights = np.arange(N, dtype=float)
    result = table({"a": with_gaps(A, 3), "w": weights, "o": with_gaps(B, 7)}, weights="w", offset="o")
    used = ~np.isin(np.arange(N), [0, 3, 7])
    np.testing.assert_equal(
        [numbers(result)["a"], result.response.y.values, result.rows.weights, result.rows.offset],
        [A[used], Y[used], weights[used], B[used]],
    )
    assert result.rows.read == N
    assert "2 rows with a missing value" in result.notes[-1]


def test_policies(table):
    columns = {"a": with_gaps(A, *range(10)), "town": with_gaps(["a", "b", "b", "c"] * 10, 39), "b": B}
    assert table(columns, missing="auto").rows.count == 40
    with pytest.raises(InputError, match=r"'a' has a missing value .* row 1\."):
        table(columns, missing="error")
    assert len(table(columns, missing="drop").numbers.values) == 29
    filled = table(columns, missing="impute")
    assert filled.fills == {0: pytest.approx(A[10:].mean()), 1: "b", 2: pytest.approx(B.mean())}
    assert numbers(filled)["a"][0] == filled.fills[0]
    assert filled.factors[1].codes[39] == 1


def test_imputing_counts_rows_and_leaves_the_input_alone():
    values = np.array([[np.nan], [1.0], [5.0]])
    result = internals.table(values, [1, 2, 3], missing="impute", counts=[1, 3, 1])
    assert result.numbers.values[0, 0] == 2
    assert np.isnan(values[0, 0])


def test_a_level_goes_with_its_last_row(table):
    assert levels(table({"a": with_gaps(A, 0), "town": ["a"] + ["b", "c", "d"] * 13})) == {"town": ("b", "c", "d")}


def test_empty_and_excluded_columns_cost_no_rows(table):
    result = table({"empty": [None] * N, "a": A, "bad": np.r_[np.inf, B[1:]], "blank": [""] * N}, exclude="bad")
    assert (list(numbers(result)), result.rows.used) == (["a"], None)
    assert np.isfinite(result.numbers.values).all()
    assert result.notes == ("Left out 'empty', 'blank': no values.",)


def test_marks_are_missing_among_numbers_and_labels_among_words(table):
    lab = ["NA", ".", "NaN", "#N/A", *map(str, A[4:])]
    result = table({"lab": lab, "veneer": ["None", "NA", "null", "Stone"] * 10})
    np.testing.assert_equal(numbers(result)["lab"], A[4:])
    assert levels(result) == {"veneer": ("NA", "None", "Stone", "null")}


def test_few_codes_written_as_text_are_a_factor(table):
    result = table({"grade": ["10", "9"] * 20, "kids": ["0", "1", "2", "3+"] * 10, "age": ["20-29", "30-39"] * 20})
    assert levels(result) == {"grade": ("9", "10"), "kids": ("0", "1", "2", "3+"), "age": ("20-29", "30-39")}


def test_ids_are_left_out_with_a_note(table):
    ids = {"who": [f"P{row}" for row in range(N)], "Unnamed: 0": np.arange(N), "patient_id": 7 * np.arange(N)}
    result = table({**ids, "a": A, "site_id": np.arange(N) % 5, "humid": np.arange(N)})
    assert list(numbers(result)) == ["a", "humid"]
    assert list(levels(result)) == ["site_id"]
    assert all(repr(name) in " ".join(result.notes) for name in ids)
    assert "patient_id" in numbers(table({**ids, "a": A}, keep="patient_id"))


@pytest.mark.parametrize("name", ["Employee", "week", "x"])
def test_a_first_column_that_counts_rows_may_be_time_and_stays(name):
    result = internals.table(pl.DataFrame({name: np.arange(1, N + 1), "a": A}), Y)
    assert name in numbers(result)


def test_limit_on_levels():
    frame = pl.DataFrame({"y": np.arange(2 * 1000 + 2), "a": 1.0}).with_columns(k=pl.format("k{}", pl.col("y") // 2))
    assert "at most 1,000 levels" in internals.table(frame, "y").notes[0]
    with pytest.raises(InputError, match="1,001 levels"):
        internals.table(frame, "y", keep="k")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"lab": [*map(str, A[:6]), "<0.1", *map(str, A[7:])]}, {}, "'lab' should hold numbers, but row 7 has '<0.1'"),
        ({"a": np.r_[A[:-1], -np.inf]}, {}, "'a' is infinite in row 40"),
        ({"lab": ["<1", *"123" * 13]}, {}, "row 1 has '<1'"),
        ({"Female": A}, {"keep": "Femal"}, "Did you mean 'Female'"),
        ({"a": A}, {"keep": "y"}, "which is the response"),
        ({"a": A, "b": [None] * N}, {"keep": "b"}, "has no values"),
        ({"a": ["u", "v"] * 20}, {"smooth": "all"}, "smooth has no effect"),
        ({"a": [f"{row + 1},234" for row in range(N)]}, {}, "may be 1234 or 1.234"),
        ({"a": ["01/02/2024", "03/02/2024"] * 20}, {}, "day or the month"),
        ({"a": [{"b": 1}] * N}, {}, "'a'"),
    ],
)
def test_bad_columns_are_named(table, columns, options, message):
    with pytest.raises(InputError, match=message):
        table(columns, **options)


def test_pandas_traps():
    with pytest.raises(InputError, match="1 and 2 are both named 'a'"):
        internals.table(pd.DataFrame(np.c_[A, B], columns=["a", "a"]), Y)
    with pytest.raises(InputError, match="different orders"):
        internals.table(pd.DataFrame({"a": A}), pd.Series(Y).sort_values())
