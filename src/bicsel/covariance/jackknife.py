"""Standard errors that hold where the covariance is only a working model: by leaving out one block of rows at a time.

For clusters that is CR3. For time the blocks are spells of it, which makes a HAC estimator with t intervals.
"""

from functools import reduce

import numpy as np

from bicsel.covariance.columns import level_sums
from bicsel.covariance.effects import Absorbed, Effect
from bicsel.covariance.precision import Fitted
from bicsel.covariance.serial import HiddenSeries
from bicsel.covariance.whitened import Whitened
from bicsel.data import Rows, is_nested
from bicsel.support import Floats, Ints

LIGHT = 0.01  # a block's leverage under which leaving it out changes the Hessian too little to matter
ALONE = 0.999  # and from which no other block says anything of a direction


def interval_kind(rows: Rows, is_uneven: bool) -> str:
    """`is_uneven` says that the noise's variance is not the family's own."""
    if rows.kinship is not None or not (rows.clusters or rows.time or is_uneven):
        return "model-based"
    return "HAC" if rows.are_in_spells else "cluster-robust" if rows.clusters else "heteroskedasticity-robust"


def block_meat(family: Whitened, eta: Floats, columns: Floats, is_uneven: bool) -> tuple[Floats, float | None]:
    """The covariance of the coefficients of `columns`, which are orthonormal under M, and the df of its intervals."""
    rows, errors = family.rows, family.y - eta
    spare = max(family.total - family.absorbed_df - len(columns), 1)
    variance = family.derivatives(eta).deviance / spare if family.has_scale else 1.0
    df = spare if family.has_scale else None
    if interval_kind(rows, is_uneven) == "model-based":
        return variance * np.eye(len(columns)), df
    stack = np.concatenate([columns, errors[None]])
    shares, blocks = family.precision.fitted(stack), rows.independent_blocks()
    meats = [_meat(family, stack, shares, codes, variance) for codes in blocks or [np.arange(rows.count)]]
    return reduce(_larger, meats), min((float(codes.max()) for codes in blocks), default=df)


def _meat(family: Whitened, stack: Floats, shares: list[Fitted], codes: Ints, variance: float) -> Floats:
    """An effect that spans blocks is taken off first, and then adds the variance that the model gives it."""
    hessian, count = family.fit.hessian, int(codes.max()) + 1
    own = stack[:-1] - sum(share.by_row[:-1] for share in shares)
    left, right = hessian.at.hessian_times(hessian.innovations(own)), stack
    meat, lost = np.zeros((len(own), len(own))), 0
    for part, by_row, _ in shares:
        lies_within = isinstance(part, HiddenSeries) or (isinstance(part, Effect) and is_nested(part.codes, codes))
        if isinstance(part, Absorbed):
            right, lost = right - by_row, lost + part.levels * (not lies_within)
        elif not lies_within:
            right, meat = right - by_row, meat + variance * hessian.times(own) @ by_row[:-1].T
    right, ones = hessian.innovations(right), np.ones(len(codes))
    scores = level_sums(left * right[-1], codes, ones, count)
    if family.counts is not None and not (family.rows.clusters or family.rows.time):  # each repeat is a block
        scores /= np.sqrt(family.counts[:, None])
    order, sizes = codes.argsort(kind="stable"), np.bincount(codes)
    firsts = sizes.cumsum() - sizes
    for block in np.flatnonzero(np.bincount(codes, np.einsum("ij,ij->j", left, right[:-1])) > LIGHT).tolist():
        rows = order[firsts[block] :][: sizes[block]]
        span = np.linalg.qr(left[:, rows])[0] if len(rows) < len(own) else np.eye(len(own))
        held = span.T @ left[:, rows] @ (right[:-1, rows].T @ span)
        leverages, directions = np.linalg.eigh((held + held.T) / 2)
        directions, alone = span @ directions, leverages > ALONE
        growth = np.where(alone, -1, leverages / (1 - leverages.clip(max=ALONE)))
        scores[block] += directions @ (growth * (scores[block] @ directions))
        meat += variance * directions[:, alone] @ directions[:, alone].T
    inflation = (count - 1) / count * family.total / max(family.total - min(lost, family.absorbed_df), 1)
    return (meat + meat.T) / 2 + inflation * scores.T @ scores


def _larger(one: Floats, other: Floats) -> Floats:
    """For two ways to cluster: at least each, in every direction."""
    values, vectors = np.linalg.eigh(other - one)
    return one + vectors * values.clip(0) @ vectors.T
