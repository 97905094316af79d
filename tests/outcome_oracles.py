"""Each further family's likelihood, written out plainly and minimized by SciPy. It imports nothing from bicsel."""

import itertools

import numpy as np
from scipy import optimize, special, stats


def measure(kind, y, options):
    """L in the criteria, up to a constant, as a function of X; and the sample size."""
    build = {"trials": _binomial, "matched": _conditional, "pooled": _conditional, "strata": _cox, "late": _cox}
    return (build.get(kind) or globals()[f"_{kind.replace('-', '_')}"])(y, options)


def least(loss, start):
    if not len(start):
        return loss(np.empty(0))
    with np.errstate(all="ignore"):
        return optimize.minimize(loss, start, method="BFGS", options={"gtol": 1e-4}).fun


def _with_constant(X):
    return np.c_[np.ones(len(X)), X]


def _multinomial(y, options):
    codes = np.unique(y, return_inverse=True)[1]

    def of(X):
        def loss(b):
            logs = np.c_[np.zeros(len(y)), _with_constant(X) @ b.reshape(-1, codes.max())]
            return -2 * special.log_softmax(logs, axis=1)[np.arange(len(y)), codes].sum()

        return least(loss, np.zeros((X.shape[1] + 1) * codes.max()))

    return of, len(y)


def _ordinal(y, options):
    def of(X):
        def loss(b):
            eta, (first, *gaps) = X @ b[y.max() :], b[: y.max()]
            edges = np.r_[-np.inf, first + np.cumsum([0, *np.exp(gaps)]), np.inf]
            return -2 * np.log(special.expit(edges[y + 1] - eta) - special.expit(edges[y] - eta)).sum()

        return least(loss, np.zeros(y.max() + X.shape[1]))

    return of, len(y)


def _scaled(y, log_density, start, own=(0.0,)):
    """For a law with parameters of its own, which are the exponentials of the last values."""

    def of(X):
        def loss(b):
            return -2 * log_density(_with_constant(X) @ b[: -len(own)], *np.exp(b[-len(own) :])).sum()

        return least(loss, np.r_[np.linalg.lstsq(_with_constant(X), start)[0], own])

    return of, len(y)


def _negative_binomial(y, options):
    def log_density(eta, shape):
        ways = special.gammaln(y + shape) - special.gammaln(shape)
        return ways + y * eta + shape * np.log(shape) - (y + shape) * np.log(shape + np.exp(eta))

    return _scaled(y, log_density, np.log(y + 0.5))


def _gamma(y, options):
    def log_density(eta, shape):
        return shape * (np.log(shape * y) - eta - y * np.exp(-eta)) - special.gammaln(shape)

    return _scaled(y, log_density, np.log(y))


def _student_t(y, options):
    """Its df lie between 1 and 200."""
    return _scaled(y, lambda eta, scale, odds: stats.t.logpdf(y, 1 + 199 * odds / (odds + 50), eta, scale), y, (0, 0))


def _quantile(y, options):
    level, n = options["family"].level, len(y)
    share = min(2 * (level * (1 - level) / n) ** 0.25, 1.2 * (level * (1 - level)) ** 0.5)

    def of(X):
        def loss(b):
            errors, bandwidth = y - _with_constant(X) @ b[:-1], np.exp(b[-1])
            return (
                2 * n * np.log(np.sum((level - 0.5) * errors + (np.hypot(errors, bandwidth) - share * bandwidth) / 2))
            )

        return least(loss, np.r_[np.linalg.lstsq(_with_constant(X), y)[0], -1])

    return of, n


def _binomial(y, options):
    def of(X):
        def loss(b):
            eta = _with_constant(X) @ b
            return 2 * (options["trials"] @ np.logaddexp(0, eta) - y @ eta)

        return least(loss, np.zeros(X.shape[1] + 1))

    return of, len(y)


def beta_binomial(y, trials, X):
    def log_density(eta, shape):
        return stats.betabinom.logpmf(y, trials, shape * special.expit(eta), shape * special.expit(-eta))

    return _scaled(y, log_density, special.logit((y + 0.5) / (trials + 1)))[0](X)


def conditional_deviance(y, strata, eta):
    """By listing every way to place each set's cases."""
    total = 0.0
    for rows in (np.flatnonzero(strata == each) for each in np.unique(strata)):
        ways = np.array(list(itertools.combinations(rows, int(y[rows].sum()))), int)
        total += special.logsumexp(eta[ways].sum(axis=1)) - eta[rows] @ y[rows]
    return 2 * total


def _conditional(y, options):
    strata, ways, owners = options["strata"], [], []
    for each in np.unique(strata):
        rows = np.flatnonzero(strata == each)
        for chosen in itertools.combinations(rows, int(y[rows].sum())):
            ways.append(np.isin(np.arange(len(y)), chosen))
            owners.append(each)
    ways, cases = np.array(ways, float), np.bincount(strata, y)

    def of(X):
        sums = ways @ X
        return least(
            lambda b: 2 * (np.log(np.bincount(owners, np.exp(sums @ b))).sum() - y @ X @ b), np.zeros(len(X.T))
        )

    return of, np.minimum(cases, np.bincount(strata) - cases).sum()


def cox_deviance(y, strata, weights=None):
    """As a function of the linear predictor, with Efron's ties."""
    *start, stop, event = y
    start, weights = start[0] if start else stop - np.inf, np.ones(len(stop)) if weights is None else weights
    shares, masses = [], []
    for stratum, moment in sorted({*zip(strata[event > 0], np.round(stop[event > 0], 9), strict=True)}):
        at_risk = (strata == stratum) & (start < moment - 1e-9) & (stop > moment - 1e-9)
        dying = at_risk & (stop < moment + 1e-9) & (event > 0)
        shares += [weights * (at_risk - dying * gone / dying.sum()) for gone in range(dying.sum())]
        masses += [weights[dying].mean()] * dying.sum()
    shares = np.array(shares)
    return lambda eta: 2 * (np.log(shares @ np.exp(eta)) @ masses - (weights * event) @ eta)


def _cox(y, options):
    deviance = cox_deviance(y, options["strata"])
    return lambda X: least(lambda b: deviance(X @ b), np.zeros(X.shape[1])), y[-1].sum()
