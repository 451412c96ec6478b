from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.writing import write_frame
from exmark.markers.differential.combat_seq import combat_seq_matrix
from exmark.preprocessing.settings import PreprocessingSettings

with job(snakemake) as task:
    matrix = combat_seq_matrix(
        Cohort.load(task.input.cohort),
        PreprocessingSettings(**task.settings["preprocessing"]),
    )
    write_frame(task.output["matrix"], matrix)
