"""A file for each selector that a config can name, with its variants."""
