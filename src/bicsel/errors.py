"""The one error that bad input raises, the warnings, and the engine's signal."""


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause and the remedy."""


class PredictionWarning(UserWarning):
    """A note on some rows of new data: they lie outside a curve's range, or lack a value."""


class SearchWarning(UserWarning):
    """A model that scores better than the selected one turned up later."""


class NotFinite(Exception):
    """The first pass met a missing, infinite or overflowing value in this column of the design. No user sees it."""

    def __init__(self, column: int) -> None:
        self.column = column
