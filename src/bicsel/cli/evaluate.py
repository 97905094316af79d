"""Measure how well the selected model predicts, selecting anew without each fold.

examples:
  bicsel evaluate houses.csv --response price
  bicsel evaluate houses.csv --response price --criterion cv --folds 5 --repeats 4 --clusters street
"""

import argparse

from bicsel.cli import output, studies, tables, terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, metavar="N", help="The number of folds (default 10).")
    parser.add_argument("--repeats", type=int, metavar="N", help="How often to split the rows anew (default 1).")
    studies.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    result = studies.run(arguments, "evaluate", "folds", "repeats", "seed")
    if arguments.json:
        plain = {name: getattr(result, name) for name in ("metrics", "baseline", "explained", "size", "unseen")}
        output.show_json(plain | {"table": tables.as_rows(result), "folds": tables.as_rows(result.folds)})
    else:
        terminal.show(str(result))
