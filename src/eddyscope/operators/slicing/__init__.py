"""Pooling points into slices and reading them back, on each kind of device."""
