"""The leftovers of a small RNA library."""

from collections.abc import Iterator
from pathlib import Path

from exmark.assays.reads.inserts import Inserts
from exmark.assays.small_rna.mapping.hits import Hits
from exmark.assays.small_rna.mapping.placed import GenomeHits


def unplaced_inserts(inserts: Path, hits: Path, genome_hits: Path | None = None) -> Iterator[tuple[bytes, int]]:
    is_left = Hits.load(hits).patterns == 0
    if genome_hits:
        is_left &= GenomeHits.load(genome_hits).found == 0
    return ((sequence.encode(), count) for sequence, count in Inserts.load(inserts).where(is_left).items())
