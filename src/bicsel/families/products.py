"""A Hessian's products with a block of columns, by whichever of BLAS and our kernel is faster here; and its root."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bicsel.support import Floats

WORTH_COMPILING = 2e6  # multiplications; a small fit should not wait for one more kernel


def weighted_gram(block: Floats, weights: Floats | None, known: int) -> Floats:
    """The rows of block @ diag(weights) @ block.T from `known` on."""
    if _suits_kernel(block):
        return _by_kernel(block, block[:0], np.empty(0) if weights is None else np.array(weights), known)
    if weights is not None:
        block = block * np.sqrt(weights)
    return block[known:] @ block.T  # with none known, numpy sees the symmetry and halves the work


def weighted_grams(block: Floats, weights: Floats) -> Floats:
    """The same whole matrix under each row of `weights`."""
    if len(block) * block.size > WORTH_COMPILING / 10:
        return np.array([weighted_gram(block, each, 0) for each in weights])
    return ((block * weights[:, None]).reshape(-1, block.shape[1]) @ block.T).reshape(len(weights), len(block), -1)


def symmetric_product(left: Floats, block: Floats) -> Floats:
    """left @ block.T, where that is known to be symmetric."""
    return _by_kernel(block, left, np.empty(0), 0) if _suits_kernel(block) else left @ block.T


def _suits_kernel(block: Floats) -> bool:
    if len(block) * block.size <= WORTH_COMPILING or min(block.strides) <= 0:
        return False
    from bicsel.kernels.gram import HAS_WIDE_REGISTERS  # not at the top, so that a prediction needs no compiler

    return HAS_WIDE_REGISTERS


def _by_kernel(block: Floats, other: Floats, weights: Floats, known: int) -> Floats:
    from bicsel.kernels.gram import symmetric_rows

    (count, length), steps = block.shape, (block.strides[0] // 8, block.strides[1] // 8)
    values = as_strided(block, ((count - 1) * steps[0] + (length - 1) * steps[1] + 1,), (8,), writeable=False)
    other = as_strided(other.ravel(), writeable=False)
    return symmetric_rows(values, steps, other, count, length, weights, known)


def inverse_root(gram: Floats) -> Floats:
    """A matrix R with R @ R.T the inverse of `gram`. A direction without curvature, as in separation, stays finite."""
    if len(gram) <= 1:
        return 1 / np.sqrt(np.maximum(gram, 1e-300))
    if len(gram) > 20:  # where an eigendecomposition takes ten times as long
        from scipy.linalg import lapack

        lower, fault = lapack.dpotrf(gram, lower=True)
        if not fault and lower.diagonal().min() > 1e-6 * lower.diagonal().max():
            return lapack.dtrtri(lower, lower=True)[0].T
    values, vectors = np.linalg.eigh(gram)
    return vectors / np.sqrt(np.maximum(values, 1e-15 * abs(values[-1]) + 1e-300))
