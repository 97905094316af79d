"""The model as a table for a person, which the summary and the report share: sizes, intervals and evidence."""

import math
import textwrap
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bicsel.model.intervals import HIGH, LOW
from bicsel.model.record import Record, Term
from bicsel.output.curves import curve
from bicsel.output.estimates import tidy
from bicsel.output.export import shown
from bicsel.support import counted

GRADES = {10: "very strong", 6: "strong", 2: "moderate", -math.inf: "weak"}  # after Kass and Raftery (1995)
ABOUT_EVIDENCE = "Evidence is how much worse the model scores with the term dropped or replaced."
ABOUT_INTERVALS = "Intervals treat the terms as chosen in advance, and so are too narrow."
ABOUT_PARENTS = "In a pair, each column's own coefficient is its effect where the other is 0 or at its first level."


class Line(NamedTuple):
    name: str
    figures: list[str]
    evidence: str = ""
    is_part: bool = False  # of the term above


def titles(record: Record) -> list[str]:
    """Of a line's figures."""
    ratio, own = record.model.kind.words.ratio, ["penalized", "refitted"] if record.penalized else ["coefficient"]
    return [*own, *filter(None, [ratio]), "95% interval"]


def lines(record: Record, most: float = math.inf) -> Iterator[Line]:
    """The selected terms, the kept ones, and the constants. Past the `most` coefficients, a factor takes one line."""
    model, table, blank = record.model, tidy(record), [""] * len(titles(record))
    rows: dict[str, list[int]] = {}
    for row, owner in enumerate(table["term"]):
        rows.setdefault(owner, []).append(row)
    is_brief = sum(len(rows.get(term.name, ())) for term in model.terms if term.shape != "smooth") > most

    def figures(row: int, is_effect: bool = True) -> list[str]:
        own = [table[name][row] for name in ("estimate", "refitted") if name in table]
        own, ends = (own * 2)[: 1 + record.penalized], [table[LOW][row], table[HIGH][row]]
        if not model.kind.words.ratio:
            return [*map(_number, own), _between(*ends)]
        ratio, *ends = np.exp(np.minimum([own[-1], *ends], 700))
        return [*map(_number, own), *([_number(ratio, 3), _between(*ends)] if is_effect else blank[:2])]

    for term in sorted(model.terms, key=lambda term: term.kept):
        own, evidence = rows.get(term.name, []), _evidence(record, term)
        if term.shape == "smooth":
            yield Line(f"{term.name} (a curve of {term.df} df)", _span(record, term, blank), evidence)
        elif len(own) == 1 and term.names == [term.name]:
            yield Line(term.name, figures(own[0]), evidence)
        else:
            yield Line(term.name + _kind(term), blank, evidence)
            for row in own if len(own) == 1 or not is_brief else ():
                yield Line(_part(table["name"][row], term), figures(row), is_part=True)
    constants = rows.get("", [])
    for row in constants if len(constants) < most / 4 else ():
        if not abs(table["estimate"][row]) < 1e-9 * (table[HIGH][row] - table[LOW][row]):  # as centring makes it
            yield Line(table["name"][row], figures(row, False))


def _number(value: float, digits: int = 4) -> str:
    return shown(float(value)) if digits == 4 or 1000 <= abs(value) < 1e5 else f"{value:#.{digits}g}".rstrip(".")


def _between(low: float, high: float) -> str:
    """With enough digits to tell the ends apart."""
    if not math.isfinite(low + high):
        return ""
    digits = int(np.clip(math.log10(max(abs(low), abs(high), 1e-300) / max(high - low, 1e-300)) + 2.5, 3, 7))
    whole = 100 < high - low < 1e7
    return " to ".join(f"{end:.0f}" if whole and abs(end) >= 1000 else f"{end:.{digits}g}" for end in (low, high))


def _span(record: Record, term: Term, blank: list[str]) -> list[str]:
    """From the curve's lowest point to its highest."""
    if record.model.intercepts:
        return blank
    span = float(np.ptp(curve(record, term.name, None)["estimate"]))
    ratio = [_number(math.exp(min(span, 700)), 3)] * bool(record.model.kind.words.ratio)
    return [_number(span), *[""] * record.penalized, *ratio, "top against bottom"]


def _kind(term: Term) -> str:
    if term.shape == "factor" and (levels := term.columns[0].levels):
        return f" (against {textwrap.shorten(levels[0], 28, placeholder='') or levels[0][:25] + '...'})"
    if term.shape != "group":
        return ""
    shared = f", {len(term.shared)} of them above" * bool(term.shared)
    return f" (a group of {counted(len(term.columns) + len(term.shared), 'column')}{shared})"


def _part(name: str, term: Term) -> str:
    """Without the term's own name, which stands above."""
    rest = name.removeprefix(term.name)
    if term.shape == "factor":
        return "".join(rest[1:].rsplit("]", 1))
    return rest.strip()[1:-1] if term.names == [term.name] else name


def _evidence(record: Record, term: Term) -> str:
    if term.kept or term.name not in record.margins:
        return "kept" * term.kept
    grade = next(word for least, word in GRADES.items() if record.margins[term.name] >= least)
    return grade + ", or a stand-in" * (term.name in record.stand_ins)


def model_in_words(record: Record) -> str:
    """Its kind, its rows and its events."""
    rows = f"{record.rows_used:,}" + (f" of {record.rows_read:,}" if record.rows_used < record.rows_read else "")
    events = "" if record.events is None else f" with {counted(round(record.events), 'event')}"
    name = record.model.kind.words.model
    return f"{name[0].upper()}{name[1:]}{' model' * ('regression' not in name)} on {rows} rows{events}"


def proof_in_words(record: Record) -> str:
    if record.proven:
        return (
            "No other subset of the candidates scores better, within the size limits. That is a proof about the "
            "score in these rows, and not that these terms are the true ones."
        )
    if record.gap is not None:
        return f"The proof ran out of time. Another subset may score up to {record.gap:.4g} better."
    return "This is the best model that the search met. Not every subset was ruled out."
