"""Flags made from the fields of `Options` and `FileOptions`, and their values read back."""

import argparse
import ast
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import Field, fields
from typing import Any

from bicsel.criteria import CRITERIA
from bicsel.errors import InputError
from bicsel.families import FAMILIES
from bicsel.options.methods import PENALTIES
from bicsel.options.quantile import Quantile
from bicsel.support import read_bytes, require_choice

_PARAMETERIZED: dict[str, Mapping[str, Any]] = {
    "method": PENALTIES,
    "criterion": CRITERIA,
    "family": {Quantile.name: Quantile},
}
_HOW_TO_READ: dict[str, dict[str, Any]] = {
    **{kind: {"metavar": "NAME"} for kind in ("method", "criterion", "choice", "family")},
    "columns": {"metavar": "A,B", "action": "append"},
    "per-column": {"metavar": "A=V,B=V", "action": "append"},
    "values": {"metavar": "A,B,C", "action": "append"},
    "column": {"metavar": "COLUMN"},
    "switch": {"action": argparse.BooleanOptionalAction},
    "integer": {"metavar": "N", "type": int},
    "number": {"metavar": "X", "type": float},
    "file": {"metavar": "FILE"},
    "text": {"metavar": "TEXT"},
}


def add_flags(parser: argparse.ArgumentParser, title: str, options: Any, only: Collection[str] = ()) -> None:
    """One flag for each field of the dataclass `options`, or for `only` some."""
    group = parser.add_argument_group(title)
    for option in (option for option in fields(options) if option.name in only or not only):
        text, choices = option.metadata["help"], _choices(option)
        if choices:
            text += f" One of: {', '.join(choices)}."
        if takers := _with_parameters(option.metadata["kind"]):
            text += f" With parameters: {takers}."
        group.add_argument(_flag(option), help=text.replace("%", "%%"), **_HOW_TO_READ[option.metadata["kind"]])


def read_flags(arguments: argparse.Namespace, options: Any, names: Sequence[str] = ()) -> dict[str, Any]:
    """The fields that were given, as keyword arguments. The data's `names` tell a name from a list or a position."""
    given = {}
    for option in fields(options):
        if (value := getattr(arguments, option.name, None)) is None:
            continue
        kind = option.metadata["kind"]
        if kind in _PARAMETERIZED:
            value = _with_values(option, value)
        elif option.name == "names" and len(value) == 1 and os.path.isfile(value[0]):
            value = read_bytes(value[0]).decode("utf-8-sig", "replace").split("\n")
            value = [line.strip() for line in value if line.strip()]
        elif kind == "values":
            value = value if len(value) > 1 else _split(value[0])  # a class with a comma in it needs one flag each
        elif kind == "choice":
            require_choice(_flag(option), value, _choices(option))
        elif kind == "columns":
            value = (
                "all" if option.name in ("smooth", "interactions") and value == ["all"] else columns(value, set(names))
            )
        elif kind == "per-column" and value[0].lower().endswith(".gmt") and len(value) == 1:
            (value,) = value
        elif kind == "per-column" and len(value) == 1 and "=" not in value[0] and os.path.isfile(value[0]):
            value = _from_table(_flag(option), value[0])
        elif kind == "per-column":
            value = _per_column(_flag(option), value, set(names))
        given[option.name] = value
    return given


def columns(texts: Sequence[str], names: Collection[str]) -> list[str | int]:
    items = [item for text in texts for item in ([text] if text in names else _split(text))]
    return [_column(item, names) for item in items]


def _split(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _column(text: str, names: Collection[str]) -> str | int:
    return int(text) if text.isdecimal() and text not in names else text


def _per_column(flag: str, texts: Sequence[str], names: Collection[str]) -> dict[str | int, str] | list[str]:
    items = [item for text in texts for item in ([text] if text.rpartition("=")[0] in names else _split(text))]
    pairs = [item.rpartition("=") for item in items]
    if all(sign for _, sign, _ in pairs):
        return {_column(name.strip(), names): value.strip() for name, _, value in pairs}
    if any(sign for _, sign, _ in pairs):
        raise InputError(f"{flag} takes NAME=VALUE for some columns, or one value for every column, but not a mix.")
    return items


def _from_table(flag: str, path: str) -> dict[str, Any]:
    """For more columns than a command line holds."""
    from bicsel.io.formats.options import FileOptions
    from bicsel.io.formats.reader import File

    table = File(path, FileOptions()).open()
    if len(table.names) != 2:
        raise InputError(f"The file for {flag} needs two columns, of names and values. {path} has {len(table.names)}.")
    return dict(zip(map(str, table.series(0)), table.series(1), strict=True))


def _choices(option: Field[Any]) -> tuple[str, ...]:
    return ("auto", *FAMILIES) if option.metadata["kind"] == "family" else option.metadata["choices"]


def _flag(option: Field[Any]) -> str:
    return "--" + option.name.replace("_", "-")


def _parameters(kind: Any) -> dict[str, Any]:
    return {item.name: item.default for item in fields(kind) if item.repr}


def _signature(name: str, kind: Any) -> str:
    return f"{name}({', '.join(f'{key}={value}' for key, value in _parameters(kind).items())})"


def _with_parameters(kind: str) -> str:
    takers = {name: value for name, value in _PARAMETERIZED.get(kind, {}).items() if _parameters(value)}
    return ", ".join(f"'{_signature(name, value)}'" for name, value in takers.items())


def _with_values(option: Field[Any], text: str) -> Any:
    """A name as it is, and "scad(a=3)" as the value SCAD(a=3)."""
    name, bracket, rest = text.partition("(")
    name = name.strip().lower()
    require_choice(option.name, name, _choices(option))
    if not bracket:
        return name
    kind = _PARAMETERIZED[option.metadata["kind"]].get(name)
    if kind is None or not _parameters(kind):
        raise InputError(f"The {option.name} {name!r} takes no parameters.")
    try:
        call: Any = ast.parse(f"f({rest.replace('true', 'True').replace('false', 'False')}", mode="eval").body
        keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        return kind(*map(ast.literal_eval, call.args), **keywords)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, AttributeError):
        raise InputError(f"Cannot read {_flag(option)} {text!r}. Write it like '{_signature(name, kind)}'.") from None
