"""The plot of a pair. Lines that are not parallel are the interaction."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bicsel.model.intervals import HIGH, LOW
from bicsel.output.frames import rows_of
from bicsel.output.plots.style import few_ticks, label
from bicsel.support import Columns
from bicsel.terms.recipe import Column

MOST_LINES, MOST_LEVELS = 8, 12
_DASHES = ("-", "--", ":", "-.")


def pair(table: Columns, parts: list[Column], effect: str, ax: Axes) -> None:
    """A line for each setting of the other column. With classes, each has a colour, and the two ends have dashes."""
    (along, *others), said = parts, table["at"]
    for other in others:  # the legend's title has their names
        said = [text.replace(f"{other.name} = ", "", 1) for text in said]
    settings, classes = np.array(said), np.array(table.get("class", [""] * len(table["at"])))
    ats, names = (list(dict.fromkeys(each.tolist())) for each in (settings, classes))
    lines = [(at, name) for name in names for at in (ats if len(names) == 1 else dict.fromkeys([ats[0], ats[-1]]))]
    shown, is_cut = lines[:MOST_LINES], len(lines) > MOST_LINES or len(along.levels or ()) > MOST_LEVELS
    for number, (at, name) in enumerate(shown):
        own = rows_of(
            table, np.flatnonzero((settings == at) & (classes == name))[: MOST_LEVELS if along.levels else None]
        )
        colour, dashes = (
            (f"C{names.index(name)}", _DASHES[at != ats[0]]) if name else (f"C{number}", _DASHES[number % 4])
        )
        style: dict[str, Any] = {
            "color": colour,
            "linestyle": dashes,
            "label": label(at, 22) + f" ({label(name, 10)})" * bool(name),
        }
        if along.levels is None and len(own["x"]) > 2:
            ax.plot(own["x"], own["estimate"], **style)
            ax.fill_between(own["x"], own[LOW], own[HIGH], color=colour, alpha=0.12, linewidth=0)
            few_ticks(ax)
        else:
            places = np.arange(len(own["x"])) + 0.3 * (number + 0.5) / len(shown) - 0.15
            ax.plot(places, own["estimate"], marker="o", markersize=4, linewidth=1, **style)
            ax.vlines(places, own[LOW], own[HIGH], color=colour, linewidth=1)
            ticks = [label(str(x), 14) if along.levels else f"{x:g}" for x in own["x"]]
            is_crowded = len(ticks) * max(map(len, ticks)) > 40
            ax.set_xticks(range(len(ticks)), ticks, rotation=40 * is_crowded, ha="right" if is_crowded else "center")
    name = label(along.name, 40) + " (days since 1970)" * along.date
    ax.set(xlabel=f"{name}\n95% intervals ignore the selection{'; only the first are shown' * is_cut}", ylabel=effect)
    across = min(max(44 // (max(len(at + name) for at, name in shown) + 6), 2), 4)
    ax.legend(
        title=", ".join(label(other.name) for other in others), loc="lower center", bbox_to_anchor=(0.45, 1),
        ncols=across, frameon=False, fontsize="small", columnspacing=1,
    )  # fmt: skip
