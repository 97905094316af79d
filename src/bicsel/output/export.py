"""A table as CSV, Markdown, LaTeX or aligned text. Whatever a cell or a heading holds stays text."""

import csv
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bicsel.errors import InputError
from bicsel.model.intervals import HIGH, LOW
from bicsel.support import Columns, StrPath, printable, replacing, require_choice

SUFFIXES = {".csv": "csv", ".md": "markdown", ".tex": "latex", ".txt": "text"}
_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}",  # a row's \\ would take [ and *
}  # fmt: skip
_SIGNS = {"\u2264": "le", "\u2265": "ge", "\u2260": "ne", "\u2248": "approx", "\u221e": "infty", "\u03bb": "lambda"}
_CAPITALS = ("Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega")
_TITLES = {
    "std_error": "Standard error", "low": "Lower limit", "high": "Upper limit", "p_value": "P-value",
    "drop_cost": "Cost of dropping", "stand_in": "Best stand-in", "stand_in_cost": "Cost of stand-in",
    "cn_from": "Penalty from", "cn_to": "Penalty to", "chi_square": "Chi-square", "df": "df", "fdr": "FDR",
    "std_error_of_difference": "Standard error of the difference", "name": "Coefficient",
}  # fmt: skip


def export(table: Any, path: StrPath) -> None:
    """Write any frame or result `table` to `path`, in the format that its ending says: .csv, .md, .tex or .txt."""
    text = format_table(table, style_of(path))
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def format_table(table: Any, style: str = "markdown") -> str:
    """A `table` in the `style` "csv", "markdown", "latex" (for booktabs) or "text". Only CSV keeps every digit."""
    from bicsel.output.frames import to_columns  # the summary uses this module, and needs no frame library

    require_choice("style", style, _WRITERS)
    return _WRITERS[style](to_columns(table))


def style_of(path: StrPath) -> str:
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"Cannot tell a table's format from {path}. End the name in one of: {', '.join(SUFFIXES)}.")
    return SUFFIXES[suffix]


def shown(value: Any) -> str:
    """A cell for a person to read."""
    if _is_empty(value):
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value + 0.0:.4g}"
    return printable(str(value))


def title_of(name: str) -> str:
    """A column's heading for a person."""
    name = re.sub(r"_ratio_(low|high)$", r"_ratio, \1er limit", name.removesuffix("_ignoring_selection"))
    return _TITLES.get(name) or name[:1].upper() + name[1:].replace("higher limit", "upper limit").replace("_", " ")


def is_numeric(values: list[Any]) -> bool:
    return all(isinstance(value, int | float | None) and not isinstance(value, bool) for value in values)


def _is_empty(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or value != value


def _csv(columns: Columns) -> str:
    def cell(value: Any) -> Any:
        is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
        return "" if _is_empty(value) else "'" + value if is_formula else value  # a spreadsheet would run it

    lines: list[str] = []  # with its usual line end, the writer quotes a cell that has either part of that
    rows = [columns, *zip(*columns.values(), strict=True)]
    csv.writer(SimpleNamespace(write=lines.append)).writerows(map(cell, row) for row in rows)
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def _aligned(columns: Columns, escape: Callable[[str], str], least: int = 0) -> list[tuple[str, ...]]:
    """The heading and the rows, with each column padded to one width."""
    padded = []
    for name, values in columns.items():
        cells = [escape(shown(value)) for value in (name, *values)]
        width, pad = max(least, *map(len, cells)), str.rjust if is_numeric(values) else str.ljust
        padded.append([pad(cell, width) for cell in cells])
    return list(zip(*padded, strict=True))


def _text(columns: Columns) -> str:
    return "".join("  ".join(row).rstrip() + "\n" for row in _aligned(columns, str))


def _markdown(columns: Columns) -> str:
    # An underscore inside a word is never emphasis, and reads better bare.
    special = re.compile(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])")
    heading, *rows = _aligned(columns, lambda text: special.sub(r"\\\g<0>", text), 3)
    ends = (":" if is_numeric(values) else "-" for values in columns.values())
    rule = tuple("-" * (len(cell) - 1) + end for cell, end in zip(heading, ends, strict=True))
    return "".join(f"| {' | '.join(row)} |\n" for row in (heading, rule, *rows))


def _for_a_page(columns: Columns) -> Columns:
    """A table of coefficients without the columns that the others imply. Its limits are then those of any ratio."""
    if not {"name", "term", "shape", "kept", LOW, HIGH} <= columns.keys():
        return columns
    implied = {"term", "shape"} if all(map(str.startswith, columns["name"], columns["term"])) else set()
    implied |= set() if any(map(all, zip(columns["kept"], columns["term"], strict=True))) else {"kept"}
    if ratio := next((name for name in columns if f"{name}_low" in columns and f"{name}_high" in columns), None):
        columns = {name: values for name, values in columns.items() if name not in (LOW, HIGH)}
        columns |= {LOW: columns.pop(f"{ratio}_low"), HIGH: columns.pop(f"{ratio}_high")}
    return {name: values for name, values in columns.items() if name not in implied}


def _latex(columns: Columns) -> str:
    is_ours = "term" in columns or "measure" in columns or not _TITLES.keys().isdisjoint(columns.keys() - {"name"})
    columns = _for_a_page(columns)
    titled = {title_of(name) if is_ours else name: values for name, values in columns.items()}
    titled = titled if len(titled) == len(columns) else columns
    heading, *rows = (" & ".join(row) + r" \\" for row in _aligned(titled, _for_latex))
    layout = "".join("r" if is_numeric(values) else "l" for values in columns.values())
    lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", heading, r"\midrule", *rows, r"\bottomrule"]
    if any(name.endswith("_ignoring_selection") for name in columns):
        lines.append(rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize Errors and limits ignore the selection.}}")
    return "\n".join([*lines, r"\end{tabular}", ""])


def _for_latex(text: str) -> str:
    if number := re.fullmatch(r"(-?)(?:([\d.]+)(?:e([+-]\d+))?|inf)", text):
        sign, digits, power = number.groups()
        body = r"\infty" if digits is None else digits + (rf" \times 10^{{{int(power)}}}" if power else "")
        return text if body == text else f"${sign}{body}$"
    return "".join(map(_latex_character, text))


def _latex_character(character: str) -> str:
    """pdfLaTeX takes accented Latin letters as they are, but no Greek ones."""
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER ([A-Z]+)", unicodedata.name(character, ""))
    if character in _SIGNS or (greek and greek[1] == "SMALL" and greek[2] != "OMICRON"):
        return rf"$\{_SIGNS.get(character) or (greek and greek[2].lower())}$"
    if greek and (name := greek[2].title().replace("Lamda", "Lambda")) in _CAPITALS:
        return rf"$\{name}$"
    return _LATEX.get(character, character)


_WRITERS = {"csv": _csv, "markdown": _markdown, "latex": _latex, "text": _text}
