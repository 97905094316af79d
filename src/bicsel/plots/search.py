"""Plots of the models that were scored."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter
from scipy.optimize import isotonic_regression

from bicsel.arrays import Floats
from bicsel.evidence.paths import coefficient_paths
from bicsel.evidence.scored import scored_models
from bicsel.plots.style import ACCENT, MAIN, MUTED, label, legend_above, say_empty
from bicsel.result.selection import Selection

MOST_LABELLED = 10


def criterion(selection: Selection, ax: Axes) -> None:
    found, winner = scored_models(selection.origin("This plot").outcome)
    sizes, scores = np.count_nonzero(found.sizes, axis=1), found.scores
    # Far larger models would squeeze the part that matters into a corner.
    shown = np.isfinite(scores) & (sizes <= 2 * sizes[winner] + 10)
    steps = np.unique(sizes[shown])
    best = [scores[shown & (sizes == size)].min() for size in steps]
    ax.plot(sizes[shown], scores[shown], ".", color=MUTED, markersize=4)
    ax.plot(steps, best, ".-", color=MAIN, label="best found of each size")
    ax.plot(sizes[winner], scores[winner], "o", color=ACCENT, fillstyle="none", ms=11, mew=2, label="selected")
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    ax.margins(0.07)
    ax.set(xlabel="number of selected terms", ylabel=f"{selection.record.criterion} (lower is better)")
    legend_above(ax)


def path(selection: Selection, ax: Axes) -> None:
    paths = coefficient_paths(selection.origin("This plot").outcome)
    if not paths.names:
        return say_empty(ax, "No model with a term was scored.")
    order = np.lexsort((-np.abs(paths.values).max(axis=0), -np.abs(paths.values[paths.winner])))
    named = order[:MOST_LABELLED]
    if len(rest := order[MOST_LABELLED:]):
        ax.plot(paths.steps, paths.values[:, rest], color=MUTED, linewidth=0.6, alpha=0.6)
    lines = ax.plot(paths.steps, paths.values[:, named], linewidth=1.4)
    ax.axhline(0, color="black", linewidth=0.5)
    ax.axvline(paths.steps[paths.winner], color=ACCENT, linestyle="--", linewidth=1, label="selected")
    if paths.by_lambda:
        ax.set_xscale("log")
        ax.xaxis.set_minor_formatter(NullFormatter())
        ax.invert_xaxis()
    else:
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.margins(x=0.01)
    ax.set(
        xlabel="lambda" if paths.by_lambda else "number of selected terms", ylabel="effect of one standard deviation"
    )
    low, high = ax.get_ylim()
    ends = paths.values[-1, named]
    for line, term, end, height in zip(lines, named, ends, _apart((ends - low) / (high - low)), strict=True):
        leader = {"arrowstyle": "-", "color": line.get_color(), "linewidth": 0.5, "relpos": (0, 0.5), "shrinkB": 0}
        ax.annotate(
            label(paths.names[term], 18), (paths.steps[-1], end), (1.06, height), textcoords="axes fraction",
            va="center", color=line.get_color(), fontsize="small", arrowprops=leader,
        )  # fmt: skip
    legend_above(ax)


def _apart(heights: Floats, gap: float = 0.07) -> Floats:
    """The nearest heights between 0 and 1 that are at least `gap` from each other."""
    order, steps = np.argsort(heights), gap * np.arange(len(heights))
    spaced = np.empty(len(heights))
    spaced[order] = isotonic_regression(heights[order] - steps).x.clip(0.02, 0.98 - steps[-1]) + steps
    return spaced
