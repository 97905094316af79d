from itertools import product
from math import comb, log

import numpy as np
import pytest
import scipy.sparse
import statsmodels.api as sm

import bicsel

GROUPS = {"a": ["x0", "x1", "x2"], "b": ["x2", "x3", "x4"], "c": ["x4", "x5", "x0"], "d": ["x6", "x7"], "e": ["x1"]}


def data(seed, n=120, p=9):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1))
    return rng, X, X[:, :5] @ rng.normal(0, 0.4, 5) + rng.standard_normal(n)


def fit_measure(X, y):
    design = np.c_[np.ones(len(y)), X]
    return len(y) * log(np.mean(np.square(y - design @ np.linalg.lstsq(design, y)[0])))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", ["auto", "subset"])
def test_a_prior_gives_the_best_model_of_brute_force(seed, method):
    rng, X, y = data(seed)
    odds, models = rng.lognormal(0, 2, 9), np.array(list(product((False, True), repeat=9)))
    scores = [
        fit_measure(X[:, own], y) + own.sum() * log(120) + 2 * log(comb(9, min(own.sum(), 4)))
        - 2 * np.log(odds[own] / odds.mean()).sum()
        for own in models
    ]  # fmt: skip
    selection = bicsel.select(X, y, prior=odds, criterion="ebic", method=method)
    assert selection.support.tolist() == np.flatnonzero(models[np.argmin(scores)]).tolist()
    assert selection.score == pytest.approx(min(scores))
    assert selection.record.formula.endswith("+ P")


def test_odds_are_relative_and_split_copies():
    _, X, y = data(0)
    assert bicsel.select(X, y, prior=np.full(9, 7.0)).score == bicsel.select(X, y).score
    X[:, 8], y = X[:, 0], y + 3 * X[:, 0]
    selection = bicsel.select(X, y, prior={"x8": 3, "x1": 0})
    chances = dict(selection.inclusion().select("term", "probability").rows())
    assert "x8" in selection.terms
    assert "x1" not in chances
    assert [chances["x0"], chances["x8"]] == pytest.approx([0.25, 0.75])


def test_odds_that_undo_the_bounds_claim_no_proof():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 40))
    selection = bicsel.select(X, X[:, 1] + rng.standard_normal(60), prior={"x0": 1e4}, method="subset", max_terms=3)
    assert not selection.proven
    assert "prior odds" in selection.record.stop_reason


@pytest.mark.parametrize("seed", range(8))
def test_groups_that_overlap_give_the_best_union(seed, tmp_path):
    _, X, y = data(seed)
    terms = [*GROUPS.values(), ["x8"]]
    unions = [sorted({int(name[1:]) for own, on in zip(terms, model, strict=True) if on for name in own})
              for model in product((0, 1), repeat=6)]  # fmt: skip
    best = min(unions, key=lambda own: fit_measure(X[:, own], y) + len(own) * log(120))
    selection = bicsel.select(X, y, groups=GROUPS, criterion="bic", method="subset")
    fit = sm.OLS(y, np.c_[np.ones(120), X[:, best]]).fit()
    order = np.argsort([int(name[1:]) for name in selection.coef])
    assert selection.support.tolist() == best
    assert np.array([*selection.coef.values()])[order] == pytest.approx(fit.params[1:])
    assert selection.tidy()["std_error_ignoring_selection"].to_numpy()[1:][order] == pytest.approx(fit.bse[1:])
    selection.save(tmp_path / "model.json")
    assert bicsel.load(tmp_path / "model.json").predict(X) == pytest.approx(fit.fittedvalues)


@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csc_array])
@pytest.mark.parametrize("options", [{}, {"method": "lasso", "criterion": "aic"}, {"keep": "x3"}])
def test_a_shared_column_counts_once_in_a_prediction(store, options):
    rng, X, _ = data(0)
    y = X[:, :5].sum(axis=1) + rng.standard_normal(120)
    selection = bicsel.select(store(X), y, groups=GROUPS, **options)
    assert {"a", "b"} <= set(selection.terms)
    assert np.sum(np.square(y - selection.predict(X))) == pytest.approx(selection.deviance)
    assert "above" in selection.summary()
    assert len(bicsel.effect(X, y, "b", groups=GROUPS).table) == 3


def test_a_gmt_file_gives_the_same_groups(tmp_path):
    _, X, y = data(1)
    lines = [f"{name}\tna\t" + "\t".join([*members, "TP53"]) for name, members in GROUPS.items()]
    (path := tmp_path / "sets.gmt").write_text("\r\n".join([*lines, "none\t\tBRCA1", ""]))
    selection = bicsel.select(X, y, groups=path)
    assert selection.coef == bicsel.select(X, y, groups=GROUPS).coef
    assert "2 members" in selection.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": [1, 2]}, "2 values for 9"),
        ({"prior": {"x1": -1}}, "-1 for 'x1'"),
        ({"prior": {"x1": 2}, "criterion": "aic"}, "no effect"),
        ({"groups": {"a": ["x0", "z"]}}, "no column 'z'"),
        ({"groups": "sets.txt"}, ".gmt"),
        ({"groups": GROUPS, "interactions": "all"}, "overlap"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(bicsel.InputError, match=message):
        bicsel.select(*data(0)[1:], **options)
