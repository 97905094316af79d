"""Stepwise and default searches, limits on time, and the number of passes over the data."""

import internals
import numpy as np
import oracles
import pytest

import bicsel


def scorer(X, y, name, family="gaussian", labels=None):
    """A function from a set of terms to its score."""
    labels = np.arange(X.shape[1]) if labels is None else labels
    model, n = oracles.Likelihood(family, y), y[1].sum() if family == "cox" else len(X)
    null = model.fit(X[:, :0])[1]

    def score(terms):
        part = X[:, np.isin(labels, list(terms))]
        deviance = oracles.least_squares(part, y)[1] if family == "gaussian" else model.fit(part)[1]
        known = {"n": n, "p": labels.max() + 1, "null": null, "base_rank": int(family != "cox")}
        value = oracles.criterion_score(
            name, deviance, part.shape[1], len(terms), gaussian=family == "gaussian", **known
        )
        return float(value)

    return score


@pytest.mark.parametrize("criterion", oracles.CRITERIA)
def test_stepwise_takes_the_plain_steps_with_a_drop_among_them(criterion):
    rng = np.random.default_rng(1)
    X = oracles.correlated(rng, 100, 12, 0.6)
    X[:, 7] = X[:, 0] + X[:, 4] + 0.6 * rng.standard_normal(100)
    y = X[:, 0] + X[:, 4] + 0.3 * X[:, 10] + 0.5 * rng.standard_normal(100)
    score = scorer(X, y, criterion)
    steps = oracles.stepwise(score, 12)
    selection = bicsel.select(X, y, method="stepwise", criterion=criterion)
    table = selection.candidates
    assert 7 in steps[1] - steps[-1]
    assert list(map(oracles.columns_in, table["terms"])) == steps
    assert table["score"].to_list() == pytest.approx([score(step) for step in steps], abs=1e-8)
    assert not selection.proven


@pytest.mark.parametrize(
    ("family", "p", "width"),
    [("gaussian", 500, 1), ("gaussian", 600, 3), ("binomial", 20, 1), ("poisson", 24, 2), ("cox", 16, 1)],
)
def test_stepwise_on_wide_data_groups_and_other_families(family, p, width):
    rng = np.random.default_rng(2)
    X, labels = oracles.correlated(rng, 150, p, 0.5), np.arange(p) // width
    y = oracles.draw_response(rng, family, X[:, [0, 6, 7, 12]] @ [1.2, 1.2, -1.2, 0.8])
    steps = oracles.stepwise(scorer(X, y, "ebic", family, labels), p // width)
    selection = bicsel.select(X, y, family=family, method="stepwise", criterion="ebic", groups=labels)
    assert len(steps) > 2
    assert list(map(oracles.columns_in, selection.candidates["terms"])) == steps


def best_additions(X, y, models):
    """For each model, the least residual sum of squares after adding any one column."""
    for model in models:
        q = np.linalg.qr(np.column_stack([np.ones(len(y)), X[:, model]]))[0]
        rest, residual = np.delete(X - q @ (q.T @ X), model, axis=1), y - q @ (q.T @ y)
        yield residual @ residual - ((residual @ rest) ** 2 / np.square(rest).sum(axis=0)).max()


def check_local_optimum(seed):
    rng = np.random.default_rng(seed)
    n, p = [(60, 800), (120, 2000), (300, 1000)][seed % 3]
    X = oracles.correlated(rng, n, p, rng.choice([0, 0.7, 0.95, 0.99]))
    true = rng.choice(p - 1, rng.integers(1, 6), replace=False)
    y = X[:, true] @ rng.uniform(0.5, 3, len(true)) - rng.choice([0, 2]) * X[:, true[0] + 1] + rng.standard_normal(n)
    name = ("marginal-bic", "ebic")[seed % 2]
    with internals.normal_noise_only():
        selection = bicsel.select(X, y, criterion=name)
    chosen = selection.support.tolist()
    k, drops = len(chosen), [[j for j in chosen if j != gone] for gone in chosen]
    rss = [*best_additions(X, y, [chosen, *drops]), *(oracles.least_squares(X[:, model], y)[1] for model in drops)]
    sizes = np.array([k + 1] + [k] * k + [k - 1] * k)
    scores = oracles.criterion_score(name, np.array(rss), sizes, sizes, n=n, p=p, null=n * y.var())
    assert selection.score == pytest.approx(scorer(X, y, name)(chosen), abs=1e-6)
    assert scores[sizes <= min(oracles.size_limits(name, n - 1, 1, p))].min() > selection.score - 1e-6


@pytest.mark.parametrize("seed", range(24))
def test_no_add_drop_or_swap_over_all_columns_improves_the_default(seed):
    check_local_optimum(seed)


def test_terms_that_pay_only_together_are_found():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 30))
    X[:, 21] = X[:, 3] + 0.05 * X[:, 21]
    assert bicsel.select(X, 20 * (X[:, 21] - X[:, 3]) + rng.standard_normal(200)).terms == ["x3", "x21"]


@pytest.mark.parametrize(("n", "p", "samples"), [(60, 10, 60), (500, 10, 60), (60, 2000, 40), (60, 20_000, 10)])
def test_pure_noise_gives_the_empty_model(n, p, samples):
    rng = np.random.default_rng(n + p)
    X = rng.standard_normal((n, p))
    assert np.mean([not bicsel.select(X, rng.standard_normal(n)).terms for _ in range(samples)]) >= 0.9


def hard_problem(p):
    rng = np.random.default_rng(0)
    X = oracles.correlated(rng, 2 * p + 20, p, 0.9)
    return X, X @ rng.normal(0, 0.2, p) + rng.standard_normal(len(X))


def test_the_gap_at_the_time_limit_covers_the_best_score():
    X, y = hard_problem(56)
    hurried = bicsel.select(X, y, method="subset", criterion="aic", time_limit=1e-6)
    patient = bicsel.select(X, y, method="subset", criterion="aic")
    assert (patient.proven, patient.gap) == (True, None)
    assert not hurried.proven
    assert hurried.score - hurried.gap <= patient.score <= hurried.score + 1e-9
    assert "ran out of time" in hurried.summary()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_subset_search_out_of_reach_of_a_proof_returns_its_best(family):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 120))
    y = oracles.draw_response(rng, family, 2 * X[:, 5])
    selection = bicsel.select(X, y, method="subset", time_limit=0.3)
    assert "x5" in selection.terms
    assert not selection.proven
    assert 0 < selection.gap < np.inf


@pytest.mark.parametrize("options", [{}, {"method": "stepwise"}, {"method": "mcp"}, {"criterion": "cv"}])
def test_every_search_reports_an_expired_time_limit(options):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 1000))
    selection = bicsel.select(X, X[:, :30].sum(axis=1) + rng.standard_normal(300), time_limit=1e-9, **options)
    assert "time limit" in selection.record.stop_reason
    assert not selection.proven


def test_progress_is_reported_as_a_share():
    shares = []
    bicsel.select(*hard_problem(56), method="subset", criterion="aic", progress=lambda _, share: shares.append(share))
    assert shares
    assert 0 <= min(shares) <= max(shares) <= 1


@pytest.mark.parametrize("method", ["auto", "lasso", "mcp"])
@pytest.mark.parametrize(("n", "p", "most"), [(300, 5000, 5), (3000, 60, 1)])
def test_an_easy_problem_takes_few_passes(method, n, p, most):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    selection = bicsel.select(X, X[:, :50:10].sum(axis=1) + rng.standard_normal(n), method=method)
    assert selection.support.tolist() == [0, 10, 20, 30, 40]
    assert internals.passes(selection) <= most


def test_a_wide_proof_is_cut_short_inside_a_node():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((900, 700))
    y = X[:, :3].sum(axis=1) + rng.standard_normal(900)
    selection = bicsel.select(X, y, method="subset", time_limit=0.01)
    assert not selection.proven
    assert selection.gap > 0
    assert selection.terms == ["x0", "x1", "x2"]


@pytest.mark.parametrize(("n", "p", "k"), [(400, 150, 110), (900, 401, 260), (700, 1200, 80)])
def test_a_dense_truth_is_found_at_every_width(n, p, k):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    selection = bicsel.select(X, X[:, :k] @ rng.choice([-1, 1], k) + rng.standard_normal(n))
    assert set(range(k)) <= set(selection.support)
    assert len(selection.terms) <= k + 5


@pytest.mark.parametrize("method", ["auto", "subset", "stepwise", "lasso", "scad", "mcp", "adaptive-lasso"])
def test_no_noise_follows_a_separating_term_in(method):
    X = np.random.default_rng(0).standard_normal((60, 13))
    selection = bicsel.select(X, (np.exp(-X[:, 0]), np.ones(60)), method=method)
    assert selection.terms == ["x0"]
    assert selection.score <= selection.candidates["score"].min() + 0.01


def test_times_that_differ_by_rounding_are_tied():
    rng = np.random.default_rng(0)
    x, age = rng.standard_normal(200), rng.uniform(40, 80, 200)
    years = np.ceil(2 * rng.exponential(np.exp(-x))) / 4
    exact, rounded = (bicsel.select({"x": x}, (times, np.ones(200))) for times in (years, age + years - age))
    assert rounded.coef == pytest.approx(exact.coef)


@pytest.mark.parametrize("p", [50, 400, 3000])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_masked_pair_is_found_beside_other_effects_at_every_width(p, sign):
    rng = np.random.default_rng(p)
    X = rng.standard_normal((300, p))
    X[:, -5] = sign * X[:, 9] + 0.15 * X[:, -5]
    y = X[:, :3].sum(axis=1) + 5 * (X[:, -5] - sign * X[:, 9]) + rng.standard_normal(300)
    assert {0, 1, 2, 9, p - 5} <= set(bicsel.select(X, y).support)
