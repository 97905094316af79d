"""Credible sets on real genotypes with planted causes, beside susieR."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import bicsel
from benchmarks import peers
from benchmarks.table import show, verdict
from benchmarks.tables import DATA


def regions(random):
    """Two human loci, and two runs of a thousand variants in mice."""
    from bed_reader import open_bed

    loci, mice = np.load(DATA / "loci.npz"), open_bed(DATA / "mice" / "mice.bed")
    yield from (("loci", loci[name].astype(float)) for name in ("n2", "n3"))
    for first in random.integers(mice.sid_count - 1000, size=2):
        values = mice.read(np.s_[:, first : first + 1000], dtype="float64")
        yield "mice", np.where(np.isnan(values), np.nanmean(values, axis=0), values)


def trait(X, random, most=5, share=(0.05, 0.4)):
    """One to `most` causes, with normal effects, explain a share of the variance."""
    causes = random.choice(np.flatnonzero(X.std(axis=0)), random.integers(1, most + 1), replace=False)
    signal, share = X[:, causes] / X[:, causes].std(axis=0) @ random.normal(size=len(causes)), random.uniform(*share)
    return signal / signal.std() * share**0.5 + random.normal(size=len(X)) * (1 - share) ** 0.5, set(causes.tolist())


def by_susie(X, traits, threads):
    with tempfile.TemporaryDirectory() as folder:
        X.T.tofile(Path(folder) / "X")
        np.array(traits).tofile(Path(folder) / "Y")
        command = [peers.rscript(), peers.ROOT / "benchmarks" / "tools" / "susie.R", folder, str(len(X))]
        settings = os.environ | {"OPENBLAS_NUM_THREADS": str(threads)}
        lines = subprocess.check_output(command, text=True, env=settings, stderr=subprocess.DEVNULL)
    return [(fit["seconds"], [*map(set, fit["sets"])]) for fit in map(json.loads, lines.splitlines())]


def by_bicsel(X, traits, threads):
    found = []
    for y in [traits[0], *traits]:
        started = time.perf_counter()
        table = bicsel.select(X, y, threads=threads).credible_sets()
        seconds, sets = time.perf_counter() - started, {}
        for number, term in zip(table["set"], table["term"], strict=True):
            sets.setdefault(number, set()).add(int(term[1:]))
        found.append((seconds, list(sets.values())))
    return found[1:]


def measures(fits):
    """From the seconds, the sets and the causes of each trait."""
    sets = [(members, causes) for _, own, causes in fits for members in own]
    held = sum(len(causes & set().union(*own)) for _, own, causes in fits)
    sizes = [len(members) for members, _ in sets]
    coverage = np.mean([bool(members & causes) for members, causes in sets])
    return len(sets), coverage, held, np.median(sizes), np.mean(sizes), 1e3 * np.mean([fit[0] for fit in fits])


def run(options):
    random, fits = np.random.default_rng(options.seed), {}
    for name, X in regions(random):
        traits, causes = zip(*(trait(X, random) for _ in range(options.samples or 50)), strict=True)
        for tool, fit in (("bicsel", by_bicsel), ("susieR", by_susie)) if options.wants(name) else ():
            found = zip(fit(X, traits, options.threads), causes, strict=True)
            fits.setdefault(name, {}).setdefault(tool, []).extend((*each, own) for each, own in found)
    header = ["Tool", "Sets", "Coverage", "Causes in a set", "Median size", "Mean size", "ms a trait"]
    for name, by_tool in fits.items():
        own, peer = found = [measures(each) for each in by_tool.values()]
        lines = [[tool, *(f"{x:.4g}" for x in row)] for tool, row in zip(by_tool, found, strict=True)]
        show(f"{name}: {sum(len(fit[2]) for fit in by_tool['bicsel'])} causes", header, lines)
        targets = {"94% cover": own[1] >= 0.94, "As many causes": own[2] >= peer[2], "No larger": own[3] <= peer[3]}
        targets["A tenth of the time"] = 10 * own[5] <= peer[5]
        print("\n" + ". ".join(verdict(*target) for target in targets.items()) + ".")


def many(options):
    """A tenth of the responses have causes."""
    random, X = np.random.default_rng(options.seed), np.load(DATA / "loci.npz")["n3"]
    Y = random.normal(size=(len(X), options.samples or 1000))
    Y[:, ::10] = np.transpose([trait(X, random)[0] for _ in Y.T[::10]])
    bicsel.select_many(X, Y[:, :30])
    started, together = time.perf_counter(), bicsel.select_many(X, Y, threads=options.threads)
    middle, singly = time.perf_counter(), [bicsel.select(X, y, threads=options.threads) for y in Y.T]
    seconds = [f"{span:.1f}" for span in (middle - started, time.perf_counter() - middle)]
    same = sum(one.terms == other.terms for one, other in zip(together, singly, strict=True))
    show(
        "Many responses",
        ["Responses", "select_many, s", "A loop, s", "The same terms"],
        [[len(singly), *seconds, same]],
    )
