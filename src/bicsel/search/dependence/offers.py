"""The changes to a covariance or its law that are worth a fit, by what the residuals of the present one show."""

import math
from collections.abc import Iterator

import numpy as np

from bicsel.covariance import Covariance, CovarianceFit
from bicsel.covariance.extensions import Residuals, in_clusters, in_time
from bicsel.covariance.structure import Dispersion
from bicsel.data import Table
from bicsel.engine import Fit
from bicsel.families.base import Family
from bicsel.search.noise import lean_of
from bicsel.support import Floats
from bicsel.terms.terms import Terms

Offer = tuple[Covariance, Family]


def plainer(fit: CovarianceFit, price: float) -> Iterator[Offer]:
    """Without a part that has become small, or under the plain law again."""
    covariance, law = fit.covariance, fit.law
    for part in covariance.parts:
        if part.is_optional and covariance.of(part)[0] < min(math.sqrt(4 * price / part.pieces([])), 2):
            yield covariance.without(part), law.plain if part is covariance.dispersion else law
    if law.has_scale and law.fits_noise and not law.holds_noise:
        yield covariance, law.plain


def with_dispersion(residuals: Residuals, family: Family, price: float) -> Iterator[Offer]:
    covariance = residuals.fit.covariance
    if (
        family.fits_noise
        and not family.has_scale
        and covariance.dispersion is None
        and residuals.are_overdispersed(price)
    ):
        yield covariance.with_parts([*covariance.parts, Dispersion(family, covariance.curvature)]), residuals.fit.law


def other_laws(residuals: Residuals, price: float) -> Iterator[Family]:
    """Kurtosis is the score test."""
    law, kurtosis = residuals.fit.law, np.square(np.square(residuals.innovations)).mean()
    yield from () if law.fits_noise else law.peers()
    if law.has_scale and not law.fits_noise and kurtosis > 3 + math.sqrt(24 * price / law.total):
        yield from law.rivals(lean_of(residuals.innovations, price))


def with_further_parts(
    residuals: Residuals, table: Table, price: float, at_base: bool, sloped: dict[str, Floats]
) -> Iterator[Offer]:
    """`sloped` has the columns whose slopes may differ between clusters."""
    time = table.rows.time
    has_trend = time is not None and time.position is not None and time.position in table.number_positions
    others = [*in_time(residuals, price, has_trend, at_base)]
    if sloped:
        others += in_clusters(residuals, price, list(sloped), np.array(list(sloped.values())))
    return ((other, residuals.fit.law) for other in others)


def single_columns(terms: Terms, fit: Fit | None) -> dict[str, Floats]:
    """Time, and the fit's terms of one column in the user's units."""
    time = terms.table.rows.time
    columns = {} if time is None else {time.name or "time": time.values}
    if fit is not None:
        owners, scaling = fit.owners().tolist(), fit.quadratic.objective.scaling
        for term, values in zip(owners, fit.quadratic.standardized(np.flatnonzero(fit.coef)), strict=True):
            if owners.count(term) == 1:
                columns[terms.name(term)] = values / (float(scaling.factors[scaling.cells[term]]) or 1)
    return columns
