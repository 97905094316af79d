"""Yes/no, count and survival responses."""

import os

import numpy as np
import oracles
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter

import bicsel

FAMILIES = ("binomial", "poisson", "cox")
CASES = int(os.environ.get("BICSEL_FAMILY_CASES", 30))
ALL = [0, 1, 2]


def draw(family, n=200, p=3, seed=0):
    rng = np.random.default_rng(seed)
    X, offset, weights = oracles.correlated(rng, n, p, 0.5), rng.normal(0, 0.4, n), rng.uniform(0.3, 3, n)
    y = oracles.draw_response(rng, family, X[:, :3] @ [1.0, -1.0, 0.8] + offset)
    return 3 * X + 5, y, offset, weights / weights.mean()


def fit_all(X, y, route, **options):
    """Every column in the model, as a kept one or by selection."""
    options |= {"kept": {"keep": ALL}, "chosen": {"criterion": "aic"}, "mixed": {"keep": [1], "criterion": "aic"}}[
        route
    ]
    selection = bicsel.select(X, y, **options)
    assert selection.support.tolist() == ALL
    return selection


def standard_errors(selection):
    return np.sqrt(np.diag(selection.record.refit.covariance))


@pytest.mark.parametrize("route", ["kept", "chosen", "mixed"])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_fits_agree_with_statsmodels(family, weighted, route):
    X, y, offset, weights = draw(family)
    weights, offset = (weights, offset) if weighted else (None, None)
    selection = fit_all(X, y, route, family=family, weights=weights, offset=offset)
    kind = getattr(sm.families, family.title())()
    peer = sm.GLM(y, sm.add_constant(X), kind, offset=offset, var_weights=weights).fit(tol=1e-13)
    assert [selection.intercept, *selection.coef.values()] == pytest.approx(peer.params, abs=1e-7)
    assert selection.deviance == pytest.approx(peer.deviance, abs=1e-6)
    if route != "kept":  # the default's own allow for weights and noise; see test_noise.py
        assert standard_errors(selection) == pytest.approx(peer.bse, abs=1e-6)
    assert selection.predict(X, offset) == pytest.approx(peer.fittedvalues, rel=1e-6)


@pytest.mark.filterwarnings("ignore:::lifelines")
@pytest.mark.parametrize("route", ["kept", "chosen", "mixed"])
@pytest.mark.parametrize("weighted", [False, True])
def test_cox_with_ties_agrees_with_lifelines(weighted, route):
    X, (time, event), _, weights = draw("cox")
    selection = fit_all(X, (time, event), route, weights=weights if weighted else None)
    frame = pd.DataFrame(X).add_prefix("x").assign(time=time, event=event, w=weights if weighted else 1)
    strict = {"precision": 1e-13, "r_precision": 1e-16}
    peer = CoxPHFitter().fit(frame, "time", "event", weights_col="w", fit_options=strict)
    assert list(selection.coef.values()) == pytest.approx(peer.params_.to_numpy(), abs=1e-6)
    assert selection.deviance == pytest.approx(-2 * peer.log_likelihood_, abs=1e-6)
    if not (weighted and route == "kept"):
        assert standard_errors(selection)[1:] == pytest.approx(peer.standard_errors_.to_numpy(), abs=1e-6)


@pytest.mark.parametrize("route", ["kept", "chosen", "mixed"])
def test_cox_with_an_offset_agrees_with_statsmodels(route):
    X, (time, event), offset, _ = draw("cox")
    peer = sm.PHReg(time, X, event, offset=offset, ties="efron").fit()
    assert list(fit_all(X, (time, event), route, offset=offset).coef.values()) == pytest.approx(peer.params, abs=1e-6)


@pytest.mark.parametrize("route", ["kept", "chosen"])
def test_survival_curves_follow_efrons_baseline_hazard(route):
    X, (time, event), offset, weights = draw("cox")
    selection = fit_all(X, (time, event), route, weights=weights, offset=offset)
    risk = np.exp(X @ list(selection.coef.values()) + offset)
    shares, masses = oracles.risk_sets(time, event, weights)
    times = np.array([0, 1, 2.5, 10, 1000])
    hazard = (np.sort(time[event > 0]) <= times[:, None]) @ (masses / (shares @ risk))
    assert selection.survival(X, times, offset) == pytest.approx(np.exp(-np.outer(risk, hazard)), abs=1e-9)


def check_case(seed):
    rng, family = np.random.default_rng(seed), FAMILIES[seed % 3]
    n, p = int(rng.choice([70, 150])), int(rng.integers(2, 7))
    X = oracles.correlated(rng, n, p, rng.choice([0, 0.6, 0.95, 0.999]))
    offset = rng.normal(0, 0.3, n) if rng.random() < 0.3 else None
    weights = rng.uniform(0.3, 3, n) if rng.random() < 0.3 else None
    y = oracles.draw_response(rng, family, X @ (rng.normal(0, 0.5, p) * (rng.random(p) < 0.6)))
    labels = np.sort(rng.integers(p, size=p)) if rng.random() < 0.4 else np.arange(p)
    kept = (labels == labels[0]) & (rng.random() < 0.3) & (labels[0] != labels[-1])
    name = str(rng.choice(["bic", "ebic", "aic", "aicc", "modified-bic", "hbic", "semiparametric-bic"]))
    members = [np.flatnonzero(labels == label) for label in np.unique(labels[~kept])]

    model = oracles.Likelihood(family, y, None if weights is None else weights / weights.mean(), offset)
    subsets = model.all_subsets([X[:, columns] for columns in members], X[:, kept])
    scores = oracles.criterion_score(
        name, subsets.deviance, subsets.df, subsets.terms, n=y[1].sum() if family == "cox" else n, p=len(members),
        base_rank=kept.sum() + (family != "cox"), gaussian=False,
    )  # fmt: skip
    options = {"groups": labels.tolist(), "keep": np.flatnonzero(kept).tolist(), "weights": weights, "offset": offset}
    for method in ("subset", "auto"):
        selection = bicsel.select(X, y, family=family, method=method, criterion=name, **options)
        at = subsets.index([len(columns) * (columns[0] in selection.support) for columns in members])
        assert selection.score == pytest.approx(scores[at], abs=1e-6)
        assert selection.proven or method == "auto"
        assert scores[at] < scores.min() + 1e-4 or not selection.proven


@pytest.mark.parametrize("seed", range(CASES))
def test_subset_search_agrees_with_enumeration(seed):
    check_case(seed)


def separated(family):
    """Column 2 has no finite estimate."""
    rng = np.random.default_rng(5)
    X = rng.standard_normal((120, 6))
    y = oracles.draw_response(rng, family, X[:, 0] + (1.0 if family == "poisson" else -1.0))
    X[:, 2] = np.arange(120) < 14
    if family == "cox":
        return X, (np.where(X[:, 2] > 0, 0.5, y[0]) + rng.random(120) / 4, np.maximum(y[1], X[:, 2]))
    return X, np.where(X[:, 2] > 0, family == "binomial", y)


@pytest.mark.parametrize(
    "options", [{}, {"method": "subset"}, {"method": "stepwise"}, {"method": "lasso"}, {"keep": [2]}]
)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_separating_term_is_named_and_gets_firths_estimate(family, options):
    X, y = separated(family)
    selection = bicsel.select(X, y, family=family, **options)
    assert selection.terms == ["x0", "x2"]
    (note,) = (note for note in selection.notes if "Firth" in note)
    assert "x2" in note
    assert "x0" not in note
    firth = oracles.Likelihood(family, y).firth(X[:, [0, 2]])
    assert [selection.intercept, *selection.coef.values()][-len(firth) :] == pytest.approx(firth, abs=1e-4)


@pytest.mark.parametrize("family", ["binomial", "cox"])
@pytest.mark.parametrize("spaced", [False, True])
def test_a_column_that_orders_the_response_completely(family, spaced):
    X = np.random.default_rng(0).standard_normal((50, 5))
    if spaced:
        X[:, 1] = np.linspace(-1, 1, 50)
    y = (np.exp(-X[:, 1]), np.ones(50)) if family == "cox" else (X[:, 1] > 0).astype(float)
    selection = bicsel.select(X, y)
    assert selection.terms == ["x1"]
    assert any("Firth" in note and "x1" in note for note in selection.notes)
    assert 0 < selection.coef["x1"] < np.inf
    if spaced:  # otherwise two close values put even Firth's hazard ratios beyond floating point
        assert selection.coef["x1"] == pytest.approx(oracles.Likelihood(family, y).firth(X[:, [1]])[-1], rel=1e-3)


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_five_events_among_2000_rows(family):
    false_terms = 0
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, event = rng.standard_normal((2000, 20)), (np.arange(2000) < 5).astype(float)
        selection = bicsel.select(X, (rng.random(2000), event) if family == "cox" else event)
        assert selection.record.converged
        assert np.isfinite(selection.predict(X)).all()
        false_terms += len(selection.terms)
    assert false_terms <= 2


@pytest.mark.parametrize("shift", [25, -300, 800])
@pytest.mark.parametrize("method", ["auto", "lasso"])
def test_a_huge_offset_moves_only_the_intercept(shift, method):
    X, y, offset, _ = draw("poisson", p=10)
    plain, moved = (bicsel.select(X, y, family="poisson", method=method, offset=offset + s) for s in (0, shift))
    assert plain.support.tolist() == ALL
    assert dict(moved.coef) == pytest.approx(dict(plain.coef), abs=1e-7)
    assert moved.intercept == pytest.approx(plain.intercept - shift, abs=1e-6)


def test_counts_in_the_billions():
    rng = np.random.default_rng(0)
    X, offset = rng.standard_normal((300, 20)), rng.uniform(18, 23, 300)
    selection = bicsel.select(X, rng.poisson(np.exp(offset + 0.3 * X[:, 4])), family="poisson", offset=offset)
    assert dict(selection.coef) == pytest.approx({"x4": 0.3}, abs=1e-4)
    assert selection.record.converged


@pytest.mark.parametrize("method", ["auto", "stepwise", "mcp"])
def test_overdispersion_is_estimated_and_brings_no_false_terms(method):
    false_terms = 0
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((400, 60))
        y = rng.negative_binomial(np.exp(2.5 + 0.5 * X[:, 0] - 0.5 * X[:, 1]) / 9, 0.1)
        selection = bicsel.select(X, y, family="poisson", method=method)
        assert selection.terms[:2] == ["x0", "x1"]
        assert 7 < selection.record.dispersion < 16
        assert "overdispersed" in selection.summary()
        false_terms += len(selection.terms) - 2
    assert false_terms <= 1
