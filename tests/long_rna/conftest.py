import subprocess

import pytest

from exmark.assays.long_rna.library import count_library
from exmark.assays.long_rna.reference.folder import Reference
from exmark.assays.long_rna.settings import LongRnaSettings
from exmark.simulation.genome import simulate_genome
from exmark.simulation.long_rna import sequence_library, write_reference


@pytest.fixture(scope="session")
def genome():
    return simulate_genome()


@pytest.fixture(scope="session")
def reference(tmp_path_factory, genome, require):
    require("hisat2")
    return Reference.load(write_reference(tmp_path_factory.mktemp("long RNA's $reference"), genome))


@pytest.fixture(scope="session")
def library(genome):
    return sequence_library(genome, {}, 15_000, dna=0.01)


@pytest.fixture(scope="session")
def lane(tmp_path_factory, library):
    paths = [tmp_path_factory.mktemp("reads") / f"a_R{mate}.fastq.gz" for mate in (1, 2)]
    library.write(paths)
    return paths


@pytest.fixture(scope="session")
def count(reference):
    def count(*lanes, bams=(), reference=reference, leftovers=None, threads=1, **settings):
        return count_library("a", lanes, bams, LongRnaSettings(**settings), reference, leftovers, threads)

    return count


@pytest.fixture(scope="session")
def counted(count, lane):
    return count(lane)


@pytest.fixture(scope="session")
def build_database(require):
    def build_database(folder, genera, host=None):
        """A Kraken 2 database of sequences by genus, each under a species of its own."""
        require("kraken2", "kraken2-build")
        taxa = [(1, 1, "no rank", "root"), (2, 1, "superkingdom", "Bacteria"), (3, 1, "phylum", "Chordata")]
        records = []
        for number, (genus, sequence) in enumerate([*genera.items(), *([("Homo", host)] if host else [])], 10):
            taxa += [(number, 3 if genus == "Homo" else 2, "genus", genus)]
            taxa += [(number + 10_000, number, "species", f"{genus} sp.")]
            records.append(b">s%d|kraken:taxid|%d\n%s\n" % (number, number + 10_000, sequence))
        (folder / "taxonomy").mkdir(parents=True)
        (folder / "taxonomy/nodes.dmp").write_text("".join(f"{a}\t|\t{b}\t|\t{rank}\t|\n" for a, b, rank, _ in taxa))
        names = (f"{taxon}\t|\t{name}\t|\t\t|\tscientific name\t|\n" for taxon, *_, name in taxa)
        (folder / "taxonomy/names.dmp").write_text("".join(names))
        (folder / "all.fa").write_bytes(b"".join(records))
        for step in (["--add-to-library", "all.fa", "--no-masking"], ["--build"]):
            subprocess.run(["kraken2-build", "--db", ".", *step], cwd=folder, check=True, capture_output=True)
        return folder

    return build_database


@pytest.fixture(scope="session")
def database(tmp_path_factory, genome, build_database):
    return build_database(tmp_path_factory.mktemp("kraken"), genome.microbes, genome.contigs["chr1"])
