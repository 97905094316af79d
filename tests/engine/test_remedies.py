"""The default on kinds of data that defeat its formula alone."""

import numpy as np
import polars as pl
import pytest

import bicsel

SAMPLES = 12


@pytest.mark.parametrize("columns", ["rare", "skewed"])
def test_skewed_noise_brings_no_false_terms(columns):
    rng = np.random.default_rng(0)
    X = (rng.random((500, 2000)) < 0.01).astype(float) if columns == "rare" else rng.lognormal(size=(500, 2000))
    noises = rng.lognormal(size=(SAMPLES, 500))
    assert np.mean([len(bicsel.select(X, y).terms) for y in noises]) < 0.5
    assert np.mean([len(bicsel.select(X, y, criterion="ebic").terms) for y in noises[:4]]) > 1


def test_real_terms_survive_skewed_and_uneven_noise():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 300))
    for noise in (rng.lognormal(size=500), np.exp(X[:, 7] / 2) * rng.standard_normal(500)):
        assert bicsel.select(X, X[:, :3].sum(axis=1) + noise).terms == ["x0", "x1", "x2"]


def test_a_term_that_rests_on_one_row_is_dropped_by_the_default_alone():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((100, 8)), rng.standard_normal(100)
    X[0, 3], y[0] = 40, 15
    default, exact = bicsel.select(X, y), bicsel.select(X, y, method="subset")
    assert (default.terms, default.proven) == ([], False)
    assert any("x3" in note for note in default.notes)
    assert (exact.terms, exact.proven) == (["x3"], True)


def test_survey_weights_shrink_the_sample_size():
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((500, 2000)), rng.lognormal(size=500)
    selections = [bicsel.select(X, y, weights=weights) for y in rng.standard_normal((SAMPLES, 500))]
    assert np.mean([len(selection.terms) for selection in selections]) < 0.5
    assert selections[0].record.parts["n"] == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert any("effective" in note for note in selections[0].notes)


@pytest.mark.parametrize(("n", "share", "least", "most"), [(500, 0.2, 0.9, 1), (500, 0, 0, 0.1), (45, 0, 0, 0.1)])
def test_a_factor_of_thirty_levels_is_found_only_if_it_matters(n, share, least, most):
    rng = np.random.default_rng(0)
    found = []
    for _ in range(2 * SAMPLES):
        levels, effects = rng.permutation(n) % 30, rng.standard_normal(30)
        y = np.sqrt(share) * effects[levels] / effects.std() + np.sqrt(1 - share) * rng.standard_normal(n)
        found.append("x0" in bicsel.select(np.column_stack([levels, rng.random((n, 10))]), y, categorical=[0]).terms)
    assert least <= np.mean(found) <= most


def test_modest_effects_are_found_beside_a_giant():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(SAMPLES):
        X = rng.standard_normal((200, 10))
        selection = bicsel.select(X, 0.35 * (1e6 * X[:, 0] + X[:, 1] + X[:, 2]) + rng.standard_normal(200))
        found += [name in selection.terms for name in ("x1", "x2")]
        assert selection.coef["x0"] == pytest.approx(0.35e6, abs=0.5)
    assert np.mean(found) > 0.85


def test_repeated_rows_bring_no_false_terms():
    rng = np.random.default_rng(0)
    samples = [(rng.standard_normal((12, 60)), rng.standard_normal(12)) for _ in range(3 * SAMPLES)]
    assert np.mean([len(bicsel.select(np.tile(X, (2, 1)), np.tile(y, 2)).terms) for X, y in samples]) < 0.5


@pytest.mark.parametrize("options", [{}, {"smooth": "all"}], ids=["linear", "smooth"])
def test_a_few_huge_houses_do_not_cost_ames_its_living_area(shared_data, options):
    houses = pl.read_csv(shared_data("ames.csv"), infer_schema_length=None)
    assert {"Gr_Liv_Area", "Neighborhood", "Year_Built"} <= set(bicsel.select(houses, "Sale_Price", **options).terms)
