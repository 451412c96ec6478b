"""Read files that are missing or are something else, and kits that have no layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from exmark.assays.reads.files import first_lines
from exmark.cohort.tables.sheet import Sample, Sheet
from exmark.errors import UserError

if TYPE_CHECKING:
    from exmark.config.schema import Config


def read_files(sample: Sample) -> list[Path]:
    return [*sample.fastq, *sample.bam]


def _kit_problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    for kit in dict.fromkeys(sample.kit for sample in sheet.samples):
        try:
            config.reads.for_sample(kit)
        except ValueError as error:
            yield f"In {config.samples}, {error} To use a name of your own, define it under reads.kits."


def _file_problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    if not any(map(read_files, sheet.samples)):
        yield f"{config.samples} names no read files; starting from a reference needs a 'fastq' column."
        return
    for sample in sheet.samples:
        if not read_files(sample):
            yield f"Sample {sample.name!r} has no 'fastq' in {config.samples}."
        for path in read_files(sample):
            if not path.is_file():
                yield f"The reads of sample {sample.name!r} are missing: there is no file {path}."
                continue
            try:
                first_lines(path)
            except UserError as error:
                yield str(error)


def problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    if config.reference:
        yield from _kit_problems(config, sheet)
        if not config.is_example:
            yield from _file_problems(config, sheet)
