"""A criterion applied to one problem: its sample size, its size limits and each term's charge."""
