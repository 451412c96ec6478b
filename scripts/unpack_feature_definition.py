from pathlib import Path

from exmark.jobs.running import job
from exmark.model.file import read_model
from exmark.tables.writing import write_json

with job(snakemake) as task:
    write_json(task.output["definition"], read_model(Path(task.input.model))["feature_definition"])
