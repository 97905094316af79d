"""What every search stands on: the standardized problem, a quadratic on some of its terms, and the fit of a model."""
