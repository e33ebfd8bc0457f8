"""The benchmarks of the HGSolver paper."""
