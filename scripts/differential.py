from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.contrast import Contrast
from exmark.cohort.study import Study
from exmark.cohort.tables.writing import write_frame
from exmark.markers.differential.table import differential_table
from exmark.preprocessing.settings import PreprocessingSettings

with job(snakemake) as task:
    table = differential_table(
        Study.of(Cohort.load(task.input.cohort), Contrast(**task.settings["contrast"])),
        PreprocessingSettings(**task.settings["preprocessing"]),
        task.wildcards.get("method"),
        task.settings["adjust"],
    )
    write_frame(task.output["table"], table)
