"""Stata, SPSS and SAS files."""

import io
from typing import Any

import polars as pl

from bicsel.errors import InputError
from bicsel.io.formats.conversion import without_codes
from bicsel.io.formats.reader import File
from bicsel.io.frames import FrameSource
from bicsel.support import extras, listed

_READERS = {"stata": "read_dta", "spss": "read_sav", "sas": "read_sas7bdat", "sas-transport": "read_xport"}


def read(file: File) -> FrameSource:
    kind, options, notes = file.format, file.options, file.notes
    pyreadstat = extras.require("pyreadstat", "Reading a Stata, SPSS or SAS file")
    parse = getattr(pyreadstat, _READERS[kind])
    try:
        frame, about = parse(
            io.BytesIO(file.content), **(how := {"encoding": options.encoding, "output_format": "polars"})
        )
        if times := [name for name, dtype in frame.schema.items() if dtype == pl.Time]:  # which start again at 24 hours
            numbers = parse(io.BytesIO(file.content), disable_datetime_conversion=True, **how)[0]
            frame = frame.with_columns(numbers[times] / (86_400_000 if kind == "stata" else 86_400))
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"Cannot read the file as format {kind}: {error}.") from error
    frame = without_codes(frame, options.missing_values)
    if options.value_labels is False:
        return FrameSource(frame)
    factors, partly = [], []
    for name, labels in about.variable_value_labels.items():
        codes = frame[name].drop_nulls().unique().sort().to_list()
        if codes and all(code in labels for code in codes):
            factors.append(_labelled(frame[name], codes, labels))
        elif any(code in labels for code in codes):
            partly.append(name)
    if factors:
        names = listed([factor.name for factor in factors])
        notes.append(f"Read as labels: {names}. To use their codes as numbers, give --no-value-labels.")
    if partly:
        notes.append(f"Only some codes have labels in {listed(partly)}. Check that none stands for a missing value.")
    # Value labels keep the order of their codes, which does not say that they rise.
    return FrameSource(frame.with_columns(factors), unordered=[factor.name for factor in factors])


def _labelled(column: pl.Series, codes: list[Any], labels: dict[Any, str]) -> pl.Series:
    """A factor whose levels are in the order of their codes."""
    words = [labels[code] for code in codes]
    if len(set(words)) < len(words):
        words = [f"{word} ({code})" for word, code in zip(words, codes, strict=True)]
    return column.replace_strict(codes, words, return_dtype=pl.Enum(words))
