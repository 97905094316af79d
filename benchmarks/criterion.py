"""The criterion and size cap that every peer's path is given, and one score for any tool's selection."""

import numpy as np

from benchmarks.splines import spline_basis

PATH_POINTS = 100


def _charges(data):
    """The price of a degree of freedom, and EBIC's charge for each number of terms."""
    n, p = data.X.shape
    p = p if data.groups is None else int(data.groups[-1]) + 1
    k = np.arange(1, p + 1)
    log_choose = np.r_[0, np.cumsum(np.log((p - k + 1) / k))]
    size = data.y[-1].sum() if data.family == "cox" else n if data.strata is None else data.y.sum()
    return float(np.log(size)), 2 * np.maximum.accumulate(log_choose)


def rules(data):
    """What a peer needs to walk a path and pick a point on it."""
    n, p = data.X.shape
    price, charges = _charges(data)
    capped = data.smooth or p > n / 2
    max_terms = min(len(charges) - 1, int((n - 1) / np.log(n - 1)) if capped else p)
    return {
        "price": price,
        "charges": charges[: max_terms + 1].tolist(),
        "max_terms": max_terms,
        "max_df": ((n - 1) // 2 if capped else p) * data.predictors,
        "points": PATH_POINTS,
        "depth": min(0.01, 0.5 / n**0.5),  # last lambda over first; the criterion's minimum falls like 1 / sqrt(n)
    }


def best_point(case, losses, terms, df):
    """The position of EBIC's minimum on a path, within the cap."""
    terms, df = np.asarray(terms), np.asarray(df)
    scores = losses + case.price * df + np.take(case.charges, terms, mode="clip")
    return int(np.argmin(np.where((terms <= case.max_terms) & (df <= case.max_df), scores, np.inf)))


def refit_score(data, support, criterion="ebic"):
    """EBIC or BIC of the unpenalized fit on these columns or their splines; None for a family unknown here."""
    is_plain = data.trials is None and data.strata is None and (data.family != "cox" or len(data.y) == 2)
    if data.family not in ("gaussian", "binomial", "poisson", "cox") or not is_plain:
        return None
    Z = data.X[:, support]
    Z = Z.toarray() if hasattr(Z, "toarray") else Z
    Z = spline_basis(Z) if data.smooth else Z - Z.mean(0)
    price, charges = _charges(data)
    return _loss(data, Z) + price * Z.shape[1] + (criterion == "ebic") * charges[len(support)]


def _loss(data, Z):
    n, y = len(Z), data.y
    if data.family == "gaussian":
        y = y - y.mean()
        return n * np.log(np.mean((y - Z @ np.linalg.lstsq(Z.T @ Z, Z.T @ y, rcond=None)[0]) ** 2))
    from scipy.optimize import minimize

    Z = np.c_[np.ones(n), Z]

    def objective(b):
        value, slope = _minus_log_likelihood(data.family, y, Z @ b)
        return value / n, slope @ Z / n

    return 2 * n * minimize(objective, np.zeros(Z.shape[1]), jac=True, method="L-BFGS-B", tol=1e-12).fun


def _minus_log_likelihood(family, y, eta):
    """Its value, up to a constant, and its gradient in eta. Survival times are taken to be distinct."""
    rate = np.exp(eta)
    if family == "binomial":
        return np.sum(np.logaddexp(0, eta) - y * eta), rate / (1 + rate) - y
    if family == "poisson":
        return np.sum(rate - y * eta), rate - y
    order = np.argsort(y[0])
    event, at_risk = y[1][order], np.cumsum(rate[order][::-1])[::-1]
    hazard = np.empty_like(eta)
    hazard[order] = np.cumsum(event / at_risk)
    return event @ (np.log(at_risk) - eta[order]), rate * hazard - y[1]
