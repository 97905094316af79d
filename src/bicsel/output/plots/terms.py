"""Plots with a row for each coefficient or term."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes

from bicsel.model.intervals import HIGH, LOW, STD_ERROR
from bicsel.model.record import Record, Term
from bicsel.output.estimates import tidy
from bicsel.output.frames import rows_of
from bicsel.output.plots.style import ACCENT, MAIN, MUTED, few_ticks, legend_above, name_rows, say_empty
from bicsel.support import Columns, Floats, counted

MOST_ROWS, MOST_KEPT = 20, 5


def drawn(record: Record) -> list[Term]:
    """A curve has a plot of its own. A kept factor of many levels, such as the states of a panel, is only a control."""
    terms = [term for term in record.model.terms if term.shape != "smooth"]
    return [term for term in terms if not (term.kept and len(term.names) > MOST_KEPT)] or terms


def coefficients(record: Record, spreads: Floats | None, ax: Axes) -> None:
    """Of each term in turn, the one that is furthest from zero in standard errors; and then the next of each."""
    table = tidy(record, centred=True)
    table = rows_of(table, np.flatnonzero(np.array(table["shape"], str) != ""))
    table["scale"] = np.ones(len(table["name"])) if spreads is None else spreads
    rows = np.flatnonzero(np.isin(table["term"], [term.name for term in drawn(record)]) & np.isfinite(table[STD_ERROR]))
    if not len(rows):
        return say_empty(ax, "The model has no coefficient to draw.")
    strength = np.abs(table["estimate"][rows]) / (table[STD_ERROR][rows] + 1e-300)
    rows, seen, turns = rows[np.argsort(-strength)], Counter[str](), []
    for row in rows:
        turns.append((table["kept"][row], seen[owner := table["term"][row]]))
        seen[owner] += 1
    table = rows_of(table, np.sort(rows[sorted(range(len(rows)), key=turns.__getitem__)[:MOST_ROWS]]))
    places, scale = np.arange(len(table["name"])), table["scale"]
    ax.axvline(0, color="black", linewidth=0.5)
    ax.hlines(places, table[LOW] * scale, table[HIGH] * scale, color=MAIN)
    ax.plot(table.get("refitted", table["estimate"]) * scale, places, "o", color=MAIN, ms=4, label="refitted")
    if "refitted" in table:
        ax.plot(table["estimate"] * scale, places, "x", color=ACCENT, label="penalized")
        legend_above(ax)
    name_rows(ax, table["name"])
    few_ticks(ax, 3)
    unit = "effect of one SD, or of a level" if spreads is not None else "coefficient"
    some = f"\nthe clearest {MOST_ROWS} of {len(rows)}" if len(rows) > MOST_ROWS else ""
    unit += ", at its partners' means" * ("interaction" in table["shape"])
    ax.set_xlabel(f"{unit}\n95% intervals ignore the selection{some}")


def likely_rows(table: Columns) -> Columns:
    """The selected terms and their nearest rivals. Where there are too many, the surest are the ones left out."""
    free = ~table["kept"]
    rivals = np.flatnonzero(free & ~table["selected"])[:8]
    return rows_of(table, np.union1d(np.flatnonzero(free & table["selected"]), rivals)[-MOST_ROWS:])


def inclusion(table: Columns, ax: Axes) -> None:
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
