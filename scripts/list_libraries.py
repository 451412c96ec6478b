from exmark.jobs.running import job
from exmark.reads.summary import write_library_table

with job(snakemake) as task:
    write_library_table(task.input.accounts, task.output["table"])
