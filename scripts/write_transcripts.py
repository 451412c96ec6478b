from pathlib import Path

from exmark.runner.running import job
from exmark.assays.small_rna.counting.tracks import write_transcripts
from exmark.assays.small_rna.reference.index_cache import open_index

with job(snakemake) as task:
    write_transcripts(open_index(Path(task.input.pointer)), task.output["fasta"], task.output["fasta_index"])
