"""The two sides of a formula, and the terms that its operators make of the words. formulaic does the parsing."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations
from typing import Any

from formulaic.errors import FormulaParsingError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.algos.tokenize import tokenize

from bicsel.errors import InputError
from bicsel.formulas.words import Word

MOST_PRODUCTS, MOST_PARTS = 2000, 5
_MOST_STEPS = 300_000  # terms that formulaic would make on the way, which takes it a few seconds
_FAULTS = {
    "Missing operator": "Put + or : between these, or put a name that has spaces in `backticks`.",
    "Formula ended": "A bracket or a quote is not closed.",
    "context": "This bracket has no partner.",
    "Numeric literals": "A number cannot be a term. Put arithmetic in I(), and a name such as 2019 in `backticks`.",
    "String literals": "Put a column's name in `backticks`, not in quotes.",
    "`**`": "The power must be a whole number, as in (a + b)**2. For a square, write I(a**2).",
    "Unknown operator": "This is no operator. Put a name that has signs in it in `backticks`.",
}


def _fault(error: Exception, place: Callable[[int, int], Word]) -> Exception:
    """formulaic repeats the text, with the place between two marks."""
    said, _, context = str(error).partition("\n\n")
    context = context.replace("\x1b[1;31m", "").replace("\x1b[0m", "")
    start, end = (context.index("⧛"), context.index("⧚") - 1) if "⧛" in context else (0, 10**9)
    return place(start, end).fault(
        next((own for key, own in _FAULTS.items() if key in said), "A term is missing here.")
    )


def words_in(formula: str) -> list[tuple[str, Word]]:
    """Each with its kind: "name", "python", "value", "operator" or "context"."""
    try:
        tokens: list[Any] = list(tokenize(formula))
    except FormulaParsingError as error:
        raise _fault(error, lambda start, end: Word(formula, start, end)) from None
    words = []
    for token in tokens:
        start, end = token.source_start, token.source_end + 1
        is_quoted = formula[start] in "`{" or (formula[start] == "%" and formula[end : end + 1] == "%")
        word = Word(formula, start, end + is_quoted)
        if token.kind.value == "operator" and "~" in word.text:  # a sign that follows it is in the same token
            cut = start + word.text.index("~") + 1
            parts = Word(formula, start, cut - 1), Word(formula, cut - 1, cut), Word(formula, cut, word.end)
            words += [("operator", part) for part in parts if part.text.strip()]
        else:
            words.append((token.kind.value, word))
    return words


def terms_of(words: Sequence[tuple[str | None, Word]], named: Sequence[str], others: Sequence[str]) -> list[list[str]]:
    """Each word that is a variable comes with its name. A dot stands for the columns `named` and `others`.

    formulaic sees short stand-ins for the names, and only a few of the others: it is slow with thousands.
    """
    names = list(dict.fromkeys([*filter(None, (name for name, _ in words)), *named]))
    codes = {name: f"v{at}" for at, name in enumerate(names)}
    pieces, dots = [codes[name] if name else word.text for name, word in words], min(len(others), MOST_PARTS + 1)
    whole = Word(words[0][1].formula, words[0][1].start, words[-1][1].end)

    def place(start: int, end: int) -> Word:
        owners = [word for piece, (_, word) in zip(pieces, words, strict=True) for _ in range(len(piece) + 1)]
        return whole._replace(start=owners[max(start - 2, 0)].start, end=owners[min(end - 3, len(owners) - 1)].end)

    available = [*(codes[name] for name in named), *(f"d{at}" for at in range(dots))]
    parser, text = DefaultFormulaParser(), "~ " + " ".join(pieces)
    context = {"__formulaic_variables_available__": available}
    try:
        if _steps(parser.get_ast(text, context=context), len(available)) > _MOST_STEPS:
            raise _too_many(whole)
        found = [[part.expr for part in term.factors] for term in parser.get_terms(text, context=context).root]
    except FormulaParsingError as error:
        raise _fault(error, place) from None
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, StopIteration):  # as for a power of 2.5, or of nothing
        raise whole.fault(_FAULTS["`**`"]) from None
    if ["1"] not in found:
        zero = next((word for name, word in reversed(words) if not name and word.text in ("0", "1")), whole)
        raise zero.fault("The intercept cannot be taken out: every model has one, or a baseline in its place.")
    terms = [[part for part in term if part != "1"] for term in found]
    if any(part[0] not in "vd" for term in terms for part in term):
        raise whole.fault(_FAULTS["Numeric literals"])
    return list(_spelled_out(list(filter(None, terms)), names, others, whole))


def _spelled_out(terms: list[list[str]], names: list[str], others: Sequence[str], whole: Word) -> Iterator[list[str]]:
    """The stand-ins for the other columns are alike, so a term with the first few of them stands for all such."""
    products = 0
    for term in terms:
        own, dots = [names[int(part[1:])] for part in term if part[0] == "v"], {part for part in term if part[0] == "d"}
        if len(term) > MOST_PARTS:
            raise whole.fault(f"One term may be the product of at most {MOST_PARTS} columns.")
        if dots == {f"d{at}" for at in range(len(dots))}:
            if (products := products + math.comb(len(others), len(dots)) * (len(term) > 1)) > MOST_PRODUCTS:
                raise _too_many(whole)
            yield from ([*own, *some] for some in combinations(others, len(dots)))


def _too_many(whole: Word) -> Exception:
    return whole.fault(
        f"A formula may list {MOST_PRODUCTS:,} products. For more pairs, use interactions, which lists none of them."
    )


def _steps(tree: Any, dot: int) -> float:
    """A bound on the number of terms in any part of the tree, whose sums may be too long for recursion."""
    nodes, sizes = [tree], dict[int, float]()
    for node in nodes:
        nodes += getattr(node, "args", ())
    for node in reversed(nodes):
        parts, sign = [sizes[id(each)] for each in getattr(node, "args", ())], getattr(node, "operator", None)
        size = float(dot if getattr(sign, "symbol", "") == "." else sum(parts) or 1)
        if len(parts) == 2 and sign and sign.symbol in ("**", "^"):
            power = str(node.args[1])
            size = max(parts[0], 2) ** min(int(power), 20) if power.isdecimal() else size
        elif len(parts) == 2 and sign and sign.symbol not in ("+", "-", "~"):
            size = size * (sign.symbol != ":") + parts[0] * parts[1]
        sizes[id(node)] = min(size, 1e12)
    return max(sizes.values())
