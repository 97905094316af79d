"""Fills the page with the evidence on a selection."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import jinja2
import numpy as np

from bicsel.model.intervals import HIGH, LOW, STD_ERROR
from bicsel.model.record import Record
from bicsel.options.options import Options
from bicsel.output.estimates import tidy
from bicsel.output.export import is_numeric, shown
from bicsel.output.frames import rows_of, to_columns
from bicsel.output.plots import Drawing, as_svg, terms
from bicsel.output.report import wording
from bicsel.output.summary import ABOUT_PARENTS
from bicsel.support import Columns, StrPath, replacing

OPEN_ROWS, MOST_ROWS = 15, 300  # of a table: at first sight, and after unfolding it
MOST_CURVES, MOST_PAIRS = 8, 24
HEIGHT = 3.2  # inches
_TITLES = {
    STD_ERROR: "std. error*", LOW: "95% low*", HIGH: "95% high*", "drop_cost": "cost of dropping",
    "stand_in": "best stand-in", "stand_in_cost": "cost of stand-in", "cn_from": "Cn from", "cn_to": "Cn to",
}  # fmt: skip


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
    path: StrPath, record: Record, options: Options, described: list[str], has_parents: bool, has_rows: bool,
    alternatives: tuple[Columns, Columns, str], chances: Columns, sensitivity: Columns, sets: Columns,
    drawing: Callable[..., Drawing],
) -> None:  # fmt: skip
    """`described` has a sentence on each kind of term. `drawing` takes a plot's name, and any term."""
    runners_up, worth, cost_criterion = alternatives
    likely = len(terms.likely_rows(chances)["term"])
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bicsel.output.report", ""), autoescape=True, undefined=jinja2.StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    page = environment.get_template("page.html").render(
        record=record,
        response=wording.response_in_words(record),
        headline=wording.headline(record),
        answer=list(wording.answer(record, worth["term"], chances, sets)),
        sets=_grid(_of_several(sets)),
        estimates=_grid(_estimates(record), "term", "class", "shape", "kept"),
        reference_levels=wording.reference_levels(record),
        about_parents=ABOUT_PARENTS * any(column.parts for column in record.model.columns),
        effects=list(_effects(record, drawing, worth["term"])),
        certainty=[
            _picture("Each term's probability, over all models weighted by the default criterion.",
                     partial(terms.inclusion, chances), _height_for(likely)),
            _picture("The score of the models that the search compared.", drawing("criterion")),
        ],
        cost_criterion=cost_criterion,

        worth=_grid(worth),
        runners_up=_grid(rows_of(runners_up, slice(1, None)), "terms", "score"),
        sensitivity=_grid(_around_winner(sensitivity)),
        checks=list(_checks(record, drawing)) if has_rows else [],
        methods=wording.methods(record, options, described, has_parents),
        references=wording.references(record),
    )  # fmt: skip
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")


def _estimates(record: Record) -> Columns:
    """Single columns come first, since the many levels of one factor would push them out of sight."""
    table = tidy(record)
    shapes = np.array(table["shape"], str)
    are_many = bool(record.model.intercepts or record.model.cutpoints)  # as constants would, if each class has one
    order = np.argsort(np.isin(shapes, ("factor", "group")) + 2 * (shapes == "") * are_many, kind="stable")
    table = rows_of(table, order[shapes[order] != "smooth"])
    return {"penalized" if name == "estimate" and record.penalized else name: cells for name, cells in table.items()}


def _of_several(sets: Columns) -> Columns:
    return rows_of(sets, np.flatnonzero(np.bincount(sets["set"])[sets["set"]] > 1))


def _picture(caption: str, draw: Drawing, height: float = HEIGHT) -> Picture:
    return Picture(caption, as_svg(draw, height))


def _height_for(rows: int) -> float:
    return 1.0 + 0.19 * max(min(rows, terms.MOST_ROWS), 3)


def _effects(record: Record, drawing: Callable[..., Drawing], by_worth: list[str]) -> Iterator[Picture]:
    model = record.model
    if count := sum(len(column.coef) for term in model.terms if term.shape != "smooth" for column in term.columns):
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
    centre = int(table["selected"].argmax()) if table["selected"].any() else int((table["cn_to"] > 1).argmax())
    return {name: values for name, values in rows_of(table, slice(max(centre - 3, 0), centre + 4)).items()
            if name != "terms"}  # fmt: skip


def _grid(table: Columns, *hidden: str) -> Grid:
    columns = {name: values for name, values in to_columns(table).items() if name not in hidden}
    rows = [list(map(shown, row)) for row in zip(*columns.values(), strict=True)]
    titles = [_TITLES.get(name, name.replace("_", " ")) for name in columns]
    numeric = [is_numeric(values) for values in columns.values()]
    return Grid(titles, numeric, rows[:OPEN_ROWS], rows[OPEN_ROWS:MOST_ROWS], max(len(rows) - MOST_ROWS, 0))
