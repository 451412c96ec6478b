from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.writing import write_frame
from exmark.preprocessing.export import normalized_matrix
from exmark.preprocessing.settings import PreprocessingSettings

with job(snakemake) as task:
    matrix = normalized_matrix(
        Cohort.load(task.input.cohort),
        PreprocessingSettings(**task.settings["preprocessing"]),
        task.settings["seed"],
    )
    write_frame(task.output["matrix"], matrix)
