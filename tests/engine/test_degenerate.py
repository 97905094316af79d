"""Constant columns, copies, tiny problems, and fits that stop short."""

import internals
import numpy as np
import oracles
import pytest

import bicsel
from bicsel.options.methods import METHODS

pytestmark = pytest.mark.filterwarnings("error")
SHAPES = [("auto", 8), ("auto", 700), ("subset", 8), ("stepwise", 700), ("lasso", 8), ("lasso", 700), ("mcp", 700)]


def draw(p, n=90):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, 2 * X[:, 0] - 2 * X[:, 1] + rng.standard_normal(n), rng


def noted(selection, *words):
    return any(all(word in note for word in words) for note in selection.notes)


@pytest.mark.parametrize(("method", "p"), SHAPES)
def test_a_constant_column_changes_nothing(method, p):
    X, y, rng = draw(p)
    options = {"method": method, "weights": rng.uniform(0.5, 2, 90)}
    plain, padded = (bicsel.select(data, y, **options) for data in (X, np.column_stack([X, np.full(90, 0.1)])))
    assert dict(padded.coef) == pytest.approx(dict(plain.coef))
    assert padded.score == pytest.approx(plain.score)
    assert noted(padded, "constant", f"x{p}")


@pytest.mark.parametrize(("method", "p"), SHAPES)
def test_a_group_is_charged_its_rank(method, p):
    X, y, _ = draw(p)
    X[:, 2], X[:, 3], X[:, 4:6] = 0.1, X[:, 0] + X[:, 1], 7
    selection = bicsel.select(X, y, method=method, groups=["part"] * 4 + ["whole"] * 2 + [None] * (p - 6))
    assert (selection.terms, selection.df) == (["part"], 2)
    assert selection.deviance == pytest.approx(oracles.least_squares(X[:, :2], y)[1])
    assert noted(selection, "constant", "whole")
    assert noted(selection, "rank", "part")


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize(("method", "p"), SHAPES)
def test_the_first_copy_stands_for_the_others(method, p, family):
    X, y, _ = draw(p)
    X[:, 3], X[:, 4], X[:, 6] = X[:, 1], -X[:, 1], X[:, 1] + 1000
    selection = bicsel.select(X, y if family == "gaussian" else y > 0, method=method)
    assert selection.terms == ["x0", "x1"]
    assert selection.aliases == {"x1": ("x3", "x4", "x6")}
    assert selection.record.parts["p"] == p - 3


@pytest.mark.parametrize("method", METHODS)
def test_a_constant_response_gives_the_intercept(method):
    X, _, rng = draw(8)
    selection = bicsel.select(X, np.full(90, 0.1), method=method, weights=rng.random(90))
    assert (selection.terms, selection.intercept) == ([], pytest.approx(0.1))
    assert noted(selection, "response is constant")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n", "p", "signal"), [(40, 1, 0), (40, 1, 5), (40, 2, 5), (3, 1, 0), (3, 2, 1e4), (3, 9, 0)])
def test_the_smallest_problems_give_the_usual_types(n, p, signal, method):
    rng = np.random.default_rng(3)
    X = rng.standard_normal((n, p))
    selection = bicsel.select(X, signal * X[:, 0] + rng.standard_normal(n), method=method)
    assert selection.terms == [f"x{j}" for j in selection.support] == list(selection.coef) == list(selection.shapes)
    assert selection.terms == ["x0"] or not signal or n == 3
    assert (selection.support.ndim, selection.support.dtype.kind) == (1, "i")
    assert all(type(value) is float for value in (selection.intercept, selection.score, selection.deviance))
    assert (type(selection.df), type(selection.proven)) == (int, bool)
    assert selection.predict(X).shape == (n,)
    assert np.isfinite(selection.score)


@pytest.mark.parametrize("method", ["auto", "lasso"])
def test_collinear_kept_columns_are_solved_directly(method):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((120, 25))
    X[:, :15] = np.sqrt(0.999) * rng.standard_normal((120, 1)) + np.sqrt(0.001) * X[:, :15]
    y = X[:, :16].sum(axis=1) + rng.standard_normal(120)
    selection = bicsel.select(X, y, method=method, keep=list(range(15)))
    coef = oracles.least_squares(X[:, :16], y)[0]
    assert [selection.intercept, *selection.coef.values()] == pytest.approx(coef, abs=1e-11)


@pytest.mark.parametrize("method", ["lasso", "scad"])
def test_a_penalty_factor_of_zero_keeps_a_weak_group(method):
    X, y, _ = draw(8)
    options = {"groups": [0, 1, 2, 3, 4, 5, 6, 6], "penalty_factor": [1] * 6 + [0, 0]}
    selection = bicsel.select(X, y, method=method, criterion="bic", **options)
    coef, rss = oracles.least_squares(X[:, 6:], y)
    table = selection.candidates
    assert {6, 7} <= set(selection.support)
    assert table["deviance"][0] == pytest.approx(rss)
    assert table["lambda"][0] == pytest.approx(
        np.abs((y - coef[0] - X[:, 6:] @ coef[1:]) @ X / X.std(axis=0)).max() / 90
    )


@pytest.mark.parametrize("method", ["auto", "lasso"])
def test_a_level_with_no_effect_is_still_charged(method):
    levels = np.repeat([0, 1, 2], 20)
    y = 4.0 * (levels == 2) + np.tile([1, -1], 30)
    selection = bicsel.select(levels[:, None], y, categorical=[0], method=method, criterion="bic")
    assert (selection.df, selection.shapes) == (2, {"x0": "factor"})
    assert selection.coef["x0[1]"] == pytest.approx(0, abs=1e-12)


def test_a_path_that_stops_short_says_so():
    X, y, _ = draw(8)
    with internals.effort(sweeps=1):
        selection = bicsel.select(X.cumsum(axis=1), y, method="scad", criterion="bic")
    assert noted(selection, "did not converge", "chosen")


def test_a_refit_that_stops_short_says_so():
    X, y, _ = draw(8)
    with internals.effort(newton_steps=1):
        selection = bicsel.select(X, y > 0, method="stepwise")
    assert not selection.record.converged
    assert noted(selection, "did not converge", "chosen")


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_a_response_beyond_floating_point_is_refused(scale):
    X, y, _ = draw(8)
    with pytest.raises(bicsel.InputError, match="Rescale"):
        bicsel.select(X, y * scale)
