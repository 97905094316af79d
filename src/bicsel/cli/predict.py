"""Score new data with a saved model.

examples:
  bicsel predict model.json new_houses.csv
  bicsel predict model.json new_houses.csv --id address --output prices.csv
  bicsel predict model.json new_houses.csv --interval 0.95
  bicsel predict survival.json patients.csv --times 90,365

The result is a CSV with a row for each row of DATA, in order. Its column "prediction" is the mean response: a value,
the probability of the event, an expected count, or for Cox the relative risk. It is NaN where a needed cell is empty.
For several classes it is the likeliest one, and each class's probability follows.
"""

import argparse
import math
from typing import Any

from bicsel.cli import data, flags, terminal
from bicsel.errors import InputError
from bicsel.support import replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL.json DATA [options]"
    parser.add_argument("model", metavar="MODEL.json", help="A model that bicsel select --save wrote.")
    parser.add_argument("--output", metavar="PREDICTIONS.csv", help="Write to this file, not to standard output.")
    parser.add_argument("--id", metavar="A,B", action="append", default=[], help="Columns to copy to the output.")
    parser.add_argument("--offset", metavar="COLUMN", help="The offset, if its name is not what it was in training.")
    parser.add_argument("--times", metavar="T,T", help="For Cox: add the probability of surviving each of these times.")
    parser.add_argument("--interval", metavar="X", type=float, help="Add where this share of new responses should lie.")
    parser.add_argument("--trials", metavar="COLUMN", help="For that: the trials, if their name is not as in training.")
    data.add_data(parser)


def run(arguments: argparse.Namespace) -> None:
    import polars as pl

    from bicsel.io.names import Finder
    from bicsel.model.storage import read_record
    from bicsel.model.survival import survival

    data.check_output(arguments.output, *data.inputs(arguments), arguments.model)
    model = (record := read_record(arguments.model)).model
    factors = [column.name for column in model.inputs if column.levels is not None]
    factors += [effects.name for effects in model.effects] + [each.name for each in model.strata]
    factors = [name for name in factors if name not in model.derived]
    frame = data.read_data(arguments, [*factors, *map(str, flags.columns(arguments.id, ()))], True)

    results = _predictions(record, frame, arguments)
    if arguments.times is not None:
        times = [time.strip() for time in arguments.times.split(",")]
        curves = survival(model, frame, times, arguments.offset)
        results |= {f"survival_{time}": curve for time, curve in zip(times, curves.T, strict=True)}
    copied = sorted(Finder(frame.names).many("--id", flags.columns(arguments.id, frame.names))[0])
    identifiers = [_as_text_cells(pl.Series(frame.names[position], frame.series(position))) for position in copied]
    for name in results.keys() & {column.name for column in identifiers}:
        raise InputError(f"--id cannot copy {name!r}, as the output has a column of that name. Rename it.")
    table = pl.DataFrame([*identifiers, *(_as_text_cells(pl.Series(name, values)) for name, values in results.items())])
    if arguments.output is None:
        terminal.write_exactly(table.write_csv())
    else:
        with replacing(arguments.output) as temporary:
            table.write_csv(temporary)


def _predictions(record: Any, frame: Any, arguments: argparse.Namespace) -> dict[str, Any]:
    from bicsel.model.new_responses import prediction_intervals
    from bicsel.model.prediction import predict

    if arguments.interval is not None:
        return prediction_intervals(record, frame, arguments.interval, arguments.offset, trials=arguments.trials)
    if arguments.trials is not None:
        raise InputError("--trials has no effect without --interval.")
    values, labels = predict(record.model, frame, arguments.offset), record.model.labels
    if values.ndim == 1:
        return {"prediction": values}
    best = zip(values.argmax(axis=1).tolist(), values[:, 0].tolist(), strict=True)
    likeliest = [None if math.isnan(chance) else str(labels[at]) for at, chance in best]
    return {"prediction": likeliest} | {f"probability_{name}": own for name, own in zip(labels, values.T, strict=True)}


def _as_text_cells(column: Any) -> Any:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    import polars as pl

    if not column.dtype.is_numeric():
        column = column.cast(pl.String)
        is_formula = column.str.contains(r"^[=+\-@\t\r]") & column.cast(pl.Float64, strict=False).is_null()
        column = ("'" + column).zip_with(is_formula.fill_null(False), column).alias(column.name)
    return column.alias("'" + column.name) if column.name.startswith(("=", "+", "-", "@")) else column
