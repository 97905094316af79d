"""Times one job: warm, as the median of repeats."""

from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from benchmarks.workers import PATIENCE

SLOW = 0.7  # seconds; a peer that takes longer gets one run
BATCH = 0.02  # seconds; shorter jobs are repeated between two readings of the clock
BUDGET = 0.25  # seconds of repeats, of which there are at least three


@dataclass
class Timing:
    seconds: float
    runs: int
    memory: float  # extra peak bytes
    reply: dict


def measure(pool, job, data, limit):
    """`limit` is the time-out of a peer's first run."""
    own = job.tool == "bicsel"
    _warm(pool, job, data, own)
    worker = pool.prepare(job, data)
    worker.ask("release")
    before = worker.memory(reset=True)
    reply = worker.ask("run", PATIENCE if own else limit, repeats=1)
    memory, first = max(worker.memory() - before, 0), reply["seconds"]
    if first > (5 * SLOW if own else SLOW):
        return Timing(first, 1, memory, reply)
    times, runs = [], 0
    repeats, spent = int(BATCH / first) + 1, 0.0
    while len(times) < 3 or spent < BUDGET:
        times.append(worker.ask("run", repeats=repeats)["seconds"])
        runs, spent = runs + repeats, spent + repeats * times[-1]
        repeats = int(BATCH / times[-1]) + 1
    return Timing(median(times), runs, memory, reply)


def _warm(pool, job, data, own):
    """bicsel may compile for a shape, so it warms up on the data. A slow peer cannot afford that, and gets a corner."""
    if own:
        brief = {"time_limit": 1} if "time_limit" in job.settings else {}
        pool.prepare(replace(job, settings=job.settings | brief), data).ask("run", repeats=1)
    elif (key := (job.name, data.family, data.strata is None)) not in pool.worker(job.tool).warmed and isinstance(
        data.X, np.ndarray
    ):
        worker = pool.prepare(job, data.corner(200, 20))
        worker.ask("run", repeats=1)
        worker.warmed.add(key)
