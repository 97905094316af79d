"""What the fronts add to the array call: frames, the estimator and the command.

    python benchmarks/interfaces.py                  # 300x20000 and the small file
    python benchmarks/interfaces.py 300x200000 2000000x50

"bare" is the array call plus the least that the front must do: polars' read_csv or the frame's to_numpy. For the
command, both sides are whole processes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import bicsel

BARE_SCRIPT = """
import sys, polars, bicsel
table = polars.read_csv(sys.argv[1]).to_numpy()
print(bicsel.select(table[:, 1:], table[:, 0]).summary())
"""
PEER_SCRIPT = """
import sys, pandas
from sklearn.linear_model import LassoLarsIC
table = pandas.read_csv(sys.argv[1])
print(LassoLarsIC("bic").fit(table.drop(columns="y"), table["y"]).coef_)
"""


def compare(title: str, ours: Callable[[], object], other: Callable[[], object], repeats: int) -> None:
    """The best of several runs each, taken in turn so that a busy machine slows both."""
    best = [np.inf, np.inf]
    for _ in range(repeats):
        for side, job in enumerate((ours, other)):
            start = time.perf_counter()
            job()
            best[side] = min(best[side], time.perf_counter() - start)
    print(f"{title:<44}{best[0]:9.3f}{best[1]:9.3f}{best[0] / best[1]:7.2f}", flush=True)


def process(*arguments: str) -> Callable[[], object]:
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def simulate(rows: int, width: int, path: Path) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    values = rng.standard_normal((width + 1, rows))
    values[0] += values[1:6].sum(axis=0)
    frame = pl.DataFrame({f"c{index}" if index else "y": row for index, row in enumerate(values.round(4))})
    frame.write_csv(path)
    return frame


def large(shape: str, path: Path, repeats: int) -> None:
    rows, width = map(int, shape.split("x"))
    polars_frame = simulate(rows, width, path)
    pandas_frame = pd.DataFrame(polars_frame.to_numpy(), columns=polars_frame.columns, copy=False)
    y = polars_frame["y"].to_numpy()
    for library, frame in (("polars", polars_frame), ("pandas", pandas_frame)):

        def bare(frame: pl.DataFrame | pd.DataFrame = frame) -> object:
            return bicsel.select(frame.to_numpy()[:, 1:], y)

        compare(f"{shape} {library} frame / bare", lambda frame=frame: bicsel.select(frame, "y"), bare, repeats)
    X = pandas_frame.iloc[:, 1:]
    for kind, given in (("array", X.to_numpy()), ("pandas", X)):
        compare(f"{shape} estimator, {kind} / bare", lambda X=given: bicsel.BICRegressor().fit(X, y), bare, repeats)
    command = process("-m", "bicsel", "select", str(path), "--response", "y")
    compare(f"{shape} command / bare", command, process("-c", BARE_SCRIPT, str(path)), min(repeats, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shapes", nargs="*", default=["300x20000"], metavar="ROWSxCOLUMNS")
    parser.add_argument("--repeats", type=int, default=4)
    arguments = parser.parse_args()
    print(f"{'seconds':<44}{'ours':>9}{'other':>9}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        simulate(442, 10, path)
        command = process("-m", "bicsel", "select", str(path), "--response", "y")
        compare(
            "442x10 command / LassoLarsIC script", command, process("-c", PEER_SCRIPT, str(path)), arguments.repeats
        )
        for shape in arguments.shapes:
            large(shape, path, arguments.repeats)


if __name__ == "__main__":
    main()
