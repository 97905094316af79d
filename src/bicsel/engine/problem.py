"""A selection problem after the first pass over the data: its base model, its scaling, and its real candidates."""

import math
from copy import copy

import numpy as np

from bicsel.arrays import Flags, Floats, Ints
from bicsel.design.base import Sums
from bicsel.design.terms import Terms
from bicsel.engine.base_model import BaseModel
from bicsel.engine.expansion import expand
from bicsel.engine.newton import fit_base
from bicsel.engine.quadratic import Quadratic
from bicsel.engine.scaling import Scaling, norms
from bicsel.engine.twins import probes, twin_terms
from bicsel.errors import InputError
from bicsel.families import family_of
from bicsel.kernels.scaling import own_grams
from bicsel.kernels.supports import ALIASED

WIDEST_GRAM = 4000  # columns; the most for which a Gram matrix of everything is ever made


class Problem:
    """`candidates` are the terms left once the kept, the constant and the copies are set aside.

    `null` is the quadratic at the base model. Where that is cheap it already has all the candidates and serves every
    search without another pass. Otherwise it has none, and `pulls` ranks them.
    """

    def __init__(self, terms: Terms, kept: Flags, share: Floats | None = None) -> None:
        self.terms, self.kept, self.design = terms, kept, terms.design
        self.family = family = family_of(terms.table.response, share)
        self.base = BaseModel(self.design, kept.nonzero()[0], family)
        self.null = Quadratic(self.design, family, self.base.free, np.empty(0))
        self.base_separates = fit_base(self.null)
        self.candidates: Ints = ((terms.positions >= 0) > kept).nonzero()[0]
        self.constant: Ints = self.candidates[:0]
        self.explained: Ints = self.constant  # by the kept terms
        self.aliases: dict[int, list[int]] = {}
        self.pulls: Floats  # by term: the length of its gradient at the base model
        self.line_pulls: Floats | None = None  # the same for a curve's straight line alone, after a scan
        self.passes = 1  # over all of X
        self.unit = self._unit()
        columns = self.design.columns_of(self.candidates)
        with np.errstate(all="ignore"):  # values that are not finite are looked for afterwards
            prints, left = self._gram_pass(columns) if self._gram_is_cheap(len(columns)) else self._scan_pass()
        self._set_aside(prints, left)
        self.null_deviance = max(self.null.value, 0.0)
        vanishes = family.quadratic and self.null_deviance < 1e-260 and 0 < np.abs(family.y).max() < 1e-120
        if vanishes or not self.null_deviance < 1e300:
            raise InputError("The response's values are too large or too small to square. Rescale it.")
        self.ranks = self.scaling.ranks
        self.width = int(self.ranks[self.candidates].sum())  # the most df that the candidates could add

    @property
    def scaling(self) -> Scaling:
        return self.null.scaling

    def _gram_is_cheap(self, width: int) -> bool:
        """Whether one Gram matrix of everything costs less than the passes that a working set would need."""
        design, work = self.design, self.design.rows * width * width
        if not self.family.quadratic:  # its Hessian is made again and again
            return width <= 12 or work <= 2e6
        if design.prefers_gram:
            return width <= WIDEST_GRAM
        return work <= 4e6 or (width <= 320 and design.rows >= 2 * width and design.holds_columns)

    def _unit(self) -> float:
        """What makes the Hessian's diagonal about one, so that a concave penalty means the same in every family."""
        if self.family.quadratic:
            return 1.0
        curvature = self.family.local(self.null.base_coef @ self.null.base).curvature
        assert curvature is not None
        return math.sqrt(self.family.rows / max(curvature.sum(), 1e-300))

    def _gram_pass(self, columns: Ints) -> tuple[Floats, Floats]:
        null, design, family = self.null, self.design, self.family
        sums: Sums = expand(design, columns, family, null.base, None, null.base_coef, 0)
        if family.quadratic:
            totals, gram = sums[4][0] * math.sqrt(family.rows), sums[5]
        else:
            weights = np.ones(design.rows) if family.weights is None else family.weights
            gram, (totals,) = design.gram(columns, family.weights, weights[None])
        grams, means = np.zeros(design.gram_starts[-1]), np.zeros(design.width)
        means[columns] = totals / family.rows
        own_grams(gram, design.starts, design.gram_starts, self.candidates, grams)
        null.scaling = Scaling(design, grams, means, family.rows, self.unit)
        null.scaling.require_finite(self.candidates)
        null.add(self.candidates, sums)
        self.pulls = np.zeros(self.terms.count)
        self.pulls[self.candidates] = norms(null.gradient[None], null.starts)[0]
        left = null.gram.diagonal()
        if len(columns) > len(self.candidates):
            left = np.add.reduceat(left, null.starts[:-1])
        return norms(probes(len(columns)).dot(null.gram), null.starts), left

    def _scan_pass(self) -> tuple[Floats, Floats]:
        null, design, family, basis = self.null, self.design, self.family, self.base.basis
        local = family.local(null.base_coef @ null.base)
        residual, null.value, null.deviance = local.residual, local.deviance, local.deviance
        weighted = basis if family.weights is None else basis * family.weights
        loose = np.concatenate([residual[None], probes(design.rows)])
        loose -= (loose @ basis.T) @ weighted
        products, grams = design.scan(np.concatenate([weighted, loose]), family.weights)
        unit = self.unit
        null.scaling = Scaling(design, grams, products[0] / math.sqrt(family.rows), family.rows, unit)
        null.scaling.require_finite(self.candidates)
        products = null.scaling.standardize(products[1:], np.arange(self.terms.count))
        lengths = norms(products, design.starts)
        if self.terms.nested is not None:
            self.line_pulls = np.abs(products[-3, design.starts[:-1]])
        self.pulls, chosen = lengths[-3].copy(), lengths.take(self.candidates, axis=1) / unit
        chosen[-3] /= math.sqrt(loose[0] @ loose[0] / design.rows) or 1
        return chosen[:-4:-1].copy(), null.scaling.ranks[self.candidates] - np.square(chosen[:-3]).sum(axis=0)

    def _set_aside(self, prints: Floats, left: Floats) -> None:
        """`left` is each candidate's variance beyond the base model."""
        useful, everyone = left > ALIASED, self.candidates
        if np.count_nonzero(useful) < len(useful):
            constant = self.scaling.ranks[everyone] == 0
            self.constant, self.explained = everyone[constant], everyone[~useful & ~constant]
            self.candidates, prints = everyone[useful], prints.compress(useful, axis=1)
        alive = self.candidates
        twins = twin_terms(prints, self.terms.positions[alive], lambda a, b: self._same_span(alive[a], alive[b]))
        if twins:
            self.aliases = {int(alive[first]): alive[later].tolist() for first, later in twins.items()}
            self.candidates = np.delete(alive, np.concatenate(list(twins.values())))
        if len(self.null.terms) > len(self.candidates):
            self.null = self.null.subset(np.searchsorted(everyone, self.candidates))

    def _same_span(self, these: Ints, those: Ints) -> np.ndarray:
        both = copy(self.null)
        if not len(both.terms):
            both.add(np.union1d(these, those))
        sizes = np.zeros((len(these), 3, len(both.terms)), np.int64)
        for column, terms in enumerate((these, those)):
            at = np.searchsorted(both.terms, terms)
            sizes[np.arange(len(at)), column, at] = np.diff(both.starts)[at]
        sizes[:, 2] = sizes[:, 0] + sizes[:, 1]
        ranks = both.solve(sizes.reshape(-1, len(both.terms)))[2].reshape(-1, 3)
        return ranks.min(axis=1) == ranks[:, 2]
