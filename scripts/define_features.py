from exmark.jobs.running import job
from exmark.config.mapping import CountingSettings, MappingSettings, PeakSettings
from exmark.counting.learning import define_features
from exmark.jobs.mapped_inputs import mapped_inputs

with job(snakemake) as task:
    define_features(
        *mapped_inputs(task),
        MappingSettings(**task.settings["mapping"]),
        CountingSettings(**task.settings["counting"]),
        PeakSettings(**task.settings["peaks"]),
        task.output,
        task.threads,
    )
