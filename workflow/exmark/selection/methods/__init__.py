"""The selectors that a config can name."""
