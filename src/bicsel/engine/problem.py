"""A selection problem after the first pass over the data: its base model, its scaling, and its real candidates."""

import math
from operator import itemgetter

import numpy as np

from bicsel.covariance import Columns
from bicsel.design.base import Sums
from bicsel.design.held import Held
from bicsel.design.repeated import Repeated
from bicsel.effort import EFFORT
from bicsel.engine.base_model import ABSORBED, BaseModel
from bicsel.engine.hierarchy import Hierarchy
from bicsel.engine.models import Model
from bicsel.engine.newton import fit_base
from bicsel.engine.objective import Objective, SeveralPredictors
from bicsel.engine.scaling import RepeatedScaling, Scaling, norms, within_scaling
from bicsel.engine.strata import Strata
from bicsel.engine.twins import probes, twin_terms
from bicsel.errors import InputError
from bicsel.families.base import Family
from bicsel.families.derivatives import Derivatives
from bicsel.kernels.scaling import own_grams
from bicsel.kernels.supports import ALIASED
from bicsel.support import Floats, Ints, changed, memory
from bicsel.terms.terms import Terms


class Problem:
    """`candidates` are the terms left once the kept, the constant and the copies are set aside. It never changes.

    `null` is the quadratic at the base model. Where that is cheap it already has all the candidates and serves every
    search without another pass. Otherwise it has none, and `gradients` ranks them.
    """

    def __init__(self, terms: Terms, family: Family) -> None:
        self.terms, self.family, table, kept, contrasts = terms, family, terms.table, terms.kept, family.contrasts
        self.design = terms.design if contrasts is None else Repeated(terms.design, len(contrasts))
        vectors = len(table.factors) + len(table.keep) + (family.weights is not None) + (family.offset is not None)
        vectors = (28 if family.is_quadratic else 130 + 10 * self.design.predictors) + 10 * vectors
        memory.require_vectors(self.design.rows, terms.count, vectors)
        self.base = BaseModel(terms.design, terms.design.columns_of(kept.nonzero()[0]), family)
        if family.couples_rows and len(self.base.columns):  # strata may leave a kept column nothing to say
            self.base = self.base.beyond(terms.design, family, 0, family.derivatives(0 * family.y).hessian_times)
        self.objective = (Objective if contrasts is None else SeveralPredictors)(self.design, family, self.base.free)
        self.null, self.base_separates = fit_base(self.objective)
        self.candidates: Ints = ((terms.positions >= 0) > kept).nonzero()[0]
        self.constant: Ints = self.candidates[:0]
        self.explained: Ints = self.constant  # by the kept terms
        self.aliases: dict[int, list[int]] = {}
        self.gradients: Floats  # by term: the length of its gradient at the base model
        self.line_gradients: Floats | None = None  # the same for a curve's straight line alone, after a scan
        self.unit = self._unit()
        self.unwhitened: Problem | None = None  # where rows are dependent: as it was posed
        self.columns: Columns | None = None  # there, those of the first pass with their Gram matrix
        columns = self.design.columns_of(self.candidates)
        is_cheap, must_scan = self.gram_is_cheap(len(columns)), contrasts is not None or bool(table.rows.strata)
        with np.errstate(all="ignore"):  # values that are not finite are looked for afterwards
            sketches, left = self._gram_pass(columns) if is_cheap and not must_scan else self._scan_pass()
        self._set_aside(sketches, left)
        if is_cheap and must_scan and len(self.candidates):
            self.null = self.null.with_terms(self.candidates)
        self.null_deviance = self._checked_deviance()
        self.ranks = self.scaling.ranks
        self.width = int(self.ranks[self.candidates].sum())  # the most df that the candidates could add
        self.hierarchy = Hierarchy.of(self)

    @property
    def scaling(self) -> Scaling:
        return self.objective.scaling

    def without(self, model: Model, term: int) -> Model:
        return model.without(term) if self.hierarchy is None else self.hierarchy.without(model, term)

    def base_predictor(self) -> Floats:
        return self.objective.combine(self.null.base_coef, self.base.free)

    def under(self, family: Family) -> "Problem":
        """With another law for the same rows. It reads no X, and so its `null` has no terms."""
        other = changed(self, family=family, objective=changed(self.objective, family=family))
        null, other.base_separates = fit_base(other.objective)
        other.null = null if null.value < math.inf else null.at(null.anchor, null.base_coef)
        other.null_deviance = max(other.null.value, 0.0)
        return other

    def answering(self, terms: Terms, family: Family) -> "Problem":
        """With another response, where both are least squares: all that the first pass found of X still holds."""
        other = changed(
            self, terms=terms, family=family, objective=changed(self.objective, family=family), columns=None
        )
        with np.errstate(all="ignore"):
            base_coef = fit_base(other.objective)[0].base_coef
            other.null = changed(self.null, objective=other.objective).at(self.null.anchor, base_coef)
            other.null_deviance = other._checked_deviance()
        if len(self.null.terms):
            other.gradients = np.zeros(terms.count)
            other.gradients[self.candidates] = norms(other.null.gradient[None], self.null.starts)[0]
            return other
        runs = sorted(self.design.sweep(family.derivatives(other.base_predictor()).residual[None]), key=itemgetter(0))
        products = self.scaling.standardize(np.hstack([part for _, part in runs]), np.arange(terms.count))
        other.gradients = norms(products, self.design.starts)[0]
        other.line_gradients = None if terms.nested is None else np.abs(products[0, self.design.starts[:-1]])
        return other

    def for_many(self) -> "Problem":
        """With X in the form that is quickest to read, and its Gram matrix, where memory allows."""
        design, columns = self.design, np.arange(self.design.width)
        is_small = design.width <= EFFORT.widest_gram and 8 * design.rows * design.width <= EFFORT.shared_bytes
        if not (is_small and self.family.is_quadratic and not design.is_sparse) or len(self.null.terms):
            return self
        copy = Held(design, design.width)
        copy.fetch(columns)
        copy.cheap_tiles, copy.holds_columns = design.cheap_tiles, False
        gram = design.gram(columns, self.family.weights, np.empty((0, design.rows)))[0]
        objective = changed(self.objective, design=copy, gram=gram)
        return changed(self, design=copy, objective=objective, null=changed(self.null, objective=objective))

    def _checked_deviance(self) -> float:
        family, deviance = self.family, max(self.null.value, 0.0)
        vanishes = family.is_quadratic and deviance < 1e-260 and 0 < np.abs(family.y).max() < 1e-120
        if vanishes or not deviance < 1e300:
            raise InputError("The response's values are too large or too small to square. Rescale it.")
        return deviance

    def ready_to_search(self) -> "Problem":
        """With all the candidates in `null` where that is cheap, as the first pass would have left it."""
        is_cheap = self.gram_is_cheap(len(self.design.columns_of(self.candidates)))
        return changed(self, null=self.null.with_terms(self.candidates)) if is_cheap else self

    def gram_is_cheap(self, width: int) -> bool:
        """Whether one Gram matrix of everything costs less than the passes that a working set would need."""
        design, work = self.design, self.design.rows * width * width
        if not self.family.is_quadratic:
            return width <= EFFORT.hessian_columns or work <= EFFORT.hessian_work
        if design.prefers_gram:
            return width <= EFFORT.widest_gram
        is_tall = width <= EFFORT.tall_gram_columns and design.rows >= 2 * width and design.holds_columns
        return work <= EFFORT.gram_work or is_tall

    def _unit(self) -> float:
        """What makes the Hessian's diagonal about one, so that a concave penalty means the same in every family."""
        if self.family.is_quadratic:
            return 1.0
        return self.mean_curvature(self.family.derivatives(self.base_predictor())) ** -0.5

    def mean_curvature(self, at: Derivatives) -> float:
        """About the Hessian of a column of unit length, which within strata has fewer rows to vary in."""
        rows = self.family.rows
        if at.curvature is None:
            return 1.0
        spare = max(1 - (rows.stratum.max() + 1) / rows.count, 0.1) if rows.strata else 1.0
        return max(float(at.curvature.sum()) / (self.family.total * spare), 1e-300)

    def _gram_pass(self, columns: Ints) -> tuple[Floats, Floats]:
        null, design, family = self.null, self.design, self.family
        sums: Sums = self.objective.expand(columns, None, null.base_coef, 0)
        if family.is_quadratic:
            totals, gram = sums[4][0] * math.sqrt(family.total), sums[5]
            if family.rows.are_dependent:
                self.columns = Columns(design, columns)
                self.columns.memo.get("gram", family.weights, gram.copy)
        else:
            weights = np.ones(design.rows) if family.weights is None else family.weights
            gram, (totals,) = design.gram(columns, family.weights, weights[None])
        grams, means = np.zeros(design.gram_starts[-1]), np.zeros(design.width)
        means[columns] = totals / family.total
        own_grams(gram, design.starts, design.gram_starts, self.candidates, grams)
        self.objective.scaling = Scaling(design, grams, means, family.total, self.unit)
        self.scaling.require_finite(self.candidates)
        self.null = null = null.with_terms(self.candidates, sums)
        self.gradients = np.zeros(self.terms.count)
        self.gradients[self.candidates] = norms(null.gradient[None], null.starts)[0]
        left = null.gram.diagonal()
        if len(columns) > len(self.candidates):
            left = np.add.reduceat(left, null.starts[:-1])
        return norms(probes(len(columns)).dot(null.gram), null.starts), left

    def _scan_pass(self) -> tuple[Floats, Floats]:
        null, design, family, basis, unit = self.null, self.terms.design, self.family, self.base.basis, self.unit
        at, strata = family.derivatives(self.base_predictor()), Strata(family) if family.rows.strata else None
        self.null = changed(null, value=at.deviance, deviance=at.deviance)
        loose = np.concatenate([at.residual.reshape(-1, design.rows), probes(design.rows)])
        if strata:
            basis, loose = strata.basis_within(basis), strata.centred(loose)
        weighted = basis if family.weights is None else basis * family.weights
        loose -= (loose @ basis.T) @ weighted
        products, grams = design.scan(np.concatenate([weighted, loose]), family.weights)
        scaling = Scaling(
            design, grams.copy() if strata else grams, products[0] / math.sqrt(family.total), family.total, unit
        )
        scaling.require_finite(self.candidates)
        if strata:
            strata.take_off(design, grams)
            scaling = within_scaling(design, grams, scaling, family.total, unit, ABSORBED)
        products, count = scaling.standardize(products[1:], np.arange(self.terms.count)), len(loose) - 2
        self.objective.scaling = scaling if family.contrasts is None else RepeatedScaling(scaling, count)
        if count > 1:  # a column's gradient has a part in each predictor
            products[-3] = np.linalg.norm(products[-2 - count : -2], axis=0)
            products = np.delete(products, slice(-2 - count, -3), axis=0)
        lengths = norms(products, design.starts)
        if self.terms.nested is not None:
            self.line_gradients = np.abs(products[-3, design.starts[:-1]])
        self.gradients, chosen = lengths[-3].copy(), lengths.take(self.candidates, axis=1) / unit
        chosen[-3] /= math.sqrt(np.vdot(loose[:-2], loose[:-2]) / design.rows) or 1
        return chosen[:-4:-1].copy(), scaling.ranks[self.candidates] - np.square(chosen[:-3]).sum(axis=0)

    def _set_aside(self, sketches: Floats, left: Floats) -> None:
        """`left` is each candidate's variance beyond the base model."""
        useful, everyone = left > ALIASED, self.candidates
        if np.count_nonzero(useful) < len(useful):
            constant = self.scaling.ranks[everyone] == 0
            self.constant, self.explained = everyone[constant], everyone[~useful & ~constant]
            self.candidates, sketches = everyone[useful], sketches.compress(useful, axis=1)
        alive = self.candidates
        if parents := self.terms.table.parents:  # terms that are alike but have other parents are no copies
            is_free = ~np.isin(self.terms.positions[alive], list(parents))
            alive, sketches = alive[is_free], sketches.compress(is_free, axis=1)
        order = self.terms.positions[alive]
        if (odds := self.terms.prior_odds) is not None:  # the likeliest of some copies stands for them
            order = np.lexsort((order, -odds[alive])).argsort()
        twins = twin_terms(sketches, order, lambda a, b: self._same_span(alive[a], alive[b]))
        if twins:
            self.aliases = {int(alive[first]): alive[later].tolist() for first, later in twins.items()}
            self.candidates = np.setdiff1d(self.candidates, alive[np.concatenate(list(twins.values()))], True)
        if len(self.null.terms) > len(self.candidates):
            self.null = self.null.subset(np.searchsorted(everyone, self.candidates))

    def _same_span(self, these: Ints, those: Ints) -> np.ndarray:
        both = self.null if len(self.null.terms) else self.null.with_terms(np.union1d(these, those))
        sizes = np.zeros((len(these), 3, len(both.terms)), np.int64)
        for column, terms in enumerate((these, those)):
            at = np.searchsorted(both.terms, terms)
            sizes[np.arange(len(at)), column, at] = both.widths[at]
        sizes[:, 2] = sizes[:, 0] + sizes[:, 1]
        ranks = both.solve(sizes.reshape(-1, len(both.terms)))[2].reshape(-1, 3)
        return ranks.min(axis=1) == ranks[:, 2]
