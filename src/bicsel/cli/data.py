"""The arguments that say which data to read, and the job that they and the options of `select` describe."""

import argparse
import os
from collections.abc import Sequence
from typing import Any

from bicsel.cli import flags, terminal
from bicsel.errors import InputError
from bicsel.io.formats.options import FileOptions
from bicsel.options.options import Options
from bicsel.support import collector, require_writable


def add_data(parser: argparse.ArgumentParser) -> None:
    text = (
        "A CSV or TSV file (also .gz, .bz2, .xz, .zip), Excel, Stata, SPSS or SAS; - is standard input. "
        "Of any size: Parquet (a file, a folder or a quoted glob), .npy, or one or more PLINK .bed files."
    )
    parser.add_argument("data", metavar="DATA", nargs="+", help=text)
    flags.add_flags(parser, "reading the file (detected unless given)", FileOptions)


def read_data(arguments: argparse.Namespace, as_text: Sequence[str] = (), keeps_rows: bool = False) -> Any:
    with collector.loading():
        from bicsel.io.formats.reader import File

    path, *others = arguments.data
    file = File(path, FileOptions(**flags.read_flags(arguments, FileOptions)), as_text, keeps_rows, others)
    source = file.open()
    for note in file.notes:
        terminal.note(note)
    return source


def add_job(parser: argparse.ArgumentParser) -> None:
    """The arguments of any command that runs a selection on a file."""
    either = parser.add_mutually_exclusive_group(required=True)
    either.add_argument(
        "--response", metavar="COLUMN", help="What to explain; for Cox, the time. In select, a pattern names many."
    )
    either.add_argument("--formula", metavar="TEXT", help="The response and the candidates: 'log(y) ~ . + a:b'.")
    parser.add_argument("--event", metavar="COLUMN", help="For Cox: 1 for an event, 0 for a censored time.")
    parser.add_argument("--start", metavar="COLUMN", help="For Cox: the time from which a row is at risk.")
    flags.add_flags(parser, "selection", Options)
    add_data(parser)


def read_job(arguments: argparse.Namespace) -> tuple[Any, Any, dict[str, Any]]:
    """X, y and the keyword arguments for `select`."""
    early = flags.read_flags(arguments, Options)
    Options.of(early)  # a mistake in the options should not wait for a large file
    if arguments.formula is not None and "~" not in arguments.formula:
        raise InputError("A formula has a ~, with the response before it and the terms after it: 'y ~ a + b'.")
    if arguments.formula is not None and (arguments.event or arguments.start):
        raise InputError("With --formula, a Cox model's response is written Surv(time, event) ~ ...")
    if arguments.start is not None and arguments.event is None:
        raise InputError("--start is for a Cox model, which needs --event too.")
    frame = read_data(arguments, [name for name in early.get("categorical", ()) if isinstance(name, str)])
    times = tuple(name for name in (arguments.start, arguments.response, arguments.event) if name is not None)
    from bicsel.io.formats.joining import may_be_turned

    if may_be_turned(frame, times):
        raise InputError(
            f"{arguments.response!r} is no column, but is the label of a row. If rows are variables, give --transpose."
        )
    response = times if len(times) > 1 else arguments.formula or arguments.response
    return frame, response, flags.read_flags(arguments, Options, [*frame.names, *early.get("names", ())])


def inputs(arguments: argparse.Namespace) -> list[str]:
    return [*arguments.data, *filter(None, [arguments.table])]


def check_output(path: str | None, *inputs: str) -> None:
    """Before the work starts."""
    if path is None:
        return
    require_writable(path)
    if os.path.isfile(path) and any(os.path.isfile(given) and os.path.samefile(path, given) for given in inputs):
        raise InputError(f"{path} is an input of this command, and would be overwritten. Choose another name.")
