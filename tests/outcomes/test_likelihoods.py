"""The derivatives of each family, and identities between ways of giving the same data."""

import numpy as np
import outcome_oracles
import pandas as pd
import pytest
from outcome_cases import KINDS, draw
from scipy import optimize, sparse, special
from sklearn.linear_model import QuantileRegressor

import bicsel
from bicsel.api.select import table_of
from bicsel.families import family_for
from bicsel.families.clustered_classes import ClusteredClasses
from bicsel.options.options import Options


def family_of(y, rows, **given):
    options = Options.of(given)
    return family_for(table_of(np.eye(rows, 2), y, options), options.family_name)


def case(kind, rows=150, columns=12, seed=0):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X = rng.standard_normal((rows, columns))
    y, options = draw(rng, kind, X[:, 0] - X[:, 1])
    weights = rng.lognormal(0, 0.5, rows)[options.get("strata", slice(None))]
    return X, y, options, weights


def rows_of(y, options, rows):
    vectors = {name: options[name][rows] for name in ("trials", "strata") if name in options}
    return tuple(part[rows] for part in y) if isinstance(y, tuple) else y[rows], options | vectors


@pytest.mark.parametrize("kind", KINDS)
def test_the_gradient_and_any_exact_hessian_are_those_of_the_deviance(kind):
    X, y, options, weights = case(kind, columns=3)
    family = family_of(y, len(X), weights=weights, counts=1 + np.arange(len(X)) % 3, **options)
    shape, h = (3, 2) if kind == "multinomial" else (3,), 1e-5
    coef = np.linspace(-0.5, 0.7, np.prod(shape))

    def at(coef):
        return family.derivatives(coef.reshape(shape).T @ X.T)

    steps = [(at(coef + h * way), at(coef - h * way)) for way in np.eye(len(coef))]
    slopes = [(behind.deviance - ahead.deviance) / (4 * h) for ahead, behind in steps]
    assert at(coef).gradient(X.T) == pytest.approx(slopes, rel=1e-3)
    if not family.has_parameters:
        bends = [(behind.gradient(X.T) - ahead.gradient(X.T)) / (2 * h) for ahead, behind in steps]
        assert at(coef).gram(X.T, 0) == pytest.approx(np.array(bends), rel=1e-5)


@pytest.mark.parametrize("spread", [0.0, 1.0, 8.0, 200.0])
def test_the_conditional_likelihood_is_the_sum_over_every_placing_of_the_cases(spread):
    rng = np.random.default_rng(0)
    strata = np.repeat(np.arange(13), np.arange(2, 15))
    y, eta = (rng.random(len(strata)) < 0.45) * 1, spread * rng.standard_normal(len(strata))
    found = family_of(y, len(y), strata=strata).derivatives(eta).deviance
    assert found == pytest.approx(outcome_oracles.conditional_deviance(y, strata, eta), rel=1e-11)


@pytest.mark.parametrize(("rows", "share"), [(40, 0.5), (150, 0.3), (3000, 0.4), (3000, 0.002)])
def test_and_in_a_large_set_that_of_the_usual_recursion(rows, share):
    rng = np.random.default_rng(0)
    y, eta = (np.arange(rows) < share * rows) * 1, rng.standard_normal(rows)
    sums = np.r_[0, np.full(y.sum(), -np.inf)]
    for value in eta:
        sums[1:] = np.logaddexp(sums[1:], sums[:-1] + value)
    found = family_of(y, rows, strata=np.zeros(rows)).derivatives(eta).deviance
    assert found == pytest.approx(2 * (sums[-1] - y @ eta), rel=1e-11)


def test_weighted_late_entry_in_strata_is_the_plain_sum_over_risk_sets():
    X, y, options, _ = case("late")
    weights = np.random.default_rng(1).lognormal(size=len(X))
    expected = outcome_oracles.cox_deviance(y, options["strata"], weights / weights.mean())(3 * X[:, 0])
    assert family_of(y, len(X), weights=weights, **options).derivatives(3 * X[:, 0]).deviance == pytest.approx(expected)


def test_splitting_each_row_in_time_changes_nothing():
    X, (stop, event), options, _ = case("strata")
    whole, cut = bicsel.select(X, (stop, event), **options), stop * np.random.default_rng(0).random(len(X))
    spans = np.r_[0 * cut, cut], np.r_[cut, stop], np.r_[0 * event, event]
    split = bicsel.select(np.r_[X, X], spans, strata=np.tile(options["strata"], 2))
    assert split.score == pytest.approx(whole.score)
    assert dict(split.coef) == pytest.approx(dict(whole.coef))
    curves = [each.survival(X[:5], [0.3, 1], strata=options["strata"][:5]) for each in (whole, split)]
    assert curves[0] == pytest.approx(curves[1])


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "quantile"])
def test_counts_are_repeated_rows(kind):
    X, y, options, _ = case(kind)
    counts = 1 + np.arange(len(X)) % 3
    rows = np.repeat(np.arange(len(X)), counts)
    longer, its_options = rows_of(y, options, rows)
    short = bicsel.select(X, y, counts=counts, criterion="ebic", **options)
    long = bicsel.select(X[rows], longer, criterion="ebic", **its_options)
    assert short.score == pytest.approx(long.score, abs=1e-4)
    for column in ("estimate", "std_error_ignoring_selection"):
        assert short.tidy()[column].to_list() == pytest.approx(long.tidy()[column].to_list(), rel=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_storage_units_and_the_order_of_rows_change_nothing(kind):
    import dask.array

    X, y, options, weights = case(kind, 240, 60)
    X[np.abs(X) < 0.3], order = 0, np.random.default_rng(0).permutation(len(X))
    plain, (shuffled, its_options) = bicsel.select(X, y, weights=weights, **options), rows_of(y, options, order)
    assert plain.terms == ["x0", "x1"]
    for stored in (sparse.csr_matrix(X), dask.array.from_array(X, (70, 25)), X * 1e-6 + 5):
        other = bicsel.select(stored, y, weights=1e3 * weights, **options)
        assert other.predict(stored) == pytest.approx(plain.predict(X), rel=1e-4)
    other = bicsel.select(X[order], shuffled, weights=weights[order], **its_options)
    assert dict(other.coef) == pytest.approx(dict(plain.coef), rel=1e-5)


@pytest.mark.parametrize("method", ["auto", "lasso"])
def test_the_reference_class_changes_no_prediction(method):
    X, y, _, _ = case("multinomial")
    usual, other = (
        bicsel.select(X, y, family="multinomial", order=each, method=method, criterion="bic")
        for each in (None, ["c", "a", "b"])
    )
    assert other.predict(X)[:, [1, 2, 0]] == pytest.approx(usual.predict(X), abs=1e-7)
    assert other.coef["x0 (a)"] == pytest.approx(-usual.coef["x0 (c)"])


@pytest.mark.parametrize("family", ["multinomial", "ordinal"])
def test_two_classes_are_logistic_regression(family):
    X, y, _, _ = case("pooled")
    binary, classes = (bicsel.select(X, y, family=name, criterion="bic") for name in ("binomial", family))
    assert classes.score == pytest.approx(binary.score)
    assert classes.predict(X)[:, 1] == pytest.approx(binary.predict(X))


def test_a_multinomial_lasso_is_stationary():
    """Each selected column's gradient has one length, which no other column's passes."""
    X, y, _, _ = case("multinomial", 200, 400)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    selection = bicsel.select(X, y, method="lasso", criterion="aic")
    lengths = np.linalg.norm(X.T @ selection.residuals(), axis=1)
    assert len(selection.support) > 2
    assert lengths[selection.support] == pytest.approx(lengths.max(), rel=1e-5)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.97])
@pytest.mark.parametrize("noise", ["normal", "rounded", "wild"])
def test_a_quantiles_loss_is_scikit_learns_minimum(level, noise):
    rng = np.random.default_rng(3)
    X, weights = rng.standard_normal((1500, 3)), rng.lognormal(0, 0.5, 1500)
    y = X[:, 0] + {"normal": 1, "rounded": 2, "wild": 1 / rng.random(1500) ** 2}[noise] * rng.standard_normal(1500)
    y = np.round(y) if noise == "rounded" else y
    own = bicsel.select(X, y, family=bicsel.Quantile(level), keep=[0, 1], weights=weights, max_terms=0)
    errors = y - QuantileRegressor(quantile=level, alpha=0).fit(X[:, :2], y, weights).predict(X[:, :2])
    assert own.deviance == pytest.approx(weights / weights.mean() @ (errors * (level - (errors < 0))), rel=1e-9)


def test_separable_classes_get_firths_estimates():
    rng = np.random.default_rng(0)
    x, codes = np.sort(rng.standard_normal(45)), np.arange(45) // 15
    design = np.c_[np.ones(45), x]

    def penalized(b):
        p = special.softmax(np.c_[np.zeros(45), design @ b.reshape(2, 2)], axis=1)
        parts = (np.kron(np.outer(z, z), np.diag(q) - np.outer(q, q)) for z, q in zip(design, p[:, 1:], strict=True))
        return -2 * np.log(p[np.arange(45), codes]).sum() - np.linalg.slogdet(sum(parts))[1]

    selection = bicsel.select(pd.DataFrame({"x": x, "z": rng.standard_normal(45)}), np.array(["a", "b", "c"])[codes])
    expected = optimize.minimize(penalized, np.zeros(4), jac="3-point", options={"gtol": 1e-8}).x
    assert selection.tidy()["estimate"].tolist() == pytest.approx(expected, rel=1e-4)
    assert "because of 'x'" in selection.notes[0]


def test_matched_pairs_that_all_agree_get_firths_estimate():
    """With b pairs one way and none the other, it is log((b + 1/2) / (1/2))."""
    y, noise = np.tile([1, 0], 20), np.random.default_rng(0).standard_normal((40, 5))
    selection = bicsel.select(np.c_[y * (np.arange(40) < 30), noise], y, strata=np.arange(40) // 2)
    assert dict(selection.coef) == pytest.approx({"x0": np.log(31)}, rel=1e-5)


def test_clustered_classes_have_the_derivatives_of_their_deviance_and_of_firths_penalty():
    X, y, _, weights = case("multinomial", 90, 3)
    cluster = np.arange(90) % 9
    y[cluster < 2], y[cluster == 2] = "a", "c"
    family = ClusteredClasses(family_of(y, 90, clusters=cluster, weights=weights), np.zeros((2, 90)))
    coef, h = np.linspace(-0.5, 0.7, 6), 1e-4

    def at(coef):
        return family.derivatives(coef.reshape(3, 2).T @ X.T)

    def slopes(value):
        return np.array([(value(at(coef + h * way)) - value(at(coef - h * way))) / (2 * h) for way in np.eye(6)])

    assert family.variance > 0.3
    assert at(coef).gradient(X.T) == pytest.approx(-slopes(lambda at: at.deviance) / 2, rel=1e-5)
    gram = at(coef).gram(X.T, 0)
    assert gram == pytest.approx(-slopes(lambda at: at.gradient(X.T)), abs=0.1 * gram.max())  # the penalty bends too
    pull = family.firth(coef.reshape(3, 2).T @ X.T, X.T, np.linalg.cholesky(np.linalg.inv(gram)))
    expected = slopes(lambda at: np.linalg.slogdet(at.gram(X.T, 0))[1]) / 2
    assert (X.T @ pull.T).ravel() == pytest.approx(expected, abs=5e-3)
