"""From a search's outcome to its `Record`: coefficients in the user's units, and all that is known of the fit."""

import numpy as np

from bicsel.arrays import Floats
from bicsel.engine.newton import EXACT, Fit
from bicsel.engine.problem import Problem
from bicsel.engine.quadratic import inverse_root
from bicsel.families.cox import Cox
from bicsel.result.close_calls import close_calls
from bicsel.result.notes import notes_on
from bicsel.result.record import Baseline, Column, Model, Record, Spline, Term, Uncertainty
from bicsel.search.outcome import Outcome
from bicsel.spec.methods import Penalty
from bicsel.spec.options import Options
from bicsel.version import __version__


class Layout:
    """A fit's terms, kept ones included, in the input's order; and the map from its coefficients to the user's."""

    def __init__(self, problem: Problem, fit: Fit) -> None:
        terms, design, base, quadratic = problem.terms, problem.design, problem.base, fit.quadratic
        self.problem, self.fit = problem, fit
        sizes = dict(zip(quadratic.terms.tolist(), fit.sizes.tolist(), strict=True))
        sizes |= {
            term: int(design.starts[term + 1] - design.starts[term]) for term in np.flatnonzero(problem.kept).tolist()
        }
        for term in sizes:  # a curve with one df is a straight line, and is stored as one
            if problem.ranks[term] == 1 and terms.shape(term, 1) == "linear":
                sizes[term] = 1
        self.sizes = dict(sorted(sizes.items(), key=lambda item: terms.positions[item[0]]))
        self.columns = np.array([design.starts[t] + c for t, size in self.sizes.items() for c in range(size)], np.int64)

        # Rows: the intercept, then `columns`. Columns: the fit's base coefficients, then its standardized ones.
        row_of = {column: row for row, column in enumerate(self.columns.tolist(), 1)}
        self.map = np.zeros(
            (len(self.columns) + 2, base.rank + len(fit.coef))
        )  # the last row takes what is not in the model
        self.map[[0, *(row_of[column] for column in base.columns.tolist())], : base.rank] = base.to_raw[:, base.first :]
        own = problem.scaling.to_raw(np.eye(len(fit.coef)), quadratic.terms).T
        self.map[[row_of.get(column, -1) for column in quadratic.columns.tolist()], base.rank :] = own
        self.map = self.map[:-1]
        self.means = problem.scaling.means[self.columns]
        kept = problem.kept[np.searchsorted(design.starts, self.columns, side="right") - 1]
        self.means[kept] = base.means[np.searchsorted(base.all_columns, self.columns[kept])]
        if not problem.family.has_intercept:
            self.map[0] = -self.means @ self.map[1:]
        self.means += design.shift[self.columns]

    def in_units(self, base_coef: Floats, coef: Floats) -> Floats:
        """The intercept and the coefficients of `columns`."""
        values = self.map @ np.concatenate([base_coef, coef])
        values[0] += self.problem.family.shift - values[1:] @ self.problem.design.shift[self.columns]
        return values

    def _correction(self, values: Floats) -> Floats:
        """A refinement in the user's units and extended precision, for an intercept that is small beside its parts."""
        design, family, response = self.problem.design, self.problem.family, self.problem.terms.table.response
        residual = response.values.astype(np.longdouble) - values[0]
        residual -= 0 if response.offset is None else response.offset
        block, shifts = design.block(slice(None), self.columns), design.shift[self.columns]
        for column, shift, value in zip(block, shifts, values[1:], strict=True):
            residual -= value * (column.astype(np.longdouble) + shift)
        weighted = residual.astype(float) * (1 if family.weights is None else family.weights)
        step = self.map @ (self.problem.base.basis @ weighted)
        step[0] -= step[1:] @ shifts
        return step

    def uncertainty(self, fit: Fit, dispersion: float) -> Uncertainty:
        """For an unpenalized fit of the same terms."""
        quadratic, family, rank = fit.quadratic, self.problem.family, self.problem.base.rank
        live = np.flatnonzero(fit.coef)
        root = np.zeros((rank + len(fit.coef), rank + len(live)))
        root[:rank, :rank] = quadratic.base_root
        root[rank + live, rank:] = inverse_root(quadratic.gram[np.ix_(live, live)])
        root[:rank, rank:] = -quadratic.base_root @ quadratic.cross @ root[rank:, rank:]
        root = self.map @ root
        root[0] -= self.problem.design.shift[self.columns] @ root[1:]
        spare = family.rows - rank - fit.df
        if family.quadratic:
            dispersion = fit.deviance / spare if spare > 0 else 0.0
        covariance = tuple(map(tuple, (root @ root.T * dispersion).tolist()))
        coef = tuple(self.in_units(fit.base_coef, fit.coef).tolist())
        return Uncertainty(coef, covariance, float(spare) if family.quadratic else None)

    def model(self) -> Model:
        problem, fit = self.problem, self.fit
        table, response = problem.terms.table, problem.terms.table.response
        values, at, terms = self.in_units(fit.base_coef, fit.coef), 0, []
        if _is_plain_regression(problem, fit):
            values += self._correction(values)
        for term, size in self.sizes.items():
            terms.append(self._term(term, values[1 + at : 1 + at + size], self.means[at : at + size]))
            at += size
        baseline = None
        if isinstance(problem.family, Cox):
            eta = fit.quadratic.linear_predictor(fit.coef, fit.base_coef)
            hazard = problem.family.cumulative_hazard(eta - problem.family.mean(eta))
            baseline = Baseline(tuple(problem.family.times.tolist()), tuple(hazard.tolist()))
        return Model(
            response.family, response.name, float(values[0]),  # type: ignore[arg-type]
            tuple(terms), len(table.names), table.named,
            response.labels, response.offset is not None, response.offset_name, baseline,
        )  # fmt: skip

    def _term(self, term: int, coef: Floats, means: Floats) -> Term:
        problem, terms, table = self.problem, self.problem.terms, self.problem.terms.table
        first = problem.design.starts[term]
        if problem.kept[term]:
            df = int(np.isin(np.arange(first, first + len(coef)), problem.base.columns).sum())
        else:
            df = int(problem.scaling.alive[first : first + len(coef)].sum())
        shape = terms.shape(term, len(coef))
        columns, at = [], 0
        for member in terms.members_of(term):
            part, at = slice(at, at + member.width), at + member.width
            spline = None
            if member.factor is not None and len(member.factor.levels) == 1:
                part = slice(0, 0)
            if member.spline is not None and terms.splines is not None and shape != "linear":
                knots, basis = terms.splines.basis(member.spline)
                spline = Spline(
                    tuple(knots.tolist()), terms.splines.order, tuple(map(tuple, basis[: len(coef)].tolist()))
                )
            columns.append(
                Column(
                    table.names[member.position], member.position, tuple(coef[part].tolist()),
                    tuple(means[part].tolist()), None if member.factor is None else member.factor.levels, spline,
                    member.position in table.dates, table.fills.get(member.position),
                )
            )  # fmt: skip
        return Term(terms.name(term), shape, df, bool(terms.kept[term]), tuple(columns))


def _is_plain_regression(problem: Problem, fit: Fit) -> bool:
    return problem.family.quadratic and not len(fit.sizes) and len(problem.base.columns) > 0


def reads_data(outcome: Outcome) -> bool:
    """Whether making the record would read X again, and so cannot wait until X's owner may have changed it."""
    working = outcome.working
    if not working.problem.family.quadratic:
        return working.held is None
    if outcome.penalized:
        working.refit(outcome.sizes)  # the record will find it kept
    return _is_plain_regression(working.problem, outcome.fit)


def record_of(outcome: Outcome, options: Options) -> Record:
    fit, scoring, problem = outcome.fit, outcome.scoring, outcome.working.problem
    terms, table, layout = problem.terms, problem.terms.table, Layout(problem, fit)
    df = float(fit.df if outcome.df is None else outcome.df)
    formula, parts = scoring.explain(fit, df)
    refit = outcome.working.refit(outcome.sizes, EXACT) if outcome.penalized else fit
    method = options.search_by
    return Record(
        model=layout.model(),
        method=method.name if isinstance(method, Penalty) else method,
        criterion=scoring.criterion.name,
        formula=formula,
        parts=parts,
        score=outcome.score,
        deviance=max(float(fit.deviance), 0.0),
        null_deviance=float(problem.null_deviance),
        df=df,
        penalized=outcome.penalized,
        level=outcome.level,
        proven=outcome.proven,
        gap=outcome.gap,
        converged=bool(fit.converged),
        stop_reason=outcome.stop_reason,
        rows_read=table.rows_read,
        rows_used=problem.design.rows,
        candidate_terms=scoring.p,
        dispersion=scoring.dispersion if problem.family.name == "poisson" and scoring.is_default else None,
        aliases={
            terms.name(t): tuple(map(terms.name, problem.aliases[t])) for t in layout.sizes if t in problem.aliases
        },
        notes=(*table.notes, *notes_on(outcome, options)),
        refit=layout.uncertainty(refit, scoring.dispersion),
        version=__version__,
        close_calls=() if isinstance(method, Penalty) else close_calls(outcome),
    )
