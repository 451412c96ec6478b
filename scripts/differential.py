from exmark.jobs.running import job
from exmark.config.preprocessing import PreprocessingSettings
from exmark.differential.table import differential_table
from exmark.evaluation.design import Design
from exmark.tables.cohort import Cohort
from exmark.tables.writing import write_frame

with job(snakemake) as task:
    table = differential_table(
        Design.load(task.input.design),
        Cohort.load(task.input.cohort),
        PreprocessingSettings(**task.settings["preprocessing"]),
        task.wildcards.get("method"),
    )
    write_frame(task.output["table"], table)
