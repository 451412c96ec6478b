"""Features learnt from a cohort, and the matrices that count them."""
