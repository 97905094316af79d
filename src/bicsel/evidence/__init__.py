"""How sure a selection is, what else would do as well, and how well it predicts."""
