"""The one error that bad input raises, and the one warning."""


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause and the remedy."""


class PredictionWarning(UserWarning):
    """A note on some rows of new data: they lie outside a curve's range, or lack a value."""
