"""Passes, time, memory and network traffic on data that stays on disk. Prints the tables of docs/scale.md.

Each job runs in a process of its own. The data, 9 GB at most, lies in a temporary folder. Needs Linux.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import large_data, peers
from benchmarks.table import show, verdict

CAP = 2_000_000_000


def job(*arguments, python=sys.executable, module="benchmarks.tools.on_disk"):
    command = [python, "-m", module, *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=peers.ROOT).stdout)


def size(rows, columns):
    return f"{rows:,} x {columns:,}"


def cost(run):
    return f"{run['seconds']:.1f}", f"{run['cpu']:.1f}", f"{run['peak'] / 1e9:.2f}"


def found(run, truth):
    return f"{len(set(run['terms']) & set(truth))} of {len(truth)}, {len(set(run['terms']) - set(truth))} false"


COST = ("Seconds", "CPU seconds", "Peak GB")


def genotypes(folder, scale, with_adelie):
    runs, lines, (samples, variants) = {}, [], (2000, round(1e6 * scale))
    for shape in ((samples, variants // 10), (10 * samples, variants // 10), (samples, variants)):
        truth = large_data.write_plink(folder, *shape)
        runs[shape] = run = job(folder / "genotypes.bed", folder / "small" / "genotypes.bed")
        met = verdict("15 passes, 1 GB", run["passes"] <= 15 and run["peak"] < 1e9)
        lines.append(("bicsel", size(*shape), f"{run['passes']:.2f}", *cost(run), found(run, truth), met))
    if with_adelie:
        run = job(folder, *shape, python=peers.command("adelie")[0], module="benchmarks.tools.adelie_genotypes")
        lines.append(("adelie, converting the file", size(*shape), "", *cost(run["conversion"]), "", ""))
        lines.append(("adelie, lasso path", size(*shape), "", *cost(run), found(run, truth), ""))
    show("Genotypes from a .bed file", ("Tool", "Size", "Passes", *COST, "Found", "Target"), lines)
    small, tall, wide = runs.items()
    return [("Genotypes, n", small, tall), ("Genotypes, p", small, wide)]


def parquet(folder, scale):
    runs, lines, rows = {}, [], round(2e7 * scale)
    for shape in ((rows // 100, 100), (rows // 100, 1000), (rows // 10, 100), (rows, 100)):
        parts = folder / "parts"
        truth = large_data.write_parquet(parts, *shape)
        runs[shape] = run = job(parts, folder / "small", "--cap", CAP)
        met = verdict("2 passes, 2 GB", run["passes"] <= 2 and run["peak"] < CAP) if shape[1] == 100 else ""
        lines.append((size(*shape), f"{run['passes']:.2f}", *cost(run), found(run, truth), met))
        if shape[0] == rows // 10:
            cluster = shape, job(parts, folder / "small", "--workers", 2)
        shutil.rmtree(parts)
    show("Gaussian data from Parquet, under a 2 GB cap", ("Size", "Passes", *COST, "Found", "Target"), lines)
    (rows, columns), run = cluster
    size_of_x = 4 * rows * columns
    lines = [(step, f"{n / 1e6:.1f}", f"{n / rows:.1f}", f"{n / size_of_x:.1%}") for step, n in run["traffic"]]
    show(f"Traffic for {size(rows, columns)} on two workers", ("Step", "MB", "Bytes a row", "Share of X"), lines)
    narrow, wide, short, tall = runs.items()
    return [("Parquet, n", short, tall), ("Parquet, p", narrow, wide)]


def growth(pairs):
    lines = []
    for name, (first, small), (second, large) in pairs:
        ratios = [large[key] / small[key] for key in ("seconds", "cpu", "peak")]
        met = verdict("10x", max(ratios) <= 10)
        lines.append((name, size(*first), size(*second), *(f"{ratio:.1f}x" for ratio in ratios), met))
    show("Growth with ten times the data", ("Data", "From", "To", "Time", "CPU time", "Memory", "Target"), lines)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="a share of the full sizes, such as 0.1")
    parser.add_argument("--no-adelie", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if shutil.disk_usage(folder).free < 1e10 * options.scale:
            sys.exit(f"{folder.parent} needs {10 * options.scale:g} GB free. Set TMPDIR to a larger disk.")
        large_data.write_parquet(folder / "small", 20_000, 100)
        large_data.write_plink(folder / "small", 2000, 3000)
        pairs = genotypes(folder, options.scale, not options.no_adelie)
        for file in folder.glob("genotypes.*"):
            file.unlink()
        growth(pairs + parquet(folder, options.scale))


if __name__ == "__main__":
    main()
