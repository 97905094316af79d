"""The options that say how rows depend on each other: `clusters`, `absorb`, `time`, `kinship` and `strata`."""

from numbers import Integral
from typing import Any

import numpy as np

from bicsel.data.response import Variable, find_variable
from bicsel.data.roles import Roles
from bicsel.data.rows import Grouping, Time
from bicsel.errors import InputError
from bicsel.io.names import Finder
from bicsel.io.source import Source
from bicsel.io.spellings import is_word, with_one_spelling
from bicsel.io.text import as_times
from bicsel.io.vectors import Labels, as_floats, as_labels, as_text, is_frame_or_series, is_missing
from bicsel.options.options import Options
from bicsel.support import Flags, Ints, row_name

_MOST_FACTORS = 10  # in one option; a longer list is a vector


class NamedDependence:
    """The `fields` of `Rows` that the options give, and by name the `gaps` in them."""

    def __init__(self, source: Source, indices: Ints, finder: Finder, options: Options) -> None:
        self.source, self.indices, self.finder = source, indices, finder
        self.notes: list[str] = []
        self.clusters = self._groupings("clusters", options.clusters)
        self.absorbed = self._groupings("absorb", options.absorb)
        self.strata = self._groupings("strata", options.strata)
        if len(self.clusters) > 2:
            raise InputError(f"clusters takes one factor or two, not {len(self.clusters)}. Absorb the others.")
        self.time = None if options.time is None else self._time(options.time)
        self.fields: dict[str, Any] = {"clusters": self.clusters, "absorbed": self.absorbed, "time": self.time}
        self.fields["strata"] = self.strata
        self.gaps = {each.name: each.labels.codes < 0 for each in (*self.clusters, *self.absorbed, *self.strata)}
        if self.time is not None:
            self.gaps[str(self.time.name)] = is_missing(self.time.values)

    def settle(self, roles: Roles) -> None:
        """A cluster's label is no candidate, though it may be kept. An absorbed factor or a stratum is never listed."""
        absorbed = {each.position for each in (*self.absorbed, *self.strata) if each.position is not None}
        roles.keep -= absorbed
        roles.exclude |= absorbed | {each.position for each in self.clusters if each.position is not None} - roles.keep

    def check(self, eligible: Flags, may_drop: bool) -> None:
        for name, gaps in self.gaps.items():
            for row in np.flatnonzero(gaps & eligible)[: not may_drop]:
                raise InputError(
                    f"{name!r} is missing in {row_name(row)}. Give every row one, or choose missing='drop'."
                )
        for each in self.clusters:
            if not np.ptp(each.labels.codes[eligible]):
                raise InputError("All rows are in one cluster. Give at least two, or leave clusters out.")
        if self.time is not None and not np.ptp(self.time.values[eligible]):
            raise InputError(f"All rows have the same time in {self.time.name!r}. Leave time out.")

    def _column(self, option: str, given: Any) -> tuple[Variable, int | None]:
        """And its position, if it is one of the table's."""
        if not isinstance(given, str | Integral):
            return find_variable(self.source, option, given), None
        positions = self.finder.many(option, [given])[0]
        if len(positions) != 1:
            raise InputError(f"{option} takes single columns, and {given!r} matches {len(positions)}.")
        (position,) = positions
        name = self.finder.names[position]
        return Variable(name, f"Column {name!r}", self.source.column(int(self.indices[position]))), position

    def _groupings(self, option: str, given: Any) -> tuple[Grouping, ...]:
        found: dict[str, Grouping] = {}
        for at, item in enumerate(factors_in(given, self.source.rows), 1):
            variable, position = self._column(option, item)
            name = f"{variable.name} {at}" if variable.name in found and position is None else variable.name
            labels = group_labels(variable.values)
            if isinstance(variable.values, Labels) and all(map(is_word, labels.levels)):
                labels = with_one_spelling(labels, variable.title, self.notes)
            found[name] = Grouping(name, labels, position)
        return tuple(found.values())

    def _time(self, given: Any) -> Time:
        variable, position = self._column("time", given)
        times = as_floats(as_times(variable.values, variable.title)).copy()
        variable._replace(values=times).refuse(np.isinf(times), "Correct the cell.")
        return Time(variable.name, times, position)


def group_labels(values: Any) -> Labels:
    """Text is tidied as a factor's is. Numbers stay numbers, since there may be a million of them."""
    return as_text(values) if isinstance(values, Labels) else as_labels(values)


def factors_in(given: Any, rows: int) -> list[Any]:
    """Each name, position or vector in the value of `clusters`, `absorb` or `strata`."""
    if given is None:
        return []
    if isinstance(given, list | tuple):
        is_vector = (len(given) == rows > 2 or len(given) > _MOST_FACTORS) and not np.ndim(given[0])
        return [given] if is_vector else list(given)
    if len(getattr(given, "shape", ())) == 2:
        return [given[name] for name in given.columns] if is_frame_or_series(given) else list(given.T)
    return [given]
