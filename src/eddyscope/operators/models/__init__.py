"""The operators of slices, and the linear estimator."""
