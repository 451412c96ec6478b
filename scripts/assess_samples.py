from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.results import read_result
from exmark.cohort.tables.writing import write_frame
from exmark.qc.libraries import read_lengths, read_summaries
from exmark.qc.multiqc import write_multiqc
from exmark.qc.samples import assess_samples
from exmark.qc.settings import QcSettings

with job(snakemake) as task:
    summaries = read_summaries(task.input.summaries)
    table = assess_samples(
        Cohort.load(task.input.cohort),
        QcSettings(**task.settings["qc"]),
        task.settings["subjects"],
        summaries,
        read_result(task.input.read_fates) if summaries else None,
    )
    write_frame(task.output["samples"], table)
    write_multiqc(task.output["multiqc"], table, read_lengths(summaries) if summaries else None)
