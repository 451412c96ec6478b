"""What every assay does with reads: opening and parsing them, trimming their ends, counting copies."""
