"""Consistency in additive models (Lian 2014): the share of exactly right models as n grows and p grows faster.

    python examples/additive.py --output docs/figures

Four of the p = n^2 / 20 variables matter, through the test functions of Huang, Horowitz and Wei (2010). The criterion
"semiparametric-bic" is the formula that bicsel implements, which was not checked against the paper's full text.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from os import cpu_count
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib.figure import Figure

import bicsel

SIZES = (100, 200, 300, 400)
SPREAD = 1.27
NOISES = {  # each with variance 1
    "normal": lambda random, n: random.standard_normal(n),
    "uniform": lambda random, n: random.uniform(-(3**0.5), 3**0.5, n),
    "skewed": lambda random, n: random.exponential(1, n) - 1,
}
FITS = {
    "subsets, semiparametric BIC": {"criterion": "semiparametric-bic"},
    "adaptive group lasso, semiparametric BIC": {"method": "adaptive-lasso", "criterion": "semiparametric-bic"},
    "subsets, plain BIC": {"criterion": "bic"},
    "adaptive group lasso, plain BIC": {"method": "adaptive-lasso", "criterion": "bic"},
    "bicsel default": {},
}


def signal(X: np.ndarray) -> np.ndarray:
    third, sine, cosine = np.sin(2 * np.pi * X[:, 2]), np.sin(2 * np.pi * X[:, 3]), np.cos(2 * np.pi * X[:, 3])
    fourth = 0.1 * sine + 0.2 * cosine + 0.3 * sine**2 + 0.4 * cosine**3 + 0.5 * sine**3
    return 5 * X[:, 0] + 3 * (2 * X[:, 1] - 1) ** 2 + 4 * third / (2 - third) + 6 * fourth


def simulate(n: int, noise: str, sample: int) -> list[dict]:
    random = np.random.default_rng([n, sample])
    X = random.random((n, n**2 // 20))
    y = signal(X) + SPREAD * NOISES[noise](random, n)
    rows = []
    for name, options in FITS.items():
        support = bicsel.select(X, y, smooth="all", threads=1, **options).support
        found = {"correct": support.tolist() == [0, 1, 2, 3], "false": int(np.count_nonzero(support > 3))}
        rows.append({"noise": noise, "n": n, "p": X.shape[1], "fit": name, **found})
    return rows


def draw(results: pl.DataFrame) -> Figure:
    figure = Figure((10, 3.9), layout="constrained")
    for ax, noise in zip(figure.subplots(1, len(NOISES), sharey=True), NOISES, strict=True):
        for name, style in zip(FITS, ("C0o-", "C1s-", "C0o:", "C1s:", "C2^-"), strict=True):
            line = results.filter(noise=noise, fit=name)
            ax.plot(line["n"], line["correct"], style, label=name, fillstyle="none")
        ax.set(title=f"{noise} noise", ylim=(-0.03, 1.03), xlabel="n (p)")
        ax.set_xticks(SIZES, [f"{n}\n({p:,})" for n, p in line.select("n", "p").rows()])
    figure.axes[0].set_ylabel("share of exactly right models")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False, fontsize=9)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--samples", type=int, default=30)
    parser.add_argument("--output", type=Path, default=Path(), help="The folder for the figure.")
    arguments = parser.parse_args()
    cases = product(SIZES, NOISES, range(arguments.samples))
    with ThreadPoolExecutor(cpu_count()) as pool:
        rows = [row for part in pool.map(simulate, *zip(*cases, strict=True)) for row in part]
    results = pl.DataFrame(rows).group_by("noise", "n", "p", "fit", maintain_order=True).mean()
    results = results.with_columns(pl.col("correct", "false").round(2))
    draw(results).savefig(arguments.output / "additive.png", dpi=90)
    for title, values in (("Share of exactly right models", "correct"), ("Mean number of false terms", "false")):
        table = results.pivot("n", index=("fit", "noise"), values=values).sort("fit", maintain_order=True)
        print(f"{title}, by n\n\n{bicsel.format_table(table)}")


if __name__ == "__main__":
    main()
