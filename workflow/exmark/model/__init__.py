"""The locked model: saving it, and scoring the next cohort with it."""
