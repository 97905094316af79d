"""From a search's result to plain values: its record, how sure it is, what else would do, and how well it predicts."""
