"""What every reference is made from: published sources, and their FASTA and GTF files."""
