"""A `Table` from summary statistics: a few made-up rows that have the sums of squares and products of the real ones.

Least squares knows the rows by those alone, and so every search gives the real rows' answer.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.fft import idct

from bicsel.data.agreement import MOST_TERMS, Agreement, reconciled
from bicsel.data.listing import Listing
from bicsel.data.response import Response, Variable
from bicsel.data.roles import Roles
from bicsel.data.rows import Rows
from bicsel.data.table import Table
from bicsel.errors import InputError
from bicsel.io.matrices import ArrayMatrix
from bicsel.io.names import Finder
from bicsel.io.summaries import Summaries
from bicsel.options.options import Options
from bicsel.support import changed, counted, listed


def summarized(given: Summaries, options: Options) -> tuple[Table, Options]:
    """Errors in the correlations are judged at a sparse model, so where there are any the options ask for one."""
    finder = Finder(given.names)
    roles, positions = Roles(finder, options, Listing(finder, options, None)), np.flatnonzero(given.usable)
    for position in sorted(roles.keep - set(positions.tolist())):
        raise InputError(f"keep names {given.names[position]!r}, which has no statistic or no correlations.")
    if not (stays := ~np.isin(positions, list(roles.exclude))).any():
        raise InputError("Every column is excluded.")
    positions, correlation = positions[stays], given.correlation[np.ix_(stays, stays)]
    z = given.z[positions]
    n = (found := reconciled(z, correlation, given.n)).n
    if found.shrinkage and len(z) > 20 and correlation.min() >= 0 and z.min() < -3 < 3 < z.max():
        raise InputError("No correlation is negative, but the statistics have both signs. Give r, and not its square.")
    values = np.zeros((len(found.y) + 2, len(z) + 1))
    values[2:, :-1], values[2:, -1], values[1, -1] = (
        found.x[::-1] * math.sqrt(n - 1),
        found.y[::-1],
        math.sqrt(found.rest),
    )
    if given.errors is not None:  # which give each column's spread against the response's
        values[:, :-1] *= 1 / (np.sqrt(z * z + n - 2) * given.errors[positions])
    # A rotation whose first row is constant, so that the columns sum to zero.
    count, repeats = len(values), found.rows / len(values)
    values = idct(values, axis=0, norm="ortho", overwrite_x=True) / math.sqrt(repeats)
    table = Table(
        given.names, ArrayMatrix(values[:, :-1]), positions, {}, Response(Variable("y", "y", values[:, -1])),
        Rows(count, counts=np.full(count, repeats), summarized=round(n)), named=given.named, library=given.library,
        loci=given.loci, scanned=True, notes=(*given.notes, *_notes(given, found, positions)),
    )  # fmt: skip
    is_limited = found.shrinkage and options.max_terms is None
    return roles.assigned(table), changed(options, max_terms=MOST_TERMS) if is_limited else options


def _notes(given: Summaries, found: Agreement, positions: np.ndarray) -> Iterator[str]:
    unit = "in standard deviations" if given.errors is None else "in the units of the effects"
    yield f"Made from summary statistics, with normal noise. Coefficients are {unit}, for centred columns."
    if flipped := [given.names[at] for at in positions[found.flipped].tolist()]:
        yield (
            f"The signs of {counted(len(flipped), 'statistic')} contradict the correlations, as they would if the "
            f"other allele were counted, so those were turned to match: {listed(flipped)}. Check the alleles."
        )
    if found.n != given.n:
        yield f"The statistics fit n = {found.n:,.0f} far better than the given {given.n:,.0f}, so that was used."
    if 0 < found.shrinkage < 0.01 and found.noise < 1.5:
        yield "The statistics and correlations agree only roughly, as rounded ones do. The fit allows for that."
    elif found.shrinkage:
        more = f", and {found.noise:.3g} times the usual noise" * (found.noise > 1.05)
        yield (
            "The statistics and the correlations cannot come from the same rows. So the fit allows for errors in the "
            f"correlations (a shrinkage of {found.shrinkage:.2g}){more}. The sample's own would say more."
        )
