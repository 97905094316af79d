"""The quick look for dependence that nobody named. It must cost independent rows next to nothing."""

import math
from typing import NamedTuple

import numpy as np

from bicsel.data import Table
from bicsel.design.base import ranges
from bicsel.effort import EFFORT
from bicsel.engine import Fit, Problem
from bicsel.kernels.repeats import CLUSTERED, FEWEST, repeat_gains
from bicsel.support import Floats, Ints

FEWEST_ROWS = 30
_RUNS = 16  # of rows, spread over a tall table


class Look(NamedTuple):
    """Some columns in some rows, and the residuals of the base model and of the winner there."""

    positions: list[int]  # of the rows of `block`: numbers, and then the codes of factors and IDs
    numbers: int
    block: Floats
    residuals: Floats
    rows: slice | Ints


def gains_of(block: np.ndarray, residuals: Floats, probe: int = -1) -> Floats:
    """As `repeat_gains` gives them."""
    block = np.array(block, np.float64, order="C")
    return repeat_gains(block, block.view(np.int64), np.array(residuals, order="C"), probe)


def alarm_level(problem: Problem) -> float:
    """A gain that independent rows reach about once in a thousand looks."""
    return 1.5 * math.log(problem.design.rows) + 2


def is_worth_a_closer_look(problem: Problem, fit: Fit | None) -> bool:
    rows = problem.design.rows
    if rows < FEWEST_ROWS or not len(problem.candidates):
        return False
    look = look_at(problem, fit, max(EFFORT.looked_rows, int(30 * math.sqrt(rows))), problem.design.cheap_tiles)
    gains = gains_of(look.block, look.residuals, int(4.5 * math.sqrt(rows)))
    alarms = gains[:, CLUSTERED:] > alarm_level(problem)
    table, known = problem.terms.table, problem.terms.table.rows
    if fit is None:
        return bool(alarms[look.numbers : -1].any())
    if known.time is not None:
        return bool(alarms[:, 0].any())
    return bool(np.count_nonzero(alarms)) or _may_be_out_of_order(problem, table, look, gains[:-1, 0])


def _may_be_out_of_order(problem: Problem, table: Table, look: Look, levels: Floats) -> bool:
    """Whether some column could be time in another order than the rows': of a panel's known units, or of one series."""
    rows, known = table.rows.count, table.rows
    if known.clusters or known.absorbed or len(table.keep):
        units = [each.labels for each in (*known.clusters, *known.absorbed)]
        units += [table.factors[at] for at in table.keep if at in table.factors]
        spans = np.outer([len(each.levels) for each in units], levels) / rows
        if ((spans >= 1) & (spans < 4)).any():
            return True
    for at in time_like(problem, look):
        order = look.block[at].argsort(kind="stable")
        if gains_of(look.block[:0], look.residuals[:, order])[-1, -1] > alarm_level(problem):
            return True
    return False


def time_like(problem: Problem, look: Look) -> list[int]:
    """Dates, and whole numbers that are spread as a count of the rows is."""
    table, numbers = problem.terms.table, look.block[: look.numbers]
    if not table.named:
        return []
    spreads = np.ptp(numbers, axis=1).tolist()
    counts = (at for at, spread in enumerate(spreads) if 0.95 <= (spread + 1) / table.rows.read <= 1 and not spread % 1)
    return [*(at for at, position in enumerate(look.positions) if position in table.dates), *counts]


def _looked_terms(problem: Problem, fit: Fit | None) -> Ints:
    """The winner's, which dependence would have brought in; the first few; and those that could be IDs or times."""
    terms, design, most = problem.terms, problem.design, EFFORT.looked_columns
    if terms.count <= 3 * most:
        return (terms.positions >= 0).nonzero()[0]
    plain = problem.unwhitened or problem
    (spread,) = (plain.scaling.variances[design.starts[:-1]] >= 2).nonzero()  # as five whole numbers are
    if len(spread) > most and design.cheap_tiles and not design.is_sparse:
        spread = spread[~(design.top(2, design.starts[spread]) % 1).any(axis=1)]
    chosen = [plain.candidates[: most // 2], spread[:most], terms.kept.nonzero()[0][:most]]
    if fit is not None:
        chosen.append(fit.quadratic.terms[: 2 * most])
    if terms.table.dates:
        chosen.append(np.flatnonzero(np.isin(terms.positions, list(terms.table.dates)))[:most])
    return np.array(sorted({term for some in chosen for term in some.tolist() if terms.positions[term] >= 0}), np.int64)


def look_at(problem: Problem, fit: Fit | None, most_rows: int, reads: bool) -> Look:
    """Unless it `reads` X, it has only the factors and the base model."""
    design, table, family = problem.design, problem.terms.table, problem.family
    terms, fit = (_looked_terms(problem, fit), fit) if reads else (problem.candidates[:0], None)
    if table.factors:
        terms = terms[~np.isin(problem.terms.positions[terms], list(table.factors))]
    columns, is_tall = design.starts[terms], design.rows > most_rows
    if in_part := is_tall and family.is_rowwise and fit is not None:
        columns = np.concatenate([columns, fit.quadratic.columns])  # type: ignore[union-attr]
    block, rows = _sample(problem, columns, most_rows) if is_tall else (design.block(slice(None), columns), slice(None))
    etas = [problem.null.base_coef.dot(problem.base.free[:, rows] if in_part else problem.base.free)]
    if fit is not None and in_part:
        etas.append(fit.base_coef @ problem.base.free[:, rows] + fit.quadratic.to_raw(fit.coef) @ block[len(terms) :])
        weights, offset = (None if each is None else each[rows] for each in (family.weights, family.offset))
        y = family.y[..., rows]
        residuals = [family.at(eta if offset is None else eta + offset, y, weights).residual for eta in etas]
    else:
        etas += [] if fit is None else [fit.linear_predictor()]
        residuals = [family.innovations(eta)[rows] for eta in etas]
    positions, block = problem.terms.positions[terms].tolist(), block[: len(terms)]
    if labels := _labels(table):
        positions += labels
        block = np.concatenate([block, [codes[rows] for codes in labels.values()]])
    return Look(positions, len(terms), block, np.array(residuals), rows)


def _sample(problem: Problem, columns: Ints, count: int) -> tuple[Floats, Ints]:
    design, length = problem.design, count // _RUNS
    tops = np.arange(_RUNS) * (design.rows // _RUNS)
    rows = ranges(tops, tops + length)
    if len(columns) and not design.cheap_tiles:  # one read, of as many rows as hold some million values
        height = min(design.rows, max(count, (1 << 24) // max(len(columns), 1)))
        rows = ranges(tops := np.arange(_RUNS) * (height // _RUNS), tops + length)
        return design.block(slice(0, height), columns)[:, rows], rows
    return np.concatenate([design.block(slice(top, top + length), columns) for top in tops.tolist()], axis=1), rows


def _labels(table: Table) -> dict[int, Ints]:
    """By position, the codes of the factors with the most levels, of IDs, and of the groupings that are known."""
    if not (table.factors or table.labels or table.rows.are_dependent):
        return {}
    known = {-1 - at: each.labels for at, each in enumerate((*table.rows.clusters, *table.rows.absorbed))}
    found = [(at, each) for at, each in {**table.factors, **table.labels}.items() if len(each.levels) >= FEWEST]
    found.sort(key=lambda item: -len(item[1].levels))
    chosen = {**dict(found[: 2 * EFFORT.looked_columns]), **known}
    return {at: np.where(each.codes < 0, -1 - np.arange(len(each.codes)), each.codes) for at, each in chosen.items()}
