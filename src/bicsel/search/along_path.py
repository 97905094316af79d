"""Choosing a point of a penalized path. The criterion also says when to stop following it."""

from collections.abc import Callable
from copy import copy

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.engine.newton import EXACT, Fit
from bicsel.engine.scoring import Scoring
from bicsel.engine.working_set import WorkingSet
from bicsel.inputs.names import counted
from bicsel.kernels.moves import BETTER
from bicsel.search.outcome import Candidates, Outcome
from bicsel.search.path import Path
from bicsel.search.trace import trace_df
from bicsel.spec.criteria import GCV
from bicsel.watch import Watch

LEAST_DF = 24  # a path is followed at least this far, since many small effects can pay only together
MARGIN = 4  # prices of one term by which the last models must trail the best


class PathSearch:
    """With `refit` each support's unpenalized fit is scored; otherwise the penalized fit, with d its nonzero df."""

    def __init__(self, path: Path, scoring: Scoring, refit: bool, watch: Watch) -> None:
        self.path, self.scoring, self.refit, self.watch = path, scoring, refit, watch
        self.working: WorkingSet = path.working
        self.least_df = LEAST_DF
        self.past: Callable[[int], int] = lambda best: best + 5  # the size to reach, given that of the best model
        problem = path.working.problem
        path.most_df = scoring.max_df if problem.width > scoring.max_df else problem.design.width
        self.full_deviance = self._full_deviance()

    def _full_deviance(self) -> float | None:
        """The deviance of the model with every term, where it is cheap and is not zero."""
        quadratic, problem = self.working.quadratic, self.working.problem
        if not (problem.family.quadratic and self.working.complete and problem.width < min(self.scoring.room, 400)):
            return None
        full = quadratic.solve((quadratic.starts[1:] - quadratic.starts[:-1])[None])[1][0]
        return float(full) - 1e-9 * quadratic.value

    def follow(self) -> str:
        """Extend the path until nothing further along could win, and say why it stopped."""
        path, scoring, size = self.path, self.scoring, 0
        reason = "no term could be added" if not scoring.max_terms else "the path ended" if path.ended else None
        while reason is None:
            cheap = path.knots and len(self.working.quadratic.columns) < 64
            reach = (
                scoring.max_terms if cheap else min(max(size + size // 3 + 4, self.least_df // 2), scoring.max_terms)
            )
            path.advance(48 if self.working.problem.family.quadratic else 6, reach)
            size = int(np.count_nonzero(path.points.sizes[-1]))
            reason = self._reason_to_stop(size)
            if (reason or path.is_due) and not path.check():
                size = int(np.count_nonzero(path.points.sizes[-1]))
                reason = self._reason_to_stop(size)
            self.watch.report("Following the path", size / max(scoring.max_terms, size))
            if reason is None and self.watch.expired():
                path.check()
                reason = "the time limit was reached"
        return reason

    def _reason_to_stop(self, size: int) -> str | None:
        points, scoring = self.path.points, self.scoring
        if size > scoring.max_terms or np.count_nonzero(points.coef[-1]) > self.path.most_df:
            return "the path reached the size limit"
        if self.path.ended:
            return "the path ended"
        if scoring.is_exact(points.unshrunk[-1] if self.refit else points.deviance[-1]):
            return "the fit is exact"
        scores = self.scores()
        best = int(scores.argmin())
        if self.full_deviance is not None:
            fewer = size - 2 - size // 8  # terms can leave a path again
            proven = fewer > 0 and scoring.bound(self.full_deviance, fewer, fewer, 0.0, fewer) > scores[best]
            return "the full model's deviance shows that no larger model can win" if proven else None
        if size < self.past(int(np.count_nonzero(points.sizes[best]))) or points.rank[-1] < self.least_df:
            return None
        unshrunk = (
            scores if self.refit else scoring.score(self.working.quadratic, points.sizes, points.unshrunk, points.rank)
        )
        if unshrunk[-2:].min() > scores[best] + MARGIN * scoring.price():
            return f"larger models trail the best by over {MARGIN} terms' price, even unshrunk"
        return None

    def df(self) -> Ints:
        points = self.path.points
        if self.refit:
            return points.rank
        if points.sizes.shape == points.coef.shape:
            return points.sizes.sum(axis=1)
        return (points.sizes > 0) @ self.working.problem.ranks[self.working.quadratic.terms]

    def scores(self) -> Floats:
        points = self.path.points
        deviance = points.unshrunk if self.refit else points.deviance
        if not self.refit and self.path.runs_away and not points.converged.all():
            deviance = np.where(points.converged, deviance, np.inf)
        return self.scoring.score(self.working.quadratic, points.sizes, deviance, self.df())

    def _refit_rivals(self) -> None:
        """Replace the quadratic's estimate of each refit's deviance by the real one, wherever that could win."""
        points, scores, best = self.path.points, self.scores(), np.inf
        slack = 2 + 0.25 * (points.deviance - points.unshrunk) / (self.scoring.dispersion * self.scoring.scale)
        for index in np.argsort(scores).tolist():
            if scores[index] - slack[index] < best:
                fit = self._refit(index)
                best = min(best, self.scoring.score_fit(fit))

    def _refit(self, index: int) -> Fit:
        points = self.path.points
        fit = self.working.refit(points.sizes[index], start=(points.coef[index], points.base_coef[index]))
        points.unshrunk[index], points.rank[index] = fit.deviance, fit.df
        return fit

    def run(self) -> Outcome:
        scoring, exact = self.scoring, self.working.problem.family.quadratic
        while True:
            reason = self.follow()
            if self.refit and not exact:
                self._refit_rivals()
            scores, df = self._final_scores()
            best = int((scores <= scores.min() + BETTER).argmax())
            fit = self.fit_at(best)
            if fit is None or scoring.adapt_to(fit):
                continue
            if not (exact or self.refit):  # solving a point fully can cost it the lead
                scores, df = self._final_scores()
            if scores[best] <= scores.min() + BETTER:
                break
        by_trace = df.dtype.kind == "f"
        outcome = self.outcome(best, fit, scores[best] if by_trace else scoring.score_fit(fit), reason)
        outcome.df = float(df[best]) if by_trace else None
        return outcome

    def _final_scores(self) -> tuple[Floats, Floats | Ints]:
        scores, criterion, problem = self.scores(), self.scoring.criterion, self.working.problem
        if not (isinstance(criterion, GCV) and criterion.trace):
            return scores, self.df()
        df, n = trace_df(self.path), problem.family.rows
        with np.errstate(divide="ignore", invalid="ignore"):
            traced = n * np.log(self.path.points.deviance / (n * (1 - (df + problem.base.rank) / n) ** 2))
        return np.where(scores < np.inf, traced, np.inf), df

    def fit_at(self, index: int) -> Fit | None:
        """The model at one point, solved to full accuracy; None if it turns out to have no finite solution."""
        path, working, points = self.path, self.working, self.path.points
        sizes, quadratic = points.sizes[index], working.quadratic
        if self.refit or not sizes.any():
            return working.refit(sizes, EXACT)
        coef, base_coef, deviance = points.coef[index], points.base_coef[index], float(points.deviance[index])
        converged = bool(points.converged[index])
        if not quadratic.family.quadratic:
            quadratic = copy(quadratic)
            quadratic.move_to(coef, base_coef, refresh=True)
            polished = path.solve_at(quadratic, points.levels[index], coef, EXACT)
            if not polished[3]:  # it was on its way to infinity after all
                points.converged[index] = False
                return None
            coef, sizes[:], deviance, converged = polished
            points.coef[index], points.deviance[index] = coef, deviance
            base_coef = quadratic.base_at(coef)
        chosen = sizes.nonzero()[0]
        part = quadratic.subset(chosen)
        df = int(working.problem.ranks[part.terms].sum())
        return Fit(part, sizes[chosen], coef[working.columns_in(sizes)], base_coef, deviance, df, converged)

    def outcome(self, index: int, fit: Fit, score: float, reason: str) -> Outcome:
        points, rows, shown = self.path.points, self.working.problem.family.rows, float(self.scoring.shown(score))
        outcome = Outcome(self.working, self.scoring, points.sizes[index], fit, shown, self._candidates, reason)
        outcome.level = float(self.path.weighting.shown(points.levels[index], rows))
        outcome.penalized = not self.refit and bool(len(fit.sizes))
        failed = sum(int(np.count_nonzero(coef) <= self.path.most_df) for coef in points.coef[~points.converged])
        if failed and self.path.runs_away:
            if not self.refit:
                outcome.notes.append(
                    f"{counted(failed, 'fit')} on the path did not converge, as happens when terms separate the data, "
                    "and could not win. The chosen one converged. With refit=True, Firth's method scores those too."
                )
        elif failed:
            verdict = "is not among them, but one might have won" if points.converged[index] else "is among them"
            outcome.notes.append(f"{counted(failed, 'fit')} on the path did not converge. The chosen one {verdict}.")
            fit.converged &= bool(points.converged[index])
        return outcome

    def _candidates(self) -> Candidates:
        if self.refit and not self.working.problem.family.quadratic:
            for index in np.flatnonzero(self.scores() < np.inf).tolist():
                self._refit(index)
        scores, df = self._final_scores()
        return self.listing(self.scoring.shown(scores), df)

    def listing(self, scores: Floats, df: Floats | Ints) -> Candidates:
        """The points that have a finite score."""
        points, rows = self.path.points, np.flatnonzero(scores < np.inf)
        deviance = points.unshrunk if self.refit else points.deviance
        levels = self.path.weighting.shown(points.levels[rows], self.working.problem.family.rows)
        return Candidates(points.sizes[rows], deviance[rows], df[rows], scores[rows], levels, points.coef[rows])
