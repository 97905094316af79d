"""The best parameters of a covariance for one model: by REML, or without a scale by Laplace's approximation.

Each round replaces the family by its quadratic, as a working response z under a Hessian. For least squares that is
exact. The parameters then take a Newton step on that quadratic, and the coefficients and effects follow.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bicsel.covariance.columns import Columns
from bicsel.covariance.minimize import newton_step
from bicsel.covariance.precision import Hessian, Precision
from bicsel.covariance.structure import Covariance
from bicsel.effort import EFFORT
from bicsel.families.base import Family
from bicsel.families.derivatives import Derivatives
from bicsel.families.products import inverse_root
from bicsel.support import Floats, changed

ROUGH, TIGHT = 0.1, 1e-6  # the fall in deviance that a last round may promise: for a score, for the estimates
HELD = 1.0  # the same for a first trial of another law, in which the covariance's parameters stay as they are
FLAT = 1e-9  # of the mean curvature; a row with less gets that much, so that its working response stays finite


class Start(NamedTuple):
    fixed: Floats  # the linear predictor of the terms
    shared: Floats | None = None  # and of the effects
    slope: Floats | None = None  # by row, of half the log determinant


class Working(NamedTuple):
    """The deviance near one fit is `constant` + (z - eta)' H (z - eta)."""

    law: Family
    hessian: Hessian
    z: Floats
    constant: float
    eta: Floats  # where it was taken
    columns: Columns  # the model's; z less their part so far; and any tilt


class CovarianceFit(NamedTuple):
    """The model's deviance, with the effects solved out, is `excess` + (z - eta)' M (z - eta) near `fixed`."""

    covariance: Covariance
    law: Family  # of the noise, with any dispersion held
    hessian: Hessian
    precision: Precision
    z: Floats
    tilt: Floats | None  # taken off z, so that the quadratic has the slope of Laplace's log determinant too
    excess: float
    fixed: Floats  # the linear predictor of the terms
    shared: Floats | None  # and of the effects, unless the law is quadratic
    deviance: float  # without a scale, it includes the log determinant
    gram: Floats  # of the model's columns, under M
    converged: bool = True
    escape: Floats | None = None  # the coefficients' way to infinity, where this is Firth's fit

    @property
    def start(self) -> Start:
        return Start(self.fixed, self.shared, None if self.tilt is None else self.hessian.times(self.tilt))


def working_at(covariance: Covariance, law: Family, eta: Floats) -> tuple[Family, Hessian, Floats, float]:
    """The first fields of `Working`, at the linear predictor `eta`, effects included."""
    law = law if covariance.dispersion is None else covariance.dispersion.law(covariance.of(covariance.dispersion))
    whiten = covariance.filter()
    if law.is_quadratic:
        return law, covariance.hessian(Derivatives(0.0, law.y, law.weights), whiten), law.y, 0.0
    at = law.derivatives(law.y - whiten((law.y - eta)[None])[0] if whiten else eta)
    assert at.curvature is not None
    if law.has_scale:  # Fisher's scoring, under which the quadratic cannot fall below zero
        weights = law.weights_of(np.ones(len(eta)))
        at.curvature = weights * float(at.residual @ (at.residual / weights.clip(1e-300))) / at.deviance
    elif not covariance.family.couples_rows:
        at.curvature = np.maximum(at.curvature, FLAT * at.curvature.mean() * law.weights_of(np.ones(1)))
    hessian = covariance.hessian(at, whiten)
    step = hessian.newton_step()
    return law, hessian, eta + step, at.deviance - float(at.residual @ hessian.innovations(step[None])[0])


class _Fitter:
    fit: CovarianceFit  # where the last round led

    def __init__(self, block: Floats, covariance: Covariance, law: Family, start: Start) -> None:
        self.block, self.covariance, self.law, self.rank = block, covariance, law, len(block)
        self.fixed, self.slope = start.fixed, start.slope
        self.shared = np.zeros(len(self.fixed)) if start.shared is None else start.shared
        self.spare = max(law.total - covariance.absorbed_df - len(block), 1)
        self.is_firth = False
        self.known: dict[tuple[float, ...], Working] = {}
        self.last: tuple[list[float], Precision, Floats] | None = None

    def working(self, covariance: Covariance) -> Working:
        """It depends on few of the parameters, if any."""
        inner = [part for part in (covariance.series, covariance.dispersion) if part is not None]
        key = tuple(value for part in inner for value in covariance.of(part))
        if key in self.known:
            return self.known[key]
        law, hessian, z, constant = working_at(covariance, self.law, self.fixed + self.shared)
        if law.is_quadratic and self.known:
            return next(iter(self.known.values()))._replace(hessian=hessian)
        if self.is_firth:
            pull = law.firth(
                self.fixed + self.shared, self.block, inverse_root(hessian.times(self.block) @ self.block.T)
            )
            step = covariance.hessian(replace(hessian.at, residual=pull), None).newton_step()
            z, constant = z + step, constant - float(pull @ (2 * (z - self.fixed - self.shared) + step))
        rows = [self.block, (z - self.fixed)[None]]
        if self.slope is not None and hessian.weights is not None:
            rows.append((self.slope / np.maximum(hessian.weights, 1e-300))[None])
            constant += 2 * float(self.slope @ (z - self.fixed - self.shared))
        self.known[key] = Working(
            law, hessian, z, constant, self.fixed + self.shared, Columns.of_block(np.concatenate(rows))
        )
        return self.known[key]

    def solved(self, values: list[float]) -> tuple[Working, Precision, Floats, Floats, float]:
        """The Gram matrix of the model, the step of its coefficients, and the deviance that it leads to."""
        covariance, rank = self.covariance.at(values), self.rank
        working = self.working(covariance)
        if self.last is None or self.last[0] != values:
            precision = covariance.precision(working.hessian)
            self.last = values, precision, precision.gram(working.columns)
        _, precision, gram = self.last
        pull, deviance = gram[:rank, rank], working.constant + gram[rank, rank]
        if len(gram) > rank + 1:
            pull, deviance = pull - gram[:rank, -1], deviance - 2 * gram[rank, -1]
        gram = gram[:rank, :rank] + np.diag(1e-14 * gram.diagonal()[:rank] + 1e-300)
        step: Floats = np.linalg.solve(gram, pull).astype(float, copy=False)
        return working, precision, gram, step, float(deviance - pull.dot(step))

    def height(self, values: list[float]) -> float:
        """Minus twice the log likelihood, but for a constant."""
        _, precision, gram, _, deviance = self.solved(values)
        if not self.law.has_scale:
            return deviance + precision.log_det
        return self.spare * math.log(max(deviance, 1e-300)) + precision.log_det + float(np.linalg.slogdet(gram)[1])

    def improve_parameters(self, tolerance: float) -> float:
        """Returns about how much is still to gain after this step: little, if it was short."""
        if not (covariance := self.covariance).values or tolerance == HELD:
            return 0.0
        before = None if tolerance == TIGHT else covariance.curvature_near  # an old one would bias the slope
        values, promise, known = newton_step(self.height, covariance.values, covariance.parameters, before)
        self.covariance = changed(covariance, values=values, curvature_near=known)
        length = max(abs(new - old) for new, old in zip(values, covariance.values, strict=True))
        return promise * min(max(length * length, 1e-3 * (known is before)), 1)

    def advance(self) -> tuple[float, Floats]:
        """Go to the quadratic's minimum. Returns by how much that lowers the deviance, and the coefficients' step."""
        working, precision, gram, step, deviance = self.solved(self.covariance.values)
        law, fixed, shared, size = working.law, self.fixed + step @ self.block, None, 0.0
        tilt = None if self.slope is None else working.columns.at()[-1]
        if not law.is_quadratic:
            shared = sum(
                (share.by_row[0] for share in precision.fitted((working.z - fixed)[None])), np.zeros(len(fixed))
            )
            size = self._move(working, step, shared - self.shared) / (deviance / self.spare if law.has_scale else 1)
            deviance += 0 if law.has_scale else precision.random_log_det
            self._find_slope(working, precision)
        z = working.z if tilt is None else working.z - tilt
        self.fit = CovarianceFit(
            self.covariance, law, working.hessian, precision, z, tilt, 0.0, fixed, shared, deviance, gram
        )
        return size, step

    def result(self, converged: bool, escape: Floats | None = None) -> CovarianceFit:
        fit, excess = self.fit, 0.0
        if not fit.law.is_quadratic:
            excess = fit.deviance - float((errors := fit.z - fit.fixed) @ fit.precision.times(errors[None])[0])
        return fit._replace(excess=excess, converged=converged, escape=escape)

    def _move(self, working: Working, step: Floats, change: Floats) -> float:
        """As far towards the quadratic's minimum as it can be trusted. Returns the whole step's squared length."""
        hessian, way = working.hessian, step @ self.block + change
        innovations, eta = hessian.innovations(way[None]), self.fixed + self.shared
        size = float(hessian.at.hessian_times(innovations)[0] @ innovations[0])
        fall, length = 2 * float(hessian.at.residual @ innovations[0]), 1.0
        while length > 1e-6 and (working.law.has_scale or length * max(10 * size, np.abs(way).max() / 2) > 1):
            moved = eta + length * way
            at = moved if not working.law.has_scale else self.law.y - hessian.innovations((self.law.y - moved)[None])[0]
            rise = working.law.derivatives(at).deviance - hessian.at.deviance
            if rise <= length * (size * (length + 0.5) - fall) + 1e-12 * abs(hessian.at.deviance):
                break
            length /= 2
        self.fixed, self.shared = self.fixed + length * step @ self.block, self.shared + length * change
        self.known, self.last = {}, None
        return size

    def _find_slope(self, working: Working, precision: Precision) -> None:
        """The log determinant moves with each row's curvature, by the variance of the effects in that row."""
        law, weights = working.law, working.hessian.weights
        if law.has_scale or self.is_firth or self.covariance.absorbed_df or (diagonal := precision.diagonal()) is None:
            return
        moved = law.derivatives(working.eta + 1e-6).curvature
        assert weights is not None and moved is not None
        rise = moved - weights
        self.slope = (
            rise.clip(-2e-6 * weights, 2e-6 * weights)
            / 2e-6
            * (weights - diagonal).clip(0)
            / np.maximum(weights, 1e-150) ** 2
        )


def cold_start(law: Family) -> Start:
    return Start(np.full(law.rows.count, law.first_intercept()))


def fit_covariance(block: Floats, covariance: Covariance, law: Family, start: Start, tolerance: float) -> CovarianceFit:
    """For the model whose columns are the rows of `block`."""
    fitter = _Fitter(block, covariance, law, start)
    if law.is_quadratic:
        converged = any(fitter.improve_parameters(tolerance) < tolerance / 10 for _ in range(EFFORT.newton_steps))
        fitter.advance()
        return fitter.result(converged)
    size, escape, running = math.inf if start.shared is None else 0.0, None, 0
    for _ in range(EFFORT.newton_steps):
        promise = fitter.improve_parameters(tolerance) if size < 0.05 * law.total else math.inf
        size, step = fitter.advance()
        # On the way to infinity the steps stay long while the deviance stops falling.
        is_long = law.can_separate and np.abs(step @ block).max() > 0.7
        running = running + 1 if is_long and (size < 0.5 or np.ptp(fitter.fixed) > 30) else 0
        if running == 4 and escape is None:
            fitter, escape = _Fitter(block, covariance, law, cold_start(law)), step
            fitter.is_firth, size = True, math.inf
        elif size + promise < tolerance and not running:
            return fitter.result(True, escape)
    return fitter.result(size + promise < 1, escape)
