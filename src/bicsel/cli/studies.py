"""What the commands that select many times have in common."""

import argparse

from bicsel.cli import data, output, tables, terminal
from bicsel.support import collector


def add_arguments(parser: argparse.ArgumentParser, usage: str = "") -> None:
    parser.usage = f"%(prog)s DATA (--response COLUMN | --formula TEXT) {usage}[options]"
    tables.add_outputs(parser)
    data.add_job(parser)


def run(arguments: argparse.Namespace, function: str, own: str, members: str = "") -> None:
    """Call bicsel's `function` with the job and those of the command's `own` flags that were given, and show it.

    `members` are those of the result that go into JSON. With none, the result is a table.
    """
    tables.check(arguments, *data.inputs(arguments))
    given = {name: value for name in own.split() if (value := getattr(arguments, name)) is not None}
    if "seed" in own:
        arguments.seed = None  # it draws the rows here, under any criterion
    X, y, options = data.read_job(arguments)
    with collector.loading():
        from bicsel.api import studies
    result = getattr(studies, function)(X, y, **given, **options)
    tables.write(result, arguments)
    if arguments.json:
        found = {name: getattr(result, name) for name in members.split()} or {"table": result}
        output.show_json(found | {name: tables.as_rows(found[name]) for name in found.keys() & {"table", "folds"}})
    elif members:
        terminal.show(str(result))
    else:
        tables.show(result)
