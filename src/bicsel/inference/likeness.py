"""How alike terms are: their correlation, or for terms of several columns the first canonical one."""

import numpy as np

from bicsel.engine import Problem, inverse_root
from bicsel.support import Floats, Ints

PURE = 0.5  # terms that are less alike than this are not taken for one signal (Wang, Sarkar, Carbonetto and Stephens)


def likeness(gram: Floats, starts: Ints, place: int) -> Floats:
    """Of one term to each term, from a Gram matrix of centred columns."""
    own, diagonal = slice(*starts[place : place + 2]), gram.diagonal().clip(1e-300)
    cross = inverse_root(gram[own, own]).T @ gram[own]
    found = np.sqrt(np.square(cross).sum(axis=0) / diagonal)[starts[:-1]]
    for other in np.flatnonzero(np.diff(starts) > 1).tolist():
        its = slice(*starts[other : other + 2])
        block = cross[:, its] @ inverse_root(gram[its, its])
        found[other] = np.linalg.norm(block, 2) if block.size else 0.0
    return found.clip(max=1)


def plain_gram(problem: Problem, terms: Ints) -> tuple[Floats, Ints]:
    """Of the terms' own columns, whatever the family and the covariance, and where each term starts."""
    design, family = problem.design.single, problem.family
    gram, (sums,) = design.gram(design.columns_of(terms), family.weights, family.weights_of(np.ones((1, design.rows))))
    gram -= np.outer(sums, sums / family.total)
    scales = gram.diagonal().clip(1e-300) ** -0.5 * (gram.diagonal() > 0)
    return gram * scales * scales[:, None], np.append(0, np.diff(design.starts)[terms].cumsum())
