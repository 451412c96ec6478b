from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.results import read_result
from exmark.cohort.tables.writing import write_frame
from exmark.qc.multiqc import write_multiqc
from exmark.qc.samples import assess_samples
from exmark.qc.settings import QcSettings

with job(snakemake) as task:
    table = assess_samples(
        Cohort.load(task.input.cohort),
        QcSettings(**task.settings["qc"]),
        task.settings["subjects"],
        read_result(task.input.library_qc, ["warning", "failure"]) if task.input.library_qc else None,
    )
    write_frame(task.output["samples"], table)
    lengths = read_result(task.input.read_lengths).set_index("sample") if task.input.read_lengths else None
    write_multiqc(task.folder("qc/multiqc"), table, lengths)
