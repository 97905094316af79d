"""Plots of the fit against the rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from bicsel.arrays import Floats, Ints
from bicsel.errors import InputError
from bicsel.evidence.training import linear_predictor, numbers_at
from bicsel.plots.style import ACCENT, MAIN, MUTED, SCALES, few_ticks, label, legend_above, name_rows
from bicsel.result.prediction import expand
from bicsel.result.selection import Selection
from bicsel.tables import curves
from bicsel.tables.estimates import HIGH, LOW

MOST_POINTS = 800
DOTS: dict[str, Any] = {"marker": ".", "linestyle": "", "color": MUTED, "markersize": 5, "markeredgewidth": 0}


def curve(selection: Selection, ax: Axes, term: str) -> None:
    """With the data at hand it has a rug and partial residuals: each row's for Gaussian data, and else bins' means."""
    table, column = curves.curve(selection, term), curves.column_of(selection.record, term)[0]
    effect = f"effect on {SCALES.get(selection.family) or label(selection.record.model.response, 22)}"
    if column.levels is not None:
        places = np.arange(len(table["x"]))
        ax.hlines(places, table[LOW], table[HIGH], color=MAIN)
        ax.plot(table["estimate"], places, "o", color=MAIN, markersize=4)
        name_rows(ax, table["x"])
        few_ticks(ax, 3)
        ax.set(xlabel=f"{effect}\n95% intervals ignore the selection", ylabel=label(term))
        return
    if selection.has_data:
        _, residual, weight = _residuals(selection)
        x = numbers_at(selection.origin("This plot").outcome.working.problem.terms.table, column.position)
        part, some = (expand(column, x) - column.means) @ column.coef, _some(len(x))
        if selection.family == "gaussian":
            ax.plot(x[some], (part + residual / weight)[some], **DOTS)
        else:
            ax.plot(*_binned(x, part * weight + residual, weight), "o", color=MUTED, markersize=4)
        ax.plot(x[some], np.zeros(len(some)), "|", color="black", alpha=0.3, transform=ax.get_xaxis_transform())
    band = "95% band, ignoring the selection"
    ax.fill_between(table["x"], table[LOW], table[HIGH], color=MAIN, alpha=0.2, linewidth=0, label=band, zorder=2.1)
    if "refitted" in table:
        ax.plot(table["x"], table["refitted"], "--", color=MAIN, linewidth=1, label="refitted")
    ax.plot(table["x"], table["estimate"], color=ACCENT if "refitted" in table else MAIN, zorder=2.2)
    few_ticks(ax)
    ax.set(xlabel=label(term, 40) + (" (days since 1970)" if column.date else ""), ylabel=effect)
    legend_above(ax)


def residuals(selection: Selection, ax: Axes) -> None:
    """Against the linear predictor, with the mean of each bin of rows: a bend or a funnel is a fault of the model."""
    eta, residual, weight = _residuals(selection)
    if selection.family == "gaussian":
        values, name = residual / weight, "residual"
    elif selection.family == "cox":
        values, name, weight = residual, "martingale residual", np.ones(len(eta))
    else:
        counts = selection.origin("This plot").outcome.working.problem.family.counts
        repeats = np.ones(len(eta)) if counts is None else counts
        values, name, weight = residual / np.sqrt(weight * repeats), "Pearson residual", repeats
    some = np.union1d(_some(len(eta)), np.argsort(np.abs(values))[-20:])  # the worst rows always show
    ax.plot(eta[some], values[some], **DOTS)
    ax.axhline(0, color="black", linewidth=0.5)
    ax.plot(*_binned(eta, values * weight, weight), "o-", color=ACCENT, markersize=3, label="mean of each bin")
    few_ticks(ax)
    ax.set(xlabel=f"fitted {SCALES.get(selection.family, 'value')}", ylabel=name)
    legend_above(ax)


def quantiles(selection: Selection, ax: Axes) -> None:
    if selection.family != "gaussian":
        raise InputError(f"Only Gaussian residuals should be normal, and the family is {selection.family}.")
    _, residual, weight = _residuals(selection)
    values = np.sort(residual / weight)
    values /= values.std() or 1
    normal = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
    some = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], MOST_POINTS)))  # all of each tail
    ax.axline((0, 0), slope=1, color="black", linewidth=0.5)
    ax.plot(normal[some], values[some], ".", color=MAIN, markersize=3)
    ax.set(xlabel="normal quantile", ylabel="standardized residual")


def _residuals(selection: Selection) -> tuple[Floats, Floats, Floats]:
    """The linear predictor, the weighted residual, and the weight by which that divides into a working residual."""
    problem = selection.origin("This plot").outcome.working.problem
    eta, offset = linear_predictor(selection.record.model, problem.terms.table), problem.terms.table.response.offset
    local = problem.family.local(eta - problem.family.shift)
    weight = np.ones(len(eta)) if local.curvature is None else np.maximum(local.curvature, 1e-12)
    return eta if offset is None else eta + offset, local.residual, weight


def _some(rows: int) -> Ints:
    return np.random.default_rng(0).choice(rows, min(rows, MOST_POINTS), replace=False)


def _binned(x: Floats, totals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Weighted means over bins with about as many rows each."""
    edges = np.quantile(x, np.linspace(0, 1, int(np.clip(len(x) // 20, 2, 20)), endpoint=False))
    bins = np.unique(np.searchsorted(edges, x, side="right"), return_inverse=True)[1]
    mass = np.bincount(bins, weights)
    return np.bincount(bins, x * weights) / mass, np.bincount(bins, totals) / mass
