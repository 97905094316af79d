"""The flags of `bicsel select` that ask more of a selection: its tables, its plots and its report."""

import argparse
from functools import partial
from typing import TYPE_CHECKING, Any

from bicsel.cli import tables
from bicsel.cli.data import check_output
from bicsel.criteria import CRITERIA
from bicsel.errors import InputError
from bicsel.output import PLOTS
from bicsel.support import require, require_choice, require_number

if TYPE_CHECKING:
    from bicsel.api.selection import Selection

TABLES = (
    "tidy",
    "glance",
    "candidates",
    "alternatives",
    "runners-up",
    "sensitivity",
    "inclusion",
    "credible-sets",
    "discoveries",
    "residuals",
    "proportional-hazards",
    "curve",
)
_SETTINGS = {"level": ("credible-sets", "tidy"), "fdr": ("discoveries",)}  # with the tables that take each


def add_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("evidence")
    group.add_argument("--report", metavar="REPORT.html", help="Write a page with the answer and the evidence.")
    group.add_argument("--show", metavar="NAME", help=f"Print a table after the summary: {', '.join(TABLES)}:TERM.")
    group.add_argument("--level", metavar="X", type=float, help="Of the tables credible-sets and tidy (default 0.95).")
    group.add_argument("--fdr", metavar="X", type=float, help="The false discovery rate of discoveries (default 0.1).")
    tables.add_output(group)
    text = f"Draw a plot as .png, .pdf or .svg; may be repeated: {', '.join(PLOTS)}:TERM."
    group.add_argument("--plot", nargs=2, action="append", default=[], metavar=("KIND", "FILE"), help=text)
    text = "Also print the winners under these criteria, as in bic,ebic."
    group.add_argument("--reselect", metavar="A,B", help=text)


def check(arguments: argparse.Namespace, *inputs: str) -> None:
    """Before the work starts."""
    if arguments.show is not None:
        require_choice("table", tables.split_term(arguments.show)[0], TABLES)
    elif arguments.output is not None:
        raise InputError("--output writes a table, so say which with --show. For the model, use --save.")
    for name, value in _settings(arguments).items():
        require_number(f"--{name}", value, 0, 1)
        if arguments.show not in _SETTINGS[name]:
            raise InputError(f"--{name} has no effect without --show {' or '.join(_SETTINGS[name])}.")
    tables.check(arguments, *inputs)
    for kind, path in arguments.plot:
        require_choice("plot", tables.split_term(kind)[0], PLOTS)
        check_output(path, *inputs)
        require("matplotlib", "A plot")
    check_output(arguments.report, *inputs)
    for module in ("matplotlib", "jinja2") if arguments.report is not None else ():
        require(module, "A report", "matplotlib jinja2")
    for name in _criteria(arguments):
        require_choice("criterion", name, ("auto", *CRITERIA))


def gather(selection: "Selection", arguments: argparse.Namespace) -> dict[str, Any]:
    """Write the files that were asked for, and return the tables to print, by their keys in the JSON object."""
    found = {}
    if arguments.show is not None:
        found["table"] = table(selection, arguments)
        tables.write(found["table"], arguments)
    if names := _criteria(arguments):
        winners = [selection.reselect(name) for name in names]
        found["reselected"] = {
            "criterion": names,
            "score": [winner.score for winner in winners],
            "size": [len(winner.terms) for winner in winners],
            "terms": [", ".join(winner.terms) for winner in winners],
        }
    for kind, path in arguments.plot:
        from bicsel.output.plots import save

        save(partial(selection.plot, *tables.split_term(kind)), path)
    if arguments.report is not None:
        selection.report(arguments.report)
    return found


def _settings(arguments: argparse.Namespace) -> dict[str, float]:
    return {name: value for name in _SETTINGS if (value := getattr(arguments, name)) is not None}


def _criteria(arguments: argparse.Namespace) -> list[str]:
    return [] if arguments.reselect is None else [name.strip().lower() for name in arguments.reselect.split(",")]


def table(selection: "Selection", arguments: argparse.Namespace) -> Any:
    """The one that --show names."""
    (name, term), settings = tables.split_term(arguments.show), _settings(arguments)
    if term is not None:
        return selection.curve(term)
    if name == "residuals":
        values = selection.residuals()
        names = ["residual"] if values.ndim == 1 else [f"residual_{label}" for label in selection.classes or ()]
        return {"row": [*range(1, len(values) + 1)], **dict(zip(names, values.reshape(len(values), -1).T, strict=True))}
    if name in ("alternatives", "runners-up"):
        found = selection.alternatives()
        return found.terms if name == "alternatives" else found.models
    return selection.candidates if name == "candidates" else getattr(selection, name.replace("-", "_"))(**settings)
