"""From a file, a frame or a store to columns. Start at `sources.as_source`, and for files at `formats`."""
