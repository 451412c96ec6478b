from pathlib import Path

from exmark.runner.running import job
from exmark.cohort.sources import read_cohort, read_counted
from exmark.cohort.tables.results import read_result
from exmark.cohort.tables.sheet import read_sheet
from exmark.cohort.tables.writing import write_frame
from exmark.config.schema import Config
from exmark.qc.multiqc import write_multiqc
from exmark.qc.samples import assessed, qc_table

with job(snakemake) as task:
    config, files = Config(**task.settings["config"]), task.input
    sheet, libraries, lengths = read_sheet(config.samples, config.columns), None, None
    if config.reference:
        cohort = read_counted(Path(files.counts), Path(files.features), sheet)
        libraries = read_result(files.libraries, ["warning", "failure"]).set_index("sample")
        lengths = read_result(files.lengths).set_index("sample")
    else:
        cohort = read_cohort(config.counts, sheet, config.values, config.counts_format)
    cohort = assessed(cohort.in_order(), config.qc, libraries, config.assay_confounders)
    cohort.save(task.output["cohort"])
    write_frame(task.output["samples"], qc_table(cohort.samples))
    write_multiqc(task.folder("qc/multiqc"), qc_table(cohort.samples), lengths)
