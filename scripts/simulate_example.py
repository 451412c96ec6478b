from exmark.runner.running import job
from exmark.simulation.design import CLASSES, balanced_design
from exmark.simulation.reads import write_cohort

with job(snakemake) as task:
    design = balanced_design()
    reference = {name: task.output[name] for name in CLASSES}
    fastq = {donor.sample: task.output[donor.sample] for donor in design if donor.sample in task.output}
    write_cohort(reference, fastq, task.output["truth"], design, markers=9, silent_cases=2)
