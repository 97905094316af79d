"""The exact search and every claim of a proof, against all subsets of random small problems.

BICSEL_CASES sets how many problems are drawn, and BICSEL_FIRST_CASE the first seed. The default has normal noise
here; `test_noise_enumeration.py` has its other noise models.
"""

import itertools
import math
import os
from contextlib import nullcontext

import internals
import numpy as np
import oracles
import pytest

import bicsel

CASES = int(os.environ.get("BICSEL_CASES", 600))
FIRST = int(os.environ.get("BICSEL_FIRST_CASE", 0))
BATCH = 50


@pytest.fixture(autouse=True)
def normal_noise():
    with internals.normal_noise_only():
        yield


def draw_columns(rng, n, p):
    rho, kind = rng.choice([0, 0.5, 0.9, 0.99, 0.999, -0.9]), rng.integers(6)
    X = oracles.correlated(rng, n, p, rho)
    if kind == 0:
        X = math.sqrt(abs(rho)) * rng.standard_normal((n, 1)) + math.sqrt(1 - abs(rho)) * rng.standard_normal((n, p))
    elif kind == 1:
        X = (rng.uniform(-1, 1.5, p) < X).astype(float)
    elif kind == 2:
        X = np.exp(X)
    for _ in range(rng.choice([0, 0, 0, 1, 2, 3]) if p > 2 else 0):
        a, b, c = rng.choice(p, 3, replace=False)
        X[:, a] = (X[:, b], 3 - 2 * X[:, b], X[:, b] + X[:, c], X[:, b] - X[:, c], np.ones(n))[rng.integers(5)]
    return X


def draw_case(seed):
    rng = np.random.default_rng(seed)
    p, n = int(rng.integers(1, 15)), int(rng.choice([5, 8, 12, 16, 24, 40, 100, 400]))
    X = draw_columns(rng, n, p)
    beta = rng.standard_normal(p) * (rng.random(p) < rng.choice([0, 0.2, 0.5, 1]))
    if rng.random() < 0.3:
        beta = np.sign(beta)
    noise = rng.choice([0, 1e-5, 0.01, 0.1, 0.3, 1, 1, 3])
    y = X @ beta + (noise if beta.any() else 1) * rng.standard_normal(n)
    if rng.random() < 0.1:
        y = np.round(y)
    options = {"criterion": "marginal-bic" if rng.random() < 0.3 else str(rng.choice(oracles.CRITERIA))}
    if rng.random() < 0.4:
        options["groups"] = rng.integers(max(2, int(p * rng.uniform(0.5, 1.5))), size=p).tolist()
    if rng.random() < 0.25:
        options["weights"] = rng.lognormal(0, rng.choice([0.3, 1]), n)
    if rng.random() < 0.2:
        options["counts"] = rng.integers(1, 4, n)
    if rng.random() < 0.25 and p > 2:
        options["keep"] = rng.choice(p, rng.integers(1, 3), replace=False).tolist()
    if rng.random() < 0.2:
        options["max_terms"] = int(rng.integers(p + 1))
    return X, y, options


def same_span(a, b):
    return len({np.linalg.matrix_rank(block, tol=1e-7) for block in (a, b, np.hstack([a, b]))}) == 1


class Enumeration:
    """Every subset of a Gaussian problem, scored."""

    def __init__(self, X, y, criterion, groups=None, weights=None, counts=None, keep=(), max_terms=None):
        self.criterion, self.max_terms = criterion, max_terms
        counts = np.ones(len(y)) if counts is None else counts
        weights = np.ones(len(y)) if weights is None else weights
        self.rows = counts.sum()
        masses = np.bincount(np.unique(y, return_inverse=True)[1], counts)
        self.tied = masses.max() if np.unique(y, return_counts=True)[1].max() > 2 else 0
        root = np.sqrt(counts * weights * self.rows / (counts @ weights))

        labels = np.arange(X.shape[1]) if groups is None else np.array(groups)
        kept = np.isin(labels, labels[list(keep)])
        base = np.column_stack([root / np.linalg.norm(root), oracles.span(X[:, kept], root)])
        self.base_rank, self.is_ambiguous, self.members, spans, blocks = base.shape[1], False, [], [], []
        for label in dict.fromkeys(labels[~kept]):
            own = oracles.span(X[:, labels == label], root)
            block = own - base @ (base.T @ own)
            is_copy = any(same_span(own, other) for other in spans)
            if np.sum(block**2) > 1e-10 and not is_copy:
                # Two terms that differ only by kept columns may or may not be counted as copies.
                alike = (other for other in blocks if abs(np.sum(other**2) - np.sum(block**2)) < 0.01)
                self.is_ambiguous |= kept.any() and any(same_span(block, other) for other in alike)
                spans.append(own)
                self.members.append(np.flatnonzero(labels == label))
                blocks.append(block)
        self.widths = np.array([block.shape[1] for block in blocks], int)
        self.distinct = len(np.unique(np.column_stack([X, y]), axis=0)) if len(blocks) > 1 else self.rows
        sites = len(np.unique(X[:, np.concatenate([*self.members, np.flatnonzero(kept)]).astype(int)], axis=0))
        is_continuous = len(set(y)) > max(self.distinct / 2, 2)
        if criterion == "marginal-bic" and not (is_continuous and self.distinct in (sites, len(y))):
            self.distinct = self.rows
        self.subsets = oracles.all_subsets(blocks, root * y - base @ (base.T @ (root * y)))
        self.scale = float(np.sum((root * y) ** 2))

    def scores(self, selection):
        subsets, n, width, rank = self.subsets, self.rows, self.widths.sum(), self.base_rank
        null, df, terms = subsets.deviance[0], subsets.df, subsets.terms
        interpolates = self.distinct <= width + rank
        if self.criterion == "marginal-bic":
            n /= selection.noise.parameters.get("design_effect", 1)
            n = min(n, self.distinct) if interpolates else n
        room = (self.distinct if interpolates else self.rows) - rank
        floor = np.where(interpolates & (df > room / 2), 1e-10 * null, 1e-27 * self.scale)
        deviance = np.maximum(np.where(subsets.deviance < 1e-21 * self.scale, 0, subsets.deviance), floor)
        p = len(self.widths)
        scores = oracles.criterion_score(
            self.criterion,
            deviance,
            df,
            terms,
            n=n,
            p=p,
            base_rank=rank,
            null=null,
            giants=oracles.giants_of(selection),
        )
        if self.criterion == "gcv":
            scores = n * np.log(scores)
        if self.criterion == "marginal-bic" and width > p:
            each = np.array([oracles.term_charge(own, n, p) for own in self.widths])
            scores = scores + oracles.wide_charge(
                np.where(subsets.sizes > 0, each, 0).sum(axis=1), df, terms, n, n - rank
            )
        room = min(room, math.ceil(n - 1e-9) - rank)
        most_terms, most_df = oracles.size_limits(self.criterion, room, rank, width, self.max_terms)
        if self.criterion == "marginal-bic" and self.tied and 20 * width > self.rows:
            most_df = min(most_df, max(self.rows - 2 * self.tied, (self.rows - self.tied) // 2, 1))
        return np.where((terms == 0) | ((terms <= most_terms) & (df <= most_df)), scores, np.inf)

    def check(self, selection):
        """Its model is within the limits, it has the score that it claims, and no proof is false."""
        if self.subsets.deviance[0] <= 1e-21 * self.scale:
            assert selection.df == 0
            return
        assert selection.record.parts["p"] == len(self.widths)
        scores = self.scores(selection)
        at = self.subsets.index(self.widths * np.isin([members[0] for members in self.members], selection.support))
        assert scores[at] < np.inf
        assert selection.df == self.subsets.df[at]
        assert selection.deviance == pytest.approx(self.subsets.deviance[at], rel=1e-5, abs=1e-20 * self.scale)
        if self.subsets.deviance[at] > 1e-20 * self.scale:
            claimed = self.rows * math.log(selection.score) if self.criterion == "gcv" else selection.score
            assert claimed == pytest.approx(scores[at], abs=1e-3)
        if selection.proven:
            assert scores[at] <= scores.min() + 1e-4, f"a false proof: {self.subsets.sizes[scores.argmin()]} is better"


def check_case(seed):
    X, y, options = draw_case(seed)
    everything = Enumeration(X, y, **options)
    if everything.is_ambiguous:
        del options["keep"]
        everything = Enumeration(X, y, **options)
    if options["criterion"] == "aicc" and everything.base_rank >= everything.rows - 2:
        return  # no model has a score
    try:
        bicsel.select(X, y, family="gaussian", **options | {"max_terms": 0})
    except bicsel.InputError as error:  # only a group about as wide as the rows is refused
        assert "would fit any response" in str(error)
        assert np.unique(options["groups"], return_counts=True)[1].max() > len(y) - 2
        return
    for handicap in (nullcontext, internals.no_local_search):
        with handicap():
            exact = bicsel.select(X, y, family="gaussian", method="subset", **options)
        assert exact.proven
        everything.check(exact)
    default = bicsel.select(X, y, family="gaussian", **options)
    if default.proven:
        everything.check(default)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("first", range(FIRST, FIRST + CASES, BATCH))
def test_no_wrong_winner_and_no_false_proof(first):
    for seed in range(first, min(first + BATCH, FIRST + CASES)):
        try:
            check_case(seed)
        except Exception as error:
            error.add_note(f"Repeat with BICSEL_FIRST_CASE={seed} BICSEL_CASES=1")
            raise


@pytest.mark.parametrize("seed", [1672, 8697, 9184, 11373, 16430, 16441, 104976, 208249, 212826])
def test_exact_fits_that_are_far_from_the_first_one_found(seed):
    check_case(seed)


def test_a_tied_winner_with_a_redundant_term_is_not_lost():
    check_case(718)


def check_large_groups(seed):
    """Over a hundred columns, so that branches share their parents' bounds."""
    rng = np.random.default_rng(seed)
    labels = np.repeat(np.arange(8), rng.integers(12, 26, 8))
    X = oracles.correlated(rng, 400, len(labels), rng.choice([0, 0.9]))[:, rng.permutation(len(labels))]
    y = X @ (rng.uniform(0, 0.3, 8)[labels] * rng.standard_normal(len(labels))) + rng.standard_normal(400)
    options = {"criterion": str(rng.choice(oracles.CRITERIA)), "groups": labels}
    with internals.no_local_search():
        selection = bicsel.select(X, y, method="subset", **options)
    assert selection.proven, selection.record.stop_reason
    Enumeration(X, y, **options).check(selection)


def check_best_three_of_many(seed):
    rng = np.random.default_rng(seed)
    n, p = int(rng.choice([100, 200, 500])), int(rng.choice([40, 140]))
    X = oracles.correlated(rng, n, p, rng.choice([0, 0.8, 0.99]))
    y = X[:, rng.choice(p, 6)] @ rng.standard_normal(6) + rng.standard_normal(n)
    Z, z = X - X.mean(axis=0), y - y.mean()
    gram, products, best = Z.T @ Z, Z.T @ z, [z @ z]
    for k in (1, 2, 3):
        models = np.array(list(itertools.combinations(range(p), k)))
        coef = np.linalg.solve(gram[models[:, :, None], models[:, None]], products[models, None])[..., 0]
        best.append(z @ z - (coef * products[models]).sum(axis=1).max())
    with internals.no_local_search():
        selection = bicsel.select(X, y, method="subset", criterion="bic", max_terms=3)
    assert selection.proven, selection.record.stop_reason
    scores = oracles.criterion_score("bic", np.array(best), range(4), range(4), n=n, p=p)
    assert selection.score == pytest.approx(scores.min(), abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("check", [check_large_groups, check_best_three_of_many])
def test_proofs_over_many_columns(check, seed):
    check(seed)
