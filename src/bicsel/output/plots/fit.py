"""Plots of the fit against the rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from bicsel.errors import InputError
from bicsel.model.intervals import HIGH, LOW
from bicsel.model.prediction import expand
from bicsel.model.record import Record
from bicsel.output import curves
from bicsel.output.frames import rows_of
from bicsel.output.pairs import axes_of
from bicsel.output.plots.pairs import pair
from bicsel.output.plots.style import ACCENT, MAIN, MUTED, few_ticks, label, legend_above, name_rows
from bicsel.support import Columns, Floats, Ints

MOST_POINTS, MOST_CLASSES = 800, 8
DOTS: dict[str, Any] = {"marker": ".", "linestyle": "", "color": MUTED, "markersize": 5, "markeredgewidth": 0}


def curve(record: Record, term: str, x: Floats | None, rows: Columns | None, ax: Axes) -> None:
    """With the data at hand it has a rug and partial residuals: each row's where noise is added, else bins' means."""
    table, column = curves.curve(record, term, x), curves.column_of(record, term)[0]
    effect = f"effect on {record.model.kind.words.scale or label(record.model.response, 22)}"
    if column.parts:
        return pair(table, axes_of(column), effect, ax)
    if "class" in table:
        names = [f"{x} ({name})" for x, name in zip(table["x"], table["class"], strict=True)]
        if column.levels is None:
            return _by_class(
                table, label(term, 40), f"{effect}\nagainst {label(str((record.model.labels or '')[0]))}", ax
            )
        table["x"] = names
    if column.levels is not None:
        places = np.arange(len(table["x"]))
        ax.hlines(places, table[LOW], table[HIGH], color=MAIN)
        ax.plot(table["estimate"], places, "o", color=MAIN, markersize=4)
        name_rows(ax, table["x"])
        few_ticks(ax, 3)
        ax.set(xlabel=f"{effect}\n95% intervals ignore the selection", ylabel=label(term))
        return
    if x is not None and rows is not None:
        residual, weight = rows["score"], rows["curvature"]
        part, some = (expand(column, x) - column.means) @ column.coef, _some(len(x))
        if record.model.kind.has_scale:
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


def _by_class(table: Columns, term: str, effect: str, ax: Axes) -> None:
    classes = np.array(table["class"])
    for name in list(dict.fromkeys(table["class"]))[:MOST_CLASSES]:
        own = rows_of(table, np.flatnonzero(classes == name))
        (line,) = ax.plot(own["x"], own["estimate"], label=label(name, 14))
        ax.fill_between(own["x"], own[LOW], own[HIGH], color=line.get_color(), alpha=0.12, linewidth=0)
    few_ticks(ax)
    ax.set(xlabel=f"{term}\n95% bands ignore the selection", ylabel=effect)
    legend_above(ax)


def residuals(record: Record, rows: Columns, ax: Axes) -> None:
    """Against the linear predictor, with the mean of each bin of rows: a bend or a funnel is a fault of the model."""
    eta, values, weight, words = rows["fitted"], rows["residual"], rows["weight"], record.model.kind.words
    some = np.union1d(_some(len(eta)), np.argsort(np.abs(values))[-20:])  # the worst rows always show
    ax.plot(eta[some], values[some], **DOTS)
    ax.axhline(0, color="black", linewidth=0.5)
    ax.plot(*_binned(eta, values * weight, weight), "o-", color=ACCENT, markersize=3, label="mean of each bin")
    few_ticks(ax)
    ax.set(xlabel=f"fitted {words.scale or 'value'}", ylabel=words.residual)
    if record.model.intercepts:
        ax.set(xlabel="fitted chance of each class", ylabel="observed less fitted")
    legend_above(ax)


def quantiles(record: Record, rows: Columns, ax: Axes) -> None:
    if not record.model.kind.is_quadratic:
        raise InputError(f"Only Gaussian residuals should be normal, and the family is {record.model.family}.")
    values = np.sort(rows["residual"])
    values /= values.std() or 1
    normal = special.ndtri((np.arange(len(values)) + 0.5) / len(values))
    some = np.unique(np.searchsorted(normal, np.linspace(normal[0], normal[-1], MOST_POINTS)))  # all of each tail
    ax.axline((0, 0), slope=1, color="black", linewidth=0.5)
    ax.plot(normal[some], values[some], ".", color=MAIN, markersize=3)
    ax.set(xlabel="normal quantile", ylabel="standardized residual")


def _some(rows: int) -> Ints:
    return np.random.default_rng(0).choice(rows, min(rows, MOST_POINTS), replace=False)


def _binned(x: Floats, totals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Weighted means over bins with about as many rows each."""
    edges = np.quantile(x, np.linspace(0, 1, int(np.clip(len(x) // 20, 2, 20)), endpoint=False))
    bins = np.unique(np.searchsorted(edges, x, side="right"), return_inverse=True)[1]
    mass = np.bincount(bins, weights)
    return np.bincount(bins, x * weights) / mass, np.bincount(bins, totals) / mass
