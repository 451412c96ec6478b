from pathlib import Path

from exmark.runner.running import job
from exmark.assays.microbes.leftovers import write_leftovers
from exmark.assays.microbes.small_rna import unplaced_inserts

with job(snakemake) as task:
    files = [Path(file) for kind in ("inserts", "hits", "genome_hits") for file in task.input[kind]]
    write_leftovers(task.output["leftovers"], unplaced_inserts(*files))
