"""Resampled feature selection, its consensus, and the classifier refitted on the panel."""
