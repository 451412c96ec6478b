from exmark.runner.running import job
from exmark.cohort.cohort import Cohort
from exmark.cohort.tables.writing import write_frame
from exmark.preprocessing.comparison import compare_methods
from exmark.preprocessing.settings import PreprocessingSettings

with job(snakemake) as task:
    comparison = compare_methods(
        Cohort.load(task.input.cohort),
        PreprocessingSettings(**task.settings["preprocessing"]),
        task.settings["seed"],
        task.settings["everything"],
    )
    for name, table in comparison.items():
        write_frame(task.output[name], table)
