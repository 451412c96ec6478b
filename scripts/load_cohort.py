from pathlib import Path

from exmark.runner.running import job
from exmark.cohort.sources import cohort_from_counts, cohort_from_reads
from exmark.cohort.tables.settings import CountsFormat

with job(snakemake) as task:
    counts, settings = Path(task.input.counts), task.settings
    if features := task.input.get("features"):
        cohort = cohort_from_reads(counts, Path(features))
    else:
        cohort = cohort_from_counts(
            counts,
            settings["samples"],
            normalized=settings["normalized"],
            sample_columns=settings["sample_columns"],
            format=CountsFormat(**settings["format"]),
        )
    cohort.save(task.output["cohort"])
