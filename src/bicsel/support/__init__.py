"""Plumbing that knows nothing of statistics."""
