"""Summary statistics: the rows' own answer, and the false terms where the correlations or n are not theirs."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

import bicsel
from benchmarks.designs import predictors
from benchmarks.fine_mapping import regions, trait
from benchmarks.table import show


def z_scores(X, y):
    r = (X - X.mean(axis=0)).T @ (y - y.mean()) / (len(y) * X.std(axis=0) * y.std())
    return r * np.sqrt((len(y) - 2) / (1 - r * r))


def samples(random):
    """The rows of a study and of a panel. The large study draws pairs of half-genotypes from real ones."""
    for name, X in regions(random):
        X = X[random.permutation(len(X)), :: 1 + (name == "mice")][:, :500]
        yield f"{name}, in halves", X[::2], X[1::2]
        large = X[random.integers(len(X), size=(2, 20_500))].mean(axis=0)
        yield f"{name}, 20,000 against 500", large[500:], large[:500]
    X = predictors(random, 50_500, 200, "ar", 0.5, "normal")
    yield "normal columns, 50,000 against 500", X[500:], X[:500]


def judged(job):
    """For each trait and case: whether it has the rows' terms, the causes that it tags, and its other terms."""
    (name, X, panel), seed, count = job
    varies, random, found = (X.std(axis=0) > 0) & (panel.std(axis=0) > 0), np.random.default_rng(seed), []
    X, n, R, other = X[:, varies], len(X), np.corrcoef(X[:, varies].T), np.corrcoef(panel[:, varies].T)
    for _ in range(count):
        y, causes = trait(X, random, 3, (0.1, 0.4) if n < 5000 else (0.005, 0.2))
        z, signs = z_scores(X, y), np.where(random.random(len(R)) < 0.1, -1, 1)
        one = np.where(np.arange(len(z)) == np.argsort(-np.abs(z))[1], -1, 1)
        cases = {
            "its own": (z, R, n), "rounded": (z.round(3), R.round(4), n), "one flip": (z * one, R, n),
            "a tenth flipped": (z * signs, R, n), "n / 5": (z, R, n / 5), "5 n": (z, R, 5 * n),
            "the panel's": (z, other, n), "the panel's, with flips": (z * signs, other, n),
        }  # fmt: skip
        own = bicsel.select(X, y, dependence="none", threads=1).support
        for case, given in cases.items():
            terms = bicsel.select_summary(*given, threads=1, time_limit=2).support
            hits = np.count_nonzero((np.square(R[np.ix_(terms, list(causes))]) > 0.5).any(axis=0))
            found.append(((name, case), [np.array_equal(terms, own), hits, max(len(terms) - hits, 0)]))
    return found


def run(options):
    wanted = (each for each in samples(np.random.default_rng(options.seed)) if options.wants(each[0]))
    jobs, found = ((each, [options.seed, at], options.samples or 10) for at, each in enumerate(wanted)), {}
    with ProcessPoolExecutor(options.threads, get_context("spawn"), threadpool_limits, (1,)) as pool:
        for key, row in (each for part in pool.map(judged, jobs) for each in part):
            found.setdefault(key, []).append(row)
    lines = [
        [*key, *(f"{x:.2f}" for x in np.mean(rows, axis=0)), np.max(rows, axis=0)[2]] for key, rows in found.items()
    ]
    header = ["Data", "Correlations", "Same as the rows'", "Causes tagged", "Other terms", "Most other terms"]
    show("Summary statistics", header, lines)
