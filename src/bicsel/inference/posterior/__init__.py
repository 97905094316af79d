"""The posterior over models, in which a model has the weight exp(-score / 2) under the default criterion."""

from bicsel.inference.posterior.posterior import Posterior, posterior_of
