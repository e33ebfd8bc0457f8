"""The three solvers, and a quick one for sound steel."""
