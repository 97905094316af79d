"""Standard errors that do not rely on the model's own account of the noise."""

import numpy as np
from scipy import linalg

from bicsel.families.base import Family
from bicsel.support import Floats

SEPARABLE = 1e-9  # the least share of a target's variance that the controls must leave


class Confounded(Exception):
    """The controls determine a target."""


def robust_covariance(family: Family, eta: Floats, targets: Floats, controls: Floats) -> tuple[Floats, float | None]:
    """The covariance of the targets' coefficients in the fit `eta`, and the df of its intervals (None: normal).

    It is HC3, Lin and Wei's for Cox, or with clusters the usual CR1. Columns lie in the rows of both arrays.
    """
    at, clusters = family.derivatives(eta), family.rows.clusters
    targets, controls = (block - block.mean(axis=1, keepdims=True) for block in (targets, controls))
    controls /= np.linalg.norm(controls, axis=1, keepdims=True) + 1e-300
    if family.has_intercept:
        controls = np.concatenate([np.full((1, len(eta)), len(eta) ** -0.5), controls])
    basis = linalg.orth(controls.T, 1e-10).T if len(controls) else controls
    inverse = np.linalg.pinv(at.gram(basis, 0), hermitian=True)
    scale = np.sqrt(at.gram(targets, 0).diagonal())[:, None] + 1e-300
    own = (targets - at.hessian_times(targets) @ basis.T @ inverse @ basis) / scale  # what the controls leave of them
    information = at.gram(own, 0)
    if np.linalg.eigvalsh(information)[0] < SEPARABLE:
        raise Confounded
    bread = np.linalg.inv(information)
    scores = family.row_scores(eta, own)
    spare = max(family.total - len(basis) - len(own), 1)
    df = spare if family.has_scale else None
    if clusters is not None:
        scores = np.array([np.bincount(clusters, row) for row in scores])
        df = scores.shape[1] - 1
        scores *= np.sqrt((df + 1) / df * ((family.total - 1) / spare if family.is_rowwise else 1))
    else:
        repeats = 1.0 if family.counts is None else family.counts  # each is a row of its own
        scores /= np.sqrt(repeats)
        if family.is_rowwise:
            leverage = (at.hessian_times(basis) * (inverse @ basis)).sum(axis=0)
            leverage += (at.hessian_times(own) * (bread @ own)).sum(axis=0)
            scores /= np.maximum(1 - leverage / repeats, 1e-4)
    influence = bread @ scores / scale
    return influence @ influence.T, df
