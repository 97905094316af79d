"""What else would do as well: the runners-up, and each selected term's worth and best stand-in."""

from collections.abc import Collection

import numpy as np

from bicsel.criteria import CV, MarginalBIC
from bicsel.effort import EFFORT
from bicsel.engine import Model, Models
from bicsel.inference.candidates import names_in, scored_models
from bicsel.inference.likeness import PURE, Likeness
from bicsel.inference.workspace import Workspace
from bicsel.options.options import Options
from bicsel.scoring.scoring import Scoring, masses_of
from bicsel.search.result import SearchResult
from bicsel.search.subsets import one_move_from
from bicsel.support import Columns, Ints

NEAR_TIE = 2.0  # in score: odds of under 3 to 1, by custom "not worth more than a bare mention"


def alternatives(result: SearchResult, options: Options, count: int) -> tuple[Columns, Columns, str]:
    """The tables of models and of terms, and the name of what their costs are in."""
    space = Workspace(result)
    if isinstance(space.scoring.criterion, CV):  # held-out error belongs to a lambda, and not to a subset
        scoring = Scoring.of(space.problem, MarginalBIC(), options.max_terms, options.screened_from)
        space.scoring = scoring.refined_by(space.refit(space.winner))
    for term in (-1, *result.fit.quadratic.terms.tolist()):  # a stand-in is the best addition to the model without it
        if not space.complete:
            space.take_in_rivals(space.winner.without(term), EFFORT.stand_ins)
    moves, near = space.near_winner()
    runners_up = _runners_up(space, [*near.unpacked(), *scored_models(result)[0].models.unpacked()], count)
    return runners_up, _by_term(space, moves, near), space.scoring.criterion.name.replace("gcv", "n log(gcv)")


def _runners_up(space: Workspace, models: list[Model], count: int) -> Columns:
    """The first of `models` is the winner."""
    models, problem, winner = list(dict.fromkeys(models)), space.problem, space.winner
    scores = space.scores(Models(space.quadratic.terms, space.quadratic.sizes_of(models)))
    order = 1 + np.argsort(scores[1:], kind="stable")[:count]
    order = np.append(0, order[scores[order] < np.inf])
    models = [models[index] for index in order]
    return {
        "size": np.array(list(map(len, models))),
        "df": np.array([space.refit(model).df for model in models]),
        "score": space.scoring.shown(scores[order]),
        "cost": scores[order] - scores[0],
        "adds": [names_in(problem, model - winner) for model in models],
        "drops": [names_in(problem, winner - model) for model in models],
        "terms": [names_in(problem, model) for model in models],
    }


def _by_term(space: Workspace, moves: Ints, near: Models) -> Columns:
    problem, terms, scores = space.problem, near.terms.tolist(), space.scores(near)
    dropping, swapping = dict[int, float](), dict[int, tuple[str, float]]()
    for (leaving, entering), cost in zip(moves.tolist(), (scores[1:] - scores[0]).tolist(), strict=True):
        if entering < 0:
            dropping[terms[leaving]] = cost
        elif leaving >= 0:
            swapping[terms[leaving]] = problem.terms.name(terms[entering]), cost
    for term in dropping.keys() & problem.aliases:
        swapping[term] = problem.terms.name(problem.aliases[term][0]), 0.0
    order = sorted(dropping, key=lambda term: -dropping[term])
    stand_ins = [swapping.get(term, ("", np.nan)) for term in order]
    return {
        "term": list(map(problem.terms.name, order)),
        "drop_cost": np.array([dropping[term] for term in order], float),
        "stand_in": [name for name, _ in stand_ins],
        "stand_in_cost": np.array([cost for _, cost in stand_ins], float),
    }


def margins(result: SearchResult, shared: Collection[str]) -> tuple[tuple[str, ...], dict[str, float]]:
    """The closest swap and the closest add or drop, in words; and the least cost of dropping or replacing each term.

    For the terms that are `shared` with stand-ins, the cost is that of dropping. It reads no data, so outside least
    squares it estimates.
    """
    scoring, quadratic, winner = result.scoring, result.quadratic, result.fit.model
    if result.fit.separating is not None or scoring.is_exact(result.fit.deviance):
        return (), {}
    moves, near = one_move_from(quadratic, scoring, winner, resizing=False)
    scores = scoring.estimate(quadratic, np.concatenate([own := quadratic.sizes_of([winner]), near.sizes]))
    if scores[0] == np.inf:
        return (), {}
    behind, said = scores[1:] - scores[0], dict[bool, str]()
    for index in np.argsort(behind).tolist():
        if not -1e-6 < behind[index] < NEAR_TIE:
            continue
        changes = np.sign(near.sizes[index]) - np.sign(own[0])  # a term may bring its parents, or take its pairs
        old, new = (
            " and ".join(repr(result.problem.terms.name(term)) for term in quadratic.terms[changes == way].tolist())
            for way in (-1, 1)
        )
        drops, adds = moves[index] >= 0
        change = f"{new} in place of {old}" if drops and adds else f"dropping {old}" if drops else f"adding {new}"
        amount = f"{'' if quadratic.is_exact else 'about '}{max(behind[index], 0):.1f}"
        said.setdefault(bool(drops and adds), f"{change} scores only {amount} worse")
    least = {}
    for place in moves[(moves[:, 0] >= 0) & (moves[:, 1] < 0), 0].tolist():
        name = result.problem.terms.name(int(quadratic.terms[place]))
        least[name] = float(behind[(moves[:, 0] == place) & ((moves[:, 1] < 0) | (name not in shared))].min())
    return tuple(said.values()), least


def stand_ins(result: SearchResult) -> dict[str, tuple[str, ...]]:
    """For each selected term that has any: its copies, and the correlated terms that could take its place.

    Given the rest of the model, those and the term hold 95% of the weight exp(-score / 2). It reads no data.
    """
    quadratic, problem, found = result.quadratic, result.problem, {}
    (own,), narrow = quadratic.sizes_of([result.fit.model]), np.flatnonzero(quadratic.widths < EFFORT.wide_term)
    part = quadratic.subset(narrow)
    likeness, most = Likeness(part.gram, part.starts), int(EFFORT.kernel_work / (own.sum() + 10) ** 4) + 2
    for place in np.flatnonzero(own).tolist():
        places = np.array([place])
        if place in narrow and result.fit.separating is None:
            alike = likeness.to(int(np.searchsorted(narrow, place))) * (own[narrow] == 0)
            places = np.append(place, narrow[np.argsort(-alike)[: min(np.count_nonzero(alike >= PURE), most)]])
        if len(places) > 1:
            sizes = np.tile(own * (np.arange(len(own)) != place), (len(places), 1))
            is_curve = False if problem.terms.nested is None else problem.terms.nested[quadratic.terms[places]]
            widths = quadratic.widths[places]
            sizes[np.arange(len(places)), places] = np.where(is_curve, np.minimum(own[place], widths), widths)
            scores = result.scoring.estimate(quadratic, sizes).clip(max=1e300)
            scores[1:] = scores[1:].clip(min=scores[0])
            order = np.argsort(scores, kind="stable")
            places = places[order[: 1 + np.count_nonzero(masses_of(scores)[order].cumsum() < 0.95)]]
        term, *others = (each for t in quadratic.terms[places].tolist() for each in (t, *problem.aliases.get(t, ())))
        if others:
            found[term] = tuple(map(problem.terms.name, others))
    return {problem.terms.name(term): found[term] for term in sorted(found, key=problem.terms.in_order)}
