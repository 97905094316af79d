"""Changes to the data's units, order and form that must not change the answer."""

import os

import internals
import numpy as np
import oracles
import pytest

import bicsel

pytestmark = pytest.mark.filterwarnings("error")
CALLS = [
    pytest.param(method, criterion, p, id=f"{method}-{criterion}-{p}")
    for method, criterion in (("auto", "auto"), ("stepwise", "ebic"), ("lasso", "ebic"), ("mcp", "auto"))
    for p in (12, 400)
]
FAMILIES = ("gaussian", "binomial", "poisson", "cox")


def draw(p, family="gaussian", n=150):
    rng = np.random.default_rng(0)
    X = oracles.correlated(rng, n, p, 0.4)
    return X, oracles.draw_response(rng, family, X[:, [0, 5, 9]] @ [1.5, -1.5, 1.5]), rng


def rows_of(y, rows):
    return tuple(part[rows] for part in y) if isinstance(y, tuple) else y[rows]


def assert_same(a, b):
    assert dict(a.coef) == pytest.approx(dict(b.coef), rel=1e-5)
    assert (a.score, a.intercept) == pytest.approx((b.score, b.intercept), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("method", "criterion", "p"),
    [*CALLS, *((name, "bic", 12) for name in ("subset", "adaptive-lasso", "elastic-net", "one-step-scad", "bridge"))],
)
def test_units_do_not_matter(method, criterion, p):
    X, y, _ = draw(p)
    plain = bicsel.select(X, y, method=method, criterion=criterion)
    for scale, shift in ((1e-8, 0), (1e8, 0), (1, 1e9)):
        moved = X.copy()
        moved[:, [0, 1]] = scale * X[:, [0, 1]] + shift
        for data, factor in (((moved, y), 1 / scale), ((X, scale * y + shift), scale)):
            selection = bicsel.select(*data, method=method, criterion=criterion)
            assert selection.terms == plain.terms
            assert selection.coef["x0"] / factor == pytest.approx(plain.coef["x0"], rel=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "cox"])
@pytest.mark.parametrize(("method", "criterion", "p"), CALLS)
def test_the_answer_moves_with_rows_columns_and_groups(method, criterion, p, family):
    X, y, rng = draw(p, family)
    rows, columns = rng.permutation(150), rng.permutation(p)
    for groups in (np.arange(p), np.arange(p) // 2):
        plain = bicsel.select(X, y, method=method, criterion=criterion, groups=groups)
        mixed = bicsel.select(
            X[rows][:, columns], rows_of(y, rows), method=method, criterion=criterion, groups=groups[columns]
        )
        assert sorted(columns[mixed.support]) == plain.support.tolist()
        assert mixed.score == pytest.approx(plain.score)
        assert mixed.predict(X[:, columns]) == pytest.approx(plain.predict(X), rel=1e-5)


def forms_of(X):
    locked, spread = X.copy(), np.zeros((2 * len(X), 2 * X.shape[1]))
    locked.flags.writeable, spread[::2, ::2] = False, X
    yield from (np.asfortranarray(X), locked, spread[::2, ::2], X[::-1, ::-1].copy()[::-1, ::-1])
    yield from (X.astype(kind) for kind in ("float32", "int8", "int64", "float16", ">f8"))
    yield X.astype("int8", order="F")
    if X.max() == 1:
        yield X.astype(bool)


@pytest.mark.parametrize("top", [1, 2])
@pytest.mark.parametrize(("method", "criterion", "p"), CALLS)
def test_every_dense_form_gives_one_answer_and_is_left_alone(method, criterion, p, top):
    rng = np.random.default_rng(0)
    X = rng.binomial(top, 0.4, (301, p)).astype(float)
    y = X[:, 0] - X[:, 5] + 0.5 * rng.standard_normal(301)
    plain, response = bicsel.select(X, y, method=method, criterion=criterion), y.copy()
    for form in forms_of(X):
        assert_same(bicsel.select(form, y, method=method, criterion=criterion), plain)
        assert np.array_equal(form, X)
    assert np.array_equal(y, response)


@pytest.mark.skipif(not os.environ.get("BICSEL_LARGE"), reason="reads 2 GB of zeros; set BICSEL_LARGE=1")
@pytest.mark.parametrize("order", ["C", "F"])
def test_more_than_two_billion_cells(order):
    rng = np.random.default_rng(0)
    X = np.zeros((4000, 540_000), np.int8, order=order)  # pages that are never written take no memory
    X[:, -300:] = rng.integers(3, size=(4000, 300))
    assert X.size > 2**31
    assert bicsel.select(X, X[:, -1] + rng.standard_normal(4000)).support.tolist() == [539_999]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("method", "criterion", "p"), CALLS)
def test_counts_are_repeated_rows_and_weights_are_relative(method, criterion, p, family):
    X, y, rng = draw(p, family)
    counts, options = rng.integers(0, 4, 150), {"family": family, "method": method, "criterion": criterion}
    rows, used = np.repeat(np.arange(150), counts), counts > 0
    counted, repeated = (
        bicsel.select(X, y, counts=counts, **options),
        bicsel.select(X[rows], rows_of(y, rows), **options),
    )
    assert_same(counted, repeated)
    if method == "lasso":
        for ours, theirs in zip(internals.path(counted), internals.path(repeated), strict=True):
            assert ours[:8] == pytest.approx(theirs[:8], abs=1e-4)
    weighted = bicsel.select(X, y, weights=counts / 7, **options)
    assert_same(weighted, bicsel.select(X[used], rows_of(y, used), weights=1000.0 * counts[used], **options))


def test_counts_meet_the_same_size_limits_as_repeated_rows():
    X, y, _ = draw(10, n=16)
    y = X.sum(axis=1) + y / 100
    repeated = bicsel.select(np.repeat(X, 3, axis=0), np.repeat(y, 3), method="subset", criterion="bic")
    assert_same(bicsel.select(X, y, counts=np.full(16, 3), method="subset", criterion="bic"), repeated)


@pytest.mark.parametrize(("method", "criterion", "p"), CALLS)
def test_a_gaussian_offset_is_taken_off_the_response(method, criterion, p):
    X, y, rng = draw(p)
    offset, options = 5 * rng.standard_normal(150), {"method": method, "criterion": criterion}
    assert_same(bicsel.select(X, y + offset, offset=offset, **options), bicsel.select(X, y, **options))
