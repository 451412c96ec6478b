from pathlib import Path

from exmark.runner.running import job
from exmark.cohort.tables.writing import write_json
from exmark.model.file import read_model

with job(snakemake) as task:
    write_json(task.output["definition"], read_model(Path(task.input.model))["feature_definition"])
