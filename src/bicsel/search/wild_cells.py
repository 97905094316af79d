"""Rows with a value far beyond all others, as a mistyped one is. The default offers to set each lot aside, at a price.

The offer stands only if they disagree with the fit to the other rows, and then the score decides.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bicsel.data import Table
from bicsel.data.far import GAP, few_rows
from bicsel.design.base import SPAN
from bicsel.engine import Model, Problem, WorkingSet
from bicsel.kernels.noise import AT_MEAN, count_ordinary, gains_without_far
from bicsel.search.noise import Tails
from bicsel.search.result import SearchResult
from bicsel.support import Flags, Floats, Ints


class Suspect(NamedTuple):
    gap: float
    column: str
    rows: Flags


def _far_rows(table: Table, column: str, values: Floats, fill: float | str = math.nan) -> Iterator[Suspect]:
    """The few that lie beyond a gap, which a long tail does not have."""
    distances, counts = np.abs(values - np.median(values)), table.rows.counts
    # Fills would pass for a rare indicator's spread. So would the mean that others put into the gaps of genotypes.
    distances[(values == fill) | (np.abs(values - values.mean()) < AT_MEAN * distances.max())] = 0
    far = distances > distances.max() / GAP
    if 0 < (np.count_nonzero(far) if counts is None else counts @ far) <= few_rows(len(values)) and not far.all():
        near, least = float(distances[~far].max()), float(distances[far].min())
        if 0 < GAP * near < least:
            yield Suspect(least / near, column, far)


def suspects(result: SearchResult, tails: Tails) -> list[Suspect]:
    """With the widest gap last, so that the order of the columns does not matter."""
    found = {suspect.column: suspect for suspect in _look(result, tails)}
    return sorted(found.values(), key=lambda suspect: suspect.gap)


def _look(result: SearchResult, tails: Tails) -> Iterator[Suspect]:
    """The far rows of the response, the model's columns, and those that such rows may hide."""
    problem, family, table = result.problem, result.problem.family, result.problem.terms.table
    kurtosis = min(table.rows.count / 3.5, 8)  # under this, no few rows can have much of the variance
    if family.has_outliers and (tails.base > kurtosis or not family.has_scale):
        yield from _far_rows(table, table.response.y.name, family.independent.numbers())
    for term in _owners(problem, problem.design.once(result.fit.quadratic.columns)[tails.columns > kurtosis]):
        yield from _in_term(problem, term)
    for term in [*np.flatnonzero(problem.terms.kept).tolist(), *_owners(problem, _hidden(result))]:
        yield from _in_term(problem, term)


def _owners(problem: Problem, columns: Ints) -> list[int]:
    return list(dict.fromkeys(problem.design.single.terms_of(columns).tolist()))


def _in_term(problem: Problem, term: int) -> Iterator[Suspect]:
    table = problem.terms.table
    for position in problem.terms.positions_of(term):
        if position >= 0 and position not in table.factors:
            yield from _far_rows(
                table, table.names[position], table.numbers_at(position), table.fills.get(position, math.nan)
            )


def _hidden(result: SearchResult) -> Ints:
    """The columns that would improve the winner but for a few rows, the best first.

    Where a few rows have most of a column's variance, all others lie close to its mean. A dozen rows show that, so
    this costs no pass.
    """
    problem, design, scaling = result.problem, result.problem.design.single, result.problem.scaling.single
    columns, means = np.arange(design.width), scaling.means + design.shift
    if design.is_sparse or not design.cheap_tiles:
        return columns[:0]
    for rows in (12, 64):
        block, calm = design.top(rows, columns), np.empty(len(columns), bool)
        count_ordinary(block, means[columns], scaling.variances[columns], 2 + rows // 16, calm)
        if not len(columns := columns[calm]):
            return columns
    # A rare indicator looks so too. Its moments give the count of its ones, which a wild cell makes few and not whole.
    away = np.square(means[columns] - block[calm, 0])
    ones = design.rows * away / (away + scaling.variances[columns] + 1e-300)
    is_spoilt = (ones < few_rows(design.rows)) & (np.abs(ones - ones.round()) > 1e-9)
    if not len(columns := columns[(np.ptp(block[calm], axis=1) > 0) | is_spoilt]):
        return columns
    residuals = problem.family.derivatives(result.fit.linear_predictor()).residual.reshape(-1, design.rows)
    parts = np.array_split(columns, 1 + len(columns) * design.rows // SPAN)
    blocks = (design.block(slice(None), part) for part in parts)
    residuals = residuals / (np.abs(residuals).max() + 1e-300)
    gains = np.concatenate([_gains(block, residuals) for block in blocks])
    order = np.argsort(-gains, kind="stable")
    return columns[order[gains[order] > 2 + 2 * math.log(np.count_nonzero(gains) or 1)]]


def _gains(block: Floats, residuals: Floats) -> Floats:
    gains = np.zeros(len(block))
    gains_without_far(np.require(block, requirements=["C", "W"]), residuals, GAP, few_rows(block.shape[1]), gains)
    return gains


def charge_for(result: SearchResult, rest: Problem, far: Flags, in_response: bool) -> float:
    """What the base model's score rises by if these rows go: log n for each, and the change in its likelihood.

    A row with a wild predictor is fitted exactly, as by an indicator of its own; or where there is no scale, by the
    base model. A wild response could be anything, and so has a t law of 2 df, scaled to the other rows.
    """
    problem = result.problem.unwhitened or (result.plain.problem if rest.family.has_scale else result.problem)
    family, others, null = problem.family, rest.family, problem.null_deviance
    count, change = family.total - others.total, 0.0
    if not (family.has_scale or family.can_saturate):  # the score is a whole deviance, from which these rows' part goes
        change = (rest.null_deviance - null) / 2
    elif family.has_scale or in_response:
        change = others.log_likelihood(rest.null_deviance) - family.log_likelihood(null)
    if in_response:
        values = others.numbers()
        centre = others.average(values)
        scale = math.sqrt(others.average(np.square(values - centre))) or 1e-150
        distances = np.hypot(math.sqrt(2), (family.numbers()[far] - centre) / scale)
        change -= count * (math.log(scale) + 3 * float(np.log(distances).mean()))
    elif family.has_scale:
        deviance = (result.plain.unpenalized if family.is_smoothed else result.fit).deviance
        change += count * (family.log_likelihood(max(deviance, result.scoring.floor)) / family.total + 0.5)
    return count * math.log(family.total) - 2 * change / result.scoring.sample.overstatement


def disagree(result: SearchResult, rival: SearchResult) -> bool:
    """Whether the rows that the rival lacks would spoil the fit of its terms by more than their price."""
    if not (result.problem.family.has_outliers or result.problem.family.has_scale):
        return True  # there a far row that agrees only upsets the search, and the record counts it as used
    whole, rest = (each.plain.problem if each.problem.family.has_scale else each.problem for each in (result, rival))
    own, widths = (
        rival.plain.unpenalized if whole.family.has_scale else rival.refit or rival.fit,
        np.diff(whole.design.starts),
    )
    usable = np.isin(own.quadratic.terms, whole.candidates)
    terms, working = own.quadratic.terms[usable], WorkingSet(whole)
    is_curve = False if whole.terms.nested is None else whole.terms.nested[terms]
    sizes = np.where(is_curve, np.minimum(own.sizes[usable], widths[terms]), widths[terms])
    working.add(terms)
    deviance, total = (
        working.refit(Model(zip(terms.tolist(), sizes.tolist(), strict=True))).deviance,
        whole.family.total,
    )
    loss = deviance - own.deviance
    if whole.family.has_scale:
        loss = total * math.log(max(deviance, 1e-300) / max(own.deviance, rival.scoring.floor))
        loss += _log_det(whole) - _log_det(rest)
    return loss > (total - rest.family.total) * math.log(total) * result.scoring.sample.overstatement


def _log_det(problem: Problem) -> float:
    return 0.0 if (precision := problem.family.precision) is None else precision.random_log_det
