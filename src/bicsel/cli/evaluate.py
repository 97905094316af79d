"""Measure how well the selected model predicts, selecting anew without each fold.

examples:
  bicsel evaluate houses.csv --response price
  bicsel evaluate houses.csv --response price --criterion cv --folds 5 --repeats 4 --clusters street
"""

import argparse

from bicsel.cli import studies


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, metavar="N", help="The number of folds (default 10).")
    parser.add_argument("--repeats", type=int, metavar="N", help="How often to split the rows anew (default 1).")
    studies.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    studies.run(arguments, "evaluate", "folds repeats seed", "metrics baseline explained size unseen notes table folds")
