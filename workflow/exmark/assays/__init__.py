"""From reads to a cohort. Each assay is a folder, and nothing after it knows how the counts were made."""
