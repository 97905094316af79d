"""How rows depend on each other. A `Covariance` is made of parts, and gives a `Precision`: the inverse of V.

`fit_covariance` finds its parameters for one model. `Whitened` is the family that searches then see.
"""

from bicsel.covariance.columns import Columns
from bicsel.covariance.fitting import HELD, ROUGH, TIGHT, CovarianceFit, Start, cold_start, fit_covariance
from bicsel.covariance.structure import Covariance
from bicsel.covariance.whitened import Whitened
