from pathlib import Path

from exmark.runner.running import job
from exmark.assays.small_rna.counting.definition import Definition
from exmark.assays.small_rna.counting.matrices import mapped_cohort, write_matrices
from exmark.assays.small_rna.mapping.inputs import mapped_inputs

with job(snakemake) as task:
    definition = Definition.load(Path(task.input.definition))
    cohort = mapped_cohort(*mapped_inputs(task.settings["samples"], dict(task.input)), definition, task.threads)
    write_matrices(cohort, definition.features, task.output)
