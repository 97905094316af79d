"""The error suites: false plus missed terms per fit, beside the best single peer."""

import sys
from functools import cache as remember
from functools import partial

import numpy as np

from benchmarks import cache, rows, table
from benchmarks.peers import ToolError
from benchmarks.workers import Job

DEFAULT = Job("bicsel", "")
MCP = Job("grpreg", "MCP + EBIC", {"method": "mcp"})


def gaussian(run):
    jobs = [DEFAULT, Job("glmnet", "CV 1 se", {"cv": True}), MCP]
    jobs += [Job("abess", f"{cap} cap", {"cap": cap}) for cap in ("own", "common")]
    shares = {"standard": 0.4, "further": 0.4, "real data, signal": 1.0}
    suite(run, [(group, designs, jobs, shares.get(group)) for group, designs in rows.ERRORS.items()])


def additive(run):
    jobs = [DEFAULT, MCP, Job("grpreg", "MCP + EBIC, own df", {"method": "mcp", "own_df": True})]
    lines = [DEFAULT, Job("bicsel", "without smooth", {"smooth": None})]
    groups = rows.ADDITIVE_ERRORS.items()
    suite(run, [(g, designs, *((lines, None) if g == "linear truths" else (jobs, 0.4))) for g, designs in groups])


def glm(run):
    jobs = [DEFAULT, Job("glmnet", "lasso + EBIC"), MCP]
    jobs += [Job("abess", "to 12 terms", {"cap": 12})]  # twice the largest truth; larger sizes take it seconds a fit
    suite(run, [(family, designs, jobs, 1.0) for family, designs in rows.GLM_ERRORS.items()])


def suite(run, groups):
    """A group is a name, designs, jobs (the default first) and the share of the best peer's errors that is allowed."""
    version = remember(partial(cache.version, run.pool))
    for group, designs, jobs, share in groups:
        designs = [design for design in designs if run.wants(f"{group} {design.name}")]
        if designs:
            _report(group, designs, jobs, share, [_measure(run, design, jobs, version) for design in designs])


def _measure(run, design, jobs, version):
    """For each job an array with a line per sample (see `_tally`), or the reason why there is none."""
    print(design.name, file=sys.stderr)
    results = [[] for _ in jobs]
    for index in range(run.samples or design.samples):
        data = design.sample(run.seed, index)
        for i, job in enumerate(jobs):
            if isinstance(results[i], str):
                continue
            select = partial(_select, run.pool, job, data)
            try:
                if job.tool == "bicsel":
                    reply = select()
                else:
                    reply = cache.selection(job, version(job.tool), design, run.seed, index, data, select)
                results[i].append(_tally(data, reply))
            except ToolError as error:
                results[i] = f"{error} (sample {index})" if index else str(error)
    return [result if isinstance(result, str) else np.array(result) for result in results]


def _select(pool, job, data):
    if job.tool not in pool.tools:
        raise ToolError("not run")
    return pool.prepare(job, data).ask("run", repeats=1)


def _tally(data, reply):
    """False terms, missed terms; straight effects that were called linear, that were selected, and in all."""
    straight = set(data.straight if data.smooth else [])
    linear, found = (len(straight.intersection(reply.get(part, []))) for part in ("linear", "support"))
    return *data.errors(reply["support"]), linear, found, len(straight)


def _report(group, designs, jobs, share, results):
    lines = []
    for design, row in zip(designs, results, strict=True):
        samples = next((len(result) for result in row if not isinstance(result, str)), "")
        lines.append([design.name, samples, *map(_cell, row), _row_target(group, row[0])])
    totals = [
        None if any(isinstance(result, str) for result in column) else sum(r[:, :2].mean(0).sum() for r in column)
        for column in zip(*results, strict=True)
    ]
    lines.append(["**Total**", "", *("" if total is None else f"{total:.2f}" for total in totals), ""])
    table.show(
        f"{group}: mean errors (false + missed)", ["Design", "Samples", *(j.name for j in jobs), "Target"], lines
    )
    if totals[0] is not None:
        _conclude(jobs, totals, share, np.concatenate([row[0] for row in results]))


def _cell(result):
    if isinstance(result, str):
        return result
    false, missed = result[:, :2].mean(0)
    return f"{false + missed:.2f} ({false:.2f} + {missed:.2f})"


def _row_target(group, result):
    if isinstance(result, str):
        return ""
    if group == "pure noise":
        empty = np.mean(result[:, 0] == 0)
        return table.verdict(f"{empty:.0%} empty, 90% due", empty >= 0.9)
    return table.verdict("under 0.5 false", result[:, 0].mean() < 0.5) if group == "real data, null" else ""


def _conclude(jobs, totals, share, tallies):
    own, *others = totals
    known = [(total, job.name) for job, total in zip(jobs[1:], others, strict=True) if total is not None]
    if known:
        best, name = min(known)
        ratio = f", ratio {own / best:.2f}" if best else ""
        met = None if share is None else own <= share * best and (share < 1 or own < best)
        if met and None in others:
            met = None
        target = "" if share is None else " " + table.verdict(f"Target {share:g}", met) + "."
        print(f"\nAgainst {name}: {own:.2f} to {best:.2f}, difference {own - best:+.2f}{ratio}.{target}")
    linear, found, straight = tallies[:, 2:].sum(0)
    if found:
        target = table.verdict("Target 90%", linear >= 0.9 * found)
        print(
            f"\nOf {straight} straight effects {found} were selected, {linear / found:.0%} of them as linear. {target}."
        )
