"""The engine's own signal to the function that called it."""


class NotFinite(Exception):
    """The first pass met a missing, infinite or overflowing value in this column of the design."""

    def __init__(self, column: int) -> None:
        self.column = column
        self.name = ""  # of its term, once that is known
