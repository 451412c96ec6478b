"""From a library's fragments to its counts, fates and QC measures."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from exmark.assays.long_rna.arrays import Numbers, Records
from exmark.assays.long_rna.counting.counts import Counts
from exmark.assays.long_rna.counting.fragments import (
    AGAINST,
    ALONG,
    AMBIGUOUS,
    MULTIMAPPED,
    NO_GENE,
    OTHER_CONTIG,
    SPLICED,
    UNALIGNED,
)
from exmark.assays.long_rna.counting.molecules import find_molecules
from exmark.assays.long_rna.reference.folder import (
    INNER_EXON,
    MITOCHONDRIAL,
    NUCLEAR,
    RRNA,
    SPIKE_IN,
    UNIVEC,
    Reference,
)

Rows = NDArray[np.bool_]
MIN_STRANDED_SHARE = 0.8
MIN_STRAND_PAIRS, ENOUGH_SPLICED_PAIRS = 20, 100


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


class Tally:
    """Shares are of pairs before deduplication, which treats abundant and rare RNAs alike only when there are UMIs."""

    def __init__(self, fragments: Records, reference: Reference, strandedness: str, *, deduplicate: bool) -> None:
        self._fragments, self._reference, self._deduplicate = fragments, reference, deduplicate
        # What each fragment adds to a count of molecules.
        self.molecules = find_molecules(fragments) if deduplicate else fragments["copies"]
        self._source, self._marks = fragments["source"].copy(), fragments["marks"].copy()
        self._nuclear, self._spliced = self._source == NUCLEAR, self._marks & SPLICED > 0
        self.strandedness = self._inferred_strandedness() if strandedness == "auto" else strandedness
        self._genes = fragments[self.strandedness]

    def _pairs(self, rows: Rows) -> int:
        return int(self._fragments["copies"].sum(where=rows, dtype=np.int64))

    def _by_strand(self, rows: Rows) -> tuple[int, int]:
        """The pairs whose read 1 lies only along a gene's exons, and only against."""
        along, against = self._fragments["forward"] != NO_GENE, self._fragments["reverse"] != NO_GENE
        return self._pairs(rows & along & ~against), self._pairs(rows & against & ~along)

    @cached_property
    def forward_share(self) -> float | None:
        """Of spliced pairs where there are enough, since DNA lies on both strands."""
        along, against = self._by_strand(self._spliced)
        if along + against < ENOUGH_SPLICED_PAIRS:
            along, against = self._by_strand(self._source <= MITOCHONDRIAL)
        return along / (along + against) if along + against >= MIN_STRAND_PAIRS else None

    def _inferred_strandedness(self) -> str:
        if self.forward_share is None or 1 - MIN_STRANDED_SHARE < self.forward_share < MIN_STRANDED_SHARE:
            return "unstranded"
        return "forward" if self.forward_share > 0.5 else "reverse"

    def _by_gene(self, weights: NDArray[np.generic], rows: Rows | bool = True) -> Numbers:
        rows = rows & (self._genes >= 0)
        return np.bincount(self._genes[rows], weights[rows], len(self._reference.is_rrna_gene)).astype(np.int64)

    def counts(self, intron_pairs: Numbers) -> Counts:
        copies, is_circle = self._fragments["copies"], self._fragments["circle"] >= 0
        circles, numbers = np.unique(self._fragments["circle"][is_circle], return_inverse=True)
        by_circle = [np.bincount(numbers, weights[is_circle]).astype(np.int64) for weights in (self.molecules, copies)]
        by_gene = self._by_gene(self.molecules), self._by_gene(copies), self._by_gene(self.molecules, self._spliced)
        return Counts(*by_gene, intron_pairs, circles, *by_circle)

    @cached_property
    def _in_sense(self) -> Rows:
        return self._marks & {"forward": ALONG, "reverse": AGAINST}.get(self.strandedness, ALONG | AGAINST) > 0

    @cached_property
    def fates(self) -> dict[str, int]:
        """A pair meets the first that it fits."""
        source, genes, nuclear = self._source, self._genes, self._nuclear
        tests = {
            "spike_in": source == SPIKE_IN,
            "univec": source == UNIVEC,
            "rrna": (source == RRNA) | np.isin(genes, np.flatnonzero(self._reference.is_rrna_gene)),
            "mitochondrial": source == MITOCHONDRIAL,
            "in_gene": genes >= 0,
            "several_genes": genes == AMBIGUOUS,
            "intron": nuclear & self._in_sense,
            "antisense": nuclear & (self._marks & (ALONG | AGAINST) > 0),
            "intergenic": nuclear,
            "multimapped": source == MULTIMAPPED,
            "other_chromosome": source == OTHER_CONTIG,
            "back_splice_only": self._fragments["circle"] >= 0,
            "unaligned": source == UNALIGNED,
        }
        fates, undecided = {}, np.ones(len(source), np.bool_)
        for fate, rows in tests.items():
            fates[fate] = self._pairs(rows & undecided)
            undecided &= ~rows
        return fates

    def _dna_pairs(self) -> float | None:
        """DNA covers both strands of the whole genome evenly, so what lies where no RNA does gives all of it."""
        bases, fates = self._reference.manifest["nuclear_bases"], self.fates
        if self.strandedness == "unstranded" or not bases["one_strand"]:
            unique = _ratio(fates["intergenic"] * sum(bases.values()), bases["intergenic"])
        else:
            # No kit keeps the strand perfectly. Spliced pairs show how much RNA lands on the wrong one.
            wrong, right = sorted(self._by_strand(self._spliced))
            antisense = max(0, fates["antisense"] - wrong / max(1, right) * (fates["in_gene"] + fates["intron"]))
            unique = fates["intergenic"] + 2 * antisense * (1 + bases["both"] / bases["one_strand"])
        if unique is None:
            return None
        return _ratio(unique * (self._pairs(self._nuclear) + fates["multimapped"]), self._pairs(self._nuclear))

    def _three_prime_bias(self) -> float | None:
        """Of the detected genes that have several exons, the share with pairs only in a last exon."""
        annotation = self._reference.annotation
        segments = np.repeat(np.arange(len(annotation.covers)), np.diff(annotation.firsts))
        has_inner_exon = np.unique(annotation.exons[annotation.covers[segments] & INNER_EXON > 0] >> 1)
        detected = self._by_gene(self._nuclear)[has_inner_exon] > 0
        seen_inside = self._by_gene(self._marks & INNER_EXON > 0)[has_inner_exon] > 0
        return _ratio((detected & ~seen_inside).sum(), detected.sum())

    def _median_length(self) -> float | None:
        rows = (self._fragments["length"] > 0) & (self._genes >= 0)
        below = np.cumsum(np.bincount(self._fragments["length"][rows], self._fragments["copies"][rows]))
        return float(np.searchsorted(below, below[-1] / 2)) if len(below) else None

    def measures(self) -> dict[str, float | None]:
        fates, dna = self.fates, self._dna_pairs()
        total = sum(fates.values()) - fates["other_chromosome"]
        exonic = fates["in_gene"] + fates["several_genes"]
        unique_share = _ratio(int(self.molecules.sum(where=self._nuclear)), self._pairs(self._nuclear))
        return {
            "dna_share": None if dna is None else min(1, dna / total),
            "intron_exon_ratio": _ratio(fates["intron"], exonic),
            "three_prime_bias": self._three_prime_bias(),
            "rrna_share": _ratio(fates["rrna"], sum(fates.values())),
            "mitochondrial_share": _ratio(fates["mitochondrial"], sum(fates.values())),
            "duplicate_share": 1 - unique_share if unique_share is not None and self._deduplicate else None,
            "insert_length": self._median_length(),
            "spliced_share": _ratio(self._pairs(self._spliced & (self._genes >= 0)), fates["in_gene"]),
            "forward_share": self.forward_share,
        }
