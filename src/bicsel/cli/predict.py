"""Score new data with a saved model.

examples:
  bicsel predict model.json new_houses.csv
  bicsel predict model.json new_houses.csv --id address --output prices.csv
  bicsel predict survival.json patients.csv --times 90,365

The result is a CSV with a row for each row of DATA, in order. Its column "prediction" is the mean response: a value,
the probability of the event, an expected count, or for Cox the relative risk. It is NaN where a needed cell is empty.
"""

import argparse
import sys
from typing import Any

from bicsel.cli import data, flags
from bicsel.errors import InputError
from bicsel.support import replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL.json DATA [options]"
    parser.add_argument("model", metavar="MODEL.json", help="A model that bicsel select --save wrote.")
    parser.add_argument("--output", metavar="PREDICTIONS.csv", help="Write to this file, not to standard output.")
    parser.add_argument("--id", metavar="A,B", action="append", default=[], help="Columns to copy to the output.")
    parser.add_argument("--offset", metavar="COLUMN", help="The offset, if its name is not what it was in training.")
    parser.add_argument("--times", metavar="T,T", help="For Cox: add the probability of surviving each of these times.")
    data.add_data(parser)


def run(arguments: argparse.Namespace) -> None:
    import polars as pl

    from bicsel.io.names import Finder
    from bicsel.model import prediction
    from bicsel.model.storage import read_record

    data.check_output(arguments.output, arguments.data, arguments.model)
    model = read_record(arguments.model).model
    factors = [column.name for column in model.columns if column.levels is not None]
    factors += [effects.name for effects in model.effects]
    frame = data.read_data(arguments, [*factors, *map(str, flags.columns(arguments.id, ()))])

    results = {"prediction": prediction.predict(model, frame, arguments.offset)}
    if arguments.times is not None:
        times = [time.strip() for time in arguments.times.split(",")]
        curves = prediction.survival(model, frame, times, arguments.offset)
        results |= {f"survival_{time}": curve for time, curve in zip(times, curves.T, strict=True)}
    copied = sorted(Finder(frame.names).many("--id", flags.columns(arguments.id, frame.names))[0])
    identifiers = [_as_text_cells(pl.Series(frame.names[position], frame.series(position))) for position in copied]
    for name in results.keys() & {column.name for column in identifiers}:
        raise InputError(f"--id cannot copy {name!r}, as the output has a column of that name. Rename it.")
    table = pl.DataFrame([*identifiers, *(pl.Series(name, values) for name, values in results.items())])
    if arguments.output is None:
        sys.stdout.write(table.write_csv())
    else:
        with replacing(arguments.output) as temporary:
            table.write_csv(temporary)


def _as_text_cells(column: Any) -> Any:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    import polars as pl

    if not column.dtype.is_numeric():
        column = column.cast(pl.String)
        is_formula = column.str.contains(r"^[=+\-@\t\r]") & column.cast(pl.Float64, strict=False).is_null()
        column = ("'" + column).zip_with(is_formula.fill_null(False), column).alias(column.name)
    return column.alias("'" + column.name) if column.name.startswith(("=", "+", "-", "@")) else column
