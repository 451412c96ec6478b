"""Numerical routines that the selectors share."""
