from pathlib import Path

from exmark.runner.running import job
from exmark.assays.small_rna.mapping.genome import index_genome
from exmark.assays.small_rna.reference.index_cache import cache_folder

with job(snakemake) as task:
    cache = cache_folder(**task.settings["folders"])
    index_genome(Path(task.settings["genome"]), cache, task.threads).save(task.output["genome"])
