"""The quadratic that a search works on. It holds the promising terms, and grows when a pass finds others."""

from collections.abc import Iterator

import numpy as np

from bicsel.design.held import Held
from bicsel.effort import EFFORT
from bicsel.engine.models import Model
from bicsel.engine.newton import SCORED, Fit, Start, fit_model, fit_separating
from bicsel.engine.problem import Problem
from bicsel.engine.quadratic import Quadratic
from bicsel.support import Floats, Ints, changed


class WorkingSet:
    """The one thing that changes during a search, which owns it. It may start from the quadratic of an earlier one."""

    def __init__(self, problem: Problem, quadratic: Quadratic | None = None) -> None:
        self.problem, self.quadratic, design = problem, quadratic or problem.null, problem.design
        self.outside = np.zeros(problem.terms.count, bool)
        self.held: Held | None = None
        self.fits: dict[Model, Fit] = {}
        self.separating: dict[Model, Ints] = {}  # with the terms that do it
        self.passes = 1  # over all of X
        # By term, at the model that a pass last tested: its gain in deviance, and its first column's gradient.
        self.gains = self.slopes = np.empty(0)
        if not self.complete:
            self.outside[problem.candidates], self.outside[self.quadratic.terms] = True, False
        if quadratic is None and design.holds_columns and not (problem.family.is_quadratic and self.complete):
            self.held = Held(design.single, max(EFFORT.held_bytes, design.nbytes // 5) // (8 * design.rows))
            self._hold(self.quadratic.columns)

    @property
    def complete(self) -> bool:
        return len(self.quadratic.terms) == len(self.problem.candidates)

    @property
    def batch(self) -> int:
        """How many terms to take in at once."""
        problem, (fewest, most) = self.problem, EFFORT.batch_columns
        columns = min(3 * problem.width**0.5, most) * (1 if self.quadratic.is_exact else EFFORT.hessian_batch)
        return max(int(columns * len(problem.candidates) / max(problem.width, 1)), fewest)

    def add(self, terms: Ints) -> None:
        """Those of them that are still outside, with their ancestors."""
        if len(terms := np.sort(terms[self.outside[terms]])):
            if (hierarchy := self.problem.hierarchy) is not None:
                terms = np.setdiff1d(np.append(terms, hierarchy.edges(terms)[1]), self.quadratic.terms)
            self.outside[terms] = False
            self._hold(self.problem.design.columns_of(terms))
            self.quadratic = self.quadratic.with_terms(terms)

    def _hold(self, columns: Ints) -> None:
        design = self.problem.design
        if self.held is not None and not self.held.fetch(design.once(columns)):
            self.held = None  # too many to hold: read them in place
        design = design.reading(self.held or design.single)
        if design.single is not self.quadratic.objective.design.single:
            self.quadratic = changed(self.quadratic, objective=changed(self.quadratic.objective, design=design))

    def add_best(self, *merits: Floats, count: int | None = None) -> None:
        """Take in the outside terms that lead by each merit."""
        outside, count = np.flatnonzero(self.outside), (count or self.batch) // len(merits) + 1
        if len(outside) > count * len(merits):
            outside = outside[np.unique([np.argpartition(-merit[outside], count)[:count] for merit in merits])]
        self.add(outside)

    def add_all(self) -> None:
        if not self.complete:
            self.held, self.passes = None, self.passes + 1
            self.add(np.flatnonzero(self.outside))

    def refit(self, model: Model, tolerance: float = SCORED, start: Start | None = None) -> Fit:
        """The unpenalized fit of one model. Searches meet the same model often, so fits are kept.

        `start` has coefficients for the whole set, to use if the anchor is far from this model.
        """
        quadratic, known = self.quadratic, self.fits.get(model)
        if known is None:
            (sizes,) = quadratic.sizes_of([model])
            places = sizes.nonzero()[0]
            part, sizes = quadratic.subset(places), sizes[places]
            start = start and (start[0][quadratic.columns_at(places)], start[1])
        elif tolerance == SCORED or quadratic.is_exact:
            return known
        else:
            part, sizes, start = known.quadratic, known.sizes, (known.coef, known.base_coef)
        if len(self.fits) >= EFFORT.kept_fits:
            del self.fits[next(iter(self.fits))]
        if known is None and tolerance == SCORED and (culprits := self._culprits_in(model)) is not None:
            fit = fit_separating(part, sizes, self.problem.null, tolerance, culprits)
        else:
            fit = fit_model(part, sizes, self.problem.null, tolerance, start)
            if fit.separating is not None and not self.problem.family.has_parameters:
                self.separating[model] = fit.separating
        self.fits[model] = fit
        return fit

    def _culprits_in(self, model: Model) -> Ints | None:
        """A model separates the data if one within it does, and Newton's method is slow to find that out."""
        sizes = dict(model) if self.separating else {}
        within = (other for other in self.separating if all(sizes.get(term, 0) >= size for term, size in other))
        return next(map(self.separating.get, within), None)

    def coefficients(self, model: Model) -> Floats:
        """Those of the model's fit, among zeros for the rest of the set."""
        quadratic, coef = self.quadratic, np.zeros(len(self.quadratic.columns))
        coef[quadratic.columns_at(quadratic.sizes_of([model])[0].nonzero()[0])] = self.refit(model).coef
        return coef

    def anchor_at(self, model: Model) -> None:
        """Make the quadratic accurate near this model's fit."""
        self.quadratic = self.quadratic.at(self.coefficients(model), self.refit(model).base_coef)

    def sweep(self, vectors: Floats, single: bool = False) -> Iterator[tuple[slice, Ints, Floats]]:
        """A pass: for one run of terms after another, their starts and their standardized products with `vectors`."""
        design, scaling = self.problem.design, self.problem.scaling
        design, scaling = (design.single, scaling.single) if single else (design, scaling)
        self.passes += 1
        for first, products in design.sweep(vectors):
            last = int(np.searchsorted(design.starts, design.starts[first] + products.shape[1]))
            starts = design.starts[first : last + 1] - design.starts[first]
            yield slice(first, last), starts, scaling.standardize(products, np.arange(first, last))
