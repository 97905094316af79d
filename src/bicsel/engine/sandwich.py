"""Standard errors that do not rely on the model's own account of the noise."""

import numpy as np
from scipy import linalg

from bicsel.covariance import Whitened
from bicsel.covariance.jackknife import block_meat
from bicsel.engine.quadratic import inverse_root
from bicsel.families.base import Family
from bicsel.families.clustered_classes import ClusteredClasses
from bicsel.families.derivatives import Derivatives
from bicsel.support import Floats

SEPARABLE = 1e-9  # the least share of a target's variance that the controls must leave


class Confounded(Exception):
    """The controls determine a target."""


def robust_covariance(family: Family, eta: Floats, targets: Floats, controls: Floats) -> tuple[Floats, float | None]:
    """The covariance of the targets' coefficients in the fit `eta`, and the df of its intervals (None: normal).

    It is HC3, Lin and Wei's for Cox, or for dependent rows `block_meat`. Columns lie in the rows of both arrays.
    """
    at = family.estimating(eta)
    if family.contrasts is not None:  # one mean curvature serves to tell the targets from the controls
        at = Derivatives(at.deviance, at.residual, at.curvature)
    targets, controls = (block - block.mean(axis=1, keepdims=True) for block in (targets, controls))
    controls /= np.linalg.norm(controls, axis=1, keepdims=True) + 1e-300
    if family.has_intercept and not family.absorbed_df:
        controls = np.concatenate([np.full((1, family.rows.count), family.rows.count**-0.5), controls])
    basis = linalg.orth(controls.T, 1e-10).T if len(controls) else controls
    inverse = np.linalg.pinv(at.gram(basis, 0), 1e-12, hermitian=True)
    scale = np.sqrt(at.gram(targets, 0).diagonal())[:, None] + 1e-300
    own = (targets - at.hessian_times(targets) @ basis.T @ inverse @ basis) / scale  # what the controls leave of them
    information = at.gram(own, 0)
    if np.linalg.eigvalsh(information)[0] < SEPARABLE:
        raise Confounded
    bread = np.linalg.inv(information)
    if isinstance(family, Whitened):
        root, sizes, turns = inverse_root(information), *np.linalg.eigh(inverse)
        others = (turns * np.sqrt(sizes.clip(0)))[:, sizes > 1e-12 * sizes.max(initial=0)].T @ basis
        meat, df = block_meat(family, eta, np.concatenate([root.T @ own, others]), True)
        return root @ meat[: len(own), : len(own)] @ root.T / (scale * scale.T), df
    if family.contrasts is not None:
        df = len(family.start) - 1.0 if isinstance(family, ClusteredClasses) else None
        return _of_classes(family, eta, own, basis, scale[:, 0]), df
    scores = family.row_scores(eta, own)
    spare = max(family.total - len(basis) - len(own), 1)
    df = spare if family.has_scale else None
    repeats = 1.0 if family.counts is None else family.counts  # each is a row of its own
    scores /= np.sqrt(repeats)
    if not family.couples_rows:
        leverage = (at.hessian_times(basis) * (inverse @ basis)).sum(axis=0)
        leverage += (at.hessian_times(own) * (bread @ own)).sum(axis=0)
        scores /= np.maximum(1 - leverage / repeats, 1e-4)
    influence = bread @ scores / scale
    return influence @ influence.T, df


def _of_classes(family: Family, eta: Floats, own: Floats, basis: Floats, scale: Floats) -> Floats:
    """With several linear predictors, in the user's. A row's leverage is its mean over them."""
    assert family.contrasts is not None
    at, block, count = family.derivatives(eta), np.concatenate([own, basis]), len(eta)
    assert at.curvature is not None
    mean_root, repeats = inverse_root(block * at.curvature @ block.T), 1.0 if family.counts is None else family.counts
    leverage = at.curvature * np.square(mean_root.T @ block).sum(axis=0) / repeats
    scores = (block[:, None] * (at.residual / np.sqrt(repeats) / np.maximum(1 - leverage, 1e-4))).reshape(
        -1, len(leverage)
    )
    if isinstance(family, ClusteredClasses):
        scores = family.cluster_scores(eta, block).T
    root = inverse_root(at.gram(block, 0))
    influence = np.kron(np.diag(1 / scale), family.contrasts) @ root[: len(own) * count] @ root.T @ scores
    return influence @ influence.T
