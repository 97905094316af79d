"""From a file to a polars frame. Start at `reader.read_table`."""
