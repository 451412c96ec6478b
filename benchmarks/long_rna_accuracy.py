"""Genes, DNA, circles and microbes against the truth of simulated libraries.

    python -m benchmarks.long_rna_accuracy REFERENCE LIBRARY_FOLDER... [--database KRAKEN_DB] [--shift 30000000]

Each folder holds the simulator's `long1` library. `--shift` is where its piece of chromosome starts in the reference.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import print_table
from exmark.assays.long_rna.library import count_library
from exmark.assays.long_rna.reference.folder import Reference
from exmark.assays.long_rna.settings import LongRnaSettings
from exmark.assays.microbes.kraken import classify

ENOUGH_MOLECULES = 50


def within_a_fifth(found: dict[str, int], truth: Counter[str]) -> str:
    ratios = np.array([found.get(gene, 0) / n for gene, n in truth.items() if n >= ENOUGH_MOLECULES])
    return f"{(abs(ratios - 1) <= 0.2).mean():.1%} of {len(ratios)}"


def measure(folder: Path, reference: Reference, database: Path | None, shift: int) -> list[object]:
    lane = [folder / f"long1_R{mate}.fastq.gz" for mate in (1, 2)]
    with tempfile.TemporaryDirectory() as scratch:
        leftovers = Path(scratch) / "leftovers.fa.gz"
        counts, account = count_library("long1", [lane], [], LongRnaSettings(), reference, leftovers)
        genera = classify([leftovers], database, 0.1, 1)[0].genera if database else None
    table = pd.read_csv(folder / "long1.truth.tsv", sep="\t")
    truth = {kind: Counter(dict(rows[["source", "molecules"]].values)) for kind, rows in table.groupby("kind")}

    circles = reference.circles
    names = [f"20_30M:{start - shift}-{end - shift}" for start, end in zip(circles.starts, circles.ends, strict=True)]
    hosts = dict(zip(names, circles.genes.tolist(), strict=True))
    linear, exonic = (truth["mrna"] + truth["mitochondrial"] for _ in range(2))
    for name in truth["circle"].keys() & hosts.keys():
        exonic[reference.genes[hosts[name]].symbol] += truth["circle"][name]
    found = {gene.symbol: n for gene, n in zip(reference.genes, counts.molecules.tolist(), strict=True)}
    junctions = Counter(dict(zip((names[one] for one in counts.circles), counts.circle_molecules, strict=True)))
    return [
        f"{folder.name}, {account.input_pairs:,} pairs",
        truth["dna"].total() / (table["molecules"].sum() - truth["junction"].total()),
        account.measures["dna_share"],
        within_a_fifth(found, linear),
        within_a_fifth(found, exonic),
        f"{(junctions & truth['junction']).total() / truth['junction'].total():.1%}",
        len(junctions.keys() - truth["circle"].keys()),
        genera and f"{genera.total():,} of {truth['microbe'].total():,}",
        genera and sum(n for genus, n in genera.items() if genus.partition("|")[0] not in truth["microbe"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("reference", type=Path)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--database", type=Path)
    parser.add_argument("--shift", type=int, default=30_000_000)
    options = parser.parse_args()
    reference = Reference.load(options.reference)
    header = ["Library", "True DNA", "dna_share", "Genes within 20% of mRNA", "Of mRNA and circles"]
    header += ["Junction molecules found", "False circles", "Microbial molecules given a genus", "In an absent genus"]
    print_table(header, (measure(one, reference, options.database, options.shift) for one in options.libraries))


if __name__ == "__main__":
    main()
