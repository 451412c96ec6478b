from pathlib import Path

from exmark.runner.running import job
from exmark.assays.small_rna.counting.definition import matching_settings
from exmark.assays.small_rna.mapping.genome import Genome, match_genome
from exmark.assays.small_rna.mapping.hits import Hits
from exmark.assays.small_rna.reads.inserts import Inserts

with job(snakemake) as task:
    settings = matching_settings(task.settings["mapping"], task.input.frozen)
    inserts, hits = Inserts.load(Path(task.input.inserts)), Hits.load(Path(task.input.hits))
    match_genome(Genome.load(task.input.genome), inserts, hits, settings, task.threads).save(task.output["hits"])
