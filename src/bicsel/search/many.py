"""One search for each of many responses. Those with the same rows share a table and a first pass."""

import threading
from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar

import numpy as np

from bicsel.data import Response, Table
from bicsel.data.prepare import prepare
from bicsel.data.responses import Responses
from bicsel.engine import Problem
from bicsel.errors import InputError
from bicsel.families import family_named
from bicsel.io.vectors import is_missing
from bicsel.options.options import Options
from bicsel.search.result import SearchResult
from bicsel.search.run import pose, run
from bicsel.support import Watch, changed, parallel

Kept = TypeVar("Kept")
WORTH_SHARING = 8  # responses, from which a copy of X and its Gram matrix pay


def search_each(
    X: Any, Y: Any, options: Options, watch: Watch, keep: Callable[[SearchResult], Kept]
) -> dict[str, Kept]:
    """By response. `time_limit` is for each."""
    name = options.family_name
    responses = Responses(X, Y, options, form := None if name == "auto" else family_named(name).form)
    alike: dict[bytes, list[str]] = {}
    for own, response in responses.by_name.items():
        alike.setdefault(np.packbits(is_missing(response.y.values)).tobytes(), []).append(own)
    found, done, lock = dict[str, Kept](), count(1), threading.Lock()

    def search(own: str, posed: Callable[[], Problem]) -> None:
        try:
            found[own] = keep(run(posed(), options, Watch(False, options.time_limit)))
        except InputError as error:
            raise InputError(f"For the response {own!r}: {error}") from None
        with lock:
            watch.report("Selecting", next(done) / len(responses.by_name))

    def search_alike(names: list[str]) -> None:
        first: list[Problem] = []

        def pose_first() -> Problem:
            table = prepare(
                responses.source, responses.given(names[0]), changed(options, names=None), form, responses.columns
            )
            problem = pose(_answering(table, responses.by_name[names[0]]), name, options)
            first.append(problem.for_many() if len(names) >= WORTH_SHARING else problem)
            return first[0]

        def pose_later(own: str) -> Problem:
            return pose(_answering(first[0].terms.table, responses.by_name[own]), name, options, first[0])

        search(names[0], pose_first)
        parallel.spread(lambda own: search(own, lambda: pose_later(own)), names[1:])

    for names in (names for names in alike.values() if len(names) > 1):
        search_alike(names)
    parallel.spread(search_alike, [names for names in alike.values() if len(names) == 1])
    return {own: found[own] for own in responses.by_name}


def _answering(table: Table, response: Response) -> Table:
    """With another response, which is given for all the rows that were read."""
    own = response if table.rows.used is None else response.take(table.rows.used)
    return changed(table, response=own, unfilled=table.unfilled and _answering(table.unfilled, response))
