"""Stata, SPSS and SAS files."""

import io
from dataclasses import replace
from typing import Any

import polars as pl

from bicsel.errors import InputError
from bicsel.io.formats.reader import File
from bicsel.io.frames import FrameSource
from bicsel.io.vectors import Labels, Vector
from bicsel.support import extras, listed

_READERS = {"stata": "read_dta", "spss": "read_sav", "sas": "read_sas7bdat", "sas-transport": "read_xport"}


class _ValueLabelled(FrameSource):
    """Value labels keep the order of their codes, which does not say that they rise."""

    def column(self, index: int) -> Vector:
        return replace(values, ordered=False) if isinstance(values := super().column(index), Labels) else values


def read(file: File) -> FrameSource:
    kind, options, notes = file.format, file.options, file.notes
    pyreadstat = extras.require("pyreadstat", "Reading a Stata, SPSS or SAS file")
    parse = getattr(pyreadstat, _READERS[kind])
    try:
        frame, about = parse(io.BytesIO(file.content), encoding=options.encoding, output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(f"Cannot read the file as format {kind}: {error}.") from error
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
    return _ValueLabelled(frame.with_columns(factors))


def _labelled(column: pl.Series, codes: list[Any], labels: dict[Any, str]) -> pl.Series:
    """A factor whose levels are in the order of their codes."""
    words = [labels[code] for code in codes]
    if len(set(words)) < len(words):
        words = [f"{word} ({code})" for word, code in zip(words, codes, strict=True)]
    return column.replace_strict(codes, words, return_dtype=pl.Enum(words))
