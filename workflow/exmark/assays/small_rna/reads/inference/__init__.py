"""Working out a library's layout from its first reads."""
