"""A cohort: its tables, its samples and features, and the questions asked of it."""
