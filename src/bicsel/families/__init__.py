"""Each kind of response as its deviance and that deviance's first two derivatives in the linear predictor."""

from bicsel.arrays import Floats
from bicsel.families.base import Family
from bicsel.families.cox import Cox
from bicsel.families.exponential import Binomial, Gaussian, Poisson
from bicsel.inputs.table import Response

_FAMILIES: dict[str, type[Family]] = {"gaussian": Gaussian, "binomial": Binomial, "poisson": Poisson, "cox": Cox}


def family_of(response: Response, share: Floats | None = None) -> Family:
    """`share` multiplies the rows' counts; its zeros hold rows out."""
    return _FAMILIES[response.family](response, share)
