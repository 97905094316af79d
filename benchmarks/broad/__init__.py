"""The broad battery, which judges every change to a default: real tables, and problems drawn at random."""

import contextlib
import io
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.table import show, verdict

HEADER = ("Kind", "Fits", "Clear effects", "Missed", "False terms on noise", "Errors", "EBIC's errors", "Seconds")


def case_of(part, seed, number):
    from benchmarks.broad import drawn, real

    with contextlib.redirect_stdout(io.StringIO()):
        return (real.real_case if part == "real" else drawn.drawn_case)((seed, number))


def _one(job):
    from benchmarks.broad.judge import judge

    try:
        with threadpool_limits(1):
            return None if (case := case_of(*job)) is None else judge(case)
    except Exception as error:
        raise RuntimeError(f"in case {job}") from error


def run(options):
    count = options.samples or 3000
    sizes = {"drawn": count, "real": count // 3}
    jobs = [(part, options.seed, at) for part, size in sizes.items() if options.wants(part) for at in range(size)]
    with ProcessPoolExecutor(options.threads, get_context("spawn")) as pool:
        report([found for found in pool.map(_one, jobs, chunksize=10) if found is not None])


def report(verdicts):
    answered, tables = [each for each in verdicts if not each.refusal], defaultdict(lambda: defaultdict(list))
    for each in answered:
        for aspect, kind in each.kinds.items():
            tables[aspect][kind].append(each)
    for aspect, kinds in tables.items():
        show(aspect, HEADER, [_line(kind, kinds[kind]) for kind in sorted(kinds)])
    show("All", HEADER, [_line("all", answered)])
    missed, clear = sum(len(each.clear_missed) for each in answered), sum(each.clear for each in answered)
    print(f"\n{verdict('Under 0.3% of clear effects missed', missed < 0.003 * clear)}.")
    print(f"{len(verdicts) - len(answered)} problems were refused, as when a response has one class.")
    for title, badness in _WORST.items():
        worst = sorted(filter(badness, answered), key=badness, reverse=True)[:12]
        lines = [
            (
                x.name,
                x.shape,
                "; ".join(x.kinds.values()),
                x.false,
                x.missed,
                x.clear_missed[:2],
                x.ebic,
                f"{x.seconds:.2f}",
            )
            for x in worst
        ]
        show(title, ("Case", "Size", "Kind", "False", "Missed", "Clear and missed", "EBIC's errors", "Seconds"), lines)


_WORST = {
    "Most clear effects missed": lambda each: len(each.clear_missed),
    "Most false terms": lambda each: each.false,
    "Slowest": lambda each: each.seconds,
}


def _line(kind, verdicts):
    on_noise = [each.false for each in verdicts if not each.has_signal]
    errors = np.mean([each.false + each.missed for each in verdicts])
    return (
        kind, len(verdicts), sum(each.clear for each in verdicts), sum(len(each.clear_missed) for each in verdicts),
        f"{np.mean(on_noise):.2f}" if on_noise else "", f"{errors:.2f}",
        f"{np.mean([each.ebic for each in verdicts]):.2f}", f"{np.mean([each.seconds for each in verdicts]):.3f}",
    )  # fmt: skip
