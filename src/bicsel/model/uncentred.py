"""The coefficients that a formula's reader expects, which are those of plain products.

A model holds products of centred columns, since plain ones lose their digits where the columns lie far from zero.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, product

import numpy as np
from msgspec.structs import replace

from bicsel.model.record import Record, Term
from bicsel.support import Floats
from bicsel.terms.recipe import Column


def uncentring(terms: Sequence[Term]) -> Floats:
    """The matrix that takes the intercept and the coefficients to those of plain products, by multiplying them out.

    A parent that absorbed factors determine has no coefficient, and its part is theirs.
    """
    keys = [(), *(key for term in terms for column in term.columns for key in _keys(column))]
    rows, matrix = {frozenset(each[:2] for each in key): row for row, key in enumerate(keys)}, np.eye(len(keys))
    for place, key in enumerate(keys):
        for rest in (some for count in range(len(key) * (len(key) > 1)) for some in combinations(key, count)):
            if (row := rows.get(frozenset(each[:2] for each in rest))) is not None:
                matrix[row, place] += math.prod(-each[2] for each in key if each not in rest)
    return matrix


def _keys(column: Column) -> Iterator[tuple[tuple[int, int, float], ...]]:
    """By coefficient, for each column that it multiplies: the position, the level, and the mean."""
    return product(*([(part.position, *each) for each in enumerate(part.means)] for part in column.inputs))


def uncentred(record: Record) -> Record:
    """To be shown, and not to predict with."""
    model, refit, count = record.model, record.refit, record.model.predictors
    if not any(column.parts for column in model.columns):
        return record
    matrix = np.kron(uncentring(model.terms), np.eye(count))
    own = [*(model.intercepts or [model.intercept]), *(value for column in model.columns for value in column.coef)]
    values = iter((matrix @ own).tolist())
    constants = tuple(next(values) for _ in range(count))
    terms = tuple(
        replace(
            term, columns=tuple(replace(each, coef=tuple(next(values) for _ in each.coef)) for each in term.columns)
        )
        for term in model.terms
    )
    if model.cutpoints:
        model = replace(model, terms=terms, cutpoints=tuple(each - constants[0] for each in model.cutpoints))
    else:
        model = replace(
            model, terms=terms, **{"intercepts": constants} if model.intercepts else {"intercept": constants[0]}
        )
    if refit is not None:
        coef, covariance = (matrix @ refit.coef).tolist(), (matrix @ np.array(refit.covariance) @ matrix.T).tolist()
        cutpoints = tuple(each - coef[0] for each in refit.cutpoints)
        refit = replace(refit, coef=tuple(coef), covariance=tuple(map(tuple, covariance)), cutpoints=cutpoints)
    return replace(record, model=model, refit=refit)
