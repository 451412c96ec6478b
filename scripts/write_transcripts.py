from pathlib import Path

from exmark.jobs.running import job
from exmark.counting.tracks import write_transcripts
from exmark.reference.index_cache import open_index

with job(snakemake) as task:
    write_transcripts(open_index(Path(task.input.pointer)), task.output["fasta"], task.output["fasta_index"])
