from itertools import product
from math import comb, log

import internals
import numpy as np
import pytest
import statsmodels.api as sm

import bicsel


def gaussian_score(X, y):
    n, d = X.shape
    if not d:
        return 0.0
    X, y, m = X - X.mean(axis=0), y - y.mean(), n - 1
    u = np.sum((y - X @ np.linalg.lstsq(X, y)[0]) ** 2) / (y @ y)
    g = max(n, (1 - u) / d / (u / (m - d)) - 1)
    return m * log(1 + g * u) - (m - d) * log(1 + g) + 2 * log(g / n)


def logistic_score(X, y):
    return -2 * sm.Logit(y, np.column_stack([np.ones(len(y)), X])).fit(disp=0).llf + X.shape[1] * log(len(y))


def enumerated(X, y, score):
    p = X.shape[1]
    models = np.array(list(product((False, True), repeat=p)))
    scores = np.array([score(X[:, model], y) + 2 * log(comb(p, min(model.sum(), p // 2))) for model in models])
    weights = np.exp((scores.min() - scores) / 2)
    return weights @ models / weights.sum()


def by_column(table, column="probability"):
    found = dict(zip(table["term"], table[column], strict=True))
    return np.array([found[f"x{index}"] for index in range(len(found))])


def with_twins(seed, n, p):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    X[:, 1] = X[:, 0] + 0.02 * rng.standard_normal(n)
    return rng, X, X[:, 0] + 0.4 * X[:, 2] + 0.25 * X[:, 3]


@pytest.mark.parametrize("seed", [0, 1])
def test_enumeration_and_the_sampler_match_brute_force_with_near_copies(seed):
    rng, X, eta = with_twins(seed, 100, 12)
    y = eta + rng.standard_normal(100)
    truth, selection = enumerated(X, y, gaussian_score), bicsel.select(X, y)
    assert 0.2 < truth[0] < 0.8
    assert by_column(selection.inclusion()) == pytest.approx(truth, abs=1e-8)
    assert by_column(selection.inclusion(steps=50_000)) == pytest.approx(truth, abs=0.02)
    lasso = bicsel.select(X, y, method="lasso", criterion="aic")
    assert by_column(lasso.inclusion()) == pytest.approx(truth, abs=1e-8)


def test_a_logistic_model_matches_brute_force():
    rng, X, eta = with_twins(2, 200, 7)
    y = (1.5 * eta + rng.logistic(size=200) > 0).astype(float)
    truth, selection = enumerated(X, y, logistic_score), bicsel.select(X, y)
    assert by_column(selection.inclusion()) == pytest.approx(truth, abs=0.02)
    assert by_column(selection.inclusion(steps=50_000)) == pytest.approx(truth, abs=0.03)


def test_the_sampler_agrees_with_enumeration_on_curves_and_factors(clinic, family):
    X, responses = clinic
    selection = bicsel.select(X, responses[family], family=family, smooth=["age", "height"])
    listed, sampled = (selection.inclusion(steps=steps).set_index("term").probability for steps in (None, 30_000))
    assert (listed - sampled).abs().max() < 0.03
    assert listed[["dose", "age", "site"]].min() > 0.9


def test_a_separating_term_is_sure():
    X = np.random.default_rng(0).standard_normal((100, 20))
    assert by_column(bicsel.select(X, X[:, 3] > 0).inclusion())[3] > 0.99


def test_delegates_stand_in_for_the_terms_outside_the_pool():
    rng, X, eta = with_twins(3, 150, 600)
    selection = bicsel.select(X, eta + X[:, 4:8].sum(axis=1) + rng.standard_normal(150))
    pooled = by_column(selection.inclusion(steps=60_000))
    with internals.effort(whole_pool_columns=600):
        everything = by_column(selection.inclusion(steps=60_000))
    assert pooled == pytest.approx(everything, abs=0.05)
    assert pooled.sum() == pytest.approx(everything.sum(), rel=0.06)


def test_it_is_seeded_and_leaves_the_selection_as_it_was():
    rng, X, eta = with_twins(4, 80, 800)
    y = eta + rng.standard_normal(80)
    selection = bicsel.select(X, y)
    first = selection.inclusion()
    selection.alternatives()
    assert first.equals(selection.inclusion())
    assert not first.equals(selection.inclusion(seed=1))
    fresh = bicsel.select(X, y, threads=1)
    assert by_column(fresh.inclusion()) == pytest.approx(by_column(first))
    assert selection.candidates.equals(fresh.candidates)
    assert selection.summary() == fresh.summary()


def test_kept_terms_are_certain_and_copies_share():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 5))
    X[:, 4] = 2 * X[:, 1]
    found = by_column(bicsel.select(X, 2 * X[:, 1] + rng.standard_normal(100), keep=[0]).inclusion())
    assert found[[0, 1, 4]] == pytest.approx([1, 0.5, 0.5])


@pytest.mark.parametrize("slope", [1.5, 40], ids=["plain", "separated"])
def test_the_refitting_sampler_matches_enumeration_within_its_error(slope):
    rng, X, eta = with_twins(3, 60, 7)
    selection = bicsel.select(X, slope * eta + rng.logistic(size=60) > 0)
    truth, tables = by_column(selection.inclusion()), [selection.inclusion(seed, 6000) for seed in range(4)]
    misses = np.array([by_column(table) - truth for table in tables])
    errors = np.array([by_column(table, "sampling_error") for table in tables])
    assert np.abs(misses.mean(axis=0)).max() < 0.04
    assert np.mean(np.abs(misses) < 3 * errors + 0.003) > 0.9


def test_the_corrected_quadratic_matches_enumeration_on_many_rows():
    rng, X, eta = with_twins(5, 3000, 7)
    selection = bicsel.select(X, 0.4 * eta + rng.logistic(size=3000) > 0)
    truth = by_column(selection.inclusion())
    with internals.effort(quick_refit_work=0):
        assert by_column(selection.inclusion(steps=20_000)) == pytest.approx(truth, abs=0.03)


def test_the_user_is_told_of_a_better_model(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 8))
    with internals.effort(rounds=0, quick_proof_columns=0, restart_df=0):
        selection = bicsel.select(X, X[:, 2] + rng.standard_normal(100))
    with pytest.warns(bicsel.errors.SearchWarning, match="better than the selected one. It adds x2"):
        selection.inclusion()
    selection.report(tmp_path / "report.html")
    assert "better than the selected one" in (tmp_path / "report.html").read_text()
