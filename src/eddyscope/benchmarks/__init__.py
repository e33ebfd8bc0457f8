"""Both papers' benchmarks: the data, the runs, and tables of their results."""

from eddyscope.benchmarks._benchmark import BenchmarkResults, benchmark
from eddyscope.benchmarks._request import Benchmark

__all__ = ["Benchmark", "BenchmarkResults", "benchmark"]
