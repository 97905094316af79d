"""An interval for one term that allows for the selection of its controls: double selection.

A confounder that the response's selection misses is still caught if it predicts the term (Belloni, Chernozhukov and
Hansen). Outside Gaussian data the second selection is weighted by the first fit (Belloni, Chernozhukov and Wei).
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from bicsel.data import Grouping, Response, Rows, Table, Variable
from bicsel.data.products import as_asked, parts_named, position_of, with_ancestors, with_products
from bicsel.engine import EXACT, Fit, Model, WorkingSet
from bicsel.engine.sandwich import Confounded, robust_covariance
from bicsel.errors import InputError
from bicsel.families.gaussian import Gaussian
from bicsel.inference.dependence import notes_on_dependence
from bicsel.inference.layout import Layout
from bicsel.inference.study import Study
from bicsel.io.names import Finder
from bicsel.io.vectors import as_labels
from bicsel.model.intervals import critical_value, ratios
from bicsel.search.complete_rows import columns_in, complete_rows
from bicsel.search.pairs.rivals import selected_products
from bicsel.search.result import SearchResult
from bicsel.support import Columns, Floats, Ints, changed, counted, listed
from bicsel.terms.terms import Terms


def double_selection(study: Study, term: str | int, level: float) -> tuple[str, Columns, tuple[str, ...], list[str]]:
    """The term's name, a table of its coefficients, the controls, and notes."""
    table, positions = _with_term(study, term)
    inputs = (part for position in positions for part in table.products.get(position, (position,)))
    if (gaps := np.logical_or.reduce([table.gaps_at(position) for position in inputs])).any():
        table = table.take(~gaps)  # a fill says nothing of the term's effect, and would make its interval too narrow
    smooth = [position for position in study.table.smooth if position not in positions]
    table = changed(
        _apart_from(table, positions), smooth=smooth, keep=with_ancestors({*table.keep, *positions}, table.parents)
    )
    first, others, targets = _select_controls(study, table, positions)
    problem = first.plain.problem
    target = int(np.argmax(problem.terms.positions == min(positions)))
    design = problem.design.single
    name, columns = problem.terms.name(target), design.columns_of(np.array([target]))
    fit, forced = _fit_union(first, others)
    layout = Layout(problem, fit)
    controls = np.array(design.block(slice(None), np.setdiff1d(np.union1d(layout.columns, forced), columns)))
    try:
        covariance, df = robust_covariance(problem.family, fit.linear_predictor(), targets, controls)
    except Confounded:
        names = dict.fromkeys(table.names[at] for other in others[: len(targets)] for at in columns_in(other))
        raise InputError(
            f"Other columns determine {name!r}, so its effect cannot be told from theirs. Exclude the ones that "
            f"restate it; its predictors are {listed(list(names))}."
        ) from None
    model = layout.model()
    coef, errors = (
        dict(model.coef_of(next(other for other in model.terms if other.name == name))),
        np.sqrt(covariance.diagonal()),
    )
    values, reach = np.array(list(coef.values())), critical_value(level, df) * errors
    found = {"name": list(coef), "estimate": values, "std_error": errors, "low": values - reach, "high": values + reach}
    sizes = np.abs(values) / (errors + 1e-300)
    found["p_value"] = 2 * (special.ndtr(-sizes) if df is None else special.stdtr(df, -sizes))
    adjusted_for = tuple(other.name for other in model.terms if other.name != name)
    notes = [*study.table.notes, *notes_on_dependence(first), *study.family.notes]
    notes += [f"Dropped {counted(np.count_nonzero(gaps), 'row')} in which {name!r} is missing."] * bool(gaps.any())
    own, products = set(problem.terms.positions_of(target)), ({p.position for p in c.parts} for c in model.columns)
    if partners := [table.names[at] for at in sorted({at for parts in products if own < parts for at in parts - own})]:
        notes.append(f"Its effect depends on {listed(partners)}. This is the average effect.")
    if fit.separating is not None or first.plain.fit.separating is not None or not fit.converged:
        notes.append("The final fit separates the data or did not converge, so this interval is not reliable.")
    return name, found | ratios(model, values, found["low"], found["high"]), adjusted_for, notes


def _select_controls(
    study: Study, table: Table, positions: list[int]
) -> tuple[SearchResult, list[SearchResult], Floats]:
    """The selection for the response, the other ones, and the term's columns; on rows that no control lacks."""
    while True:
        first = study.select(table, looks=True)
        problem, searched = first.problem, first.problem.terms.table
        target = int(np.argmax(problem.terms.positions == min(positions)))
        columns = problem.design.single.columns_of(np.array([target]))
        if not np.isin(columns, problem.base.columns).all():
            name = problem.terms.name(target)
            raise InputError(
                f"{name!r} is constant, or strata, its own or kept columns determine it: it has no effect to find."
            )
        targets = np.array(problem.design.single.block(slice(None), columns))
        jobs = _auxiliary_jobs(_controls_in(as_asked(searched), positions), first, targets)
        others = study.each("Selecting controls", lambda job: study.select(*job), jobs)
        lacking = [own for other in others for own in selected_products(other) if position_of(searched, own) is None]
        if table is not (table := with_products(table, lacking, are_found=True)):
            continue  # the final fit needs the pairs that only the others found
        if table.unfilled is None:
            return first, others, targets
        rows = complete_rows(table, {at for result in (first, *others) for at in columns_in(result)})
        if rows.all():
            return first, others, targets
        table = table.take(rows)


def _controls_in(table: Table, positions: list[int]) -> Table:
    """Without the term, which if it is a pair must not be found again."""
    own, pairing = {frozenset(table.products[at]) for at in positions if at in table.products}, table.pairing
    pairing = pairing and pairing._replace(barred=pairing.barred | own)
    return changed(table.without(positions), unfilled=None, pairing=pairing)


def _with_term(study: Study, term: str | int) -> tuple[Table, list[int]]:
    """The table, with the term if that is a new pair; and the term's positions."""
    table = as_asked((study.whole.origin or study.whole.problem).terms.table)
    if not isinstance(term, str) or len(parts := parts_named(term, Finder(table.names)) or ()) < 2:
        return table, _positions_of(study, table, term)
    for position in set(parts) - {*table.number_positions.tolist(), *table.factors}:
        raise InputError(f"{term!r} needs {table.names[position]!r}, which is excluded, absorbed or left out.")
    table = with_products(table, [parts])
    return table, [at for at, own in table.products.items() if set(own) == set(parts)]


def _positions_of(study: Study, table: Table, term: str | int) -> list[int]:
    """The input columns of the term: those of its whole group, if it is in just one."""
    terms = (study.whole.origin or study.whole.problem).terms
    present, groups = set(terms.atom_positions.tolist()), table.groups or {}
    named = [own for label, own in groups.items() if own and term in (str(label), f"group {label}")]
    meant = {named[0][0]} if named else Finder(table.names).many("term", [term])[0]
    if len(meant) != 1:
        raise InputError(f"term must be one column or group, and {term!r} matches {len(meant)}.")
    (position,) = meant
    if position in table.smooth and not (isinstance(study.options.smooth, str) and study.options.smooth == "all"):
        raise InputError(f"An effect is one slope, so {term!r} cannot be smooth. Take it out of smooth.")
    named = named[:1] or [own for own in groups.values() if position in own]
    if len(named) == 1 and (members := [at for at in named[0] if at in present]):
        return members
    if position not in present:
        raise InputError(f"{term!r} is excluded, or was left out of the selection. {' '.join(table.notes)}".strip())
    return [position]


def _apart_from(table: Table, term: list[int]) -> Table:
    """Groups that overlap the term keep just their other columns."""
    if not table.groups_overlap:
        return table
    present, groups = {*table.number_positions.tolist(), *table.factors}, table.groups or {}
    own = next((label for label, members in groups.items() if present.intersection(members) == set(term)), None)
    rest = {label: tuple(at for at in members if label is own or at not in term) for label, members in groups.items()}
    return changed(table, groups=rest)


def _auxiliary_jobs(table: Table, first: SearchResult, targets: Floats) -> list[tuple[Table, str]]:
    """The controls with each of the term's columns as the response, and then with the real one; and the family."""
    if not table.factors and table.number_positions.max(initial=-1) < 0:
        return []
    family, rows = first.problem.family.independent, table.rows
    if not family.is_quadratic:
        eta = first.plain.problem.family.with_effects(first.plain.fit.linear_predictor())
        weights = None if family.has_scale else family.estimating(eta).curvature
        weights = family.weights_of(np.ones(rows.count)) if weights is None else weights
        each = weights if rows.counts is None else weights / rows.counts
        rows = changed(rows, weights=np.maximum(each, 1e-8 * weights.max()))
    # Only what a stratum's rows do not share is compared, so its effect is absorbed.
    plain = changed(table, rows=changed(rows, offset=None, strata=(), absorbed=(*rows.absorbed, *_as_one(rows))))
    tables = (changed(plain, response=Response(Variable("term", "term", values))) for values in targets)
    return [*((other, Gaussian.name) for other in tables), (table, family.name)]


def _as_one(rows: Rows) -> list[Grouping]:
    return [Grouping("strata", as_labels(rows.stratum))] if rows.strata else []


def _sizes_in(result: SearchResult, other: Terms) -> Iterator[tuple[int, int]]:
    """By the terms of another table, which may have found its pairs in another order."""
    terms = result.problem.terms
    for term, size in Layout(result.problem, result.fit).sizes.items():
        if (parts := terms.table.products.get(int(terms.positions[term]))) is None:
            yield int(other.same_as(terms, np.array([term]))[0]), size
        elif (position := position_of(other.table, parts)) is not None:
            yield int(other.by_position()[position]), size


def _fit_union(first: SearchResult, others: list[SearchResult]) -> tuple[Fit, Ints]:
    """The fit of every term that any selection chose, and the columns of those that the base model already spans."""
    problem, space = first.plain.problem, WorkingSet(first.plain.problem)
    wanted = np.zeros(problem.terms.count, np.int64)
    for term, size in first.fit.model:
        wanted[term] = size
    for term, size in (pair for result in others for pair in _sizes_in(result, problem.terms)):
        is_curve = problem.terms.nested is not None and problem.terms.nested[term]
        width = problem.design.starts[term + 1] - problem.design.starts[term]
        wanted[term] = max(wanted[term], min(size * problem.design.predictors, width) if is_curve else width)
    for term, copies in problem.aliases.items():
        wanted[term] = wanted[[term, *copies]].max()
    space.add(np.flatnonzero(wanted))
    model = Model((term, int(wanted[term])) for term in space.quadratic.terms.tolist() if wanted[term])
    if model.width >= first.scoring.sample.room - 1:
        raise InputError("The selected controls leave no rows to estimate the effect. Use a stricter criterion.")
    spanned = np.concatenate([problem.explained, *map(np.array, problem.aliases.values())]).astype(np.int64)
    return space.refit(model, EXACT).exactly(), problem.design.single.columns_of(spanned[wanted[spanned] > 0])
