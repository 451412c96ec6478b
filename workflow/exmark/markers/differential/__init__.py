"""Differential expression tables, and the bridge to R."""
