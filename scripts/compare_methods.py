from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.writing import write_frame
from exmark.preprocessing.comparison import compare_methods, passing
from exmark.preprocessing.settings import PreprocessingSettings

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
