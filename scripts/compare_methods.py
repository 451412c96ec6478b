from exmark.jobs.running import job
from exmark.config.preprocessing import PreprocessingSettings
from exmark.preprocessing.comparison import compare_methods, passing
from exmark.tables.cohort import Cohort
from exmark.tables.writing import write_frame

with job(snakemake) as task:
    comparison = compare_methods(
        Cohort.load(task.input.cohort),
        passing(task.settings["samples"], task.input.qc),
        PreprocessingSettings(**task.settings["preprocessing"]),
        task.settings["seed"],
        task.settings["everything"],
    )
    write_frame(task.output["comparison"], comparison.scores)
    write_frame(task.output["pca"], comparison.pca)
    write_frame(task.output["rle"], comparison.rle)
