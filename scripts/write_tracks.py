from pathlib import Path

from exmark.jobs.running import job
from exmark.counting.definition import Definition
from exmark.counting.matrices import mapped_cohort
from exmark.counting.tracks import write_tracks
from exmark.jobs.mapped_inputs import mapped_inputs

with job(snakemake) as task:
    libraries, index, genome = mapped_inputs(task)
    cohort = mapped_cohort(libraries, index, genome, Definition.load(Path(task.input.definition)))
    write_tracks(cohort, index, task.output)
