"""One sample's reads or alignments to its counts, with an account of every pair."""

import logging
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from exmark.assays.long_rna.arrays import Records
from exmark.assays.long_rna.counting.counts import Account, Counts
from exmark.assays.long_rna.counting.fragments import HAS_MATE, HAS_UMI, UNALIGNED, Fragments, gather
from exmark.assays.long_rna.counting.sam import read_header
from exmark.assays.long_rna.counting.tallying import Tally
from exmark.assays.long_rna.reads.aligner import aligned
from exmark.assays.long_rna.reads.diverting import Diverter
from exmark.assays.long_rna.reads.files import Lane, read_pairs
from exmark.assays.long_rna.reads.groups import Pairs, group_copies
from exmark.assays.long_rna.reads.layout import Layout, choose_layout
from exmark.assays.long_rna.reads.trimming import Trimmer
from exmark.assays.long_rna.reference.folder import Reference
from exmark.assays.long_rna.settings import LongRnaSettings
from exmark.assays.microbes.leftovers import write_leftovers
from exmark.assays.piping import output_of
from exmark.checksums import sha256
from exmark.errors import UserError

BLOCK_BYTES = 1 << 20
# In another process, because pysam's commands print to the process's own output.
COLLATE = """import pysam, sys
try: pysam.collate("-O", "--output-fmt", "SAM", "-T", sys.argv[2], sys.argv[1], catch_stdout=False)
except pysam.SamtoolsError as error: sys.exit(error.value.partition("stderr=")[2])"""

logger = logging.getLogger(__name__)


@dataclass
class _Library:
    """What is known once the alignments have been read."""

    kit: str
    layout: str
    basis: str
    parts: list[Fragments]
    has_umi: bool | None = None
    too_short: int = 0
    lengths: Counter[int] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)


def _read_sam(sam: BufferedReader, reference: Reference, owner: str, *, grouped: bool) -> Fragments:
    fragments = Fragments(reference, reference.contig_numbers(read_header(sam), owner), grouped=grouped)
    while block := sam.read(BLOCK_BYTES):
        fragments.add(block)
    fragments.add(b"")
    return fragments


def _for_the_aligner(
    library: _Library, lanes: Sequence[Lane], layout: Layout, diverter: Diverter, min_length: int
) -> Iterator[Pairs]:
    batches = (batch for lane in lanes for batch in read_pairs(lane))
    trimmer, (diverted,) = Trimmer(layout.leads, layout.adapters), library.parts
    for pairs in group_copies(batches, layout.leads, paired=layout.paired, umi_in_name=layout.umi_in_name):
        trimmer.trim(pairs)
        lengths, copies = (pairs.ends - pairs.starts)[: 1 + layout.paired], pairs.groups["copies"]
        library.lengths.update(dict(enumerate(np.bincount(lengths.max(axis=0), copies).astype(int).tolist())))
        is_kept = lengths.min(axis=0) >= min_length
        library.too_short += int(copies[~is_kept].sum())
        sam, others = diverter.split(pairs.subset(is_kept))
        diverted.add(sam)
        yield others
    diverted.add(b"")


def _from_reads(
    sample: str, lanes: Sequence[Lane], settings: LongRnaSettings, reference: Reference, threads: int
) -> _Library:
    diverter = Diverter(reference)
    layout = choose_layout(sample, lanes, settings, diverter, reference.folder)
    diverted = Fragments(reference, diverter.contig_numbers, grouped=True)
    library = _Library(layout.kit, str(layout), layout.basis, [diverted], layout.has_umi, notes=[*layout.notes])
    chunks = _for_the_aligner(library, lanes, layout, diverter, settings.min_length)
    with aligned(chunks, reference.folder, threads, task=f"HISAT2, aligning sample {sample!r},") as sam:
        from_aligner = _read_sam(sam, reference, "the HISAT2 index", grouped=True)
    library.parts.append(from_aligner)
    return library


def _from_bams(paths: Sequence[Path], reference: Reference) -> _Library:
    parts = []
    for path in paths:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-c", COLLATE, path.absolute(), Path(scratch) / "part"]
            with output_of(command, f"Reading {path}") as sam:
                parts.append(_read_sam(sam, reference, str(path), grouped=False))
    return _Library("bam", "as aligned", "stated", parts)


def _leftovers(
    parts: Sequence[Fragments], fragments: Records, molecules: NDArray[np.generic]
) -> Iterator[tuple[bytes, int]]:
    weights = (molecules * (fragments["circle"] < 0))[fragments["source"] == UNALIGNED]
    for part in parts:
        part.unaligned.seek(0)
    lines = (line for part in parts for line in part.unaligned)
    return ((line.rstrip(), weight) for line, weight in zip(lines, weights.tolist(), strict=True) if weight)


def count_library(
    sample: str,
    lanes: Sequence[Lane],
    bams: Sequence[Path],
    settings: LongRnaSettings,
    reference: Reference,
    leftovers: Path | None = None,
    threads: int = 1,
) -> tuple[Counts, Account]:
    """From `bams` if there are any. The molecules that fit nothing are written to `leftovers`."""
    library = _from_bams(bams, reference) if bams else _from_reads(sample, lanes, settings, reference, threads)
    fragments = gather(library.parts)
    if not bams and library.too_short + fragments["copies"].sum() != library.lengths.total():
        raise UserError(f"HISAT2 did not return every read of sample {sample!r}; check that it is installed whole.")
    has_umi = bool((fragments["marks"] & HAS_UMI).all()) if library.has_umi is None else library.has_umi
    # With one end and no UMI, distinct molecules of an abundant RNA look like copies.
    deduplicate = has_umi or bool((fragments["marks"] & HAS_MATE).all())
    if not deduplicate:
        library.notes.append("Single reads without UMIs cannot show copies, so none were removed.")
    tally = Tally(fragments, reference, settings.strandedness, deduplicate=deduplicate)
    if leftovers:
        write_leftovers(leftovers, _leftovers(library.parts, fragments, tally.molecules))
    for part in library.parts:
        part.unaligned.close()

    summary = Account(
        sample=sample,
        kit=library.kit,
        layout=library.layout + "; with UMIs" * bool(bams and has_umi),
        basis=library.basis,
        strandedness=tally.strandedness,
        notes=library.notes,
        fates={"too_short": library.too_short, **tally.fates},
        measures=tally.measures(),
        lengths=dict(sorted((+library.lengths).items())),
        lanes=[{"file": str(path), "sha256": sha256(path)} for path in bams or [p for lane in lanes for p in lane]],
    )
    found = f"{summary.kit} ({summary.layout}), {summary.basis}; {summary.strandedness}"
    logger.info(
        " ".join([f"{found}: {tally.fates['in_gene']:,} of {summary.input_pairs:,} pairs in genes.", *summary.notes])
    )
    return tally.counts(np.sum([part.intron_pairs for part in library.parts], axis=0)), summary
