"""The names of a model's coefficients."""

from bicsel.result.record import Column


def coefficient_names(column: Column) -> list[str]:
    """A factor's are named by level. A curve's are numbered by rising roughness: the first is its straight line."""
    if column.levels is not None:
        return [f"{column.name}[{level}]" for level in column.levels[1:]]
    if column.spline is not None:
        return [f"s({column.name})[{index}]" for index in range(1, len(column.coef) + 1)]
    return [column.name]
