"""Label-free quality control of each library against the rest of its cohort."""
