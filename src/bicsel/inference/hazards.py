"""Whether a Cox model's effects stay the same over time: the test of Grambsch and Therneau (1994), on ranks of time."""

import numpy as np
from scipy import special, stats

from bicsel.engine import inverse_root
from bicsel.engine.base_model import independent_columns
from bicsel.errors import InputError
from bicsel.inference.layout import Layout
from bicsel.search.result import SearchResult
from bicsel.support import Columns

WHOLE = "(all terms)"


def proportional_hazards(result: SearchResult) -> Columns:
    """The sum of the events' scores times their centred ranks g has the variance mean(g^2) times the information."""
    problem, _, fit = result.plain
    layout, family, design = Layout(problem, fit), problem.family.independent, problem.design.single
    block, eta = (
        np.array(design.block(slice(None), layout.columns)),
        problem.family.with_effects(fit.linear_predictor()),
    )
    if family.form != "time and event":
        raise InputError(f"Proportional hazards are for a Cox model, and this one is {family.name!r}.")
    table: Columns = {"term": [], "chi_square": np.empty(0), "df": np.empty(0, np.int64), "p_value": np.empty(0)}
    if not len(block):
        return table
    information = family.derivatives(eta).gram(block := block / block.std(axis=1, keepdims=True).clip(1e-300), 0)
    live = independent_columns(information, 1e-9 * information.diagonal().max())
    times, weights, scores = family.drift(eta, block[live])
    ranks = (ranks := stats.rankdata(times)) - ranks @ weights / weights.sum()
    inverse = (root := inverse_root(information[np.ix_(live, live)])) @ root.T
    slopes = (
        inverse
        @ (scores @ (weights * ranks))
        * np.sqrt(family.efficiency * weights.sum() / (weights @ ranks**2 + 1e-300))
    )
    owners = design.terms_of(layout.columns[live])
    tested = {problem.terms.name(term): owners == term for term in dict.fromkeys(owners.tolist())}
    tested |= {WHOLE: owners >= 0} if len(tested) > 1 else {}
    squares = np.array(
        [slopes[own] @ np.linalg.solve(inverse[np.ix_(own, own)], slopes[own]) for own in tested.values()]
    )
    df = np.array([own.sum() for own in tested.values()], np.int64)
    return {"term": list(tested), "chi_square": squares, "df": df, "p_value": special.chdtrc(df, squares)}
