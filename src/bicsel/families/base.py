"""All that the rest of bicsel may ask of a family."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bicsel.data import Fold, Form, Response, Rows
from bicsel.errors import InputError
from bicsel.families.derivatives import Derivatives
from bicsel.support import Flags, Floats, counted

LARGEST_EXPONENT = 300.0  # keeps a wild Newton step finite, so that it can be halved
WIDEST_OFFSET = 50.0  # a ratio of 10^21 between two rows
NO_WEIGHTS = np.empty(0)
_LEAST_MEAN_COUNT = 0.9  # not 1, so that a fold of weights that average 1 is accepted

Totals = dict[str, tuple[float, float]]  # by measure: a sum over held-out rows or pairs, and their weight


class Words(NamedTuple):
    model: str
    scale: str | None = None  # of the linear predictor, unless that is the response's own
    ratio: str | None = None  # what the exponential of a coefficient is
    explained: str | None = "deviance"  # of which a model explains a share, where such a share means something
    residual: str = "Pearson residual"
    deviance: str = "the deviance"  # L in a criterion
    size: str = "the sample size"  # n in a criterion
    noises: Mapping[str, str] = {}  # a sentence on each noise model that can win, with its parameters in braces


class Family(ABC):
    """A checked response with its weights, which are scaled to sum to the number of rows, repeats included."""

    name: ClassVar[str]
    words: ClassVar[Words]
    form: ClassVar[Form] = "numbers"
    takes: ClassVar[tuple[str, ...]] = ()  # of the options "trials", "strata", "event_value" and "order"
    lowest: ClassVar[float] = -math.inf  # that a response can be
    most_df = math.inf  # that a model may have, where more could fit enough rows exactly to leave no bound
    is_quadratic = False  # whether the deviance is weighted least squares, so that one Newton step is exact
    has_scale: ClassVar[bool] = False  # whether the noise's size is estimated: scores use its log, and intervals t
    can_separate: ClassVar[bool] = True  # whether estimates can be infinite, which `firth` then mends
    runaway_share: ClassVar[float] = 0.0  # of the null deviance, which only such estimates can bring the deviance below
    can_saturate: ClassVar[bool] = False  # whether a few rows' deviance can fall as far as log RSS does, and so overfit
    has_outliers: ClassVar[bool] = False  # whether one row's response can outweigh all the others'
    is_rowwise: ClassVar[bool] = True  # whether the deviance is a sum over rows, so that `at` takes any tile of them
    couples_rows: ClassVar[bool] = False  # whether the Hessian is not diagonal
    has_parameters: ClassVar[bool] = False  # whether its law has some of its own, of which `at` first finds the best
    is_smoothed: ClassVar[bool] = (
        False  # whether the searches see a smooth stand-in for its loss, which is no likelihood
    )
    is_dearer: ClassVar[bool] = True  # for a noise model: whether it has a parameter more than the plain family
    transforms: ClassVar[bool] = False  # whether it puts the response on another scale, where other fits mean nothing
    noise: str | None = None  # the law's name, where the default has a choice of laws
    has_intercept: ClassVar[bool] = True
    has_log_link: ClassVar[bool] = False  # with a scale: whether `y` is the logarithm of the response
    contrasts: Floats | None = None  # with several linear predictors: the matrix that turns them into the user's

    y: Floats  # in whatever form `at` wants it; the last axis runs over the rows
    shift = 0.0  # taken off the response, and so off the intercept
    spread = 1.0  # the unit of the linear predictor, for a penalty that needs one
    labels: tuple[Any, ...] | None = None  # the user's values for the classes
    outcomes: Floats | None = None  # what a split of the rows must deal out evenly
    variances: Floats | None = None  # of the rows' noise, relative, where their weights say something of it
    widens: "Family | None" = None  # for a noise model, the plain family
    notes: tuple[str, ...] = ()
    precision: Any = None  # of the rows, where they are dependent
    absorbed_df = 0
    holds_noise = False  # whether the noise is held at one model's fit, so that no search proves anything
    row_losses: Callable[[Floats], Floats] | None = None  # unweighted, under the parameters that suit a given eta
    losses_are_logs: ClassVar[bool] = False  # with a scale: whether those are minus twice a log likelihood all the same
    excess = 0.0  # of a quadratic deviance over its sum of squares

    def __init__(self, response: Response, rows: Rows) -> None:
        self.response, self.rows, self.offset, self.counts = response, rows, rows.offset, rows.counts
        if rows.count < 2:
            raise InputError(f"That leaves {counted(rows.count, 'row')}, and a selection needs at least 2.")
        self.total = float(rows.count if self.counts is None else self.counts.sum())
        if (
            self.counts is not None
            and not rows.summarized
            and self.total < _LEAST_MEAN_COUNT * np.count_nonzero(self.counts)
        ):
            raise InputError(
                f"The counts (sample_weight in scikit-learn) average {self.counts.mean():.3g}, too small to say how "
                "often each row was seen. Scale them to average 1, or give relative weights as `weights` to select."
            )
        if self.offset is not None and self.words.scale and (span := np.ptp(self.offset)) > WIDEST_OFFSET:
            raise InputError(
                f"The offset spans {span:,.0f} on the scale of the {self.words.scale}, which no real one does. "
                "For an exposure, give its logarithm."
            )
        self.weights, self.efficiency = self.counts, 1.0
        if rows.weights is not None:
            relative = rows.weights / rows.weights.max()
            weights = relative if self.counts is None else relative * self.counts
            self.efficiency = float(weights.sum() ** 2 / (weights @ relative) / self.total)  # Kish's effective share
            self.weights = weights * (self.total / weights.sum())
        self.n = self.total  # what a criterion counts

    def widen(self, plain: "Family", **changes: Any) -> None:
        """In place of `__init__`, for a noise model of that family."""
        vars(self).update(vars(plain), name=plain.name, words=plain.words, widens=plain, **changes)

    # What a family has to say.

    @staticmethod
    def suits(response: Response) -> bool:
        """Whether family="auto" should take it."""
        return False

    @abstractmethod
    def at(self, eta: Floats, y: Floats, weights: Floats | None) -> Derivatives:
        """For some rows, given their linear predictor with the offset in it, and their part of `y` and `weights`.

        A rowwise family makes this a static method, so that it travels to a worker without the whole response.
        """

    @abstractmethod
    def first_intercept(self) -> float:
        """A start for Newton's method."""

    @staticmethod
    @abstractmethod
    def predict(eta: Floats) -> Floats:
        """The inverse link."""

    # What it may say.

    @classmethod
    def variant(cls, has_trials: bool, has_strata: bool) -> "type[Family]":
        """The class for data with those, which has the same name."""
        return cls

    @staticmethod
    def interval(eta: Floats, variances: Floats, law: Mapping[str, Any], levels: Floats) -> Floats:
        """The quantiles at the column of `levels` of a new response, whose `eta` is uncertain by these variances."""
        raise InputError("A prediction interval is for a response of numbers. Here predict gives the chances.")

    def law(self, eta: Floats, spare: float, noise: Mapping[str, float]) -> dict[str, float]:
        """What `interval` needs, from a fit with so many `spare` df, where the noise model has those parameters."""
        return {}

    def from_model(self, eta: Floats) -> Floats:
        """A saved model's linear predictor, as `derivatives` takes it."""
        return eta - self.shift

    def estimating(self, eta: Floats) -> Derivatives:
        """Each row's score and its slope, for a sandwich, where those that suit Newton's method would bias it."""
        return self.derivatives(eta)

    def score_variances(self, eta: Floats, spare: float) -> Floats | None:
        """By row, as the model has them, where they are not the slopes of `estimating` times the dispersion."""
        return None

    def exact_step(self, eta: Floats, block: Floats) -> Floats:
        """For one that `is_smoothed`: the change in these columns' coefficients that minimizes the real loss."""
        raise NotImplementedError

    def reported_deviance(self, eta: Floats) -> float | None:
        """The one that users know, where the searches see another."""
        return None

    def calibrated(self, eta: Floats, base: Floats, df: int) -> "Family":
        """With its gains near this fit on a chi-square's scale, as a likelihood's are. `base` is the base model."""
        return self

    @staticmethod
    def averaged_over(eta: Floats, variances: Floats) -> Floats:
        """The linear predictor of the mean response, where a normal effect with these variances is not known."""
        return eta

    def measures(self, held: Floats, eta: Floats) -> Totals:
        """Of how well `eta` predicts the share `held` of each row. The first is the deviance, under its usual name."""
        deviance = float(self.held_out_deviance(Fold(1 - held, held), [eta])[0])
        return {"deviance": (deviance, float(self.weights_of(held).sum()))}

    def firth(self, eta: Floats, block: Floats, root: Floats) -> Floats:
        """What Firth's correction adds to the residual. The model's columns have the Hessian inverse(root @ root.T).

        That is half the gradient of log det(Hessian), taken here by central differences along an orthonormal basis.
        """
        total = np.zeros(len(eta))
        for vector in (root.T @ block)[:, None]:
            step = 1e-4 / np.abs(vector).max()
            ahead, behind = (self.derivatives(eta + sign * step * vector[0]).hessian_times(vector) for sign in (1, -1))
            total += (ahead - behind)[0] / (4 * step)
        return total

    @property
    def event_count(self) -> float | None:
        """Where a row has an event or none."""
        return None

    def drift(self, eta: Floats, block: Floats) -> tuple[Floats, Floats, Floats]:
        """For a time and an event: each event's time, its weight, and its score in these columns."""
        raise NotImplementedError

    def events_in(self, rows: Flags) -> float:
        """How many of these rows have the rarest outcome that a fit cannot do without."""
        return math.inf

    def trainable(self, fold: Fold) -> Fold:
        """With any rows that a fit cannot do without moved to the training ones."""
        return fold

    def with_free_noise(self) -> "Family":
        """What the default searches with: this family, or a noise model that has it as a limit and costs as little."""
        return self

    def peers(self) -> "Iterator[Family]":
        """The noise models that have no parameter more, and that the default so tries wherever they fit as well."""
        yield from ()

    def rivals(self, lean: int) -> "Iterator[Family]":
        """The noise models that the default tries beside it, where the residuals have heavy tails.

        `lean` is the sign of their skewness, if that is clear, and otherwise 0.
        """
        yield from ()

    def log_likelihood(self, deviance: float) -> float:
        """For a family that `has_outliers`: with its constants, so that fits to different rows can be compared."""
        raise NotImplementedError

    # What a noise model says.

    @property
    def fits_noise(self) -> bool:
        """Whether it is one."""
        return self.widens is not None

    @property
    def plain(self) -> "Family":
        """The user's family, whose own fit gives the coefficients."""
        return self.widens or self

    def parameters(self, eta: Floats) -> dict[str, float]:
        """The best for this fit; none if that is the plain family's law."""
        return {}

    def mode_of(self, errors: Floats) -> float:
        """About where it would centre these residuals of the plain family."""
        return 0.0

    def held_at(self, eta: Floats) -> "Family":
        """With those parameters fixed."""
        return self

    def dispersed(self, amount: float) -> "Family":
        """For counts that may be overdispersed: with the linear predictor's extra variance held at about `amount`."""
        raise NotImplementedError

    def inflation(self, eta: Floats, parameters: dict[str, float]) -> Floats | None:
        """By row: the variance of its score, over what the plain family's Hessian takes that to be. None for all 1."""
        if self.rows.weights is None:
            return None
        each = self.weights_of(np.ones(self.rows.count)) / (
            1 if self.counts is None else np.maximum(self.counts, 1e-300)
        )
        return each if self.variances is None else each * self.variances / self.average(self.variances)

    def row_keys(self) -> Floats:
        """A number for each row, equal just where the responses are."""
        return np.atleast_2d(self.y)[0]

    def row_scores(self, eta: Floats, block: Floats) -> Floats:
        """Each row's part of the score for each column in `block`."""
        return block * self.estimating(eta).residual

    def residuals(self, eta: Floats) -> tuple[Floats, Floats]:
        """Those that `words.residual` names, and the weight of each in a mean."""
        return self.pearson(eta), self.weights_of(np.ones(len(eta)))

    def pearson(self, eta: Floats) -> Floats:
        """`errors` over the standard deviation that the family gives each row, less any scale."""
        at, weights = self.estimating(eta), self.weights_of(np.ones(len(eta)))
        return at.residual / np.sqrt(np.maximum(Derivatives.hessian_times(at, weights), 1e-300))

    def errors(self, eta: Floats) -> Floats:
        """The response less its prediction."""
        return self.numbers() - self.predict(self.with_offset(eta) + self.shift)

    def baseline_hazards(self, eta: Floats) -> list[tuple[Floats, Floats]]:
        """By stratum: the event times, and the cumulative hazard at each for a linear predictor of zero."""
        return []

    def cutpoints(self, eta: Floats, block: Floats) -> tuple[Floats, Floats, Floats] | None:
        """Between ordered classes: the best, their variances, and their slopes in these columns' coefficients."""
        return None

    @staticmethod
    def label_faults(labels: tuple[Any, ...] | None) -> Iterator[str]:
        """What is wrong with the labels in a model file."""
        yield from ()

    @staticmethod
    def constants_for(classes: int) -> tuple[int, int]:
        """How many intercepts by class, and how many cutpoints, such a file has."""
        return 0, 0

    # What a family of dependent rows says.

    @property
    def independent(self) -> "Family":
        """The user's family, for rows that are independent once their effects are in the linear predictor."""
        return self.plain

    @property
    def takes_time(self) -> bool:
        """Or kinship, either of which needs a diagonal Hessian."""
        return not self.couples_rows and self.contrasts is None

    @property
    def observed(self) -> Floats:
        """`y` where that is a working response, less any absorbed effects."""
        return self.y

    def weighed(self, block: Floats) -> Floats:
        """Each row of `block`, times the weights or the precision."""
        return block if self.weights is None else block * self.weights

    def with_effects(self, eta: Floats) -> Floats:
        return eta

    def innovations(self, eta: Floats) -> Floats:
        """Residuals that are independent if the covariance is right."""
        return self.derivatives(eta).residual

    # What follows from that.

    def derivatives(self, eta: Floats) -> Derivatives:
        """For all rows, given the linear predictor without the offset."""
        return self.at(self.with_offset(eta), self.y, self.weights)

    def with_offset(self, eta: Floats) -> Floats:
        return eta if self.offset is None else eta + self.offset

    def on(self, share: Floats) -> Self:
        """With this share of each row's repeats. Its zeros hold rows out."""
        return type(self)(self.response, self.rows.times(share))

    def weights_of(self, share: Floats) -> Floats:
        return share if self.weights is None else share * self.weights

    def held_out_deviance(self, fold: Fold, etas: Any) -> Floats:
        """By eta. Coupled rows count by what they add to the training rows' deviance (Verweij and van Houwelingen)."""
        weights = self.weights_of(fold.held)
        if self.is_rowwise:
            return np.array([self.at(self.with_offset(eta), self.y, weights).deviance for eta in etas])
        if self.row_losses is not None:
            fitted = self.on(fold.training)
            return np.array([weights @ fitted.row_losses(eta) for eta in etas])  # type: ignore[misc]
        both, training = (  # each family scales its weights to its own rows
            np.array([part.derivatives(eta).deviance for eta in etas]) * self.weights_of(share).sum() / part.total
            for share in (fold.training + fold.held, fold.training)
            for part in [self if (share == 1).all() else self.on(share)]
        )
        return both - training

    def average(self, values: Floats) -> float:
        return float(values.sum() if self.weights is None else values @ self.weights) / self.total

    def numbers(self, remedy: str = "") -> Floats:
        """A copy of the response, none of which may be under `lowest`."""
        values = (y := self.response.y).floats()
        if self.lowest > -math.inf:
            y._replace(values=values).refuse(values < self.lowest, remedy, self.rows.name)
        return values
