"""The inputs that every job after matching takes."""

from pathlib import Path

from exmark.jobs.running import Task
from exmark.mapping.genome import Genome
from exmark.mapping.placed import Library
from exmark.reference.index import Index
from exmark.reference.index_cache import open_index


def mapped_inputs(task: Task) -> tuple[list[Library], Index, Genome | None]:
    files = task.input
    libraries = Library.listed(task.settings["samples"], files.inserts, files.summaries, files.hits, files.genome_hits)
    return libraries, open_index(Path(files.pointer)), Genome.load(files.genome)
