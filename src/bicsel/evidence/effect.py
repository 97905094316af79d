"""An interval for one term that allows for the selection of its controls: double selection.

A confounder that the response's selection misses is still caught if it predicts the term (Belloni, Chernozhukov and
Hansen). Outside Gaussian data the second selection is weighted by the first fit (Belloni, Chernozhukov and Wei).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from bicsel import parallel
from bicsel.arrays import Floats, Ints
from bicsel.engine.newton import EXACT, Fit
from bicsel.errors import InputError
from bicsel.evidence.readable import Readable
from bicsel.evidence.resampling import Study
from bicsel.evidence.sandwich import Confounded, robust_covariance
from bicsel.evidence.training import select_on
from bicsel.evidence.workspace import Workspace
from bicsel.inputs.names import Finder, listed
from bicsel.inputs.table import Response, Table
from bicsel.result.coefficients import coefficient_names
from bicsel.result.recording import Layout
from bicsel.result.summary import RATIOS, printable
from bicsel.search.outcome import Outcome
from bicsel.spec.checks import require_number
from bicsel.tables.estimates import critical_value
from bicsel.tables.export import format_table
from bicsel.tables.frames import Columns, to_frame


@dataclass(frozen=True, repr=False)
class Effect(Readable):
    """On the scale of the linear predictor. A factor or group has a row of `table` for each coefficient."""

    term: str
    table: Any
    controls: tuple[str, ...]
    level: float
    notes: tuple[str, ...]

    @property
    def estimate(self) -> float:
        return self._only("estimate")

    @property
    def std_error(self) -> float:
        return self._only("std_error")

    @property
    def interval(self) -> tuple[float, float]:
        return self._only("low"), self._only("high")

    @property
    def p_value(self) -> float:
        return self._only("p_value")

    def _only(self, column: str) -> float:
        if len(self.table) > 1:
            raise InputError(f"{self.term!r} has {len(self.table)} coefficients. Read them from the result's table.")
        return float(np.asarray(self.table[column])[0])

    def __str__(self) -> str:
        title = f"Effect of {self.term} by double selection, with a robust {100 * self.level:g}% interval"
        ending = [f"Controls: {', '.join(self.controls) or 'none'}", *self.notes]
        return "\n".join([printable(title), "", format_table(self.table, "text"), *map(printable, ending)])


def effect(X: Any, y: Any, term: str | int, *, level: float = 0.95, clusters: Any = None, **options: Any) -> Effect:
    """The effect of one term on `y`, whether or not `select` would choose it, given the controls that the data needs.

    `term` is a column's name or position, or a group's label. `clusters` is a column's name or a vector, for errors
    that allow rows with one value to be dependent. The options are those of `select`.
    """
    require_number("level", level, 0, 1)
    study = Study(X, y, options, clusters)
    positions = _positions_of(study, term)
    smooth = [position for position in study.table.smooth if position not in positions]
    table = replace(study.table, smooth=smooth, keep=sorted({*study.table.keep, *positions}))
    with parallel.using(study.options.threads):
        first = select_on(table, study.options)
        space = Workspace(first)
        problem = space.problem
        target = int(np.argmax(problem.terms.positions == min(positions)))
        name, columns = problem.terms.name(target), problem.design.columns_of(np.array([target]))
        if not np.isin(columns, problem.base.columns).all():
            raise InputError(
                f"{name!r} is constant, or its own or kept columns determine it: it has no effect to find."
            )
        targets = np.array(problem.design.block(slice(None), columns))
        tables = _auxiliary_tables(_without(table, positions), first, targets)
        others = study.each("Selecting controls", lambda part: select_on(part, study.options), tables)
        fit, forced = _fit_union(space, others)
        layout = Layout(problem, fit)
        controls = np.setdiff1d(np.union1d(layout.columns, forced), columns)
        try:
            eta = fit.quadratic.linear_predictor(fit.coef, fit.base_coef)
            block = np.array(problem.design.block(slice(None), controls))
            covariance, df = robust_covariance(problem.family, eta, targets, block, study.clusters)
        except Confounded:
            raise InputError(
                f"Other columns determine {name!r}, so its effect cannot be told from theirs. Exclude the ones that "
                f"restate it; its predictors are {listed(_names(others[: len(targets)]))}."
            ) from None
    model = layout.model()
    found = next(other for other in model.terms if other.name == name)
    result = _intervals(
        [label for column in found.columns for label in coefficient_names(column)],
        np.array([value for column in found.columns for value in column.coef]),
        np.sqrt(covariance.diagonal()), df, level, model.family,
    )  # fmt: skip
    notes = list(study.table.notes)
    if fit.separating is not None or not fit.converged:
        notes.append("The final fit separates the data or did not converge, so this interval is not reliable.")
    kept = tuple(other.name for other in model.terms if other is not found)
    return Effect(name, to_frame(result, table.library), kept, level, tuple(notes))


def _positions_of(study: Study, term: str | int) -> list[int]:
    """The input columns of the term: those of its whole group, if it is in one."""
    table, terms = study.table, study.outcome.working.problem.terms
    labels = table.groups or ()
    grouped = [at for at, label in enumerate(labels) if label is not None and term in (str(label), f"group {label}")]
    meant = set(grouped[:1]) or Finder(table.names).many("term", [term])[0]
    if len(meant) != 1:
        raise InputError(f"term must be one column or group, and {term!r} matches {len(meant)}.")
    (position,) = meant
    if position in table.smooth and not (isinstance(study.options.smooth, str) and study.options.smooth == "all"):
        raise InputError(f"An effect is one slope, so {term!r} cannot be smooth. Take it out of smooth.")
    present = terms.atom_positions[terms.atom_positions >= 0].tolist()
    if (
        labels
        and labels[position] is not None
        and (members := [at for at in present if labels[at] == labels[position]])
    ):
        return members
    if position not in present:
        raise InputError(f"{term!r} is excluded, or was left out of the selection. {' '.join(table.notes)}".strip())
    return [position]


def _without(table: Table, positions: list[int]) -> Table:
    return replace(
        table,
        number_positions=np.where(np.isin(table.number_positions, positions), -1, table.number_positions),
        factors=[factor for factor in table.factors if factor.position not in positions],
        keep=[position for position in table.keep if position not in positions],
    )


def _auxiliary_tables(table: Table, first: Outcome, targets: Floats) -> list[Table]:
    """The controls with each of the term's columns as the response, and then with the real one."""
    if not table.factors and table.number_positions.max(initial=-1) < 0:
        return []
    response, family, fit = table.response, first.working.problem.family, first.fit
    weights = response.weights
    if not family.quadratic:
        weights = family.local(fit.quadratic.linear_predictor(fit.coef, fit.base_coef)).curvature
        assert weights is not None
        weights = np.maximum(weights if response.counts is None else weights / response.counts, 1e-8 * weights.max())
    responses = [Response("gaussian", "term", values, weights=weights, counts=response.counts) for values in targets]
    return [replace(table, response=other) for other in (*responses, response)]


def _sizes_by_position(outcome: Outcome) -> dict[int, int]:
    problem = outcome.working.problem
    return {int(problem.terms.positions[term]): size for term, size in Layout(problem, outcome.fit).sizes.items()}


def _names(outcomes: list[Outcome]) -> list[str]:
    names = (o.working.problem.terms.table.names[at] for o in outcomes for at in _sizes_by_position(o))
    return list(dict.fromkeys(names))


def _fit_union(space: Workspace, others: list[Outcome]) -> tuple[Fit, Ints]:
    """The fit of every term that any selection chose, and the columns of those that the base model already spans."""
    problem = space.problem
    wanted = np.zeros(problem.terms.count, np.int64)
    for outcome in others:
        for position, size in _sizes_by_position(outcome).items():
            term = int(np.argmax(problem.terms.positions == position))
            wanted[term] = max(wanted[term], size)
    for term, copies in problem.aliases.items():
        wanted[term] = wanted[[term, *copies]].max()
    space.add(np.flatnonzero(space.outside & (wanted > 0)))
    sizes = np.maximum(space.current(space.winner), wanted[space.quadratic.terms])
    if sizes.sum() >= space.scoring.room - 1:
        raise InputError("The selected controls leave no rows to estimate the effect. Use a stricter criterion.")
    spanned = np.concatenate([problem.explained, *map(np.array, problem.aliases.values())]).astype(np.int64)
    return space.refit(sizes, EXACT), problem.design.columns_of(spanned[wanted[spanned] > 0])


def _intervals(
    names: list[str], values: Floats, errors: Floats, df: float | None, level: float, family: str
) -> Columns:
    reach, sizes = critical_value(level, df) * errors, np.abs(values) / (errors + 1e-300)
    table = {"name": names, "estimate": values, "std_error": errors, "low": values - reach, "high": values + reach}
    table["p_value"] = 2 * (special.ndtr(-sizes) if df is None else special.stdtr(df, -sizes))
    if ratio := RATIOS.get(family):
        table[ratio.replace(" ", "_")] = np.exp(np.minimum(values, 700))
    return table
