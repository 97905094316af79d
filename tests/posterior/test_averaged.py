import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from outcome_cases import KINDS, draw
from sklearn.linear_model import LassoCV, RidgeCV

import bicsel
from bicsel.api.select import table_of
from bicsel.inference.averaging.ridge import ridge_fits
from bicsel.options.options import Options
from bicsel.search.run import pose


def sample(terms, n=150, p=200, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n + 2000, p))
    y = X[:, :terms] @ rng.choice([-2, 2], terms) / terms**0.5 + rng.standard_normal(len(X))
    return X[:n], y[:n], X[n:], y[n:]


@pytest.mark.parametrize("terms", [3, 25, 200])
def test_it_predicts_about_as_well_as_the_better_of_lasso_and_ridge(terms):
    X, y, new, truth = sample(terms)
    models = bicsel.select(X, y).averaged(), LassoCV(cv=5).fit(X, y), RidgeCV(np.logspace(0, 4)).fit(X, y)
    own, *others = (np.std(truth - model.predict(new)) for model in models)
    assert own < 1.05 * min(others)


@pytest.mark.parametrize(("n", "p"), [(100, 12), (25, 300), (2100, 20)])
def test_the_ridge_is_ridge_regression(n, p):
    X, y, *_ = sample(5, n, p)
    options = Options.of({})
    (fits,) = ridge_fits([problem := pose(table_of(X + 5, y, options), "gaussian", options)], np.array([0.3]))
    Z = (X - X.mean(axis=0)) / X.std(axis=0) / n**0.5
    coef = np.linalg.solve(Z.T @ Z + 0.3 * np.eye(p), Z.T @ y)
    assert fits.coefficients(np.ones(1))[0] == pytest.approx(coef, abs=1e-4)
    assert fits.predictors(np.eye(1))[0] + problem.family.shift == pytest.approx(y.mean() + Z @ coef, abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_every_family_is_averaged_and_saved(kind, tmp_path):
    X = (rng := np.random.default_rng(0)).standard_normal((300, 8))
    y, options = draw(rng, kind, X[:, 0] - X[:, 1])
    selection = bicsel.select(X, y, **options)
    (model := selection.averaged()).save(tmp_path / "model.json")
    loaded = bicsel.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict(X), model.predict(X))
    assert np.corrcoef(model.predict(X).ravel(), selection.predict(X).ravel())[0, 1] > 0.9
    assert 0.85 < sum(loaded.record.blend.values()) < 1.25
    assert len(loaded.terms) == X.shape[1]
    assert "averaged" in loaded.summary()
    assert len(loaded.tidy()) >= X.shape[1]


def test_storage_threads_and_units_change_nothing():
    X, y, new, _ = sample(10, p=30)
    X[np.abs(X) < 0.7] = 0
    expected = bicsel.select(X, y).averaged().predict(new)
    assert bicsel.select(X, y, threads=1).averaged().predict(new) == pytest.approx(expected)
    assert bicsel.select(scipy.sparse.csc_array(X), y).averaged().predict(new) == pytest.approx(expected, abs=0.01)
    rescaled = bicsel.select(1e3 * X + 7, y / 50).averaged()
    assert rescaled.predict(1e3 * new + 7) == pytest.approx(expected / 50, abs=1e-3)


def test_a_table_with_factors_curves_and_gaps():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(-1, 1, (400, 4)), columns=[*"abcd"]).assign(site=rng.choice([*"NSW"], 400))
    truth = 2 * table.a**2 + table.b + (table.site == "S")
    model = bicsel.select(table, truth + rng.normal(0, 0.3, 400), smooth="a", keep="c").averaged()
    assert np.std(model.predict(table.assign(d=np.nan)) - truth) < 0.08
    ends = model.predict(table, interval=0.9)
    assert (ends["high"] - ends["low"]).mean() == pytest.approx(2 * 1.645 * 0.3, rel=0.15)


def test_the_estimators_predict_by_it_and_select_as_before():
    X, y, new, _ = sample(10, p=30)
    regressor = bicsel.BICRegressor(average=True, seed=3).fit(X, y)
    assert regressor.predict(new) == pytest.approx(bicsel.select(X, y).averaged(3).predict(new))
    assert new @ regressor.coef_ + regressor.intercept_ == pytest.approx(regressor.predict(new))
    assert np.array_equal(regressor.get_support(), bicsel.BICRegressor().fit(X, y).get_support())
    classifier = bicsel.BICClassifier(average=True).fit(X, y > 0)
    assert classifier.predict_proba(new)[:, 1] == pytest.approx(bicsel.select(X, y > 0).averaged().predict(new))


def test_known_clusters_are_predicted_with_their_own_slopes(tmp_path):
    rng = np.random.default_rng(0)
    school, x = np.arange(1200) % 40, rng.normal(3, 1, (1200, 3))
    truth = rng.normal(size=40)[school] + (2 + rng.normal(size=40)[school]) * (x[:, 0] - 3) + x[:, 1]
    selection = bicsel.select(x, truth + rng.normal(0, 0.3, 1200), clusters=school, keep="x1")
    for model in (selection, selection.averaged()):
        model.save(tmp_path / "model.json")
        assert np.std(bicsel.load(tmp_path / "model.json").predict(x, clusters=school) - truth) < 0.15
