"""Each kind of response, in one file: its checks, its deviance and derivatives, its mean, its metrics and its words."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from bicsel.errors import InputError
from bicsel.support import require_choice

if TYPE_CHECKING:
    from bicsel.data import Table
    from bicsel.families.base import Family

# Each family's class, in the module of the family's name. They load on first use, so that `bicsel --help` needs none.
FAMILIES = {
    "gaussian": "Gaussian", "binomial": "Binomial", "poisson": "Poisson", "negative-binomial": "NegativeBinomial",
    "gamma": "Gamma", "student-t": "StudentT", "quantile": "QuantileRegression", "multinomial": "Multinomial",
    "ordinal": "Ordinal", "cox": "Cox",
}  # fmt: skip
_GUESSED = ("cox", "ordinal", "multinomial", "binomial", "gaussian")  # by "auto": the first that suits the response


def family_named(name: str) -> "type[Family]":
    require_choice("family", name, FAMILIES)
    return _load(name)


def family_for(table: "Table", name: str) -> "Family":
    response, rows = table.response, table.rows
    kind = next(kind for kind in map(_load, _GUESSED) if kind.suits(response)) if name == "auto" else family_named(name)
    given = {"trials": response.trials, "strata": rows.strata or None}
    for option, value in (given | {"event_value": response.event_value, "order": response.order}).items():
        if value is not None and option not in kind.takes:
            takers = " or ".join(repr(other) for other in FAMILIES if option in _load(other).takes)
            remedy = " To give each stratum an intercept of its own, use absorb." * (option == "strata")
            raise InputError(f"{option} is for family {takers}, and this response is {kind.name!r}.{remedy}")
    return kind.variant(response.trials is not None, bool(rows.strata))(response, rows)


@cache
def _load(name: str) -> "type[Family]":
    return getattr(import_module(f"bicsel.families.{name.replace('-', '_')}"), FAMILIES[name])
