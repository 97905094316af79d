"""Passes over some columns at given coefficients. Each is a sum over tiles of rows, which can be made anywhere."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bicsel.arrays import Floats, Ints
from bicsel.design.base import SPAN, Design, Sums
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
    if source.is_sparse and len(columns):
        return _by_products(source, columns, family, base, coef, base_coef, known)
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


def _by_products(
    source: Design, columns: Ints, family: Family, base: Floats, coef: Floats | None, base_coef: Floats,
    known: int | None,
) -> Sums:  # fmt: skip
    """The same sums from the design's own products, for one whose tiles would be nearly all zeros."""
    eta = base_coef.dot(base)
    if coef is not None:
        eta += source.multiply(columns, coef)
    local = family.local(eta)
    sums = local.deviance, base.dot(local.residual)
    if known is None:
        return *sums, source.inner(columns, local.residual[None])[0]
    bent = local.bend(base)
    vectors = np.concatenate([local.residual[None], bent])
    if family.rowwise:
        gram, products = source.gram(columns, local.curvature, vectors)
        rows = gram[known:]
    else:  # the Hessian is not diagonal, so a few columns at a time are made dense and bent
        products, stride = source.inner(columns, vectors), max(4, SPAN // source.rows)
        blocks = (source.block(slice(None), columns[at : at + stride]) for at in range(known, len(columns), stride))
        rows = np.concatenate([source.inner(columns, local.bend(block)) for block in blocks])
    return *sums, products[0], bent.dot(base.T), products[1:, known:], rows
