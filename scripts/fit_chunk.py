from exmark.runner.running import job
from exmark.evaluation.fitting import fit_chunk

with job(snakemake) as task:
    fit_chunk(task.wildcards.work, task.wildcards.chunk, task.input, task.settings, task.output["fits"])
