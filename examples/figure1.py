"""Figure 1 of Wang, Li and Leng (2009), with bicsel's default as one more line.

python examples/figure1.py --output docs/figures
"""

import argparse
import math
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import bicsel

SIZES = (100, 200, 400, 800, 1600)
NOISES = ("normal", "double-exponential")
MEASURES = {"mrme": "MRME", "size": "mean model size", "correct": "share correct"}
STYLES = {
    "adaptive lasso, BIC": ("#1f5f99", "o-"),
    "adaptive lasso, GCV": ("#1f5f99", "+:"),
    "SCAD, BIC": ("#c8501e", "s-"),
    "SCAD, GCV": ("#c8501e", "x:"),
    "bicsel default": ("#2e7d32", "^-"),
}


def true_coefficients(example: int, n: int, random: np.random.Generator) -> np.ndarray:
    if example == 1:
        width, signal = int(4 * n**0.25) - 5, np.array([11 / 4, -23 / 6, 37 / 12, -13 / 9, 1 / 3])
    else:
        width = int(7 * n**0.25)
        signal = random.uniform(0.5, 1.5, width // 3)
    return np.pad(signal, (0, width - len(signal)))


def settings(width: int) -> list[dict]:
    """In the order of STYLES. The paper's Cn has no floor at 1."""
    criteria = bicsel.ModifiedBIC(cn=math.log(math.log(width))), "gcv"
    papers = product(("adaptive-lasso", "one-step-scad"), criteria)
    return [*({"method": method, "criterion": criterion} for method, criterion in papers), {}]


def model_error(miss: np.ndarray) -> float:
    """miss' Sigma miss, where all correlations are 0.5."""
    return (miss @ miss + miss.sum() ** 2) / 2


def simulate(example: int, n: int, samples: int) -> list[dict]:
    random, rows = np.random.default_rng([example, n]), []
    for _ in range(samples):
        beta = true_coefficients(example, n, random)
        X = (random.standard_normal((n, len(beta))) + random.standard_normal((n, 1))) * 0.5**0.5
        centred = X - X.mean(axis=0)
        noises = random.standard_normal(n), random.laplace(0, 0.5**0.5, n)
        for kind, noise in zip(NOISES, noises, strict=True):
            y = X @ beta + noise
            full_error = model_error(np.linalg.solve(centred.T @ centred, centred.T @ y) - beta)
            for name, options in zip(STYLES, settings(len(beta)), strict=True):
                selection, found = bicsel.select(X, y, threads=1, **options), np.zeros(len(beta))
                found[selection.support] = list(selection.coef.values())
                scores = model_error(found - beta) / full_error, len(selection.terms), all((found != 0) == (beta != 0))
                rows.append({"example": example, "noise": kind, "n": n, "fit": name, "true": np.count_nonzero(beta)}
                            | dict(zip(MEASURES, scores, strict=True)))  # fmt: skip
    return rows


def study(samples: int) -> pl.DataFrame:
    cases = list(product((2, 1), SIZES[::-1], [samples]))  # the longest first
    bicsel.select(np.eye(9, 2), np.arange(9.0))  # any compiling is done once, before the workers start
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,), mp_context=get_context("spawn")) as pool:
        rows = [row for part in pool.map(simulate, *zip(*cases, strict=True)) for row in part]
    measures = pl.median("mrme"), pl.mean("size"), pl.mean("correct"), pl.first("true")
    return pl.DataFrame(rows).group_by("example", "noise", "n", "fit", maintain_order=True).agg(*measures).sort("n")


def draw(results: pl.DataFrame, title: str) -> Figure:
    figure = Figure((10, 6), layout="constrained")
    for ax, (example, measure) in zip(figure.subplots(2, 3).flat, product((1, 2), MEASURES), strict=True):
        for name, (colour, style) in STYLES.items():
            line = results.filter(example=example, fit=name)
            ax.plot(line["n"], line[measure], style, color=colour, label=name, fillstyle="none", linewidth=1.2)
        if measure == "size":
            ax.plot(line["n"], line["true"], color="black", linewidth=0.6, label="true size")
            handles = ax.get_legend_handles_labels()
        ax.set(xscale="log", xlabel="n", title=f"Example {example}: {MEASURES[measure]}")
        ax.set_xticks(SIZES, map(str, SIZES))
        ax.minorticks_off()
        if measure != "size":
            ax.set_ylim(0, 1.05)
    figure.legend(*handles, loc="outside lower center", ncols=6, frameon=False)
    figure.suptitle(title)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--output", type=Path, default=Path(), help="The folder for the figures.")
    arguments, started = parser.parse_args(), time.perf_counter()
    results = study(arguments.samples)
    for noise in NOISES:
        figure = draw(results.filter(noise=noise), f"{noise.capitalize()} noise, {arguments.samples} samples")
        figure.savefig(arguments.output / f"figure1-{noise}.png", dpi=90)
    ends = results.filter(pl.col("n").is_in((SIZES[0], SIZES[-1])), noise="normal").sort("example", maintain_order=True)
    print(bicsel.format_table(ends.drop("noise").with_columns(pl.col("mrme", "size").round(2))))
    shares = results.pivot("noise", index=("example", "n", "fit"), values="correct")
    change = (shares[NOISES[0]] - shares[NOISES[1]]).abs().max()
    print(f"The noise changes a share of correct models by at most {change:.3f}.")
    print(f"{arguments.samples * len(results):,} selections in {time.perf_counter() - started:.0f} s.")


if __name__ == "__main__":
    main()
