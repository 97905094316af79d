"""From files, frames and arrays to one checked `Table`."""
