"""Times several jobs on one design and prints their table."""

from dataclasses import dataclass, field

import numpy as np

from benchmarks import table
from benchmarks.criterion import refit_score
from benchmarks.peers import ToolError
from benchmarks.timing import Timing, measure
from benchmarks.workers import Job, TimedOut

LARGE = 100e6  # bytes of X from which extra memory has a target


@dataclass
class Entry:
    job: Job
    kind: str = ""  # peers of one kind compete, and the fastest sets the pace
    targets: dict = field(default_factory=dict)  # kind of peer -> the speed-up that is due, or None for a bare ratio
    proof_within: float | None = None


def race(run, design, entries, limit, criterion="ebic"):
    entries = [entry for entry in entries if entry.job.tool in run.pool.tools]
    if not entries or not run.wants(design.name):
        return
    try:
        data = design.sample(run.seed)
    except FileNotFoundError as error:
        print(f"\nSkipped {design.name}: {error}.")
        return
    limit = run.timeout or limit
    results, paces = [], {}
    for entry in entries:
        try:
            result = measure(run.pool, entry.job, data, limit)
            paces.setdefault(entry.kind, []).append((result.seconds, False))
        except ToolError as error:
            result = error
            if isinstance(error, TimedOut):
                paces.setdefault(entry.kind, []).append((limit, True))
        results.append(result)
    size = data.X.nbytes if isinstance(data.X, np.ndarray) else data.X.data.nbytes + data.X.indices.nbytes
    header = [
        "Job",
        "ms",
        "Runs",
        "Speed-up on the fastest peer",
        "Extra MB",
        "False + missed",
        criterion.upper(),
        "Note",
    ]
    lines = []
    for entry, result in zip(entries, results, strict=True):
        if not isinstance(result, Timing):
            lines.append([entry.job.name, *[""] * 6, result])
            continue
        support = result.reply["support"]
        lines.append([
            entry.job.name,
            f"{1000 * result.seconds:,.{2 if result.seconds < 0.1 else 0}f}",
            result.runs,
            "; ".join(_ratio(entry, result, kind, min(paces[kind])) for kind in entry.targets if kind in paces),
            _memory(entry, result, size, data.smooth),
            f"{len(support)} terms" if data.truth is None else "{} + {}".format(*data.errors(support)),
            "" if (score := refit_score(data, support, criterion)) is None else f"{score:.1f}",
            _note(entry, result),
        ])  # fmt: skip
    table.show(f"{design.name} (X: {size / 1e6:,.1f} MB)", header, lines)


def _ratio(entry, result, kind, pace):
    """Against a peer that timed out, the ratio is a lower bound."""
    (seconds, timed_out), due = pace, entry.targets[kind]
    ratio = seconds / result.seconds
    text = f"{'over ' if timed_out else ''}{ratio:,.2f}x {kind}"
    if due is None:
        return text
    return f"{text} ({table.verdict(f'{due}x', True if ratio >= due else None if timed_out else False)})"


def _memory(entry, result, size, smooth):
    if np.isnan(result.memory):
        return ""
    size /= 2 if entry.job.settings.get("dtype") == "float32" else 1
    text = f"{result.memory / 1e6:,.0f}" + (f" = {result.memory / size:.2f} X" if size > LARGE / 10 else "")
    due = entry.job.tool == "bicsel" and size > LARGE and not smooth
    return f"{text} ({table.verdict('0.25', result.memory <= size / 4)})" if due else text


def _note(entry, result):
    proven = result.reply.get("proven")
    if entry.proof_within:
        met = proven and result.seconds <= entry.proof_within
        return f"{'proven' if proven else 'no proof'} ({table.verdict(f'{entry.proof_within} s', met)})"
    return "proven" if proven else "chose the path's last point" if result.reply.get("at_end") else ""
