"""The quick look for dependence that nobody named. It must cost independent rows next to nothing."""

import math
from typing import Any, NamedTuple

import numpy as np

from bicsel.data import Table, is_nested
from bicsel.design.base import ranges
from bicsel.effort import EFFORT
from bicsel.engine import Fit, Problem
from bicsel.families.base import Family
from bicsel.kernels.repeats import CLUSTERED, FEWEST, LEVELS, SERIAL, repeat_gains
from bicsel.support import Floats, Ints

FEWEST_ROWS = 30
_RUNS = 8  # of rows, spread over a tall table
_NO_RESPONSE = np.empty(0)


class Look(NamedTuple):
    """Some columns in some rows, and the residuals of the base model and of the winner there."""

    positions: list[int]  # of the rows of `block`; below zero for a grouping that is known
    labels: int  # how many of them, from the first, are the codes of factors and IDs
    suspects: int  # and how many are those or the winner's columns
    block: Floats
    residuals: Floats
    y: Floats
    rows: slice | Ints


def gains_of(block: np.ndarray, residuals: Floats) -> Floats:
    """As `repeat_gains` gives them for every column."""
    return repeat_gains(np.array(block, np.float64, order="C"), np.array(residuals, order="C"), _NO_RESPONSE, 0, 0)


def alarm_level(problem: Problem) -> float:
    """A gain that independent rows reach about once in a thousand looks."""
    return 1.5 * math.log(problem.design.rows) + 2


def is_worth_a_closer_look(problem: Problem, fit: Fit | None, base: Floats | None) -> bool:
    rows, table, level = problem.design.rows, problem.terms.table, alarm_level(problem)
    if rows < FEWEST_ROWS or not len(problem.candidates):
        return False
    look = look_at(problem, fit, base, max(EFFORT.looked_rows, int(20 * math.sqrt(rows))), problem.design.cheap_tiles)
    gains = repeat_gains(look.block, look.residuals, look.y, int(4 * math.sqrt(rows)), look.suspects)
    if fit is None or table.rows.time is not None:
        return bool(gains[: look.labels if fit is None else -1, CLUSTERED].max(initial=0) > level)
    if np.count_nonzero(gains[:, CLUSTERED:] > level):
        return True
    if (table.keep or table.rows.are_dependent) and _may_be_panel(table, look, gains[:-1, LEVELS]):
        return True
    if not table.named:
        return False
    orders = (look.block[at].argsort(kind="stable") for at in time_like(problem, look))
    return any(gains_of(look.block[:0], look.residuals[:, order])[-1, SERIAL] > level for order in orders)


def _may_be_panel(table: Table, look: Look, levels: Floats) -> bool:
    """Whether some column could be the time of units that are known, in another order than the rows'."""
    units = [each.labels for each in table.rows.groupings]
    for unit in units + [table.factors[at] for at in table.keep if at in table.factors]:
        codes, spans = unit.codes[look.rows], len(unit.levels) * levels / table.rows.count
        if any(not is_nested(codes, values) for values in look.block[(spans >= 1) & (spans < 4)]):
            return True
    return False


def time_like(problem: Problem, look: Look) -> list[int]:
    """Dates, and named whole numbers that are spread as a count of the rows is."""
    if not (table := problem.terms.table).named:
        return []
    spreads, dates = np.ptp(look.block, axis=1).tolist(), table.dates
    are_counts = [0.95 <= (spread + 1) / table.rows.read <= 1 and not spread % 1 for spread in spreads]
    return [at for at in range(look.labels, len(spreads)) if are_counts[at] or look.positions[at] in dates]


def _other_terms(problem: Problem) -> list[int]:
    """Beside the winner's: the first two, the kept ones, dates, and those with the spread of five whole numbers."""
    terms, design, most = problem.terms, problem.design.single, EFFORT.looked_columns
    variances = (problem.unwhitened or problem).scaling.single.variances
    (spread,) = ((variances if design.width == terms.count else variances[design.starts[:-1]]) >= 2).nonzero()
    if len(spread) > most and design.cheap_tiles and not design.is_sparse:
        spread = spread[~(design.top(2, design.starts[spread]) % 1).any(axis=1)]
    found = [*range(min(2, terms.count)), *spread[:most].tolist()]
    if len(terms.table.keep) or terms.table.dates:
        found += np.flatnonzero(terms.kept | np.isin(terms.positions, list(terms.table.dates)))[:most].tolist()
    return found


def look_at(problem: Problem, fit: Fit | None, base: Floats | None, most_rows: int, reads: bool, more: int = 0) -> Look:
    """With `more` of the first candidates. Unless it `reads` X, it has only the factors and the base model.

    `base` has that model's innovations, where they are not those of the problem's own family.
    """
    design, table, family, by_term = problem.design, problem.terms.table, problem.family, problem.terms.positions
    if fit is not None and not reads and base is None:  # a table may be sorted by one of the winner's factors
        is_factor = np.repeat(np.isin(by_term[fit.quadratic.terms], list(table.factors)), fit.quadratic.widths)
        base = family.innovations(
            fit.quadratic.linear_predictor(coef := fit.coef * is_factor, fit.quadratic.base_at(coef))
        )
    fit, labels = fit if reads else None, _labels(table)
    chosen = [] if fit is None else fit.quadratic.terms[: 2 * EFFORT.looked_columns].tolist()
    wanted = [*chosen, *_other_terms(problem), *problem.candidates[:more].tolist()] if reads else []
    found = {
        at: term
        for term, at in zip(wanted, by_term[wanted].tolist(), strict=True)
        if at >= 0 and at not in table.factors and at not in table.products
    }
    columns, is_tall = design.starts[list(found.values())], design.rows > most_rows
    if fit is not None and (is_local := family.is_rowwise):  # so that the residuals are needed in these rows alone
        columns = np.concatenate([columns, fit.quadratic.columns])
    block, rows = _sample(problem, columns, most_rows) if is_tall else (design.block(slice(None), columns), slice(None))
    if fit is not None and is_local:
        etas = np.array([problem.null.base_coef, fit.base_coef]).dot(problem.base.free[:, rows])
        etas[1] += fit.quadratic.to_raw(fit.coef).dot(block[len(found) :])
        residuals = _scores_at(family, etas, rows)
    else:
        residuals = [(family.innovations(problem.base_predictor()) if base is None else base)[rows]]
        residuals += [] if fit is None else [family.innovations(fit.linear_predictor())[rows]]
    block = np.array(
        [*(codes[rows] for codes in labels.values()), *block[: len(found)]] if labels else block[: len(found)],
        np.float64,
        order="C",
    )
    keys = np.ascontiguousarray(family.independent.row_keys()[rows])
    return Look([*labels, *found], len(labels), len(labels) + len(chosen), block, np.asarray(residuals), keys, rows)


def _scores_at(family: Family, etas: Floats, rows: slice | Ints) -> Any:
    y, weights = family.y[..., rows], None if family.weights is None else family.weights[rows]
    if family.is_quadratic and weights is None:
        return np.subtract(y, etas, out=etas)
    return [
        family.at(eta, y, weights).residual for eta in (etas if family.offset is None else etas + family.offset[rows])
    ]


def _sample(problem: Problem, columns: Ints, count: int) -> tuple[Floats, Ints]:
    design, length = problem.design, count // _RUNS
    # Chunks are read once, from the top, for as many rows as hold some million values.
    is_one_read = len(columns) > 0 and not design.cheap_tiles
    height = min(design.rows, max(count, (1 << 24) // len(columns))) if is_one_read else design.rows
    tops = np.arange(_RUNS) * (height // _RUNS)
    rows = ranges(tops, tops + length)
    if is_one_read:
        return design.block(slice(0, height), columns)[:, rows], rows
    return np.concatenate([design.block(slice(top, top + length), columns) for top in tops.tolist()], axis=1), rows


def _labels(table: Table) -> dict[int, Ints]:
    """By position, the codes of the factors with the most levels, of IDs, and of the groupings that are known."""
    if not (table.factors or table.labels or table.rows.are_dependent):
        return {}
    known = {-1 - at: each.labels for at, each in enumerate(table.rows.groupings)}
    found = [(at, each) for at, each in {**table.factors, **table.labels}.items() if len(each.levels) >= FEWEST]
    found.sort(key=lambda item: -len(item[1].levels))
    chosen = {**dict(found[: 2 * EFFORT.looked_columns]), **known}
    has_gaps = (at for at, each in chosen.items() if at in table.labels and each.codes.min() < 0)
    codes = {at: each.codes for at, each in chosen.items()}
    return codes | {at: np.where(codes[at] < 0, -1 - np.arange(table.rows.count), codes[at]) for at in has_gaps}
