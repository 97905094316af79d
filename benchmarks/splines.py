"""A spline basis for peers that have none, built in blocks that stay in cache."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

KNOTS = (-0.25, 0.0, 0.25)
SIZE = 3 + len(KNOTS)


def spline_basis(X, threads=1):
    """Cubic splines on equally spaced knots: SIZE centred, orthonormal columns for each column of X."""
    n, p = X.shape
    basis = np.empty((p, SIZE, n))
    step = max(1, 16_384 // n)

    def fill(start):
        x = X.T[start : start + step]
        low, high = x.min(1, keepdims=True), x.max(1, keepdims=True)
        x = (x - low) / (high - low) - 0.5
        powers = np.empty((SIZE, *x.shape))
        powers[0] = x
        np.multiply(x, x, out=powers[1])
        np.multiply(x, powers[1], out=powers[2])
        for power, knot in zip(powers[3:], KNOTS, strict=True):
            beyond = np.maximum(x - knot, 0)
            np.multiply(beyond * beyond, beyond, out=power)
        powers -= powers.mean(2, keepdims=True)
        block = powers.transpose(1, 0, 2)
        root = np.linalg.cholesky(block @ block.transpose(0, 2, 1) / n + 1e-14 * np.eye(SIZE))
        np.matmul(np.linalg.inv(root), block, out=basis[start : start + step])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(0, p, step)))
    return basis.reshape(p * SIZE, n).T
