"""Each score against its formula, and the guards that keep a criterion honest."""

import math
import re

import numpy as np
import oracles
import pytest

import bicsel


def draw(n=80, p=20, family="gaussian", seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, oracles.draw_response(rng, family, X[:, 0] - X[:, 1] + X[:, 2]), rng


def score_from_summary(text):
    """The printed formula evaluated on the printed parts, and the printed score."""
    formula, printed, listing = re.search(r"Criterion +\S+ = ([^\n]*) = (\S+)\n(.*?)\nMethod", text, re.DOTALL).groups()
    parts = re.findall(r"(\w+) = ([^,\s]+)", listing.replace("M(k)", "M"))
    expression = re.sub(r"(?<=[\w)]) (?=[\w(])", " * ", formula.replace("M(k)", "M").replace("^", "**"))
    return eval(expression, {"log": math.log} | {name: float(value) for name, value in parts}), float(printed)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
@pytest.mark.parametrize("criterion", oracles.CRITERIA)
def test_the_score_can_be_recomputed_from_the_summary(criterion, family):
    X, y, rng = draw(150, 20, family)
    extras = {"weights": rng.uniform(0.2, 2, 150), "keep": [5], "groups": np.arange(20) // 2}
    for options in ({}, extras, {"method": "lasso"}, {"max_terms": 0}):
        selection = bicsel.select(X, y, family=family, criterion=criterion, **options)
        assert score_from_summary(selection.summary(details=True)) == pytest.approx((selection.score,) * 2, abs=1e-5)


@pytest.mark.parametrize("method", ["auto", "lasso", "scad"])
@pytest.mark.parametrize("criterion", oracles.CRITERIA)
def test_what_is_scored_is_what_is_returned(criterion, method):
    X, y, _ = draw()
    selection = bicsel.select(X, y, method=method, criterion=criterion, keep=[7])
    rss, k = np.sum((y - selection.predict(X)) ** 2), len(selection.terms) - 1
    null = oracles.least_squares(X[:, [7]], y)[1]
    assert (selection.deviance, selection.df) == (pytest.approx(rss), k)
    assert selection.score == pytest.approx(
        oracles.criterion_score(criterion, rss, k, k, n=80, p=19, base_rank=2, null=null)
    )
    assert selection.record.penalized == (method != "auto" and criterion != "marginal-bic")


def test_criteria_take_their_parameters():
    X, y, _ = draw()
    for criterion, charge in (
        (bicsel.ModifiedBIC(cn=2.5), 3 * 2.5 * math.log(80)),
        (bicsel.EBIC(gamma=0.75), 3 * math.log(80) + 1.5 * math.log(math.comb(20, 3))),
    ):
        selection = bicsel.select(X, y, criterion=criterion, max_terms=3)
        assert selection.score == pytest.approx(80 * math.log(selection.deviance / 80) + charge)


@pytest.mark.parametrize("method", ["auto", "stepwise", "lasso", "mcp"])
def test_a_giant_effect_hides_no_others(method):
    X, _, rng = draw(200, 10)
    y = 1e6 * X[:, 4] + X[:, 1] + X[:, 8] + 0.01 * rng.standard_normal(200)
    assert bicsel.select(X, y, method=method).terms == ["x1", "x4", "x8"]


def test_more_columns_than_rows_need_no_options():
    X, y, _ = draw(80, 250)
    assert bicsel.select(X, y).terms == ["x0", "x1", "x2"]


@pytest.mark.parametrize("seed", range(4))
def test_rows_stacked_twice_give_what_they_give_once(seed):
    X, y, _ = draw(12, 60, seed=seed)
    y += 10 * (seed % 2) * X[:, 9]
    once, twice = bicsel.select(X, y), bicsel.select(np.tile(X, (2, 1)), np.tile(y, 2))
    assert dict(twice.coef) == pytest.approx(dict(once.coef))
    assert twice.score == pytest.approx(once.score)
    assert any("distinct" in note for note in twice.notes)


@pytest.mark.parametrize("p", [10, 600])
@pytest.mark.parametrize("criterion", ["auto", "bic", "aic"])
@pytest.mark.parametrize("method", ["auto", "stepwise", "lasso", "adaptive-lasso", "scad"])
def test_an_exact_fit_is_reported_as_one(method, criterion, p):
    X, _, _ = draw(100, p)
    selection = bicsel.select(X, 5 + X[:, [1, 4, 7]] @ [2, -3, 0.5], method=method, criterion=criterion, refit=True)
    assert dict(selection.coef) == pytest.approx({"x1": 2, "x4": -3, "x7": 0.5}, abs=1e-10)
    assert any("exact fit" in note for note in selection.notes)


@pytest.mark.parametrize("noise", [1e-6, 1e-9, 1e-12])
def test_a_nearly_exact_fit_keeps_its_digits(noise):
    X, y, _ = draw(100, 10, seed=1)
    y = X[:, 5] - X[:, 6] + noise * y
    selection = bicsel.select(X, y, method="subset", criterion="ebic")
    assert selection.support.tolist() == [0, 1, 2, 5, 6]
    assert selection.deviance == pytest.approx(oracles.least_squares(X[:, selection.support], y)[1], rel=1e-2, abs=0)
    assert not any("exact fit" in note for note in selection.notes)


def test_screening_by_the_user_is_paid_for():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 20_000))
    told, untold = [], []
    for y in rng.standard_normal((10, 100)):
        best = X[:, np.argsort(-np.abs((y - y.mean()) @ X))[:50]]
        told.append(bool(bicsel.select(best, y, screened_from=20_000).terms))
        untold.append(bool(bicsel.select(best, y).terms))
    assert sum(told) <= 1
    assert all(untold)


@pytest.mark.parametrize("method", ["auto", "stepwise", "mcp"])
def test_a_named_criterion_on_wide_data_is_capped_and_says_so(method):
    X, y, _ = draw(40, 300)
    selection = bicsel.select(X, y, method=method, criterion="aic", refit=True)
    assert len(selection.terms) <= int(39 / math.log(39))
    assert any("size limit" in note for note in selection.notes) == (len(selection.terms) == 10)
    larger = bicsel.select(X, y, method=method, criterion="aic", refit=True, max_terms=15)
    assert 10 < len(larger.terms) <= 15


@pytest.mark.parametrize("method", ["auto", "stepwise", "lasso"])
def test_no_model_interpolates_the_rows(method):
    X, y, _ = draw(10, 40)
    selection = bicsel.select(X, y, method=method, criterion="aic", max_terms=40)
    assert selection.df < 9
    assert not any("exact fit" in note for note in selection.notes)
