"""The RNA reference: reading it, building it and indexing it."""
