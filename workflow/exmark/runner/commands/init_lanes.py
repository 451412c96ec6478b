"""For `exmark init`: which read files are one sample's lanes, and which are their mates."""

import re
from collections import defaultdict
from pathlib import Path

from exmark.assays.reads.files import first_lines, second_mates
from exmark.assays.recognition import SMALL
from exmark.assays.small_rna.reads.kits import KITS
from exmark.cohort.tables.names import without_file_parts
from exmark.errors import UserError

COMPRESSED = r"(\.(gz|bz2|xz|zst))?$"
READ_FILE = re.compile(rf"(\.(fastq|fq)|[._]collapsed\.(fa|fasta)){COMPRESSED}", re.IGNORECASE)
MATE = re.compile(r"(?P<sample>.+)[._-](?P<kind>R|I|read|)(?P<mate>[12])(?P<chunk>_\d{3})?", re.IGNORECASE)
LANE = re.compile(r"[._-](L\d{3}|lane_?\d+)(?=$|[._-])", re.IGNORECASE)
SAMPLE_NUMBER = re.compile(r"_S\d+$")


def find_read_files(folder: Path) -> list[Path]:
    """Read files at any depth, in natural order, without hidden ones and the sequencer's unassigned reads."""
    files = [
        path
        for path in folder.rglob("*")
        if READ_FILE.search(path.name)
        and path.is_file()
        and not path.name.startswith("Undetermined_")
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(path).casefold()))


def group_lanes(files: list[Path], folder: Path) -> dict[str, list[Path]]:
    """Each sample's read 1 files. Where names leave any doubt, files stay separate samples."""
    stems = {path: without_file_parts(READ_FILE.sub("", path.name)) or path.name for path in files}
    by_stem = {(path.parent, stem): path for path, stem in stems.items()}
    libraries: dict[str, list[tuple[str, Path]]] = defaultdict(list)
    for path, stem in stems.items():
        if (name := _without_mate(path, stem, by_stem)) is not None:
            libraries[LANE.sub("", name) or name].append((stem, path))
    samples: dict[str, list[Path]] = defaultdict(list)
    for library, lanes in libraries.items():
        # The same file name twice may be two runs of one library, or two people.
        repeated = len({stem for stem, _ in lanes}) < len(lanes)
        for _, path in lanes:
            samples[_place_name(path, folder, library, lanes) if repeated else library].append(path)
    short = [SAMPLE_NUMBER.sub("", name) for name in samples]
    return dict(zip(short, samples.values(), strict=True)) if len(set(short)) == len(short) else dict(samples)


def mate_of(path: Path) -> Path | None:
    """The file beside it whose name has a 2 for one of its 1s, and whose reads are its second mates."""
    names = (f"{path.name[: one.start()]}2{path.name[one.end() :]}" for one in re.finditer("1", path.name))
    candidates = (path.with_name(name) for name in names)
    return next((mate for mate in candidates if mate.is_file() and mate in second_mates([path, mate])), None)


def are_long_rna(firsts: list[Path]) -> bool:
    """Paired, and with few reads that end or meet a small RNA kit's adapter where a small RNA would."""
    adapters = [kit.adapter[:10].encode() for kit in KITS.values() if kit.adapter]
    try:
        reads = [read for path in firsts[:8] if mate_of(path) for read in first_lines(path)[1:-1:4]]
    except UserError:
        return False
    small = [len(read) < SMALL.stop or any(one in read[: SMALL.stop + 10] for one in adapters) for read in reads]
    return 4 * sum(small) < len(reads)


def _place_name(path: Path, folder: Path, library: str, lanes: list[tuple[str, Path]]) -> str:
    if all(other.parent == path.parent for _, other in lanes):
        return path.name
    return "_".join([*path.parent.relative_to(folder).parts, library])


def _without_mate(path: Path, stem: str, by_stem: dict[tuple[Path, str], Path]) -> str | None:
    """The stem without its `_R1`; None for a second or index read.

    `liver_1` and `liver_2` are as often two samples as two mates, so the reads' names decide.
    """
    parts = MATE.fullmatch(stem)
    if not parts:
        return stem
    first = parts["mate"] == "1" and parts["kind"].upper() != "I"
    if parts["kind"] and (parts["chunk"] or LANE.search(stem)):  # as Illumina's software names files
        return parts["sample"] if first else None
    other = stem[: parts.start("mate")] + ("2" if parts["mate"] == "1" else "1") + stem[parts.end("mate") :]
    if mate := by_stem.get((path.parent, other)):
        if second_mates([path, mate]):
            return parts["sample"] if first else None
        return stem
    return parts["sample"] if parts["kind"] and first else stem
