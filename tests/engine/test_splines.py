"""Additive models against SciPy's B-splines, enumeration, and awkward columns."""

import os
from contextlib import nullcontext

import internals
import numpy as np
import oracles
import pytest

import bicsel

CASES = int(os.environ.get("BICSEL_SPLINE_CASES", 30))


def draw(n=200, p=6, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, p))
    return X, 3 * X[:, 0] + 2 * np.sin(2 * np.pi * X[:, 1]) + 0.5 * rng.standard_normal(n), rng


def basis_of(x, knots, order=4, placing="uniform"):
    shares = np.arange(1, knots + 1) / (knots + 1)
    interior = np.quantile(x, shares) if placing == "quantile" else x.min() + shares * np.ptp(x)
    return oracles.spline_basis(x, interior, order)[:, 1:]


@pytest.mark.parametrize("placing", ["uniform", "quantile"])
@pytest.mark.parametrize(("order", "knots"), [(1, 6), (2, 3), (3, 2), (4, 0), (4, 4), (6, 1)])
@pytest.mark.parametrize("kept", [[], [1]])
def test_fixed_splines_are_least_squares_on_scipys_basis(order, knots, placing, kept):
    X, y, rng = draw(p=2)
    X, weights = np.exp(X) + 100, rng.uniform(0.5, 2, 200)
    layout = {"spline_order": order, "knots": knots, "knot_placing": placing}
    selection = bicsel.select(X, y, smooth="all", criterion="aic", weights=weights, keep=kept, **layout)
    basis = np.column_stack([basis_of(x, knots, order, placing) for x in X.T])
    coef, rss = oracles.least_squares(basis, y, weights / weights.mean())
    assert selection.df == (2 - len(kept)) * (knots + order - 1)
    assert selection.deviance == pytest.approx(rss, rel=1e-9)
    assert selection.predict(X) == pytest.approx(coef[0] + basis @ coef[1:], abs=1e-8)


@pytest.mark.parametrize("method", ["lasso", "scad", "mcp"])
@pytest.mark.parametrize("p", [6, 300])
def test_penalized_splines_are_the_group_penalty_on_scipys_basis(method, p):
    X, y, _ = draw(p=p)
    basis, options = np.column_stack([basis_of(x, 2) for x in X.T]), {"method": method, "criterion": "bic"}
    curves = bicsel.select(X, y, smooth="all", knots=2, **options)
    groups = bicsel.select(basis, y, groups=np.arange(5 * p) // 5, **options)
    assert curves.terms[:2] == ["x0", "x1"]
    assert curves.score == pytest.approx(groups.score, abs=1e-4)
    assert curves.predict(X) == pytest.approx(groups.predict(basis), abs=1e-5)


def test_the_adaptive_group_lasso_finds_the_curves():
    X, y, _ = draw(p=400)
    selection = bicsel.select(X, y, smooth="all", method="adaptive-lasso", criterion="semiparametric-bic")
    assert selection.shapes == {"x0": "smooth", "x1": "smooth"}


def draw_case(seed, p):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([80, 150, 400]))
    X = oracles.correlated(rng, n, p, rng.choice([0, 0.7, 0.98]))
    waves = np.sin(X * rng.choice([0.3, 1.5, 3], p) + rng.normal(size=p))
    return X, waves @ rng.choice([0, 0.5, 1, 2], p) + rng.choice([0.3, 1]) * rng.standard_normal(n), rng


def check_fixed_sizes(seed):
    X, y, rng = draw_case(seed, 8)
    n, name = len(y), str(rng.choice(oracles.NAMED_CRITERIA))
    subsets = oracles.all_subsets([oracles.span(basis_of(x, 1), np.ones(n)) for x in X.T], y - y.mean())
    scores = oracles.criterion_score(name, subsets.deviance, subsets.df, subsets.terms, n=n, p=8)
    with internals.no_local_search():
        selection = bicsel.select(X, y, smooth="all", knots=1, method="subset", criterion=name)
    assert selection.proven
    assert selection.score == pytest.approx(scores.min(), abs=1e-6)
    assert selection.support.tolist() == np.flatnonzero(subsets.sizes[scores.argmin()]).tolist()


def check_chosen_sizes(seed):
    X, y, rng = draw_case(seed, 5)
    n, name, blocks = len(y), str(rng.choice(["marginal-bic", "marginal-bic", "bic", "aic"])), []
    # The order of a curve's columns is bicsel's own choice, so it is read from a model that holds them all.
    layout = {"smooth": "all", "knots": 2, "spline_size": "chosen"}
    for x, term in zip(X.T, bicsel.select(X, y, keep=list(range(5)), **layout).record.model.terms, strict=True):
        spline = term.columns[0].spline
        block = oracles.spline_basis(x, spline.knots[4:-4]) @ np.transpose(spline.basis)
        assert abs(np.corrcoef(x, block[:, 0])[0, 1]) == pytest.approx(1)
        blocks.append(np.linalg.qr(block - block.mean(axis=0))[0])
    subsets = oracles.all_subsets(blocks, y - y.mean(), nested=True)
    for method in ("subset", "auto"):
        with internals.no_local_search() if method == "subset" else nullcontext(), internals.normal_noise_only():
            selection = bicsel.select(X, y, method=method, criterion=name, **layout)
        assert selection.proven or method == "auto"
        if not selection.proven:
            continue
        scores = oracles.criterion_score(
            name,
            subsets.deviance,
            subsets.df,
            subsets.terms,
            n=n,
            p=5,
            null=n * y.var(),
            giants=oracles.giants_of(selection),
        )
        if name == "marginal-bic":
            total = oracles.curve_charges(5, n)[subsets.sizes].sum(axis=1)
            scores += oracles.wide_charge(total, subsets.df, subsets.terms, n, n - 1)
        best = {f"x{j}": size for j, size in enumerate(subsets.sizes[scores.argmin()]) if size}
        assert selection.score == pytest.approx(scores.min(), abs=1e-6)
        assert {term.name: term.df for term in selection.record.model.terms} == best


@pytest.mark.parametrize("check", [check_fixed_sizes, check_chosen_sizes])
def test_subset_search_agrees_with_enumeration(check):
    for seed in range(CASES):
        check(seed)


def test_the_default_tells_lines_from_curves():
    shapes = [bicsel.select(*draw(p=100, seed=seed)[:2], smooth="all").shapes for seed in range(10)]
    assert sum(found == {"x0": "linear", "x1": "smooth"} for found in shapes) >= 9


@pytest.mark.parametrize("options", [{}, {"criterion": "bic"}, {"method": "lasso"}])
def test_a_column_with_few_values_is_charged_its_real_df(options):
    X, y, rng = draw(400)
    X[:, 2], X[:, 3], X[:, 4] = rng.integers(2, size=400), rng.integers(3, size=400), (np.arange(400) < 20) * X[:, 4]
    y += 2 * X[:, 2] + 2 * (X[:, 3] == 1)
    selection = bicsel.select(X, y, smooth="all", **options)
    df = {term.name: term.df for term in selection.record.model.terms}
    assert selection.terms == ["x0", "x1", "x2", "x3"]
    assert (df["x2"], df["x3"], selection.shapes["x2"]) == (1, 2, "linear")
    assert selection.df == sum(df.values())
    assert selection.deviance == pytest.approx(np.sum((y - selection.predict(X)) ** 2))


@pytest.mark.parametrize("far", [50, 1e4])
def test_no_false_term_rides_on_one_far_point(far):
    for seed in range(5):
        X, y, _ = draw(seed=seed)
        X[0, 4], y[0] = far, y[0] + 5
        assert bicsel.select(X, y, smooth="all").terms == ["x0", "x1"]


@pytest.mark.parametrize("far", [50, 1e4, 1e7])
def test_one_far_point_does_not_hide_a_curve(far):
    X, y, _ = draw()
    X[0, 1] = far
    selection = bicsel.select(X, y, smooth="all")
    assert selection.shapes == {"x0": "linear", "x1": "smooth"}
    # The noise alone leaves 0.25. From 1e7 ranges away, the last B-splines are aliased and the curve's end is stiffer.
    assert selection.deviance / 200 < (0.35 if far < 1e7 else 0.4)


def test_a_curve_goes_on_as_a_straight_line():
    X, y, _ = draw()
    X[:2, 1] = 0, 1
    selection, at = bicsel.select(X, y, smooth="all"), np.array([1 - 1e-6, 1, 1.01, 10])
    new = np.full((4, 6), 0.5)
    new[:, 1] = at
    with pytest.warns(UserWarning, match="2 rows"):
        slopes = np.diff(selection.predict(new)) / np.diff(at)
    assert slopes == pytest.approx(slopes[0], rel=1e-3)
