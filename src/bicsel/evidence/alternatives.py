"""What else would do as well: the runners-up, and each selected term's worth and best stand-in."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bicsel import parallel
from bicsel.arrays import Ints
from bicsel.engine.scoring import Scoring
from bicsel.evidence.readable import Readable
from bicsel.evidence.scored import names_in, scored_models
from bicsel.evidence.workspace import Workspace
from bicsel.result.close_calls import one_move_from
from bicsel.result.selection import Origin
from bicsel.search.outside import take_in_rivals
from bicsel.spec.checks import require_count
from bicsel.spec.criteria import CV, MarginalBIC
from bicsel.tables.export import format_table
from bicsel.tables.frames import Columns, to_frame

RIVALS = 4  # outside terms taken in for each selected one


@dataclass(frozen=True, repr=False)
class Alternatives(Readable):
    """Unpenalized fits scored by `criterion`. A cost is how much worse than the selected model's a score is."""

    models: Any  # the selected model and its runners-up
    terms: Any  # for each selected term, the cost of dropping it and of its best stand-in
    criterion: str

    @property
    def table(self) -> Any:
        return self.terms

    def __str__(self) -> str:
        models = {name: self.models[name] for name in ("size", "df", "cost", "adds", "drops")}
        return (
            f"Costs are rises in {self.criterion}; one under 2 is a near tie.\n\n"
            f"Each selected term\n{format_table(self.terms, 'text')}\n"
            f"The selected model and its runners-up\n{format_table(models, 'text')}"
        ).rstrip()


def alternatives(origin: Origin, count: int) -> Alternatives:
    require_count("count", count, 1)
    with parallel.using(origin.options.threads):
        space = Workspace(origin.outcome)
        if isinstance(space.scoring.criterion, CV):  # held-out error belongs to a lambda, and not to a subset
            space.scoring = Scoring(space.problem, MarginalBIC(), origin.options)
            space.scoring.adapt_to(space.refit(space.winner))
        if origin.outcome.fragile:  # they score well, and would crowd out every real alternative
            space.bar(np.array(origin.outcome.fragile))
        _take_in_stand_ins(space)
        winner = space.current(space.winner)
        moves, near = one_move_from(space.quadratic, space.scoring, winner)
        others = np.concatenate([near, space.adopt(scored_models(origin.outcome)[0].sizes)])
        tables = _runners_up(space, winner, others, count), _by_term(space, winner, moves, near)
    library = space.problem.terms.table.library
    name = space.scoring.criterion.name
    return Alternatives(to_frame(tables[0], library), to_frame(tables[1], library), name.replace("gcv", "n log(gcv)"))


def _take_in_stand_ins(space: Workspace) -> None:
    """A term's best stand-in is the best addition to the model without it."""
    for place in (-1, *np.flatnonzero(space.winner).tolist()):
        if space.complete:
            return
        sizes = space.current(space.winner) * (np.arange(len(space.quadratic.terms)) != place)
        take_in_rivals(space, space.scoring, space.refit(sizes), RIVALS)


def _runners_up(space: Workspace, winner: Ints, others: Ints, count: int) -> Columns:
    distinct = {sizes.tobytes(): sizes for sizes in (winner, *others)}
    models = np.array(list(distinct.values()))
    scores = space.scores_of(models)
    order = 1 + np.argsort(scores[1:], kind="stable")[:count]
    order = np.append(0, order[scores[order] < np.inf])
    return {
        "size": np.count_nonzero(models[order], axis=1),
        "df": np.array([space.refit(sizes).df for sizes in models[order]]),
        "score": space.scoring.shown(scores[order]),
        "cost": scores[order] - scores[0],
        "adds": [names_in(space, sizes, winner) for sizes in models[order]],
        "drops": [names_in(space, winner, sizes) for sizes in models[order]],
        "terms": [names_in(space, sizes) for sizes in models[order]],
    }


def _by_term(space: Workspace, winner: Ints, moves: Ints, models: Ints) -> Columns:
    problem, terms = space.problem, space.quadratic.terms
    scores = space.scores_of(np.concatenate([winner[None], models]))
    dropping, swapping = np.full((2, len(winner)), np.nan)
    stand_ins = [""] * len(winner)
    for (leaving, entering), cost in zip(moves.tolist(), scores[1:] - scores[0], strict=True):
        if entering < 0:
            dropping[leaving] = cost
        elif leaving >= 0:
            swapping[leaving], stand_ins[leaving] = cost, problem.terms.name(int(terms[entering]))
    places = np.flatnonzero(winner)
    places = places[np.argsort(-dropping[places], kind="stable")].tolist()
    for place in places:
        if copies := problem.aliases.get(int(terms[place])):
            swapping[place], stand_ins[place] = 0.0, problem.terms.name(copies[0])
    return {
        "term": [problem.terms.name(int(terms[place])) for place in places],
        "drop_cost": dropping[places],
        "stand_in": [stand_ins[place] for place in places],
        "stand_in_cost": swapping[places],
    }
