"""From columns to one checked `Table`, in a sweep of named steps. Start at `prepare`."""
