"""What a family tells the engine about one linear predictor."""

from dataclasses import dataclass

import numpy as np

from bicsel.families.products import symmetric_product, weighted_gram
from bicsel.support import Floats
from bicsel.support.parallel import shares, spread


@dataclass(slots=True)
class Derivatives:
    """The deviance at one linear predictor, minus half its gradient, and half its Hessian. Weights are included."""

    deviance: float
    residual: Floats
    curvature: Floats | None  # the Hessian's diagonal; None for all ones

    def hessian_times(self, block: Floats) -> Floats:
        """Each row of `block`, times the Hessian."""
        return block if self.curvature is None else block * self.curvature

    def gram(self, block: Floats, known: int) -> Floats:
        """The Hessian in the coefficients of these columns, block @ Hessian @ block.T, from its row `known` on."""
        return weighted_gram(block, self.curvature, known)

    def gradient(self, block: Floats) -> Floats:
        """In the same coefficients."""
        return block @ self.residual

    def apart(self) -> tuple[Floats, list["Derivatives"]]:
        """For several linear predictors: a rotation that makes them about independent, and the derivatives of each."""
        raise NotImplementedError


@dataclass(slots=True)
class Coupled(Derivatives):
    """With a Hessian that a kernel applies, because it is not diagonal. `curvature` is only near its diagonal."""

    def apply(self, block: Floats, out: Floats) -> None:
        raise NotImplementedError

    def hessian_times(self, block: Floats) -> Floats:
        block, out = np.ascontiguousarray(block), np.empty(block.shape)
        parts = [slice(*share) for share in shares(0, len(block), 4 * block.size)]
        spread(lambda part: self.apply(block[part], out[part]), parts)
        return out

    def gram(self, block: Floats, known: int) -> Floats:
        return symmetric_product(self.hessian_times(block), block)[known:]
