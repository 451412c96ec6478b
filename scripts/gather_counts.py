from pathlib import Path

from exmark.runner.running import job
from exmark.assays.long_rna.counting.counts import Account
from exmark.assays.long_rna.counting.definition import Definition
from exmark.assays.long_rna.counting.matrices import write_matrices
from exmark.assays.long_rna.library_qc import write_library_tables
from exmark.assays.long_rna.reference.folder import Reference
from exmark.assays.long_rna.settings import LongRnaSettings

with job(snakemake) as task:
    write_library_tables(task.output, [Account.load(Path(file)) for file in task.input.accounts])
    reference = Reference.load(Path(task.input.manifest).parent)
    libraries = dict(zip(task.settings["samples"], map(Path, task.input.counts), strict=True))
    if task.input.frozen:
        definition = Definition.load(Path(task.input.frozen[0]), reference)
    else:
        definition = Definition.learnt([*libraries.values()], reference, LongRnaSettings(**task.settings["long_rna"]))
        definition.save(task.output["definition"])
    write_matrices(task.output, libraries, reference, definition.circles)
