"""The deviance as a quadratic in the standardized coefficients of some terms, with the base model solved out.

This is all that a solver sees. It is exact for least squares; for other families it holds near its anchor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bicsel.design.base import Sums, ranges, starts_of
from bicsel.engine.models import Model, Models
from bicsel.engine.objective import Objective
from bicsel.families.products import inverse_root
from bicsel.kernels.supports import solve_supports
from bicsel.support import Floats, Ints, changed

NO_TERMS, NO_COEF = np.empty(0, np.int64), np.empty(0)


@dataclass(frozen=True, eq=False)
class Quadratic:
    """With s = b - anchor, the deviance at b is `value - 2 gradient's + s'gram s`.

    The best base coefficients there are `base_coef + base_root @ (base_gradient - cross @ s)`, where `base_root`
    makes the base model's Hessian the identity. The kernels know a term by its *place* in `terms`.
    """

    objective: Objective
    base_coef: Floats
    base_root: Floats
    base_gradient: Floats
    cross: Floats
    terms: Ints
    columns: Ints  # of the design
    starts: Ints  # of each term among `columns`
    anchor: Floats
    gradient: Floats
    gram: Floats
    value: float
    deviance: float  # at the anchor as it stands, without the base model solved out
    places: dict[int, int]  # filled on first use

    @classmethod
    def empty(cls, objective: Objective, base_coef: Floats) -> Self:
        """With no terms, and not yet evaluated."""
        rank = len(base_coef)
        base = base_coef, np.eye(rank), np.zeros(rank), np.empty((rank, 0))
        terms = NO_TERMS, NO_TERMS, np.zeros(1, np.int64)
        return cls(objective, *base, *terms, NO_COEF, NO_COEF, np.empty((0, 0)), np.inf, np.inf, {})

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats, float, Ints]:
        """The first arguments of every solver."""
        return self.gram, self.gradient, self.anchor, self.value, self.starts

    @property
    def is_exact(self) -> bool:
        return self.objective.family.is_quadratic

    @property
    def resolution(self) -> float:
        """A deviance below this has lost most of its digits to rounding, and calls for a nearer anchor."""
        return 1e-7 * self.value

    @property
    def widths(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def sizes_of(self, models: Models | Sequence[Model]) -> Ints:
        """As the kernels take them: a row for each model, with the size of the term in each place."""
        if isinstance(models, Models) and models.terms is self.terms:
            return models.sizes
        if not self.places:
            self.places.update(zip(self.terms.tolist(), range(len(self.terms)), strict=True))
        if isinstance(models, Models):
            sizes, used = np.zeros((len(models.sizes), len(self.terms)), np.int64), models.sizes.any(axis=0)
            sizes[:, [self.places[term] for term in models.terms[used].tolist()]] = models.sizes[:, used]
            return sizes
        sizes = np.zeros((len(models), len(self.terms)), np.int64)
        cells, places = sizes.data, self.places  # far quicker than the array to write singly
        for row, model in enumerate(models):
            for term, size in model:
                cells[row, places[term]] = size
        return sizes

    def columns_at(self, places: Ints) -> Ints:
        return places if len(self.columns) == len(self.terms) else ranges(self.starts[places], self.starts[places + 1])

    def solve(self, sizes: Ints) -> tuple[Floats, Floats, Ints, float]:
        """Each model's least-squares coefficients, deviance and rank, and the last one's smallest pivot."""
        return solve_supports(*self.arrays, sizes)

    def base_at(self, coef: Floats) -> Floats:
        return self.base_coef + (self.base_gradient - (coef - self.anchor).dot(self.cross.T)).dot(self.base_root.T)

    def to_raw(self, coef: Floats) -> Floats:
        return self.objective.scaling.to_raw(coef, self.terms)

    def linear_predictor(self, coef: Floats, base_coef: Floats) -> Floats:
        return self.objective.linear_predictor(self.columns, self.to_raw(coef), base_coef)

    def live(self, coef: Floats) -> Ints:
        """The places among `columns` of those that have a coefficient, in any linear predictor."""
        count = self.objective.design.predictors
        return np.flatnonzero(coef if count == 1 else coef.reshape(-1, count).any(axis=1).repeat(count))

    def standardized(self, live: Ints) -> Floats:
        """The values of the columns in these places, once each, and not yet centred."""
        design = self.objective.design
        if not len(columns := design.once(self.columns)):
            return np.empty((0, design.rows))
        raw = self.objective.scaling.single.to_raw(np.eye(len(columns))[design.once(live)], self.terms)
        return design.single.multiply(columns, raw)

    def with_terms(self, terms: Ints, sums: Sums | None = None) -> Self:
        """With more terms, at zero. `sums` is their expansion, if a first pass has already made it."""
        design, known = self.objective.design, len(self.columns) if self.is_exact else 0
        every = np.concatenate([self.terms, terms])
        columns, starts = design.columns_of(every), np.arange(len(every) + 1)
        if len(columns) > len(every):
            starts = starts_of(design.starts[every + 1] - design.starts[every])
        anchor = np.zeros(len(columns))
        anchor[: len(self.anchor)] = self.anchor
        wider = changed(self, terms=every, columns=columns, starts=starts, anchor=anchor, places={})
        return wider._evaluated(known, terms if known else every, sums)

    def at(self, coef: Floats, base_coef: Floats, new_hessian: bool = True) -> Self:
        """Anchored at other coefficients, by a pass over the data."""
        moved = changed(self, anchor=coef, base_coef=base_coef)
        return moved._evaluated(0 if new_hessian and not self.is_exact else None, self.terms)

    def corrected_from(self, before: Self) -> Self:
        """With an old Hessian put right along the step just taken, as by BFGS. A path's next step is much the same."""
        step, change = self.anchor - before.anchor, before.gradient - self.gradient
        expected = self.gram.dot(step)
        seen, assumed = float(step.dot(change)), float(step.dot(expected))
        if not 0.2 * assumed < seen < 5 * assumed:
            return self
        update = np.array([change / seen, -expected / assumed]).T.dot(np.array([change, expected]))
        return changed(self, gram=self.gram + update)

    def subset(self, places: Ints) -> Self:
        """The quadratic of some of its terms, with the others fixed at zero."""
        columns, gone, gradient = self.columns_at(places), self.anchor.copy(), self.gradient
        starts = np.arange(len(places) + 1) if columns is places else starts_of(self.widths[places])
        part: dict[str, Any] = {}
        gone[columns] = 0
        if np.count_nonzero(gone):
            gradient = gradient + self.gram @ gone
            part["value"] = self.value + float(gone @ (self.gradient + gradient))
            part["base_gradient"] = self.base_gradient + self.cross @ gone
        return changed(
            self, terms=self.terms[places], columns=self.columns[columns], anchor=self.anchor[columns], places={},
            gradient=gradient[columns], cross=self.cross.take(columns, 1),
            gram=self.gram.take(columns, 0).take(columns, 1), starts=starts, **part,
        )  # fmt: skip

    def _evaluated(self, known: int | None, renewed: Ints, sums: Sums | None = None) -> Self:
        """Completes a copy that nobody else has yet. Its Hessian is renewed from column `known` on, unless None."""
        if sums is None:
            raw = self.to_raw(self.anchor) if np.count_nonzero(self.anchor) else None
            sums = self.objective.expand(self.columns, raw, self.base_coef, known)
        fields, (deviance, base_gradient, products) = vars(self), sums[:3]
        if known is not None:
            base_gram, cross, rows = sums[3:6]
            if not self.is_exact:
                fields["base_root"] = inverse_root(base_gram)
                cross = self.base_root.T @ cross
            if len(renewed):
                fields["cross"], fields["gram"] = self._hessian(cross, rows, known, renewed)
        base_gradient = base_gradient.dot(self.base_root)
        fields.update(deviance=deviance, base_gradient=base_gradient)
        fields["value"] = deviance - float(base_gradient.dot(base_gradient))
        if len(self.terms):
            products = self.objective.scaling.standardize(products, self.terms)
            fields["gradient"] = products - base_gradient.dot(self.cross)
        return self

    def _hessian(self, cross: Floats, rows: Floats, known: int, renewed: Ints) -> tuple[Floats, Floats]:
        """gram = X'HX - cross'cross: the Schur complement of the base model."""
        standardize = self.objective.scaling.standardize
        cross = standardize(cross, renewed)
        columns = standardize(standardize(rows, self.terms).T, renewed)
        whole = np.concatenate([self.cross, cross], axis=1) if known else cross
        columns -= whole.T.dot(cross)
        if not known:
            return whole, columns
        gram = np.empty((len(columns), len(columns)))
        gram[:known, :known], gram[:, known:], gram[known:, :known] = self.gram, columns, columns[:known].T
        return whole, gram
