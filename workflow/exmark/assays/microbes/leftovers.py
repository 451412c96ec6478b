"""The reads that fit nothing in the host, as every assay hands them over."""

from collections.abc import Iterable
from pathlib import Path

from xopen import xopen

# Runs of one or two bases fit too many genomes to tell any.
MOST_OF_TWO_BASES = 0.85


def _is_complex(sequence: bytes) -> bool:
    counts = sorted(map(sequence.count, b"ACGT"))
    return counts[2] + counts[3] < MOST_OF_TWO_BASES * sum(counts)


def write_leftovers(path: Path, reads: Iterable[tuple[bytes, int]]) -> None:
    """FASTA, each record named by how many molecules it stands for. Mates are joined by N."""
    with xopen(path, "wb", compresslevel=1, threads=0, format="gz") as file:
        file.writelines(b">%d\n%s\n" % (molecules, sequence) for sequence, molecules in reads if _is_complex(sequence))
