"""The inputs that every job after matching takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from exmark.assays.small_rna.mapping.genome import Genome
from exmark.assays.small_rna.mapping.placed import Library
from exmark.assays.small_rna.reference.index import Index
from exmark.assays.small_rna.reference.index_cache import open_index


def mapped_inputs(samples: Sequence[str], files: Mapping[str, Any]) -> tuple[list[Library], Index, Genome | None]:
    """`files` holds a list of paths for each of a library's files; those of the genome are empty if there is none."""
    kinds = [map(Path, files[kind]) for kind in Library._fields[1:] if files[kind]]
    libraries = [Library(*row) for row in zip(samples, *kinds, strict=True)]
    return libraries, open_index(Path(files["pointer"])), Genome.load(files["genome"])
