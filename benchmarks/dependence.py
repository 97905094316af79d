"""Dependent rows: selection errors, false alarms, the coverage of intervals, related mice, and time."""

import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bicsel
from benchmarks import peers
from benchmarks.dependent_designs import DESIGNS, clusters, panel, series
from benchmarks.table import show

MICE = Path(__file__).resolve().parents[2] / "shared" / "data" / "mice" / "mice.bed"


def _unasked(sample):
    return {name: value for name, value in sample.options.items() if name == "family"}


def _errors(sample, options):
    chosen = set(bicsel.select(sample.table, "y", **options).terms)
    return len(chosen - sample.truth - sample.harmless), len(sample.truth - chosen)


def errors(run):
    lines = []
    for name, design in DESIGNS.items():
        if run.wants(name):
            counts = np.zeros((2, 3, 2))
            for signal, at in np.ndindex(2, samples := run.samples or 20):
                sample = design(np.random.default_rng([run.seed, at]), 1 - signal)
                ways = _unasked(sample) | {"dependence": "none"}, sample.options, _unasked(sample)
                counts[signal] += np.array([_errors(sample, options) for options in ways]) / samples
            lines.append([name, *(f"{false:.2f} + {missed:.2f}" for false, missed in counts[0])])
            lines[-1].append(", ".join(f"{false:.2f}" for false in counts[1, :, 0]))
    show("False + missed terms", ["Design", "Ignored", "Named", "Found unasked", "No signal: the same three"], lines)


def _independent(rng, rows, columns, order):
    """Normal, rounded, whole and skewed columns, a factor and a date. The response may be skewed or yes/no."""
    X = rng.standard_normal((rows, columns))
    X[:, 1:] += 0.5 * X[:, :-1]
    X[:, ::5], X[:, 1::7], X[:, 2::9] = X[:, ::5].round(1), (8 * X[:, 1::7]).round(), np.exp(X[:, 2::9] / 2)
    eta = X[:, :5] / X[:, :5].std(axis=0) @ rng.normal(0, 0.5, 5)
    noises = rng.standard_normal(rows), rng.exponential(size=rows) ** 1.5, rng.logistic(size=rows)
    y = eta + noises[kind := rng.integers(3)]
    table = pd.DataFrame(X).add_prefix("x").assign(y=(y > 0) * 1 if kind == 2 else y)
    table["site"] = rng.choice([f"s{at}" for at in range(rng.choice([4, 25]))], rows)
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(rows, size=rows), "D")
    return table if order is None else table.sort_values(order, ascending=rng.random() < 0.5)


def alarms(run):
    lines = []
    for title, order in {
        "as drawn": None,
        "by the response": "y",
        "by a predictor": "x0",
        "by the date": "day",
    }.items():
        same = 0
        for at in range(samples := run.samples or 500):
            rng = np.random.default_rng([run.seed, at])
            table = _independent(rng, rng.choice([60, 200, 1000]), rng.choice([8, 30]), order)
            same += bicsel.select(table, "y").terms == bicsel.select(table, "y", dependence="none").terms
        lines.append([title, f"{same / samples:.1%}"])
    show("Independent rows", ["Order", 'The answer of dependence="none"'], lines)


_COVERED = {
    "20 clusters of 15": lambda rng: clusters(rng, 0, 20, 15, 6, 0.4),
    "20 unequal clusters": lambda rng: clusters(rng, 0, 20, 15, 6, 0.4, unequal=True),
    "20 clusters, random slopes": lambda rng: clusters(rng, 0, 20, 15, 6, 0.4, slopes=0.5),
    "20 clusters, logistic": lambda rng: clusters(rng, 0, 20, 20, 6, 0.25, "binomial"),
    "20 clusters, counts": lambda rng: clusters(rng, 0, 20, 10, 6, 0.25, "poisson"),
    "20 units over 15 years": lambda rng: panel(rng, 0, 20, 15, 6),
    "AR(0.8), 200 rows": lambda rng: series(rng, 0, 200, 6, (0.8,), (0.8,)),
    "AR(2), 200 rows": lambda rng: series(rng, 0, 200, 6, (1.3, -0.6), (1.3, -0.6)),
    "random walks, 200 rows": lambda rng: series(rng, 0, 200, 6, (1.0,), (1.0,)),
}


def coverage(run):
    """x0 is constant in a cluster, and x1 has any random slope. Both have no effect on average."""
    lines = []
    for name, design in _COVERED.items():
        hits = np.zeros(3)
        for at in range(samples := run.samples or 400) if run.wants(name) else ():
            table, _, options, _ = design(np.random.default_rng([run.seed, at]))
            names = [column for column in table if column.startswith("x")]
            others = [column for column in table if column not in (*names, "y", options.get("clusters"))]
            tidy = bicsel.select(table, "y", keep=names, exclude=others or None, **options).tidy().set_index("name")
            low, high = bicsel.effect(table, "y", "x0", **options).interval
            covers = (tidy.low_ignoring_selection < 0) & (tidy.high_ignoring_selection > 0)
            hits += np.array([covers["x0"], covers["x1"], low < 0 < high]) / samples
        lines += [[name, *(f"{share:.1%}" for share in hits)]] if hits.any() else []
    show("Coverage of 95% intervals", ["Design", "tidy, x0", "tidy, x1", "effect, x0"], lines)


def mice(run):
    """Half of the variance comes from 500 variants of chromosomes 1 to 10. Only those of 11 to 19 are offered."""
    from bed_reader import open_bed

    bed = open_bed(MICE)
    genotypes, early = bed.read(), np.isin(bed.chromosome, [str(at) for at in range(1, 11)])
    offered = np.isin(bed.chromosome, [str(at) for at in range(11, 20)])
    genotypes = np.nan_to_num((genotypes - np.nanmean(genotypes, 0)) / np.nanstd(genotypes, 0))
    totals = np.zeros((3, 4))
    for at, planted in np.ndindex(samples := run.samples or 10, 2):
        rng = np.random.default_rng([run.seed, at])
        inherited = genotypes[:, rng.choice(np.flatnonzero(early), 500)] @ rng.standard_normal(500)
        causes = rng.choice(np.flatnonzero(offered), 3 * planted)
        y = inherited / inherited.std() + rng.standard_normal(len(inherited)) + 0.3 * genotypes[:, causes].sum(axis=1)
        source = bicsel.open_plink(MICE, pd.DataFrame({"IID": bed.iid, "y": y}))
        left_out, own = np.flatnonzero(~offered).tolist(), genotypes[:, offered].astype(np.float32)
        ways = (
            lambda: bicsel.select(source, "y", exclude=left_out, dependence="none").support,  # noqa: B023
            lambda: bicsel.select(source, "y", exclude=left_out).support,  # noqa: B023
            lambda: np.flatnonzero(offered)[bicsel.select(own, y, kinship="auto").support],  # noqa: B023
        )
        for way, total in zip(ways, totals, strict=True):
            began, chosen = time.perf_counter(), way()
            near = np.square(genotypes[:, chosen].T @ genotypes[:, causes] / len(y)) > 0.5
            total[planted] += np.count_nonzero(~near.any(axis=1)) / samples
            total[2:] += np.count_nonzero(near.any(axis=0)) / samples, (time.perf_counter() - began) / (2 * samples)
    names = "Ignored", "Found unasked, from all variants", 'kinship="auto", from the offered ones'
    header = ["Kinship", "False, none planted", "False, 3 planted", "Found of the 3", "Seconds"]
    show(
        "Related mice",
        header,
        [[name, *(f"{x:.2f}" for x in total)] for name, total in zip(names, totals, strict=True)],
    )


def _seconds(*jobs):
    """The median of each, taken in turns."""
    times, began = [], time.perf_counter()
    while len(times) < 4 or time.perf_counter() - began < 1.5:
        times.append([])
        for job in jobs:
            start = time.perf_counter()
            job()
            times[-1].append(time.perf_counter() - start)
    return np.median(times[1:], axis=0)


_TIMED = {
    **{name: DESIGNS[name] for name in list(DESIGNS)[:10]},
    "2,000 clusters of 50": lambda rng, signal: clusters(rng, signal, 2000, 50, 100, 0.3),
    "100,000 rows in time": lambda rng, signal: series(rng, signal, 100_000, 100, (0.8,), (0.8,)),
    "100 clusters of 10, p = 10,000": lambda rng, signal: clusters(rng, signal, 100, 10, 10_000, 0.3),
}


def speed(run):
    warnings.simplefilter("ignore")
    lines = []
    for name, design in _TIMED.items():
        if run.wants(name):
            sample = design(rng := np.random.default_rng(run.seed), 1)
            table, plain = sample.table, _unasked(sample) | {"dependence": "none"}
            # The same effects among rows that are independent, where no false terms slow the search.
            X = pd.DataFrame(rng.standard_normal(table.filter(regex="^x").shape)).add_prefix("x")
            eta = 0.5 * X[list(sample.truth)].sum(axis=1)
            draws = {"poisson": rng.poisson(np.exp(eta / 2)), 2: (eta + rng.logistic(size=len(X)) > 0) * 1}
            clean = X.assign(y=draws.get(plain.get("family", table.y.nunique()), eta + rng.standard_normal(len(X))))
            jobs = (table, sample.options), (table, plain), (clean, plain), (clean, _unasked(sample))
            named, ignored, alone, looking = _seconds(*(lambda t=t, o=o: bicsel.select(t, "y", **o) for t, o in jobs))
            ratios = named / ignored, named / alone, looking / alone
            lines.append([name, f"{1e3 * named:.1f}", *(f"{ratio:.2f}" for ratio in ratios)])
    header = ["Design", "Named, ms", "Over ignoring it", "Over independent rows", "Looking, on independent rows"]
    show("Time", header, lines)
    if run.wants("absorbed"):
        tools = (sys.executable, "bicsel"), (peers.python_with("pyfixest"), "pyfixest")
        commands = ([python, "-m", "benchmarks.tools.absorbed", tool] for python, tool in tools)
        own, peer = (float(subprocess.check_output(command, cwd=peers.ROOT)) for command in commands)
        line = ["1,000,000 x 100; 100,000 and 1,000 levels", f"{own:.2f}", f"{peer:.2f}", f"{own / peer:.2f}"]
        show("Absorbed factors", ["Data", "The selection, s", "One pyfixest fit, s", "Ratio"], [line])
