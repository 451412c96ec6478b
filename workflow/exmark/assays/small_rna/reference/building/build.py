"""From source files to one FASTA file for each class, with a manifest of where they came from."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from xopen import xopen

from exmark import __version__
from exmark.assays.sequences.download import manifest_entries
from exmark.assays.sequences.fasta import Record
from exmark.assays.sequences.names import record_name
from exmark.assays.sequences.records import species_records, spike_in_records
from exmark.assays.sequences.sources import SPECIES, Source
from exmark.assays.small_rna.reference.building.genome import cut_from_genome
from exmark.assays.small_rna.reference.building.transcripts import Transcript, read_transcripts, sort_into_classes
from exmark.assays.small_rna.reference.folder import HAIRPIN, MIRNA, PIRNA, SPIKE_IN, class_files, is_trna
from exmark.assays.small_rna.reference.trna import mature_trnas
from exmark.checksums import sha256
from exmark.cohort.tables.writing import write_json
from exmark.staging import staged

FORMAT_VERSION = 1
CLASS_OF_PART = {"mature": MIRNA, "trna": "tRNA", "rrna": "rRNA", "pirna": PIRNA}
ANNOTATION_PARTS = ("transcripts", "genome", "gtf", "mirna-gff")


class _Collection:
    """Records by class. A source's part is one of PARTS or ANNOTATION_PARTS, or else the name of its class."""

    def __init__(self, species: str | None) -> None:
        self._species = SPECIES[species] if species else None
        self.classes: dict[str, list[Record]] = defaultdict(list)
        self.left_out: Counter[str] = Counter()

    def _extend(self, name: str, records: list[Record]) -> None:
        self.classes[name] += mature_trnas(records) if is_trna(name) else records

    def add_file(self, part: str, path: Path) -> None:
        records = list(spike_in_records(path)) if part == SPIKE_IN else species_records(path, part, self._species)
        self._extend(CLASS_OF_PART.get(part, part), records)

    def _from_genome(self, genome: Path, gtf: Path | None, mirna_gff: Path | None) -> Iterator[Transcript]:
        for part, transcript in cut_from_genome(genome, gtf, mirna_gff, self.left_out):
            if part == "transcripts":
                yield transcript
            else:
                self._extend(CLASS_OF_PART.get(part, part), [(transcript.name, transcript.sequence)])

    def add_annotation(self, files: Sequence[tuple[str, Path]], all_isoforms: bool) -> None:
        streams = [read_transcripts(path) for part, path in files if part == "transcripts"]
        if genome := dict(files).get("genome"):
            streams.append(self._from_genome(genome, dict(files).get("gtf"), dict(files).get("mirna-gff")))
        for name, records in sort_into_classes(chain(*streams), all_isoforms, self.left_out).items():
            if name == HAIRPIN and HAIRPIN in self.classes:
                self.left_out["miRNA genes, which the hairpins replace"] += len(records)
            else:
                self._extend(name, records)


def _named_once(records: Iterable[Record], taken: set[str], left_out: Counter[str]) -> Iterator[Record]:
    """Without repeats, such as a miRNA made at two loci. Another sequence under a name in use gets a suffix."""
    seen = set()
    for header, sequence in records:
        name = record_name(header)
        if not sequence or (name, sequence) in seen:
            left_out["repeated or empty records"] += 1
            continue
        seen.add((name, sequence))
        unique, copy = name, 1
        while unique in taken:
            copy += 1
            unique = f"{name}_{copy}"
        taken.add(unique)
        yield unique + header[len(name) :], sequence


def _write_class(path: Path, records: list[Record]) -> dict[str, Any]:
    with xopen(path, "wb", compresslevel=1, threads=0) as fasta:
        for header, sequence in records:
            fasta.write(b">%s\n%s\n" % (header.encode(), sequence))
    bases = sum(len(sequence) for _, sequence in records)
    return {"file": path.name, "records": len(records), "bases": bases, "sha256": sha256(path)}


def build_reference(
    folder: Path, sources: Sequence[Source], paths: Sequence[Path], species: str | None, all_isoforms: bool = False
) -> dict[str, Any]:
    """Write the folder, whole or not at all, and return its manifest. `paths` holds each source's file."""
    files = [(source.part, path) for source, path in zip(sources, paths, strict=True)]
    collection = _Collection(species)
    for part, path in files:
        if part not in ANNOTATION_PARTS:
            collection.add_file(part, path)
    collection.add_annotation(files, all_isoforms)

    with staged({"folder": folder}) as draft:
        draft["folder"].mkdir()
        classes, taken = {}, set[str]()
        for name, records in collection.classes.items():
            if kept := list(_named_once(records, taken, collection.left_out)):
                classes[name] = _write_class(draft["folder"] / f"{name}.fa.gz", kept)
        manifest = {
            "format_version": FORMAT_VERSION,
            "exmark": __version__,
            "built": datetime.now(UTC).date().isoformat(),
            "species": species,
            "isoforms": "all" if all_isoforms else "exons",
            "sources": manifest_entries(sources, paths),
            "classes": {name: classes[name] for name in class_files(draft["folder"])},
            "left_out": dict(+collection.left_out),
        }
        write_json(draft["folder"] / "manifest.json", manifest)
    return manifest
