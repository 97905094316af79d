"""Plots with a row for each coefficient or term."""

import numpy as np
from matplotlib.axes import Axes

from bicsel.arrays import Floats
from bicsel.evidence.inclusion import inclusion as inclusion_of
from bicsel.evidence.training import numbers_at
from bicsel.inputs.names import counted
from bicsel.plots.style import ACCENT, MAIN, MUTED, few_ticks, legend_above, name_rows, say_empty
from bicsel.result.selection import Selection
from bicsel.tables.estimates import HIGH, LOW, STD_ERROR, tidy
from bicsel.tables.frames import Columns, rows_of

MOST_ROWS = 20


def coefficients(selection: Selection, ax: Axes) -> None:
    """Those that are furthest from zero in standard errors. A curve has a plot of its own."""
    table = tidy(selection.record)
    table = rows_of(table, slice(int(selection.family != "cox"), None))
    table["scale"] = _spreads(selection)
    rows = np.flatnonzero((np.array(table["shape"]) != "smooth") & np.isfinite(table[STD_ERROR]))
    if not len(rows):
        return say_empty(ax, "The model has no coefficient to draw.")
    strength = np.abs(table["estimate"][rows]) / (table[STD_ERROR][rows] + 1e-300)
    table = rows_of(table, np.sort(rows[np.argsort(-strength)[:MOST_ROWS]]))
    places, scale = np.arange(len(table["name"])), table["scale"]
    ax.axvline(0, color="black", linewidth=0.5)
    ax.hlines(places, table[LOW] * scale, table[HIGH] * scale, color=MAIN)
    ax.plot(table.get("refitted", table["estimate"]) * scale, places, "o", color=MAIN, ms=4, label="refitted")
    if "refitted" in table:
        ax.plot(table["estimate"] * scale, places, "x", color=ACCENT, label="penalized")
        legend_above(ax)
    name_rows(ax, table["name"])
    few_ticks(ax, 3)
    unit = "effect of one SD, or of a level" if selection.has_data else "coefficient"
    some = f"\nthe clearest {MOST_ROWS} of {len(rows)}" if len(rows) > MOST_ROWS else ""
    ax.set_xlabel(f"{unit}\n95% intervals ignore the selection{some}")


def _spreads(selection: Selection) -> Floats:
    """By coefficient: a numeric column's standard deviation, which puts its effect on a scale with the others."""
    columns = [column for term in selection.record.model.terms for column in term.columns]
    spreads = np.ones(len(columns))
    if selection.has_data:
        problem = selection.origin("This plot").outcome.working.problem
        for at, column in enumerate(columns):
            if column.levels is None:
                values = numbers_at(problem.terms.table, column.position)
                spreads[at] = problem.family.mean((values - problem.family.mean(values)) ** 2) ** 0.5
    return np.repeat(spreads, [len(column.coef) for column in columns])


def inclusion(selection: Selection, ax: Axes) -> None:
    draw_inclusion(inclusion_of(selection.origin("This plot")), ax)


def likely_rows(table: Columns) -> Columns:
    """The selected terms and their nearest rivals. Where there are too many, the surest are the ones left out."""
    free = ~table["kept"]
    rivals = np.flatnonzero(free & ~table["selected"] & ~table["fragile"])[:8]
    return rows_of(table, np.union1d(np.flatnonzero(free & table["selected"]), rivals)[-MOST_ROWS:])


def draw_inclusion(table: Columns, ax: Axes) -> None:
    rows = likely_rows(table)
    if not rows["term"]:
        return say_empty(ax, "There is no candidate term.")
    places = np.arange(len(rows["term"]))
    for chosen, colour, name in ((rows["selected"], MAIN, "selected"), (~rows["selected"], MUTED, "not selected")):
        if chosen.any():
            bars = ax.barh(places[chosen], rows["probability"][chosen], 0.7, color=colour, label=name)
            ax.bar_label(bars, fmt="%.2f", padding=2, fontsize="small")
    name_rows(ax, rows["term"])
    surer = np.count_nonzero(table["selected"] & ~table["kept"]) - np.count_nonzero(rows["selected"])
    more = f"\nnot shown: {counted(surer, 'surer term')}" if surer else ""
    ax.set(xlim=(0, 1.15), xticks=(0, 0.25, 0.5, 0.75, 1), xlabel=f"posterior probability{more}")
    legend_above(ax)
