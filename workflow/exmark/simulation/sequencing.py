"""From amounts of small RNA to a TruSeq-like FASTQ file: isomiRs, decay, adapter dimers and sequencing errors."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from exmark.simulation.transcriptome import Source, Transcriptome

ADAPTER = "TGGAATTCTCGGGTGCCAAGG"
READ_LENGTH = 50
READ_THROUGH = ADAPTER + "AACTCCAGTCACATCACGATCTCGTATGCCGTC"
ERROR_RATE = 0.002
CHUNK_READS = 200_000
BASES = np.frombuffer(b"ACGT", np.uint8)

# Shift of the 5' end, shift of the 3' end, untemplated tail, and share of the reads.
END_VARIANTS = (
    (0, 0, "", 0.56),
    (0, -1, "", 0.15),
    (0, 1, "", 0.09),
    (0, -2, "", 0.05),
    (0, 0, "A", 0.05),
    (0, 0, "T", 0.04),
    (0, -1, "TT", 0.01),
    (1, 0, "", 0.03),
    (-1, 0, "", 0.02),
)
# The usual share of a library that each kind of background takes.
BACKGROUND = {"decay": 0.06, "foreign": 0.06, "short": 0.04, "dimer": 0.04}


def _variant(source: Source, five: int, three: int, tail: str) -> str:
    whole = source.before + source.sequence + source.after
    start = len(source.before)
    insert = whole[max(start + five, 0) : start + len(source.sequence) + three]
    return insert + tail if source.rna_class == "miRNA" else insert


def _as_reads(inserts: list[str]) -> NDArray[np.uint8]:
    joined = "".join((insert + READ_THROUGH)[:READ_LENGTH] for insert in inserts)
    return np.frombuffer(joined.encode(), np.uint8).reshape(-1, READ_LENGTH)


class Sequencer:
    """Holds every error-free read that the transcriptome can give, and draws libraries from them."""

    def __init__(self, transcriptome: Transcriptome) -> None:
        rng = transcriptome.rng
        long_rnas = [whole for name in ("rRNA", "mRNA", "lncRNA") for whole in transcriptome.records[name].values()]

        def pieces(count: int, shortest: int, longest: int) -> list[str]:
            wholes = [long_rnas[index] for index in rng.integers(len(long_rnas), size=count)]
            starts = rng.integers([len(whole) - longest for whole in wholes])
            ends = starts + rng.integers(shortest, longest + 1, count)
            return [whole[start:end] for whole, start, end in zip(wholes, starts, ends, strict=True)]

        background = {
            "decay": pieces(100 * len(transcriptome.sources), 17, 40),
            "foreign": [transcriptome.random_bases(17, 36) for _ in range(3000)],
            "short": pieces(2000, 6, 14),
            "dimer": [""],
        }
        inserts = [_variant(source, *ends[:3]) for source in transcriptome.sources for ends in END_VARIANTS]
        self.reads = _as_reads(inserts + [insert for kind in BACKGROUND for insert in background[kind]])
        self.background_sizes = np.array([len(background[kind]) for kind in BACKGROUND])
        self.variant_shares = rng.dirichlet([40 * ends[3] for ends in END_VARIANTS], len(transcriptome.sources))

    def write_library(self, path: Path, shares: NDArray[np.float64], depth: int, rng: np.random.Generator) -> None:
        """`shares` gives each source's part of the sample's small RNA."""
        background = np.array(list(BACKGROUND.values())) * rng.lognormal(0, 0.4, len(BACKGROUND))
        weights = np.concatenate(
            [
                (shares[:, None] * self.variant_shares).ravel() * (1 - sum(BACKGROUND.values())),
                np.repeat(background / self.background_sizes, self.background_sizes),
            ]
        )
        with xopen(path, "wb", compresslevel=1, threads=0) as fastq:
            for first in range(0, depth, CHUNK_READS):
                counts = rng.multinomial(min(CHUNK_READS, depth - first), weights / weights.sum())
                drawn = rng.permutation(np.repeat(np.arange(len(counts)), counts))
                fastq.write(_fastq_records(self.reads[drawn], first, rng))


def _fastq_records(reads: NDArray[np.uint8], first: int, rng: np.random.Generator) -> bytes:
    qualities = np.full_like(reads, ord("F"))
    errors = rng.integers(reads.size, size=rng.binomial(reads.size, ERROR_RATE))
    reads.flat[errors] = BASES[(np.searchsorted(BASES, reads.flat[errors]) + rng.integers(1, 4, len(errors))) % 4]
    qualities.flat[errors] = ord(":")
    digits = (np.arange(first, first + len(reads))[:, None] // 10 ** np.arange(8, -1, -1) % 10).astype(np.uint8)

    def constant(text: bytes) -> NDArray[np.uint8]:
        return np.broadcast_to(np.frombuffer(text, np.uint8), (len(reads), len(text)))

    columns = [constant(b"@r"), digits + ord("0"), constant(b"\n"), reads, constant(b"\n+\n"), qualities]
    return np.hstack([*columns, constant(b"\n")]).tobytes()
