from exmark.runner.running import job
from exmark.assays.small_rna.counting.learning import define_features
from exmark.assays.small_rna.settings import CountingSettings, MappingSettings, PeakSettings
from exmark.runner.mapped_inputs import mapped_inputs

with job(snakemake) as task:
    define_features(
        *mapped_inputs(task),
        MappingSettings(**task.settings["mapping"]),
        CountingSettings(**task.settings["counting"]),
        PeakSettings(**task.settings["peaks"]),
        task.output,
        task.threads,
    )
