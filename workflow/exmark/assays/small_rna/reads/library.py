"""One sample's read files to its distinct inserts, with an account of every read."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from exmark.assays.small_rna.reads.account import Account, Lane
from exmark.assays.small_rna.reads.files import second_mates
from exmark.assays.small_rna.reads.inference.choice import Chooser
from exmark.assays.small_rna.reads.inserts import Inserts
from exmark.assays.small_rna.reads.parsing import read_batches
from exmark.assays.small_rna.reads.settings import ReadsSettings
from exmark.assays.small_rna.reads.tally import Tally
from exmark.assays.small_rna.reads.trimming import FATES, KEPT, Trimmer
from exmark.checksums import sha256

TOP_INSERTS = 200
# Read and UMI pairs are made distinct whenever this many have piled up, and at least as many as are kept.
PENDING_MOLECULES = 4_000_000

logger = logging.getLogger(__name__)


class Molecules:
    """The distinct pairs of insert number and UMI, over all of a sample's lanes."""

    def __init__(self) -> None:
        self._parts = [np.empty(0, np.int64)]
        self._pending = 0

    def add(self, numbers: NDArray[np.int64], umis: NDArray[np.int64]) -> None:
        self._parts.append(numbers << 32 | umis)
        self._pending += len(numbers)
        if self._pending > max(PENDING_MOLECULES, len(self._parts[0])):
            self._merge()

    def _merge(self) -> None:
        pairs = np.concatenate(self._parts)
        self._parts.clear()
        pairs.sort()
        is_first = np.ones(len(pairs), np.bool_)
        is_first[1:] = pairs[1:] != pairs[:-1]
        self._parts, self._pending = [pairs[is_first]], 0

    def counts(self, inserts: int) -> NDArray[np.int64]:
        self._merge()
        return np.diff(np.searchsorted(self._parts[0], np.arange(inserts + 1) << 32))


def _widened(counts: NDArray[np.int64], size: int) -> NDArray[np.int64]:
    return np.pad(counts, (0, size - len(counts)))


class _Library:
    def __init__(self) -> None:
        self.tally, self.molecules = Tally(), Molecules()
        self.fates = np.zeros(len(FATES), np.int64)
        self.with_adapter = 0
        self.counts_without_umi = np.zeros(0, np.int64)

    def add_lane(self, path: Path, trimmer: Trimmer) -> Lane:
        counts_before, reads_before = self.tally.counts(), self.fates.sum()
        for batch in read_batches(path):
            trimmed = trimmer.trim(batch)
            numbers = self.tally.add(batch.text, trimmed.starts, trimmed.ends, trimmed.weights)
            if trimmer.reads_umis:
                self.molecules.add(numbers, trimmed.umis)
            self.fates += trimmed.fates
            self.with_adapter += trimmed.with_adapter
        counts = self.tally.counts() - _widened(counts_before, len(self.tally))
        self.counts_without_umi = _widened(self.counts_without_umi, len(counts)) + (0 if trimmer.reads_umis else counts)
        top = np.argsort(-counts, kind="stable")[:TOP_INSERTS]
        top_inserts = dict(self.tally.select(top[counts[top] > 0], counts).items())
        return Lane(str(path), sha256(path), int(self.fates.sum() - reads_before), top_inserts)

    def inserts(self) -> Inserts:
        counts = self.counts_without_umi + self.molecules.counts(len(self.tally))
        return self.tally.select(self.tally.sorted_numbers(), counts)


def trim_library(
    sample: str, paths: Sequence[Path], settings: ReadsSettings, reference: Mapping[str, Path]
) -> tuple[Inserts, Account]:
    """The inserts and their account. `reference` (class to FASTA file) serves only to infer or check the layout."""
    mates = second_mates(paths)
    lanes = [path for path in paths if path not in mates]
    choices = Chooser(sample, settings, reference).for_lanes(lanes)
    library = _Library()
    lane_accounts = [
        library.add_lane(path, Trimmer(choice.layout, settings)) for path, choice in zip(lanes, choices, strict=True)
    ]
    inserts = library.inserts()

    distinct_choices = list(dict.fromkeys(choices))
    notes = [note for choice in distinct_choices for note in choice.notes]
    notes += [f"{path.name} is read 2 of a pair and was not used." for path in paths if path in mates]
    if len(distinct_choices) > 1:
        notes.append("The files differ in layout, and each was trimmed by its own.")
    input_reads, kept_reads = int(library.fates.sum()), int(inserts.counts.sum())
    if not kept_reads:
        notes.append("No read is left after trimming." if input_reads else "The library has no reads.")
    discarded = dict(zip(FATES, library.fates.tolist(), strict=True))
    discarded["umi_duplicate"] = discarded.pop(FATES[KEPT]) - kept_reads
    by_length = np.bincount(inserts.lengths, inserts.counts).astype(np.int64)

    def listed(field: str) -> str:
        return "; ".join(dict.fromkeys(str(getattr(choice, field)) for choice in distinct_choices))

    account = Account(
        sample=sample,
        kit=listed("kit"),
        layout=listed("layout"),
        basis=listed("basis"),
        notes=list(dict.fromkeys(notes)),
        discarded=discarded,
        distinct_inserts=len(inserts),
        with_adapter=library.with_adapter,
        lengths={length: reads for length, reads in enumerate(by_length.tolist()) if reads},
        lanes=lane_accounts,
    )
    summary = f"{account.kit} ({account.layout}), {account.basis}: kept {kept_reads:,} of {input_reads:,} reads."
    logger.info(" ".join([summary, *notes]))
    return inserts, account
