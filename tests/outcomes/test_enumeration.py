"""Small problems against a plain fit of every subset."""

import itertools
import math

import numpy as np
import outcome_oracles
import pytest
from oracles import correlated, log_models, marginal, term_charge, wide_charge
from outcome_cases import KINDS, draw
from scipy import special, stats

import bicsel

COLUMNS = 5
SUBSETS = [list(chosen) for size in range(COLUMNS + 1) for chosen in itertools.combinations(range(COLUMNS), size)]
SIZES = np.array(list(map(len, SUBSETS)))


def default_scores(kind, measures, n, base_rank):
    """By the formulas of the manual, less the base model's."""
    if kind == "multinomial":
        charges = wide_charge(SIZES * term_charge(2, n, COLUMNS), 2 * SIZES, SIZES, n, 2 * (n - 1))
        return measures - measures[0] + 2 * SIZES * math.log(n) + charges + 2 * log_models(COLUMNS, SIZES)
    with np.errstate(all="ignore"):
        return marginal(n, n - base_rank, np.exp((measures - measures[0]) / n), SIZES) + 2 * log_models(COLUMNS, SIZES)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_the_winner_is_the_best_of_all_subsets(kind, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    X = correlated(rng, 96, COLUMNS, 0.6)
    y, options = draw(rng, kind, X @ [0.7, -0.45, 0, 0.25, 0])
    measure, n = outcome_oracles.measure(kind, y, options)
    measures, df = np.array([measure(X[:, subset]) for subset in SUBSETS]), SIZES * (1 + (kind == "multinomial"))
    expected = {"bic": measures + df * math.log(n), "aic": measures + 2 * df}
    if kind not in ("quantile", "trials", "gamma"):  # whose defaults have more to them
        expected["auto"] = default_scores(kind, measures, n, kind in ("negative-binomial", "student-t"))
    for (criterion, scores), method in itertools.product(expected.items(), ["auto", "subset"]):
        selection = bicsel.select(X, y, criterion=criterion, method=method, **options)
        base = bicsel.select(X, y, criterion=criterion, max_terms=0, **options)
        assert selection.support.tolist() == SUBSETS[scores.argmin()]
        assert selection.score - base.score == pytest.approx(scores.min() - scores[0], abs=2e-3)
        assert selection.proven or method == "auto"
    if "auto" in expected:
        masses = special.softmax(-expected["auto"] / 2)
        found = bicsel.select(X, y, **options).inclusion().sort("term")["probability"].to_list()
        assert found == pytest.approx([masses @ [j in each for each in SUBSETS] for j in range(COLUMNS)], abs=2e-3)


@pytest.mark.parametrize("correlation", [0.001, 0.15])
@pytest.mark.parametrize("most", [12, 400])
def test_proportions_get_the_better_of_two_laws_in_every_subset(correlation, most):
    rng = np.random.default_rng(most)
    X, trials, shape = correlated(rng, 60, COLUMNS, 0.5), rng.integers(1, most, 60), 1 / correlation - 1
    chance = special.expit(X @ [0.6, -0.3, 0, 0.1, 0])
    y = rng.binomial(trials, rng.beta(shape * chance, shape * (1 - chance)))
    plain = outcome_oracles.measure("trials", y, {"trials": trials})[0]
    constant = -2 * stats.binom.logpmf(y, trials, 0.5).sum() - 2 * trials.sum() * math.log(2)
    narrow = np.array([plain(X[:, each]) + constant for each in SUBSETS])
    wide = np.array([outcome_oracles.beta_binomial(y, trials, X[:, each]) + math.log(60) for each in SUBSETS])
    scores, selection = default_scores("trials", np.minimum(narrow, wide), 60, 1), bicsel.select(X, y, trials=trials)
    assert selection.support.tolist() == SUBSETS[best := scores.argmin()]
    assert selection.score == pytest.approx(scores.min(), abs=2e-3)
    assert selection.noise.model == ("beta-binomial" if wide[best] < narrow[best] else "binomial")


@pytest.mark.parametrize("law", ["gamma", "log-normal"])
def test_amounts_get_the_better_of_gamma_and_lognormal_noise(law):
    rng = np.random.default_rng(5)
    X = correlated(rng, 150, COLUMNS, 0.5)
    y = np.exp(X @ [0.5, -0.3, 0, 0.15, 0]) * (rng.gamma(1.5, 1, 150) if law == "gamma" else rng.lognormal(0, 0.9, 150))
    measure = outcome_oracles.measure("gamma", y, {})[0]
    designs = [np.c_[np.ones(150), X[:, each]] for each in SUBSETS]
    squares = np.array([np.linalg.lstsq(design, np.log(y))[1][0] for design in designs])
    gamma, lognormal = (
        np.array([measure(X[:, each]) for each in SUBSETS]),
        150 * np.log(2 * np.pi * np.e * squares / 150),
    )
    scores = {
        name: default_scores("gamma", each, 150, 1) + 149 / 150 * (each[0] - gamma[0])
        for name, each in (("gamma", gamma), ("log-normal", lognormal))
    }
    selection = bicsel.select(X, y, family="gamma")
    assert selection.noise.model == law == min(scores, key=lambda name: scores[name].min())
    assert selection.support.tolist() == SUBSETS[scores[law].argmin()]
    assert selection.score == pytest.approx(scores[law].min(), abs=2e-3)
    own = bicsel.select(X, y, family="gamma", criterion="bic", keep=selection.terms, max_terms=0)
    assert dict(selection.coef) == pytest.approx(dict(own.coef), rel=1e-6)
