"""What every search stands on: the standardized problem, a quadratic on some of its terms, and the fit of a model."""

from bicsel.engine.hierarchy import Hierarchy
from bicsel.engine.line_search import along, line_search
from bicsel.engine.models import BASE_MODEL, Model, Models
from bicsel.engine.newton import EXACT, SCORED, Fit, fit_base, fit_model, maximize_likelihood
from bicsel.engine.objective import Objective
from bicsel.engine.problem import Problem
from bicsel.engine.quadratic import NO_TERMS, Quadratic, inverse_root
from bicsel.engine.residuals import Residuals, residuals_of
from bicsel.engine.scaling import norms
from bicsel.engine.twins import distinct_rows
from bicsel.engine.whitening import base_beyond_absorbed, whitened
from bicsel.engine.working_set import WorkingSet
