"""The experiments published with the selector families."""
