"""The searches: penalized paths, local search over subsets, and branch and bound."""
