from exmark.runner.running import job
from exmark.evaluation.design import write_design

with job(snakemake) as task:
    write_design(task.settings["design"], task.input.qc, task.output["design"])
