from exmark.runner.running import job
from exmark.runner.provenance import write_checksums, write_config, write_versions

with job(snakemake) as task:
    write_config(task.output["config"], task.settings["config"])
    write_versions(task.output["versions"], task.settings["versions"])
    write_checksums(task.output["checksums"], task.input.files, task.input.libraries)
