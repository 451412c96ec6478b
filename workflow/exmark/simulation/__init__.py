"""Simulated cohorts with planted markers, for the example, the tests and the benchmarks."""
