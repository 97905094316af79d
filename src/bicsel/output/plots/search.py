"""Plots of the models that were scored."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter
from scipy.optimize import isotonic_regression

from bicsel.model.record import Record
from bicsel.output.plots.style import ACCENT, MAIN, MUTED, label, legend_above, say_empty
from bicsel.support import Columns, Floats

MOST_LABELLED = 10


def criterion(record: Record, candidates: Columns, ax: Axes) -> None:
    sizes, scores, winner = candidates["size"], candidates["score"], candidates["selected"].argmax()
    # Far larger models would squeeze the part that matters into a corner.
    shown = np.isfinite(scores) & (sizes <= 2 * sizes[winner] + 10)
    steps = np.unique(sizes[shown])
    best = [scores[shown & (sizes == size)].min() for size in steps]
    ax.plot(sizes[shown], scores[shown], ".", color=MUTED, markersize=4)
    ax.plot(steps, best, ".-", color=MAIN, label="best found of each size")
    ax.plot(sizes[winner], scores[winner], "o", color=ACCENT, fillstyle="none", ms=11, mew=2, label="selected")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.margins(0.07)
    ax.set(xlabel="number of selected terms", ylabel=f"{record.criterion} (lower is better)")
    legend_above(ax)


def path(table: Columns, effects: Floats, names: list[str], ax: Axes) -> None:
    if not names:
        return say_empty(ax, "No model with a term was scored.")
    steps, winner = table["lambda" if "lambda" in table else "size"], table["selected"].argmax()
    order = np.lexsort((-np.abs(effects).max(axis=0), -np.abs(effects[winner])))
    named = order[:MOST_LABELLED]
    if len(rest := order[MOST_LABELLED:]):
        ax.plot(steps, effects[:, rest], color=MUTED, linewidth=0.6, alpha=0.6)
    lines = ax.plot(steps, effects[:, named], linewidth=1.4)
    ax.axhline(0, color="black", linewidth=0.5)
    ax.axvline(steps[winner], color=ACCENT, linestyle="--", linewidth=1, label="selected")
    if "lambda" in table:
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.invert_xaxis()
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.margins(x=0.01)
    ax.set(
        xlabel="lambda" if "lambda" in table else "number of selected terms", ylabel="effect of one standard deviation"
    )
    low, high = ax.get_ylim()
    ends = effects[-1, named]
    for line, term, end, height in zip(lines, named, ends, _apart((ends - low) / (high - low)), strict=True):
        leader = {"arrowstyle": "-", "color": line.get_color(), "linewidth": 0.5, "relpos": (0, 0.5), "shrinkB": 0}
        ax.annotate(
            label(names[term], 18), (steps[-1], end), (1.06, height), textcoords="axes fraction",
            va="center", color=line.get_color(), fontsize="small", arrowprops=leader,
        )  # fmt: skip
    legend_above(ax)


def _apart(heights: Floats, gap: float = 0.07) -> Floats:
    """The nearest heights between 0 and 1 that are at least `gap` from each other."""
    order, steps = np.argsort(heights), gap * np.arange(len(heights))
    spaced = np.empty(len(heights))
    spaced[order] = isotonic_regression(heights[order] - steps).x.clip(0.02, 0.98 - steps[-1]) + steps
    return spaced
