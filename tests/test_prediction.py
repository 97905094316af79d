"""Prediction from models that are written out by hand, so that each expected value is plain arithmetic."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from msgspec.structs import replace
from scipy import sparse

from bicsel import InputError
from bicsel.errors import PredictionWarning
from bicsel.model.prediction import contributions, expand, linear_predictor, predict
from bicsel.model.record import Baseline, FittedModel, Term
from bicsel.model.survival import survival
from bicsel.terms.recipe import Column, Spline

DOSE = Column("dose", 2, (2.0,), (1.5,))
TOWN = Column("town", 0, (10.0, 20.0), (0.25, 0.5), levels=("b", "a", "c"))
# On [0, 1], these Bernstein coefficients give x and x squared.
SQUARE = Column("x", 1, (0.0, 1.0), (0.5, 0.25), spline=Spline((0, 0, 0, 1, 1, 1), 3, ((0, 0.5, 1), (0, 0, 1))))


def model(*columns, **changes):
    terms = tuple(Term(column.name, "linear", len(column.coef), False, (column,)) for column in columns)
    return replace(FittedModel("gaussian", "y", 1.0, terms, 3, True), **changes)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, dict])
def test_only_the_selected_columns_are_needed_in_any_order(frame):
    data = frame({"extra": ["<0.1", "2", "3"], "dose": [1, 2, 3], "town": ["c", "b", "a"]})
    assert predict(model(TOWN, DOSE), data).tolist() == [23, 5, 17]
    assert contributions(model(TOWN, DOSE), data).tolist() == [[7.5, -1], [-12.5, 1], [-2.5, 3]]


def test_levels_are_matched_by_label():
    assert predict(model(TOWN), pd.DataFrame({"town": pd.Categorical(["a", "c"], ["z", "c", "a"])})).tolist() == [
        11,
        21,
    ]
    coded = replace(TOWN, levels=("01", "2.5", "7"))
    assert expand(coded, [7.0, 1, 2.5]).tolist() == [[0, 1], [0, 0], [1, 0]]


def test_a_single_row():
    row = {"town": "a", "other": 0, "dose": 2}
    for given in row, pd.Series(row), pl.DataFrame([row]), ["a", 0, 2]:
        assert predict(model(TOWN, DOSE), given).tolist() == [15]


def test_an_unseen_level():
    data = {"town": ["a", "Z", "Z"]}
    with pytest.raises(InputError, match="'town' has the level 'Z' in row 2"):
        predict(model(TOWN), data)
    unseen = Counter()
    assert (expand(TOWN, data["town"], unseen=unseen) @ TOWN.coef).tolist() == [10, 12.5, 12.5]
    assert unseen == {"town": 2}


@pytest.mark.parametrize("store", [np.array, sparse.csr_array, sparse.coo_matrix, list])
def test_arrays_are_matched_by_position(store):
    assert predict(model(DOSE), store([[9.0, 9, 1], [9, 9, 0]])).tolist() == [3, 1]
    with pytest.raises(InputError, match="2 columns, but the model was selected from 3"):
        predict(model(DOSE), store([[1.0, 2], [3, 4]]))


def test_the_empty_model_and_no_rows():
    assert predict(model(), {"anything": [1, 2]}).tolist() == [1, 1]
    assert predict(model(DOSE, SQUARE), np.empty((0, 3))).shape == (0,)


def test_missing_values_are_filled_or_counted():
    data = pl.DataFrame({"dose": [None, 1, 1], "town": ["a", None, "a"]})
    with pytest.warns(PredictionWarning, match="2 rows"):
        np.testing.assert_equal(predict(model(TOWN, DOSE), data), [np.nan, np.nan, 13])
    assert predict(model(replace(TOWN, fill="c"), replace(DOSE, fill=4.0)), data).tolist() == [19, 23, 13]


def test_a_curve_goes_on_straight():
    with pytest.warns(PredictionWarning, match="In 3 rows, 'x' is outside"):
        values = predict(model(SQUARE), {"x": [0.5, 1, 1.01, 10, -1]})
    assert values - 1 == pytest.approx([0.25, 1, 1.02, 19, 0])


def test_a_step_function_goes_on_flat():
    steps = Column("x", 0, (1.0,), (0.5,), spline=Spline((0, 0.5, 1), 1, ((0, 1),)))
    with pytest.warns(PredictionWarning):
        assert expand(steps, [-1, 0.2, 0.7, 1, 5]).ravel().tolist() == [0, 0, 1, 1, 1]


def test_dates_in_any_form():
    day = replace(DOSE, date=True)
    for values in ["1970-01-11"], np.array(["1970-01-11"], dtype="datetime64[ns]"), [10]:
        assert expand(day, values).tolist() == [[10]]


def test_links_and_offsets():
    data = {"dose": [0.0, -1000], "exposure": [1.0, 0]}
    assert predict(model(DOSE, family="binomial"), data) == pytest.approx([1 / (1 + np.exp(-1)), 0])
    counts = model(DOSE, family="poisson", has_offset=True, offset_name="exposure")
    assert predict(counts, data) == pytest.approx([np.exp(2), 0])
    assert linear_predictor(counts, data, offset=[5, 5])[0] == linear_predictor(counts, data, offset=5)[0] == 6


def test_survival_steps_at_each_event():
    cox = model(DOSE, family="cox", intercept=0.0, baseline=Baseline((2.0, 5.0), (0.1, 0.4)))
    curves = survival(cox, {"dose": [0, 0.5]}, [0, 2, 4.9, 99])
    assert curves == pytest.approx(np.exp(-np.outer([1, np.e], [0, 0.1, 0.1, 0.4])))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: predict(model(DOSE), {"dos": [1]}), "needs 'dose'.*Did you mean 'dos'"),
        (lambda: predict(model(DOSE), {"dose": ["1", "high"]}), "row 2 has 'high'"),
        (lambda: predict(model(DOSE), {"dose": [1, np.inf]}), "infinite in row 2"),
        (lambda: predict(model(DOSE), {"dose": ["2024-01-01"]}), "holds dates"),
        (lambda: predict(model(DOSE), {"dose": [1]}, offset=[1]), "no effect"),
        (lambda: predict(model(DOSE, has_offset=True), {"dose": [1]}), "has an offset"),
        (lambda: survival(model(DOSE), {"dose": [1]}, [1]), "need a Cox model"),
    ],
)
def test_bad_new_data_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
