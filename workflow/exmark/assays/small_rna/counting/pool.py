"""The cohort's reads as one library of bounded size, from which features are learnt without labels."""

from dataclasses import dataclass, replace

import numpy as np

from exmark.assays.small_rna.mapping.placed import MappedCohort, Placed, Sequences
from exmark.assays.small_rna.mapping.runs import totals
from exmark.assays.small_rna.reads.inserts import Inserts
from exmark.assays.small_rna.reference.index import Array

MAX_ENTRIES = 10_000_000  # Sequences plus places.
THINNING = 0.7


@dataclass(frozen=True, eq=False)
class Pool:
    """`reads` holds the share `rate` of the mapped reads. The other fields describe all of them."""

    cohort: MappedCohort
    reads: Placed
    rate: float
    class_reads: Array  # Libraries by classes.
    record_has_reads: Array
    class_has_repeats: Array

    def texts(self, sequences: Sequences, rows: Array) -> list[str]:
        """The bases of some sequences, from the libraries where they were first seen."""
        texts = [""] * len(rows)
        libraries, inserts_rows = sequences.library[rows], sequences.row[rows]
        for number in np.unique(libraries).tolist():
            inserts = Inserts.load(self.cohort.libraries[number].inserts)
            wanted = np.flatnonzero(libraries == number)
            for index, row in zip(wanted.tolist(), inserts_rows[wanted].tolist(), strict=True):
                texts[index] = inserts.sequence(row)
        return texts


def pool_libraries(cohort: MappedCohort, max_entries: int = MAX_ENTRIES) -> Pool:
    """A pool that outgrows its limit keeps each read with a lower chance, which only makes it a shallower cohort."""
    classes = len(cohort.catalogue.classes)
    class_reads = np.zeros((len(cohort.libraries), classes), dtype=np.int64)
    record_has_reads, class_has_repeats = np.zeros(len(cohort.catalogue.starts), bool), np.zeros(classes, bool)
    rng, rate = np.random.default_rng(0), 1.0
    pooled: Placed | None = None
    # By name, so that the order of the sheet's rows changes nothing.
    for number in sorted(range(len(cohort.libraries)), key=lambda number: cohort.libraries[number].name):
        library = cohort.placed(number)
        rna_class, repeats = library.sequences.rna_class, library.without_places()
        class_reads[number] = totals(rna_class + 1, library.sequences.counts, classes + 1)[1:]
        record_has_reads[library.places.record] = True
        class_has_repeats[rna_class[repeats & (rna_class >= 0)]] = True
        library = _thinned(library.where(~repeats), rate, rng)
        pooled = library if pooled is None else _added(pooled, library)
        while len(pooled) + len(pooled.places.owner) > max_entries:
            pooled, rate = _thinned(pooled, THINNING, rng), rate * THINNING
    assert pooled is not None
    return Pool(cohort, pooled, rate, class_reads, record_has_reads, class_has_repeats)


def _thinned(reads: Placed, rate: float, rng: np.random.Generator) -> Placed:
    if rate == 1:
        return reads
    counts = rng.binomial(reads.sequences.counts, rate)
    return replace(reads, sequences=reads.sequences._replace(counts=counts)).where(counts > 0)


def _added(pooled: Placed, library: Placed) -> Placed:
    if not len(pooled):
        return library
    known, incoming = np.argsort(pooled.sequences.digests), np.argsort(library.sequences.digests)
    found = np.searchsorted(pooled.sequences.digests[known], library.sequences.digests[incoming])
    twin = np.empty_like(incoming)
    twin[incoming] = known[found.clip(max=len(pooled) - 1)]
    is_new = pooled.sequences.digests[twin] != library.sequences.digests
    np.add.at(pooled.sequences.counts, twin[~is_new], library.sequences.counts[~is_new])
    return pooled.joined(library.where(is_new))
