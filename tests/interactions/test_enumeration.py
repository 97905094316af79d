"""Selections with pairs against a list of all hierarchical models, fitted and scored by other code."""

import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from internals import effort, normal_noise_only
from oracles import correlated, draw_response, least_squares, log_models, marginal

import bicsel


def subsets(items):
    return (some for count in range(len(items) + 1) for some in combinations(items, count))


def hierarchical_models(variables, parents, kept=()):
    """Each with its prior. `parents` maps each term that has some to all its ancestors."""
    for chosen in subsets([name for name in variables if name not in kept]):
        reachable = [term for term, own in parents.items() if set(own) <= {*chosen, *kept, *parents}]
        for more in subsets(reachable):
            inside = {*chosen, *kept, *more}
            allowed = [term for term, own in parents.items() if set(own) <= inside]
            if set(more) <= set(allowed):
                choices = log_models(len(variables) - len(kept), len(chosen)) + log_models(len(allowed), len(more))
                yield (*chosen, *more), 2 * (choices + math.log(len(more) + 1))


def scores_of(columns, y, parents, criterion, family="gaussian", kept=()):
    """`columns` has each term's values, with products that are not centred."""
    n, variables, found = len(y), [name for name in columns if name not in parents], {}

    def deviance(terms):
        X = np.column_stack([np.empty((n, 0)), *(columns[name] for name in (*kept, *terms))])
        if family == "gaussian":
            return least_squares(X, y)[1]
        law = sm.families.Binomial() if family == "binomial" else sm.families.Poisson()
        return sm.GLM(y, np.c_[np.ones(n), X], law).fit().deviance

    null = deviance(())
    for terms, prior in hierarchical_models(variables, parents, kept):
        d, own = sum(np.size(columns[name]) // n for name in terms), deviance(terms)
        if criterion == "auto" and family == "gaussian":
            fit = float(marginal(n, n - 1 - len(kept), own / null, d)) if d else 0.0
        else:
            fit = (n * math.log(own / n) if family == "gaussian" else own) + d * (
                2 if criterion == "aic" else math.log(n)
            )
        found[frozenset(terms)] = fit + prior * (criterion in ("auto", "ebic"))
    return found


def sample(seed, p, n=120, family="gaussian", leaders=None):
    rng = np.random.default_rng(seed)
    X = correlated(rng, n, p, rng.choice([0, 0.5]))
    pairs = [(a, b) for a, b in combinations(range(p), 2) if leaders is None or {a, b} & set(leaders)]
    eta = X @ (rng.normal(size=p) * 0.4 * (rng.random(p) < 0.6))
    for a, b in rng.permutation(pairs)[:2]:
        eta += rng.normal() * 0.45 * X[:, a] * X[:, b]
    y = draw_response(rng, family, eta * {"binomial": 2, "poisson": 0.6}.get(family, 1))
    X += rng.normal(size=p)
    columns = {f"x{a}": X[:, a] for a in range(p)} | {f"x{a}:x{b}": X[:, a] * X[:, b] for a, b in pairs}
    return X, y, columns, {f"x{a}:x{b}": (f"x{a}", f"x{b}") for a, b in pairs}


@pytest.fixture
def plain_default(monkeypatch):
    """Without the curves and the uneven noise, which the list of models lacks."""
    monkeypatch.setattr("bicsel.search.pairs.rounds.may_curve", lambda *_: False)
    monkeypatch.setattr("bicsel.search.pairs.rounds.unevenness", lambda *_: {})
    with normal_noise_only():
        yield


def assert_best(selection, scores, kept=()):
    best = min(scores, key=scores.get)
    assert set(selection.terms) - set(kept) == best
    assert selection.score == pytest.approx(scores[best], abs=1e-5)


@pytest.mark.parametrize("criterion", ["auto", "ebic", "bic", "aic"])
@pytest.mark.parametrize("seed", range(6))
def test_every_search_finds_the_best_hierarchical_model(plain_default, seed, criterion):
    X, y, columns, parents = sample(seed, 5)
    scores = scores_of(columns, y, parents, criterion)
    assert len(scores) == 1450
    assert_best(bicsel.select(X, y, interactions="all", criterion=criterion), scores)
    with effort(whole_pairs=0):  # by the screen
        assert_best(bicsel.select(X, y, interactions="all", criterion=criterion), scores)
    with effort(rounds=2, walk_margin=0.0, proposals=1):  # so that branch and bound has something to find
        proof = bicsel.select(X, y, interactions="all", criterion=criterion, method="subset")
    assert_best(proof, scores)
    assert proof.proven
    stepwise = bicsel.select(X, y, interactions="all", criterion=criterion, method="stepwise")
    assert stepwise.score == pytest.approx(scores[frozenset(stepwise.terms)], abs=1e-5)


@pytest.mark.parametrize(("family", "criterion"), [("binomial", "auto"), ("binomial", "bic"), ("poisson", "ebic")])
@pytest.mark.parametrize("seed", range(3))
def test_so_do_those_of_other_families(plain_default, seed, family, criterion):
    X, y, columns, parents = sample(seed, 4, 200, family)
    scores = scores_of(columns, y, parents, criterion, family)
    for method in ("auto", "subset"):
        assert_best(bicsel.select(X, y, family=family, interactions="all", criterion=criterion, method=method), scores)


@pytest.mark.parametrize("kept", [(), ("x2",)])
@pytest.mark.parametrize("seed", range(3))
def test_the_prior_counts_only_the_pairs_that_are_named(plain_default, seed, kept):
    X, y, columns, parents = sample(seed, 6, leaders=[2])
    selection = bicsel.select(X, y, interactions="x2", keep=kept or None)
    assert_best(selection, scores_of(columns, y, parents, "auto", kept=kept), kept)
    assert selection.record.candidate_terms == 11 - len(kept)


@pytest.mark.parametrize("seed", range(6))
def test_a_formula_with_a_factor_powers_and_a_triple(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(1, 1, 200), "b": rng.normal(size=200), "f": rng.choice(list("uvw"), 200)})
    a, b, f = frame.a.to_numpy(), frame.b.to_numpy(), pd.get_dummies(frame.f).to_numpy(float)[:, 1:]
    columns = {"a": a, "b": b, "f": f, "I(a**2)": a**2, "I(a**3)": a**3, "a:b": a * b}
    columns |= {"a:f": f * a[:, None], "b:f": f * b[:, None], "a:b:f": f * (a * b)[:, None]}
    parents = {"I(a**2)": ("a",), "I(a**3)": ("a", "I(a**2)"), "a:b": "ab", "a:f": "af", "b:f": "bf"}
    parents["a:b:f"] = (*"abf", "a:b", "a:f", "b:f")
    every = np.column_stack(list(columns.values()))
    frame["y"] = every @ (rng.normal(size=13) * (rng.random(13) < 0.4) / every.std(axis=0)) + rng.normal(size=200)
    scores = scores_of(columns, frame.y.to_numpy(), parents, "ebic")
    for method in ("auto", "subset"):
        assert_best(bicsel.select(frame, "y ~ a*b*f + I(a**2) + I(a**3)", criterion="ebic", method=method), scores)


@pytest.mark.parametrize(
    ("family", "p", "tolerance"), [("gaussian", 4, 1e-6), ("gaussian", 5, 0.01), ("binomial", 4, 0.03)]
)
@pytest.mark.parametrize("seed", range(3))
def test_inclusion_is_the_sum_over_hierarchical_models(plain_default, seed, family, p, tolerance):
    X, y, columns, parents = sample(seed + 10, p, 150, family)
    scores = scores_of(columns, y, parents, "auto", family)
    masses = {terms: math.exp((min(scores.values()) - score) / 2) for terms, score in scores.items()}
    expected = {
        name: sum(masses[terms] for terms in masses if name in terms) / sum(masses.values()) for name in columns
    }
    table = bicsel.select(X, y, interactions="all").inclusion()
    assert dict(zip(table["term"], table["probability"], strict=True)) == pytest.approx(expected, abs=tolerance)
