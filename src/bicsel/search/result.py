"""What every search returns. It is frozen: whatever wants more fits makes a working set of its own."""

from typing import NamedTuple

import numpy as np

from bicsel.data import Table
from bicsel.design.held import Held
from bicsel.engine import Fit, Model, Models, Problem, Quadratic
from bicsel.scoring.scoring import Scoring
from bicsel.support import Flags, Floats, Ints


class Scored(NamedTuple):
    deviance: Floats
    df: Floats | Ints
    scores: Floats


class Candidates(NamedTuple):
    """The models that a search met."""

    models: Models
    scored: Scored | None = None  # as the formula shows them; one that is infinite is no candidate
    estimated: bool = True  # few callers look, so a search need not pay for real scores
    in_order: bool = True  # or else they may repeat
    lambdas: Floats | None = None
    coef: Floats | None = None  # on a path: the penalized coefficients, over the columns of the search's quadratic


class Estimate(NamedTuple):
    """The winner's terms as the user's own family fits them, whatever noise model chose them."""

    problem: Problem
    fit: Fit  # what is returned
    unpenalized: Fit


class SetAside(NamedTuple):
    """Rows with a wild value in one column."""

    column: str
    table: Table  # that still has them
    rows: Flags


class SearchResult(NamedTuple):
    scoring: Scoring
    quadratic: Quadratic  # of the working set, as it was at the end
    passes: int  # over all of X
    fit: Fit  # what was scored
    score: float
    candidates: Candidates
    stop_reason: str
    refit: Fit | None = None  # of the same terms, where `fit` is penalized
    df: float | None = None  # where the criterion charges other than the fit's rank
    lambda_: float | None = None
    proven: bool = False
    gap: float | None = None
    notes: tuple[str, ...] = ()
    estimate: Estimate | None = None  # under a noise model
    noise_parameters: tuple[tuple[str, float], ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    origin: Problem | None = None  # as it was first posed, where the search was on fewer rows or under another law

    @property
    def problem(self) -> Problem:
        return self.scoring.problem

    @property
    def plain(self) -> Estimate:
        return self.estimate or Estimate(self.problem, self.fit, self.refit or self.fit)

    @property
    def is_plain_regression(self) -> bool:
        family = self.plain.problem.family
        is_plain = family.is_quadratic and family.precision is None
        return not len(self.fit.sizes) and is_plain and len(self.problem.base.columns) > 0

    def winner_in(self, problem: Problem) -> Model:
        """In the terms of another problem on the same columns, less those that are no candidates there."""
        terms = problem.terms.same_as(self.problem.terms, self.fit.quadratic.terms).tolist()
        widths, pairs = np.diff(problem.design.starts), []
        # On other rows a factor may have other levels, and a curve may be a line.
        for there, size in zip(terms, self.fit.sizes.tolist(), strict=True):
            is_curve = problem.terms.nested is not None and problem.terms.nested[there]
            pairs.append((there, min(size, int(widths[there])) if is_curve else int(widths[there])))
        known = np.isin([term for term, _ in pairs], problem.candidates)
        return Model(pair for pair, is_known in zip(pairs, known, strict=True) if is_known)

    def fitted(self) -> Floats:
        """The linear predictor, with any effects that dependent rows share."""
        return self.problem.family.with_effects(self.fit.linear_predictor())

    @property
    def needs_rows(self) -> bool:
        """Whether its record reads the data again: for a baseline hazard, a plain regression's digits or the noise."""
        family = self.problem.family
        if family.rows.are_dependent and not self._holds_columns:
            return True
        if family.has_parameters and not family.fits_noise and not self.set_aside and family.rows.weights is None:
            return not self._holds_columns
        has_noise = bool(self.noise_parameters or self.set_aside) or family.rows.weights is not None
        return not family.has_intercept or self.is_plain_regression or has_noise

    @property
    def _holds_columns(self) -> bool:
        return isinstance(self.plain.fit.quadratic.objective.design.single, Held)

    @property
    def selected(self) -> Flags:
        """By term, kept ones included."""
        selected = self.problem.terms.kept.copy()
        selected[self.fit.quadratic.terms] = True
        return selected
