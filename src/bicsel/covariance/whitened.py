"""The family that searches see where rows are dependent: generalized least squares, with the covariance held."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from bicsel.covariance.effects import Absorbed
from bicsel.covariance.fitting import CovarianceFit, working_at
from bicsel.covariance.precision import Fitted
from bicsel.families.base import Family
from bicsel.families.derivatives import Derivatives
from bicsel.support import Floats, changed

_TRAITS = ("name", "words", "has_scale", "has_intercept", "has_outliers", "can_saturate", "has_log_link")


class Whitened(Family):
    """The deviance is `excess` + (y - eta)' M (y - eta): exact for normal noise, and otherwise near the `fit`."""

    is_quadratic = True
    is_rowwise = can_separate = False

    def __init__(self, family: Family, fit: CovarianceFit) -> None:
        """`family` is as it would be for independent rows."""
        vars(self).update(vars(family), **{name: getattr(family, name) for name in _TRAITS})
        self.unwhitened, self.fit, self.precision, self.excess = family, fit, fit.precision, fit.excess
        self.y, self.offset, self.widens, self.noise, self.spread = fit.z, None, None, fit.law.noise, family.spread
        self.shift, self.most_df, self.absorbed_df = fit.law.shift, fit.law.most_df, fit.covariance.absorbed_df
        self.efficiency = family.efficiency * fit.covariance.efficiency
        self.holds_noise = bool(fit.covariance.values) or not fit.law.is_quadratic
        if self.absorbed_df:  # M ignores their part, which would only cost digits
            self.y = fit.z - sum(each.by_row[0] for each in self.effects(fit.fixed) if isinstance(each.part, Absorbed))

    @property
    def independent(self) -> Family:
        return self.unwhitened.plain

    @property
    def observed(self) -> Floats:
        return self.fit.law.y - (self.fit.z - self.y)

    def weighed(self, block: Floats) -> Floats:
        return self.precision.times(block)

    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:
        residual = self.precision.times((error := y - eta)[None])[0]
        return _Generalized(self.excess + float(residual @ error), residual, None, self.precision.times)

    def first_intercept(self) -> float:
        return self.average(self.fit.fixed)

    @staticmethod
    def predict(eta: Floats) -> Floats:
        raise NotImplementedError

    def row_keys(self) -> Floats:
        return self.independent.row_keys()

    def effects(self, eta: Floats) -> list[Fitted]:
        """Each part's best prediction, given the terms' linear predictor."""
        return self.precision.fitted((self._untilted - eta)[None])

    @cached_property
    def _untilted(self) -> Floats:
        return self.fit.z if self.fit.tilt is None else self.fit.z + self.fit.tilt

    def with_effects(self, eta: Floats) -> Floats:
        return sum((each.by_row[0] for each in self.effects(eta)), eta)

    def innovations(self, eta: Floats) -> Floats:
        hessian = self.fit.hessian
        return hessian.at.hessian_times(hessian.innovations((self._untilted - self.with_effects(eta))[None]))[0]

    def on(self, share: Floats) -> Self:
        fit, family = self.fit, self.independent.on(share)
        law = changed(fit.law, weights=family.weights, counts=family.counts)
        law = law if fit.law.fits_noise or fit.covariance.dispersion else family
        bare = fit.covariance.without(fit.covariance.dispersion)
        _, hessian, z, constant = working_at(bare, law, fit.fixed if fit.shared is None else fit.fixed + fit.shared)
        precision = bare.precision(hessian)
        return type(self)(family, fit._replace(hessian=hessian, precision=precision, z=z, tilt=None, excess=constant))


@dataclass(slots=True)
class _Generalized(Derivatives):
    times: Any

    def hessian_times(self, block: Floats) -> Floats:
        return self.times(block)

    def gram(self, block: Floats, known: int) -> Floats:
        return self.times(block[known:]) @ block.T
