"""The report's prose on the answer."""

from collections.abc import Iterator

import numpy as np

from bicsel.model.record import Record
from bicsel.output.answer import model_in_words
from bicsel.output.dependence import dependence_in_words
from bicsel.output.summary import noise_in_words
from bicsel.support import Columns, counted, in_words
from bicsel.support.words import MOST_NAMED

LIKELY, DOUBTFUL = 0.9, 0.25


def headline(record: Record) -> str:
    count, total = sum(not term.kept for term in record.model.terms), counted(record.candidate_terms, "candidate term")
    chosen = f"{count:,} of {total} {'was' if count == 1 else 'were'}" if count else f"none of {total} was"
    return f"{model_in_words(record)}: {chosen} selected for {record.model.response}."


def answer(record: Record, by_worth: list[str], inclusion: Columns, sets: Columns) -> Iterator[str]:
    """`by_worth` has the selected terms that were weighed, the most needed first."""
    terms, whole = record.model.terms, record.model.kind.words.explained
    chosen = [term.name for term in terms if not term.kept and term.name not in by_worth] + by_worth
    if kept := [term.name for term in terms if term.kept]:
        yield f"Kept in every model at your request: {in_words(kept)}."
    if chosen:
        order = ", the most needed first" if len(chosen) > 1 else ""
        yield f"Selected{order}: {in_words(chosen)}."
        if whole:
            rest = " that the kept terms leave" * bool(kept)
            rest += " beyond what rows share" * bool(record.dependence)
            yield f"The model explains {record.explained:.0%} of the {whole}{rest} here; expect less in new rows."
    else:
        yield "No term improves the fit by enough to stand out from chance. Effects too small for these rows may exist."
    if curved := [term.name for term in terms if term.shape == "smooth"]:
        yield f"The effect is curved for {in_words(curved)}."
    if pairs := [[part.name for part in column.parts] for column in record.model.columns if column.parts]:
        said = [f"the effect of {first} depends on {' and '.join(others)}" for first, *others in pairs[:MOST_NAMED]]
        yield f"Some act together: {'; '.join(said)}{'; and more' * (len(pairs) > MOST_NAMED)}."
    members = np.array(sets["term"], object)
    several = [own for at in np.unique(sets["set"]) if len(own := members[sets["set"] == at].tolist()) > 1]
    named = {name for own in several for name in own}
    several += [[term, *others] for term, others in record.stand_ins.items() if term not in members]
    for own in several[:MOST_NAMED]:
        term = next((name for name in own if name in chosen), own[0])
        others = in_words([name for name in own if name != term])
        yield f"{term} is only one of {len(own)} terms that the data can hardly tell apart, with {others}."
    free, chance = ~inclusion["kept"], inclusion["probability"]
    unsure = np.flatnonzero(free & inclusion["selected"] & (chance < LIKELY))[::-1]
    rivals = np.flatnonzero(
        free & ~inclusion["selected"] & (chance >= DOUBTFUL) & ~np.isin(inclusion["term"], [*named])
    )
    for rows, opening in ((unsure, "Selected but not certain"), (rivals, "Left out but plausible")):
        if len(rows):
            said = [f"{inclusion['term'][row]} ({chance[row]:.0%})" for row in rows]
            yield f"{opening}, by posterior probability: {in_words(said)}."
    if chosen and not len(unsure):
        yield f"Every selected term has a posterior probability of at least {LIKELY:.0%}."
    if record.noise and (record.noise.parameters or record.noise.set_aside):
        yield from filter(None, [noise_in_words(record)])
    yield from filter(None, [dependence_in_words(record)])
    if record.close_calls:
        yield f"It is a near tie: {'; '.join(record.close_calls)}."


def on_hazards(table: Columns | None) -> Iterator[str]:
    """Each term's test is allowed for the number of them."""
    if table is None or not (count := len([name for name in table["term"] if name != "(all terms)"])):
        return
    if changing := [name for name, p in zip(table["term"][:count], table["p_value"], strict=False) if p * count < 0.05]:
        yield (
            f"The effect of {in_words(changing)} seems to change with time, so a hazard ratio is only its average "
            "over the follow-up. Consider strata, or splitting the time."
        )
    else:
        yield "No effect changes clearly with time, so the hazards may be taken as proportional."
