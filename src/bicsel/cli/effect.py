"""Estimate one term's effect, with an interval that allows for the selection of controls.

examples:
  bicsel effect salaries.csv --response salary --term gender
  bicsel effect trial.dta --response days --event died --term treatment --clusters site --level 0.9
"""

import argparse

from bicsel.cli import studies


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--term", required=True, metavar="NAME", help="The column, group or pair whose effect is wanted."
    )
    parser.add_argument("--level", type=float, metavar="X", help="The interval's coverage (default 0.95).")
    studies.add_arguments(parser, "--term NAME ")


def run(arguments: argparse.Namespace) -> None:
    studies.run(arguments, "effect", "term level", "term controls level notes table")
