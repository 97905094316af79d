"""The covariance of a table's rows: its parts, their parameters, and the order in which they are solved."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from bicsel.covariance.effects import Absorbed, Crossed, Crossing, Effect, Nested
from bicsel.covariance.kinship import Kinship
from bicsel.covariance.minimize import Curvature
from bicsel.covariance.precision import Diagonal, Hessian, Parameter, Part, Precision
from bicsel.covariance.serial import Autoregression, Filter, Filtered, HiddenSeries, Timeline
from bicsel.data import Rows, Table, is_nested
from bicsel.errors import InputError
from bicsel.families.base import Family
from bicsel.families.derivatives import Derivatives
from bicsel.support import Floats, changed

LARGEST_VARIANCE = 50.0  # on the scale of a log; past it Laplace's approximation says nothing


class Dispersion(Part):
    """The family's own extra variance, as log(1 + it / the plain one). It is fitted with the other parts."""

    parameters = (Parameter(0.5, 0.0, 20.0),)

    def __init__(self, family: Family, curvature: float) -> None:
        self.family, self.curvature, self.is_optional = family, curvature, family.fits_noise

    def pieces(self, values: list[float]) -> float:
        return self.family.total / 2

    def law(self, values: list[float]) -> Family:
        return self.family.dispersed(math.expm1(values[0]) / self.curvature)

    def reported(self, values: list[float], variance: float) -> dict[str, float]:
        return {}


class Covariance:
    """`values` has the parameters of all `parts`, end to end. It never changes."""

    def __init__(self, table: Table, family: Family, curvature: float) -> None:
        """That of the table's `Rows`, where a row's Hessian is about `curvature`."""
        rows, self.family, self.curvature = table.rows, family, curvature
        self.largest = math.inf if family.has_scale else LARGEST_VARIANCE
        self.timeline = _timeline(rows)
        absorbed = _distinct([Absorbed(each, family.can_separate) for each in rows.absorbed])
        self.absorbed_df = _levels_in(absorbed)
        self.efficiency = 1.0
        kept = [table.factors[at].codes for at in table.keep if at in table.factors]
        fixed = [*(effect.codes for effect in absorbed), *kept]
        random: list[Part] = [*self._random_effects(rows, fixed), *self._over_rows(rows)]
        # Where a cluster's rows all have one response, tau is infinite, and the cluster says what one row does.
        for codes in (each.labels.codes for each in rows.clusters):
            if (sizes := np.bincount(codes)).max() > 1 and is_nested(codes, family.row_keys()):
                self.efficiency, random = min(self.efficiency, rows.count / float(sizes @ sizes)), []
        own = [Dispersion(family, curvature)] if family.has_parameters and not family.has_scale else []
        self._arrange([*absorbed, *random, *own], {})

    def _random_effects(self, rows: Rows, fixed: list[np.ndarray]) -> Iterator[Effect]:
        for grouping in rows.clusters:
            codes = grouping.labels.codes
            if len(grouping.labels.levels) == rows.count or any(is_nested(other, codes) for other in fixed):
                continue  # its effects cannot be told from the noise, or are in every model already
            effect = self.effect(grouping.name, codes)
            effect.grouping, effect.within = grouping, grouping.name
            yield effect

    def _over_rows(self, rows: Rows) -> Iterator[Part]:
        family, timeline = self.family, self.timeline
        if rows.kinship is not None and timeline is not None:
            raise InputError("kinship and time cannot be used together. Give the one that matters more.")
        if (rows.kinship is not None or timeline is not None) and not family.takes_time:
            raise InputError(f"time and kinship are not for {family.words.model} models. Use clusters.")
        if rows.kinship is not None:
            yield Kinship(rows.kinship, self.curvature, self.largest)
        if timeline is None or rows.time is None or not (timeline.gaps[timeline.gaps > 0] < np.inf).any():
            return
        if family.has_scale and not family.has_log_link and not timeline.has_ties:
            yield Autoregression(timeline)
        else:
            yield HiddenSeries(rows.time.name or "time", timeline, self.curvature, self.largest)

    def effect(self, name: str, codes: np.ndarray, values: Floats | None = None) -> Effect:
        return Effect(name, codes, values, self.curvature, self.largest)

    def _arrange(self, parts: Sequence[Part], known: Mapping[Part, list[float]]) -> None:
        self.parts, self.spans, self.values = tuple(parts), dict[Part, slice](), list[float]()
        for part in parts:
            first, own = len(self.values), known.get(part, [])
            self.values += [*own, *(each.start for each in part.parameters[len(own) :])]
            self.spans[part] = slice(first, len(self.values))
        self.curvature_near: Curvature | None = None  # of the likelihood, at a fit close by
        self.parameters = [each for part in parts for each in part.parameters]
        self.series = next((part for part in parts if isinstance(part, Autoregression)), None)
        self.dispersion = next((part for part in parts if isinstance(part, Dispersion)), None)
        self.first = next((part for part in parts if isinstance(part, HiddenSeries | Kinship)), None)

        # An effect is nested if its levels hold all that was solved before it. The finest come first.
        self.effects = [part for part in parts if isinstance(part, Effect)]
        effects = sorted((part for part in self.effects if part is not self.first), key=lambda effect: -effect.levels)
        blocks = None  # of rows that M connects, where it does connect any
        if isinstance(self.first, Kinship) or self.family.couples_rows:
            blocks = np.zeros(self.family.rows.count, np.int64)
        elif self.timeline is not None and (self.series or self.first):
            blocks = self.timeline.series
        self.nested, crossed, has_sums = list[Effect](), list[Effect](), blocks is None
        for effect in effects:
            if blocks is None or blocks is effect.codes or is_nested(blocks, effect.codes):
                self.nested, blocks = [*self.nested, effect], effect.codes
            else:
                crossed.append(effect)
        self.crossing = Crossing(crossed, has_sums) if crossed else None

    def price(self, each: float) -> float:
        """Where a parameter costs `each`."""
        return each * len(self.values) + sum(part.search_price for part in self.parts)

    def without(self, *parts: Part | None) -> Self:
        return self.with_parts([part for part in self.parts if part not in parts])

    def plain(self) -> Self:
        """Without any dispersion that only a noise model has."""
        return self.without(self.dispersion) if self.dispersion and self.dispersion.is_optional else self

    def of(self, part: Part) -> list[float]:
        return self.values[self.spans[part]]

    def at(self, values: list[float]) -> Self:
        return changed(self, values=values)

    def with_parts(self, parts: Sequence[Part], known: Mapping[Part, list[float]] = {}) -> Self:
        """Those that it has already keep their parameters."""
        if tuple(parts) == self.parts:
            return self
        other = changed(self)
        other._arrange(parts, {**{part: self.of(part) for part in self.parts}, **known})
        return other

    def filter(self) -> Filter | None:
        return None if self.series is None else self.series.filter(self.of(self.series))

    def hessian(self, at: Derivatives, whiten: Filter | None) -> Hessian:
        return Filtered(at, whiten) if whiten else Hessian(at) if self.family.couples_rows else Diagonal(at)

    def precision(self, hessian: Hessian) -> Precision:
        precision: Precision = hessian
        if self.first is not None:
            precision = self.first.over(precision, self.of(self.first), hessian.weights)
        for effect in self.nested:
            precision = Nested(precision, effect, effect.ratio(self.of(effect)))
        if (crossing := self.crossing) is None:
            return precision
        return Crossed(precision, crossing, [each.ratio(self.of(each)) for each in crossing.effects], hessian.weights)

    def take_off_absorbed(self, weights: Floats | None, block: Floats) -> Floats:
        """The weighted residuals of its rows from least squares on the absorbed factors alone."""
        exact = [changed(part, fixed=math.inf) for part in self.effects if isinstance(part, Absorbed)]
        return self.with_parts(exact).precision(Diagonal(Derivatives(0.0, block[0], weights))).times(block)

    def reported(self, variance: float) -> dict[str, float]:
        """The parameters by name, where the innovations have this variance."""
        found = {"variance": variance} if self.family.has_scale else {}
        for part in self.parts:
            found |= part.reported(self.of(part), variance)
        return found


def _timeline(rows: Rows) -> Timeline | None:
    """Time runs within the first factor that leaves no two rows of a series at one time; failing that, the first."""
    if rows.time is None:
        return None
    clusters, absorbed = ([each.labels.codes for each in some] for some in (rows.clusters, rows.absorbed))
    series = [*([] if clusters else [None]), *sorted(clusters, key=np.max), *sorted(absorbed, key=np.max)]
    lines = (Timeline(rows.time.values, codes) for codes in series)
    return first if not (first := next(lines)).has_ties else next((line for line in lines if not line.has_ties), first)


def _distinct(absorbed: list[Absorbed]) -> list[Absorbed]:
    """The finest first, less those that a finer one determines."""
    absorbed = sorted(absorbed, key=lambda effect: -effect.levels)
    return [e for at, e in enumerate(absorbed) if not any(is_nested(finer.codes, e.codes) for finer in absorbed[:at])]


def _levels_in(absorbed: list[Absorbed]) -> int:
    """Their df. Each further factor loses one for each set of rows that it and the first leave unconnected.

    That is exact for two factors, and for more it can only be too many.
    """
    if len(absorbed) < 2:
        return sum(effect.levels for effect in absorbed)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, total = absorbed[0], absorbed[0].levels
    for effect in absorbed[1:]:
        some = np.empty(first.levels, np.int64)
        some[first.codes] = effect.codes
        links = coo_array((effect.values, (some[first.codes], effect.codes)), (effect.levels,) * 2)
        total += effect.levels - int(connected_components(links, directed=False)[0])
    return total
