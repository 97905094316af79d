"""Whether the evidence means what it says, on simulated data with a known truth.

python examples/calibration.py [inclusion] [effect] [evaluate]
"""

import argparse
import time

import numpy as np
import polars as pl

import bicsel


def chain(random: np.random.Generator, n: int, p: int, correlation: float) -> np.ndarray:
    """Normal columns, each correlated with the one before it."""
    X = random.standard_normal((p, n))
    for column in range(1, p):
        X[column] = correlation * X[column - 1] + (1 - correlation**2) ** 0.5 * X[column]
    return X.T


def inclusion(samples: int) -> None:
    """200 x 2,000, with 0 to 10 true terms. Standard normal effects are near what the criterion's prior expects."""
    rows, ratios = [], []
    for sample in range(samples):
        random = np.random.default_rng(sample)
        X, true = chain(random, 200, 2000, 0.5), random.choice(2000, random.integers(11), replace=False)
        y = X[:, true] @ random.standard_normal(len(true)) + random.standard_normal(200)
        started = time.process_time()
        selection = bicsel.select(X, y, threads=1)
        selected = time.process_time()
        table = selection.inclusion()
        ratios.append((time.process_time() - selected) / (selected - started))
        rows.append(table.select("probability", true=pl.col("term").is_in([f"x{column}" for column in true])))
    edges = pl.Series([0.0, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95])
    found = pl.concat(rows)
    bins = found.group_by(**{"from": edges.gather(edges.search_sorted(found["probability"], "right") - 1)})
    table = bins.agg(terms=pl.len(), mean_probability=pl.mean("probability"), share_true=pl.mean("true")).sort("from")
    print(bicsel.format_table(table))
    print(f"CPU time as a multiple of the selection's: median {np.median(ratios):.1f}, ", end="")
    print(f"and over 10 in {np.mean(np.array(ratios) > 10):.0%} of {samples} samples.\n")


def effect(samples: int) -> None:
    """400 x 200. Three columns drive the treatment, and act on the response too weakly to be selected beside it."""
    covered = {"family": [], "effect": [], "refit with the term kept": []}
    for family in ("gaussian", "binomial", "poisson", "cox"):
        hits = np.zeros(2)
        for sample in range(samples):
            random = np.random.default_rng(sample)
            X = chain(random, 400, 200, 0.3)
            X[:, 0] = 0.5 * X[:, [10, 20, 30]].sum(axis=1) + 0.5 * random.standard_normal(400)
            eta = 0.3 * X[:, 0] + 0.15 * X[:, [10, 20, 30]].sum(axis=1) + 0.6 * X[:, 40]
            y = {
                "gaussian": eta + random.standard_normal(400),
                "binomial": eta + random.logistic(size=400) > 0,
                "poisson": random.poisson(np.exp(eta - 1)),
                "cox": (random.exponential(np.exp(-eta)), np.ones(400)),
            }[family]
            low, high = bicsel.effect(X, y, "x0", family=family).interval
            naive = bicsel.select(X, y, keep="x0", family=family).tidy().filter(name="x0")
            hits += low < 0.3 < high, naive["low_ignoring_selection"][0] < 0.3 < naive["high_ignoring_selection"][0]
        for column, value in zip(covered.values(), (family, *hits / samples), strict=True):
            column.append(value)
    print(f"Coverage of 95% intervals in {samples} samples\n\n{bicsel.format_table(covered)}")


def evaluate(samples: int) -> None:
    """100 x 2,000 of pure noise."""
    for criterion in ("auto", "cv"):
        shares = []
        for sample in range(samples // 20):
            noise = np.random.default_rng(sample).standard_normal((100, 2001))
            shares.append(bicsel.evaluate(noise[:, 1:], noise[:, 0], criterion=criterion).explained)
        print(
            f"Held-out R squared with criterion {criterion!r}: mean {np.mean(shares):.3f}, highest {max(shares):.3f}."
        )


def main() -> None:
    checks = {check.__name__: check for check in (inclusion, effect, evaluate)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", default=checks, help="Which to run (default: all).")
    parser.add_argument("--samples", type=int, default=200)
    arguments = parser.parse_args()
    for name in arguments.checks:
        checks[name](arguments.samples)


if __name__ == "__main__":
    main()
