"""Which row lies so many steps of time before each, in the same series."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from bicsel.errors import InputError
from bicsel.io.text import as_times
from bicsel.io.vectors import Labels, Vector, as_floats, as_labels
from bicsel.support import Flags, Floats, Ints, row_name

Lookup = Callable[[str], Vector]


def _times(time: str, lookup: Lookup) -> tuple[Floats, bool]:
    """And whether they are dates."""
    values = as_times(lookup(time), f"Column {time!r}")
    return as_floats(values), values.dtype.kind == "M"


def calendar_of(time: str, lookup: Lookup) -> tuple[float, float]:
    """The usual step between times, and whether they are working days, so that Friday comes just before Monday."""
    times, are_dates = _times(time, lookup)
    times = np.unique(times[np.isfinite(times)])
    step = float(np.quantile(np.diff(times), 0.5, method="lower")) if len(times) > 1 else 1.0
    return step, float(are_dates and step == 1 and np.is_busday(times.astype(np.int64).astype("M8[D]")).all())


def _keys(time: str, series: Sequence[str], lookup: Lookup, step: float, by_working_days: float) -> tuple[Ints, Ints]:
    """Each row's series and its place in time. Both are -1 where either is missing."""
    times, codes = _times(time, lookup)[0], [as_labels(lookup(name)).codes for name in series]
    known: Flags = np.logical_and.reduce([np.isfinite(times), *(each >= 0 for each in codes)])
    distinct, order = np.unique(times[known], return_inverse=True)
    if by_working_days:
        distinct = np.busday_count(np.datetime64(0, "D"), distinct.astype(np.int64).astype("M8[D]")).astype(np.float64)
    units, places = np.full((2, len(times)), -1)
    places[known] = np.append(0, np.rint(np.diff(distinct) / step).clip(1, 1e4).cumsum())[order]
    units[known] = 0
    for each in codes:
        units[known] = np.unique(units[known] * len(times) + each[known], return_inverse=True)[1]
    return units, places


def series_among(time: str, groupings: Sequence[str], lookup: Lookup) -> tuple[str, ...]:
    """The fewest of these columns within whose levels no time comes twice."""
    for series in (some for count in range(len(groupings) + 1) for some in combinations(groupings, count)):
        if (row := _repeated(*_keys(time, series, lookup, *calendar_of(time, lookup)))) is None:
            return series
    raise _twice(time, row)


def _repeated(units: Ints, places: Ints) -> int | None:
    order = np.lexsort((places, units))
    again = (np.diff(units[order]) == 0) & (np.diff(places[order]) == 0) & (units[order][1:] >= 0)
    return int(order[1:][again].min()) if again.any() else None


def _twice(time: str, row: int | None) -> InputError:
    return InputError(
        f"The time in {row_name(row)} of {time!r} comes twice in one series, so a lag has no one meaning. Name the "
        "column that tells the series apart in clusters or absorb."
    )


def earlier_rows(time: str, series: Sequence[str], lookup: Lookup, steps: float, *calendar: float) -> Ints:
    """-1 where there is none."""
    units, places = _keys(time, series, lookup, *calendar)
    if (row := _repeated(units, places)) is not None:
        raise _twice(time, row)
    keys = units * (places.max(initial=0) + 2) + places
    order = np.argsort(keys)
    found = order[np.searchsorted(keys[order], keys - int(steps)).clip(max=len(keys) - 1)]
    return np.where((places >= steps) & (keys[found] == keys - int(steps)), found, -1)


def lagged(values: Vector, rows: Ints) -> Vector:
    if isinstance(values, Labels):
        return replace(values, codes=np.append(values.codes, -1)[rows]).only(slice(None))
    return np.append(as_floats(values), np.nan)[rows]
