from pathlib import Path

from exmark.runner.running import job
from exmark.assays.small_rna.counting.definition import as_trained
from exmark.assays.small_rna.mapping.genome import Genome
from exmark.assays.small_rna.mapping.genome_store import AlignmentStore
from exmark.assays.small_rna.settings import MappingSettings

with job(snakemake) as task:
    settings = MappingSettings(**as_trained("mapping", task.settings["mapping"], task.input.frozen))
    store = AlignmentStore(Path(task.settings["store"]), Genome.load(task.input.genome), settings, task.threads)
    hits = [*map(Path, task.input.hits)]
    store.add([*map(Path, task.input.inserts)], hits)
    for number, path in enumerate(hits):
        store.hits_of(path).save(task.output[f"library_{number}"])
