"""Which candidates enter only with others: a product with its parents, and a power with its base."""

from collections import defaultdict
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np

from bicsel.data.products import with_ancestors
from bicsel.design.base import ranges, starts_of
from bicsel.engine.models import Model
from bicsel.kernels.hierarchy import DEPENDENTS, LEADERS, LISTED, MEMBERS, SURCHARGE, TALLIES, VARIABLES
from bicsel.support import Flags, Ints

if TYPE_CHECKING:
    from bicsel.engine.problem import Problem


class Hierarchy:
    """A *dependent* is a candidate that has parents, and a *variable* is any other. The arrays are the kernels'.

    An ancestor that is kept, or that the base model determines, is in every model and so is not listed.
    """

    def __init__(self, problem: "Problem") -> None:
        terms, table, count = problem.terms, problem.terms.table, problem.terms.count
        term_at, is_candidate, is_free = terms.by_position(), np.zeros(count + 1, bool), np.append(terms.kept, False)
        is_candidate[problem.candidates], is_free[problem.explained] = True, True
        original = {copy: term for term, copies in problem.aliases.items() for copy in copies}
        ancestors: dict[int, list[int]] = {}
        for position in table.parents:
            if is_candidate[term := int(term_at[position])] and len(list(terms.members_of(term))) == 1:
                above = {original.get(at, at) for at in term_at[with_ancestors([position], table.parents)].tolist()}
                ancestors[term] = sorted(at for at in above - {term} if is_candidate[at])
        self.is_dependent = np.zeros(count, bool)
        self.is_dependent[list(ancestors)] = True
        self.variables = len(problem.candidates) - len(ancestors)
        self.traits, self.base = np.zeros((count, SURCHARGE + 1)), np.zeros(TALLIES)
        self.traits[:, VARIABLES], self.traits[:, DEPENDENTS] = ~self.is_dependent, self.is_dependent

        # The columns that `interactions` may pair, those that lead first.
        pairs, self.members, self.leaders = set[int](), np.empty(0, np.int64), 0
        if (pairing := table.pairing) is not None:
            may_pair = (is_candidate | is_free)[term_at]
            may_pair[list(table.parents)] = False
            members = np.flatnonzero(may_pair)
            leads = members >= 0 if pairing.leaders is None else np.isin(members, list(pairing.leaders))
            self.members, self.leaders = np.append(members[leads], members[~leads]), int(leads.sum())
            for tally, owners in ((LEADERS, term_at[members[leads]]), (MEMBERS, term_at[members])):
                self.traits[:, tally], self.base[tally] = np.bincount(owners, minlength=count), is_free[owners].sum()
            pairs = {
                int(term_at[at])
                for at, parts in table.products.items()
                if len(parts) == 2 and may_pair[parts[0]] and may_pair[parts[1]] and pairing.allows(*parts)
            }
        listed, children = [term for term in ancestors if term not in pairs], defaultdict(list)
        for term in listed:
            for ancestor in ancestors[term]:
                children[ancestor].append(term)
        kept = sum(bool(terms.kept[term]) for term in pairs)
        self.base[LISTED] = sum(not ancestors[term] for term in listed) - kept
        possible = self.leaders * (2 * len(self.members) - self.leaders - 1) // 2 - self._barred(problem)
        self.unregistered = possible - len(pairs)  # the pairs that are candidates, but no terms of this problem
        self.dependents = len(ancestors) + self.unregistered

        lengths = np.zeros((2, count), np.int64)
        for row, lists in zip(lengths, (ancestors, children), strict=True):
            row[list(lists)] = list(map(len, lists.values()))
        ends = starts_of(lengths.ravel())
        self.bounds = np.array([ends[: count + 1], ends[count:]])
        every = (lists[term] for lists in (ancestors, children) for term in sorted(lists))
        self.links: Ints = np.fromiter(chain.from_iterable(every), np.int64)

    @classmethod
    def of(cls, problem: "Problem") -> Self | None:
        table = problem.terms.table
        return cls(problem) if table.parents or table.pairing is not None else None

    def _barred(self, problem: "Problem") -> int:
        if (pairing := problem.terms.table.pairing) is None or not pairing.barred:
            return 0
        members, leaders = set(self.members.tolist()), set(self.members[: self.leaders].tolist())
        return sum(len(pair) == 2 and pair <= members and bool(pair & leaders) for pair in pairing.barred)

    def edges(self, terms: Ints) -> tuple[Ints, Ints]:
        """For each ancestor of each of these terms: that term's place among them, and the ancestor."""
        firsts, lasts = self.bounds[0, terms], self.bounds[0, terms + 1]
        return np.repeat(np.arange(len(terms)), lasts - firsts), self.links[ranges(firsts, lasts)]

    def places(self, terms: Ints) -> Ints:
        """By term: its place among these, which have all their ancestors."""
        places = np.full(len(self.traits), -1)
        places[terms] = np.arange(len(terms))
        return places

    def needs(self, terms: Ints) -> Flags:
        """Places by places: whether the one needs the other."""
        needs, (owners, ancestors) = np.zeros((len(terms), len(terms)), bool), self.edges(terms)
        needs[owners, self.places(terms)[ancestors]] = True
        return needs

    def completed(self, terms: Ints, models: Ints, sizes: Ints) -> Ints:
        """With the ancestors that they lack, in these sizes by place."""
        (owners, ancestors), wanted = self.edges(terms), np.zeros(models.shape, bool)
        rows, edges = np.nonzero(models[:, owners])
        wanted[rows, self.places(terms)[ancestors[edges]]] = True
        return np.where(wanted & (models == 0), sizes, models)

    def without(self, model: Model, term: int) -> Model:
        """And without those that need it."""
        starts, links = self.bounds[0], self.links
        return Model(pair for pair in model if pair[0] != term and term not in links[slice(*starts[pair[0] :][:2])])
