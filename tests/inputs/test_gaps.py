"""missing="auto": a column that is not selected costs no rows."""

import numpy as np
import oracles
import pytest

import bicsel


def gappy(p=200, share=0.04, rho=0.7):
    rng = np.random.default_rng(0)
    X = oracles.correlated(rng, 400, p, rho)
    y = X[:, [3, 20, 40]].sum(axis=1) + 0.5 * rng.standard_normal(400)
    X[rng.random(X.shape) < share] = np.nan
    return X, y


@pytest.mark.parametrize("options", [{}, {"method": "mcp"}, {"criterion": "ebic"}])
def test_scattered_gaps_give_the_true_terms_on_the_rows_complete_in_them(options):
    X, y = gappy()
    selection, rows = bicsel.select(X, y, **options), ~np.isnan(X[:, [3, 20, 40]]).any(axis=1)
    assert (selection.terms, selection.rows_used) == (["x3", "x20", "x40"], rows.sum())
    coef = oracles.least_squares(X[rows][:, [3, 20, 40]], y[rows])[0]
    assert [selection.intercept, *selection.coef.values()] == pytest.approx(coef)
    assert f"Dropped {400 - rows.sum()} rows" in selection.notes[0]
    with pytest.warns(bicsel.errors.PredictionWarning):
        assert (np.isnan(selection.predict(X)) == ~rows).all()


def test_gaps_in_useless_columns_do_not_remove_the_rows_that_show_an_effect():
    rng = np.random.default_rng(0)
    smoker = rng.random(500) < 0.15
    noise, town = np.where(smoker, np.nan, rng.random(500)), np.where(smoker, None, rng.choice(["a", "b"], 500))
    selection = bicsel.select({"smoker": smoker, "noise": noise, "town": town}, 5 * smoker + rng.standard_normal(500))
    assert (selection.terms, selection.rows_used) == (["smoker"], 500)


def test_a_selected_column_that_is_nearly_empty_keeps_its_fills():
    X, y = gappy(50, 0, 0)
    X[60:, 3] = np.nan
    selection = bicsel.select(X, y)
    assert (selection.terms, selection.rows_used) == (["x3", "x20", "x40"], 400)
    assert any("gaps hold the mean" in note and "'x3'" in note for note in selection.notes)
    assert np.isfinite(selection.predict(X)).all()


def test_the_functions_that_select_again_take_gaps_too():
    X, y = gappy(50)
    selection = bicsel.select(X, y)
    assert selection.reselect("ebic").rows_used == bicsel.select(X, y, criterion="ebic").rows_used
    assert bicsel.evaluate(X, y, folds=3).explained > 0.85
    assert set(bicsel.stability(X, y, samples=6)["term"][:3]) == {"x3", "x20", "x40"}
    assert bicsel.effect(X, y, 3).table["estimate"][0] == pytest.approx(1, abs=0.15)
