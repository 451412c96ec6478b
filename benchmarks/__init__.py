"""Timings and quality figures, kept apart from the tests. Run each as `python -m benchmarks.<name>`."""
