"""Building a reference folder from published sources."""
