"""Passes over some columns at given coefficients. Each is a sum over tiles of rows, which can be made anywhere."""

from collections.abc import Callable
from functools import partial
from typing import Any

from bicsel.arrays import Floats, Ints
from bicsel.design.base import Design, Sums
from bicsel.families.base import Family, Local

Job = Callable[[Floats, Floats, Local, Floats | None], Any]  # of a tile's block, base rows, derivatives and counts


def expand(
    source: Design,
    columns: Ints,
    family: Family,
    base: Floats,
    coef: Floats | None,
    base_coef: Floats,
    known: int | None,
) -> Sums:
    """The deviance, and the residual's products with the base and with the raw `columns`, whose `coef` may be None.

    Unless `known` is None there follow the Hessian's parts: base by base, and for the columns from `known` on,
    base by those and those by all.
    """
    return total(source, columns, family, base, coef, base_coef, partial(_derivatives, known))


def total(
    source: Design, columns: Ints, family: Family, base: Floats, coef: Floats | None, base_coef: Floats, job: Job
) -> Sums:
    """The sums that `job` returns for each tile, added up."""
    tile = partial(_tile, family.at, coef, base_coef, job)
    vectors = base, family.y, family.weights, family.offset, family.counts
    return (
        source.fold(columns, tile, *vectors) if family.rowwise else tile(source.block(slice(None), columns), *vectors)
    )


def _tile(
    at: Callable[..., Local], coef: Floats | None, base_coef: Floats, job: Job,
    block: Floats, base: Floats, y: Floats, weights: Floats | None, offset: Floats | None, counts: Floats | None,
) -> Sums:  # fmt: skip
    eta = base_coef.dot(base)
    if coef is not None:
        eta += coef @ block
    if offset is not None:
        eta += offset
    return job(block, base, at(eta, y, weights), counts)


def _derivatives(known: int | None, block: Floats, base: Floats, local: Local, _: Floats | None) -> Sums:
    sums = local.deviance, base.dot(local.residual), block @ local.residual
    if known is None:
        return sums
    bent = local.bend(base)
    return *sums, bent.dot(base.T), bent @ block[known:].T, local.gram(block, known)
