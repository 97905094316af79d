"""Classes with no order, by multinomial logistic regression. A term enters for all classes at once.

The K log odds sum to zero, and the engine sees their K - 1 orthonormal contrasts. So no class is special, and a
penalty on a term's length is the same whichever comes first. Users see the log odds against the first class.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from bicsel.data import Response, Rows
from bicsel.design.base import SPAN
from bicsel.errors import InputError
from bicsel.families.base import Words
from bicsel.families.classes import Classes
from bicsel.families.derivatives import Derivatives
from bicsel.families.products import weighted_grams
from bicsel.io.vectors import Labels
from bicsel.support import Floats


@cache
def helmert(classes: int) -> Floats:
    """Classes by contrasts."""
    columns = np.triu(np.ones((classes, classes - 1))) - np.eye(classes, classes - 1, -1) * np.arange(1, classes)
    return columns / np.linalg.norm(columns, axis=0)


@dataclass(slots=True)
class Contrasted(Derivatives):
    """`residual` has a row for each contrast, and `curvature` is their mean. Coefficients run by column, then contrast.

    With the chances p, a row's Hessian is the sum over pairs of classes of p_a p_b (c_a - c_b)(c_a - c_b)'.
    """

    chances: Floats
    weighted: Floats  # times the rows' weights

    def gradient(self, block: Floats) -> Floats:
        return (block @ self.residual.T).ravel()

    def gram(self, block: Floats, known: int) -> Floats:
        classes, width = len(self.chances), len(block)
        pairs, basis = np.zeros((classes, classes, width, width)), helmert(classes)
        for a in range(1, classes):
            pairs[a, :a] = pairs[:a, a] = -weighted_grams(block, self.weighted[a] * self.chances[:a])
        pairs[range(classes), range(classes)] = -pairs.sum(axis=1)
        inner = basis.T @ (basis.T @ pairs.reshape(classes, -1)).reshape(classes - 1, classes, -1)
        inner = inner.reshape(classes - 1, classes - 1, width, width).transpose(2, 0, 3, 1)
        return inner.reshape(width * (classes - 1), -1)[known:]

    def moves(self, block: Floats, root: Floats) -> Iterator[tuple[slice, Floats]]:
        """For some rows at a time: those by contrasts by the columns of `root`, each of which has coefficients."""
        ways, height = root.reshape(len(block), -1), SPAN // (len(self.chances) * len(root)) + 1
        for top in range(0, block.shape[1], height):
            yield (
                (rows := slice(top, top + height)),
                (block[:, rows].T @ ways).reshape(-1, len(self.residual), len(root)),
            )

    def pull(self, variances: Floats) -> Floats:
        """Half a log determinant's slope in eta, from the variance v of each class's log odds less their mean.

        For class k it is p_k (v_k - sum(p v)) / 2.
        """
        centred = variances - np.einsum("ij,ij->j", self.chances, variances)
        return helmert(len(variances)).T @ (self.weighted * centred) / 2

    def passed_on(self, pull: Floats) -> Floats:
        """What is left for the coefficients of a change in the residual."""
        return pull

    def apart(self) -> tuple[Floats, list[Derivatives]]:
        basis = helmert(len(self.chances))
        mean = np.diag(self.weighted.sum(axis=1)) - self.weighted @ self.chances.T
        turn = np.linalg.eigh(basis.T @ mean @ basis)[1].T
        ways = turn @ basis.T
        curvatures = (np.square(ways) @ self.weighted - (ways @ self.weighted) * (ways @ self.chances)).clip(0)
        return turn, [
            Derivatives(self.deviance, *parts) for parts in zip(turn @ self.residual, curvatures, strict=True)
        ]


class Multinomial(Classes):
    name = "multinomial"
    words = Words("multinomial logistic regression", "log odds", "odds ratio")
    most_classes = 100
    looked_at = 0  # the class whose residuals are searched for dependence

    def __init__(self, response: Response, rows: Rows) -> None:
        super().__init__(response, rows)
        if rows.offset is not None:
            raise InputError("An offset has no meaning for family 'multinomial', whose classes have no order.")
        if len(rows.clusters) > 1 or rows.absorbed or rows.time is not None or rows.kinship is not None:
            raise InputError(
                "Family 'multinomial' takes one factor of clusters, and no time, kinship or absorb. Keep a factor in "
                "place of absorbing it; or model one class against the others, with event_value."
            )
        self.y, basis = self.indicators(), helmert(len(self.labels))
        self.contrasts = basis[1:] - basis[0]

    @staticmethod
    def suits(response: Response) -> bool:
        values = response.y.values
        return isinstance(values, Labels) and len(values.levels) > 2 and response.event_value is None

    @staticmethod
    def at(eta: Floats, y: Floats, weights: Floats | None) -> Contrasted:
        basis = helmert(len(y))
        logs = basis @ eta
        logs -= logs.max(axis=0)
        chances = np.exp(logs)
        chances /= (totals := chances.sum(axis=0))
        loss, residual = np.log(totals) - np.einsum("ij,ij->j", y, logs), basis.T @ (y - chances)
        weighted = chances if weights is None else chances * weights
        curvature = np.einsum("ij,ij->j", weighted, 1 - chances) / len(eta)
        if weights is None:
            return Contrasted(2 * float(loss.sum()), residual, curvature, chances, weighted)
        return Contrasted(2 * float(loss @ weights), residual * weights, curvature, chances, weighted)

    def first_intercept(self) -> Floats:  # type: ignore[override]
        return np.log(self.masses.clip(1e-9)) @ helmert(len(self.labels))

    @staticmethod
    def predict(eta: Floats) -> Floats:
        logs = np.concatenate([eta[:1] * 0, eta])
        odds = np.exp(logs - logs.max(axis=0))
        return odds / odds.sum(axis=0)

    @staticmethod
    def constants_for(classes: int) -> tuple[int, int]:
        return classes - 1, 0

    @staticmethod
    def averaged_over(eta: Floats, variances: Floats) -> Floats:
        """About, by the normal curve that is closest to the logistic one. A log odds has two classes' effects."""
        return eta / np.sqrt(1 + 0.346 * 2 * variances)

    def innovations(self, eta: Floats) -> Floats:
        return helmert(len(self.labels))[self.looked_at] @ self.derivatives(eta).residual

    def from_model(self, eta: Floats) -> Floats:
        return helmert(len(self.labels))[1:].T @ eta

    def chances(self, eta: Floats) -> Floats:
        assert self.contrasts is not None
        return self.predict(self.contrasts @ eta)

    def firth(self, eta: Floats, block: Floats, root: Floats) -> Floats:
        at, basis = self.derivatives(eta), helmert(len(self.labels))
        assert isinstance(at, Contrasted)
        variances = np.empty(at.chances.shape)
        for rows, contrasts in at.moves(block, root):
            moves = basis @ contrasts
            moves -= at.chances.T[rows, None] @ moves
            variances[:, rows] = np.einsum("ikd,ikd->ki", moves, moves)
        return at.passed_on(at.pull(variances))
