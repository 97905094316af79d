"""Pairs: errors where there are some, the cost of looking where there are none, and time and memory."""

import time
import tracemalloc

import numpy as np

import bicsel
from benchmarks.designs import Design, predictors
from benchmarks.table import show, verdict


def paired(rng, n, p, rho, sd, mains, pairs, margin="normal", bend=None, spread=None, family="gaussian"):
    """X, y and the true terms. Each effect is 0.7 to 1.3 in size with either sign, and a pair's parents are true."""
    X = predictors(rng, n, p, "ar", rho, margin)
    Z = (X - X.mean(axis=0)) / X.std(axis=0).clip(1e-9)
    columns = np.array([*(Z[:, at] for at in mains), *(Z[:, one] * Z[:, other] for one, other in pairs)])
    eta = rng.uniform(0.7, 1.3, len(columns)) * rng.choice([-1, 1], len(columns)) @ columns
    eta += 0 if bend is None else bend(Z[:, 0])
    noise = rng.standard_normal(n) * (1 if spread is None else (own := spread(Z[:, 0])) / np.mean(own**2) ** 0.5)
    y = eta + sd * noise
    if family != "gaussian":
        y = 1.0 * (eta + rng.logistic(size=n) > 0) if family == "binomial" else rng.poisson(np.exp(eta.clip(-8, 8) / 3))
    truth = {f"x{at}" for at in (*mains, *np.ravel(pairs).tolist())} | {f"x{a}:x{b}" for a, b in pairs}
    return X, y, truth


def _design(n, p, rho, sd, mains, pairs, label="", **more):
    name = f"{n} x {p:,}, rho {rho}, {label or f'{len(pairs)} pairs'}"
    return Design(name, paired, 40, n=n, p=p, rho=rho, sd=sd, mains=mains, pairs=pairs, **more)


TENS = (0, 10, 20, 30, 40, 50)
# Each with the errors of glinternet's path, refitted and chosen by EBIC. They were measured once, on ten other samples.
WITH_PAIRS = [
    (_design(200, 200, 0.5, 2.3, TENS[:5], [(0, 10), (20, 30), (0, 40)]), 0.6),
    (_design(250, 300, 0.5, 2.3, TENS[:4], [(0, 50), (10, 60), (20, 30)]), 2.0),
    (_design(300, 200, 0.5, 2.3, TENS[:3], [(50, 60), (70, 80)]), 2.2),
    (_design(200, 500, 0.7, 2.0, TENS, []), 1.9),
    (_design(250, 150, 0.85, 1.5, (0, 3, 6, 30, 33), [(0, 3), (6, 30), (33, 60)]), 3.8),
    (_design(400, 1000, 0.5, 2.8, TENS, [(0, 10), (20, 30), (40, 100), (0, 50)]), 1.2),
]
_KINDS = {
    "straight": {},
    "a square": {"bend": np.square},
    "an exponential": {"bend": np.exp},
    "a kink": {"bend": lambda x: 2 * np.abs(x)},
    "a square, skewed columns": {"bend": lambda x: np.sqrt(x + 2) * 4, "margin": "lognormal"},
    "dominance in genotypes": {"bend": lambda x: 3.0 * (x > x.min()), "margin": "genotype"},
    "noise that grows": {"spread": lambda x: np.exp(0.75 * x)},
    "noise in proportion": {"spread": np.abs},
    "rare indicators": {"margin": "rare"},
    "yes or no": {"family": "binomial"},
    "yes or no, a square": {"family": "binomial", "bend": lambda x: np.square(x) - 1},
    "counts": {"family": "poisson"},
}
WITHOUT_PAIRS = [
    _design(n, p, rho, 1.5, mains, [], label, **more)
    for label, more in _KINDS.items()
    for n, p, rho, mains in ((300, 200, 0.5, TENS[:4]), (1000, 12, 0.8, (0, 1, 5, 9)))
]


def _errors(run, design, **options):
    """The mean numbers of false and of missed terms, and of false pairs."""
    found = []
    for index in range(run.samples or design.samples):
        X, y, truth = design.sample(run.seed, index)
        terms = set(bicsel.select(X, y, family=design.settings.get("family", "gaussian"), **options).terms)
        found.append([len(terms - truth), len(truth - terms), sum(":" in term for term in terms - truth)])
    return np.mean(found, axis=0)


def errors(run):
    rows = [(d.name, _errors(run, d, interactions="all"), peer) for d, peer in WITH_PAIRS if run.wants(d.name)]
    lines = [[name, f"{own[:2].sum():.2f} ({own[0]:.2f} + {own[1]:.2f})", peer] for name, own, peer in rows]
    own, peer = sum(own[:2].sum() for _, own, _ in rows), sum(peer for *_, peer in rows)
    show("With pairs", ["Design", "False + missed", "glinternet"], [*lines, ["**Total**", f"{own:.2f}", f"{peer:.1f}"]])
    print(f"\n{verdict('At most half', own <= peer / 2)}.")


def alarms(run):
    lines = []
    for design in (design for design in WITHOUT_PAIRS if run.wants(design.name)):
        plain, looking = _errors(run, design), _errors(run, design, interactions="all")
        added = looking[:2].sum() - plain[:2].sum()
        cells = plain[:2].sum(), looking[:2].sum(), looking[2]
        lines.append([design.name, *(f"{cell:.2f}" for cell in cells), verdict(f"{added:+.2f}", added < 0.2)])
    show("With no true pair", ["Design", "Errors", "With interactions", "False pairs", "Added, under 0.2"], lines)


def _seconds(job, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return np.median(times)


def speed(run):
    lines, truth = [], (0.5, 2.8, TENS, [(0, 10), (20, 30), (40, 90), (0, 50), (60, 70)])
    designs = [_design(n, p, *truth) for n, p in ((400, 1000), (1000, 10_000), (4000, 1000), (200_000, 100))]
    designs.append(_design(1000, 1000, *truth, "yes or no", family="binomial"))
    for design in (design for design in designs if run.wants(design.name)):
        found = []
        for index in range(run.samples or (2 if design.settings["p"] > 1000 else 7)):
            X, y, _ = design.sample(run.seed, index)
            select, repeats = lambda X=X, y=y: bicsel.select(X, y, interactions="all"), 1 + 2 * (X.size < 1e6)
            tracemalloc.start()
            select()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            time.sleep(0.3)  # the product's threads spin for a while after it
            found.append([_seconds(select, repeats), _seconds(lambda X=X, y=y: (X.T * y) @ X, repeats + 2), peak])
        (own, product, _), peak = np.median(found, axis=0), np.max(found, axis=0)[2]
        lines.append(
            [design.name, f"{1e3 * own:,.0f}", f"{1e3 * product:,.1f}", f"{own / product:.1f}", f"{peak / 1e6:.0f}"]
        )
    show("Time and memory", ["Design", "Selection, ms", "X' diag(r) X, ms", "Ratio", "Peak MB beyond X"], lines)
