"""Times every method, family and evidence function on shapes that no other suite has, to find the slow corners.

python -m benchmarks.sweep [PATTERN]
"""

import re
import sys
import time

import numpy as np

import bicsel
from benchmarks import rows
from bicsel.options.methods import METHODS

SHAPES = [(120, 15, 4), (30_000, 60, 8), (350, 6000, 6)]
FAMILIES = {"gaussian": (0.3, 1.2), "binomial": (0.6, 1.5), "poisson": (0.2, 0.5), "cox": (0.3, 0.9)}


def jobs(X, y, family):
    def select(**options):
        return bicsel.select(X, y, family=family, **options)

    for method in METHODS:
        yield method, lambda method=method: select(method=method, **({"time_limit": 1} if method == "subset" else {}))
    for criterion in ("bic", "aic", "cv"):
        yield criterion, lambda criterion=criterion: select(criterion=criterion)
    yield "groups", lambda: select(groups=np.arange(X.shape[1]) // 3)
    yield "group scad", lambda: select(groups=np.arange(X.shape[1]) // 3, method="scad")
    yield "smooth", lambda: select(smooth="all")
    chosen = select()
    yield "alternatives", chosen.alternatives
    yield "inclusion", chosen.inclusion
    yield "evaluate", lambda: bicsel.evaluate(X, y, family=family)
    yield "stability", lambda: bicsel.stability(X, y, family=family)
    yield "effect", lambda: bicsel.effect(X, y, "x0", family=family)


def milliseconds(job):
    """The faster of two runs, since the first may compile."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return f"{1000 * min(times):,.0f}" if min(times) > 0.01 else f"{1000 * min(times):.1f}"


def main(pattern=""):
    titled = False
    for family, size in FAMILIES.items():
        for shape in SHAPES:
            label = f"{family} {shape[0]}x{shape[1]}"
            if not re.search(pattern, label):
                continue
            kind = {} if family == "gaussian" else {"generator": rows.glm, "family": family}
            data = rows.row("sweep", *shape, "factors", 0.4, size=size, **kind).sample()
            times = {name: milliseconds(job) for name, job in jobs(data.X, data.y, family)}
            if not titled:
                titled = True
                print("| ms |", " | ".join(times), "|\n|" + "---|" * (len(times) + 1))
            print(f"| {label} |", " | ".join(times.values()), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
