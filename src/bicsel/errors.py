"""The one error that bad input raises."""


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause and the remedy."""
