"""Sets of points: their neighbours, their sums and their precision."""
