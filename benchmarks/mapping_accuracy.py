"""How many reads the chosen mapping order misassigns, and how true the peaks are."""

import argparse
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.mapping_truth import (
    Planted,
    count_cohort,
    inserts_of,
    plant_fragments,
    random_bases,
    read_rows,
    reads_of_known_class,
    write_reference,
)
from benchmarks.measure import DATA, print_table
from benchmarks.reads_to_matrices import large_reference
from exmark.assays.sequences.fasta import read_fasta
from exmark.assays.small_rna.mapping.assignment import Assignment
from exmark.assays.small_rna.mapping.evidence import weigh_classes
from exmark.assays.small_rna.mapping.library import match_library
from exmark.assays.small_rna.mapping.order_choice import OrderChoice
from exmark.assays.small_rna.reference.folder import class_files
from exmark.assays.small_rna.reference.index import Index
from exmark.assays.small_rna.reference.index_build import build_index
from exmark.assays.small_rna.settings import MappingSettings

Interval = tuple[str, int, int]

_MINOR = {"rRNA": 0.05, "snoRNA": 0.01, "snRNA": 0.01, "srpRNA": 0.01, "lncRNA": 0.03, "mRNA": 0.04}
MIXTURES = {
    "plasma": {"miRNA": 0.55, "tRNA": 0.1, "Y_RNA": 0.195, "piRNA": 0.005, **_MINOR},
    "serum, rich in tRNA": {"miRNA": 0.25, "tRNA": 0.55, "Y_RNA": 0.045, "piRNA": 0.005, **_MINOR},
    "degraded": {"miRNA": 0.15, "tRNA": 0.1, "Y_RNA": 0.05, "piRNA": 0.0, **_MINOR, "lncRNA": 0.22, "mRNA": 0.4},
    "semen, rich in piRNA": {"miRNA": 0.2, "tRNA": 0.25, "Y_RNA": 0.1, "piRNA": 0.3, **_MINOR},
}
PLANTINGS = {"usual": (20, 3), "shallow": (4, 1), "heavy decay": (20, 20), "deep": (100, 10)}
EDGE_TOLERANCE = 2
PARTS = ("order", "chance", "peaks", "hairpins")


def misassigned(index: Index, reads: Counter[tuple[str, str]]) -> dict[str, float]:
    """The share of mapped reads that the default, and each order alone, gives to another class than their own."""
    counts = Counter[str]()
    for (sequence, _), count in reads.items():
        counts[sequence] += count
    catalogue, settings = index.catalogue, MappingSettings()
    hits = match_library(index, inserts_of(counts), settings)
    row_of = {sequence: row for row, sequence in enumerate(counts)}
    origins = np.zeros((len(counts), len(catalogue.classes)))
    for (sequence, rna_class), count in reads.items():
        origins[row_of[sequence], catalogue.class_number(rna_class)] += count
    choice = OrderChoice(weigh_classes(catalogue, hits), catalogue.classes, settings)
    rules = {name: Assignment(order) for name, order in choice.named.items()}
    rules["auto"] = Assignment.of(choice.chosen, choice.levels, settings, catalogue.classes)
    mapped = hits.patterns != 0
    right = {name: origins[mapped, rule.classes(catalogue, hits)[mapped]].sum() for name, rule in rules.items()}
    return {name: 1 - count / origins[mapped].sum() for name, count in right.items()}


def order_rows(index: Index, seeds: range, depth: int) -> Iterator[list[object]]:
    for name, shares in MIXTURES.items():
        libraries = (reads_of_known_class(index, shares, depth, np.random.default_rng(seed)) for seed in seeds)
        runs = [misassigned(index, reads) for reads in libraries]
        means = [100 * np.mean([run[rule] for run in runs]) for rule in ("exSEEK", "exceRpt", "best", "auto")]
        ratios = [run["auto"] / min(run["exSEEK"], run["exceRpt"]) for run in runs]
        yield [name, *means, means[3] / min(means[:2]), max(ratios)]


def chance_rows(index: Index, reads: int, seed: int) -> Iterator[list[object]]:
    rng = np.random.default_rng(seed)
    for length in (16, 17, 18, 20, 22):
        inserts = inserts_of(Counter(random_bases(rng, length) for _ in range(reads)))
        free, limited = (match_library(index, inserts, MappingSettings(**given)) for given in ({"max_chance": 1}, {}))
        named = [hits.counts[hits.patterns != 0].sum() for hits in (free, limited)]
        yield [length, *(100 * float(count) / reads for count in (*named, limited.by_chance))]


def local_maxima(coverage: list[float]) -> Iterator[tuple[int, int]]:
    """exSEEK's caller, with the last base of each peak restored."""
    floor, skip_through = 0, -1
    for window in range(len(coverage) // 5):
        if window <= skip_through or sum(coverage[5 * window : 5 * window + 10]) <= 50:
            continue
        left = right = max(5 * window, floor)
        while left > floor and coverage[left - 1] >= max(coverage[left], 5):
            left -= 1
        while right + 1 < len(coverage) and coverage[right + 1] >= max(coverage[right], 5):
            right += 1
        first = last = left if coverage[left] >= coverage[right] else right
        if (highest := coverage[first]) <= 5:
            continue
        while first > floor and coverage[first - 1] >= highest / 2:
            first -= 1
            highest = max(highest, coverage[first])
        while last + 1 < len(coverage) and coverage[last + 1] >= highest / 2:
            last += 1
            highest = max(highest, coverage[last])
        if last - first >= 10:
            yield first, last + 1
        floor, skip_through = last, last // 5


def local_maximum_peaks(index: Index, libraries: Mapping[str, Mapping[str, int]]) -> Iterator[Interval]:
    """Called per sample, with each read at one of its best places; bases in over 5% of samples' peaks are kept."""
    catalogue, rng = index.catalogue, np.random.default_rng(0)
    recurrence = np.zeros(catalogue.starts[-1] + catalogue.lengths[-1] + 1)
    for counts in libraries.values():
        hits = match_library(index, inserts_of(counts), MappingSettings())
        choices = np.bincount(hits.places.owner, minlength=len(hits.counts))
        owner = np.repeat(np.arange(len(choices)), hits.counts * (choices > 0))
        _, record, offset = hits.places.where((np.cumsum(choices) - choices)[owner] + rng.integers(choices[owner]))
        starts = catalogue.starts[record] + offset
        rises, falls = (np.bincount(at, minlength=len(recurrence)) for at in (starts, starts + hits.lengths[owner]))
        coverage, in_peak = np.cumsum(rises - falls), np.zeros(len(recurrence), dtype=bool)
        for first, length in zip(catalogue.starts, catalogue.lengths, strict=True):
            for start, end in local_maxima(coverage[first : first + length].tolist()):
                in_peak[first + start : first + end] = True
        recurrence += in_peak
    edges = np.flatnonzero(np.diff(recurrence > 0.05 * len(libraries), prepend=False))
    for start, end in edges.reshape(-1, 2).tolist():
        record = int(np.searchsorted(catalogue.starts, start, side="right")) - 1
        if end - start >= 10:
            yield catalogue.name(record), start - catalogue.starts[record], end - catalogue.starts[record]


def called_peaks(folder: Path, index: Index, libraries: Mapping[str, Mapping[str, int]]) -> list[Interval]:
    lines = count_cohort(folder, index, libraries)["bed"].read_text().splitlines()
    return [(record, int(start), int(end)) for record, start, end, *_ in (line.split("\t") for line in lines)]


class PeakScore(NamedTuple):
    recall: float
    precision: float
    weak_recall: float
    loose_recall: float
    loose_precision: float


def score_peaks(planted: Planted, peaks: Iterable[Interval]) -> PeakScore:
    """A fragment is found by one peak with both edges within 2 nt; a second peak for it, on a copy, is false.

    The loose figures ask only that the two overlap by half of the longer.
    """
    on_record = defaultdict(list)
    for record, start, end in peaks:
        on_record[record].append((start, end))
    close, loose = [], []
    for records, first, last, _ in planted.fragments:
        spans = [span for record in records for span in on_record[record]]
        close.append(any(max(abs(start - first), abs(end - last)) <= EDGE_TOLERANCE for start, end in spans))
        loose.append(any(2 * (min(end, last) - max(s, first)) >= max(end - s, last - first) for s, end in spans))
    called = max(sum(map(len, on_record.values())), 1)
    weak = [hit for hit, fragment in zip(close, planted.fragments, strict=True) if fragment.setting == "weak neighbour"]
    return PeakScore(
        *map(float, (np.mean(close), sum(close) / called, np.mean(weak), np.mean(loose), sum(loose) / called))
    )


def peak_rows(scratch: Path, genes: int, seed: int) -> Iterator[list[object]]:
    for name, (depth, decay) in PLANTINGS.items():
        planted = plant_fragments(genes, 12, depth, decay, seed)
        index = build_index(write_reference(scratch / name, {"lncRNA": planted.records}))
        label = f"{name} ({depth} reads on {decay}x decay)"
        yield [label, "exmark", *score_peaks(planted, called_peaks(scratch / name, index, planted.libraries))]
        yield ["", "local maximum", *score_peaks(planted, local_maximum_peaks(index, planted.libraries))]


def hairpin_rows(scratch: Path, data: Path) -> Iterator[list[object]]:
    """Peaks are called with the precursors as the only class, so the mature miRNAs are unknown to the caller."""
    libraries = {
        path.name: {bases.decode(): int(header.rpartition("_x")[2]) for header, bases in read_fasta(path)}
        for path in sorted((data / "reads/deep_collapsed").glob("*.fa.gz"))
    }
    files = class_files(data / "reference")
    annotated = count_cohort(scratch / "mature", build_index({c: files[c] for c in ("miRNA", "hairpin")}), libraries)
    counts = {row.pop("feature"): [*map(int, row.values())] for row in read_rows(annotated["full_length"])}
    expressed = {name for name, row in counts.items() if sum(count >= 10 for count in row) >= 2}
    matures = {header.split()[0]: bases.decode() for header, bases in read_fasta(files["miRNA"])}
    hairpins = {header.split()[0]: bases.decode() for header, bases in read_fasta(files["hairpin"])}
    expressed &= matures.keys()
    index = build_index({"hairpin": files["hairpin"]})
    callers = {
        "exmark": called_peaks(scratch / "hairpin", index, libraries),
        "local maximum": [*local_maximum_peaks(index, libraries)],
    }
    for caller, peaks in callers.items():
        errors = defaultdict(lambda: 99)
        for record, start, end in peaks:
            for name in expressed:
                if (first := hairpins[record].find(matures[name], max(start - 10, 0), end + 10)) >= 0:
                    errors[name] = min(errors[name], max(abs(start - first), abs(end - first - len(matures[name]))))
        yield [
            caller,
            len(expressed),
            len(peaks),
            *(np.mean([errors[n] <= most for n in expressed]) for most in (2, 4)),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--seed", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--reads", type=int, default=100_000)
    parser.add_argument("--genes", type=int, default=150)
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.repeats)
    with tempfile.TemporaryDirectory() as scratch:
        if "order" in args.parts:
            print_table(
                ["Misassigned reads, %", "exSEEK", "exceRpt", "Best order", "Default", "Ratio", "Worst seed's ratio"],
                order_rows(build_index(class_files(DATA / "reference")), seeds, args.reads),
            )
        if "chance" in args.parts:
            index = build_index(class_files(large_reference(Path(scratch), 150)))
            header = ["Random reads, nt", "Named with no limit, %", "Named by default, %", "Expected, %"]
            print_table(header, chance_rows(index, args.reads, args.seed))
        if "peaks" in args.parts:
            header = ["Recall", "Precision", "Recall of weak neighbours", "Loose recall", "Loose precision"]
            print_table(["Planted fragments", "Caller", *header], peak_rows(Path(scratch), args.genes, args.seed))
        if "hairpins" in args.parts:
            header = ["Caller", "Expressed miRNAs", "Peaks", "Found within 2 nt", "Found within 4 nt"]
            print_table(header, hairpin_rows(Path(scratch), DATA))


if __name__ == "__main__":
    main()
