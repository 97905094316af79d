"""Many responses with the same predictors."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np

from bicsel.api.selection import Selection
from bicsel.errors import InputError
from bicsel.options.options import Options
from bicsel.output.estimates import tidy
from bicsel.output.frames import rows_of, to_frame
from bicsel.output.results import Readable
from bicsel.search.many import search_each
from bicsel.support import Columns, Watch, counted, in_words, parallel, printable

MOST_SHOWN = 30


def select_many(X: Any, Y: Any, **options: Any) -> "Selections":
    """What `select(X, y, **options)` gives for each response in `Y`. The work that needs only `X` is done once.

    Args:
        Y: An array or a frame with a column for each response. Or names or a pattern of columns of `X`, none of which
            is then a predictor.
    """
    settings = Options.of(options)
    with parallel.using(settings.threads), Watch(settings.progress) as watch:
        found = search_each(X, Y, settings, watch, lambda result: Selection(result, settings))
    return Selections(found, next(iter(found.values()))._searched("This").problem.terms.table.library)


class Selections(Readable, Sequence[Selection]):
    """One for each response, in their order. An index or a response's name gives one."""

    def __init__(self, by_response: dict[str, Selection], library: str) -> None:
        self._by_response, self._items, self._library = by_response, tuple(by_response.values()), library

    @property
    def responses(self) -> list[str]:
        return list(self._by_response)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[Selection]:
        return iter(self._items)

    @overload
    def __getitem__(self, index: int | str) -> Selection: ...
    @overload
    def __getitem__(self, index: slice) -> "Selections": ...
    def __getitem__(self, index: int | str | slice) -> Any:
        if isinstance(index, slice):
            return Selections(dict(list(self._by_response.items())[index]), self._library)
        return self._by_response[index] if isinstance(index, str) else self._items[index]

    def tidy(self, level: float = 0.95) -> Any:
        """Each selection's `tidy` less its intercepts, with a first column `response`."""
        tables = (tidy(each.record, level) for each in self)
        return self.stacked([rows_of(own, np.flatnonzero(np.array(own["term"], str) != "")) for own in tables])

    def glance(self) -> Any:
        """A row for each response."""
        from bicsel.output.estimates import glance

        return self.stacked([glance(each.record) for each in self])

    def stacked(self, tables: Sequence[Any]) -> Any:
        """One table from a table for each response, such as `[s.credible_sets() for s in many]`."""
        from bicsel.output.frames import to_columns

        parts = list(map(to_columns, tables))
        if len(parts) != len(self):
            raise InputError(f"Give a table for each of the {len(self):,} responses, not {len(parts):,}.")
        sizes = [len(next(iter(part.values()))) for part in parts]
        whole: Columns = {"response": np.repeat(self.responses, sizes).tolist()}
        for name in dict.fromkeys(name for part in parts for name in part if name != "response"):
            # Families differ in their columns.
            is_text = any(isinstance(part[name][0], str) for part in parts if part.get(name))
            gap = "" if is_text else np.nan
            cells = [cell for part, size in zip(parts, sizes, strict=True) for cell in part.get(name, [gap] * size)]
            whole[name] = cells if is_text else np.array(cells)
        return to_frame(whole, self._library)

    def __str__(self) -> str:
        chosen = {
            name: [t.name for t in each.record.model.terms if not t.kept] for name, each in self._by_response.items()
        }
        lines = [f"  {name}: {in_words(terms)}" for name, terms in chosen.items() if terms]
        heading = f"Terms were selected for {len(lines):,} of {counted(len(self), 'response')}."
        more = [f"  ... and {len(lines) - MOST_SHOWN:,} more. tidy() has them all."] * (len(lines) > MOST_SHOWN)
        return "\n".join(map(printable, [heading, *lines[:MOST_SHOWN], *more]))
