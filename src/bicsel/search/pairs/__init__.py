"""The search for pairs that nobody has listed. Start at `rounds`."""
