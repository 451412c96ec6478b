from pathlib import Path

from exmark.runner.running import job
from exmark.assays.small_rna.reference.index_cache import cache_folder, prepare_index

with job(snakemake) as task:
    files = {name: Path(path) for name, path in task.settings["classes"].items()}
    prepare_index(files, cache_folder(**task.settings["folders"]), task.output["pointer"])
