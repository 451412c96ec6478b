"""The self-contained HTML report, and its figures as vector files with their tables."""
