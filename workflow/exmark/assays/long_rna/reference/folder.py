"""A built reference, as the jobs use it."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from exmark.assays.long_rna.arrays import Numbers, Text, WordIndex
from exmark.assays.long_rna.reference.manifest import GENES, TABLES, read_manifest
from exmark.assays.sequences.genome import chromosome_key
from exmark.errors import UserError

# The kinds of contig. All but the first are matched before alignment, and the last three are not in the genome.
NUCLEAR, MITOCHONDRIAL, SPIKE_IN, RRNA, UNIVEC = range(5)
# What covers a segment: a transcript's span on either strand, or an exon that is not its transcript's last.
ON_PLUS, ON_MINUS, INNER_EXON = 1, 2, 4
LENGTH_BITS = 24


class Annotation(NamedTuple):
    """The contigs end to end, cut into segments wherever an exon starts or ends.

    The exons over segment i are `exons[firsts[i]:firsts[i + 1]]`, each as twice its gene plus 1 on the minus strand.
    An intron is its start, then its length in LENGTH_BITS.
    """

    contig_starts: Numbers
    contig_kinds: Numbers
    segment_starts: Numbers
    covers: NDArray[np.uint8]
    firsts: Numbers
    exons: Numbers
    introns: Numbers


class Circles(NamedTuple):
    """Possible back-splices, in the order of their places on the joined contigs. `genes` is -1 where there is none."""

    starts: Numbers
    ends: Numbers
    on_minus: NDArray[np.bool_]
    genes: Numbers


class Decoys(NamedTuple):
    """The sequences that are matched before alignment, each followed by its reverse complement."""

    text: Text
    starts: Numbers
    contigs: Numbers


class Gene(NamedTuple):
    id: str
    symbol: str
    biotype: str
    locus: str

    @property
    def feature(self) -> str:
        return f"{self.symbol}|{self.biotype}|{self.id}"


@dataclass(frozen=True)
class Reference:
    """`junctions` holds the 16 bases before each back-splice; the value is its circle, then the 16 bases after."""

    folder: Path
    manifest: dict[str, Any]
    annotation: Annotation
    circles: Circles
    junctions: WordIndex
    decoys: Decoys
    is_rrna_gene: NDArray[np.bool_]

    def save_tables(self) -> None:
        parts = {name: getattr(self, name)._asdict() for name in _PARTS}
        arrays = {f"{name}.{field}": array for name, part in parts.items() for field, array in part.items()}
        np.savez(self.folder / TABLES, is_rrna_gene=self.is_rrna_gene, **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = read_manifest(folder)
        with np.load(folder / TABLES) as saved:
            parts = {name: kind(*(saved[f"{name}.{f}"][()] for f in kind._fields)) for name, kind in _PARTS.items()}
            return cls(folder, manifest, is_rrna_gene=saved["is_rrna_gene"], **parts)

    @cached_property
    def genes(self) -> list[Gene]:
        with (self.folder / GENES).open(encoding="utf-8", newline="") as file:
            return [Gene(*row) for row in csv.reader(file, delimiter="\t")][1:]

    @cached_property
    def contigs(self) -> list[str]:
        """The genome's."""
        return list(self.manifest["contigs"])

    def contig_numbers(self, lengths: Mapping[str, int], owner: str) -> dict[str, int]:
        """Ours for each of `owner`'s contigs that we have. `chr1` is `1`."""
        ours = {chromosome_key(name): number for number, name in enumerate(self.contigs)}
        numbers = {name: ours[chromosome_key(name)] for name in lengths if chromosome_key(name) in ours}
        if lengths and not numbers:
            raise UserError(f"{owner} has no chromosome of the reference's genome; use one assembly for both.")
        for name, number in numbers.items():
            if lengths[name] != (length := self.manifest["contigs"][self.contigs[number]]):
                raise UserError(
                    f"Chromosome {name} has {lengths[name]:,} bases in {owner} and {length:,} in the reference's "
                    "genome; use one assembly for both."
                )
        return numbers


_PARTS: dict[str, Any] = {"annotation": Annotation, "circles": Circles, "junctions": WordIndex, "decoys": Decoys}
