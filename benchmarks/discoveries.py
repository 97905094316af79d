"""The false discovery rate across the broad battery, and power beside knockpy's model-X knockoffs."""

import json
import subprocess
import tempfile
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import bicsel
from benchmarks import peers
from benchmarks.broad import case_of
from benchmarks.designs import predictors
from benchmarks.table import show, verdict

RATES = (0.05, 0.1, 0.2)


def claims(selection, rate):
    table = selection.discoveries(rate)
    return [
        {term, *filter(None, others.split(", "))}
        for term, others in zip(table["term"], table["or_one_of"], strict=True)
    ]


def _judged(job):
    """The case's family, whether it has effects, and at each rate the share of its discoveries that are false."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        if (case := case_of(*job)) is None:
            return None
        try:
            selection = bicsel.select(case.X, case.y, threads=1, **{"family": case.family} | case.options)
        except bicsel.InputError:
            return None
        found = [[own.isdisjoint(case.truth) for own in claims(selection, rate)] for rate in RATES]
    return (
        case.family if job[0] == "drawn" else "real tables",
        bool(case.truth),
        [sum(own) / max(len(own), 1) for own in found],
    )


def rates(options):
    count, groups = options.samples or 600, defaultdict(list)
    jobs = [(part, options.seed, at) for part, size in (("drawn", count), ("real", count // 3)) for at in range(size)]
    with ProcessPoolExecutor(options.threads, get_context("spawn")) as pool:
        for family, has_effects, shares in filter(None, pool.map(_judged, jobs, chunksize=4)):
            for key in (family, "**with effects**" if has_effects else "**with none**", "**all**"):
                groups[key].append(shares)
    lines = [[key, len(own), *(f"{x:.3f}" for x in np.mean(own, axis=0))] for key, own in sorted(groups.items())]
    show("Mean share of false discoveries", ["Problems", "Fits", *(f"At {rate}" for rate in RATES)], lines)
    print(f"\n{verdict('At most the stated rate', bool((np.mean(groups['**all**'], axis=0) <= RATES).all()))}.")


def power(options):
    """The knockoffs are told the columns' true covariance. A claim of several terms is worth one over their number."""
    random, lines = np.random.default_rng(options.seed), []
    for n, p, rho, k, z in (
        (500, 100, 0.5, 10, 5),
        (500, 100, 0.5, 30, 4),
        (400, 300, 0.3, 20, 5),
        (300, 400, 0.5, 40, 7),
        (500, 150, 0.9, 15, 9),
    ):
        samples = []
        for _ in range(options.samples or 10):
            X, truth = predictors(random, n, p, "ar", rho, "normal"), random.choice(p, k, replace=False)
            y = X[:, truth] @ (random.choice([-1, 1], k) * random.uniform(0.7, 1.3, k)) * z / n**0.5
            samples.append((X, y + random.normal(size=n), {f"x{at}" for at in truth}))
        with tempfile.TemporaryDirectory() as folder:
            np.savez(path := Path(folder, "data.npz"), X=[s[0] for s in samples], y=[s[1] for s in samples], rho=rho)
            command = [peers.python_with("knockpy"), "-m", "benchmarks.tools.knockoffs", path]
            theirs = json.loads(subprocess.check_output(command, cwd=peers.ROOT).splitlines()[-1])
        ours, cells = [claims(bicsel.select(X, y), 0.1) for X, y, _ in samples], []
        for found in (ours, [[{f"x{at}"} for at in own] for own in theirs]):
            pairs = list(zip(found, (truth for *_, truth in samples), strict=True))
            cells.append(np.mean([sum(1 / len(one) for one in own if one & truth) / k for own, truth in pairs]))
            cells.append(np.mean([sum(not one & truth for one in own) / max(len(own), 1) for own, truth in pairs]))
        lines.append([f"{n} x {p}, rho {rho}, k = {k}", *(f"{cell:.2f}" for cell in cells)])
    show("At a rate of 0.1", ["Design", "Power", "False share", "knockpy's power", "Its false share"], lines)
