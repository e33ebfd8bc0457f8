"""The simulator against things that we did not write. `make validate` writes the page."""
