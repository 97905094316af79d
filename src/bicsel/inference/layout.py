"""From a fit on standardized columns to a model in the user's units."""

import math
from typing import Any

import numpy as np

from bicsel.covariance import Whitened
from bicsel.covariance.jackknife import block_meat
from bicsel.data import Table
from bicsel.design.composite import Grouped
from bicsel.engine import Fit, Problem, inverse_root
from bicsel.families.clustered_classes import ClusteredClasses
from bicsel.inference.dependence import class_effects, level_effects
from bicsel.inference.strata import strata_of
from bicsel.model.record import FittedModel, LevelEffects, Term, Uncertainty
from bicsel.model.uncentred import uncentring
from bicsel.support import Flags, Floats
from bicsel.terms.recipe import column_at


class Layout:
    """A fit's terms, kept ones included, in the input's order; and the map from its coefficients to the user's."""

    def __init__(self, problem: Problem, fit: Fit) -> None:
        terms, design, base, quadratic = problem.terms, problem.design.single, problem.base, fit.quadratic
        self.problem, self.fit, self.design, scaling = problem, fit, design, problem.scaling.single
        count, kept = problem.design.predictors, np.flatnonzero(terms.kept).tolist()
        sizes = {term: size // count for term, size in fit.model}
        sizes |= {term: int(design.starts[term + 1] - design.starts[term]) for term in kept}
        for term in sizes:  # a curve with one df is a straight line, and is stored as one
            if scaling.ranks[term] == 1 and terms.shape(term, 1) == "linear":
                sizes[term] = 1
        self.sizes = dict(sorted(sizes.items(), key=lambda item: terms.in_order(item[0])))
        every = np.array([design.starts[t] + c for t, size in self.sizes.items() for c in range(size)], np.int64)
        # A column that several groups share has one coefficient, under the first of them.
        sources, rows = (
            (terms.design.order[every] if isinstance(terms.design, Grouped) else every).tolist(),
            dict[int, int](),
        )
        row_of = {c: rows.setdefault(source, len(rows) + 1) for c, source in zip(every.tolist(), sources, strict=True)}
        self.columns = every if len(rows) == len(every) else every[np.unique([*row_of.values()], return_index=True)[1]]

        # The places among the intercept and `columns` of the fit's coefficients. A last one takes what is in neither.
        self.base_rows = [0, *(row_of[column] for column in base.columns.tolist())]
        self.own_rows = np.array(
            [row_of.get(column, -1) for column in problem.design.once(quadratic.columns).tolist()], np.int64
        )
        self.means = scaling.means[self.columns]
        in_base = np.isin(self.columns, base.all_columns)
        self.means[in_base] = base.means[np.searchsorted(base.all_columns, self.columns[in_base])]
        self.shifted_means, self.means = self.means, self.means + design.shift[self.columns]
        self.effects, self.hidden_variance, self.level = tuple[LevelEffects, ...](), 0.0, 0.0
        if isinstance(family := problem.family, Whitened):
            self.effects, self.hidden_variance, self.level = level_effects(
                family, self._centred(fit), self._only_column
            )
        elif isinstance(family, ClusteredClasses):
            self.effects = (class_effects(family, fit.linear_predictor()),)

    def _only_column(self, name: str) -> Floats | None:
        terms, design = self.problem.terms, self.design
        own = [design.starts[term] for term, size in self.sizes.items() if size == 1 and terms.name(term) == name]
        return design.block(slice(None), np.array(own))[0] + design.shift[own[0]] if own else None

    def _centred(self, fit: Fit) -> Floats:
        """The terms' linear predictor, as `_mapped` gives it."""
        eta = fit.linear_predictor()
        return eta - self.problem.family.average(eta) if self.problem.base.first else eta

    def _mapped(self, stacked: Floats) -> Floats:
        """From the base and the standardized coefficients, along the first axis, to the intercept and the user's."""
        base, quadratic, contrasts = self.problem.base, self.fit.quadratic, self.problem.family.contrasts
        count, shape = base.rank + len(self.own_rows), stacked.shape[1:]
        width = math.prod(shape) * self.problem.design.predictors
        if contrasts is not None:
            stacked = contrasts @ stacked.reshape(count, len(contrasts), math.prod(shape))
        stacked, values = stacked.reshape(count, width), np.zeros((len(self.columns) + 2, width))
        values[self.base_rows] = base.to_raw[:, base.first :] @ stacked[: base.rank]
        if len(self.own_rows):
            raw = quadratic.objective.scaling.single.to_raw(stacked[base.rank :].T, quadratic.terms)
            np.add.at(values, self.own_rows, raw.T)
        values = values[:-1]
        if base.first:  # a baseline hazard or absorbed factors stand in for the constant
            values[0] = -self.shifted_means @ values[1:]
        values[0] -= self.design.shift[self.columns] @ values[1:]
        return values.reshape(len(values) * self.problem.design.predictors, *shape)

    def in_units(self, base_coef: Floats, coef: Floats) -> Floats:
        """The intercept and the coefficients of `columns`: each in turn for every linear predictor."""
        values = self._mapped(np.concatenate([base_coef, coef]))
        values[0] += self.level * self.problem.family.has_intercept + self.problem.family.shift
        return values

    def _correction(self, values: Floats) -> Floats:
        """A refinement in the user's units and extended precision, for an intercept that is small beside its parts."""
        design, family = self.problem.design, self.problem.family
        residual = family.numbers().astype(np.longdouble) - values[0]
        residual -= 0 if family.rows.offset is None else family.rows.offset
        block, shifts = design.block(slice(None), self.columns), design.shift[self.columns]
        for column, shift, value in zip(block, shifts, values[1:], strict=True):
            residual -= value * (column.astype(np.longdouble) + shift)
        return self._mapped(self.problem.base.basis @ family.weights_of(residual.astype(float)))

    def uncertainty(self, fit: Fit, inflation: Floats | None) -> Uncertainty:
        """For an unpenalized fit of the same terms, whose rows' scores vary more by the factors `inflation`."""
        quadratic, family, rank = fit.quadratic, self.problem.family, len(fit.base_coef)
        live = quadratic.live(fit.coef)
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
        elif isinstance(family, ClusteredClasses):
            rows = np.concatenate([self.problem.base.free, quadratic.standardized(np.arange(len(fit.coef)))])
            scores = family.cluster_scores(fit.linear_predictor(), rows) @ root
            meat, df = scores.T @ scores, len(scores) - 1.0
        elif root.size and (variances := self._score_variances(fit, spare)) is not None:
            slopes = family.estimating(fit.linear_predictor()).hessian_times(np.ones(len(variances)))
            half = inverse_root(root.T @ self._gram(fit, slopes) @ root)
            variances = variances if inflation is None else variances * inflation
            meat, dispersion = half @ half.T @ root.T @ self._gram(fit, variances) @ root @ half @ half.T, 1.0
        elif inflation is not None and root.size:
            meat = root.T @ self._meat(fit, inflation) @ root
        if meat is not None:
            values, vectors = np.linalg.eigh(meat)
            root = root @ vectors * np.sqrt(values.clip(0))
        root, coef, cutpoints = self._mapped(root), self.in_units(fit.base_coef, fit.coef), ((), ())
        if (found := self._cutpoints(fit, coef, True)) is not None:
            values, variances, slopes = found
            if self.problem.terms.table.products:
                slopes[:, self._has_coefficient()[1:]] -= uncentring(self.model().terms)[0, 1:]
            variances = variances / family.efficiency if inflation is not None else variances
            errors = np.hypot.reduce(np.c_[np.sqrt(variances), slopes @ root[1:]], axis=1)
            errors[:] = np.nan if family.rows.are_dependent else errors  # the effects share in their variance
            coef[0], root[0], cutpoints = 0.0, 0.0, (tuple(values.tolist()), tuple(errors.tolist()))
        if any(len(labels.levels) < 2 for labels in self.problem.terms.table.factors.values()):
            coef, root = (part[self._has_coefficient()] for part in (coef, root))
        covariance = tuple(map(tuple, (root @ root.T * dispersion).tolist()))
        return Uncertainty(tuple(coef.tolist()), covariance, df, *cutpoints)

    def _has_coefficient(self) -> Flags:
        """As `in_units` lists them. A factor of one level has a column of zeros in the design, and none in a model."""
        own = [
            bool(column.means) for term in self.model().terms for column in term.columns for _ in column.means or [0]
        ]
        return np.repeat([True, *own], self.problem.design.predictors)

    def _score_variances(self, fit: Fit, spare: float) -> Floats | None:
        family = self.problem.family
        return family.score_variances(fit.linear_predictor(), max(spare, 1)) if family.has_parameters else None

    def _gram(self, fit: Fit, weights: Floats) -> Floats:
        """Of the base and the standardized columns."""
        quadratic, base, raw = fit.quadratic, self.problem.base.free, fit.quadratic.to_raw(np.eye(len(fit.coef)))
        gram, cross = quadratic.objective.design.gram(quadratic.columns, weights, base * weights)
        return np.block([[base * weights @ base.T, cross @ raw.T], [raw @ cross.T, raw @ gram @ raw.T]])

    def _meat(self, fit: Fit, inflation: Floats) -> Floats:
        """The variance of the score, in the base and the standardized coefficients."""
        family, eta = self.problem.family, fit.linear_predictor()
        if family.contrasts is None and not family.couples_rows:
            return self._gram(fit, family.derivatives(eta).hessian_times(inflation))
        rows = np.concatenate([self.problem.base.free, fit.quadratic.standardized(np.arange(len(fit.coef)))])
        if not family.couples_rows:
            return family.at(eta, family.y, family.weights_of(inflation)).gram(rows, 0)
        scores = family.row_scores(eta, rows)
        return scores / (1 if family.counts is None else family.counts) @ scores.T

    def _with_effects(self, fit: Fit) -> Floats:
        """The linear predictor that a baseline or cutpoints are fitted to."""
        return self.problem.family.with_effects(self._centred(fit)) - self.level

    def _cutpoints(self, fit: Fit, values: Floats, with_slopes: bool) -> tuple[Floats, Floats, Floats] | None:
        """As `Family.cutpoints` gives them, for a linear predictor without the centring intercept in `values`."""
        family, columns = self.problem.family.independent, self.columns[: len(self.columns) * with_slopes]
        if not family.constants_for(2)[1]:
            return None
        block = self.design.block(slice(None), columns) + self.design.shift[columns, None]
        return family.cutpoints(self._with_effects(fit) - values[0], block)

    def model(self, refine: bool = False) -> FittedModel:
        problem, fit, count = self.problem, self.fit, self.problem.design.predictors
        table, family = problem.terms.table, problem.family
        values, at, terms = self.in_units(fit.base_coef, fit.coef), 0, []
        if refine:
            values += self._correction(values)
        coef, seen = values.reshape(-1, count)[1:], set[int]()
        for term, size in self.sizes.items():
            made, used = self._term(term, size, coef[at:], self.means[at:], seen)
            terms.append(made)
            at += used
        intercept, own = float(values[0]), dict[str, Any]()
        if family.contrasts is not None:
            intercept, own["intercepts"] = 0.0, tuple(values[:count].tolist())
        elif (found := self._cutpoints(fit, values, False)) is not None:
            intercept, own["cutpoints"] = 0.0, tuple(found[0].tolist())
        elif not family.has_intercept:
            own = strata_of(table.rows, family.independent.baseline_hazards(self._with_effects(fit)))
        if (trials := table.response.trials) is not None:
            own["trials"] = "" if trials.index_in_source is None else trials.name
        if table.derived:
            own |= _derived_for(terms, table)
        return FittedModel(
            family.name, table.response.y.name, intercept, tuple(terms), table.width, table.named, family.labels,
            table.rows.offset is not None, table.rows.offset_name, effects=self.effects,
            hidden_variance=self.hidden_variance, **own,
        )  # fmt: skip

    def _term(self, term: int, size: int, coef: Floats, means: Floats, seen: set[int]) -> tuple[Term, int]:
        """From the first of `coef` and `means`; there follows how many. `seen` gains the positions of its columns."""
        problem, terms, table = self.problem, self.problem.terms, self.problem.terms.table
        first = self.design.starts[term]
        if problem.terms.kept[term]:
            df = int(np.isin(np.arange(first, first + size), problem.base.columns).sum())
        else:
            df = int(problem.scaling.single.alive[first : first + size].sum())
        columns, shared, at = [], [], 0
        for expansion, index in terms.members_of(term):
            position, starts = int(expansion.positions[index]), expansion.design.starts
            if position in seen:
                shared.append(table.names[position])
                continue
            seen.add(position)
            own = slice(at, at := min(at + int(starts[index + 1] - starts[index]), size))
            fields: dict[str, Any] = {"coef": tuple(coef[own].ravel().tolist()), "means": tuple(means[own].tolist())}
            columns.append(column_at(table, position, **fields | expansion.recipe(index, len(coef[own]))))
        name, shape, is_kept = terms.name(term), terms.shape(term, size), bool(terms.kept[term])
        return Term(name, shape, df * coef.shape[1], is_kept, tuple(columns), tuple(shared)), at


def _derived_for(terms: list[Term], table: Table) -> dict[str, Any]:
    """Those fields of a model: the expressions that new data calls for, and where their columns were."""
    rows, trials = table.rows, table.response.trials
    names = [each.name for term in terms for column in term.columns for each in column.inputs]
    names += [
        rows.offset_name or "",
        trials.name if trials else "",
        *(each.name for each in (*rows.strata, *rows.groupings)),
    ]
    derived = {name: table.derived[name] for name in names if name in table.derived}
    used = {name for expression in derived.values() for name in expression.columns}
    return {"derived": derived, "origins": {name: at for at, name in enumerate(table.names) if name in used}}
