"""Results that are more than one table."""

from bicsel.result.summary import Summary


class Readable:
    """Shows its text at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return Summary(self)._repr_html_()
