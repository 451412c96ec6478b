from pathlib import Path

from exmark.runner.running import job
from exmark.assays.small_rna.counting.definition import matching_settings
from exmark.assays.small_rna.mapping.library import match_library
from exmark.assays.small_rna.reads.inserts import Inserts
from exmark.assays.small_rna.reference.index_cache import open_index

with job(snakemake) as task:
    settings = matching_settings(task.settings["mapping"], task.input.frozen)
    index = open_index(Path(task.input.pointer))
    match_library(index, Inserts.load(Path(task.input.inserts)), settings).save(task.output["hits"])
