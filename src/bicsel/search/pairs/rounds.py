"""Search, add the pairs that the winner's residuals call for, and search again until the winner stands.

Only those few pairs ever become terms. The prior still counts all that there are.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

from bicsel.data import Table
from bicsel.data.products import MOST_COLUMNS, columns_in_product, position_of, with_findings, with_products
from bicsel.effort import EFFORT
from bicsel.engine import Problem, WorkingSet
from bicsel.options.options import Options
from bicsel.scoring.scoring import Scoring
from bicsel.search.best_subset import LOCAL_OPTIMUM
from bicsel.search.complete_rows import columns_in
from bicsel.search.dependence.finding import may_have_units, proposed
from bicsel.search.noise import tails_of
from bicsel.search.pairs.rivals import curved, may_curve, selected_products, unevenness
from bicsel.search.pairs.screen import Screen
from bicsel.search.result import SearchResult
from bicsel.search.subsets import SubsetSearch
from bicsel.support import Watch, changed
from bicsel.terms.terms import Terms


class Rounds:
    """`problem` has all that has been added to the table so far."""

    def __init__(self, problem: Problem, pose: Callable[[Table], Problem], options: Options, watch: Watch) -> None:
        self.problem, self.pose, self.options, self.watch = problem, pose, options, watch
        self.screened: list[set[int]] = []  # winners, by their terms' positions
        self.challenged: set[tuple[int, ...]] = set()  # products whose rivals have been offered

    def run(self, search: Callable[[Problem, SearchResult | None], SearchResult]) -> SearchResult:
        """Most rounds need only a rough winner. The whole `search` starts there, and is made once or twice."""
        self._move_to(with_products(self.problem.terms.table, self._all_if_few(), are_found=True))
        start = self._settle_quickly(None) if self.problem.terms.table.pairing and self._may_be_quick() else None
        for _ in range(EFFORT.pair_rounds):
            start = result = search(searched := self.problem, start)
            if not self._learn_from(result, is_cheap=False):
                break
            if not result.problem.family.rows.are_dependent:
                start = self._settle_quickly(result) or result
                if start is result and searched.terms.table.found_pairs:  # without any, the evidence would lack rivals
                    break
        return result if result.problem is searched else result._replace(origin=searched)

    def _may_be_quick(self) -> bool:
        """Not where the family's own loss, on rows that are taken to be independent, would give nonsense."""
        table = self.problem.terms.table
        if table.rows.are_dependent or self.problem.family.is_smoothed:
            return False
        return not (self.options.seeks_dependence and may_have_units(table) and proposed(self.problem, None))

    def _settle_quickly(self, whole: SearchResult | None) -> SearchResult | None:
        """From a whole search's winner, on its rows and under its noise. None if that stands, or heavy tails show."""
        result, first = whole, self.problem
        for turn in range(EFFORT.pair_rounds):
            problem = self.problem
            if whole is not None:
                table = with_findings(whole.problem.terms.table, problem.terms.table)
                problem = Problem(Terms(table, self.options), whole.problem.family)
            result = self._quick(problem, result)
            if whole is not None and not turn and whole.winner_in(problem) == result.fit.model:
                return None
            if (
                whole is None and turn == 1 and self._has_heavy_tails(result)
            ):  # normal noise would buy pairs for outliers
                self.problem, self.screened, self.challenged = first, [], set()
                return None
            if not self._learn_from(result, is_cheap=whole is None):
                break
        assert result is not None
        self._move_to(self._with_curves(self.problem.terms.table, curved(result)))
        return result

    def _has_heavy_tails(self, result: SearchResult) -> bool:
        has_choice = self.options.score_by.calibrates and result.problem.family.is_quadratic
        return has_choice and tails_of(result).winner > EFFORT.heavy_kurtosis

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

    def _quick(self, problem: Problem, last: SearchResult | None) -> SearchResult:
        options = self.options
        scoring = Scoring.of(problem, options.score_by, options.max_terms, options.screened_from)
        search = SubsetSearch(WorkingSet(problem), scoring, self.watch)
        if last is not None:
            search.start_from(last.winner_in(problem))
        search.improve()
        return search.result(LOCAL_OPTIMUM)

    def _learn_from(self, result: SearchResult, is_cheap: bool) -> bool:
        """Returns whether the problem has changed. Unless a search `is_cheap`, only a likely pair adds any."""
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
