"""dependence="auto": the clusters, time or kinship that a table proposes. The criterion then decides.

Dependence misleads only where the candidates share it with the residuals, so a proposal needs both.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bicsel.data import FEWEST_CLUSTERS, Grouping, Table, Time, is_nested
from bicsel.data.kinship import MOST_ROWS, from_markers
from bicsel.data.predictors import is_id_name
from bicsel.design.hashes import block_hashes, column_keys
from bicsel.effort import EFFORT
from bicsel.engine import Fit, Problem
from bicsel.io.vectors import Labels, as_labels
from bicsel.kernels.repeats import CLUSTERED, LEVELS, SERIAL
from bicsel.search.dependence import patterns
from bicsel.search.dependence.looking import alarm_level, gains_of, is_worth_a_closer_look, look_at, time_like
from bicsel.support import Floats, Ints, changed

FEWEST_UNITS = 20  # levels from which a column that is no evident ID may be clusters
HARMLESS = 0.1  # false terms that dependence may be expected to bring in, and still be ignored
STRONG = 8  # prices; where dependence alone gives a term more, plenty of it is left in the residuals
MEDIAN_CHI_SQUARE = 0.4549


class Proposal(NamedTuple):
    gain: float
    clusters: int | None = None  # the row of the look that has them
    time: int | None = None  # the same; -1 for the order of the rows


def may_have_units(table: Table) -> bool:
    """Whether to look before any search, which would be slow and wrong."""
    return table.markers is not None or any(len(each.levels) >= FEWEST_UNITS for each in table.factors.values())


def proposed(problem: Problem, fit: Fit | None, base: Floats | None = None) -> Table | None:
    """The table with the likeliest further structure. Without a `fit`, only factors and genotypes are asked.

    `base` has the base model's innovations, where it has a covariance of its own.
    """
    table = problem.terms.table
    # A factor of many levels goes first, since every search is slow while it is a candidate.
    if is_worth_a_closer_look(problem, fit, base) and (found := Inspection(problem, fit, base).best()) is not None:
        return found
    if fit is None and table.rows.count <= MOST_ROWS and are_related(problem):
        return _with(table, "kinship", kinship=from_markers(table), kinship_is_made=True)
    return None


def are_related(problem: Problem) -> bool:
    """Whether the markers' median chi-square is inflated (Devlin and Roeder), which a few real effects cannot do."""
    table, family = problem.terms.table, problem.family
    if table.markers is None or table.rows.kinship is not None or table.rows.time or not family.independent.takes_time:
        return False
    squares = np.square(problem.gradients[problem.candidates])
    if family.has_scale:
        squares *= family.total / max(problem.null_deviance, 1e-300)
    return len(squares) >= 100 and bool(np.median(squares) / MEDIAN_CHI_SQUARE > 1 + 7 / math.sqrt(len(squares)))


def _with(table: Table, kind: str, **fields: object) -> Table:
    return changed(table, rows=changed(table.rows, found=(*table.rows.found, kind), **fields))


class Inspection:
    """The closer look. It passes over rows that repeat whole, which say what `counts` would."""

    def __init__(self, problem: Problem, fit: Fit | None, base: Floats | None) -> None:
        self.problem, self.table, self.fit = problem, problem.terms.table, fit
        self.look = look = look_at(problem, fit, base, EFFORT.inspected_rows, True, 2 * EFFORT.looked_columns)
        self.positions, self.level = look.positions, alarm_level(problem)
        self.price = math.log(problem.family.total) + 2 * math.log(len(problem.candidates))  # of a first term
        self.rows = np.arange(problem.design.rows)[look.rows]
        y, hashes = (
            look.y,
            block_hashes(look.block, column_keys(len(look.block))),
        )
        _, firsts, copies = np.unique(hashes, return_index=True, return_inverse=True)
        own = np.sort(firsts) if len(firsts) < len(copies) and is_nested(copies, y) else slice(None)
        self.block, self.residuals, self.y, self.rows = (
            look.block[:, own],
            look.residuals[:, own],
            y[own],
            self.rows[own],
        )
        self.residuals = patterns.clipped(self.residuals)
        self.numbers, self.gains = self.block[look.labels :], gains_of(self.block, self.residuals)
        self.levels = self.gains[:-1, LEVELS].astype(np.int64)
        self.repeating = np.flatnonzero((self.levels > 1) & (self.levels <= 0.9 * len(self.y))).tolist()

    @cached_property
    def unsoaked(self) -> Floats:
        """The residuals without the winner's weaker terms, which may be there only to soak up the dependence."""
        fit, family = self.fit, self.problem.family
        assert fit is not None
        price = self.price * (fit.deviance / max(family.total - fit.df, 1) if family.has_scale else 1)
        (coef,), quadratic = (
            fit.quadratic.solve((fit.sizes * (fit.strengths() > STRONG * price))[None])[0],
            fit.quadratic,
        )
        residual = family.innovations(quadratic.linear_predictor(coef, quadratic.base_at(coef)))
        return patterns.clipped(residual[None, self.rows])[0]

    def _are_harmful(self, design_effects: Floats) -> bool:
        """Those of the columns that were looked at stand for all the candidates."""
        chances = [math.erfc(math.sqrt(self.price / 2 / max(effect, 1))) for effect in (1, *design_effects.tolist())]
        excess = sum(chance - chances[0] for chance in chances)
        return excess * max(len(self.problem.candidates) / max(len(self.numbers), 1), 1) > HARMLESS

    def codes(self, at: int) -> Ints:
        return np.unique(self.block[at], return_inverse=True)[1]

    def best(self) -> Table | None:
        rows = self.table.rows
        self.takes_time = self.fit is not None and self.problem.family.independent.takes_time
        self.takes_time &= rows.time is None and rows.kinship is None
        proposals = [Proposal(gain, at) for at in self.repeating if (gain := self.gains[at, CLUSTERED]) > self.level]
        proposals += self._in_time() if self.takes_time else ()
        for proposal in sorted(proposals, key=lambda each: -each.gain):
            if self._are_clusters(proposal.clusters or 0) if proposal.time is None else self._is_time(proposal):
                return self._table_with(proposal)
        return None

    # Clusters.

    def _are_clusters(self, at: int) -> bool:
        table, position, levels = self.table, self.positions[at], self.levels[at]
        if levels < FEWEST_CLUSTERS or len(table.rows.clusters) > 1 or position < 0:
            return False
        codes, others = (
            self.codes(at),
            np.delete(self.numbers, [at - self.look.labels] if at >= self.look.labels else [], axis=0),
        )
        if (
            self._is_known(codes)
            or is_nested(codes, self.y)
            or (table.rows.time and position == table.rows.time.position)
        ):
            return False
        if position in table.factors:
            # As a term it would soak up its levels' effects. They are units if something describes each of them, or
            # if they are many and small.
            if levels < FEWEST_UNITS or not len(others := others[np.ptp(others, axis=1) > 0]):
                return False
            if any(is_nested(codes, values) for values in others):
                return True
            return levels**2 > len(codes) and gains_of(self.block[[at]], others)[0, CLUSTERED] > 2 * self.level
        if self.fit is None:
            return False
        if position in table.labels:
            return True
        if position not in table.dates and not any(patterns.is_rough(self.block[at], codes, r) for r in self.residuals):
            return False
        if self._is_id(at):
            return True
        # A measurement's repeats crowd into a few values, such as zero. A unit's own number has no such giants.
        # And where strata are named, they are the units.
        if table.rows.strata or (sizes := np.bincount(codes)) @ sizes * FEWEST_CLUSTERS > 1.2 * len(codes) ** 2:
            return False
        # Without a slope it may be a code all the same, and would then be the first false term itself.
        is_measured = patterns.has_slope(self.block[at], codes, self.residuals[0])
        if not FEWEST_UNITS * is_measured <= levels <= len(codes) / 2:
            return False
        columns = others if is_measured else self.numbers
        return self._are_harmful(patterns.cluster_design_effects(codes, self.unsoaked, columns))

    def _is_known(self, codes: Ints) -> bool:
        """Whether the model has an effect for each of these levels already."""
        table = self.table
        fixed = [
            *(each.labels for each in table.rows.absorbed),
            *(table.factors[at] for at in table.keep if at in table.factors),
        ]
        if any(is_nested(each.codes[self.rows], codes) for each in fixed):
            return True
        known = (each.labels.codes[self.rows] for each in table.rows.clusters)
        return any(is_nested(codes, other) and is_nested(other, codes) for other in known)

    def _is_id(self, at: int) -> bool:
        """A label; or whole numbers that are named so, or that have no slope and sort the rows."""
        position, values = self.positions[at], self.block[at]
        if at < self.look.labels:
            return position >= 0
        if (values % 1).any() or position in self.table.dates:
            return False
        if is_id_name(self.table.names[position]):
            return True
        return bool(np.diff(values).min() >= 0) and not patterns.has_slope(values, self.codes(at), self.residuals[0])

    # Time.

    def _in_time(self) -> Iterator[Proposal]:
        """In the order of the rows or of a column; as one series, or as one for each level of a column."""
        times = [-1, *time_like(self.problem, self.look)]
        for at in self.repeating:
            spans = self.levels[self.repeating] * self.levels[at] / len(self.y)
            if at not in times and self.levels[at] > 2 and ((spans >= 1) & (spans < 4)).any() and self._is_whole(at):
                times.append(at)
        for time in times:
            order = self._order(time)
            gains = self.gains if time < 0 else gains_of(self.block[:, order], self.residuals[:, order])
            bonus = self.level * (time >= 0)  # a column knows of gaps, and has a name
            is_single = time < 0 or self.levels[time] == len(self.y) or self.positions[time] in self.table.dates
            if is_single and gains[-1, SERIAL] > self.level and not self.table.rows.clusters:
                yield Proposal(gains[-1, SERIAL] + bonus, None, time)
            for at in self.repeating:
                if gains[at, SERIAL] > self.level and at != time and self._are_series(at, time):
                    yield Proposal(gains[at, SERIAL] + gains[at, CLUSTERED] + bonus, at, time)

    def _labels(self, at: int) -> Labels:
        table, position = self.table, self.positions[at]
        if position < 0:
            return table.rows.groupings[-1 - position].labels
        return table.labels.get(position) or table.factors.get(position) or as_labels(table.numbers_at(position))

    def _is_whole(self, at: int) -> bool:
        """Whether its values are whole numbers, as years are."""
        if at >= self.look.labels:
            return not (self.block[at] % 1).any()
        is_id = self.positions[at] in self.table.labels
        return not is_id and all(str(level).removesuffix(".0").isdecimal() for level in self._labels(at).levels)

    def _order(self, time: int) -> Ints:
        return np.arange(len(self.y)) if time < 0 else self.block[time].argsort(kind="stable")

    def _are_series(self, at: int, time: int) -> bool:
        """Whether each level is one: a unit seen once at each time, or whose rows are together or take turns."""
        codes, position = self.codes(at), self.positions[at]
        if self.table.rows.clusters and position != -1:
            return False
        if time >= 0:
            return len(np.unique(codes * len(codes) + self.codes(time))) == len(codes)
        steps, levels = np.diff(codes), self.levels[at]
        take_turns = steps.all() and np.mean(codes[levels:] == codes[:-levels]) > 0.9
        return bool(position < 0 or np.count_nonzero(steps) < levels or take_turns)

    def _is_time(self, proposal: Proposal) -> bool:
        """Whether candidates run on in time too, beyond what sorting by the response or by a column would do."""
        assert proposal.time is not None
        order = self._order(proposal.time)
        codes = np.zeros(len(order), np.int64) if proposal.clusters is None else self.codes(proposal.clusters)[order]
        order, codes = order[codes.argsort(kind="stable")], np.sort(codes)
        columns = patterns.beyond_sorting(self.numbers[:, order], self.y[order] if proposal.time < 0 else None, codes)
        gains = gains_of(codes[None], columns)[0 if codes.any() else 1]
        if not gains[SERIAL] > self.level + 2 * math.log(len(columns) + 1):
            return False
        return self._are_harmful(patterns.serial_design_effects(codes, self.unsoaked[order], columns))

    # The table that a proposal makes.

    def _table_with(self, proposal: Proposal) -> Table:
        table, (_, at, time) = self.table, proposal
        if time is None and at is not None and self.positions[at] in table.dates and self.takes_time:
            at, time = None, at
        if time is not None:
            table = _with(table, "time", time=self._time(time, at))
        if at is None or self.positions[at] < 0:
            return table
        codes = self.codes(at)
        alike = [o for o in self.repeating if self.levels[o] == self.levels[at] and is_nested(codes, self.block[o])]
        ids = [other for other in alike if self._is_id(other)]
        labels, position = self._labels(at := [*ids, *filter(self._is_whole, alike), at][0]), self.positions[at]
        name = table.names[position]
        own: int | None = position
        if time is None and (outer := self._outer(at)) is not None:
            pairs = labels.codes * (len((groups := self._labels(outer)).levels) + 1) + groups.codes + 1
            labels, own = as_labels(np.where(labels.codes < 0, np.nan, pairs)), None
            name = f"{name} within {table.names[self.positions[outer]]}"
        if (gaps := labels.codes < 0).any():  # each such row is a cluster of its own
            extra = np.cumsum(gaps) - 1 + len(labels.levels)
            labels = Labels(np.where(gaps, extra, labels.codes), [*labels.levels, *[None] * np.count_nonzero(gaps)])
        if self.levels[at] >= FEWEST_CLUSTERS:  # a few series are told apart by an ordinary candidate
            table = table.without({self.positions[other] for other in ids} - set(table.keep))
        return _with(table, "clusters", clusters=(*table.rows.clusters, Grouping(name, labels, own)))

    def _outer(self, at: int) -> int | None:
        """A column in each of whose levels an ID starts afresh, as patients' numbers may in each centre."""
        codes, outer = (
            self.codes(at),
            [o for o in self.repeating if self.levels[o] < self.levels[at] and self.positions[o] >= 0],
        )
        if not (outer and self._is_id(at)):
            return None
        outer.sort(key=self.levels.__getitem__)  # of those that make the same pairs, the coarsest
        pairs = np.array([codes * len(codes) + self.codes(other) for other in outer])
        gains, stays = gains_of(pairs, self.residuals)[:-1], np.count_nonzero(np.diff(pairs), axis=1)
        are_runs = (stays < gains[:, LEVELS]) & (gains[:, LEVELS] > self.levels[at])  # each pair's rows are together
        best = int(((merits := gains[:, CLUSTERED] * are_runs) >= merits.max() - self.level).argmax())
        return (
            outer[best]
            if merits[best] > self.gains[at, CLUSTERED] + self.level
            and np.count_nonzero(np.diff(codes)) >= self.levels[at]
            else None
        )

    def _time(self, at: int, series: int | None) -> Time:
        table, position = self.table, self.positions[at] if at >= 0 else -1
        if at < 0 and series is None:
            return Time(None, table.rows.original.astype(np.float64))
        if at < 0 and series is not None:  # each row's place in its series
            codes = self._labels(series).codes + 1
            places, counts = np.argsort(codes.argsort(kind="stable")), np.bincount(codes)
            return Time(None, (places - (counts.cumsum() - counts)[codes]).astype(np.float64))
        if at >= self.look.labels:
            return Time(table.names[position], table.numbers_at(position), position)
        labels = self._labels(at)
        name = table.names[position] if position >= 0 else table.rows.groupings[-1 - position].name
        return Time(name, np.array(labels.levels, np.float64)[labels.codes], position if position >= 0 else None)
