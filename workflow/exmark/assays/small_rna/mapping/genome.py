"""Mapping the sequences that hit no RNA class to a genome, with bowtie."""

import hashlib
import json
import logging
import subprocess
import tempfile
from array import array
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from exmark.assays.sequences.fasta import read_fasta
from exmark.assays.sequences.names import record_name
from exmark.assays.small_rna.mapping.hits import Places
from exmark.assays.small_rna.reference.index import Array, Catalogue, Index
from exmark.assays.small_rna.reference.index_cache import build_once, content_key
from exmark.assays.small_rna.settings import MappingSettings
from exmark.errors import UserError

FORMAT = 1
LONGEST_READ = 1000  # bowtie refuses more than 1,023 bases.

logger = logging.getLogger(__name__)


class Genome(NamedTuple):
    """`source` is what the user gave, and `prefix` its bowtie index."""

    source: str
    prefix: str
    chromosomes: dict[str, int]

    @property
    def checksum(self) -> str:
        """Names and lengths tell assemblies apart, and are the same from a FASTA file and from its index."""
        return hashlib.sha256(json.dumps(self.chromosomes).encode()).hexdigest()

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(self._asdict()))

    @classmethod
    def load(cls, paths: list[str]) -> Self | None:
        """From a rule's input, which lists no file when no genome is set."""
        return cls(**json.loads(Path(paths[0]).read_bytes())) if paths else None


def whole_catalogue(index: Index, genome: Genome | None) -> Catalogue:
    return index.catalogue.with_genome(genome.chromosomes) if genome else index.catalogue


def _run(program: str, *arguments: object, folder: Path) -> str:
    """Runs in the files' folder, because bowtie splits a path at its commas."""
    try:
        done = subprocess.run([program, *map(str, arguments)], cwd=folder, capture_output=True, text=True)
    except FileNotFoundError:
        raise UserError(f"mapping.genome needs {program}; install bowtie, or run with --sdm conda.") from None
    if done.returncode:
        raise UserError(f"{program} failed on the genome: {' '.join(done.stderr.split())[:300]}")
    return done.stdout


def index_genome(source: Path, cache: Path, threads: int) -> Genome:
    prefix = source.absolute()
    if source.is_file():
        prefix = cache / f"genome-v{FORMAT}-{content_key({'genome': source})}" / "genome"
        build_once(prefix.parent, lambda draft: _build(source, draft, threads))
    lines = _run("bowtie-inspect", "--summary", prefix.name, folder=prefix.parent).splitlines()
    sequences = [line.split("\t") for line in lines if line.startswith("Sequence-")]
    chromosomes = {record_name(fields[1]): int(fields[-1]) for fields in sequences}
    if len(chromosomes) < len(sequences):
        raise UserError(f"The genome {source} has two sequences of one name.")
    return Genome(str(source), str(prefix), chromosomes)


def _build(source: Path, folder: Path, threads: int) -> None:
    logger.info("Indexing the genome %s; later cohorts will reuse the index.", source)
    with (folder / "genome.fa").open("wb") as plain:
        for header, sequence in read_fasta(source):
            plain.write(b">%s\n%s\n" % (record_name(header).encode(), sequence))
    _run("bowtie-build", "--quiet", "--threads", threads, "genome.fa", "genome", folder=folder)
    (folder / "genome.fa").unlink()


def align(genome: Genome, sequences: list[str], settings: MappingSettings, threads: int) -> tuple[Array, Array, Places]:
    """Each sequence's number of best places and their mismatches, and the places of those that are no repeat."""
    prefix = Path(genome.prefix)
    if not prefix.parent.is_dir():
        index_genome(Path(genome.source), prefix.parent.parent, threads)
    numbers = {name: number for number, name in enumerate(genome.chromosomes)}
    found = array("i")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "reads.txt").write_text("\n".join(sequences) + "\n")
        (folder / "hits.tsv").touch()
        # One more than the limit shows which reads are repeats.
        search = ["-v", settings.mismatches, "-k", settings.genome_max_places + 1, "--best", "--strata"]
        files = ["-x", prefix, "-r", "reads.txt", "hits.tsv"]
        _run("bowtie", *search, "--suppress", "5,6,7", "--threads", threads, *files, folder=folder)
        with (folder / "hits.tsv").open(encoding="utf-8") as lines:
            for line in lines:
                row, strand, chromosome, position, changes = line.split("\t")
                found.extend((int(row), numbers[chromosome], strand == "-", int(position), changes.count(">")))

    table = np.array(found, dtype=np.int32).reshape(-1, 5)
    owner, chromosome, minus, position, wrong = table[np.lexsort(table.T[::-1])].T
    lengths = np.array([*map(len, sequences)])
    mirrored = np.array([*genome.chromosomes.values()])[chromosome] - position - lengths[owner]
    places = Places(owner, 2 * chromosome + minus, np.where(minus, mirrored, position).astype(np.int32))
    place_counts, mismatches = np.bincount(owner, minlength=len(sequences)), np.zeros(len(sequences), np.int8)
    mismatches[owner] = wrong
    return place_counts.astype(np.int32), mismatches, places.where(place_counts[owner] <= settings.genome_max_places)
