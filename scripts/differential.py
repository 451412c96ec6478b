from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.writing import write_frame
from exmark.evaluation.design import Design
from exmark.markers.differential.table import differential_table
from exmark.preprocessing.settings import PreprocessingSettings

with job(snakemake) as task:
    table = differential_table(
        Design.load(task.input.design),
        Cohort.load(task.input.cohort),
        PreprocessingSettings(**task.settings["preprocessing"]),
        task.wildcards.get("method"),
    )
    write_frame(task.output["table"], table)
