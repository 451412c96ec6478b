"""Read files to alignments."""
