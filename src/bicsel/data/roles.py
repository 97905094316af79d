"""The options that say something about each column: `keep`, `smooth`, `groups`, `penalty_factor` and `prior`."""

import os

import numpy as np

from bicsel.data.groups import Groups, groups_of, within_reach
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
        self.groups: Groups | None
        self.groups, self.notes = (None, []) if options.groups is None else groups_of(finder, options.groups)
        self.penalty_factor, self.prior = (_factors(finder, options, name) for name in ("penalty_factor", "prior"))
        if self.prior is not None:
            self.exclude |= set(np.flatnonzero(self.prior == 0).tolist()) - self.keep

    @property
    def asked_for(self) -> set[int]:
        return self.keep | self.categorical | self.smooth_by_name | self.listing.named | self.listing.named_leaders

    def assigned(self, table: Table) -> Table:
        table = changed(table, keep=sorted(self.keep), groups=self.groups, penalty_factor=self.penalty_factor)
        table = self.listing.assigned(changed(table, prior=self.prior).noting(*self.notes), self.exclude)
        if self.groups is not None:
            table = within_reach(table, isinstance(self.options.groups, str | os.PathLike))
        if table.groups_overlap and (table.parents or table.pairing is not None):
            raise InputError("Groups that overlap cannot be used with interactions, or with a formula's products.")
        if not (self.smooth or self.smooth_all):
            for name in (name for name in ABOUT_SPLINES if getattr(self.options, name) is not None):
                raise InputError(f"{name} has no effect without smooth.")
            return table
        suitable = set(table.number_positions.tolist()) - {-1}
        unsuitable = dict.fromkeys(table.factors, "is a factor")
        if self.groups is not None:
            present = suitable | unsuitable.keys()
            several = (members for members in map(present.intersection, self.groups.values()) if len(members) > 1)
            grouped = suitable & set().union(*several)
            suitable -= grouped
            unsuitable |= dict.fromkeys(grouped, "is in a group with other columns")
        for position in self.smooth_by_name & unsuitable.keys():
            raise InputError(f"Column {self.names[position]!r} {unsuitable[position]}, so it cannot be smooth.")
        smooth = sorted(suitable if self.smooth_all else suitable & self.smooth)
        if not smooth:
            raise InputError("smooth has no effect: it matches no column of numbers that stands on its own.")
        return changed(table, smooth=smooth)


def _factors(finder: Finder, options: Options, name: str) -> Floats | None:
    """An option that has a number for each column, of which 1 is the usual one."""
    if (given := getattr(options, name)) is None:
        return None
    values = finder.spread(name, given, 1.0)
    try:
        factors = np.array(values, dtype=np.float64).reshape(len(values))
    except (TypeError, ValueError):
        raise InputError(f"{name} takes one number for each column.") from None
    for position in np.flatnonzero(~(np.isfinite(factors) & (factors >= 0))).tolist():
        raise InputError(
            f"{name} is {values[position]} for {finder.names[position]!r}, but must be a finite number of at least 0. "
            "To leave a column out, use exclude; to have it in every model, use keep."
        )
    return factors
