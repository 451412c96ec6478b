"""cutadapt, miRge3.0 and exSEEK's route on the same reads and FASTA files. Indexes are built once and not timed."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.measure import Cost, run_command
from exmark.assays.sequences.fasta import read_fasta
from exmark.assays.sequences.names import record_name
from exmark.staging import staged

CORES = 2
EXSEEK_ORDER = (
    *("univec", "rRNA", "lncRNA", "miRNA", "mRNA", "piRNA"),
    *("snoRNA", "snRNA", "srpRNA", "tRNA", "Y_RNA", "vault_RNA"),
)
MIRGE_INDEXES = {
    "hairpin_miRBase": ["hairpin"],
    "pre_trna": ["tRNA"],
    "snorna": ["snoRNA"],
    "rrna": ["rRNA"],
    "ncrna_others": ["snRNA", "Y_RNA", "vault_RNA", "srpRNA", "piRNA", "lncRNA"],
    "mrna": ["mRNA"],
}
Records = Iterable[tuple[str, bytes]]


def in_turn(costs: Sequence[Cost], scale: float = 1) -> Cost:
    seconds, cpu_seconds = sum(cost.seconds for cost in costs), sum(cost.cpu_seconds for cost in costs)
    return Cost(seconds * scale, cpu_seconds * scale, max(cost.peak_mb for cost in costs))


def _index(builder: str, records: Records, prefix: Path) -> None:
    fasta = prefix.with_suffix(".fa")
    fasta.write_bytes(b"".join(b">%s\n%s\n" % (record_name(header).encode(), bases) for header, bases in records))
    run_command([builder, fasta, prefix])
    fasta.unlink()


def _flanked_mirnas(reference: dict[str, Path]) -> Iterator[tuple[str, bytes]]:
    """miRge's library gives each miRNA some precursor on both sides, for isomiRs."""
    hairpins = b"NNNNNN".join(bases for _, bases in read_fasta(reference["hairpin"]))
    for header, mature in read_fasta(reference["miRNA"]):
        start = hairpins.find(mature)
        yield header, hairpins[max(start - 2, 0) : start + len(mature) + 6].strip(b"N") if start >= 0 else mature


def prepare_mirge(reference: dict[str, Path], cache: Path) -> Path:
    library = cache / "mirge_library"
    if not library.exists():
        indexes: dict[str, Records] = {
            name: (record for path in map(reference.get, classes) for record in read_fasta(path))
            for name, classes in MIRGE_INDEXES.items()
        }
        indexes["mirna_miRBase"] = _flanked_mirnas(reference)
        indexes["mature_trna"] = ((header, bases + b"CCA") for header, bases in read_fasta(reference["tRNA"]))
        with staged({"library": library}) as draft:
            folder = draft["library"] / "human" / "index.Libs"
            folder.mkdir(parents=True)
            for name, records in indexes.items():
                _index("bowtie-build", records, folder / f"human_{name}")
    return library


def prepare_bowtie2(reference: dict[str, Path], cache: Path) -> Path:
    indexes = cache / "bowtie2_indexes"
    if not indexes.exists():
        with staged({"indexes": indexes}) as draft:
            draft["indexes"].mkdir()
            for name in EXSEEK_ORDER:
                _index("bowtie2-build", read_fasta(reference[name]), draft["indexes"] / name)
    return indexes


def run_cutadapt(fastqs: Sequence[Path], adapter: str, output: Path) -> Cost:
    """Trimming only, one sample after another, each into the same uncompressed file."""
    options = [f"-j{CORES}", "-a", adapter, "-m16", "-q20", "-o", output]
    return in_turn([run_command([sys.executable, "-m", "cutadapt", *options, fastq]) for fastq in fastqs])


def run_mirge(program: Path, fastqs: Sequence[Path], adapter: str, library: Path, folder: Path) -> Cost:
    folder.mkdir()
    options = ["-lib", library, "-on", "human", "-db", "mirbase", "-a", adapter, "-m", 16, "-q", 20, "-cpu", CORES]
    # It needs samtools only for BAM output, and fails on the text of Debian's `samtools --version`.
    options += ["-psam", folder]
    environment = {**os.environ, "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    cost = run_command([program, "-s", ",".join(map(str, fastqs)), *options, "-o", folder], folder, environment)
    # miRge3.0 exits with 0 after some of its errors.
    if not list(folder.glob("*/miR.Counts.csv")):
        raise RuntimeError(f"miRge3.0 wrote no counts; see run.log under {folder}")
    return cost


def run_exseek_route(fastqs: Sequence[Path], adapter: str, indexes: Path, folder: Path) -> Cost:
    """The first sample, scaled to the cohort. Alignments are discarded, where exSEEK would sort and count them."""
    folder.mkdir()
    left = folder / "trimmed.fastq"
    costs = [run_cutadapt(fastqs[:1], adapter, left)]
    for name in EXSEEK_ORDER:
        unmapped = folder / f"not_{name}.fastq"
        options = ["-p", CORES, "--norc", "--sensitive", "--no-unal", "--un", unmapped, "-S", os.devnull]
        costs.append(run_command(["bowtie2", *options, "-x", indexes / name, "-U", left]))
        left.unlink()
        left = unmapped
    shutil.rmtree(folder)
    return in_turn(costs, scale=len(fastqs))
