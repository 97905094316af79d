"""Arrays as input, and the options that name columns."""

import subprocess
import sys

import internals
import numpy as np
import pytest
from scipy import sparse

import bicsel
from bicsel import InputError

rng = np.random.default_rng(0)
X = rng.normal(size=(30, 4))
Y = rng.normal(size=30)


def table(X=X, y=Y, **options):
    return internals.table(X, y, **options)


def select(X=X, y=Y, **options):
    return bicsel.select(X, y, **options)


@pytest.mark.parametrize(
    "array", [X, np.asfortranarray(X), X[:, ::2], X.astype(np.float32), X.astype(np.int8), X > 0, sparse.csc_array(X)]
)
def test_numbers_are_handed_on_uncopied(array):
    assert table(array).numbers.values is array
    assert table(array, exclude=[0], weights=np.ones(30)).numbers.values is array


def test_plain_arrays_import_no_frame_library():
    code = (
        "import sys, bicsel, numpy as np; bicsel.select(np.eye(4), np.arange(4), keep=0);"
        "print({'polars', 'narwhals'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_lists_and_single_columns():
    assert np.array_equal(table(X.tolist(), Y.tolist()).numbers.values, X)
    assert np.array_equal(table(X[:, 0], Y[:, None]).numbers.values, X[:, :1])
    assert list(table().names) == ["x0", "x1", "x2", "x3"]


def test_masked_and_none_are_missing():
    masked = np.ma.masked_array(X, np.arange(120).reshape(30, 4) == 5)
    listed = X.tolist()
    listed[1][1] = None
    for given in masked, listed:
        assert np.array_equal(table(given).numbers.values, np.delete(X, 1, axis=0))


def test_text_in_an_array_is_a_factor():
    selection = select([[value, "ab"[row % 2]] for row, value in enumerate(X[:, 0])], 2 * X[:, 0], keep="*")
    assert dict(selection.coef) == pytest.approx({"x0": 2, "x1[b]": 0})


@pytest.mark.parametrize("store", [np.asarray, sparse.coo_matrix])
def test_categorical_numbers_are_ordered_by_value(store):
    codes = np.tile([10.0, 2.0, 1.5], 10)
    selection = select(store(np.column_stack([X, codes])), codes, categorical="x4")
    assert list(selection.coef.items()) == [("x4[2]", pytest.approx(0.5)), ("x4[10]", pytest.approx(8.5))]


@pytest.mark.parametrize(
    ("y", "family", "labels"),
    [
        (Y, "gaussian", None),
        (np.ones(30), "gaussian", None),
        (np.r_[np.zeros(20), np.ones(9), 2], "gaussian", None),
        (np.r_[np.full(29, 5.0), -1], "binomial", (-1, 5)),
        (Y > 0, "binomial", (False, True)),
        (np.where(Y > 0, "yes", "no"), "binomial", ("no", "yes")),
        (["yes", "no", "NA"] * 10, "binomial", ("no", "yes")),
        ([str(value) for value in Y], "gaussian", None),
        ((np.abs(Y), Y > 0), "cox", None),
    ],
)
def test_family_is_detected(y, family, labels):
    selection = select(y=y)
    assert (selection.family, selection.record.model.labels) == (family, labels)


@pytest.mark.parametrize("codes", [(0, 1), (False, True), (1, 2), ("no", "yes"), ("living", "dead")])
def test_event_codings(codes):
    event = Y > 0
    coded, plain = (select(y=(np.abs(Y), status), keep=0) for status in (np.where(event, *codes[::-1]), 1.0 * event))
    assert (coded.coef, coded.record.parts["n"]) == (plain.coef, event.sum())


def test_names_positions_and_patterns():
    selection = select(y=Y + 9 * X[:, 0], keep=["x1", 3], exclude="x[0]", smooth="x*")
    assert selection.shapes == {"x1": "smooth", "x3": "smooth"}


def test_values_per_column():
    result = table(groups={"x[01]": "a", 2: "b"}, penalty_factor={"x3": 2}, method="lasso", smooth="all")
    assert result.groups == {"a": (0, 1), "b": (2,)}
    assert result.penalty_factor.tolist() == [1, 1, 1, 2]
    assert result.smooth == [2, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y[:-1]}, "29 values, but X has 30 rows"),
        ({"y": "price"}, "X has no column names"),
        ({"y": None}, "is None"),
        ({"y": X}, "one column"),
        ({"y": np.r_[Y[:-1], np.inf]}, "inf in row 30"),
        ({"y": np.full(30, np.nan)}, "No row is left"),
        ({"y": ["a", "b", "c"] * 10, "family": "binomial"}, "has 3 values"),
        ({"family": "binomial"}, "has 30 values"),
        ({"y": np.ones(30), "family": "binomial"}, "one class"),
        ({"family": "poisson"}, "counts of 0 or more"),
        ({"y": np.zeros(30), "family": "poisson"}, "Every count"),
        ({"family": "cox"}, "needs a pair"),
        ({"y": (Y, Y > 0)}, "cannot be negative"),
        ({"y": (np.abs(Y), np.zeros(30))}, "no event"),
        ({"y": (np.abs(Y), np.arange(30) % 3)}, "has 2 in row 3"),
        ({"y": (np.abs(Y), Y > 0), "family": "poisson"}, "is for family 'cox'"),
        ({"X": X[:1], "y": Y[:1]}, "1 row"),
        ({"X": X[:, :0]}, "no column"),
        ({"X": X.reshape(30, 2, 2)}, "rows by columns"),
        ({"X": "data.csv"}, "not str"),
        ({"X": X + 1j}, "Complex"),
        ({"X": [[1, 2], [3]], "y": [1, 2]}, "differ in length"),
        ({"weights": -np.ones(30)}, "cannot be negative"),
        ({"counts": np.full(30, 1 / 30)}, "too small"),
        ({"keep": [4]}, "from 0 to 3"),
        ({"keep": [True, False, True, False]}, "names, patterns or positions"),
        ({"keep": "z*"}, "no column matches"),
        ({"keep": 1, "exclude": "x1"}, "both keep and exclude"),
        ({"smooth": 1, "categorical": 1}, "cannot be smooth"),
        ({"smooth": 1, "groups": [0, 0, 1, 2]}, "in a group"),
        ({"groups": [1, 2]}, "2 values for 4 columns"),
        ({"groups": {"x0": ["x1"], "x2": "a"}}, "Make that a list too"),
        ({"penalty_factor": [1, -1, 1, 1], "method": "lasso"}, "-1 for 'x1'"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        select(**arguments)
