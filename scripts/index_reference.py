from pathlib import Path

from exmark.jobs.running import job
from exmark.reference.index_cache import cache_folder, prepare_index

with job(snakemake) as task:
    files = {name: Path(path) for name, path in task.settings["classes"].items()}
    prepare_index(files, cache_folder(**task.settings["folders"]), task.output["pointer"])
