"""What the user should know about a fit, in whole sentences."""

from collections.abc import Iterable, Iterator

import numpy as np

from bicsel.inference.dependence import notes_on_dependence
from bicsel.model.record import Noise
from bicsel.options.options import Options
from bicsel.search.complete_rows import columns_in
from bicsel.search.pairs.rivals import curved
from bicsel.search.result import SearchResult
from bicsel.support import counted, listed, row_name


def notes_on(result: SearchResult, options: Options, noise: Noise) -> Iterator[str]:
    yield from result.problem.terms.table.notes
    yield from notes_on_dependence(result)
    yield from _on_gaps(result)
    yield from _on_wild_cells(noise)
    yield from result.problem.family.notes
    yield from _on_codes(result) if options.family == "auto" else ()
    yield from _on_left_out(result)
    yield from _on_pairs(result)
    yield from _on_ranks(result)
    yield from result.scoring.sample.notes
    yield from _on_fit(result)
    yield from _on_size(result, options)
    yield from result.notes


def _named(result: SearchResult, terms: Iterable[int]) -> str:
    return listed([result.problem.terms.name(int(term)) for term in terms])


def _on_gaps(result: SearchResult) -> Iterator[str]:
    table, whole = result.problem.terms.table, (result.origin or result.problem).terms.table
    if table.unfilled is None:
        return
    searched = result.set_aside[0].table if result.set_aside else table
    lost, positions = ~np.isin(whole.rows.original, searched.rows.original), columns_in(result)
    if lost.any():
        costs = [(int(np.count_nonzero(whole.gaps_at(at) & lost)), whole.names[at]) for at in positions]
        worst = ", ".join(f"{name!r} ({count:,})" for count, name in sorted(costs, reverse=True)[:5] if count)
        yield f"Dropped {counted(np.count_nonzero(lost), 'row')} with a missing value{worst and ', in '}{worst}."
    if filled := [table.names[at] for at in positions if table.gaps_at(at).any()]:
        yield f"Too few rows are complete, so gaps hold the mean or the commonest level in {listed(filled)}."
    yield "Gaps in columns that were not selected cost no rows: the search filled them with typical values."


def _on_wild_cells(noise: Noise) -> Iterator[str]:
    for column in dict.fromkeys(cell.column for cell in noise.set_aside):
        rows = [row_name(cell.row) for cell in noise.set_aside if cell.column == column]
        shown = ", ".join(rows[:8]) + (f" and {len(rows) - 8:,} more" if len(rows) > 8 else "")
        yield f"Set aside {shown}, where {column!r} is far beyond all other rows and does not fit with them. Check it."


def _on_codes(result: SearchResult) -> Iterator[str]:
    """A few whole numbers in a run may be the codes of classes."""
    family = result.problem.family.independent
    if not family.is_quadratic or family.offset is not None or family.y[:20].any(where=family.y[:20] % 1 != 0):
        return
    if (
        len(values := np.unique(family.y) + family.shift) <= 7
        and (np.diff(values) == 1).all()
        and len(values) > 2
        and not values[0] % 1
    ):
        yield (
            f"The response has only the values {values[0]:g} to {values[-1]:g}, and was taken as a number. If they are "
            "the codes of classes, choose family='ordinal' or family='multinomial'."
        )


def _on_left_out(result: SearchResult) -> Iterator[str]:
    problem, table = result.problem, result.problem.terms.table
    constant, explained = (  # of the user's own terms
        terms[problem.terms.positions[terms] < len(table.names) - table.found_pairs]
        for terms in (problem.constant, problem.explained)
    )
    if len(constant):
        where = " within each stratum" * bool(problem.family.rows.strata)
        yield f"Left out as constant{where}: {_named(result, constant)}."
    if len(explained):
        causes = "absorbed factors or kept terms" if problem.family.absorbed_df else "kept terms"
        yield f"Left out because the {causes} determine them: {_named(result, explained)}."
    selected = set(result.fit.quadratic.terms.tolist())
    for term in sorted(selected & problem.aliases.keys()):
        aliases = _named(result, problem.aliases[term])
        yield f"{_named(result, [term])} has aliases, which fit exactly as well: {aliases}."
    if others := [copy for term, copies in problem.aliases.items() if term not in selected for copy in copies]:
        yield f"Left out as aliases of earlier columns: {_named(result, others)}."


def _on_pairs(result: SearchResult) -> Iterator[str]:
    table = result.problem.terms.table
    if table.found_curves and (names := [table.names[at] for at in sorted(curved(result) & {*table.found_curves})]):
        yield f"Gave a curve to {listed(names)}. With a straight line, a pair could stand in for the bend."
    if table.unevenness and result.scoring.criterion.calibrates:
        names = [table.names[at] for at in sorted(table.unevenness)]
        yield f"The noise is larger at the extremes of {listed(names)}, so a pair with such a column had to gain more."


def _on_ranks(result: SearchResult) -> Iterator[str]:
    problem, fit = result.problem, result.fit
    terms, starts = problem.terms, problem.design.starts
    short = problem.candidates[problem.ranks[problem.candidates] < np.diff(starts)[problem.candidates]]
    if groups := [term for term in short[:1000].tolist() if terms.shape(term, 2) == "group"]:
        yield f"Charged their rank, as some of their columns are constant or repeat others: {_named(result, groups)}."
    redundant = np.setdiff1d(problem.base.all_columns, problem.base.columns)
    owners = np.unique(problem.design.single.terms_of(redundant)).tolist()
    if names := _named(result, (term for term in owners if terms.shape(term, 2) != "smooth")):
        earlier = "earlier ones or absorbed factors" if problem.family.absorbed_df else "earlier ones"
        earlier += " or the strata" * bool(problem.family.rows.strata)
        yield f"Kept columns that are constant or repeat {earlier} get a coefficient of 0: {names}."
    spans = zip(starts[fit.quadratic.terms], fit.sizes, strict=True)
    if result.refit is None and fit.df < sum(problem.scaling.alive[at : at + size].sum() for at, size in spans):
        yield "The selected terms overlap. A column that the others determine gets a coefficient of 0 and costs no df."


def _on_fit(result: SearchResult) -> Iterator[str]:
    problem, scoring, fit = result.problem, result.scoring, result.plain.fit
    if scoring.is_exact(problem.null_deviance) and not problem.family.independent.y.any():
        yield "The response is constant, so the model is the intercept alone."
    elif scoring.is_exact(problem.null_deviance):
        yield "The base model is an exact fit."
    elif scoring.is_exact(fit.deviance):
        yield "This is an exact fit: the residuals are rounding error, and the smallest such model wins."
    if fit.separating is not None:
        culprits = _named(result, fit.separating if len(fit.separating) else np.flatnonzero(problem.terms.kept))
        yield (
            f"The likelihood has no finite maximum (separation), because of {culprits or 'the intercept'}. "
            "The estimates are Firth's, which are finite."
        )
    elif result.refit is not None and problem.base_separates:
        kept = _named(result, np.flatnonzero(problem.terms.kept))
        yield (
            f"The kept terms separate the data: {kept}. Their estimates are "
            "on their way to infinity; refit=True gives Firth's, which are finite."
        )
    if not fit.converged:
        yield "The chosen model's fit did not converge, so its coefficients and its score are not reliable."


def _on_size(result: SearchResult, options: Options) -> Iterator[str]:
    scoring, fit = result.scoring, result.fit
    if not 0 < len(fit.sizes) < len(result.problem.candidates):
        return
    if scoring.limits.guarded and (len(fit.sizes) >= scoring.limits.terms or fit.df >= scoring.limits.df):
        advice = "This criterion overfits when columns are many; use the default one."
        advice = "Set max_terms to look further." if scoring.criterion.calibrates else advice
        yield f"The winner is at the size limit of {scoring.limits.terms} terms and {scoring.limits.df} df. {advice}"
    elif len(fit.sizes) == options.max_terms:
        yield f"The winner is at max_terms = {options.max_terms}; a larger model might score better."
