"""Numbers that are never in memory all at once: where their chunks lie, and how work is sent to them."""
