from exmark.jobs.running import job
from exmark.config.preprocessing import PreprocessingSettings
from exmark.differential.combat_seq import combat_seq_matrix
from exmark.preprocessing.comparison import passing
from exmark.tables.cohort import Cohort
from exmark.tables.writing import write_frame

with job(snakemake) as task:
    matrix = combat_seq_matrix(
        Cohort.load(task.input.cohort),
        passing(task.settings["samples"], task.input.qc),
        PreprocessingSettings(**task.settings["preprocessing"]),
    )
    write_frame(task.output["matrix"], matrix)
