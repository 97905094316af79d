"""The result as text for a person."""

import html
import math
import textwrap
from collections.abc import Iterator, Sequence

from bicsel.criteria import CRITERIA
from bicsel.model.record import Record, Term
from bicsel.model.uncentred import uncentred
from bicsel.output.dependence import dependence_in_words
from bicsel.support import counted, in_words, printable

WIDTH = 100
MOST_ROWS = 30  # past this many coefficients a factor or group takes one line, and past this many terms some none
MOST_CLASSES = 7  # that get a column, or cutpoints that get a row
ABOUT_PARENTS = "In a pair, each column's own coefficient is its effect where the other is 0 or at its first level."


class Summary(str):
    """Text that shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def summarize(record: Record, notes: bool = True) -> Summary:
    lines = (
        [*_blend(record)]
        if record.blend
        else [*_heading(record), "", *_table(uncentred(record)), "", *_verdict(record)]
    )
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
    family = model.family + (f" ({said})" if (said := response_in_words(record)) else "")
    rows = f"{record.rows_used:,}" + (f" of {record.rows_read:,}" if record.rows_used < record.rows_read else "")
    whole, beyond = model.kind.words.explained, " beyond the kept terms" if kept else ""
    if record.dependence:
        beyond += " and what rows share" if kept else " beyond what rows share"
    fit = f", {record.explained:.1%} of the {whole}{beyond} explained" if whole else ""
    yield f"Family {family}, {rows} rows used{fit}"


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
    model, ratio, count = record.model, record.model.kind.words.ratio, record.model.predictors
    brief = sum(len(term.names) for term in model.terms if term.shape != "smooth") > MOST_ROWS
    refits = iter(record.refit.coef if record.refit and record.penalized else ())

    def cells(values: Sequence[float], is_effect: bool = True) -> list[str]:
        if model.intercepts:
            return [f"{value:.4g}" for value in values[:MOST_CLASSES]]
        shown = [f"{values[0]:.6g}", *([f"{next(refits):.6g}"] if record.penalized else [])]
        return [*shown, f"{math.exp(min(values[0], 700)):.4g}" if is_effect else ""] if ratio else shown

    titles = [*(["penalized", "refitted"] if record.penalized else ["coefficient"]), *([ratio] if ratio else [])]
    if model.intercepts and model.labels:
        titles = [text if len(text) <= 12 else text[:11] + "." for text in map(str, model.labels[1 : MOST_CLASSES + 1])]
    rows, blank = [["term", "shape", "df", *titles]], [""] * len(titles)
    intercept = ["(intercept)", "", "", *cells(model.intercepts or [model.intercept], False)]
    rows += [intercept] if model.kind.has_intercept else []
    for term in model.terms[:MOST_ROWS]:
        head, coef = [term.name + (" (kept)" if term.kept else ""), _shape(term), str(term.df)], model.coef_of(term)
        values = ([value for _, value in coef[at : at + count]] for at in range(0, len(coef), count))
        details = [["  " + name, "", "", *cells(own)] for name, own in zip(term.names, values, strict=True)]
        if (term.shape == "linear" and details) or (term.shape == "interaction" and term.names == [term.name]):
            rows.append(head + details[0][3:])
        else:
            rows += [head + blank, *([] if term.shape == "smooth" or (brief and len(details) > 1) else details)]
    if len(model.cutpoints) <= MOST_CLASSES:
        rows += [[name, "", "", f"{value:.6g}", *blank[1:]] for name, value in model.named_cutpoints]
    widths = [max(len(row[at]) for row in rows) for at in range(len(rows[0]))]
    for row in rows:
        padded = [*map(str.ljust, row[:2], widths), *map(str.rjust, row[2:], widths[2:])]
        yield ("  " + "  ".join(padded)).rstrip()
    if model.intercepts and model.labels:
        kind, more = (
            "penalized log odds" if record.penalized else "log odds",
            " the other classes and" * (count > MOST_CLASSES),
        )
        yield f"  Each column has a class's {kind} against {model.labels[0]!r}. tidy() has{more} odds ratios."
    if any(term.shape == "interaction" for term in model.terms):
        yield f"  {ABOUT_PARENTS}"
    if len(model.terms) > MOST_ROWS:
        yield f"  ... and {len(model.terms) - MOST_ROWS:,} more terms. Every coefficient is in coef, tidy() and --json."
    elif brief and any(term.shape in ("factor", "group", "interaction") for term in model.terms):
        yield "  Each level's coefficient is in coef, tidy() and --json."


def _shape(term: Term) -> str:
    if term.shared:
        return f"{term.shape}, with {len(term.shared)} above"
    if term.shape != "factor" or not (levels := term.columns[0].levels):
        return term.shape
    return f"factor, against {textwrap.shorten(levels[0], 28, placeholder='') or levels[0][:25] + '...'}"


def noise_in_words(record: Record) -> str:
    """Empty where there was no choice to make."""
    if record.noise is None or not (CRITERIA[record.criterion].calibrates or record.model.kind.has_parameters):
        return ""
    found, aside = record.noise.parameters, record.noise.set_aside
    said = [record.model.kind.words.noises.get(record.noise.model, "").format(**found)]
    if record.noise.dependence is not None:
        said[0] = said[0].replace("of least squares", "of generalized least squares").replace("exact loss", "same loss")
    if effect := found.get("design_effect"):
        said.append(f"The weights have a design effect of {effect:.3g}{', as precisions do' * (effect == 1)}.")
    if aside:
        said.append(f"{counted(len(aside), 'row')} with a wild value {'was' if len(aside) == 1 else 'were'} set aside.")
    return " ".join(filter(None, said))


def _verdict(record: Record) -> Iterator[str]:
    yield f"Criterion  {record.criterion} = {record.formula} = {record.score:.10g}"
    parts = ", ".join(f"{name}\xa0=\xa0{value:.10g}" for name, value in record.parts.items())
    yield from (line.replace("\xa0", " ") for line in _wrapped(" " * 11, parts))
    if said := noise_in_words(record):
        yield from _wrapped("Noise      ", said)
    if said := dependence_in_words(record):
        yield from _wrapped("Rows       ", said)
    point = "" if record.lambda_ is None else f" at lambda = {record.lambda_:.6g}"
    point += ", refitted" if point and not record.penalized else ""
    yield from _wrapped("Search     ", f"{record.method}{point}; it stopped because {record.stop_reason}.")
    gap = "" if record.gap is None else f"; the best score may be up to {record.gap:.4g} lower"
    yield f"Proven     {'yes: no subset within the size limits scores better' if record.proven else 'no' + gap}"
    for term, others in list(record.stand_ins.items())[:MOST_ROWS]:
        yield from _wrapped(
            "One of     ",
            f"{term} is one of {len(others) + 1} that the data can hardly tell apart, with {in_words(others)}.",
        )
    if record.stand_ins:
        yield " " * 11 + "credible_sets() gives each one's probability."
    if record.close_calls:
        yield from _wrapped("Near tie   ", f"{'; '.join(record.close_calls)}. See alternatives().")
