"""What the user should know about a fit, in whole sentences."""

from collections.abc import Iterable, Iterator

import numpy as np

from bicsel.inputs.names import listed
from bicsel.search.outcome import Outcome
from bicsel.spec.options import Options


def notes_on(outcome: Outcome, options: Options) -> Iterator[str]:
    yield from _on_left_out(outcome)
    yield from _on_ranks(outcome)
    yield from outcome.scoring.notes
    yield from _on_fit(outcome)
    yield from _on_size(outcome, options)
    yield from outcome.notes


def _named(outcome: Outcome, terms: Iterable[int]) -> str:
    return listed([outcome.working.problem.terms.name(int(term)) for term in terms])


def _on_left_out(outcome: Outcome) -> Iterator[str]:
    problem = outcome.working.problem
    if len(problem.constant):
        yield f"Left out as constant: {_named(outcome, problem.constant)}."
    if len(problem.explained):
        yield f"Left out because the kept terms determine them: {_named(outcome, problem.explained)}."
    selected = set(outcome.fit.quadratic.terms.tolist())
    for term in sorted(selected & problem.aliases.keys()):
        aliases = _named(outcome, problem.aliases[term])
        yield f"{_named(outcome, [term])} has aliases, which fit exactly as well: {aliases}."
    if others := [copy for term, copies in problem.aliases.items() if term not in selected for copy in copies]:
        yield f"Left out as aliases of earlier columns: {_named(outcome, others)}."


def _on_ranks(outcome: Outcome) -> Iterator[str]:
    problem, fit = outcome.working.problem, outcome.fit
    terms, starts = problem.terms, problem.design.starts
    short = problem.candidates[problem.ranks[problem.candidates] < np.diff(starts)[problem.candidates]]
    if groups := [term for term in short[:1000].tolist() if terms.shape(term, 2) == "group"]:
        yield f"Charged their rank, as some of their columns are constant or repeat others: {_named(outcome, groups)}."
    redundant = np.setdiff1d(problem.base.all_columns, problem.base.columns)
    owners = np.unique(np.searchsorted(starts, redundant, side="right") - 1).tolist()
    if names := _named(outcome, (term for term in owners if terms.shape(term, 2) != "smooth")):
        yield f"Kept columns that are constant or repeat earlier ones get a coefficient of 0: {names}."
    spans = zip(starts[fit.quadratic.terms], fit.sizes, strict=True)
    if not outcome.penalized and fit.df < sum(problem.scaling.alive[at : at + size].sum() for at, size in spans):
        yield "The selected terms overlap. A column that the others determine gets a coefficient of 0 and costs no df."


def _on_fit(outcome: Outcome) -> Iterator[str]:
    problem, scoring, fit = outcome.working.problem, outcome.scoring, outcome.fit
    if scoring.is_exact(problem.null_deviance) and not problem.family.y.any():
        yield "The response is constant, so the model is the intercept alone."
    elif scoring.is_exact(problem.null_deviance):
        yield "The base model is an exact fit."
    elif scoring.is_exact(fit.deviance):
        yield "This is an exact fit: the residuals are rounding error, and the smallest such model wins."
    if giants := _named(outcome, np.flatnonzero(problem.kept > problem.terms.kept)):
        yield f"So strong that they would hide the rest, and therefore scored as part of the base model: {giants}."
    if fragile := _named(outcome, outcome.fragile):
        yield f"Dropped because their evidence rests on a few rows or on uneven noise: {fragile}."
    if scoring.dispersion != 1:
        yield (
            f"The counts are overdispersed: their variance is about {scoring.dispersion:.3g} times the mean. "
            "The criterion and the standard errors are scaled by that."
        )
    if fit.separating is not None:
        culprits = _named(outcome, fit.separating if len(fit.separating) else np.flatnonzero(problem.kept))
        yield (
            f"The likelihood has no finite maximum (separation), because of {culprits or 'the intercept'}. "
            "The estimates are Firth's, which are finite."
        )
    elif outcome.penalized and problem.base_separates:
        yield (
            f"The kept terms separate the data: {_named(outcome, np.flatnonzero(problem.kept))}. Their estimates are "
            "on their way to infinity; refit=True gives Firth's, which are finite."
        )
    if not fit.converged:
        yield "The chosen model's fit did not converge, so its coefficients and its score are not reliable."


def _on_size(outcome: Outcome, options: Options) -> Iterator[str]:
    scoring, fit = outcome.scoring, outcome.fit
    if not 0 < len(fit.sizes) < len(outcome.working.problem.candidates):
        return
    if scoring.is_capped and (len(fit.sizes) >= scoring.max_terms or fit.df >= scoring.max_df):
        advice = "This criterion overfits when columns are many; use the default one."
        advice = "Set max_terms to look further." if scoring.is_default else advice
        yield f"The winner is at the size limit of {scoring.max_terms} terms and {scoring.max_df} df. {advice}"
    elif len(fit.sizes) == options.max_terms:
        yield f"The winner is at max_terms = {options.max_terms}; a larger model might score better."
