from exmark.runner.running import job
from exmark.assays.small_rna.reads.summary import write_library_table

with job(snakemake) as task:
    write_library_table(task.input.accounts, task.output["table"])
