from pathlib import Path

from exmark.jobs.running import job
from exmark.config.reads import ReadsSettings
from exmark.reads.library import trim_library
from exmark.tables.writing import write_json

with job(snakemake) as task:
    inserts, account = trim_library(
        task.settings["sample"],
        [Path(file) for file in task.input.fastq],
        ReadsSettings(**task.settings["reads"]),
        dict(zip(task.settings["classes"], map(Path, task.input.reference), strict=True)),
    )
    inserts.save(task.output["inserts"])
    write_json(task.output["account"], account)
