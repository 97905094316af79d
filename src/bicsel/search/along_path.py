"""Choosing a point of a penalized path. The criterion also says when to stop following it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bicsel.criteria import GCV
from bicsel.effort import EFFORT
from bicsel.engine import EXACT, Fit, WorkingSet
from bicsel.kernels.moves import BETTER
from bicsel.scoring.scoring import Scoring
from bicsel.search.path import Path
from bicsel.search.result import Candidates, Scored, SearchResult
from bicsel.support import Floats, Ints, Watch, counted


class PathSearch:
    """With `refit` each support's unpenalized fit is scored; otherwise the penalized fit, with d its nonzero df."""

    def __init__(self, path: Path, scoring: Scoring, refit: bool, watch: Watch) -> None:
        self.path, self.scoring, self.refit, self.watch = path, scoring, refit, watch
        self.working: WorkingSet = path.working
        self.least_df = EFFORT.path_df
        self.past: Callable[[int], int] = lambda best: best + EFFORT.path_terms  # the size to reach, from the best's
        problem = path.working.problem
        path.most_df = scoring.limits.df if problem.width > scoring.limits.df else problem.design.width
        self.full_deviance = self._full_deviance()

    def _full_deviance(self) -> float | None:
        """The deviance of the model with every term, where it is cheap and is not zero."""
        quadratic, problem = self.working.quadratic, self.working.problem
        widest = min(self.scoring.sample.room, EFFORT.full_model_columns)
        if not (quadratic.is_exact and self.working.complete and problem.width < widest and self.scoring.can_bound):
            return None
        full = quadratic.solve(quadratic.widths[None])[1][0]
        return float(full) - 1e-9 * quadratic.value

    def follow(self) -> str:
        """Extend the path until nothing further along could win, and say why it stopped."""
        path, scoring, size = self.path, self.scoring, 0
        reason = "no term could be added" if not scoring.limits.terms else "the path ended" if path.ended else None
        while reason is None:
            cheap = path.knots and len(self.working.quadratic.columns) < EFFORT.whole_path_columns
            reach = min(np.inf if cheap else max(size + size // 3 + 4, self.least_df // 2), scoring.limits.terms)
            path.advance(EFFORT.path_stride[not self.working.quadratic.is_exact], int(reach))
            size = int(np.count_nonzero(path.points.sizes[-1]))
            reason = self._reason_to_stop(size)
            if (reason or path.is_due) and not path.check():
                size = int(np.count_nonzero(path.points.sizes[-1]))
                reason = self._reason_to_stop(size)
            self.watch.report("Following the path", size / max(scoring.limits.terms, size))
            if reason is None and self.watch.expired():
                path.check()
                reason = "the time limit was reached"
        return reason

    def _reason_to_stop(self, size: int) -> str | None:
        points, scoring = self.path.points, self.scoring
        if size > scoring.limits.terms or np.count_nonzero(points.coef[-1]) > self.path.most_df:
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
        unshrunk = scoring.score(self.working.quadratic, points.sizes, points.unshrunk, points.rank)
        if unshrunk[-2:].min() > scores[best] + EFFORT.path_margin * scoring.price:
            return f"larger models trail the best by over {EFFORT.path_margin:g} terms' price, even unshrunk"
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
        estimates = points.unshrunk.copy()
        rates = np.array([self.scoring.deviance_per_point(deviance) for deviance in points.deviance.tolist()])
        slack = 3 + (1 if self.working.problem.family.has_scale else 0.5) * (points.deviance - points.unshrunk) / rates
        # Estimates err most where the rows are few, and there refits cost least.
        slack += self.scoring.price * (self.working.problem.design.rows < EFFORT.few_rows)
        for index in np.argsort(scores).tolist():
            if scores[index] - slack[index] < best:
                fit = self._refit(index)
                best = min(best, self.scoring.score_fit(fit))
                if fit.separating is not None or fit.deviance < EFFORT.trusted_share * estimates[index]:
                    # The estimates are wrong, as they are near separation. Only a model's price still bounds it.
                    prices = self.scoring.score(self.working.quadratic, points.sizes, 0 * points.deviance, points.rank)
                    for other in np.argsort(prices).tolist():
                        if prices[other] < best:
                            best = min(best, self.scoring.score_fit(self._refit(other)))
                    return

    def _refit(self, index: int) -> Fit:
        points = self.path.points
        fit = self.working.refit(self.path.models.at(index), start=(points.coef[index], points.base_coef[index]))
        points.unshrunk[index], points.rank[index] = fit.deviance, fit.df
        return fit

    def run(self) -> SearchResult:
        is_exact = self.working.quadratic.is_exact
        while True:
            reason, scoring = self.follow(), self.scoring
            if self.refit and not is_exact:
                self._refit_rivals()
            scores, df = self._final_scores()
            best = int((scores <= scores.min() + BETTER).argmax())
            if (fit := self.fit_at(best)) is None:
                continue
            self.scoring = scoring.refined_by(fit)
            if not (is_exact or self.refit):  # solving a point fully can cost it the lead
                scores, df = self._final_scores()
            if self.scoring is scoring and scores[best] <= scores.min() + BETTER:
                break
        by_trace = df.dtype.kind == "f"
        score = scoring.shown(scores[best] if by_trace else scoring.score_fit(fit))
        result = self.result(best, fit, score, reason, scoring.shown(scores), df, self.refit and not is_exact)
        return result._replace(df=float(df[best])) if by_trace else result

    def _final_scores(self) -> tuple[Floats, Floats | Ints]:
        scores, criterion, problem = self.scores(), self.scoring.criterion, self.working.problem
        if not (isinstance(criterion, GCV) and criterion.trace):
            return scores, self.df()
        df, n = trace_df(self.path), problem.family.total
        with np.errstate(divide="ignore", invalid="ignore"):
            traced = n * np.log(self.path.points.deviance / n) + criterion.df_charges(df, n, 0, problem.base.df)
        return np.where(scores < np.inf, traced, np.inf), df

    def fit_at(self, index: int) -> Fit | None:
        """The model at one point, solved to full accuracy; None if it turns out to have no finite solution."""
        path, working, points = self.path, self.working, self.path.points
        sizes, quadratic = points.sizes[index], working.quadratic
        if self.refit or not sizes.any():
            return working.refit(path.models.at(index), EXACT)
        coef, base_coef, deviance = points.coef[index], points.base_coef[index], float(points.deviance[index])
        if not quadratic.is_exact:
            polished = path.solve_at(quadratic.at(coef, base_coef), points.lambdas[index], coef, EXACT)
            points.converged[index] = polished[-1]
            if not polished[-1]:  # it was on its way to infinity after all
                return None
            quadratic, coef, sizes[:], deviance, _ = polished
            points.coef[index], points.deviance[index], base_coef = coef, deviance, quadratic.base_at(coef)
        places = sizes.nonzero()[0]
        part, coef = quadratic.subset(places), coef[quadratic.columns_at(places)]
        df = int(working.problem.ranks[part.terms].sum())
        return Fit(part, sizes[places], coef, base_coef, deviance, df, bool(points.converged[index]))

    def result(
        self, index: int, fit: Fit, score: Any, reason: str, scores: Floats, df: Any, estimated: bool = False
    ) -> SearchResult:
        """`scores` and `df` are by point, and may be `estimated`."""
        path, working, points = self.path, self.working, self.path.points
        lambdas = path.weighting.shown(points.lambdas, working.problem.family.total)
        known = Scored(points.unshrunk if self.refit else points.deviance, df, scores)
        listed = Candidates(path.models, known, estimated, True, lambdas, points.coef)
        refit = None if self.refit or not len(fit.sizes) else working.refit(fit.model, EXACT)
        return SearchResult(
            self.scoring, working.quadratic, working.passes, fit, float(score), listed, reason, refit,
            lambda_=float(lambdas[index]), notes=tuple(self._notes(index)),
        )  # fmt: skip

    def _notes(self, index: int) -> Iterator[str]:
        path, points = self.path, self.path.points
        failed = sum(np.count_nonzero(points.coef[at]) <= path.most_df for at in (~points.converged).nonzero()[0])
        if failed and not path.runs_away:
            verdict = "is not among them, but one might have won" if points.converged[index] else "is among them"
            yield f"{counted(failed, 'fit')} on the path did not converge. The chosen one {verdict}."
        elif failed and not self.refit:
            yield (
                f"{counted(failed, 'fit')} on the path did not converge, as happens when terms separate the data, "
                "and could not win. The chosen one converged. With refit=True, Firth's method scores those too."
            )


def trace_df(path: Path) -> Floats:
    """Fan and Li's df, which GCV can charge: the trace of the ridge fit whose slope matches the penalty's."""
    points, quadratic = path.points, path.working.quadratic
    df = np.zeros(len(points.lambdas))
    for index, coef in enumerate(points.coef):
        if not quadratic.is_exact:
            quadratic = quadratic.at(coef, points.base_coef[index])
        live = np.flatnonzero(coef)
        gram = quadratic.gram[np.ix_(live, live)]
        slopes = quadratic.gradient[live] - quadratic.gram[live] @ (coef - quadratic.anchor)
        df[index] = np.trace(np.linalg.lstsq(gram + np.diag(np.abs(slopes / coef[live])), gram)[0])
    return df
