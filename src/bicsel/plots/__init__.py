"""Figures of a selection. Each draws on the matplotlib axes that it is given; nothing else imports matplotlib."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bicsel.errors import InputError
from bicsel.files import StrPath, replacing
from bicsel.plots import fit, search, terms
from bicsel.result.selection import Selection
from bicsel.spec.checks import require_choice

KINDS: dict[str, Callable[..., None]] = {
    "criterion": search.criterion,
    "path": search.path,
    "coefficients": terms.coefficients,
    "inclusion": terms.inclusion,
    "curve": fit.curve,
    "residuals": fit.residuals,
    "quantiles": fit.quantiles,
}
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "bicsel", "font.size": 9}


def plot(selection: Selection, kind: str, term: str | None, ax: Axes | None) -> Axes:
    require_choice("plot", kind, KINDS)
    if kind == "curve" and term is None:
        raise InputError("A plot of a curve needs the name of a selected term.")
    if kind != "curve" and term is not None:
        raise InputError(f"term has no effect on the plot {kind!r}; it is for 'curve'.")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    KINDS[kind](selection, ax, *([] if term is None else [term]))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def save_plot(selection: Selection, kind: str, term: str | None, path: StrPath) -> None:
    """In the format that the name's ending says."""
    figure = Figure(layout="constrained", dpi=150)
    formats = figure.canvas.get_supported_filetypes()
    if str(path).rpartition(".")[2].lower() not in formats:
        raise InputError(f"Cannot tell a picture's format from {path}. End the name in .png, .pdf or .svg.")
    plot(selection, kind, term, figure.subplots())
    with replacing(path) as temporary:
        figure.savefig(temporary)


def as_svg(draw: Callable[[Axes], object], height: float) -> str:
    """An element for a web page, narrow enough to be read on a phone. Its text stays text, in the browser's fonts."""
    out = io.StringIO()
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((4.7, height), layout="constrained")
        draw(ax := figure.subplots())
        ax.spines[["top", "right"]].set_visible(False)
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return out.getvalue()[out.getvalue().index("<svg") :]
