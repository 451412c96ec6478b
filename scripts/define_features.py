from exmark.runner.running import job
from exmark.assays.small_rna.counting.learning import define_features
from exmark.assays.small_rna.mapping.inputs import mapped_inputs
from exmark.assays.small_rna.reads.settings import ReadsSettings
from exmark.assays.small_rna.settings import CountingSettings, MappingSettings, PeakSettings

with job(snakemake) as task:
    define_features(
        *mapped_inputs(task.settings["samples"], dict(task.input)),
        ReadsSettings(**task.settings["reads"]),
        MappingSettings(**task.settings["mapping"]),
        CountingSettings(**task.settings["counting"]),
        PeakSettings(**task.settings["peaks"]),
        task.output,
        task.threads,
    )
