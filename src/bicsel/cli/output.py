"""What becomes of a selection: its summary or JSON, and the files that were asked for."""

import argparse
from typing import TYPE_CHECKING, Any

from bicsel.cli import evidence, tables, terminal
from bicsel.cli.data import check_output
from bicsel.errors import InputError
from bicsel.support import listed

if TYPE_CHECKING:
    from bicsel.api.many import Selections
    from bicsel.api.selection import Selection

_FROM_RECORD = (
    "method", "criterion", "formula", "parts", "deviance", "df", "converged", "stop_reason", "aliases", "close_calls",
    "stand_ins", "margins", "events",
)  # fmt: skip
_FROM_SELECTION = ("terms", "intercept", "score", "proven", "family", "rows_read", "rows_used", "notes")


def add_outputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
    group.add_argument("--details", action="store_true", help="Add the criterion's formula and its parts.")
    group.add_argument("--save", metavar="MODEL.json", help="Write the model, for bicsel predict.")
    text = "Also make the averaged model, which predicts better. It is then the one that --save writes."
    group.add_argument("--average", action="store_true", help=text)
    evidence.add_flags(parser)


def check_outputs(arguments: argparse.Namespace, *inputs: str) -> None:
    check_output(arguments.save, *inputs)
    evidence.check(arguments, *inputs)


def deliver(selection: "Selection", arguments: argparse.Namespace) -> None:
    averaged = selection.averaged() if arguments.average else None
    if arguments.save is not None:
        (averaged or selection).save(arguments.save)
    for note in selection.notes:
        terminal.note(note)
    found = evidence.gather(selection, arguments)
    if arguments.json:
        more: dict[str, Any] = {key: tables.as_rows(table) for key, table in found.items()}
        if averaged is not None:
            more["averaged"] = {
                "blend": averaged.record.blend,
                "intercept": averaged.intercept,
                "coef": {**averaged.coef},
            }
        show_json(as_object(selection) | more)
        return
    terminal.show(selection.summary(notes=False, details=arguments.details))
    if averaged is not None and averaged.record.blend:
        print()
        terminal.show(averaged.summary(notes=False))
    for table in found.values():
        print()
        tables.show(table)


def check_for_many(arguments: argparse.Namespace) -> None:
    for name in (name for name in ("save", "average", "report", "plot", "reselect") if getattr(arguments, name)):
        raise InputError(f"--{name} is for one response, and --response is a pattern. Name one column.")


def deliver_many(selections: "Selections", arguments: argparse.Namespace) -> None:
    """Each note is said once, with the responses that it is about."""
    about: dict[str, list[str]] = {}
    for name, selection in zip(selections.responses, selections, strict=True):
        for note in selection.notes:
            about.setdefault(note, []).append(name)
    for note, names in list(about.items())[: tables.MOST_ROWS]:
        terminal.note(note if len(names) == len(selections) else f"For {listed(names)}: {note}")
    table = None
    if arguments.show is not None:
        table = selections.stacked([evidence.table(selection, arguments) for selection in selections])
        tables.write(table, arguments)
    if arguments.json:
        show_json(
            {"selections": list(map(as_object, selections))}
            | ({} if table is None else {"table": tables.as_rows(table)})
        )
        return
    terminal.show(str(selections))
    if table is not None:
        print()
        tables.show(table)


def as_object(selection: "Selection") -> dict[str, Any]:
    import msgspec

    record = selection.record
    return {
        "terms": selection.terms,
        "coef": dict(selection.coef),
        **{name: getattr(selection, name) for name in _FROM_SELECTION},
        "support": [int(position) for position in selection.support],
        "shapes": {term.name: term.shape for term in record.model.terms},
        "response": record.model.response,
        "labels": record.model.labels,
        "cutpoints": record.model.cutpoints,
        "noise": msgspec.to_builtins(record.noise),
        **{name: getattr(record, name) for name in _FROM_RECORD},
    }


def show_json(content: Any) -> None:
    import json

    from bicsel.model.storage import json_safe

    print(json.dumps(json_safe(content), indent=2))
