"""Times and selection errors of bicsel beside its peers. Run `python -m benchmarks --help`."""
