from exmark.jobs.running import job
from exmark.config.preprocessing import PreprocessingSettings
from exmark.preprocessing.comparison import passing
from exmark.preprocessing.export import normalized_matrix
from exmark.tables.cohort import Cohort
from exmark.tables.writing import write_frame

with job(snakemake) as task:
    matrix = normalized_matrix(
        Cohort.load(task.input.cohort),
        passing(task.settings["samples"], task.input.qc),
        PreprocessingSettings(**task.settings["preprocessing"]),
        task.settings["seed"],
    )
    write_frame(task.output["matrix"], matrix)
