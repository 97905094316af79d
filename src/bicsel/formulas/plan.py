"""What a formula asks for: the response, the candidates and their parents, and the columns to work out."""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np

from bicsel.errors import InputError
from bicsel.formulas import lags
from bicsel.formulas.algebra import terms_of, words_in
from bicsel.formulas.derived import DerivedSource
from bicsel.formulas.expressions import Expression, column, earlier_rows, learned, number
from bicsel.formulas.words import MOST_DEGREE, Call, Word
from bicsel.io.names import suggestion
from bicsel.io.source import Source
from bicsel.options.options import Options
from bicsel.support import Flags


class Plan:
    """Everything is by the name of a column of `source`, which has the derived ones after the table's own."""

    def __init__(self, formula: str, source: Source, options: Options) -> None:
        if not source.named:
            raise InputError("A formula names columns, and X has no column names. Give a frame or a dict of columns.")
        self.own, self.options = DerivedSource(source, {}), options
        self.names: dict[Expression, str] = {}  # each derived column goes by its first spelling
        self.derived: dict[str, Expression] = {}
        self.words: dict[str, Word] = {}
        self.stands_for: dict[str, list[str]] = {}  # by word: its columns, which are several for a polynomial
        self.roles: dict[str, str] = {}  # by word: "s", "offset" or "strata"
        self.powers: dict[str, tuple[Expression, int, str]] = {}  # by column: its base, the power, and the base's name
        self.given: dict[str, Any] = {}  # the options that the formula sets
        self.smooth: list[str] = []
        self.parents: dict[str, str] = {}

        left, right = _sides(formula)
        self.y, in_response = self._response(left)
        words = [(self._word(kind, word), word) for kind, word in right]
        self._sort(terms_of(words, *self._dotted(in_response)))
        lagged = (lag.arguments[0] for name in self.variables for lag in self._lags(name))
        self.lags_response = any(in_response.intersection(each.columns) for each in lagged)
        self.source = DerivedSource(source, self.derived)
        self.source.known = self.own.known

    def _response(self, words: list[tuple[str, Word]]) -> tuple[Any, set[str]]:
        """As `select` takes it, and the columns that it is made of."""
        whole = words[0][1]._replace(end=words[-1][1].end)
        if self.own.finder.position(whole.text) is not None or (len(words) == 1 and words[0][0] == "name"):
            return (name := self._column(whole)), {name}
        if len(words) > 1 or words[0][0] != "python":
            raise whole.fault("There is one response. Put arithmetic in I(), and a name with spaces in `backticks`.")
        call = self._call(whole)
        function = call.function_of(call.root)
        if function == "Surv":
            names = [self._derive(call, node) for node in filter(None, call.arguments(call.root, 2, 3))]
        elif function == "cbind":  # successes and failures
            hits, misses = call.arguments(call.root, 2, 2)
            names = [self._derive(call, hits), self._derive(call, ast.BinOp(hits, ast.Add(), misses))]
            self._set("trials", names[1], whole)
        else:
            names = [self._derive(call, call.root, whole.text)]
        used = {each for name in names for each in self._expression(name).columns}
        used -= {each.text for name in names for lag in self._lags(name) for each in lag.arguments[2:]}
        return tuple(names) if function == "Surv" else names[0], used | set(names)

    def _word(self, kind: str, word: Word) -> str | None:
        """Its name, if it is a variable."""
        if kind == "operator" and "|" in word.text:
            raise word.fault("For random effects use the option clusters, and for fixed effects absorb.")
        if kind not in ("name", "python"):
            return None
        if kind == "name" or self.own.finder.position(word.text) is not None:
            name = self._column(word)
            self.stands_for[name], self.words[name] = [name], self.words.get(name, word)
            return name
        call = self._call(word)
        function = call.function_of(call.root)
        if function == "poly":
            name, columns = word.text, list(self._polynomial(call))
        elif function in ("s", "offset", "strata"):
            nodes = filter(None, call.arguments(call.root, 1, 10 if function == "strata" else 1))
            columns = [self._derive(call, node) for node in nodes]
            self.roles[name := f"{function}({', '.join(columns)})"] = function
        else:
            columns = [name := self._derive(call, call.root, word.text)]
        self.stands_for[name], self.words[name] = columns, self.words.get(name, word)
        return name

    def _column(self, word: Word) -> str:
        name = word.text if self.own.finder.position(word.text) is not None else word.text.strip("`")
        if self.own.finder.position(name) is None:
            raise word.fault(f"There is no column {name!r}. {suggestion(name, self.own.names)}")
        return name

    def _call(self, word: Word) -> Call:
        def clock() -> list[Expression]:
            time, finder = self.options.time, self.own.finder
            if not isinstance(time, str) or finder.position(time) is None:
                raise word.fault("A lag needs the option time, as the name of a column.", "lag")
            given = [*_names_in(self.options.clusters), *_names_in(self.options.absorb)]
            with _pointing_at(word):
                series = lags.series_among(time, [name for name in given if name != time], self.own.lookup)
            return [column(name) for name in (time, *series)]

        return Call(word, self.own.finder, clock)

    def _derive(self, call: Call, node: ast.expr, name: str = "") -> str:
        """The name of the column that a part of a call gives."""
        expression = call.expression(node)
        name = self._register(expression, name or call.name_of(node), call.word)
        inner: Any = node.args[0] if isinstance(node, ast.Call) and call.function_of(node) == "I" else node
        if expression.function == "**" and isinstance(inner, ast.BinOp):
            base, power = expression.arguments
            if power.function == "number" and power.constants[0] in range(2, 100) and base.columns:
                self.powers[name] = base, int(power.constants[0]), call.name_of(inner.left)
        return name

    def _register(self, expression: Expression, name: str, word: Word) -> str:
        if expression.function == "column":
            return expression.text
        if expression not in self.names:
            with _pointing_at(word):
                self.names[expression], self.derived[name] = name, learned(expression, self.own.lookup, self.own.rows)
            self.words[name] = word
        return self.names[expression]

    def _polynomial(self, call: Call) -> Iterator[str]:
        node, degree, raw = call.arguments(call.root, 1, 3, "degree", "raw")
        base, function, before = call.expression(node), "**" if getattr(raw, "value", False) else "poly", None
        for power in range(1, call.count(degree, "degree", MOST_DEGREE) + 1):
            name = self._register(Expression(function, (base, number(power))), f"{call.word.text}[{power}]", call.word)
            if before is not None:
                self.parents[name] = before
            yield (before := name)

    def _expression(self, name: str) -> Expression:
        return self.derived.get(name) or column(name)

    def _lags(self, name: str) -> list[Expression]:
        return [part for part in self._expression(name).parts() if part.function == "lag"]

    def _dotted(self, in_response: set[str]) -> tuple[list[str], list[str]]:
        """What a dot stands for: the columns that the formula names, and the others.

        It passes over a column with a part of its own, and one that C() or poly() gives in another form.
        """
        roles = (getattr(self.options, role) for role in ("trials", "weights", "counts", "offset"))
        taken = in_response | {name for name in roles if isinstance(name, str)}
        for word in (word for word, role in self.roles.items() if role != "s"):
            taken.update(each for name in self.stands_for[word] for each in self._expression(name).columns)
        recoded = (each.arguments[0] for each in self.names if each.function in ("C", "poly"))
        taken.update(each.text for each in recoded if each.function == "column")
        names = [name for name in self.own.names if name not in taken]
        return [name for name in names if name in self.words], [name for name in names if name not in self.words]

    def _set(self, option: str, value: Any, word: Word) -> None:
        if getattr(self.options, option) is not None or option in self.given:
            raise word.fault(f"The {option} can be given once, in the formula or as an option.")
        self.given[option] = value

    def _sort(self, terms: list[list[str]]) -> None:
        """Into `variables`, `products` and options. A parent that is not listed is added."""
        strata, listed_terms = list[str](), list[tuple[str, ...]]()
        for term in terms:
            for word in (word for word in term if word in self.roles):
                (role, place), columns = (self.roles[word], self.words[word]), self.stands_for[word]
                if len(term) > 1:
                    advice = " A pair multiplies straight lines: write s(x) + x:z." * (role == "s")
                    raise place.fault(f"{role}() cannot be part of a product.{advice}")
                if role == "offset":
                    self._set(role, columns[0], place)
                (self.smooth if role == "s" else strata if role == "strata" else []).extend(columns)
            if self.roles.get(term[0], "s") == "s":
                listed_terms += product(*(self.stands_for.get(word, [word]) for word in term))
        if strata:
            self._set("strata", strata, next(self.words[word] for word, role in self.roles.items() if role == "strata"))
        self.products = [tuple(dict.fromkeys(term)) for term in listed_terms if len(set(term)) > 1]
        alone = {term[0] for term in listed_terms if len(set(term)) == 1}
        self.variables = dict.fromkeys(name for term in listed_terms for name in term)
        for name in [name for name in self.variables if name in self.powers]:
            self.variables[self.parents.setdefault(name, self._base_of(name))] = None
        responses = set(self.y) if isinstance(self.y, tuple) else {self.y}
        for name in responses.intersection(self.variables):
            raise self.words[name].fault(f"{name!r} is the response, and cannot explain itself.")
        if not self.variables:
            raise InputError("The formula lists no term to select from. Name some, or write y ~ . for all columns.")
        self.added = [name for name in self.variables if name not in alone]

    def _base_of(self, name: str) -> str:
        """The next lower power that is listed; or else the base, or the one column that it shifts or scales."""
        base, power, text = self.powers[name]
        lower = {own[1]: other for other, own in self.powers.items() if own[0] == base and other in self.variables}
        if below := [each for each in lower if each < power]:
            return lower[max(below)]
        is_linear = all(part.function in ("column", "number", "+", "-", "center", "scale") for part in base.parts())
        if is_linear and len(base.columns) == 1 and self.names.get(base) not in self.variables:
            return base.columns[0]
        return self._register(base, text, self.words[name])

    def rows_with_a_past(self) -> Flags:
        """Those for which every lag has an earlier row to look at."""
        rows = np.ones(self.own.rows, bool)
        for lag in {lag for name in self.variables for lag in self._lags(name)}:
            rows &= earlier_rows(lag, self.own.lookup, self.own.rows) >= 0
        return rows


def _sides(formula: str) -> tuple[list[tuple[str, Word]], list[tuple[str, Word]]]:
    words = words_in(formula)
    tildes = [at for at, (kind, word) in enumerate(words) if kind == "operator" and "~" in word.text]
    if len(tildes) != 1 or tildes[0] in (0, len(words) - 1):
        place = words[tildes[-1]][1] if tildes else Word(formula, 0, len(formula))
        raise place.fault("A formula has one ~, with the response before it and the terms after it: y ~ a + b.")
    return words[: tildes[0]], words[tildes[0] + 1 :]


def _names_in(given: Any) -> Sequence[str]:
    items = given if isinstance(given, list | tuple) and len(given) <= 10 else [given]
    return [item for item in items if isinstance(item, str)]


@contextmanager
def _pointing_at(word: Word) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise word.fault(str(error)) from None
