"""A simulated cohort of sequencing libraries, with its reference and the truth about its markers."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exmark.cohort.tables.writing import write_table
from exmark.simulation.design import CLASSES, Donor, balanced_design
from exmark.simulation.expression import draw_depths, draw_shares, planted_changes
from exmark.simulation.sequencing import Sequencer
from exmark.simulation.transcriptome import CLASS_SHARES, PLATELET_NAMES, RED_CELL_NAMES, Source, simulate_transcriptome

TRUTH_COLUMNS = ("name", "class", "record", "start", "end", "sequence", "log2_fold_change")
FRAGMENT_MARKER_CLASSES = ("tRNA", "mRNA", "lncRNA")


def _baseline(sources: Sequence[Source], rng: np.random.Generator) -> NDArray[np.float64]:
    classes = np.array([source.rna_class for source in sources])
    amounts = rng.lognormal(0, 1.4, len(sources))
    for name, share in CLASS_SHARES.items():
        amounts[classes == name] *= share / amounts[classes == name].sum()
    return amounts


def _choose_markers(
    sources: Sequence[Source], baseline: NDArray[np.float64], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Two thirds miRNAs and a third fragments, all of middling abundance."""
    classes = np.array(
        ["" if source.name in RED_CELL_NAMES + PLATELET_NAMES else source.rna_class for source in sources]
    )
    from_middling = np.abs(np.log(baseline / np.quantile(baseline, 0.75)))
    chosen = []
    for wanted, number in ((("miRNA",), count - count // 3), (FRAGMENT_MARKER_CLASSES, count // 3)):
        members = np.flatnonzero(np.isin(classes, wanted))
        chosen.append(rng.choice(members[np.argsort(from_middling[members])[: 3 * number]], number, replace=False))
    return rng.permutation(np.concatenate(chosen))


def _with_blood_cells(
    shares: NDArray[np.float64], sources: Sequence[Source], rng: np.random.Generator
) -> NDArray[np.float64]:
    """Every sample has some RNA from burst red cells and from platelets, and a few have much."""
    for names in (RED_CELL_NAMES, PLATELET_NAMES):
        shares = shares * 2 ** np.outer(rng.exponential(0.5, len(shares)), [source.name in names for source in sources])
    return shares / shares.sum(axis=1, keepdims=True)


def write_cohort(
    reference: Mapping[str, Path],
    fastq: Mapping[str, Path],
    truth: Path,
    design: Sequence[Donor],
    *,
    depth: int = 30_000,
    mirnas: int = 120,
    markers: int = 6,
    effect: float = 1.7,
    batch_effect: float = 0.5,
    silent_cases: int = 0,
    seed: int = 0,
) -> None:
    """Write each class's FASTA file, the FASTQ files of the samples in `fastq`, and the planted markers.

    `depth` is the median number of reads, `effect` the markers' log2 fold change, and `batch_effect` the standard
    deviation of a batch's log2 shift. The markers do not change in `silent_cases` of the patients.
    """
    rng = np.random.default_rng(seed)
    transcriptome = simulate_transcriptome(mirnas, rng)
    for name, records in transcriptome.records.items():
        text = "".join(f">{record}\n{whole}\n" for record, whole in records.items())
        reference[name].write_text(text, encoding="utf-8")

    sources = transcriptome.sources
    baseline = _baseline(sources, rng)
    changes = planted_changes(len(sources), _choose_markers(sources, baseline, markers, rng), effect, rng)
    rows = [
        (*source[:4], source.start + len(source.sequence), source.sequence, round(float(change), 2))
        for source, change in zip(sources, changes, strict=True)
        if change
    ]
    write_table(truth, TRUTH_COLUMNS, rows)

    sequencer = Sequencer(transcriptome)
    shares = _with_blood_cells(draw_shares(baseline, changes, design, batch_effect, rng, silent_cases), sources, rng)
    depths = draw_depths(len(design), depth, rng)
    for donor, share, reads, own_rng in zip(design, shares, depths, rng.spawn(len(design)), strict=True):
        if donor.sample in fastq:
            sequencer.write_library(fastq[donor.sample], share, int(reads), own_rng)


def simulate_reads(folder: Path, samples: int = 40, *, batches: int = 3, **options: Any) -> None:
    """Write `reference/`, `reads/`, `samples.tsv` and `truth.tsv` in `folder`; `options` go to `write_cohort`."""
    design = balanced_design(samples, batches)
    for part in ("reference", "reads"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    reference = {name: folder / "reference" / f"{name}.fa" for name in CLASSES}
    fastq = {donor.sample: folder / "reads" / f"{donor.sample}.fastq.gz" for donor in design}
    write_cohort(reference, fastq, folder / "truth.tsv", design, **options)
    rows = [(*donor, fastq[donor.sample].relative_to(folder).as_posix()) for donor in design]
    write_table(folder / "samples.tsv", (*Donor._fields, "fastq"), rows)
