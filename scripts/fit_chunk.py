from exmark.evaluation.fitting import fit_chunk
from exmark.jobs.running import job

with job(snakemake) as task:
    fit_chunk(task.wildcards.work, task.wildcards.chunk, task.input, task.settings, task.output["fits"])
