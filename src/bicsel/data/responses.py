"""The responses of `select_many`."""

from typing import Any

from bicsel.data.response import Form, Response, find_variables
from bicsel.errors import InputError
from bicsel.io.names import Finder
from bicsel.io.sources import as_source
from bicsel.io.vectors import require_same_order
from bicsel.options.options import Options


class Responses:
    """`columns` are the indices of those that are columns of the `source`."""

    def __init__(self, X: Any, Y: Any, options: Options, form: Form | None) -> None:
        if form == "time and event" or isinstance(Y, tuple):
            raise InputError("select_many takes one column for each response, as a list of names; so no Cox model.")
        self.source = source = as_source(X) if options.names is None else as_source(X).renamed(options.names)
        if isinstance(Y, str) or (isinstance(Y, list) and all(isinstance(item, str) for item in Y)):
            if not source.named:
                raise InputError("Y is given by name, but X has no column names. Give its values.")
            finder = Finder(source.names)
            self.columns = list(
                dict.fromkeys(
                    at for item in ([Y] if isinstance(Y, str) else Y) for at in sorted(finder.many("Y", item)[0])
                )
            )
            self._given: dict[str, Any] = {source.names[at]: source.names[at] for at in self.columns}
        else:
            require_same_order(X, Y)
            own, self.columns = as_source(Y), []
            if own.rows != source.rows:
                raise InputError(
                    f"Y has {own.rows:,} rows, but X has {source.rows:,}. Give a column for each response."
                )
            self._given = {name if own.named else f"y{at}": own.series(at) for at, name in enumerate(own.names)}
        if not self._given:
            raise InputError("Y has no response.")
        self.by_name = {name: self._response(name, options, form) for name in self._given}

    def given(self, name: str) -> Any:
        """As `select` would take it."""
        return self._given[name]

    def _response(self, name: str, options: Options, form: Form | None) -> Response:
        try:
            variables = find_variables(self.source, self.given(name), options, form)
        except InputError as error:
            raise InputError(f"For the response {name!r}: {error}") from None
        return Response.of(variables | {"response": variables["response"]._replace(name=name)}, options)
