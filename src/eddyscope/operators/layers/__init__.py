"""The layers from which the operators are built."""
