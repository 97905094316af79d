"""How a command hands over a table: as text, as JSON, and as a file."""

import argparse
from typing import Any

from bicsel.cli import terminal
from bicsel.cli.data import check_output
from bicsel.errors import InputError

MOST_ROWS = 30  # on the terminal


def add_outputs(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
    add_output(group)


def add_output(group: Any) -> None:
    group.add_argument("--output", metavar="FILE", help="Write the whole table as .csv, .md, .tex or .txt.")


def check(arguments: argparse.Namespace, *inputs: str) -> None:
    """Before the work starts."""
    if arguments.output is not None:
        from bicsel.output.export import style_of

        style_of(arguments.output)
        check_output(arguments.output, *inputs)


def write(table: Any, arguments: argparse.Namespace) -> None:
    if arguments.output is not None:
        from bicsel.output.export import export

        export(table, arguments.output)


def as_rows(table: Any) -> list[dict[str, Any]]:
    from bicsel.output.frames import to_columns

    columns = to_columns(table)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def show(table: Any) -> None:
    from bicsel.output.export import format_table

    lines = format_table(table, "text").splitlines()
    terminal.show("\n".join(lines[: MOST_ROWS + 1]))
    if len(lines) > MOST_ROWS + 1:
        terminal.note(f"{len(lines) - MOST_ROWS - 1:,} more rows are not shown. --output or --json gives them all.")


def split_term(text: str) -> tuple[str, str | None]:
    """The kind of table or plot, and the term in curve:age."""
    kind, colon, term = text.partition(":")
    if colon and (kind != "curve" or not term):
        raise InputError(f"Cannot read {text!r}. Only a curve takes a term, as in curve:age.")
    if kind == "curve" and not colon:
        raise InputError("Say which term's curve, as in curve:age.")
    return kind, term or None
