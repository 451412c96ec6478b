"""Long RNA: reads or alignments to genes and circles."""
