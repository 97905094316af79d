"""The words of a formula, each of which knows its place; and the expression that a call such as log(x + 1) spells."""

import ast
import re
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, NamedTuple

from bicsel.errors import InputError
from bicsel.formulas.expressions import FUNCTIONS, OPERATORS, Expression, column, number
from bicsel.io.names import Finder, suggestion
from bicsel.io.vectors import label_text
from bicsel.support import printable

MOST_DEGREE, MOST_LAG, LONGEST_CALL = 12, 1000, 1000
WHOLE_TERMS = ("s", "poly", "offset", "strata", "Surv", "cbind")  # which cannot be another function's argument
CALLABLE = ("I", "C", "lag", *WHOLE_TERMS, *(name for name in FUNCTIONS if name not in (*OPERATORS, "poly")))
_SYNONYMS = {
    "factor": "C", "as.factor": "C", "ceiling": "ceil", "arcsinh": "asinh", "minimum": "pmin", "maximum": "pmax",
    "where": "ifelse", "standardize": "scale",
}  # fmt: skip
_SIGNS = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Mod: "%", ast.Eq: "==", ast.NotEq: "!=",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.And: "&", ast.Or: "|",
}  # fmt: skip
# As in R, ^ is a power, and & and | bind less tightly than a comparison.
_IN_PYTHON = {"^": "**", "&": " and ", "|": " or ", "%%": "%", "TRUE": "True", "FALSE": "False"}
_PIECES = re.compile(r"""'[^']*'|"[^"]*"|`([^`]*)`|(?<![\w.])([^\W\d][\w.]*)(\s*\(|\s*=(?!=))?|%%|[&|^]""")


class Word(NamedTuple):
    formula: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.formula[self.start : self.end]

    def fault(self, message: str, piece: str = "") -> InputError:
        """With marks under the word, or under that piece of it."""
        start = self.start + self.text.index(piece) if piece and piece in self.text else self.start
        end, first = start + len(piece) if piece and piece in self.text else self.end, max(start - 40, 0)
        before, own, after = (
            printable(re.sub(r"\s", " ", part))
            for part in (self.formula[first:start], self.formula[start:end][:80], self.formula[end : end + 30])
        )
        before, after = "..." * bool(first) + before, after + "..." * (end + 30 < len(self.formula))
        marks = " " * len(before) + "^" * max(len(own), 1)
        return InputError(
            f"The formula has a fault at character {start + 1}. {message}\n  {before}{own}{after}\n  {marks}"
        )


class Call:
    """A word that calls a function. Python's parser only finds its shape, of which the listed parts are taken."""

    def __init__(self, word: Word, finder: Finder, clock: Callable[[], list[Expression]]) -> None:
        """`clock` gives the time and the series, for a lag."""
        self.word, self.finder, self.clock, self.columns = word, finder, clock, list[str]()
        text = word.text if word.text[0] != "{" else f"I({word.text[1:-1]})"
        if len(text) > LONGEST_CALL:
            raise word.fault(f"One term may have {LONGEST_CALL:,} characters. Work it out as a column first.")
        try:
            self.root: Any = ast.parse(_PIECES.sub(self._in_python, " ".join(text.splitlines())), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise word.fault("This cannot be read. Put a name that has spaces or signs in `backticks`.") from None

    def _in_python(self, match: re.Match[str]) -> str:
        quoted, name, ending = match.groups()
        if ending or (quoted is None and (name is None or self.finder.position(name) is None)):
            return _IN_PYTHON.get(match[0], match[0].replace("as.factor", "factor"))
        self.columns.append(name or quoted)
        return f"_{len(self.columns) - 1}"

    def name_of(self, node: ast.expr) -> str:
        """As a term of its own would be written."""
        text = re.sub(r"\b_(\d+)\b", lambda match: self.columns[int(match[1])], ast.unparse(node))
        return text if isinstance(node, ast.Name | ast.Call) else f"I({text})"

    def function_of(self, node: ast.expr) -> str:
        """Empty for what is no call."""
        if not isinstance(node, ast.Call):
            return ""
        written = ast.unparse(node.func)
        name = _SYNONYMS.get(name := written.removeprefix("np.").removeprefix("numpy."), name)
        if name not in (*CALLABLE, "Q"):
            near = get_close_matches(name, CALLABLE, 1)
            advice = "For a curve, write s(x)." if name in ("bs", "ns", "cr", "te") else ""
            advice = advice or (f"Did you mean {near[0]}?" if near else f"They are {', '.join(CALLABLE)}.")
            raise self.word.fault(f"A formula can call only the listed functions. {advice}", written)
        return name

    def arguments(self, node: Any, fewest: int, most: int, *keywords: str) -> list[Any]:
        """`keywords` are the names of the last ones. One that is not given is None."""
        given = dict(enumerate(node.args))
        for keyword in node.keywords:
            if keyword.arg not in keywords:
                raise self.word.fault(f"{self.function_of(node)}() takes no {keyword.arg}.", keyword.arg or "")
            given[most - len(keywords) + keywords.index(keyword.arg)] = keyword.value
        if not set(range(fewest)) <= given.keys() <= set(range(most)):
            count = str(fewest) if fewest == most else f"{fewest} to {most}"
            raise self.word.fault(f"{self.function_of(node)}() takes {count} argument{'s' * (most > 1)}.")
        return [given.get(at) for at in range(most)]

    def count(self, node: ast.expr | None, what: str, most: int) -> int:
        value = 1 if node is None else getattr(node, "value", None)
        if type(value) is not int or not 1 <= value <= most:
            raise self.word.fault(f"The {what} must be a whole number from 1 to {most:,}.")
        return value

    def expression(self, node: ast.expr) -> Expression:
        match node:
            case ast.Name(name):
                return self._column(self.columns[int(name[1:])] if re.fullmatch(r"_\d+", name) else name)
            case ast.Attribute(ast.Name("np" | "numpy"), "pi"):
                return self._column("pi")
            case ast.Attribute():
                return self._column(ast.unparse(node))
            case ast.Constant(bool(value) | int(value) | float(value)) if abs(value) < 1e300:
                return number(value)
            case ast.UnaryOp(ast.USub() | ast.Not() | ast.Invert() as sign, operand):
                return Expression("-" if isinstance(sign, ast.USub) else "==", (number(0), self.expression(operand)))
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as sign], [ast.Constant(str(level))]):
                found = Expression("is", (self.expression(left),), level)
                return found if isinstance(sign, ast.Eq) else Expression("==", (number(0), found))
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]) if type(sign) in _SIGNS:
                return Expression(_SIGNS[type(sign)], (self.expression(left), self.expression(right)))
            case ast.BoolOp(sign, [left, *rest]):
                right = rest[0] if len(rest) == 1 else ast.BoolOp(sign, rest)
                return Expression(_SIGNS[type(sign)], (self.expression(left), self.expression(right)))
            case ast.Call():
                return self._call(node)
        raise self.word.fault("A formula takes only columns, numbers, arithmetic, comparisons and its own functions.")

    def _column(self, name: str) -> Expression:
        if self.finder.position(name) is not None:
            return column(name)
        if name == "pi":
            return number(3.141592653589793)
        raise self.word.fault(f"There is no column {name!r}. {suggestion(name, self.finder.names)}", name)

    def _call(self, node: ast.Call) -> Expression:
        name = self.function_of(node)
        if name in WHOLE_TERMS:
            raise self.word.fault(f"{name}() must be a whole term, on its own side of the ~.", name + "(")
        if name in ("I", "Q"):
            (inner,) = self.arguments(node, 1, 1)
            return self.expression(inner) if name == "I" else self._column(str(getattr(inner, "value", "")))
        if name == "C":
            inner, reference = self.arguments(node, 1, 2, "ref")
            return Expression("C", (self.expression(inner),), "" if reference is None else self._level(reference))
        if name == "lag":
            inner, steps = self.arguments(node, 1, 2, "k")
            steps = number(self.count(steps, "number of steps", MOST_LAG))
            return Expression("lag", (self.expression(inner), steps, *self.clock()))
        keywords = {"log": ["base"], "round": ["digits"]}.get(name, [])
        arguments = self.arguments(node, FUNCTIONS[name].fewest, FUNCTIONS[name].most, *keywords)
        return Expression(name, tuple(map(self.expression, filter(None, arguments))))

    def _level(self, node: Any) -> str:
        """Also as statsmodels and formulaic write it."""
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("Treatment", "contr.treatment"):
            node = next(iter([*node.args, *(keyword.value for keyword in node.keywords)]), None)
        try:
            return label_text(ast.literal_eval(node))
        except (ValueError, TypeError):
            raise self.word.fault("Give the reference level in quotes, as in C(site, ref='north').") from None
