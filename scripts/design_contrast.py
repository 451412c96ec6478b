from exmark.evaluation.design import write_design
from exmark.jobs.running import job

with job(snakemake) as task:
    write_design(task.settings["design"], task.input.qc, task.output["design"])
