"""Odd but ordinary data, crossed at random with every method, criterion and family.

BICSEL_ODD_CASES sets how many problems are drawn.
"""

import os

import numpy as np
import oracles
import pytest

import bicsel
from bicsel.options.methods import METHODS, SUBSET_SEARCHES

CASES = int(os.environ.get("BICSEL_ODD_CASES", 120))


def draw_columns(rng, n, p):
    """The columns, and the positions of those that hold a factor's codes."""
    X, factors = oracles.correlated(rng, n, p, rng.choice([0, 0.6, 0.99])), []
    for j in range(min(p, 30)):
        kind = rng.integers(12)
        if kind == 0:
            X[:, j] = X[:, j] > rng.choice([0, 1.3, 2])
        elif kind == 1:
            X[:, j] = np.round(X[:, j])
        elif kind == 2:
            X[:, j] = np.exp(1.5 * X[:, j])
        elif kind == 3:
            X[:, j] = np.maximum(X[:, j] - 1, 0)
        elif kind == 4:
            X[:, j] = X[:, factors[-1]] // 2 if factors and rng.random() < 0.5 else rng.geometric(0.5, n)
            factors.append(j)
        elif kind == 5 and j > 1:
            X[:, j] = X[:, j - 1] + X[:, j - 2] * rng.integers(2)
    return X, factors


def draw_case(seed):
    rng = np.random.default_rng(seed)
    family = str(rng.choice(["gaussian", "binomial", "poisson", "cox"]))
    n, p = (
        int(rng.choice([4, 7, 12, 25, 60, 200])),
        int(rng.choice([1, 2, 4, 8, 20, 300], p=[0.1, 0.1, 0.25, 0.3, 0.15, 0.1])),
    )
    X, factors = draw_columns(rng, n, p)
    signal = np.tanh((X - X.mean(axis=0))[:, :4]) @ rng.standard_normal(min(p, 4))
    y = oracles.draw_response(rng, family, rng.choice([0, 1, 1, 4]) * signal + rng.choice([0, 0, -2, 2]))
    method = str(rng.choice(["auto", "auto", "auto", *METHODS]))
    criteria = ["auto"] * 5 + [*oracles.NAMED_CRITERIA] + ["cv"] * (method not in SUBSET_SEARCHES)
    options = {"family": family, "method": method, "criterion": str(rng.choice(criteria)), "categorical": factors}
    extras = {
        "weights": rng.lognormal(size=n),
        "counts": rng.integers(1, 4, n),
        "offset": rng.normal(rng.choice([0, 20]), 0.5, n),
        "keep": [int(rng.integers(p))],
        "groups": rng.integers(p, size=p).tolist(),
        "smooth": "all",
        "max_terms": int(rng.integers(4)),
    }
    options |= {name: value for name, value in extras.items() if rng.random() < 0.15}
    if method == "subset":
        options["time_limit"] = 0.3
    elif method not in SUBSET_SEARCHES and rng.random() < 0.3:
        options["refit"] = bool(rng.integers(2))
    return X, y, options


def check_case(seed):
    X, y, options = draw_case(seed)
    try:
        selection = bicsel.select(X, y, **options)
    except bicsel.InputError:
        return  # a response with one class, say
    assert np.isfinite([selection.intercept, selection.deviance, *selection.coef.values()]).all()
    assert np.isfinite(selection.score) or options["criterion"] in ("aicc", "gcv")
    assert np.isfinite(selection.record.refit.covariance).all()
    assert selection.summary()
    assert sum(not term.kept for term in selection.record.model.terms) <= options.get("max_terms", X.shape[1])
    assert selection.record.converged

    # The model that is returned has the deviance that is reported.
    rows = np.repeat(np.arange(len(X)), options.get("counts", 1))
    weights, offset = options.get("weights", np.ones(len(X)))[rows], options.get("offset", np.zeros(len(X)))[rows]
    response = tuple(part[rows] for part in y) if isinstance(y, tuple) else y[rows]
    model = oracles.Likelihood(options["family"], response, weights / weights.mean(), offset)
    columns = (column for term in selection.record.model.terms for column in term.columns)
    centre = selection.intercept + sum(np.dot(column.coef, column.means) for column in columns)
    eta = centre + selection.contributions(X).sum(axis=1)
    assert selection.deviance == pytest.approx(model.at(eta[rows])[0], rel=1e-4, abs=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(CASES))
def test_the_answer_is_finite_and_consistent(seed):
    check_case(seed)
