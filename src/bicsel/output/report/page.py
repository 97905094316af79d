"""Fills the page with the evidence on a selection."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import jinja2
import numpy as np

from bicsel.model.record import Record
from bicsel.options.options import Options
from bicsel.output import answer
from bicsel.output.export import is_numeric, shown, title_of
from bicsel.output.frames import rows_of, to_columns
from bicsel.output.plots import Drawing, as_svg, terms
from bicsel.output.report import methods, wording
from bicsel.output.report.evidence import Evidence
from bicsel.output.summary import response_in_words
from bicsel.support import Columns, StrPath, in_words, replacing

OPEN_ROWS, MOST_ROWS = 15, 300  # of a table: at first sight, and after unfolding it
MOST_CURVES, MOST_PAIRS = 8, 24
HEIGHT = 3.2  # inches


@dataclass(slots=True)
class Picture:
    caption: str
    svg: str


@dataclass(slots=True)
class Grid:
    titles: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    folded: list[list[str]]
    left_out: int


def write_report(
    path: StrPath, record: Record, options: Options, evidence: Evidence, drawing: Callable[..., Drawing]
) -> None:
    """`drawing` takes a plot's name, and any term."""
    worth, chances, sets = evidence.worth, evidence.inclusion, evidence.sets
    likely = len(terms.likely_rows(chances)["term"])
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bicsel.output.report", ""), autoescape=True, undefined=jinja2.StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    page = environment.get_template("page.html").render(
        record=record,
        response=response_in_words(record),
        headline=wording.headline(record),
        answer=[*wording.answer(record, worth["term"], chances, sets), *wording.on_hazards(evidence.hazards)],
        sets=_grid(_of_several(sets)),
        estimates=_estimates(record, chances),
        hazards=evidence.hazards and _grid(evidence.hazards),
        formula=methods.formula(record, evidence.has_parents),
        proof=answer.proof_in_words(record),
        about_parents=answer.ABOUT_PARENTS * any(column.parts for column in record.model.columns),
        effects=list(_effects(record, drawing, worth["term"])),
        certainty=[
            _picture("Each term's probability, over all models weighted by the default criterion.",
                     partial(terms.inclusion, chances), _height_for(likely)),
            _picture("The score of the models that the search compared.", drawing("criterion")),
        ],
        cost_criterion=evidence.cost_criterion,
        worth=_grid(worth),
        runners_up=_grid(rows_of(evidence.runners_up, slice(1, None)), "terms", "score"),
        sensitivity=_grid(_around_winner(evidence.sensitivity)),
        checks=list(_checks(record, drawing)) if evidence.has_rows else [],
        methods=methods.methods(record, options, evidence),
        references=methods.references(record, evidence),
    )  # fmt: skip
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")


def _estimates(record: Record, chances: Columns) -> Grid:
    """Where the levels are many, the terms come first, so that those of one factor push no other out of sight."""
    chance, found = dict(zip(chances["term"], chances["probability"], strict=True)), list(answer.lines(record))
    terms, rows, parts, owner = iter(sorted(record.model.terms, key=lambda term: term.kept)), [], [], ""
    for line in found:
        term = None if line.is_part else next(terms, None)
        owner = owner if term is None else term.name
        sure = "" if term is None else "kept" if term.kept else _percent(chance.get(term.name, np.nan))
        if line.is_part and len(found) > 2 * OPEN_ROWS:
            parts.append([f"{owner}: {line.name}", *line.figures, sure])
        else:
            rows.append(["\N{EM SPACE}" * line.is_part + line.name, *line.figures, sure])
    titles, shown_ = ["term", *answer.titles(record), "chance that it matters"], min(len(rows), 2 * OPEN_ROWS)
    titles[-2], rows = titles[-2] + "*", rows + parts
    numeric = [False, *[True] * (len(titles) - 1)]
    return Grid(titles, numeric, rows[:shown_], rows[shown_:MOST_ROWS], max(len(rows) - MOST_ROWS, 0))


def _percent(share: float) -> str:
    return "" if np.isnan(share) else "over 99%" if share > 0.99 else f"{share:.0%}"


def _of_several(sets: Columns) -> Columns:
    return rows_of(sets, np.flatnonzero(np.bincount(sets["set"])[sets["set"]] > 1))


def _picture(caption: str, draw: Drawing, height: float = HEIGHT) -> Picture:
    return Picture(caption, as_svg(draw, height))


def _height_for(rows: int) -> float:
    return 1.0 + 0.19 * max(min(rows, terms.MOST_ROWS), 3)


def _effects(record: Record, drawing: Callable[..., Drawing], by_worth: list[str]) -> Iterator[Picture]:
    model = record.model
    if count := sum(len(column.coef) for term in terms.drawn(record) for column in term.columns):
        caption = "Coefficients on one scale: a number's is multiplied by its standard deviation (SD)."
        yield _picture(caption, drawing("coefficients"), _height_for(count))
    curved = [term.name for term in model.terms if term.shape == "smooth"]
    curved.sort(key=lambda name: by_worth.index(name) if name in by_worth else -1)
    dots = "partial residuals" if model.kind.has_scale else "partial residuals, averaged over bins of rows"
    for name in curved[:MOST_CURVES]:
        yield _picture(f"The curve of {name}." + f" Dots are {dots}." * (not model.intercepts), drawing("curve", name))
    pairs = [term.name for term in model.terms if term.shape == "interaction"]
    for name in sorted(pairs, key=lambda name: by_worth.index(name) if name in by_worth else -1)[:MOST_PAIRS]:
        caption = f"The pair {name}, with its columns' own effects. Without the pair, the lines would be parallel."
        yield _picture(caption, drawing("curve", name), HEIGHT + 0.3)
    if len(by_worth) > 1:
        caption = "Each term's effect as the model grows. A factor, group or curve shows the size of its effect."
        yield _picture(caption, drawing("path"))


def _checks(record: Record, drawing: Callable[..., Drawing]) -> Iterator[Picture]:
    if record.model.terms:
        caption = "The bins' means should stay near zero. A bend suggests a missing curve or a transformation."
        yield _picture(caption, drawing("residuals"))
    if record.model.kind.is_quadratic:
        caption = "Normal residuals follow the line. Points far off it are heavy tails or outlying rows."
        yield _picture(caption, drawing("quantiles"))


def _around_winner(table: Columns) -> Columns:
    """With the terms by which each differs from the one above it, or for the first, all of them."""
    centre = int(table["selected"].argmax()) if table["selected"].any() else int((table["cn_to"] > 1).argmax())
    table = rows_of(table, slice(max(centre - 3, 0), centre + 4))
    table = rows_of(table, slice(None, None, -1))
    models = [list(filter(None, names.split(", "))) for names in table["terms"]]
    changes = [in_words(models[0]) or "no term"]
    for before, now in pairwise(models):
        ways = {
            "adds": [name for name in now if name not in before],
            "drops": [name for name in before if name not in now],
        }
        changes.append("; ".join(f"{verb} {in_words(names)}" for verb, names in ways.items() if names))
    return {name: values for name, values in table.items() if name not in ("terms", "df")} | {"terms": changes}


def _grid(table: Columns, *hidden: str) -> Grid:
    columns = {name: values for name, values in to_columns(table).items() if name not in hidden}
    rows = [list(map(shown, row)) for row in zip(*columns.values(), strict=True)]
    titles = [title_of(name).lower() for name in columns]
    numeric = [is_numeric(values) for values in columns.values()]
    return Grid(titles, numeric, rows[:OPEN_ROWS], rows[OPEN_ROWS:MOST_ROWS], max(len(rows) - MOST_ROWS, 0))
