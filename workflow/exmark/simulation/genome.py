"""A small made-up genome with spliced genes, circles, mitochondria, rRNA and a few microbes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from exmark.assays.sequences.genome import reverse_complement

Span = tuple[int, int]
MICROBES = ("Cutibacterium", "Ralstonia", "Bacteroides", "Klebsiella", "Prevotella", "Helicobacter")


@dataclass(frozen=True)
class Gene:
    symbol: str
    contig: str
    strand: str
    exons: list[Span]


@dataclass(frozen=True)
class Genome:
    """A circle is a gene's second and third exon, under the name `contig:start-end`."""

    contigs: dict[str, bytes]
    genes: list[Gene]
    circles: dict[str, Gene]
    rrna: bytes
    microbes: dict[str, bytes]

    def rna(self, gene: Gene, spans: list[Span]) -> bytes:
        sequence = b"".join(self.contigs[gene.contig][start:end] for start, end in spans)
        return sequence if gene.strand == "+" else reverse_complement(sequence)

    def write(self, folder: Path) -> dict[str, Path]:
        """The files, by the options of `exmark reference` that take them."""
        files = {"genome": folder / "genome.fa", "gtf": folder / "genes.gtf", "rrna": folder / "rRNA.fa"}
        files["genome"].write_bytes(
            b"".join(b">%s\n%s\n" % (name.encode(), bases) for name, bases in self.contigs.items())
        )
        files["rrna"].write_bytes(b">45S\n%s\n" % self.rrna)
        with files["gtf"].open("w") as gtf:
            for number, gene in enumerate(self.genes, 1):
                names = f'gene_id "G{number:04}"; transcript_id "T{number:04}"; gene_name "{gene.symbol}";'
                for start, end in gene.exons:
                    columns = gene.contig, "simulated", "exon", start + 1, end, ".", gene.strand, "."
                    print(*columns, f'{names} gene_type "protein_coding";', sep="\t", file=gtf)
        return files


def random_bases(rng: np.random.Generator, length: int) -> bytes:
    return rng.choice(np.frombuffer(b"ACGT", np.uint8), length).tobytes()


def simulate_genome(genes: int = 200, seed: int = 0) -> Genome:
    rng = np.random.default_rng(seed)
    chromosome, placed = bytearray(), []
    for number in range(1, genes + 1):
        chromosome += random_bases(rng, int(rng.integers(1000, 3000)))
        strand, exons = "+-"[number % 2], list[Span]()
        for _ in range(rng.integers(2, 8)):
            if exons:
                intron = b"GT" + random_bases(rng, int(rng.integers(200, 800))) + b"AG"
                chromosome += intron if strand == "+" else reverse_complement(intron)
            length = int(rng.integers(120, 300))
            exons.append((len(chromosome), len(chromosome) + length))
            chromosome += random_bases(rng, length)
        placed.append(Gene(f"GENE{number}", "chr1", strand, exons))
    hosts = [gene for gene in placed if len(gene.exons) > 3][::10]
    placed += [Gene(f"MT-{number + 1}", "chrM", "+", [(1500 * number, 1500 * number + 1400)]) for number in range(4)]
    return Genome(
        contigs={"chr1": bytes(chromosome) + random_bases(rng, 1000), "chrM": random_bases(rng, 6000)},
        genes=placed,
        circles={f"chr1:{gene.exons[1][0]}-{gene.exons[2][1]}": gene for gene in hosts},
        rrna=random_bases(rng, 5000),
        microbes={genus: random_bases(rng, 1500) for genus in MICROBES},
    )
