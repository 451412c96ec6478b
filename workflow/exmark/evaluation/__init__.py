"""Nested evaluation of the whole pipeline, the checks for confounding, and each contrast's result files."""
