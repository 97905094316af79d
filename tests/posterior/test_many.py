import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import bicsel


def data(n, p, count=12):
    rng = np.random.default_rng(n + p)
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    X[:, 5] = X[:, 2]
    Y = X[:, :count] * rng.choice([0, 1], count) + rng.standard_normal((n, count))
    Y[:, 1] += rng.standard_t(2, n)
    Y[:, 3], Y[3, 4], Y[:4, 6], Y[:4, 7], Y[9, 8] = Y[:, 3] > 0, 999, np.nan, np.nan, np.nan
    return X, Y


def assert_same(many, singles):
    for one, other in zip(many, singles, strict=True):
        assert (one.terms, one.family, one.rows_used) == (other.terms, other.family, other.rows_used)
        assert len(one.notes) == len(other.notes)
        assert one.score == pytest.approx(other.score, abs=1e-4)
        assert dict(one.coef) == pytest.approx(dict(other.coef), rel=1e-4)


@pytest.mark.parametrize("shape", [(200, 15), (120, 600)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "lasso", "criterion": "ebic"},
        {"keep": "x9", "weights": "rows"},
        {"clusters": "rows"},
        {"smooth": ["x0", "x1"]},
        {"groups": {"a": ["x0", "x1"], "b": ["x1", "x7"]}, "prior": {"x4": 5}},
    ],
)
def test_the_answers_are_those_of_a_loop(shape, options):
    X, Y = data(*shape)
    options = {name: np.arange(len(X)) % 20 + 1 if value == "rows" else value for name, value in options.items()}
    assert_same(bicsel.select_many(X, Y, **options), [bicsel.select(X, y, **options) for y in Y.T])


def test_sparse_columns_and_pairs():
    X, Y = data(150, 300)
    sparse = scipy.sparse.csc_array(X * (X > 1))
    assert_same(bicsel.select_many(sparse, Y), [bicsel.select(sparse, y) for y in Y.T])
    options = {"interactions": "x0"}
    assert_same(bicsel.select_many(X, Y, **options), [bicsel.select(X, y, **options) for y in Y.T])


def test_responses_by_pattern_are_no_predictors():
    X, Y = data(120, 400)
    X[5, 0] = np.nan
    predictors = pd.DataFrame(X).add_prefix("x").assign(site=np.tile([*"abc"], 40))
    responses = pd.DataFrame(Y).add_prefix("gene")
    many = bicsel.select_many(responses.join(predictors), "gene*")
    assert_same(many, singles := [bicsel.select(predictors, responses[name]) for name in responses])
    assert many["gene2"] is many[2]
    assert many[1:3].responses == ["gene1", "gene2"]
    assert many.glance()["response"].tolist() == list(responses)
    assert many.tidy().groupby("response")["term"].agg(list).to_dict() == {
        name: each.terms for name, each in zip(responses, many, strict=True) if each.terms
    }
    assert many.stacked([each.discoveries() for each in many])["response"].nunique() > 2
    assert many[0].predict(predictors[:3]) == pytest.approx(singles[0].predict(predictors[:3]))


def test_mistakes_name_the_response():
    X, Y = data(50, 12)
    with pytest.raises(bicsel.InputError, match="Y has 49 rows"):
        bicsel.select_many(X, Y[1:])
    with pytest.raises(bicsel.InputError, match="For the response 'y0'"):
        bicsel.select_many(X, Y, family="poisson")
