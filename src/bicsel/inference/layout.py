"""From a fit on standardized columns to a model in the user's units."""

from typing import Any

import numpy as np

from bicsel.covariance import Whitened
from bicsel.covariance.jackknife import block_meat
from bicsel.engine import Fit, Problem, inverse_root
from bicsel.inference.dependence import level_effects
from bicsel.model.record import Baseline, FittedModel, LevelEffects, Term, Uncertainty
from bicsel.support import Floats
from bicsel.terms.recipe import Column


class Layout:
    """A fit's terms, kept ones included, in the input's order; and the map from its coefficients to the user's."""

    def __init__(self, problem: Problem, fit: Fit) -> None:
        terms, design, base, quadratic = problem.terms, problem.design, problem.base, fit.quadratic
        self.problem, self.fit = problem, fit
        kept = np.flatnonzero(problem.terms.kept).tolist()
        sizes = dict(fit.model) | {term: int(design.starts[term + 1] - design.starts[term]) for term in kept}
        for term in sizes:  # a curve with one df is a straight line, and is stored as one
            if problem.ranks[term] == 1 and terms.shape(term, 1) == "linear":
                sizes[term] = 1
        self.sizes = dict(sorted(sizes.items(), key=lambda item: terms.positions[item[0]]))
        self.columns = np.array([design.starts[t] + c for t, size in self.sizes.items() for c in range(size)], np.int64)

        # Rows: the intercept, then `columns`. Columns: the fit's base coefficients, then its standardized ones.
        row_of = {column: row for row, column in enumerate(self.columns.tolist(), 1)}
        self.map = np.zeros((len(self.columns) + 2, base.rank + len(fit.coef)))  # a last row takes what is not in it
        self.map[[0, *(row_of[column] for column in base.columns.tolist())], : base.rank] = base.to_raw[:, base.first :]
        own = quadratic.to_raw(np.eye(len(fit.coef))).T
        self.map[[row_of.get(column, -1) for column in quadratic.columns.tolist()], base.rank :] = own
        self.map = self.map[:-1]
        self.means = problem.scaling.means[self.columns]
        in_base = np.isin(self.columns, base.all_columns)
        self.means[in_base] = base.means[np.searchsorted(base.all_columns, self.columns[in_base])]
        if base.first:  # a baseline hazard or absorbed factors stand in for the constant
            self.map[0] = -self.means @ self.map[1:]
        self.means += design.shift[self.columns]
        self.effects, self.hidden_variance, self.level = tuple[LevelEffects, ...](), 0.0, 0.0
        if isinstance(family := problem.family, Whitened):
            self.effects, self.hidden_variance, self.level = level_effects(family, self._centred())

    def _centred(self) -> Floats:
        """The terms' linear predictor, as `map` gives it."""
        eta = self.fit.linear_predictor()
        return eta - self.problem.family.average(eta) if self.problem.base.first else eta

    def in_units(self, base_coef: Floats, coef: Floats) -> Floats:
        """The intercept and the coefficients of `columns`."""
        values = self.map @ np.concatenate([base_coef, coef])
        values[0] += (
            self.level * self.problem.family.has_intercept
            + self.problem.family.shift
            - values[1:] @ self.problem.design.shift[self.columns]
        )
        return values

    def _correction(self, values: Floats) -> Floats:
        """A refinement in the user's units and extended precision, for an intercept that is small beside its parts."""
        design, family = self.problem.design, self.problem.family
        residual = family.numbers().astype(np.longdouble) - values[0]
        residual -= 0 if family.rows.offset is None else family.rows.offset
        block, shifts = design.block(slice(None), self.columns), design.shift[self.columns]
        for column, shift, value in zip(block, shifts, values[1:], strict=True):
            residual -= value * (column.astype(np.longdouble) + shift)
        step = self.map @ (self.problem.base.basis @ family.weights_of(residual.astype(float)))
        step[0] -= step[1:] @ shifts
        return step

    def uncertainty(self, fit: Fit, inflation: Floats | None) -> Uncertainty:
        """For an unpenalized fit of the same terms, whose rows' scores vary more by the factors `inflation`."""
        quadratic, family, rank = fit.quadratic, self.problem.family, self.problem.base.rank
        live = np.flatnonzero(fit.coef)
        root = np.zeros((rank + len(fit.coef), rank + len(live)))
        root[:rank, :rank] = quadratic.base_root
        root[rank + live, rank:] = inverse_root(quadratic.gram[np.ix_(live, live)])
        root[:rank, rank:] = -quadratic.base_root @ quadratic.cross @ root[rank:, rank:]
        spare, meat = family.total - self.problem.base.df - fit.df, None
        dispersion = 1.0 if not family.has_scale else fit.deviance / spare if spare > 0 else 0.0
        df = float(spare) if family.has_scale else None
        if isinstance(family, Whitened) and root.size:
            columns = quadratic.linear_predictor(root[rank:].T, root[:rank].T)
            (meat, df), dispersion = block_meat(family, fit.linear_predictor(), columns, inflation is not None), 1.0
        elif inflation is not None and root.size:
            meat = root.T @ self._meat(fit, inflation) @ root
        if meat is not None:
            values, vectors = np.linalg.eigh(meat)
            root = root @ vectors * np.sqrt(values.clip(0))
        root = self.map @ root
        root[0] -= self.problem.design.shift[self.columns] @ root[1:]
        covariance = tuple(map(tuple, (root @ root.T * dispersion).tolist()))
        coef = tuple(self.in_units(fit.base_coef, fit.coef).tolist())
        return Uncertainty(coef, covariance, df)

    def _meat(self, fit: Fit, inflation: Floats) -> Floats:
        """The variance of the score, in the base and the standardized coefficients."""
        quadratic, family, base = fit.quadratic, self.problem.family, self.problem.base.free
        design, raw = self.problem.design, quadratic.to_raw(np.eye(len(fit.coef)))
        if not family.is_rowwise:
            rows = np.concatenate([base, design.multiply(quadratic.columns, raw)])
            scores = family.row_scores(fit.linear_predictor(), rows)
            return scores / (1 if family.counts is None else family.counts) @ scores.T
        variances = family.derivatives(fit.linear_predictor()).hessian_times(inflation)
        gram, cross = design.gram(quadratic.columns, variances, base * variances)
        return np.block([[base * variances @ base.T, cross @ raw.T], [raw @ cross.T, raw @ gram @ raw.T]])

    def model(self, refine: bool = False) -> FittedModel:
        problem, fit = self.problem, self.fit
        table, family = problem.terms.table, problem.family
        values, at, terms = self.in_units(fit.base_coef, fit.coef), 0, []
        if refine:
            values += self._correction(values)
        for term, size in self.sizes.items():
            terms.append(self._term(term, values[1 + at : 1 + at + size], self.means[at : at + size]))
            at += size
        baseline = None
        if not family.has_intercept:  # a baseline hazard stands in its place
            curves = family.independent.baseline_hazard(family.with_effects(self._centred()) - self.level)
            baseline = Baseline(*(tuple(part.tolist()) for part in curves))
        return FittedModel(
            family.name, table.response.y.name, float(values[0]), tuple(terms), len(table.names), table.named,
            family.labels, table.rows.offset is not None, table.rows.offset_name, baseline, self.effects,
            self.hidden_variance,
        )  # fmt: skip

    def _term(self, term: int, coef: Floats, means: Floats) -> Term:
        problem, terms, table = self.problem, self.problem.terms, self.problem.terms.table
        first = problem.design.starts[term]
        if problem.terms.kept[term]:
            df = int(np.isin(np.arange(first, first + len(coef)), problem.base.columns).sum())
        else:
            df = int(problem.scaling.alive[first : first + len(coef)].sum())
        columns, at = [], 0
        for expansion, index in terms.members_of(term):
            position, starts = int(expansion.positions[index]), expansion.design.starts
            own = slice(at, at := at + int(starts[index + 1] - starts[index]))
            fields: dict[str, Any] = {"coef": tuple(coef[own].tolist()), "means": tuple(means[own].tolist())}
            fields |= expansion.recipe(index, len(coef[own]))
            is_filled = table.unfilled is None or table.gaps_at(position).any()
            date, fill = position in table.dates, table.fills.get(position) if is_filled else None
            columns.append(Column(table.names[position], position, date=date, fill=fill, **fields))
        return Term(terms.name(term), terms.shape(term, len(coef)), df, bool(terms.kept[term]), tuple(columns))
