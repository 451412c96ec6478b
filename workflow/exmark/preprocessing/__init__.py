"""From raw counts to scaled values: steps fitted on training samples and applied to others without labels."""
