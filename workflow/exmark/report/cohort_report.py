"""report.html: the verdicts first, then the evidence in the order of the flow."""

from collections.abc import Iterator
from pathlib import Path

from exmark.report import long_rna
from exmark.report.blocks import Section
from exmark.report.cohort_sections import normalization_section, quality_section, reads_section
from exmark.report.contrast_section import contrast_section
from exmark.report.methods_text import methods_section
from exmark.report.microbes import microbes_section
from exmark.report.page import write_page
from exmark.report.results import Results
from exmark.report.verdicts import verdict
from exmark.words import counted, joined

NO_CONTRAST = "No markers were sought, because the config names no contrast. Add one under contrasts."


def _subtitle(results: Results) -> str:
    parts = [
        counted(len(results.samples), "sample", "samples"),
        counted(len(results.group_styles), "group", "groups"),
        counted(len(results.batch_styles), "batch", "batches"),
        f"from {joined(one.counts.name for one in results.config.sources.values())}"
        if results.config.sources
        else "from sequencing reads",
    ]
    if excluded := int((results.qc["verdict"] == "exclude").sum()):
        parts.append(f"{counted(excluded, 'sample', 'samples')} excluded by QC")
    return " · ".join(parts)


def _sections(results: Results) -> Iterator[Section]:
    contrasts = results.config.contrasts
    verdicts = [
        verdict(name, results.performances[name], results.table(f"{name}/biomarkers.tsv")) for name in contrasts
    ]
    yield Section("Findings", verdicts or [NO_CONTRAST])
    if results.config.reference:
        yield (long_rna.reads_section if results.config.assay == "long_rna" else reads_section)(results)
    if results.config.microbes:
        yield microbes_section(results)
    yield quality_section(results)
    yield normalization_section(results)
    yield from (contrast_section(results, name) for name in contrasts)
    yield methods_section(results)


def write_report(results: Results, page: Path, figures: Path | None = None) -> None:
    write_page(page, figures, "exRNA biomarker report", _subtitle(results), list(_sections(results)))
