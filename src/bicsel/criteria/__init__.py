"""The criteria, as frozen values: each is a measure of fit plus a prior over models, and prints itself."""

from bicsel.criteria.base import Criterion
from bicsel.criteria.bayesian import BIC, EBIC, HBIC, MarginalBIC, ModifiedBIC, SemiparametricBIC
from bicsel.criteria.predictive import AIC, CV, GCV, AICc
from bicsel.support import require_choice, require_value

CRITERIA = {
    kind.name: kind for kind in (MarginalBIC, ModifiedBIC, SemiparametricBIC, BIC, EBIC, HBIC, AIC, AICc, GCV, CV)
}


def as_criterion(criterion: object) -> Criterion:
    if isinstance(criterion, Criterion):
        return criterion
    require_value("criterion", criterion)
    require_choice("criterion", criterion, ("auto", *CRITERIA))
    return CRITERIA.get(str(criterion), MarginalBIC)()
