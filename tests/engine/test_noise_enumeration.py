"""The default against every subset under every noise model, each fitted here by scipy from the manual's formulas."""

import itertools
import math
from functools import partial

import numpy as np
import oracles
import pytest
from scipy import optimize, stats

import bicsel

N, P = 120, 4
SUBSETS = [list(subset) for k in range(P + 1) for subset in itertools.combinations(range(P), k)]


def with_ones(X):
    return np.column_stack([np.ones(len(X)), X])


def minimum(loss, start, bounds):
    found = optimize.minimize(loss, start, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-14, "gtol": 1e-8})
    return found.fun


def normal_loss(X, y):
    """Minus twice the log likelihood, as are the others."""
    return len(y) * math.log(2 * math.pi * math.e * oracles.least_squares(X, y)[1] / len(y))


def student_loss(X, y, skew=1):
    def loss(theta):
        error = y - with_ones(X) @ theta[2:]
        density = stats.t.logpdf(error / skew ** np.sign(error), math.exp(theta[0]), scale=math.exp(theta[1]))
        return -2 * (density + math.log(2 / (skew + 1 / skew))).sum()

    start = [1.5, math.log(stats.median_abs_deviation(y)), np.median(y), *np.zeros(X.shape[1])]
    return minimum(loss, start, [(math.log(3), math.log(200)), *[(None, None)] * (len(start) - 1)])


def log_normal_loss(X, y):
    logs = np.log(y + np.quantile(y[y > 0], 0.25))
    return normal_loss(X, logs) + 2 * logs.sum()


def count_loss(X, y):
    coef = oracles.Likelihood("poisson", y).fit(X)[0]

    def loss(theta):
        shape, mean = math.exp(theta[0]), np.exp(with_ones(X) @ theta[1:])
        return -2 * stats.nbinom.logpmf(y, shape, shape / (shape + mean)).sum()

    poisson = -2 * stats.poisson.logpmf(y, np.exp(with_ones(X) @ coef)).sum()
    return min(poisson, minimum(loss, [1, *coef], [(-5, 12), *[(None, None)] * len(coef)]) + math.log(len(y)))


def scores_under(loss, X, y, plain=None):
    """By subset. `plain` is the loss of the base model under normal noise, where this law is its rival."""
    n, sizes = len(y), np.array(list(map(len, SUBSETS)))
    losses = np.array([loss(X[:, subset], y) for subset in SUBSETS])
    charge = 0 if plain is None else math.log(n) + (n - 1) / n * (losses[0] - plain)
    shares = np.exp((losses - losses[0]) / n)
    return charge + oracles.criterion_score("marginal-bic", shares, sizes, sizes, n=n, p=P, null=1.0)


def all_scores(X, y):
    plain, scores = normal_loss(X[:, :0], y), {"normal": scores_under(normal_loss, X, y)}
    scores["student-t"] = scores_under(student_loss, X, y, plain)
    both = (scores_under(partial(student_loss, skew=skew), X, y, plain) for skew in (2.0, 0.5))
    scores["skew-t"] = np.minimum(*both)
    if y.min() == 0:
        scores["log-normal"] = scores_under(log_normal_loss, X, y, plain)
    return scores


def draw(seed):
    rng = np.random.default_rng(seed)
    X = oracles.correlated(rng, N, P, 0.5)
    return rng, X, X @ (rng.uniform(0.1, 0.7, P) * (rng.random(P) < 0.6))


def check(selection, scores, charge=0.0):
    law = min(scores, key=lambda law: scores[law].min())
    assert selection.support.tolist() == SUBSETS[scores[law].argmin()]
    assert selection.score - charge == pytest.approx(scores[law].min(), abs=2e-3)
    assert selection.proven
    return law


NUMBERS = {
    "normal": lambda rng, eta: eta + rng.standard_normal(N),
    "student-t": lambda rng, eta: eta + rng.standard_t(2.5, N).clip(-12, 12),
    "log-normal": lambda rng, eta: (np.exp(eta + rng.standard_normal(N).clip(-2, 2)) - 0.3).clip(0),
    "skew-t": lambda rng, eta: eta - rng.lognormal(size=N).clip(0, 9),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("law", NUMBERS)
def test_numbers(law, seed):
    rng, X, eta = draw(seed)
    y = NUMBERS[law](rng, eta)
    scores = all_scores(X, y)
    for method in ("auto", "subset"):
        selection = bicsel.select(X, y, method=method)
        assert check(selection, scores) == selection.noise.model == law
    masses = np.exp((scores[law].min() - scores[law]) / 2)
    chances = {f"x{j}": masses @ [j in subset for subset in SUBSETS] / masses.sum() for j in range(P)}
    assert dict(selection.inclusion().select("term", "probability").rows()) == pytest.approx(chances, abs=2e-3)
    assert [selection.intercept, *selection.coef.values()] == pytest.approx(
        oracles.least_squares(X[:, selection.support], y)[0]
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("law", ["poisson", "negative-binomial"])
def test_counts(law, seed):
    rng, X, eta = draw(seed)
    y = rng.poisson(np.exp(1 + eta) * (1 if law == "poisson" else rng.gamma(2, 0.5, N))).astype(float)
    scores = {law: scores_under(count_loss, X, y)}
    for method in ("auto", "subset"):
        selection = bicsel.select(X, y, family="poisson", method=method)
        assert check(selection, scores) == selection.noise.model
    coef, deviance = oracles.Likelihood("poisson", y).fit(X[:, selection.support])
    assert [selection.intercept, *selection.coef.values(), selection.deviance] == pytest.approx([*coef, deviance])


@pytest.mark.parametrize("seed", range(3))
def test_a_wild_response(seed):
    rng, X, eta = draw(seed)
    y = np.append(999, (eta + rng.standard_normal(N))[1:])
    wild = -2 * stats.t.logpdf(999, 2, y[1:].mean(), y[1:].std())
    charge = math.log(N) + wild + normal_loss(X[1:, :0], y[1:]) - normal_loss(X[:, :0], y)
    selection, rest = bicsel.select(X, y), all_scores(X[1:], y[1:])
    check(selection, rest, charge)
    assert selection.score < min(scores.min() for scores in all_scores(X, y).values())
    assert [(cell.row, cell.column) for cell in selection.noise.set_aside] == [(0, "y")]
