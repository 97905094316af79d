"""The averaged model's held-out error and time, beside cv.glmnet's lasso, elastic net and ridge."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import bicsel
from benchmarks import peers, tables
from benchmarks.designs import predictors
from benchmarks.table import show, verdict

FOLDS = 8
ALPHAS = {"lasso": 1, "elastic net": 0.5, "ridge": 0}


def simulated(random, family):
    """Of 200 rows that are fitted and 2,000 that are held out, with 500 columns. Each has its share of the variance."""
    for terms, share in ((5, 0.6), (30, 0.8), (400, 0.8), (20, 0.2)):
        X = predictors(random, 2200, 500, "ar", 0.5, "normal")
        signal = X[:, random.choice(500, terms, replace=False)] @ (
            random.choice([-1, 1], terms) + random.normal(0, 0.2, terms)
        )
        y = signal / signal.std() * share**0.5 + random.normal(size=2200) * (1 - share) ** 0.5
        yield (
            f"simulated, k = {terms}, R2 = {share}",
            X,
            y if family == "gaussian" else 1.0 * (y > 0),
            np.arange(2200) >= 200,
        )


def problems(family, seed):
    """The name, X, y and each row's fold, from 1; a row of fold 0 is never held out."""
    random = np.random.default_rng(seed)
    for name, X, y in tables.real_tables(tables.NUMBERS if family == "gaussian" else tables.YES_OR_NO):
        yield name, X, y, random.permutation(len(y)) % FOLDS + 1
    yield from simulated(random, family)


def by_glmnet(X, y, folds, family, alphas):
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("X", X.T), ("y", y), ("folds", folds)):
            values.astype(float).tofile(Path(folder) / name)
        script = peers.ROOT / "benchmarks" / "tools" / "cross_validated.R"
        command = [peers.rscript(), script, folder, family, *map(str, alphas)]
        settings = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        lines = subprocess.check_output(command, text=True, env=settings, stderr=subprocess.DEVNULL)
    return [(np.array(fit["predicted"]), fit["seconds"]) for fit in map(json.loads, lines.splitlines())]


def by_bicsel(X, y, folds, family, threads):
    """The averaged model's predictions and seconds, its selection included; and the selected model's predictions."""
    averaged, selected, seconds = y.copy(), y.copy(), []
    for fold in [1, *range(1, folds.max() + 1)]:
        held = folds == fold
        rows, started = X[~held], time.perf_counter()
        model = (selection := bicsel.select(rows, y[~held], family=family, threads=threads)).averaged()
        seconds.append(time.perf_counter() - started)
        averaged[held], selected[held] = model.predict(X[held]), selection.predict(X[held])
    return averaged, np.mean(seconds[1:]), selected


def error(y, predicted, folds, family):
    """The root mean square, or the log loss."""
    y, predicted = y[folds > 0], predicted[folds > 0]
    if family == "gaussian":
        return np.sqrt(np.mean(np.square(y - predicted)))
    return -np.log(np.where(y > 0, predicted, 1 - predicted).clip(1e-15)).mean()


def run(options):
    for family in ("gaussian", "binomial"):
        found = {}
        for name, X, y, folds in problems(family, options.seed):
            if options.wants(f"{family} {name}"):
                averaged, seconds, selected = by_bicsel(X, y, folds := folds.astype(int), family, options.threads)
                (lasso, theirs), *others = by_glmnet(X, y, folds, family, ALPHAS.values())
                errors = [error(y, each, folds, family) for each in (averaged, selected, *(fit[0] for fit in others))]
                found[f"{name}, {len(y)} x {X.shape[1]}"] = [*errors / error(y, lasso, folds, family), seconds / theirs]
        if not found:
            continue
        ratios = np.array(list(found.values()))
        found |= {"**Mean**": (means := ratios.mean(axis=0)), "**Worst**": (worst := ratios.max(axis=0))}
        header = ["Table", "Averaged", "Selected", "Elastic net", "Ridge", "Time of the averaged"]
        show(f"{family}: over the lasso's", header, [[name, *(f"{x:.3f}" for x in row)] for name, row in found.items()])
        targets = {"At most 0.97": means[0] <= 0.97, "Below the others": means[0] < min(means[2:4])}
        targets |= {"Never over 1.05": worst[0] <= 1.05, "No slower": worst[4] <= 1}
        print("\n" + ". ".join(verdict(*target) for target in targets.items()) + ".")
