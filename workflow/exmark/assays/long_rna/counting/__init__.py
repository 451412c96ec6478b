"""Alignments to matrices and QC."""
