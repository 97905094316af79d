"""What the commands that select many times have in common."""

import argparse
from typing import Any

from bicsel.cli import data, tables
from bicsel.support import collector


def add_arguments(parser: argparse.ArgumentParser, usage: str = "") -> None:
    parser.usage = f"%(prog)s DATA --response COLUMN {usage}[options]"
    parser.add_argument("--clusters", metavar="COLUMN", help="Rows with one value here belong together.")
    tables.add_outputs(parser)
    data.add_job(parser)


def run(arguments: argparse.Namespace, function: str, *own: str) -> Any:
    """Call bicsel's `function` with the job and those of the command's `own` flags that were given."""
    tables.check(arguments, arguments.data)
    given = {name: value for name in (*own, "clusters") if (value := getattr(arguments, name)) is not None}
    if "seed" in own:
        arguments.seed = None  # it draws the rows here, under any criterion
    X, y, options = data.read_job(arguments)
    with collector.loading():
        from bicsel.api import studies
    result = getattr(studies, function)(X, y, **given, **options)
    tables.write(result, arguments)
    return result
