"""Figures of a selection. Each draws on the matplotlib axes that it is given; nothing else imports matplotlib."""

import io
import warnings
from collections.abc import Callable

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bicsel.errors import InputError
from bicsel.support import StrPath, replacing

Drawing = Callable[[Axes], object]
_SVG = {"svg.fonttype": "none", "svg.hashsalt": "bicsel", "font.size": 9}


def on_axes(draw: Drawing, ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    draw(ax)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def save(draw: Drawing, path: StrPath) -> None:
    """In the format that the name's ending says."""
    figure = Figure(layout="constrained", dpi=150)
    if str(path).rpartition(".")[2].lower() not in figure.canvas.get_supported_filetypes():
        raise InputError(f"Cannot tell a picture's format from {path}. End the name in .png, .pdf or .svg.")
    draw(figure.subplots())
    with replacing(path) as temporary:
        figure.savefig(temporary)


def as_svg(draw: Drawing, height: float) -> str:
    """An element for a web page, narrow enough to be read on a phone. Its text stays text, in the browser's fonts."""
    out = io.StringIO()
    with matplotlib.style.context(["default", _SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((4.7, height), layout="constrained")
        on_axes(draw, figure.subplots())
        figure.savefig(out, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return out.getvalue()[out.getvalue().index("<svg") :]
