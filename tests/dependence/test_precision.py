"""Every arrangement of parts, against the dense covariance matrix that it stands for."""

import numpy as np
import pytest
from internals import effort
from scipy.linalg import null_space, toeplitz
from statsmodels.tsa.arima_process import arma_acovf

import bicsel
from bicsel.covariance import Columns, Covariance
from bicsel.covariance.effects import Absorbed, Effect
from bicsel.covariance.serial import Autoregression, HiddenSeries, Timeline
from bicsel.families.base import Derivatives

N = 60


def draw(rng):
    group, other = rng.permutation(np.arange(N) % 12), rng.integers(4, size=N)
    factors = [group, group // 3, other]
    options = {"clusters": [factors[at] for at in rng.permutation(3)[: rng.integers(3)]] or None}
    options["absorb"] = [factors[at] for at in rng.permutation(3)[: rng.integers(3)]] or None
    if (kind := rng.integers(4)) == 0:
        options["kinship"] = np.corrcoef(rng.standard_normal((N, 30)))
    elif kind < 3:
        options["time"] = rng.permutation(3 * N)[:N] if kind == 1 else rng.integers(15, size=N)
    return options | {"clusters": options["clusters"] or ([group] if not options["absorb"] else None)}


def dense_covariance(covariance, weights):
    """And the columns that are absorbed."""
    V, absorbed = np.diag(1 / weights), [np.empty((N, 0))]
    for part in sorted(covariance.parts, key=lambda part: not isinstance(part, Autoregression)):
        values = covariance.of(part)
        if isinstance(part, Autoregression | HiddenSeries):
            line, rho = covariance.timeline, np.tanh(values[-1])
            steps = line.in_rows(np.cumsum(np.where(line.gaps < np.inf, line.gaps, 0)))
            series = rho ** np.abs(steps[:, None] - steps) * (line.series[:, None] == line.series)
            V = series / (1 - rho**2) if isinstance(part, Autoregression) else V + part.ratio(values) * series
        elif isinstance(part, Absorbed):
            absorbed.append(np.eye(part.levels)[part.codes])
        else:
            V = V + part.ratio(values) * (
                part.codes[:, None] == part.codes if isinstance(part, Effect) else part.matrix
            )
    return V, np.hstack(absorbed)


@pytest.mark.parametrize("seed", range(60))
def test_products_grams_and_determinants(seed):
    rng = np.random.default_rng(seed)
    X, options = rng.standard_normal((N, 3)), draw(rng)
    problem = bicsel.select(X, rng.standard_normal(N), criterion="bic", **options)._result.problem.unwhitened
    by_iteration = seed % 4 == 0
    with effort(**({"crossed_levels": (0, 0), "dense_indicators": seed % 8 * 1e6} if by_iteration else {})):
        covariance = Covariance(problem.terms.table, problem.family, 1.0)
        covariance = covariance.at(rng.uniform(0.2, 1.5, len(covariance.values)).tolist())
        weights = np.ones(N) if covariance.series else rng.uniform(0.5, 2, N)
        precision = covariance.precision(covariance.hessian(Derivatives(0.0, weights, weights), covariance.filter()))
    V, absorbed = dense_covariance(covariance, weights)
    rest = null_space(absorbed.T) if absorbed.size else np.eye(N)
    M = rest @ np.linalg.solve(rest.T @ V @ rest, rest.T)
    assert precision.times(X.T.copy()) == pytest.approx(X.T @ M, abs=1e-7)
    assert precision.gram(Columns.of_block(X.T.copy())) == pytest.approx(X.T @ M @ X, abs=1e-7)
    assert covariance.absorbed_df == N - rest.shape[1]
    if not covariance.series:
        assert (X.T - sum(share.by_row for share in precision.fitted(X.T.copy()))) * weights == pytest.approx(
            X.T @ M, abs=1e-7
        )
    if (diagonal := precision.diagonal()) is not None:
        assert diagonal == pytest.approx(M.diagonal(), abs=1e-7)
    if not (absorbed.size or by_iteration):
        assert precision.log_det == pytest.approx(np.linalg.slogdet(V)[1] + np.log(weights).sum())


def test_longer_memory_has_the_autocovariances_of_statsmodels():
    part, values = Autoregression(Timeline(np.arange(30.0), None), (1, 2)), np.arctanh([0.8, -0.5]).tolist()
    whiten, V = part.filter(values), toeplitz(arma_acovf([1, -1.2, 0.5], [1], 30))
    L = whiten(np.eye(30)).T
    assert pytest.approx(np.eye(30), abs=1e-9) == L @ V @ L.T
    assert (whiten.log_det, part.reported(values, 1.0)["variance"]) == pytest.approx((np.linalg.slogdet(V)[1], V[0, 0]))
