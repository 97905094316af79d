"""Standard errors that do not rely on the model's own account of the noise."""

import numpy as np
from scipy import linalg

from bicsel.arrays import Floats, Ints
from bicsel.families.base import Family
from bicsel.families.cox import Cox

SEPARABLE = 1e-9  # the least share of a target's variance that the controls must leave


class Confounded(Exception):
    """The controls determine a target."""


def robust_covariance(
    family: Family, eta: Floats, targets: Floats, controls: Floats, clusters: Ints | None
) -> tuple[Floats, float | None]:
    """The covariance of the targets' coefficients in the fit `eta`, and the df of its intervals (None: normal).

    It is HC3, Lin and Wei's for Cox, or with clusters the usual CR1. Columns lie in the rows of both arrays.
    """
    local = family.local(eta)
    targets, controls = (block - block.mean(axis=1, keepdims=True) for block in (targets, controls))
    controls /= np.linalg.norm(controls, axis=1, keepdims=True) + 1e-300
    if family.has_intercept:
        controls = np.concatenate([np.full((1, len(eta)), len(eta) ** -0.5), controls])
    basis = linalg.orth(controls.T, 1e-10).T if len(controls) else controls
    inverse = np.linalg.pinv(local.gram(basis, 0), hermitian=True)
    scale = np.sqrt(local.gram(targets, 0).diagonal())[:, None] + 1e-300
    own = (targets - local.bend(targets) @ basis.T @ inverse @ basis) / scale  # what the controls leave of them
    information = local.gram(own, 0)
    if np.linalg.eigvalsh(information)[0] < SEPARABLE:
        raise Confounded
    bread = np.linalg.inv(information)
    scores = _cox_scores(family, eta, own) if isinstance(family, Cox) else own * local.residual
    spare = max(family.rows - len(basis) - len(own), 1)
    df = spare if family.quadratic else None
    if clusters is not None:
        scores = np.array([np.bincount(clusters, row) for row in scores])
        df = scores.shape[1] - 1
        scores *= np.sqrt((df + 1) / df * ((family.rows - 1) / spare if family.rowwise else 1))
    else:
        repeats = 1.0 if family.counts is None else family.counts  # each is a row of its own
        scores /= np.sqrt(repeats)
        if family.rowwise:
            leverage = (local.bend(basis) * (inverse @ basis)).sum(axis=0) + (local.bend(own) * (bread @ own)).sum(
                axis=0
            )
            scores /= np.maximum(1 - leverage / repeats, 1e-4)
    influence = bread @ scores / scale
    return influence @ influence.T, df


def _cox_scores(family: Cox, eta: Floats, block: Floats) -> Floats:
    """Each row's part of the score: its event's distance from the risk set's mean, less what was expected of it."""
    full = eta if family.offset is None else eta + family.offset
    risk = np.exp(np.maximum(full - full.max(), -600)) * (1 if family.weights is None else family.weights)
    tied = np.diff(family.tie_starts)
    times = np.repeat(np.arange(len(tied)), tied)
    fractions = (np.arange(len(times)) - family.tie_starts[times]) / tied[times]

    def over_risk_sets(values: Floats) -> Floats:
        """For each term of Efron's formula."""
        sums = np.bincount(family.cells, values, 2 * len(tied))
        return sums[::-1].cumsum()[::-2][times] - fractions * sums[1::2][times]

    totals = over_risk_sets(risk)
    means = np.array([np.bincount(times, over_risk_sets(risk * row) / totals, len(tied)) for row in block])
    centres = (means / np.maximum(tied, 1))[:, family.cells // 2]
    return family.events * (block - centres) - family.local(eta).bend(block)
