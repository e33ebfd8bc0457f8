"""The three benchmarks whose data follow from their equations."""
