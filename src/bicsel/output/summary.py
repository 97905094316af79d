"""The result as text for a person."""

import html
import textwrap
from collections.abc import Iterator

from bicsel.criteria import CRITERIA
from bicsel.model.record import Record
from bicsel.model.uncentred import uncentred
from bicsel.output import answer
from bicsel.output.dependence import dependence_in_words
from bicsel.support import counted, in_words, printable

WIDTH = 100
MOST_ROWS = 30  # past this many coefficients, a factor or a group takes one line
MOST_CLASSES = 7  # that get a column


class Summary(str):
    """Text that shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def summarize(record: Record, notes: bool = True, details: bool = False) -> Summary:
    if record.blend:
        lines = [*_blend(record)]
    else:
        lines = [*_heading(record), "", *_table(record), "", *_verdict(record), *(_details(record) if details else ())]
    if notes and record.notes:
        lines += ["", "Notes", *(line for note in record.notes for line in _wrapped("  - ", note))]
    return Summary("\n".join(map(printable, lines)))


def _wrapped(label: str, text: str) -> list[str]:
    indent = " " * len(label)
    return textwrap.wrap(text, WIDTH, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False)


def _blend(record: Record) -> Iterator[str]:
    model, weights = record.model, ", ".join(f"{kind} {weight:.2f}" for kind, weight in record.blend.items())
    yield f"{model.response}: an averaged model for prediction, with {counted(len(model.terms), 'term')}"
    yield from _wrapped("", f"It blends three kinds of fit by their held-out error: {weights}.")
    yield "Its coefficients are in coef and tidy(). They do not say which terms matter."


def _heading(record: Record) -> Iterator[str]:
    model = record.model
    kept = sum(term.kept for term in model.terms)
    chosen = f"{len(model.terms) - kept:,} of {record.candidate_terms:,} candidate terms selected"
    yield f"{model.response}: {chosen}" + (f", and {kept} kept" if kept else "")
    whole, beyond = model.kind.words.explained, " beyond the kept terms" if kept else ""
    if record.dependence:
        beyond += " and what rows share" if kept else " beyond what rows share"
    fit = f" It explains {record.explained:.1%} of the {whole}{beyond}." if whole else ""
    read = f" ({said})" if (said := response_in_words(record)) else ""
    yield from _wrapped("", f"{answer.model_in_words(record)}{read}.{fit}")


def response_in_words(record: Record) -> str:
    """How it was read, where the family's name does not say."""
    model, labels, said = record.model, [*map(repr, record.model.labels or ())], []
    if model.intercepts:
        said.append(f"{len(labels)} classes, each against {labels[0]}")
    elif model.cutpoints:
        said.append(" < ".join(labels if len(labels) <= 8 else [*labels[:3], "...", *labels[-2:]]))
    elif labels:
        said.append(f"the event is {labels[-1]}")
    if model.trials is not None:
        said.append(f"successes out of {model.trials or 'the trials'}")
    if record.noise and "level" in record.noise.parameters:
        said.append(f"the {record.noise.parameters['level']:g} quantile")
    if model.strata:
        how = "a baseline for each level of" if model.baselines else "conditional on the sets in"
        said.append(f"{how} {' and '.join(each.name for each in model.strata)}")
    return "; ".join(said)


def _table(record: Record) -> Iterator[str]:
    model, found = record.model, list(answer.lines(record, MOST_ROWS))
    is_wide = bool(model.intercepts) and sum(len(column.coef) for column in model.columns) > MOST_ROWS
    rows = [["term", *answer.titles(record), "evidence" * any(line.evidence for line in found)]]
    rows += [["  " * line.is_part + line.name, *line.figures, line.evidence] for line in found]
    rows = _by_class(record, found) if is_wide else rows
    lost = len(model.terms) - MOST_ROWS
    rows = rows[: MOST_ROWS + 1] if lost > 0 else rows
    widths = [max(len(row[at]) for row in rows) for at in range(len(rows[0]))]
    for first, *figures, last in rows:
        yield ("  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), last])).rstrip()
    said = [f"{counted(lost, 'more term')} {'is' if lost == 1 else 'are'} not shown."] * (lost > 0)
    if model.intercepts and model.labels:
        said.append(f"Each class's {'log odds' if is_wide else 'odds'} are against {model.labels[0]!r}.")
    said += [answer.ABOUT_PARENTS] * any(term.shape == "interaction" for term in model.terms)
    said += [answer.ABOUT_INTERVALS] * (bool(model.terms) and not is_wide)
    if not all(term.kept for term in model.terms):
        said.append(answer.ABOUT_EVIDENCE if record.margins else "For how sure each term is, see inclusion().")
    if lost > 0 or sum(len(column.coef) for column in model.columns) > MOST_ROWS:
        said.append("Every coefficient is in coef, tidy() and --json.")
    yield from ["", *_wrapped("  ", " ".join(said))] if said else ()


def _by_class(record: Record, found: list[answer.Line]) -> list[list[str]]:
    """A column for each class, where a line for each would be too many."""
    model, count = record.model, min(record.model.predictors, MOST_CLASSES)
    labels = map(str, (model.labels or ())[1 : count + 1])
    rows = [["term", *(text if len(text) <= 12 else text[:11] + "." for text in labels), "evidence"]]
    terms = sorted(uncentred(record).model.terms, key=lambda term: term.kept)
    for term, line in zip(terms, (line for line in found if not line.is_part), strict=False):
        values = [f"{value:.3g}" for _, value in model.coef_of(term)[:count]] if len(term.names) == 1 else [""] * count
        rows.append([line.name, *values, line.evidence])
    return rows


def noise_in_words(record: Record, with_rows: bool = True) -> str:
    """Empty where there was no choice to make."""
    if record.noise is None or not (CRITERIA[record.criterion].calibrates or record.model.kind.has_parameters):
        return ""
    found, aside = record.noise.parameters, record.noise.set_aside
    said = [record.model.kind.words.noises.get(record.noise.model, "").format(**found)]
    if record.noise.dependence is not None:
        said[0] = said[0].replace("of least squares", "of generalized least squares").replace("exact loss", "same loss")
    if effect := found.get("design_effect"):
        said.append(f"The weights have a design effect of {effect:.3g}{', as precisions do' * (effect == 1)}.")
    if aside and with_rows:
        said.append(f"{counted(len(aside), 'row')} with a wild value {'was' if len(aside) == 1 else 'were'} set aside.")
    return " ".join(filter(None, said))


def _verdict(record: Record) -> Iterator[str]:
    for term, others in list(record.stand_ins.items())[:MOST_ROWS]:
        said = f"{term} is one of {len(others) + 1} that the data can hardly tell apart, with {in_words(others)}."
        yield from _wrapped("Stand-ins  ", said)
    if record.stand_ins:
        yield " " * 11 + "credible_sets() gives each one's probability."
    if calls := [call for call in record.close_calls if not (record.stand_ins and " in place of " in call)]:
        yield from _wrapped("Near tie   ", f"{'; '.join(calls)}. See alternatives().")
    if said := noise_in_words(record):
        yield from _wrapped("Noise      ", said)
    if said := dependence_in_words(record):
        yield from _wrapped("Rows       ", said)
    how = f"Chosen by {record.criterion}" + (f" along the {record.method} path" if record.lambda_ is not None else "")
    yield from _wrapped("Search     ", f"{how}. {answer.proof_in_words(record)}")


def _details(record: Record) -> Iterator[str]:
    yield f"Criterion  {record.criterion} = {record.formula} = {record.score:.10g}"
    parts = ", ".join(f"{name}\xa0=\xa0{value:.10g}" for name, value in record.parts.items())
    yield from (line.replace("\xa0", " ") for line in _wrapped(" " * 11, parts))
    point = "" if record.lambda_ is None else f" at lambda = {record.lambda_:.6g}"
    point += ", refitted" if point and not record.penalized else ""
    yield from _wrapped("Method     ", f"{record.method}{point}; it stopped because {record.stop_reason}.")
