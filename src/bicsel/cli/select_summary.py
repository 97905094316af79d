"""Find which variables matter, from their own z-scores and their correlations.

examples:
  bicsel select-summary locus.tsv locus.ld --n 50000 --show credible-sets
  bicsel select-summary statistics.csv correlations.npy --n 574 --report locus.html

STATISTICS has a row for each variable, and a column z, or the columns beta and se. Names, n, the chromosome and the
position are read under their usual headers. If CORRELATIONS has names too, the two are matched by name.
"""

import argparse

from bicsel.cli import flags, output, terminal
from bicsel.options.options import WITHOUT_ROWS, Options
from bicsel.support import collector


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s STATISTICS CORRELATIONS [--n N] [options]"
    parser.add_argument("statistics", metavar="STATISTICS", help="A table of z-scores, or of effects and errors.")
    parser.add_argument("correlations", metavar="CORRELATIONS", help="A square matrix of signed correlations.")
    parser.add_argument(
        "--n", metavar="N", type=float, help="The rows behind the statistics (default: their column n)."
    )
    output.add_outputs(parser)
    flags.add_flags(parser, "selection", Options, WITHOUT_ROWS)


def run(arguments: argparse.Namespace) -> None:
    output.check_outputs(arguments, arguments.statistics, arguments.correlations)
    Options.of(options := flags.read_flags(arguments, Options))
    with collector.loading():
        from bicsel.api.summaries import select_summary
        from bicsel.io.formats.options import FileOptions
        from bicsel.io.formats.reader import File

    table = (file := File(arguments.statistics, FileOptions())).open()
    for note in file.notes:
        terminal.note(note)
    output.deliver(select_summary(table, arguments.correlations, arguments.n, **options), arguments)
