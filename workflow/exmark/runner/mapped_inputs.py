"""The inputs that every job after matching takes."""

from pathlib import Path

from exmark.runner.running import Task
from exmark.assays.small_rna.mapping.genome import Genome
from exmark.assays.small_rna.mapping.placed import Library
from exmark.assays.small_rna.reference.index import Index
from exmark.assays.small_rna.reference.index_cache import open_index


def mapped_inputs(task: Task) -> tuple[list[Library], Index, Genome | None]:
    files = task.input
    libraries = Library.listed(task.settings["samples"], files.inserts, files.summaries, files.hits, files.genome_hits)
    return libraries, open_index(Path(files.pointer)), Genome.load(files.genome)
