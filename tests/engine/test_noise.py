"""The default's choice of noise: heavy tails, wild cells, weights, wide terms, giant effects and copied rows."""

import numpy as np
import oracles
import polars as pl
import pytest
import statsmodels.api as sm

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


def test_a_term_that_rests_on_one_far_row_gives_way_to_setting_it_aside():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((100, 8)), rng.standard_normal(100)
    X[0, 3], y[0] = 40, 8
    selection = bicsel.select(X, y)
    assert (selection.terms, selection.rows_used) == ([], 99)
    assert any("row 1" in note and "'x3'" in note for note in selection.notes)
    assert bicsel.select(X, y, criterion="ebic").terms == ["x3"]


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


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
@pytest.mark.parametrize("p", [6, 800])
def test_a_mistyped_predictor_gives_the_fit_without_its_row(family, p):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((300, p))
    y = oracles.draw_response(rng, family, X[:, 0] - X[:, 1])
    row = int(np.argmin(y)) if family != "cox" else int(np.argmax(y[0]))
    X[row, 0], others = 999, np.arange(300) != row
    selection = bicsel.select(X, y, family=family)
    without = bicsel.select(X[others], (y[0][others], y[1][others]) if family == "cox" else y[others], family=family)
    assert [(cell.row, cell.column) for cell in selection.noise.set_aside] == [(row, "x0")]
    assert selection.coef == pytest.approx(without.coef)
    assert {"x0", "x1"} <= set(selection.terms)


def test_far_rows_that_agree_are_seldom_set_aside():
    rng, aside = np.random.default_rng(0), 0
    for _ in range(40):
        X = rng.standard_normal((100, 5))
        X[0, 0] = 30
        selection = bicsel.select(X, X[:, 0] + rng.standard_normal(100))
        assert "x0" in selection.terms
        aside += len(selection.noise.set_aside)
    assert aside <= 3


def test_a_far_row_on_its_own_side_is_not_separation():
    rng = np.random.default_rng(2)
    x = rng.standard_normal(200)
    y = 1.5 * x + rng.logistic(size=200) > 0
    selection = bicsel.select({"x": np.append(x, 1e6)}, np.append(y, True))
    assert selection.coef == pytest.approx(bicsel.select({"x": x}, y).coef)
    assert (selection.rows_used, selection.notes, selection.noise.set_aside) == (201, (), ())


def test_costs_are_selected_on_a_log_scale_and_estimated_on_their_own():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 300))
    y = (rng.random(400) < 0.7) * np.exp(X[:, :3].sum(axis=1) + rng.standard_normal(400))
    selection = bicsel.select(X, y)
    assert (selection.terms, selection.noise.model) == (["x0", "x1", "x2"], "log-normal")
    assert selection.predict(X).mean() == pytest.approx(y.mean())
    assert "long tail" in selection.summary()


@pytest.mark.parametrize("power", [0, 1], ids=["survey", "precision"])
def test_weights_get_the_design_effect_and_the_errors_of_their_kind(power):
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((2000, 5)), rng.lognormal(0, 0.7, 2000)
    y = X[:, 0] + rng.standard_normal(2000) / np.sqrt(weights**power)
    selection, peer = (
        bicsel.select(X, y, weights=weights, max_terms=1),
        sm.WLS(y, sm.add_constant(X[:, 0]), weights).fit(),
    )
    kish = np.mean(weights**2) / weights.mean() ** 2
    assert selection.noise.parameters["design_effect"] == pytest.approx(1 if power else kish)
    errors = np.sqrt(np.diag(selection.record.refit.covariance))
    assert errors == (pytest.approx(peer.bse) if power else pytest.approx(peer.HC0_se, rel=0.15))


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_errors_allow_for_survey_weights_and_overdispersion(family):
    rng, slopes, errors = np.random.default_rng(0), [], []
    for _ in range(150):
        X, weights = rng.standard_normal((400, 2)), rng.lognormal(0, 0.8, 400)
        y = oracles.draw_response(rng, family, 0.5 * X[:, 0] + (family == "poisson") * rng.standard_normal(400))
        refit = bicsel.select(X, y, family=family, weights=weights, keep=0, max_terms=0).record.refit
        slopes.append(refit.coef[1]), errors.append(refit.covariance[1][1] ** 0.5)
    assert np.mean(errors) == pytest.approx(np.std(slopes), rel=0.25)


def test_figures_beside_a_giant_refer_to_the_base_model():
    rng = np.random.default_rng(2)
    X = rng.standard_normal((100, 30))
    y = 1e3 * X[:, 0] + X[:, 1] + X[:, 2] + rng.standard_normal(100)
    selection = bicsel.select(X, y)
    assert selection.terms == ["x0", "x1", "x2"]
    assert selection.record.null_deviance == pytest.approx(100 * y.var())
    assert oracles.giants_of(selection) == pytest.approx((1, oracles.least_squares(X[:, 0], y)[1] / (100 * y.var())))
    assert selection.alternatives().models["cost"].min() == 0


def test_groups_of_noise_do_not_win_by_filling_the_rows():
    rng, groups = np.random.default_rng(0), np.arange(1000) // 25
    X = rng.standard_normal((150, 1000))
    assert sum(len(bicsel.select(X, y, groups=groups).terms) for y in rng.standard_normal((5, 150))) == 0


def test_rows_that_share_only_their_predictors_are_evidence():
    rng = np.random.default_rng(0)
    dose = rng.choice([0.0, 10, 50], 3000)
    X = np.column_stack([dose, np.log1p(dose), dose > 0])
    assert bicsel.select(X, rng.random(3000) < 0.1 + dose / 100).record.parts["n"] == 3000


def test_stacked_rows_give_what_they_give_alone():
    rng = np.random.default_rng(0)
    for _ in range(SAMPLES):
        X = rng.standard_normal((12, 60))
        y = 3 * X[:, 0] + rng.standard_normal(12)
        stacked = bicsel.select(np.tile(X, (2, 1)), np.tile(y, 2))
        assert stacked.terms == bicsel.select(X, y).terms
        assert any("distinct" in note for note in stacked.notes)


@pytest.mark.parametrize("seed", range(6))
def test_order_units_and_a_column_of_noise_change_no_clear_answer_under_heavy_tails(seed):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(2, (150, 30))
    y = X[:, :3].sum(axis=1) + rng.standard_t(2, 150)
    found = bicsel.select(X, y)
    assert sorted(29 - bicsel.select(X[:, ::-1], y).support) == found.support.tolist()
    assert {0, 1, 2} <= set(bicsel.select(np.column_stack([X, rng.standard_t(2, 150)]), y).support)
    for unit in (1e-100, 1e100):
        for scaled in (bicsel.select(X * unit, y), bicsel.select(X, y * unit)):
            assert (scaled.terms, scaled.noise.set_aside) == (found.terms, found.noise.set_aside)
            assert scaled.score == pytest.approx(found.score, abs=1e-3)


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_a_wild_value_in_a_useless_column_costs_no_row(family):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 4))
    y, X[5, 3] = oracles.draw_response(rng, family, 2 * X[:, 0]), 999
    selection = bicsel.select(X, y, family=family, keep=3)
    without = bicsel.select(np.delete(X, 3, axis=1), y, family=family)
    assert (without.terms, without.rows_used) == (["x0"], 60)
    assert selection.terms == ["x0", "x3"]
    assert bicsel.select(X, y, family=family).rows_used == 60
