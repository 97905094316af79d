"""Selection among dependent rows. `structure` decides which covariance, `finding` proposes one, `settling` fits it."""
