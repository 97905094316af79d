"""What the plots share: colours, and users' text made fit to draw."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from bicsel.support import printable

MAIN, ACCENT, MUTED = "#1f5f99", "#c8501e", "#9aa3ab"


def label(text: str, most: int = 26) -> str:
    """Cut in the middle, since long names tend to differ at either end, and with no mathematics read into it."""
    text = printable(text)
    if len(text) > most:
        text = f"{text[: most // 2]}\N{HORIZONTAL ELLIPSIS}{text[len(text) - (most - 1) // 2 :]}"
    return text.replace("$", r"\$")


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """One name for each row of a chart, from the top down."""
    ax.set_yticks(range(len(names)), [label(name) for name in names])
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def few_ticks(ax: Axes, count: int = 4) -> None:
    """Keeps the numbers along the x axis apart, however many digits they have."""
    ax.locator_params(axis="x", nbins=count)
    ax.ticklabel_format(axis="x", scilimits=(-3, 7), useOffset=False)


def legend_above(ax: Axes) -> None:
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0.1, columnspacing=1)


def say_empty(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes)
    ax.set_axis_off()
