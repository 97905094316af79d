"""Count how often each term is selected on subsamples of the rows.

examples:
  bicsel stability genes.csv.gz --response y
  bicsel stability visits.csv --response pain --clusters patient --samples 200 --seed 1 --output stability.tex
"""

import argparse

from bicsel.cli import studies


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--samples", type=int, metavar="N", help="The number of subsamples (default 100).")
    parser.add_argument("--fraction", type=float, metavar="X", help="Each one's share of the rows (default 0.5).")
    studies.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    studies.run(arguments, "stability", "samples fraction seed")
