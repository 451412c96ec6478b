from pathlib import Path

from exmark.runner.running import job
from exmark.config.schema import Config
from exmark.markers.workbook import write_workbook
from exmark.report.cohort_report import write_report
from exmark.report.inputs import report_inputs
from exmark.report.results import Results

with job(snakemake) as task:
    config = Config(**task.settings["config"])
    files = dict(zip(report_inputs(config), map(Path, task.input.results), strict=True))
    results = Results.read(config, files)
    write_report(results, task.output["page"], task.folder("figures"))
    write_workbook(task.output["workbook"], results.main_tables)
