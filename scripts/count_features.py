from pathlib import Path

from exmark.counting.definition import Definition
from exmark.counting.matrices import mapped_cohort, write_matrices
from exmark.jobs.mapped_inputs import mapped_inputs
from exmark.jobs.running import job

with job(snakemake) as task:
    definition = Definition.load(Path(task.input.definition))
    write_matrices(mapped_cohort(*mapped_inputs(task), definition), definition.features, task.output, task.threads)
