from pathlib import Path

from exmark.jobs.running import job
from exmark.counting.definition import Definition
from exmark.counting.matrices import mapped_cohort, write_matrices
from exmark.jobs.mapped_inputs import mapped_inputs

with job(snakemake) as task:
    definition = Definition.load(Path(task.input.definition))
    write_matrices(mapped_cohort(*mapped_inputs(task), definition), definition.features, task.output, task.threads)
