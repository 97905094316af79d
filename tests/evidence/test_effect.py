import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from lifelines import CoxPHFitter

import bicsel


def design(X, found):
    return sm.add_constant(pd.get_dummies(X[[found.term, *found.controls]], drop_first=True).astype(float))


@pytest.mark.parametrize("term", ["height", "site"])
def test_the_final_fit_matches_statsmodels(clinic, term):
    X, y = clinic[0], clinic[1]["gaussian"]
    found = bicsel.effect(X, y, term, level=0.9)
    fit = sm.OLS(y, design(X, found)).fit(use_t=True, cov_type="HC3")
    rows = fit.params.index.str.startswith(term)
    expected = np.column_stack([fit.params, fit.bse, fit.conf_int(0.1), fit.pvalues])[rows]
    assert found.table.iloc[:, 1:].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_other_families_match_statsmodels(clinic, family):
    X, y = clinic[0], clinic[1][family]
    found = bicsel.effect(X, y, "dose", family=family)
    model = sm.GLM(y, design(X, found), getattr(sm.families, family.title())())
    fit = model.fit()
    scores = model.score_obs(fit.params) / (1 - fit.get_hat_matrix_diag())[:, None]
    error = np.linalg.norm(scores @ fit.cov_params()["dose"])
    assert (found.estimate, found.std_error) == pytest.approx((fit.params["dose"], error), rel=1e-5)


def test_cox_matches_lifelines(clinic):
    X, (time, event) = clinic[0], clinic[1]["cox"]
    found = bicsel.effect(X, (time, event), "dose")
    fit = CoxPHFitter().fit(design(X, found).drop(columns="const").assign(t=time, e=event), "t", "e", robust=True)
    expected = fit.params_["dose"], fit.standard_errors_["dose"]
    assert (found.estimate, found.std_error) == pytest.approx(expected, rel=1e-3)


def test_counts_are_repeated_rows(clinic, family):
    X, y, counts = clinic[0][["dose", "site"]], clinic[1][family], np.arange(300) % 3 + 1
    rows = np.repeat(np.arange(300), counts)
    stacked = tuple(part[rows] for part in y) if family == "cox" else y[rows]
    expected = bicsel.effect(X.iloc[rows], stacked, "dose", family=family).interval
    assert bicsel.effect(X, y, "dose", family=family, counts=counts).interval == pytest.approx(expected)


def test_it_covers_the_truth_where_the_naive_interval_does_not():
    hits = np.zeros(2)
    for seed in range(300):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((300, 12))
        X[:, 0] = X[:, 1] + 0.4 * rng.standard_normal(300)
        y = 0.5 * X[:, 0] + 0.3 * X[:, 1] + rng.standard_normal(300)
        naive = bicsel.select(X, y, keep=[0]).tidy().row(1)[-2:]
        hits += [low < 0.5 < high for low, high in (bicsel.effect(X, y, 0).interval, naive)]
    assert 0.92 <= hits[0] / 300 <= 0.98
    assert hits[1] / 300 < 0.6


def test_controls_may_be_curves_and_the_term_a_group_or_the_only_column(clinic):
    X, y = clinic[0], clinic[1]["gaussian"]
    found = bicsel.effect(X, y, "dose", smooth="all")
    assert found.controls == ("age", "site")
    assert found.estimate == pytest.approx(bicsel.select(X, y, smooth="all").coef["dose"], abs=0.01)
    sides = bicsel.effect(X, y, "sides", groups={"left": "sides", "right": "sides"})
    assert list(sides.table.name) == ["left", "right"]
    with pytest.raises(bicsel.InputError, match="2 coefficients"):
        _ = sides.estimate
    assert bicsel.effect(X[["dose"]], y, "dose").estimate == pytest.approx(np.polyfit(X.dose, y, 1)[0])


@pytest.mark.parametrize(
    ("term", "extra", "options", "message"),
    [
        ("does", {}, {}, "Did you mean 'dose'"),
        ("dose", {}, {"exclude": "dose"}, "is excluded"),
        ("dose", {}, {"smooth": "dose"}, "cannot be smooth"),
        ("dose", {}, {"seed": 1}, "no effect"),
        ("dose", {}, {"level": 95}, "level must be"),
        ("one", {"one": 1.0}, {}, "is constant"),
        ("dose", {"grams": lambda X: X.dose / 1000}, {}, "'grams'"),
        ("both", {"both": lambda X: X.left + X.right}, {}, "'left', 'right'"),
    ],
)
def test_bad_input(clinic, term, extra, options, message):
    with pytest.raises(bicsel.InputError, match=message):
        bicsel.effect(clinic[0].assign(**extra), clinic[1]["gaussian"], term, **options)
