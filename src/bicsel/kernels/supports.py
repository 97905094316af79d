"""Least squares on a subset of a quadratic's columns.

A *quadratic* is (gram, gradient, anchor, value). At coefficients b, with s = b - anchor, the deviance is
value - 2 gradient's + s'gram s. Keeping the anchor near a good fit keeps a small deviance accurate.
"""

import numpy as np

from bicsel.kernels.jit import allocating_kernel, step
from bicsel.support import Floats, Ints

ALIASED = 1e-10  # a standardized column with less variance than this beyond the others adds nothing


@step
def dot(a: Floats, b: Floats, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += a[i] * b[i]
    return total


@step
def add_multiple(target: Floats, scale: float, source: Floats, length: int) -> None:
    for i in range(length):
        target[i] += scale * source[i]


@step
def gradient_at(gram: Floats, gradient: Floats, anchor: Floats, coef: Floats, out: Floats) -> None:
    for c in range(len(coef)):
        out[c] = gradient[c]
    for c in range(len(coef)):
        if coef[c] != anchor[c]:
            add_multiple(out, anchor[c] - coef[c], gram[c], len(coef))


@step
def forward(lower: Floats, x: Floats, size: int) -> None:
    """Solve lower @ new x = x in place."""
    for i in range(size):
        x[i] = (x[i] - dot(lower[i], x, i)) / lower[i, i]


@step
def backward(lower: Floats, x: Floats, size: int) -> None:
    """Solve lower.T @ new x = x in place."""
    for i in range(size - 1, -1, -1):
        x[i] /= lower[i, i]
        add_multiple(x, -x[i], lower[i], i)


@step
def append(lower: Floats, size: int, gram: Floats, order: Ints, column: int) -> bool:
    """Extend the Cholesky factor of the columns `order[:size]` by one more, unless that one is aliased."""
    row = lower[size]
    for i in range(size):
        row[i] = gram[column, order[i]]
    forward(lower, row, size)
    pivot = gram[column, column] - dot(row, row, size)
    if not pivot > ALIASED:
        return False
    row[size], order[size] = np.sqrt(pivot), column
    return True


@step
def solve_support(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, sizes: Ints,
    lower: Floats, order: Ints, size: int, work: Floats, coef: Floats,
) -> tuple[float, int, float]:  # fmt: skip
    """The deviance and rank of one model, and its `coef`. It reuses what it can of the factor of `order[:size]`.

    Last comes the sum of squares from which the deviance was found by subtraction, and which sets its rounding.
    """
    for t in range(len(sizes)):
        for c in range(starts[t], starts[t + 1]):
            coef[c] = 1.0 if c < starts[t] + sizes[t] else 0.0  # for now, a mark on the columns still to be added
    for i in range(size):
        if coef[order[i]] == 0:
            size = i
            break
        coef[order[i]] = 0.0
    for c in range(len(coef)):
        if coef[c] and size < len(lower) and append(lower, size, gram, order, c):
            size += 1
        coef[c] = anchor[c]
    for i in range(size):
        coef[order[i]], work[i] = 0.0, gradient[order[i]]
    for c in range(len(coef)):  # the anchor's part outside the model goes back into the residual
        if coef[c]:
            value += coef[c] * (2 * gradient[c] + dot(gram[c], coef, len(coef)))
            for i in range(size):
                work[i] += gram[c, order[i]] * coef[c]
    forward(lower, work, size)
    deviance = max(value - dot(work, work, size), 1e-14 * value)  # below that it is rounding error
    backward(lower, work, size)
    for c in range(len(coef)):
        coef[c] = 0.0
    for i in range(size):
        coef[order[i]] = anchor[order[i]] + work[i]
    return deviance, size, value


@allocating_kernel
def solve_supports(
    gram: Floats, gradient: Floats, anchor: Floats, value: float, starts: Ints, sizes: Ints
) -> tuple[Floats, Floats, Ints, float]:
    """Each model's coefficients, deviance and rank, and the smallest pivot of the last one."""
    largest = 1
    for model in sizes:
        total = 0
        for size in model:
            total += size
        largest = max(largest, total)
    lower, order, work = np.empty((largest, largest)), np.empty(largest, np.int64), np.empty(largest)
    coef, deviance, df = np.empty((len(sizes), len(gram))), np.empty(len(sizes)), np.empty(len(sizes), np.int64)
    size = 0
    for i in range(len(sizes)):
        deviance[i], size, _ = solve_support(
            gram, gradient, anchor, value, starts, sizes[i], lower, order, size, work, coef[i]
        )
        df[i] = size
    pivot = 1.0
    for i in range(size):
        pivot = min(pivot, lower[i, i] ** 2)
    return coef, deviance, df, pivot
