"""What the user should know about a fit, in whole sentences."""

from collections.abc import Iterable, Iterator

import numpy as np

from bicsel.inputs.names import listed
from bicsel.search.outcome import Outcome
from bicsel.spec.options import Options


def notes_on(outcome: Outcome, options: Options) -> Iterator[str]:
    yield from _on_columns(outcome)
    yield from outcome.scoring.notes
    yield from _on_fit(outcome, options)
    yield from outcome.notes


def _named(outcome: Outcome, terms: Iterable[int]) -> str:
    return listed([outcome.working.problem.terms.name(int(term)) for term in terms])


def _on_columns(outcome: Outcome) -> Iterator[str]:
    problem, fit = outcome.working.problem, outcome.fit
    if len(problem.constant):
        yield f"Left out as constant: {_named(outcome, problem.constant)}."
    if len(problem.explained):
        yield f"Left out because the kept terms determine them: {_named(outcome, problem.explained)}."
    selected = set(fit.quadratic.terms.tolist())
    for term in sorted(selected & problem.aliases.keys()):
        yield f"{_named(outcome, [term])} has aliases, which fit exactly as well: {_named(outcome, problem.aliases[term])}."
    if others := [copy for term, copies in problem.aliases.items() if term not in selected for copy in copies]:
        yield f"Left out as aliases of earlier columns: {_named(outcome, others)}."
    terms, starts = problem.terms, problem.design.starts
    short = problem.candidates[problem.ranks[problem.candidates] < np.diff(starts)[problem.candidates]]
    if groups := [term for term in short[:1000].tolist() if terms.shape(term, 2) == "group"]:
        yield f"Charged their rank, as some of their columns are constant or repeat others: {_named(outcome, groups)}."
    if len(redundant := np.setdiff1d(problem.base.all_columns, problem.base.columns)):
        owners = np.unique(np.searchsorted(starts, redundant, side="right") - 1).tolist()
        if owners := [term for term in owners if terms.shape(term, 2) != "smooth"]:
            yield f"Kept columns that are constant or repeat earlier ones get a coefficient of 0: {_named(outcome, owners)}."
    if not outcome.penalized and fit.df < sum(
        problem.scaling.alive[starts[t] : starts[t] + size].sum()
        for t, size in zip(fit.quadratic.terms, fit.sizes, strict=True)
    ):
        yield "The selected terms overlap. A column that the others determine gets a coefficient of 0 and costs no df."


def _on_fit(outcome: Outcome, options: Options) -> Iterator[str]:
    problem, scoring, fit = outcome.working.problem, outcome.scoring, outcome.fit
    if scoring.is_exact(problem.null_deviance):
        constant = not problem.family.y.any()
        yield (
            "The response is constant, so the model is the intercept alone."
            if constant
            else "The base model is an exact fit."
        )
    elif scoring.is_exact(fit.deviance):
        yield "This is an exact fit: the residuals are rounding error, and the smallest such model wins."
    if len(giants := np.flatnonzero(problem.kept > problem.terms.kept)):
        yield f"So strong that they would hide the rest, and therefore scored as part of the base model: {_named(outcome, giants)}."
    if outcome.fragile:
        yield f"Dropped because their evidence rests on a few rows or on uneven noise: {_named(outcome, outcome.fragile)}."
    if scoring.dispersion != 1:
        yield f"The counts are overdispersed: their variance is about {scoring.dispersion:.3g} times the mean. The criterion and the standard errors are scaled by that."
    if fit.separating is not None:
        culprits = fit.separating if len(fit.separating) else np.flatnonzero(problem.kept)
        yield f"The likelihood has no finite maximum (separation), because of {_named(outcome, culprits) or 'the intercept'}. The estimates are Firth's, which are finite."
    if not fit.converged:
        yield "The chosen model's fit did not converge, so its coefficients and its score are not reliable."
    at_cap = len(fit.sizes) >= scoring.max_terms or fit.df >= scoring.max_df
    if scoring.is_capped and at_cap and 0 < len(fit.sizes) < len(problem.candidates):
        advice = (
            "Set max_terms to look further."
            if scoring.is_default
            else "This criterion overfits when columns are many; use the default one."
        )
        yield f"The winner is at the size limit of {scoring.max_terms} terms and {scoring.max_df} df. {advice}"
    elif options.max_terms and len(fit.sizes) == options.max_terms < len(problem.candidates):
        yield f"The winner is at max_terms = {options.max_terms}; a larger model might score better."
