"""The result as text for a person."""

import html
import math
import textwrap
from collections.abc import Iterator

from bicsel.criteria import CRITERIA
from bicsel.model.record import Record, Term
from bicsel.output.dependence import dependence_in_words
from bicsel.support import counted, printable

WIDTH = 100
MOST_ROWS = 30  # past this many coefficients a factor or group takes one line, and past this many terms some none


class Summary(str):
    """Text that shows as itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self)}</pre>"


def summarize(record: Record, notes: bool = True) -> Summary:
    lines = [*_heading(record), "", *_table(record), "", *_verdict(record)]
    if notes and record.notes:
        lines += ["", "Notes", *(line for note in record.notes for line in _wrapped("  - ", note))]
    return Summary("\n".join(map(printable, lines)))


def _wrapped(label: str, text: str) -> list[str]:
    indent = " " * len(label)
    return textwrap.wrap(text, WIDTH, initial_indent=label, subsequent_indent=indent, break_on_hyphens=False)


def _heading(record: Record) -> Iterator[str]:
    model = record.model
    kept = sum(term.kept for term in model.terms)
    chosen = f"{len(model.terms) - kept:,} of {record.candidate_terms:,} candidate terms selected"
    yield f"{model.response}: {chosen}" + (f", and {kept} kept" if kept else "")
    family = model.family if model.labels is None else f"{model.family} (the event is {model.labels[-1]!r})"
    rows = f"{record.rows_used:,}" + (f" of {record.rows_read:,}" if record.rows_used < record.rows_read else "")
    whole, beyond = model.kind.words.explained, " beyond the kept terms" if kept else ""
    if record.dependence:
        beyond += " and what rows share" if kept else " beyond what rows share"
    fit = f", {record.explained:.1%} of the {whole}{beyond} explained" if whole else ""
    yield f"Family {family}, {rows} rows used{fit}"


def _table(record: Record) -> Iterator[str]:
    model, ratio = record.model, record.model.kind.words.ratio
    brief = sum(len(c.coef) for term in model.terms if term.shape != "smooth" for c in term.columns) > MOST_ROWS
    refits = iter(record.refit.coef if record.refit and record.penalized else ())

    def cells(value: float, is_effect: bool = True) -> list[str]:
        shown = [f"{value:.6g}", *([f"{next(refits):.6g}"] if record.penalized else [])]
        return [*shown, f"{math.exp(min(value, 700)):.4g}" if is_effect else ""] if ratio else shown

    titles = [*(["penalized", "refitted"] if record.penalized else ["coefficient"]), *([ratio] if ratio else [])]
    rows, blank = [["term", "shape", "df", *titles]], [""] * len(titles)
    intercept = ["(intercept)", "", "", *cells(model.intercept, False)]
    rows += [intercept] if model.kind.has_intercept else []
    for term in model.terms[:MOST_ROWS]:
        head = [term.name + (" (kept)" if term.kept else ""), _shape(term), str(term.df)]
        details = [["  " + name, "", "", *cells(value)] for name, value in term.coef]
        if term.shape == "linear":
            rows.append(head + details[0][3:])
        else:
            rows += [head + blank, *([] if term.shape == "smooth" or (brief and len(details) > 1) else details)]
    widths = [max(len(row[at]) for row in rows) for at in range(len(rows[0]))]
    for row in rows:
        padded = [*map(str.ljust, row[:2], widths), *map(str.rjust, row[2:], widths[2:])]
        yield ("  " + "  ".join(padded)).rstrip()
    if len(model.terms) > MOST_ROWS:
        yield f"  ... and {len(model.terms) - MOST_ROWS:,} more terms. Every coefficient is in coef, tidy() and --json."
    elif brief and any(term.shape in ("factor", "group") for term in model.terms):
        yield "  Each level's coefficient is in coef, tidy() and --json."


def _shape(term: Term) -> str:
    levels = term.columns[0].levels
    if term.shape != "factor" or not levels:
        return term.shape
    return f"factor, against {textwrap.shorten(levels[0], 28, placeholder='') or levels[0][:25] + '...'}"


def noise_in_words(record: Record) -> str:
    """Empty where there was no choice to make."""
    if record.noise is None or not CRITERIA[record.criterion].calibrates:
        return ""
    found, aside = record.noise.parameters, record.noise.set_aside
    said = [record.model.kind.words.noises.get(record.noise.model, "").format(**found)]
    if record.noise.dependence is not None:
        said[0] = said[0].replace("of least squares", "of generalized least squares")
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
    if record.close_calls:
        yield from _wrapped("Near tie   ", f"{'; '.join(record.close_calls)}. See alternatives().")
