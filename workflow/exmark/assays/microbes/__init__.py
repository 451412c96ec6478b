"""Microbial genera, from the reads that the host leaves."""
