"""Criterion "cv". With one row to a fold, the reference need not know how rows are dealt."""

import numpy as np
import oracles
import pytest
from sklearn import linear_model

import bicsel


def draw(family="gaussian", n=30, p=8):
    rng = np.random.default_rng(4)
    X = oracles.correlated(rng, n, p, 0.4)
    return X, oracles.draw_response(rng, family, X[:, 0] - X[:, 3]), rng


def held_out_errors(X, y, levels, weights, refit=False):
    """Rows by levels: each row's weighted squared error under the lasso of the other rows."""
    errors = np.empty((len(y), len(levels)))
    for row in range(len(y)):
        rest = np.arange(len(y)) != row
        w = weights[rest] / weights[rest].mean()
        Z, centre = X - np.average(X[rest], axis=0, weights=w), np.average(y[rest], weights=w)
        Z /= np.sqrt(np.average(Z[rest] ** 2, axis=0, weights=w))
        A, b = Z[rest] * np.sqrt(w)[:, None], (y[rest] - centre) * np.sqrt(w)
        knots, _, path = linear_model.lars_path(A, b, method="lasso")
        coef = np.array([np.interp(levels, knots[::-1], column[::-1]) for column in path]).T
        for fit in coef if refit else ():
            fit[fit != 0] = np.linalg.lstsq(A[:, fit != 0], b)[0]
        errors[row] = weights[row] / weights.mean() * (y[row] - centre - coef @ Z[row]) ** 2
    return errors


@pytest.mark.parametrize("refit", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_scores_are_mean_held_out_errors(weighted, refit):
    X, y, rng = draw()
    weights = rng.uniform(0.5, 2, 30) if weighted else None
    selection = bicsel.select(X, y, method="lasso", criterion=bicsel.CV(folds=30), weights=weights, refit=refit)
    table = selection.candidates
    # At the first lambda every fold is given the base model.
    scores = held_out_errors(X, y, table["lambda"].to_numpy(), weights if weighted else np.ones(30), refit).mean(axis=0)
    assert table["score"].to_numpy()[1:] == pytest.approx(scores[1:], rel=1e-5)
    assert selection.score == pytest.approx(scores.min(), rel=1e-5)


def test_the_one_standard_error_rule():
    X, y, _ = draw()
    selection = bicsel.select(X, y, method="lasso", criterion=bicsel.CV(folds=30, one_se=True))
    levels = selection.candidates["lambda"].to_numpy()
    errors = held_out_errors(X, y, levels, np.ones(30))
    scores, best = errors.mean(axis=0), errors.mean(axis=0).argmin()
    sparsest = (scores <= scores[best] + errors[:, best].std(ddof=1) / np.sqrt(30)).argmax()
    assert sparsest < best
    assert selection.glance()["lambda"][0] == pytest.approx(levels[sparsest])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_the_seed_sets_the_folds(family):
    X, y, _ = draw(family, 120, 30)
    first, again, other = (bicsel.select(X, y, family=family, criterion="cv", seed=seed) for seed in (1, 1, 2))
    assert (first.score, first.coef) == (again.score, again.coef)
    assert first.score != other.score
    assert {0, 3} <= set(first.support)


@pytest.mark.parametrize("method", ["adaptive-lasso", "mcp"])
def test_no_held_out_row_leaks_into_its_fit(method):
    rng = np.random.default_rng(0)
    ratios = []
    for _ in range(3):
        X, y = rng.standard_normal((60, 300)), rng.standard_normal(60)
        ratios.append(bicsel.select(X, y, method=method, criterion="cv").score / y.var())
    assert np.mean(ratios) > 0.85
