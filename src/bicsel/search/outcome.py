"""What every search returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bicsel.arrays import Floats, Ints
from bicsel.engine.newton import Fit
from bicsel.engine.scoring import Scoring
from bicsel.engine.working_set import WorkingSet


@dataclass(slots=True)
class Candidates:
    """The models that were scored, in the order of the search. Columns of `sizes` follow the working set's terms."""

    sizes: Ints
    deviance: Floats
    df: Floats | Ints
    scores: Floats  # on the scale of the criterion's formula
    levels: Floats | None = None  # lambda, on a path
    coef: Floats | None = None  # on a path: the penalized coefficients of the standardized columns


@dataclass(slots=True)
class Outcome:
    working: WorkingSet
    scoring: Scoring
    sizes: Ints  # the winner, over the working set's terms
    fit: Fit  # what was scored, and is returned
    score: float
    candidates: Callable[[], Candidates]  # made on request, since most callers never look
    stop_reason: str
    df: float | None = None  # where the criterion charges other than the fit's rank
    level: float | None = None
    penalized: bool = False
    proven: bool = False
    gap: float | None = None
    fragile: Sequence[int] = ()  # terms that the default dropped from the criterion's own winner
    notes: list[str] = field(default_factory=list)
