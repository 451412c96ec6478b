"""The selectors' numerical routines, and all of their compiled code."""
