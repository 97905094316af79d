"""From the posterior to claims: a credible set for each signal, and a list of discoveries."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bicsel.inference.likeness import PURE, Likeness
from bicsel.inference.posterior.posterior import Posterior
from bicsel.support import Columns, Floats, require_number

FAINT = 2e-4  # a term with less probability is in no set
LEAD = 4e-3  # and one with less starts none


class Signal(NamedTuple):
    terms: list[int]  # without their copies
    probability: float  # that at least one is in the model
    purity: float  # the least likeness of any two


def signals(posterior: Posterior, level: float) -> Iterator[Signal]:
    """Sets with no term in common, each grown from the likeliest term that is left."""
    likely = posterior.shares[posterior.terms] > FAINT
    if not likely.any():
        return
    terms, masses = posterior.terms[likely], posterior.masses
    shares, inside = posterior.shares[terms], posterior.inside[:, likely]
    sizes = np.array([1 + len(posterior.problem.aliases.get(term, ())) for term in terms.tolist()])
    likeness, seen = Likeness.plain(posterior.problem, terms), np.einsum("i,ij->j", masses, inside)
    free, may_lead = np.ones(len(terms), bool), shares > LEAD
    for lead in np.argsort(-shares, kind="stable")[: np.count_nonzero(may_lead)].tolist():
        if not (free[lead] and may_lead[lead]):
            continue
        members, probability, purity, newest = [lead], float(shares[lead]), 1.0, lead
        alike, eligible = np.ones(len(terms)), free.copy()
        absent, lacking, apart = np.ones(len(masses), bool), float(masses.sum()), seen.copy()
        while probability < level:
            alike, eligible[newest] = np.minimum(alike, likeness.to(newest)), False
            if probability + shares @ (eligible := eligible & (alike >= PURE)) < level:
                break
            covered = np.flatnonzero(absent & inside[:, newest])
            absent[covered], lacking = False, lacking - float(masses[covered].sum())
            apart -= masses[covered] @ inside[covered]
            # A stand-in is in only those models that lack the members. The term of another signal pays them no heed.
            alone = np.divide(apart, seen, out=np.ones(len(seen)), where=seen > 0)
            merits = eligible * shares / sizes * (alone - lacking + 1e-9)
            if merits[newest := int(merits.argmax())] <= 0:
                break
            members.append(newest)
            probability, purity = probability + shares[newest] * alone[newest], min(purity, alike[newest])
        if probability >= level:
            free[members] = False
            yield Signal(terms[members].tolist(), min(float(probability), 1.0), float(purity))
        may_lead[members[3:]] = False  # they would fall short in the same way


def _members(posterior: Posterior, signal: Signal) -> tuple[list[int], Floats]:
    """With their copies, the likeliest first; and their probabilities."""
    split = [posterior.with_copies(term) for term in signal.terms]
    terms = np.concatenate([own for own, _ in split])
    shares = np.concatenate([posterior.shares[own[0]] * parts for own, parts in split])
    order = np.argsort(-shares, kind="stable")
    return terms[order].tolist(), shares[order]


def credible_sets(posterior: Posterior, level: float) -> Columns:
    require_number("level", level, 0, 1)
    found = list(signals(posterior, level))
    members = [_members(posterior, signal) for signal in found]
    sizes, terms = [len(own) for own, _ in members], [term for own, _ in members for term in own]
    table: Columns = {
        "set": np.repeat(np.arange(1, len(found) + 1), sizes),
        "term": list(map(posterior.problem.terms.name, terms)),
        "probability": np.concatenate([np.empty(0), *(shares for _, shares in members)]),
        "set_probability": np.repeat([signal.probability for signal in found], sizes),
        "purity": np.repeat([signal.purity for signal in found], sizes),
    }
    own = posterior.problem.terms
    return table if own.table.loci is None else table | own.table.loci.at(own.positions[terms])


def discoveries(posterior: Posterior, fdr: float) -> Columns:
    """The longest list of claims that are each likelier than not, and of which at most that share should be false."""
    require_number("fdr", fdr, 0, 1)
    claims = list(signals(posterior, max(1 - fdr, 0.5)))
    others = np.setdiff1d(
        posterior.terms[posterior.shares[posterior.terms] > 0.5], [t for c in claims for t in c.terms]
    )
    claims += [Signal([term], float(posterior.shares[term]), 1.0) for term in others.tolist()]
    claims.sort(key=lambda claim: -claim.probability)
    chances = np.array([claim.probability for claim in claims])
    rates = (1 - chances).cumsum() / np.arange(1, len(claims) + 1)
    count = np.count_nonzero(rates <= fdr + 1e-12)
    names = [list(map(posterior.problem.terms.name, _members(posterior, claim)[0])) for claim in claims[:count]]
    return {
        "term": [own[0] for own in names],
        "or_one_of": [", ".join(own[1:]) for own in names],
        "size": np.array(list(map(len, names)), np.int64),
        "probability": chances[:count],
        "fdr": rates[:count],
    }
