"""Penalized paths: each point is stationary, and the criterion picks the right one."""

import internals
import numpy as np
import oracles
import polars as pl
import pytest
from sklearn import linear_model

import bicsel

FAMILIES = ("gaussian", "binomial", "poisson", "cox")
PENALTIES = ("lasso", "elastic-net", "adaptive-lasso", "scad", "one-step-scad", "mcp", "bridge")


def draw(family, n, p, seed=0, rho=0.5):
    rng = np.random.default_rng(seed)
    X = oracles.correlated(rng, n, p, rho)
    y = oracles.draw_response(rng, family, X[:, [0, 3, 4, 8]] @ [1.2, -1.2, -0.5, 0.4])
    return X * rng.lognormal(size=p) + rng.normal(size=p), y, rng


class Stationarity:
    """The first-order conditions of a penalized fit, on orthonormalized blocks."""

    def __init__(self, X, y, family, groups=None, weights=None, offset=None, keep=(), penalty_factor=None):
        n, p = X.shape
        self.X, self.kept, self.family, self.y = X, X[:, list(keep)], family, y
        self.weights = np.ones(n) if weights is None else weights / weights.mean()
        self.offset = np.zeros(n) if offset is None else offset
        labels, root = np.arange(p) if groups is None else np.array(groups), np.sqrt(self.weights)
        self.members = [np.flatnonzero(labels == label) for label in np.setdiff1d(labels, labels[list(keep)])]
        self.bases = [oracles.span(X[:, members], root) / root[:, None] * np.sqrt(n) for members in self.members]
        factors = np.ones(p) if penalty_factor is None else penalty_factor
        self.factors = np.array([factors[members[0]] * np.sqrt(len(members)) for members in self.members])
        self.unit = np.sqrt(self._local(np.zeros(p))[2].mean())  # the root of the base model's mean curvature

    def _local(self, coef):
        model = oracles.Likelihood(self.family, self.y, self.weights, self.offset + self.X @ coef)
        return model.at(model.design(self.kept) @ model.fit(self.kept)[0])

    def standardized(self, coef):
        parts = zip(self.members, self.bases, strict=True)
        return [self.unit * basis.T @ (self.weights * (self.X[:, m] @ coef[m])) / len(self.X) for m, basis in parts]

    def pulls(self, coef):
        residual = self._local(coef)[1]
        return [basis.T @ residual / len(self.X) / self.unit for basis in self.bases]

    def violation(self, coef, slope):
        """The largest error in a term's condition, where `slope(term, length)` is the penalty's derivative."""
        errors = []
        for term, (b, pull) in enumerate(zip(self.standardized(coef), self.pulls(coef), strict=True)):
            length = np.linalg.norm(b)
            wanted = slope(term, length)
            errors.append(np.linalg.norm(pull - wanted * b / length) if length else np.linalg.norm(pull) - wanted)
        return max(errors)

    def slope(self, method, level, first=None):
        """`first` has the first estimate of each column, for the penalties that take one."""
        lengths = None if first is None else [np.linalg.norm(b) for b in self.standardized(first)]
        spread = (
            np.sqrt(np.cov(self.y - self.offset, aweights=self.weights, ddof=0)) if self.family == "gaussian" else 1
        )

        def derivative(term, t):
            own = level * self.factors[term]
            if method == "elastic-net":
                return own * (0.5 + 0.5 * t / spread)
            if method == "adaptive-lasso":
                return own / lengths[term]
            if method == "one-step-scad":
                return oracles.penalty_slope("scad", lengths[term], own)
            return oracles.penalty_slope(method, t, own)

        return derivative


def coefficients(selection, p):
    return np.array([selection.coef.get(f"x{j}", 0.0) for j in range(p)])


def check_stationary(X, y, family, method, first=None, **options):
    selection = bicsel.select(X, y, family=family, method=method, criterion="bic", **options)
    conditions, (levels, path) = Stationarity(X, y, family, **options), internals.path(selection)
    assert selection.record.converged
    assert len(levels) > 3
    assert (np.diff(levels) <= 0).all()
    assert path[-1].any()
    level = selection.glance()["lambda"][0]
    winner = conditions.violation(coefficients(selection, X.shape[1]), conditions.slope(method, level, first))
    assert winner < 1e-5 * level
    for at in range(0, len(levels), 1 if family == "gaussian" and X.shape[1] < 100 else 4):
        error = conditions.violation(path[at], conditions.slope(method, levels[at], first))
        assert error < (1e-5 * levels[at] + 1e-9 if family == "gaussian" else 0.05 * levels[at] + 1e-4), at


@pytest.mark.parametrize("kind", ["single", "grouped", "weighted"])
@pytest.mark.parametrize("method", PENALTIES)
@pytest.mark.parametrize("family", FAMILIES)
def test_tall_paths_are_stationary(family, method, kind):
    X, y, rng = draw(family, 160, 18)
    options = {} if kind == "single" else {"groups": [0, 1, 0, 2, 3, 3, 3, 4, 5, 5, 6, 7, 8, 8, 8, 8, 9, 10]}
    weights, offset = rng.uniform(0.5, 2, 160), rng.normal(0, 0.3, 160)
    if kind == "weighted":
        options = {"weights": weights, "offset": offset, "keep": [4], "penalty_factor": rng.uniform(0.5, 2, 18)}
    model = oracles.Likelihood(family, y, options.get("weights"), options.get("offset"))
    check_stationary(X, y, family, method, model.fit(X)[0][-18:], **options)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("method", ["lasso", "elastic-net", "scad", "mcp", "bridge"])
@pytest.mark.parametrize("family", FAMILIES)
def test_wide_paths_are_stationary(family, method, grouped):
    X, y, rng = draw(family, 150, 420, seed=1)
    options = {"groups": (np.arange(420) // 2).tolist(), "weights": rng.uniform(0.5, 2, 150), "keep": [10, 11]}
    check_stationary(X, y, family, method, **(options if grouped else {}))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_wide_adaptive_lasso_keeps_one_weight_per_term(family):
    X, y, _ = draw(family, 150, 420, seed=2)
    selection = bicsel.select(X, y, family=family, method="adaptive-lasso", criterion="modified-bic")
    conditions, (levels, path) = Stationarity(X, y, family), internals.path(selection)
    winner, chosen = coefficients(selection, 420), selection.support
    weights = np.ravel(conditions.pulls(winner))[chosen] / selection.glance()["lambda"][0]
    later = np.flatnonzero(levels < selection.glance()["lambda"][0])[2]
    assert {0, 3} <= set(chosen)
    assert (np.sign(weights) == np.sign(winner[chosen])).all()
    assert np.ravel(conditions.pulls(path[later]))[chosen] / levels[later] == pytest.approx(weights, rel=0.05)


def test_an_adaptive_lasso_takes_given_estimates():
    X, y, rng = draw("gaussian", 60, 200)
    first = rng.standard_normal(200) * (np.arange(200) < 30)
    selection = bicsel.select(X, y, method=bicsel.AdaptiveLasso(power=2, initial=first), criterion="bic")
    conditions, level = Stationarity(X, y, "gaussian"), selection.glance()["lambda"][0]
    levels = np.append(level / (first * X.std(axis=0))[:30] ** 2, np.full(170, np.inf))
    assert conditions.violation(coefficients(selection, 200), lambda term, _: levels[term]) < 1e-8


@pytest.mark.parametrize(
    ("method", "shape"),
    [(bicsel.SCAD(a=2.5), {"a": 2.5}), (bicsel.MCP(gamma=1.5), {"gamma": 1.5}), (bicsel.Bridge(q=0.8), {"q": 0.8})],
)
def test_a_penalty_follows_its_parameter(method, shape):
    X, y, _ = draw("gaussian", 100, 15, rho=0.8)
    conditions = Stationarity(X, y, "gaussian")
    for level, coef in zip(*internals.path(bicsel.select(X, y, method=method, criterion="aic")), strict=True):
        error = conditions.violation(coef, lambda _, t, own=level: oracles.penalty_slope(method.name, t, own, **shape))
        assert error < 1e-5 * level


def test_a_bridge_term_stays_out_only_below_its_jump():
    X, y, _ = draw("gaussian", 80, 300)
    conditions, t = Stationarity(X, y, "gaussian"), np.linspace(1e-4, 2, 4000)
    for level, coef in zip(*internals.path(bicsel.select(X, y, method="bridge", criterion="bic")), strict=True):
        pull = np.abs(np.ravel(conditions.pulls(coef)))[coef == 0].max()
        assert (t**2 / 2 - pull * t + level * np.sqrt(t)).min() > -1e-8


@pytest.mark.parametrize(("n", "p"), [(100, 20), (60, 500)])
def test_the_lasso_equals_scikit_learns(n, p):
    X, y, _ = draw("gaussian", n, p)
    selection, scale = bicsel.select(X, y, method="lasso", criterion="bic"), X.std(axis=0)
    peer = linear_model.Lasso(selection.glance()["lambda"][0], tol=1e-13, max_iter=100_000).fit(X / scale, y)
    assert coefficients(selection, p) == pytest.approx(peer.coef_ / scale, abs=1e-7)
    assert selection.intercept == pytest.approx(peer.intercept_, abs=1e-7)
    knots, _, peer_path = linear_model.lars_path((X - X.mean(axis=0)) / scale, y - y.mean(), method="lasso")
    levels, path = internals.path(selection)
    assert levels == pytest.approx(knots[: len(levels)], abs=1e-9)
    assert path * scale == pytest.approx(peer_path.T[: len(levels)], abs=1e-8)


def test_the_elastic_net_equals_scikit_learns():
    X, y, _ = draw("gaussian", 60, 100)
    X, y = X / X.std(axis=0), y / y.std()
    selection = bicsel.select(X, y, method=bicsel.ElasticNet(mix=0.7), criterion="bic")
    peer = linear_model.ElasticNet(selection.glance()["lambda"][0], l1_ratio=0.7, tol=1e-13, max_iter=100_000).fit(X, y)
    assert coefficients(selection, 100) == pytest.approx(peer.coef_, abs=1e-6)


def test_the_diabetes_lasso_has_the_published_order_of_entry(shared_data):
    data = pl.read_csv(shared_data("diabetes10.csv"))
    selection = bicsel.select(data, "y", method="lasso", criterion=bicsel.ModifiedBIC(cn=1e-6))
    _, path = internals.path(selection)
    active = path[:, np.abs(path).max(axis=0) > 0] != 0
    assert (np.argsort(active.argmax(axis=0)) + 1).tolist() == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1]
    assert np.count_nonzero(np.diff(active, axis=0), axis=0).tolist() == [1, 1, 1, 1, 1, 1, 3, 1, 1, 1]


def check_early_stop(seed):
    rng = np.random.default_rng(seed)
    n, p = [(100, 12), (200, 60), (100, 400), (200, 1000), (400, 150)][seed % 5]
    X = oracles.correlated(rng, n, p, rng.choice([0, 0.5, 0.9]))
    true = rng.choice(p, rng.choice([0, 3, 8, 12]), replace=False)
    y = X[:, true] @ rng.choice([-1, 0.3, 0.5, 1], len(true)) + rng.standard_normal(n)
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean()
    path = linear_model.lars_path(X, y, method="lasso")[2].T
    path = np.where(np.abs(path) > 1e-12, path, 0)
    sizes = np.count_nonzero(path, axis=1)
    for name in ("marginal-bic", "modified-bic", "ebic", "bic"):
        most = min(oracles.size_limits(name, n - 1, 1, p))
        within = path[: np.append(sizes > most, True).argmax()]
        rss, k = np.square(y - within @ X.T).sum(axis=1), sizes[: len(within)]
        if name == "marginal-bic":
            rss = np.array([np.square(y - X[:, b != 0] @ np.linalg.lstsq(X[:, b != 0], y)[0]).sum() for b in within])
        scores = oracles.criterion_score(name, rss, k, k, n=n, p=p, null=y @ y)
        with internals.normal_noise_only():
            selection = bicsel.select(X, y, method="lasso", criterion=name)
        assert selection.score == pytest.approx(scores.min(), abs=1e-6), name
        assert selection.support.tolist() == np.flatnonzero(within[scores.argmin()]).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_the_early_stop_chooses_what_the_whole_path_does(seed):
    check_early_stop(seed)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("method", ["lasso", "mcp"])
def test_a_refitted_path_returns_its_best_support_unpenalized(family, method):
    X, y, _ = draw(family, 150, 40, seed=3)
    selection = bicsel.select(X, y, family=family, method=method, criterion="ebic", refit=True)
    model, n = oracles.Likelihood(family, y), y[1].sum() if family == "cox" else 150
    supports = [sorted(oracles.columns_in(terms)) for terms in set(selection.candidates["terms"])]
    deviance, k = np.array([model.fit(X[:, s])[1] for s in supports]), np.array([len(s) for s in supports])
    scores = oracles.criterion_score("ebic", deviance, k, k, n=n, p=40, gaussian=family == "gaussian")
    best = supports[scores.argmin()]
    assert selection.support.tolist() == best
    assert selection.score == pytest.approx(scores.min(), abs=1e-6)
    assert list(selection.coef.values()) == pytest.approx(model.fit(X[:, best])[0][-len(best) :], rel=1e-6)


def test_gcv_can_charge_the_trace():
    X, y, _ = draw("gaussian", 100, 12)
    selection = bicsel.select(X, y, method="lasso", criterion=bicsel.GCV(trace=True))
    chosen = selection.support
    Z, b = ((X - X.mean(axis=0)) / X.std(axis=0))[:, chosen], (coefficients(selection, 12) * X.std(axis=0))[chosen]
    trace = np.trace(np.linalg.solve(Z.T @ Z + np.diag(100 * selection.glance()["lambda"][0] / np.abs(b)), Z.T @ Z))
    assert selection.df == pytest.approx(trace)
    assert selection.score == pytest.approx(selection.deviance / (100 * (1 - (trace + 1) / 100) ** 2))
