from pathlib import Path

from exmark.runner.running import job
from exmark.assays.microbes.matrix import Definition
from exmark.cohort.tables.writing import write_json

with job(snakemake) as task:
    write_json(task.output["definition"], Definition.load(Path(task.input.microbes)).host)
