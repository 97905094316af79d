"""The options that say something about each column: `keep`, `smooth`, `groups` and `penalty_factor`."""

from collections import Counter
from typing import Any

import numpy as np

from bicsel.data.listing import Listing
from bicsel.data.table import Table
from bicsel.errors import InputError
from bicsel.io.names import Finder
from bicsel.options.options import ABOUT_SPLINES, Options
from bicsel.support import Floats, changed


class Roles:
    """The positions that the options name. A pattern passes over columns that do not suit it; a name must suit."""

    def __init__(self, finder: Finder, options: Options, listing: Listing) -> None:
        self.names, self.listing, self.options = finder.names, listing, options
        self.smooth_all = isinstance(options.smooth, str) and options.smooth == "all"
        self.exclude, _ = finder.many("exclude", listing.exclude)
        self.keep, kept_by_name = finder.many("keep", listing.keep)
        kept_by_name |= set().union(*listing.kept) - self.exclude
        self.categorical, factor_by_name = finder.many("categorical", options.categorical)
        self.smooth, self.smooth_by_name = finder.many("smooth", None if self.smooth_all else options.smooth)
        for option, named in (("keep", kept_by_name), ("categorical", factor_by_name), ("smooth", self.smooth_by_name)):
            for position in named & self.exclude:
                raise InputError(f"Column {self.names[position]!r} is in both {option} and exclude. Choose one.")
        self.exclude |= listing.unlisted - kept_by_name
        self.keep = (self.keep | kept_by_name) - self.exclude
        self.smooth, self.smooth_by_name = self.smooth | listing.smooth, self.smooth_by_name | listing.smooth
        self.groups = None if options.groups is None else _groups(finder, options.groups)
        self.penalty_factor = None if options.penalty_factor is None else _factors(finder, options.penalty_factor)

    @property
    def asked_for(self) -> set[int]:
        return self.keep | self.categorical | self.smooth_by_name | self.listing.named | self.listing.named_leaders

    def assigned(self, table: Table) -> Table:
        table = changed(table, keep=sorted(self.keep), groups=self.groups, penalty_factor=self.penalty_factor)
        table = self.listing.assigned(table, self.exclude)
        if not (self.smooth or self.smooth_all):
            for name in (name for name in ABOUT_SPLINES if getattr(self.options, name) is not None):
                raise InputError(f"{name} has no effect without smooth.")
            return table
        suitable = set(table.number_positions.tolist()) - {-1}
        unsuitable = dict.fromkeys(table.factors, "is a factor")
        if self.groups is not None:
            present = suitable | unsuitable.keys()
            sizes = Counter(self.groups[position] for position in present)
            grouped = {at for at in suitable if self.groups[at] is not None and sizes[self.groups[at]] > 1}
            suitable -= grouped
            unsuitable |= dict.fromkeys(grouped, "is in a group with other columns")
        for position in self.smooth_by_name & unsuitable.keys():
            raise InputError(f"Column {self.names[position]!r} {unsuitable[position]}, so it cannot be smooth.")
        smooth = sorted(suitable if self.smooth_all else suitable & self.smooth)
        if not smooth:
            raise InputError("smooth has no effect: it matches no column of numbers that stands on its own.")
        return changed(table, smooth=smooth)


def _groups(finder: Finder, given: Any) -> list[Any]:
    labels = finder.spread("groups", given, None)
    for label in labels:
        if isinstance(label, list | tuple | set | dict | np.ndarray):
            raise InputError(f"groups takes one label for each column, such as {{'dose_*': 'dose'}}, not {label!r}.")
    return [None if label != label else label for label in labels]


def _factors(finder: Finder, given: Any) -> Floats:
    values = finder.spread("penalty_factor", given, 1.0)
    try:
        factors = np.array(values, dtype=np.float64).reshape(len(values))
    except (TypeError, ValueError):
        raise InputError("penalty_factor takes one number for each column.") from None
    for position in np.flatnonzero(~(np.isfinite(factors) & (factors >= 0))).tolist():
        raise InputError(
            f"penalty_factor is {values[position]} for {finder.names[position]!r}, but must be a number of at least 0. "
            "To leave a column out, use exclude."
        )
    return factors
