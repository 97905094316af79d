"""`select`, `Selection` and the functions that resample: above all that they call."""
