"""The compiled loops. Only this package imports numba, and it works on plain arrays alone."""
