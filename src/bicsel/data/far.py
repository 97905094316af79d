"""What it is for a few values to lie far beyond all others, as a mistyped one does and a long tail does not."""

GAP = 4.0  # a far value lies over this many times as far from the median as any that is not


def few_rows(rows: int) -> int:
    return 2 + rows // 25
