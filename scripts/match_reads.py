from pathlib import Path

from exmark.runner.running import job
from exmark.assays.reads.inserts import Inserts
from exmark.assays.small_rna.counting.definition import as_trained
from exmark.assays.small_rna.mapping.evidence import weigh_classes
from exmark.assays.small_rna.mapping.library import match_library
from exmark.assays.small_rna.reference.index_cache import open_index
from exmark.assays.small_rna.settings import MappingSettings

with job(snakemake) as task:
    settings = MappingSettings(**as_trained("mapping", task.settings["mapping"], task.input.frozen))
    index = open_index(Path(task.input.pointer))
    hits = match_library(index, Inserts.load(Path(task.input.inserts)), settings)
    hits.save(task.output["hits"], weigh_classes(index.catalogue, hits))
