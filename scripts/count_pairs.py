from pathlib import Path

from exmark.runner.running import job
from exmark.assays.long_rna.counting.definition import Definition
from exmark.assays.long_rna.library import count_library
from exmark.assays.long_rna.reference.folder import Reference
from exmark.assays.long_rna.settings import LongRnaSettings

with job(snakemake) as task:
    files, settings = task.input, task.settings["long_rna"]
    reference = Reference.load(Path(files.manifest).parent)
    if files.frozen:
        settings["min_length"] = Definition.load(Path(files.frozen[0]), reference).min_length
    lanes = list(zip(*(map(Path, mates) for mates in (files.fastq, files.fastq_2) if mates), strict=True))
    counts, account = count_library(
        task.settings["sample"],
        lanes,
        [Path(file) for file in files.bam],
        LongRnaSettings(**settings),
        reference,
        task.output["leftovers"],
        task.threads,
    )
    counts.save(task.output["counts"])
    account.save(task.output["account"])
