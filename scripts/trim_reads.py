from pathlib import Path

from exmark.runner.running import job
from exmark.assays.small_rna.counting.definition import as_trained
from exmark.assays.small_rna.reads.library import trim_library
from exmark.assays.small_rna.reads.settings import ReadsSettings

with job(snakemake) as task:
    inserts, account = trim_library(
        task.settings["sample"],
        [Path(file) for file in task.input.fastq],
        ReadsSettings(**as_trained("reads", task.settings["reads"], task.input.frozen)),
        dict(zip(task.settings["classes"], map(Path, task.input.reference), strict=True)),
    )
    inserts.save(task.output["inserts"])
    account.save(task.output["account"])
