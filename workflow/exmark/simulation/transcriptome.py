"""A made-up transcriptome, and the small RNAs that it sheds.

It has the awkward parts of a real one: miRNAs with two precursors, precursors inside lncRNAs, "piRNAs" that are
pieces of other RNAs, identical gene copies, isoforms that share exons, and tRNAs whose genes lack the CCA end.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from exmark.qc.blood import PLATELET_MIRNAS, RED_CELL_MIRNAS
from exmark.simulation.design import CLASSES

# Each class's share of the reads that come from a defined small RNA.
CLASS_SHARES = {
    "miRNA": 0.55,
    "Y_RNA": 0.11,
    "tRNA": 0.1,
    "rRNA": 0.08,
    "mRNA": 0.06,
    "lncRNA": 0.04,
    "snoRNA": 0.03,
    "piRNA": 0.02,
    "univec": 0.01,
}
FLANK = 3
# Named after the real ones so that QC scores them; their sequences are random like the rest.
RED_CELL_NAMES, PLATELET_NAMES = (
    [f"sim-{name}" for name in sorted(map(str, names))[:8]] for names in (RED_CELL_MIRNAS, PLATELET_MIRNAS)
)


class Source(NamedTuple):
    """A small RNA in the blood: a mature miRNA, a piRNA, or a recurrent fragment of a longer RNA."""

    name: str
    rna_class: str
    record: str
    start: int
    sequence: str
    before: str
    after: str


@dataclass
class Transcriptome:
    rng: np.random.Generator
    records: dict[str, dict[str, str]] = field(default_factory=lambda: {name: {} for name in CLASSES})
    sources: list[Source] = field(default_factory=list)

    def random_bases(self, shortest: int, longest: int | None = None) -> str:
        length = self.rng.integers(shortest, (longest or shortest) + 1)
        return "".join(self.rng.choice(list("ACGT"), length))

    def shed(self, name: str, rna_class: str, record: str, whole: str, start: int, end: int) -> None:
        before, after = whole[max(start - FLANK, 0) : start], whole[end : end + FLANK]
        self.sources.append(Source(name, rna_class, record, start, whole[start:end], before, after))

    def shed_fragments(self, rna_class: str, record: str, count: int) -> None:
        whole = self.records[rna_class][record]
        slots = np.arange(5, len(whole) - 40, 70)
        for start in np.sort(self.rng.choice(slots, min(count, len(slots)), replace=False)).tolist():
            end = start + int(self.rng.integers(22, 34))
            self.shed(f"{record}:{start}-{end}", rna_class, record, whole, start, end)

    def add_mirnas(self, names: list[str]) -> None:
        for number, name in enumerate(names):
            mature = self.random_bases(21, 23)
            self.records["miRNA"][name] = mature
            precursor = name.replace("miR", "mir").removesuffix("-5p").removesuffix("-3p")
            for copy in ("-1", "-2") if number % 12 == 11 else ("",):
                star = mature[::-1].translate(str.maketrans("ACGT", "TGCA"))
                # Bulges keep the far arm from being the mature sequence's exact reverse complement.
                star = star[:7] + self.random_bases(3) + star[9:15] + self.random_bases(2) + star[17:]
                arms = (star, mature) if name.endswith("3p") else (mature, star)
                hairpin = self.random_bases(8, 14) + self.random_bases(12, 16).join(arms) + self.random_bases(8, 14)
                self.records["hairpin"][precursor + copy] = hairpin
            start = hairpin.index(mature)
            self.shed(name, "miRNA", precursor + copy, hairpin, start, start + len(mature))

    def add_trnas(self, genes: int) -> None:
        isotypes = ("Gly-GCC", "Glu-CTC", "Val-CAC", "Lys-CTT", "His-GTG", "Asp-GTC", "Ala-AGC", "Pro-TGG")
        for number in range(genes):
            family, gene = f"tRNA-{isotypes[number % 8]}-{number // 8 + 1}", self.random_bases(71, 74)
            for copy in range(1 + number % 3):
                self.records["tRNA"][f"{family}-{copy + 1}"] = gene
            record, mature = f"{family}-1", gene + "CCA"
            spans = [(0, int(self.rng.integers(30, 34))), (len(mature) - 22, len(mature))]
            for start, end in spans[: 1 + number % 2]:
                self.shed(f"{record}:{start}-{end}", "tRNA", record, mature, start, end)

    def add_genes(self, rna_class: str, prefix: str, genes: int, lengths: tuple[int, int], fragments: int) -> None:
        for number in range(genes):
            record = f"{prefix}{number + 1}"
            self.records[rna_class][record] = self.random_bases(*lengths)
            self.shed_fragments(rna_class, record, fragments)

    def add_overlaps(self) -> None:
        """Records that repeat sequence which already belongs to another record, often of another class."""
        for record, whole in list(self.records["mRNA"].items())[::4]:
            self.records["mRNA"][f"{record}-short"] = whole[: len(whole) * 2 // 3] + self.random_bases(80)
        hosted = [*list(self.records["hairpin"].values())[::15], *self.records["snoRNA"].values()]
        for number, host in enumerate(hosted):
            self.records["lncRNA"][f"HOST{number + 1}"] = self.random_bases(150) + host + self.random_bases(150)
        pieces = [source for source in self.sources if source.rna_class in ("tRNA", "Y_RNA", "rRNA")][::3]
        for number, piece in enumerate(pieces):
            self.records["piRNA"][f"sim-piR-{9001 + number}"] = piece.sequence


def simulate_transcriptome(mirnas: int, rng: np.random.Generator) -> Transcriptome:
    """The other classes grow with the number of miRNAs."""

    def scaled(per_hundred: int) -> int:
        return max(2, mirnas * per_hundred // 100)

    made = Transcriptome(rng)
    made.add_mirnas([f"sim-miR-{1001 + number}-{(5, 3)[number % 2]}p" for number in range(mirnas)])
    made.add_mirnas(RED_CELL_NAMES + PLATELET_NAMES)
    made.add_trnas(scaled(8))
    made.add_genes("Y_RNA", "YRNA", 4, (100, 112), 1)
    made.add_genes("rRNA", "RRNA", 2, (1200, 1900), 6)
    made.add_genes("snoRNA", "SNO", scaled(5), (80, 140), 1)
    made.add_genes("lncRNA", "LNC", scaled(8), (400, 1200), 2)
    made.add_genes("mRNA", "GENE", scaled(15), (600, 2000), 2)
    made.add_genes("univec", "vector", 2, (300, 500), 1)
    for number in range(scaled(8)):
        name, sequence = f"sim-piR-{number + 1}", "T" + made.random_bases(26, 30)
        made.records["piRNA"][name] = sequence
        made.shed(name, "piRNA", name, sequence, 0, len(sequence))
    made.add_overlaps()
    return made
