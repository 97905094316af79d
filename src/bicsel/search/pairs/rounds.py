"""Search, add the pairs that the winner's residuals call for, and search again until the winner stands.

Only those few pairs ever become terms. The prior still counts all that there are.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

from bicsel.data import Table
from bicsel.data.products import MOST_COLUMNS, columns_in_product, position_of, with_products
from bicsel.effort import EFFORT
from bicsel.engine import Problem, WorkingSet
from bicsel.options.options import Options
from bicsel.scoring.scoring import Scoring
from bicsel.search.best_subset import LOCAL_OPTIMUM
from bicsel.search.complete_rows import columns_in
from bicsel.search.dependence.finding import may_have_units
from bicsel.search.pairs.rivals import curved, may_curve, selected_products, unevenness
from bicsel.search.pairs.screen import Screen
from bicsel.search.result import SearchResult
from bicsel.search.subsets import SubsetSearch
from bicsel.support import Watch, changed


class Rounds:
    """`problem` has all that has been added to the table so far."""

    def __init__(self, problem: Problem, pose: Callable[[Table], Problem], options: Options, watch: Watch) -> None:
        self.problem, self.pose, self.options, self.watch = problem, pose, options, watch
        self.screened: list[set[int]] = []  # winners, by their terms' positions
        self.challenged: set[tuple[int, ...]] = set()  # products whose rivals have been offered

    def run(self, search: Callable[[Problem], SearchResult]) -> SearchResult:
        table, family, result = self.problem.terms.table, self.problem.family, None
        self._move_to(with_products(table, self._all_if_few(), are_found=True))
        # Most rounds need only a rough winner, unless ignoring the rows' structure would make it nonsense.
        if table.pairing and not (table.rows.are_dependent or family.is_smoothed or may_have_units(table)):
            for _ in range(EFFORT.pair_rounds):
                if not self._learn_from(result := self._quick(result), is_cheap=True):
                    break
            self._move_to(self._with_curves(self.problem.terms.table, curved(result) if result else set()))
        for _ in range(EFFORT.pair_rounds):
            result = search(searched := self.problem)
            if not self._learn_from(result, is_cheap=False):
                break
        assert result is not None
        return result if result.problem is searched else result._replace(origin=searched)

    def _move_to(self, table: Table) -> bool:
        if is_new := table is not self.problem.terms.table:
            self.problem = self.pose(table)
        return is_new

    def _all_if_few(self) -> list[tuple[int, int]]:
        """Then nothing needs screening, and a proof is possible."""
        hierarchy, table = self.problem.hierarchy, self.problem.terms.table
        assert hierarchy is not None
        most = min(EFFORT.whole_pairs, EFFORT.whole_pair_cells / table.rows.count)
        most = EFFORT.proof_pairs if self.options.search_by == "subset" else most
        if not 0 < hierarchy.unregistered <= most:
            return []
        members = hierarchy.members.tolist()
        every = ((one, other) for at, one in enumerate(members[: hierarchy.leaders]) for other in members[at + 1 :])
        pairs = list(self._allowed(every))
        return pairs if sum(columns_in_product(table, pair) for pair in pairs) <= most else []

    def _allowed(self, pairs: Iterator[tuple[int, int]], most: int = MOST_COLUMNS) -> Iterator[tuple[int, int]]:
        table = self.problem.terms.table
        assert table.pairing is not None
        return (pair for pair in pairs if table.pairing.allows(*pair) and columns_in_product(table, pair) <= most)

    def _quick(self, last: SearchResult | None) -> SearchResult:
        options, problem = self.options, self.problem
        scoring = Scoring.of(problem, options.score_by, options.max_terms, options.screened_from)
        search = SubsetSearch(WorkingSet(problem), scoring, self.watch)
        if last is not None:
            search.start_from(last.winner_in(problem))
        search.improve()
        return search.result(LOCAL_OPTIMUM)

    def _learn_from(self, result: SearchResult, is_cheap: bool) -> bool:
        """Returns whether the problem has changed. Unless another search `is_cheap`, it takes a likely pair to do so."""
        if self.watch.expired():
            return False
        table, pairs = self.problem.terms.table, self._promising(result)
        is_first = not table.found_pairs  # the evidence should have some rivals to show
        if is_cheap or is_first or any(likely and position_of(table, pair) is None for pair, likely in pairs.items()):
            table = with_products(table, pairs, are_found=True)
        products = selected_products(result)
        fresh = {at for parts in products if parts not in self.challenged for at in parts}
        if fresh and self.options.score_by.calibrates and not result.scoring.is_exact(result.fit.deviance):
            self.challenged.update(products)
            if table.pairing is not None and self.options.chooses_spline_sizes:
                offered = {at for at in fresh.difference(table.smooth) if may_curve(result, at)}
                table = self._with_curves(table, {*table.found_curves, *offered})
            fresh |= table.unevenness.keys() & set(columns_in(result))
            stale = {at: value for at, value in table.unevenness.items() if at not in fresh}
            if (uneven := stale | unevenness(result, fresh)) != table.unevenness:
                table = changed(table, unevenness=uneven)
        return self._move_to(table)

    def _with_curves(self, table: Table, positions: set[int]) -> Table:
        asked = set(table.smooth) - set(table.found_curves)
        if (found := tuple(sorted(positions - asked))) == table.found_curves:
            return table
        return changed(table, smooth=sorted({*asked, *found}), found_curves=found)

    def _promising(self, result: SearchResult) -> dict[tuple[int, int], bool]:
        hierarchy, winner = result.problem.hierarchy, set(result.problem.terms.positions[result.selected].tolist())
        if hierarchy is None or hierarchy.unregistered <= 0 or winner in self.screened:
            return {}
        self.screened.append(winner)
        inside = sorted(set(columns_in(result)).intersection(hierarchy.members.tolist()))
        # The screen understates a pair that is much like the model's columns, as those among its own terms may be.
        near = list(self._allowed(combinations(inside[: EFFORT.pairs_among + 1], 2), EFFORT.wide_term))
        found = {} if result.scoring.is_exact(result.fit.deviance) else Screen(result).promising(self.watch)
        near = near if len(inside) <= EFFORT.pairs_among else []
        return {pair: found[pair] for pair in self._allowed(iter(found))} | dict.fromkeys(near, True)
