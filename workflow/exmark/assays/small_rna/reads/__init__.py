"""From FASTQ files to each library's distinct inserts and their counts."""
