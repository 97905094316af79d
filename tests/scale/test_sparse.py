import numpy as np
import pytest
import scipy.sparse as sp
from scale_cases import FAMILIES, assert_same, matrix_case

import bicsel
from bicsel.design.sparse import Sparse


@pytest.fixture(params=["sparse products", "held columns"])
def either_route(request, monkeypatch):
    monkeypatch.setattr("bicsel.design.sparse.FEW_ROWS", 0 if request.param == "sparse products" else 10**6)
    monkeypatch.setattr("bicsel.design.sparse.CROWDED", 1)


@pytest.mark.parametrize("method", ["auto", "lasso", "mcp"])
@pytest.mark.parametrize("family", FAMILIES)
def test_gives_the_dense_answer(either_route, family, method):
    X, y = matrix_case(family, 600, 400, 0.3)
    options = {"family": family, "method": method}
    assert_same(bicsel.select(sp.csc_array(X), y, **options), bicsel.select(X, y, **options), 1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"keep": [0, 5]},
        {"groups": np.arange(400) % 150},
        {"smooth": [1, 2]},
        {"weights": np.arange(600) % 3},
        {"method": "lasso", "criterion": "cv"},
    ],
    ids=lambda options: "-".join(options),
)
def test_options(either_route, options):
    X, y = matrix_case("gaussian", 600, 400, 0.3)
    assert_same(bicsel.select(sp.csr_array(X), y, **options), bicsel.select(X, y, **options))


@pytest.mark.parametrize("form", [sp.csr_matrix, sp.csc_matrix, sp.coo_array, sp.lil_array, sp.dok_array])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.int64, bool])
def test_formats_and_types(form, dtype):
    X, y = matrix_case("gaussian", density=0.3)
    X = (X > 0).astype(dtype)
    found = bicsel.select(form(X), y)
    assert_same(found, bicsel.select(X, y))
    assert found.predict(form(X)) == pytest.approx(found.predict(X))


def test_the_estimator():
    X, y = matrix_case("gaussian", density=0.3)
    fitted = bicsel.BICRegressor().fit(sp.csr_array(X), y)
    assert fitted.predict(sp.csr_array(X)) == pytest.approx(bicsel.select(X, y).predict(X))
    assert sp.issparse(fitted.transform(sp.csr_array(X)))


def test_repeated_and_unsorted_cells_are_summed_and_left_as_they_were():
    X, y = matrix_case("gaussian", density=0.3)
    half = sp.csc_array(X[::-1] / 2)
    given = sp.csc_array((half.data.repeat(2), 399 - half.indices.repeat(2), 2 * half.indptr), X.shape)
    before = given.data.copy(), given.indices.copy()
    assert_same(bicsel.select(given, y), bicsel.select(X, y))
    assert np.array_equal(given.data, before[0]) and np.array_equal(given.indices, before[1])


def test_a_full_column_far_from_zero_and_constant_ones(either_route):
    X, y = matrix_case("gaussian", 600, 400, 0.3)
    X = X.copy()
    X[:, 1] += 1e9
    X[:, 2], X[:, 3] = 0.1, 0
    assert_same(bicsel.select(sp.csc_array(X), y), bicsel.select(X, y))


@pytest.mark.parametrize("missing", ["auto", "impute"])
def test_missing_values(missing):
    X, y = matrix_case("gaussian", density=0.3)
    X = X.copy()
    X[[3, 8, 200], [1, 1, 30]] = np.nan
    assert_same(bicsel.select(sp.csr_array(X), y, missing=missing), bicsel.select(X, y, missing=missing))
    X[5, 7] = np.inf
    with pytest.raises(bicsel.InputError, match="'x7' is infinite in row 6"):
        bicsel.select(sp.csr_array(X), y, missing=missing)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_more_cells_than_an_int32_counts_are_never_made_dense(family, monkeypatch):
    rng, rows, width = np.random.default_rng(0), 30_000, 80_000
    X = sp.random_array((rows, width - 2), density=1e-4, random_state=rng)
    X = sp.hstack([X, sp.random_array((rows, 2), density=0.05, random_state=rng)], format="csr")
    eta = 4 * X[:, -2:].sum(axis=1)
    widened, block = [], Sparse.block
    monkeypatch.setattr(Sparse, "block", lambda *given: widened.append((out := block(*given)).size) or out)
    found = bicsel.select(X, eta + rng.normal(size=rows) if family == "gaussian" else eta + rng.logistic(size=rows) > 0)
    assert list(found.support) == [width - 2, width - 1]
    assert sum(widened) < 100 * rows
