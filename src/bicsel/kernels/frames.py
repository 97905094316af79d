"""What is still undecided in a branch of the exact search, and the bound on all the models in it.

A *node* fixes some terms in (size > 0) or out (0), and leaves the rest FREE. A *frame* is the quadratic of a node's
free terms, with those fixed in eliminated. The node's descendants use it until a new one is worth its cost.

For any D with gram - D positive semidefinite, and any point b0 with gradient g,
    deviance(b) >= deviance(b0) - 2 g'(b - b0) + (b - b0)' D (b - b0).
The right side is separable, so its minimum over all subsets of each size takes only a sort. It holds whatever b0 is:
the perspective relaxation, which is an MCP problem, merely finds the b0 that makes it tightest.
"""

from typing import NamedTuple

import numpy as np

from bicsel.kernels.descent import bound_curvatures, descend
from bicsel.kernels.diagonal import eliminate, first_diagonal, invert, make_valid, tune_diagonal
from bicsel.kernels.jit import step
from bicsel.kernels.supports import ALIASED, dot, gradient_at
from bicsel.support import Floats, Ints

FREE = -1
EPSILON = 2.3e-16
OFFSET, WIDTH, COUNT, SINGULAR = range(4)  # SINGULAR is a term that the others explain in part, or -1
TERMS, STARTS, COLUMNS = range(3)  # terms and columns are numbered as in the whole quadratic
GRADIENT, ANCHOR, DIAGONAL, NUMBERS = range(4)
VALUE, FULL, MARGIN, TRACE, PIVOT, USED = range(6)  # FULL is the deviance with every free term in
RELAXATION = np.array([[1.0, 1.0, -1.0], [np.inf, 0.0, 0.0]])  # MCP with gamma = 1 / D


class Frames(NamedTuple):
    """A stack of frames, indexed by the constants above, and scratch space."""

    pool: Floats  # the Gram matrices, end to end
    counts: Ints
    indices: Ints
    values: Floats
    matrices: Floats
    vectors: Floats
    integers: Ints


@step
def _restrict(frames: Frames, frame: int, node: Ints, starts: Ints) -> tuple[int, int, float]:
    """Copy to scratch the node's fixed columns, then its free ones, then the response. Returns counts and value."""
    pool, counts, indices, values, matrices, vectors, integers = frames
    width, local, gradient = counts[frame, WIDTH], indices[frame, STARTS], values[frame, GRADIENT]
    gram, gone, count, fixed = pool[counts[frame, OFFSET] :][: width * width].reshape(width, width), vectors[0], 0, 0
    for turn in range(2):
        fixed = count
        for t in range(counts[frame, COUNT]):
            term = indices[frame, TERMS, t]
            for c in range(local[t], local[t + 1]):
                inside = indices[frame, COLUMNS, c] - starts[term] < node[term]
                gone[c] = 0.0 if inside or node[term] == FREE else values[frame, ANCHOR, c]
                if node[term] == FREE if turn else inside:
                    integers[0, count], integers[1, count], vectors[1, count] = c, term, values[frame, DIAGONAL, t]
                    count += 1
    value = values[frame, NUMBERS, VALUE]
    for c in range(width):  # the anchor's part in columns that have left goes back into the residual
        if gone[c]:
            value += gone[c] * (2 * gradient[c] + dot(gram[c], gone, width))
    for a in range(count):
        source = gram[integers[0, a]]
        for b in range(a, count):
            matrices[0, a, np.uint64(b)] = source[np.uint64(integers[0, np.uint64(b)])]
        matrices[0, a, count] = gradient[integers[0, a]] + dot(source, gone, width)
    matrices[0, count, count] = value
    return fixed, count, value


@step
def rebuild(frames: Frames, old: int, new: int, node: Ints, starts: Ints) -> None:
    """Make frame `new` for the node. It may replace `old`."""
    pool, counts, indices, values, matrices, vectors, integers = frames
    matrix, picked, owners, numbers = matrices[0], integers[0], integers[1], values[new, NUMBERS]
    inherits = counts[old, SINGULAR] < 0  # a branch's quadratic stays above its parent's diagonal
    fixed, count, value = _restrict(frames, old, node, starts)
    pivot = min(eliminate(matrix, count + 1, 0, fixed, True)[1], values[old, NUMBERS, PIVOT])
    counts[new, OFFSET] = counts[old, OFFSET] + (new - old) * counts[old, WIDTH] * counts[old, WIDTH]
    width = total = 0
    for a in range(fixed, count):  # a column that the fixed terms explain is dead in the whole branch
        if matrix[a, a] > ALIASED:
            if not total or indices[new, TERMS, total - 1] != owners[a]:
                indices[new, TERMS, total], indices[new, STARTS, total] = owners[a], width
                values[new, DIAGONAL, total] = vectors[1, a]
                total += 1
            indices[new, COLUMNS, width] = indices[old, COLUMNS, picked[a]]
            values[new, ANCHOR, width] = values[old, ANCHOR, picked[a]]
            values[new, GRADIENT, width], picked[width] = matrix[a, count], a
            width += 1
    indices[new, STARTS, total], counts[new, WIDTH], counts[new, COUNT] = width, width, total
    gram, local = pool[counts[new, OFFSET] :][: width * width].reshape(width, width), indices[new, STARTS, : total + 1]
    numbers[VALUE] = matrix[count, count]
    for a in range(width):
        for b in range(a, width):
            gram[a, b] = gram[b, a] = matrix[a, b] = matrix[picked[a], picked[b]]
        matrix[a, width] = values[new, GRADIENT, a]
    matrix[width, width] = numbers[VALUE]
    stop, least = eliminate(matrix, width + 1, 0, width, False)
    least = min(least, eliminate(matrix, width + 1, stop, width, True)[1])
    counts[new, SINGULAR] = -1
    for t in range(total if stop < width else 0):
        counts[new, SINGULAR] += local[t] <= stop
    numbers[FULL], numbers[PIVOT], numbers[USED] = matrix[width, width], pivot, 0.0
    numbers[TRACE] = values[old, NUMBERS, TRACE] if inherits else 0.0  # of the inverse, which only falls in a branch
    if stop == width and width:
        if not inherits:
            numbers[TRACE] = invert(matrix, width, matrices[1], vectors[1])
            first_diagonal(matrices[1], local, vectors, values[new, DIAGONAL])
        make_valid(gram, local, values[new, DIAGONAL], matrix)
    # Elimination is exact for a Gram matrix that is off by a few roundings, and large coefficients magnify those.
    magnified = (1 / pivot + 1 / least + numbers[TRACE]) * abs(value)
    numbers[MARGIN] = values[old, NUMBERS, MARGIN] + 16 * EPSILON * (len(starts) + 8) * magnified
    if stop < width:  # a column that was passed over may still hold a little, and the inverse's trace is unknown
        numbers[MARGIN] += ALIASED * magnified


@step
def tune(frames: Frames, frame: int, relaxed: Floats, price: float, just_built: bool) -> None:
    """Fit the frame's diagonal to the relaxation's latest solution."""
    pool, counts, indices, values, matrices, vectors, _ = frames
    width, local = counts[frame, WIDTH], indices[frame, STARTS, : counts[frame, COUNT] + 1]
    gram = pool[counts[frame, OFFSET] :][: width * width].reshape(width, width)
    coef, diagonal = vectors[0, :width], values[frame, DIAGONAL]
    for c in range(width):
        coef[c] = relaxed[indices[frame, COLUMNS, c]]
    gradient_at(gram, values[frame, GRADIENT], values[frame, ANCHOR], coef, vectors[1])
    if not just_built:  # or else the factor of gram - D is still in the scratch space
        make_valid(gram, local, diagonal, matrices[0])
    invert(matrices[0], width, matrices[1], vectors[2])
    tune_diagonal(gram, local, coef, vectors[1], price, matrices[1], diagonal)
    make_valid(gram, local, diagonal, matrices[0])


@step
def relax(
    frames: Frames, frame: int, node: Ints, relaxed: Floats, starts: Ints, surpluses: Floats, price: float, rate: float,
    pieces: Floats, worth: Floats,
) -> tuple[float, int]:  # fmt: skip
    """A bound for the node with no free term in, and in `worth` how much each free term could lower it. And the work.

    `price` is the deviance that a term must gain to pay for itself, and `rate` that per unit of surplus score.
    """
    pool, counts, indices, values, matrices, vectors, integers = frames
    width, total = counts[frame, WIDTH], counts[frame, COUNT]
    gram = pool[counts[frame, OFFSET] :][: width * width].reshape(width, width)
    terms, local, columns = indices[frame, TERMS], indices[frame, STARTS, : total + 1], indices[frame, COLUMNS]
    gradient, anchor, diagonal = values[frame, GRADIENT], values[frame, ANCHOR], values[frame, DIAGONAL]
    coef, grad, lambdas, curvatures = vectors[0, :width], vectors[1], vectors[2], vectors[3]
    for t in range(total):
        state = node[terms[t]]
        lambdas[t] = np.inf if state == 0 else 0.0
        if state == FREE:
            lambdas[t] = np.sqrt((price + rate * min(surpluses[starts[terms[t] + 1] - 1], 1e3)) * diagonal[t])
        for c in range(local[t], local[t + 1]):
            coef[c] = relaxed[columns[c]] if state else 0.0
    gradient_at(gram, gradient, anchor, coef, grad)
    bound_curvatures(gram, local, pieces, 1.0, diagonal, curvatures)
    _, work = descend(
        gram, local, pieces, 1.0, lambdas, diagonal, curvatures, 2e-3 * np.sqrt(price), 30, coef, grad,
        matrices[1], integers[0], vectors[4],
    )  # fmt: skip
    gradient_at(gram, gradient, anchor, coef, grad)
    bound, magnitude = values[frame, NUMBERS, VALUE], 0.0
    for t in range(total):
        state, d, gain = node[terms[t]], diagonal[t], 0.0
        worth[t] = -np.inf
        for c in range(local[t], local[t + 1]):
            relaxed[columns[c]] = b = coef[c]
            shift, z = b - anchor[c], grad[c] + d * b
            bound, magnitude = bound - shift * (gradient[c] + grad[c]), magnitude + shift * shift
            if state == FREE:
                bound, gain, magnitude = bound + b * (grad[c] + z), gain + z * z / d, magnitude + b * b
                # Dead columns are not in the frame, so this one stands for every size up to the next live one.
                for end in range(columns[c], columns[c + 1] if c + 1 < local[t + 1] else starts[terms[t] + 1]):
                    if surpluses[end] < np.inf:
                        worth[t] = max(worth[t], gain * (1 + 1e-9) - rate * surpluses[end])
            elif state:
                bound -= grad[c] * grad[c] / d
    return bound - values[frame, NUMBERS, MARGIN] - 64 * EPSILON * width * magnitude, work
